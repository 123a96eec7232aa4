"""The real `serve` process on the real API server: its start, its scrapes and a relist."""

import asyncio
import json
import re
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import psutil
from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from tests.benchmark import floor, objects, plain_client
from tests.benchmark.loading import SCRATCH, START_TIMEOUT, store
from tests.benchmark.report import MB, Figure
from tests.support.control_plane import ControlPlane
from tests.support.exporter import COMMAND, THIS_TREE, Metrics, Server
from tests.support.objects import node, pod


def ready(cluster: ControlPlane, nodes: int, rounds: int) -> Iterator[Figure]:
    trials = {name: floor.download(cluster, way)[0] for name, way in floor.WAYS.items()}
    for name, seconds in trials.items():
        yield Figure(f"JSON lists, {name}", seconds, "s")
    quickest = floor.WAYS[min(trials, key=trials.get)]

    floors, floor_cpus, start_ups, times, cpus, plains = [], [], [], [], [], []
    for _ in range(rounds):  # by turns, so that a busy spell slows both
        used = time.process_time()
        floors.append(floor.download(cluster, quickest)[0])
        floor_cpus.append(time.process_time() - used)
        start = time.perf_counter()
        with _started(cluster) as server:
            _await(server, "/healthz")
            start_ups.append(time.perf_counter() - start)
            _await(server, "/readyz")
            times.append(time.perf_counter() - start)
            cpus.append(sum(psutil.Process(server.pid).cpu_times()[:2]))
            pods = _value(_scrape(server), "cluster_requested", resource="pods")
            assert pods == nodes * objects.PODS_PER_NODE, pods
        plains.append(asyncio.run(plain_client.cpu_to_list(cluster.kubeconfig, nodes)))
    plain = median(plains)

    yield Figure("floor: the quickest of those", median(floors), "s")
    yield Figure("time to ready", median(times), "s")
    yield Figure("of which start-up, until `/healthz` answers", median(start_ups), "s")
    yield Figure("time to ready, against the floor", median(times) / median(floors), "x", "1.25 x")
    yield Figure("floor's CPU", median(floor_cpus), "s")
    yield Figure("plain client's CPU to list, from a sample", plain, "s")
    yield Figure("CPU to ready", median(cpus), "s", growth_goal="5.5 x for 5 x the size")
    yield Figure("CPU to ready, against the plain client", median(cpus) / plain, "share", "1/25")


def scrape(cluster: ControlPlane, nodes: int, rounds: int) -> Iterator[Figure]:
    changed = range(0, nodes, 100)
    seconds: dict[str, list[float]] = {"identity": [], "gzip": []}
    with _started(cluster) as server:
        _await(server, "/readyz")
        first = _timed(lambda: _scrape(server))
        for turn, encoding in enumerate(list(seconds) * rounds, start=1):
            for index in changed:
                where = {"node": objects.node_name((index + turn) % nodes), "namespace": SCRATCH}
                cluster.api.create(pod(f"scrape-{turn}-{index}", {"cpu": 1}, **where))
            time.sleep(1)  # polling for the change would render it before the timed scrape
            start = time.perf_counter()
            text = _scrape(server, encoding)
            seconds[encoding].append(time.perf_counter() - start)
            seen = _value(text, "namespace_requested", namespace=SCRATCH, resource="cpu")
            assert seen == turn * len(changed), "the scrape came before the change"
    cluster.api.delete_all("v1", "Pod", fieldSelector=f"metadata.namespace={SCRATCH}")

    same_series = _Rebuilder(text.decode())
    registry = CollectorRegistry()
    registry.register(same_series)
    full = median(_timed(lambda: generate_latest(registry)) for _ in range(rounds))
    ours = median(seconds["identity"])
    yield Figure("series", sum(len(family.samples) for family in same_series.families), "")
    yield Figure("`generate_latest` of those series", full * 1000, "ms")
    yield Figure("first scrape", first * 1000, "ms")
    yield Figure("scrape, 1% of nodes changed", ours * 1000, "ms")
    yield Figure("the same with gzip", median(seconds["gzip"]) * 1000, "ms")
    yield Figure("scrape, against `generate_latest`", ours / full, "share", "1/10")


def relist(cluster: ControlPlane, nodes: int, rounds: int) -> Iterator[Figure]:
    """Changes etcd while the API server is down, which only a new list can reveal."""

    def relisted() -> bool:
        text = _scrape(server)
        return all(
            _value(text, name, node=SCRATCH, resource="cpu")
            for name in ("node_capacity", "node_requested")
        )

    def longest_stall() -> float:
        longest = 0.0
        while not over.wait(0.01):
            longest = max(longest, _timed(lambda: server.get("/healthz")))
        return longest

    over = threading.Event()
    with _started(cluster) as server, ThreadPoolExecutor() as threads:
        _await(server, "/readyz")
        assert not relisted()
        before = _peak_memory(server.pid)
        cluster.stop_api_server()
        store(cluster, [node(SCRATCH), pod("relist", {"cpu": 1}, node=SCRATCH, namespace=SCRATCH)])
        stall = threads.submit(longest_stall)
        try:
            cluster.start_api_server(START_TIMEOUT)
            deadline = time.monotonic() + START_TIMEOUT
            while not relisted():
                assert time.monotonic() < deadline, server.logs
                time.sleep(2)
        finally:
            over.set()
        peak, longest = _peak_memory(server.pid), stall.result()

    yield Figure("peak memory until the first scrape", before / MB, "MB")
    yield Figure("peak memory, a relist included", peak / MB, "MB", "125 MB; 300 MB at 5,000 nodes")
    yield Figure("longest stall of `/healthz` during a relist", longest * 1000, "ms", "250 ms")


class _Rebuilder:
    """A collector that builds its families anew for each scrape, as custom collectors do."""

    def __init__(self, exposition: str) -> None:
        self.families = list(text_string_to_metric_families(exposition))

    def collect(self) -> Iterator[Metric]:
        for family in self.families:
            built = Metric(family.name, family.documentation, family.type)
            for sample in family.samples:
                built.add_sample(sample.name, dict(sample.labels), sample.value)
            yield built


@contextmanager
def _started(cluster: ControlPlane) -> Iterator[Server]:
    config = cluster.folder / "config.yaml"
    config.write_text(json.dumps(objects.CONFIG))
    command = [*COMMAND, "serve", "--kubeconfig", cluster.kubeconfig, "--config", config]
    server = Server(command, THIS_TREE)
    try:
        yield server
    finally:
        server.kill()


def _await(server: Server, path: str) -> None:
    server.wait_until(lambda: server.get(path).status == 200, START_TIMEOUT)


def _scrape(server: Server, encoding: str = "identity") -> bytes:
    reply = server.get("/metrics", {"Accept-Encoding": encoding})
    assert reply.status == 200, reply.data
    return reply.data


def _value(exposition: bytes, name: str, **labels: str) -> float | None:
    """Parses only the lines that can match: parsing all would take seconds from the exporter."""
    wanted = re.escape(next(iter(labels.values())))
    lines = re.findall(rf'\nkube_inventory_{name}{{.*"{wanted}".*'.encode(), exposition)
    return Metrics(b"".join(lines).decode()).value(name, **labels)


def _timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _peak_memory(pid: int) -> int:
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
