"""A real API server that holds a large cluster."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import msgspec
import psutil

from tests.benchmark import objects
from tests.support.control_plane import ControlPlane
from tests.support.objects import Object
from tests.support.processes import loopback

START_TIMEOUT = 1800
# Measurements add objects under this name, as a node and as a namespace.
SCRATCH = "scratch"


@contextmanager
def loaded_cluster(folder: Path, nodes: int) -> Iterator[ControlPlane]:
    """Fills etcd unless `folder` holds a finished load, then starts the API server on it."""
    # Left alone, Go lets the heap grow to twice what is live.
    os.environ.setdefault("GOMEMLIMIT", str(psutil.virtual_memory().total // 2))
    # Nothing changes here, so a compaction would overtake the cache, which then cannot page.
    cluster = ControlPlane(folder, ["--etcd-compaction-interval=0"])
    loaded = folder / "loaded"
    try:
        cluster.start_etcd()
        if not loaded.exists():
            pods = (objects.pod(index, nodes) for index in range(nodes * objects.PODS_PER_NODE))
            store(cluster, chain(map(objects.node, range(nodes)), pods))
            loaded.touch()
        cluster.etcdctl("del", f"/registry/minions/{SCRATCH}")
        cluster.etcdctl("del", "--prefix", f"/registry/pods/{SCRATCH}/")
        cluster.start_api_server(START_TIMEOUT)
        yield cluster
    finally:
        cluster.stop()


def store(cluster: ControlPlane, items: Iterable[Object]) -> None:
    """Writes nodes and pods straight into etcd, which is far quicker than the API."""
    puts = map(_put, items)
    while batch := list(islice(puts, 100)):
        body = msgspec.json.encode({"success": batch})
        reply = loopback.request("POST", f"{cluster.etcd_url}/v3/kv/txn", body=body)
        assert reply.status == 200, reply.data


def _put(item: Object) -> Object:
    metadata = item["metadata"]
    folder = "minions" if item["kind"] == "Node" else f"pods/{metadata['namespace']}"
    key = f"/registry/{folder}/{metadata['name']}".encode()
    return {"requestPut": {"key": key, "value": msgspec.json.encode(item)}}  # bytes become base64
