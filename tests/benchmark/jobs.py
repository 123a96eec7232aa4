"""The CPU time of the large questions, in this process, on 100 nodes and on ten times as many."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from random import Random

from exporter.core.inventory.report import Report
from exporter.core.model.workloads import Release
from exporter.core.simulation.scenarios.changes import Changes
from exporter.queries.check import check
from exporter.queries.losses import losses
from exporter.sources.files.manifests import read_release
from tests.benchmark import objects, workloads
from tests.benchmark.report import Figure
from tests.benchmark.run import Run
from tests.benchmark.workloads import HOSTNAME, SCRATCH, ZONE, ZONES, Workload
from tests.core.model import Model
from tests.support.objects import Object, listing

SIZES = (100, 1000)
Job = Callable[[], object]


def _upgraded(nodes: int) -> list[Workload]:
    """One Deployment of four pods for every two nodes."""
    return [
        Workload(f"upgraded-{n}", SCRATCH, replicas=4, millicores=100 + n)
        for n in range(nodes // 2)
    ]


@cache
def cluster(nodes: int) -> Model:
    items = [*objects.cluster(nodes), objects.namespace(SCRATCH)]
    machines, chance = [*map(workloads.machine, range(nodes))], Random(0)
    general = [each for each in machines if not each.gpu_model]
    for workload in _upgraded(nodes):
        items.append(objects.owner(workload))
        items += (objects.pod(workload, n, chance.choice(general)) for n in range(4))
    return Model(*items)


def _checking(report: Report, manifests: list[Object], **changes) -> Job:
    body = json.dumps(listing([*map(objects.slim, manifests)])).encode()

    def job():
        release = read_release(body, SCRATCH, report.settings) if manifests else Release()
        return check(report, release, Changes(**changes))

    return job


def upgrade(nodes: int, *more: Object) -> Job:
    grown = [objects.deployment(replace(each, mebibytes=256)) for each in _upgraded(nodes)]
    return _checking(cluster(nodes).inventory.report(), [*grown, *more])


def upgrade_under_a_quota(nodes: int) -> Job:
    spec = {"hard": {"requests.cpu": "100000", "pods": "100000"}}
    roomy = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "all"}, "spec": spec}
    return upgrade(nodes, roomy)


def drain_a_zone(nodes: int) -> Job:
    return _checking(cluster(nodes).inventory.report(), [], without=(f"{ZONE}={ZONES[0]}",))


def lose_a_zone(nodes: int) -> Job:
    return _checking(cluster(nodes).inventory.report(), [], outage=(f"{ZONE}={ZONES[0]}",))


def roll(nodes: int) -> Job:
    return _checking(cluster(nodes).inventory.report(), [], roll=(HOSTNAME,))


def replays(nodes: int) -> Job:
    """As many pods as nodes. The small ones could take the room of the largest: a maybe."""
    report = cluster(nodes).inventory.report()
    general = (each for each in report.nodes.values() if not each.has_gpus)
    free = sorted((each.lines["cpu"].available for each in general), reverse=True)
    largest = int(free[nodes // 10] * 1000)
    release = [
        Workload("large", SCRATCH, replicas=nodes // 20, millicores=largest),
        Workload("web", SCRATCH, replicas=nodes // 2, spec=workloads.spread("web")),
        Workload("worker", SCRATCH, replicas=nodes * 9 // 20, millicores=2000),
    ]
    checking = _checking(report, [*map(objects.deployment, release)])

    def job():
        answer = checking()
        assert answer.replays
        return answer

    return job


def lose_each_node(nodes: int) -> Job:
    report = cluster(nodes).inventory.report()
    return lambda: losses(report, [HOSTNAME])


JOBS = {
    "upgrade a Deployment for every two nodes": upgrade,
    "the same under a roomy quota": upgrade_under_a_quota,
    "drain a zone": drain_a_zone,
    "lose a zone": lose_a_zone,
    "roll every node": roll,
    "20 replays of a pod for each node": replays,
    "the loss of each node": lose_each_node,
}


def cpu_seconds(job: Job) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def jobs(run: Run) -> Iterator[Figure]:
    for label, make in JOBS.items():
        small, large = (min(cpu_seconds(make(n)) for _ in range(run.rounds)) for n in SIZES)
        yield Figure(f"{label}: CPU on {SIZES[1]:,} nodes", "s", large)
        yield Figure(f"{label}: against {SIZES[0]} nodes", "x", large / small)
