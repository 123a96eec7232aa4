"""How long a live cluster's first answer takes: from `serve`, a command, or a running exporter."""

import asyncio
import json
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from statistics import median
from threading import Event

from tests.benchmark import floor, objects, plain_client, workloads
from tests.benchmark.checkouts import Checkout, value
from tests.benchmark.loading import store
from tests.benchmark.report import Figure, medians
from tests.benchmark.run import Run
from tests.benchmark.workloads import PODS_PER_NODE

FIT = ("fit", "--request", "cpu=500m", "--request", "memory=1Gi", "--output", "json")


def start(run: Run) -> Iterator[Figure]:
    cluster = run.cluster
    trials = {name: floor.download(cluster, way)[0] for name, way in floor.WAYS.items()}
    for name, seconds in trials.items():
        yield Figure(f"JSON lists, {name}", "s", seconds)
    quickest = floor.WAYS[min(trials, key=trials.get)]
    floors = []

    def measure(checkout: Checkout) -> tuple[float, ...]:
        if checkout is run.this:
            floors.append(floor.download(cluster, quickest)[0])
        began = time.perf_counter()
        with checkout.watch(cluster.kubeconfig, wait_for="/healthz") as exporter:
            answering = time.perf_counter() - began
            with exporter.probed() as probes:
                exporter.wait_for("/readyz")
                ready, cpu = time.perf_counter() - began, exporter.cpu()
            pods = value(exporter.scrape(), "cluster_requested", resource="pods")
            assert pods == run.nodes * PODS_PER_NODE, pods
        with _changing(run):
            command = checkout.run(*FIT, "--kubeconfig", cluster.kubeconfig)
        return answering, ready, ready / floors[-1], cpu, max(probes), *command[:3]

    answering, ready, to_floor, cpu, stall, *command = run.fields_by_turns(measure)
    yield Figure("floor: the quickest of those", "s", median(floors))
    yield medians("time to ready", "s", ready, goal="ratio 0.7")
    yield medians("of which start-up, until `/healthz` answers", "s", answering)
    yield medians("time to ready, against the floor", "x", to_floor)
    yield medians("CPU to ready", "s", cpu, goal="ratio 0.7", growth_goal="5.5 x for 5 x the size")
    yield medians("longest stall of `/healthz` until then", "ms", stall, goal="250 ms")
    yield medians("a one-shot `fit`", "s", command[0], goal="ratio 0.6")
    yield medians("its CPU", "s", command[1])
    yield medians("its peak memory", "MB", command[2])


def client(run: Run) -> Iterator[Figure]:
    if run.nodes <= 1000:  # beyond that it takes many minutes
        with run.this.watch(run.cluster.kubeconfig) as exporter:
            cpu = exporter.cpu()
        plain = asyncio.run(plain_client.cpu_to_list(run.cluster.kubeconfig, run.nodes))
        yield Figure("CPU to ready, against the plain client", "share", cpu / plain)


@contextmanager
def _changing(run: Run) -> Iterator[None]:
    """A node and a pod report ten times a second, as some do on any real cluster of this size."""
    placement = workloads.placements(run.nodes)[0]
    items, over = [objects.node(0), objects.pod(*placement)], Event()

    def report() -> None:
        while not over.wait(0.1):
            store(run.cluster, items)

    with ThreadPoolExecutor(1) as thread:
        reporting = thread.submit(report)
        try:
            yield
        finally:
            over.set()
        reporting.result()


def remote(run: Run) -> Iterator[Figure]:
    with run.this.watch(run.cluster.kubeconfig) as exporter, _changing(run):
        exporter.scrape()
        sources = ("--exporter", exporter.url), ("--kubeconfig", run.cluster.kubeconfig)
        results = run.by_turns(lambda source: run.this.run(*FIT, *source), sources)
    counts = {json.loads(done.stdout)["replicas"] for each in results for done in each}
    assert len(counts) == 1, counts
    asked, listed = (median(done.seconds for done in each) for each in results)
    yield Figure("`fit --exporter`", "s", asked)
    yield Figure("`fit` that lists the cluster", "s", listed)
    yield Figure("`fit --exporter`, against that", "share", asked / listed, goal="1/5")
