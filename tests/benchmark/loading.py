"""A real API server that holds a large cluster."""

import hashlib
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import msgspec
import psutil

from tests.benchmark import batch_objects, objects
from tests.benchmark.workloads import SCRATCH
from tests.support.control_plane import ControlPlane
from tests.support.objects import Object
from tests.support.processes import loopback
from tests.support.programs import program

START_TIMEOUT = 1800
_FOLDERS = {
    "Node": "minions",
    "PriorityClass": "priorityclasses",
    "StorageClass": "storageclasses",
} | {
    spec["names"]["kind"]: f"{spec['group']}/{spec['names']['plural']}"
    for spec in (each["spec"] for each in batch_objects.DEFINITIONS)
}


def _content(nodes: int) -> Iterator[Object]:
    return chain(objects.cluster(nodes), batch_objects.cluster(nodes))


def database(keep: Path, nodes: int) -> Path:
    """etcd's database of the cluster. It is made again only when the generator has changed."""
    sample = hashlib.sha256(msgspec.json.encode([*_content(50)])).hexdigest()[:12]
    path = keep / f"etcd-{nodes}" / f"{sample}.db"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            cluster = ControlPlane(Path(folder), env={})
            try:
                cluster.start_etcd()
                store(cluster, _content(nodes))
            finally:
                cluster.stop()
            (cluster.etcd_data / "member/snap/db").rename(path)
    return path


@contextmanager
def loaded_cluster(keep: Path, nodes: int) -> Iterator[ControlPlane]:
    """Runs on a copy of the database, so that no run changes what the next one measures."""
    # Left alone, Go lets the heap grow to twice what is live.
    os.environ.setdefault("GOMEMLIMIT", str(psutil.virtual_memory().total // 3))
    kept = database(keep, nodes)
    with tempfile.TemporaryDirectory() as folder:
        # Little changes here, so a compaction would overtake the cache, which then cannot page.
        cluster = ControlPlane(Path(folder), ["--etcd-compaction-interval=0"], env={})
        restore = [
            "snapshot",
            "restore",
            kept,
            "--skip-hash-check",
            "--data-dir",
            cluster.etcd_data,
        ]
        subprocess.run([program("etcdctl"), *restore], check=True, capture_output=True)
        try:
            # As kubeadm sets it. Without it, an idle kind's watch cache falls behind this old etcd.
            cluster.start_etcd("--experimental-watch-progress-notify-interval=5s")
            cluster.start_api_server(START_TIMEOUT)
            cluster.api.create(*batch_objects.DEFINITIONS)
            for each in batch_objects.DEFINITIONS:  # waits until they are served
                spec = each["spec"]
                version = f"{spec['group']}/{spec['versions'][0]['name']}"
                assert cluster.api.list(version, spec["names"]["kind"])
            yield cluster
        finally:
            cluster.stop()


def store(cluster: ControlPlane, items: Iterable[Object]) -> None:
    """Writes straight into etcd, which is far quicker than the API."""
    puts = ({"key": _key(item), "value": msgspec.json.encode(item)} for item in items)
    _transact(cluster, ({"requestPut": put} for put in puts))


def remove(cluster: ControlPlane, items: Iterable[Object]) -> None:
    _transact(cluster, ({"requestDeleteRange": {"key": _key(item)}} for item in items))


def remove_scratch_pods(cluster: ControlPlane) -> None:
    cluster.etcdctl("del", "--prefix", f"/registry/pods/{SCRATCH}")


def _transact(cluster: ControlPlane, operations: Iterator[Object]) -> None:
    while batch := list(islice(operations, 100)):
        body = msgspec.json.encode({"success": batch})  # bytes become base64
        reply = loopback.request("POST", f"{cluster.etcd_url}/v3/kv/txn", body=body)
        assert reply.status == 200, reply.data


def _key(item: Object) -> bytes:
    kind, metadata = item["kind"], item["metadata"]
    parts = _FOLDERS.get(kind, f"{kind.lower()}s"), metadata.get("namespace"), metadata["name"]
    return "/".join(["/registry", *filter(None, parts)]).encode()
