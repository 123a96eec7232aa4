"""A running `serve`: its scrapes, a relist, and the work on pending pods and losses."""

import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count
from statistics import median

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from tests.benchmark import objects, workloads
from tests.benchmark.checkouts import Exporter, timed, value
from tests.benchmark.loading import START_TIMEOUT, remove, store
from tests.benchmark.report import Figure, medians
from tests.benchmark.run import Run
from tests.benchmark.workloads import HOSTNAME, SCRATCH, ZONE, Workload
from tests.support.objects import node

_serials = count(1)


def scrape(run: Run) -> Iterator[Figure]:
    with _watching(run) as exporters:
        firsts, texts = zip(*(timed(exporter.scrape) for exporter in exporters), strict=True)
        plain = _scrapes_after_changes(run, exporters, times=3)
        gzipped = _scrapes_after_changes(run, exporters, "gzip")
        peaks = [exporter.peak_memory() for exporter in exporters]

    same_series = _Rebuilder(texts[0].decode())
    registry = CollectorRegistry()
    registry.register(same_series)
    full = median(timed(lambda: generate_latest(registry))[0] for _ in range(run.rounds))
    yield Figure("profiles", "", *(checkout.profiles for checkout in run.checkouts))
    yield Figure("series", "", *(text.count(b"\nkube_inventory_") for text in texts))
    yield Figure("first scrape", "ms", *firsts)
    yield medians("scrape, 1% of nodes changed", "ms", plain, goal="ratio 0.6")
    yield medians("the same with gzip", "ms", gzipped)
    yield Figure("peak memory through those scrapes", "MB", *peaks, goal="ratio 1.1")
    yield Figure("scrape, against `generate_latest`", "share", median(plain[0]) / full, goal="1/10")


def relist(run: Run) -> Iterator[Figure]:
    """Changes etcd while the API server is down, which only a new list can reveal."""
    cluster, added = run.cluster, node(SCRATCH)
    home = workloads.Machine(SCRATCH, "", "", 8, None)

    def relisted(exporter: Exporter) -> bool:
        text = exporter.scrape()
        names = "node_capacity", "node_requested"
        return all(value(text, name, node=SCRATCH, resource="cpu") for name in names)

    with _watching(run) as exporters, ExitStack() as after:
        assert not any(map(relisted, exporters))
        before = [exporter.peak_memory() for exporter in exporters]
        for exporter in exporters:  # each then lists alone, and none waits out a long backoff
            exporter.popen.send_signal(signal.SIGSTOP)
        cluster.stop_api_server()
        store(cluster, [added, objects.pod(Workload("relist", SCRATCH), 0, home)])
        after.callback(remove, cluster, [added])
        cluster.start_api_server(START_TIMEOUT)
        peaks, stalls = [], []
        for exporter in exporters:
            exporter.popen.send_signal(signal.SIGCONT)
            with exporter.probed() as probes:
                deadline = time.monotonic() + START_TIMEOUT
                while not relisted(exporter):
                    assert time.monotonic() < deadline, exporter.logs
                    time.sleep(2)
                time.sleep(0.2)  # for one probe at least
            peaks.append(exporter.peak_memory())
            stalls.append(max(probes))

    yield Figure("peak memory until the first scrape", "MB", *before)
    yield Figure("peak memory, a relist included", "MB", *peaks, goal="ratio 1.1")
    yield Figure("longest stall of `/healthz` during a relist", "ms", *stalls, goal="250 ms")


def losses(run: Run) -> Iterator[Figure]:
    """Three exporters: with neither, with pending pods, and with those and failure domains."""
    cluster, domains = run.cluster, [ZONE, HOSTNAME]
    with run.this.watch(cluster.kubeconfig) as plain:
        start_cpu = plain.cpu()
        plain.scrape()
        [plain_scrapes] = _scrapes_after_changes(run, [plain], times=3)
        plain_peak = plain.peak_memory()

    pending = workloads.pending(run.nodes)
    store(cluster, objects.unbound(pending))
    with (
        run.this.watch(cluster.kubeconfig) as waiting,
        run.this.watch(cluster.kubeconfig, failureDomains=domains) as both,
        both.probed() as probes,
        waiting.probed(),
    ):
        # Both are probed and scraped alike, so the difference in their CPU is the losses'.
        began, head_start = time.perf_counter(), both.cpu() - waiting.cpu()
        while True:
            waiting.scrape()
            text = both.scrape()
            if all(value(text, "loss_checked_timestamp_seconds", label=each) for each in domains):
                break
            assert time.perf_counter() - began < START_TIMEOUT, both.logs
            time.sleep(1)
        seconds, cpu = time.perf_counter() - began, both.cpu() - waiting.cpu() - head_start
        assert value(text, "pending_pods") == sum(each.replicas for each in pending)
        assert value(text, "loss_domains", label=HOSTNAME) == run.nodes
        waiting_scrapes, scrapes = _scrapes_after_changes(run, [waiting, both], times=3)
        waiting_peak, peak = waiting.peak_memory(), both.peak_memory()

    survivable = value(text, "loss_domains", label=HOSTNAME, verdict="yes")
    yield Figure("pending pods", "", value(text, "pending_pods"))
    yield Figure("nodes whose loss is survived", "", survivable)
    yield Figure("scrape without pending pods or losses", "ms", median(plain_scrapes))
    yield Figure("scrape with pending pods", "ms", median(waiting_scrapes))
    yield Figure("scrape with both", "ms", median(scrapes))
    ratio = median(scrapes) / median(plain_scrapes)
    yield Figure("scrape with both, against neither", "x", ratio, goal="1.5 x")
    yield Figure("peak memory without pending pods or losses", "MB", plain_peak)
    yield Figure("peak memory with pending pods", "MB", waiting_peak)
    yield Figure("peak memory with both, against neither", "x", peak / plain_peak, goal="1.15 x")
    yield Figure("longest stall of `/healthz` with both", "ms", max(probes), goal="250 ms")
    yield Figure("a pass over all zones and nodes", "s", seconds)
    yield Figure("its CPU, against a start's", "x", cpu / start_cpu, goal="1 x")


def change_nodes(run: Run) -> str:
    """Adds a pod of one core to 1% of the nodes, and returns the namespace that they are in."""
    serial = next(_serials)
    workload = Workload(f"added-{serial}", f"{SCRATCH}-added-{serial}", millicores=1000)
    homes = [workloads.machine((index + serial) % run.nodes) for index in range(0, run.nodes, 100)]
    store(run.cluster, (objects.pod(workload, *each) for each in enumerate(homes)))
    time.sleep(4)  # polling for the change would work it out before the timed request
    return workload.namespace


def _scrapes_after_changes(
    run: Run, exporters: Sequence[Exporter], encoding: str = "identity", times: int = 1
) -> list[list[float]]:
    seconds = {exporter: [] for exporter in exporters}
    for turn in range(run.rounds * times):
        namespace = change_nodes(run)
        for exporter in exporters[:: -1 if turn % 2 else 1]:
            took, text = timed(lambda exporter=exporter: exporter.scrape(encoding))
            seen = value(text, "namespace_requested", namespace=namespace, resource="cpu")
            wanted = len(range(0, run.nodes, 100))
            assert seen == wanted, f"scrape {turn} has {seen} of {wanted} cores\n{exporter.logs}"
            seconds[exporter].append(took)
    return [*seconds.values()]


@contextmanager
def _watching(run: Run) -> Iterator[list[Exporter]]:
    with ExitStack() as stack:
        yield [stack.enter_context(each.watch(run.cluster.kubeconfig)) for each in run.checkouts]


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
