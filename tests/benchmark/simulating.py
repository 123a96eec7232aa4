"""A synced exporter's answers, against the time that the real scheduler takes to bind the pods."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from statistics import median

from tests.benchmark import objects
from tests.benchmark.checkouts import Exporter, timed
from tests.benchmark.loading import store
from tests.benchmark.report import Figure
from tests.benchmark.run import Run
from tests.benchmark.serving import change_nodes
from tests.benchmark.workloads import SCRATCH, TOLERATES_GPUS, Workload, one_per_node, spread
from tests.support.objects import Object, listing

QUEUED = 300  # pods that wait for the scheduler, so that it is never idle
LONGEST_PAUSE = 120  # seconds without a binding, after which the scheduler has refused a pod


def fit(run: Run) -> Iterator[Figure]:
    """One pod a node, spread over zones: both rules change with every pod that is placed."""

    def workload(turn: int) -> Workload:
        name = f"counted-{turn}"
        return Workload(name, SCRATCH, millicores=2000, spec=one_per_node(name) | spread(name))

    store(run.cluster, [objects.namespace(SCRATCH)])
    with run.this.watch(run.cluster.kubeconfig) as exporter:
        manifests = [objects.deployment(workload(turn)) for turn in range(run.rounds)]
        seconds, answer = _ask(run, exporter, "fit", manifests)
    replicas = answer["replicas_at_least"]
    assert replicas, answer
    scheduler = _seconds_to_bind(run, [replace(workload(0), replicas=replicas)])
    yield Figure("replicas that `fit` counts", "", replicas)
    yield Figure("`POST /api/v1/fit`", "ms", seconds)
    yield Figure("the scheduler binds that many", "s", scheduler)
    yield Figure("`fit`, against the scheduler", "share", seconds / scheduler, goal="1/100")


def check(run: Run) -> Iterator[Figure]:
    """A release of five workloads: 1,000 pods on 5,000 nodes."""

    def release(turn: int) -> list[Workload]:
        web, cache, worker, proxy, model = (f"{name}-{turn}" for name in "abcde")
        tenth = run.nodes // 50
        return [
            Workload(web, SCRATCH, replicas=4 * tenth, millicores=500, spec=spread(web)),
            Workload(cache, SCRATCH, replicas=tenth, mebibytes=16384, spec=one_per_node(cache)),
            Workload(worker, SCRATCH, replicas=3 * tenth, millicores=4000, mebibytes=8192),
            Workload(proxy, SCRATCH, replicas=tenth, host_port=8443),
            Workload(model, SCRATCH, replicas=tenth, gpus=1, spec=TOLERATES_GPUS),
        ]

    store(run.cluster, [objects.namespace(SCRATCH)])
    with run.this.watch(run.cluster.kubeconfig) as exporter:
        manifests = [
            listing([*map(objects.deployment, release(turn))]) for turn in range(run.rounds)
        ]
        seconds, answer = _ask(run, exporter, "check", manifests)
        usual = exporter.peak_memory()
        endless = objects.deployment(Workload("endless", SCRATCH, replicas=10**9))
        endless_seconds, (status, refusal) = timed(lambda: exporter.post("check", endless))
        assert status == 400 or refusal["verdict"] == "no", refusal
        peak = exporter.peak_memory()
    assert answer["verdict"] == "yes", answer | {"placement": "..."}
    scheduler = _seconds_to_bind(run, release(0))
    yield Figure("pods in the release", "", answer["pods"])
    yield Figure("`POST /api/v1/check`", "ms", seconds)
    yield Figure("the scheduler binds the release", "s", scheduler)
    yield Figure("`check`, against the scheduler", "share", seconds / scheduler, goal="1/10")
    yield Figure("peak memory after `check`", "MB", usual)
    yield Figure("`check` of 1,000,000,000 replicas", "ms", endless_seconds, goal="at once")
    yield Figure("peak memory after that", "MB", peak, goal="no more")


def _ask(run: Run, exporter: Exporter, route: str, manifests: list[Object]) -> tuple[float, Object]:
    """Each question is new, and follows a change, so that no kept answer can serve it."""
    exporter.scrape()
    seconds = []
    for manifest in manifests:
        change_nodes(run)
        took, (status, answer) = timed(lambda manifest=manifest: exporter.post(route, manifest))
        assert status == 200, answer
        seconds.append(took)
    return median(seconds), answer


def _seconds_to_bind(run: Run, wanted: list[Workload]) -> float:
    """On a scheduler that has synced, and has bound one pod."""
    cluster = run.cluster

    def bound() -> int:
        text = cluster.scheduler.request("GET", "/metrics")
        found = re.search(r'\nscheduler_schedule_attempts_total{.*"scheduled"} (\S+)', text)
        return int(float(found[1])) if found else 0

    def bind(batch: list[Workload]) -> float:
        last = bound()
        target = last + sum(each.replicas for each in batch)
        began = progressed = time.perf_counter()
        items, stored = objects.unbound(batch), last
        while last < target:
            # All at once would overrun its watch, and a new list outlasts the server's timeout.
            store(cluster, islice(items, QUEUED + last - stored))
            stored = last + QUEUED
            time.sleep(0.5)
            if last != (last := bound()):
                progressed = time.perf_counter()
            assert time.perf_counter() - progressed < LONGEST_PAUSE, (
                f"{target - last} are not bound"
            )
        return time.perf_counter() - began

    cluster.start_scheduler()
    try:
        bind([Workload(f"before-{wanted[0].name}", SCRATCH)])
        return bind(wanted)
    finally:
        cluster.stop_scheduler()
