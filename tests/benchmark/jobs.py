"""The CPU time of the large questions, in this process, at a size and at a tenth of it."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from random import Random
from unittest.mock import patch

from exporter.core.inventory.report import Report
from exporter.core.model.workloads import Release
from exporter.core.simulation.scenarios.changes import Changes
from exporter.queries.check import check
from exporter.queries.losses import losses
from exporter.queries.spare import spare
from exporter.sources.files.manifests import read_release
from tests.benchmark import batch_objects, objects, workloads
from tests.benchmark.checkouts import Checkout
from tests.benchmark.dumps import SMALLEST
from tests.benchmark.report import Figure
from tests.benchmark.run import Run
from tests.benchmark.workloads import HOSTNAME, NAME, SCRATCH, ZONE, ZONES, Workload
from tests.core.model import Model
from tests.support.objects import Object, listing

DUMPED_NODES = 1000
Job = Callable[[], object]


def _upgraded(nodes: int) -> list[Workload]:
    """One Deployment of four pods for every two nodes."""
    return [
        Workload(f"upgraded-{n}", SCRATCH, replicas=4, millicores=100 + n)
        for n in range(nodes // 2)
    ]


def _objects(nodes: int) -> Iterator[Object]:
    yield from (*objects.cluster(nodes), *batch_objects.cluster(nodes), objects.namespace(SCRATCH))
    machines, chance = [*map(workloads.machine, range(nodes))], Random(0)
    general = [each for each in machines if not each.gpu_model]
    for workload in _upgraded(nodes):
        yield objects.owner(workload)
        yield from (objects.pod(workload, n, chance.choice(general)) for n in range(4))


def _with_more_spread(nodes: int) -> Iterator[Object]:
    """A tenth of the workloads have a zone spread already. This makes it a third."""
    running = workloads.running(nodes)
    plain = [each.name for each in running if each.kind == "ReplicaSet" and not each.spec]
    chosen = set(plain[: len(running) // 3 - len(running) // 10])
    for item in _objects(nodes):
        name = item["metadata"].get("labels", {}).get(NAME, item["metadata"]["name"])
        if name in chosen and item["kind"] == "Pod":
            item["spec"] |= workloads.spread(name)
        elif name in chosen and item["kind"] == "Deployment":
            item["spec"]["template"]["spec"] |= workloads.spread(name)
        yield item


@cache
def cluster(nodes: int, items: Callable[[int], Iterator[Object]] = _objects) -> Model:
    return Model(*items(nodes))


def _rendered(manifests: list[Object]) -> str:
    return "\n---\n".join(json.dumps(objects.slim(each)) for each in manifests)


def _checking(report: Report, manifests: list[Object], **changes) -> Job:
    body = _rendered(manifests).encode()

    def job():
        release = read_release(body, SCRATCH, report.settings) if manifests else Release()
        return check(report, release, Changes(**changes))

    return job


def _grown(nodes: int) -> list[Object]:
    return [objects.deployment(replace(each, mebibytes=256)) for each in _upgraded(nodes)]


def upgrade(nodes: int, *more: Object) -> Job:
    return _checking(cluster(nodes).inventory.report(), [*_grown(nodes), *more])


def upgrade_under_a_quota(nodes: int) -> Job:
    spec = {"hard": {"requests.cpu": "100000", "pods": "100000"}}
    roomy = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "all"}, "spec": spec}
    return upgrade(nodes, roomy)


def _once(job: Job) -> Job:
    """Played once at either size. Else only the smaller one would have its 20 replays."""
    return patch("exporter.core.simulation.scenarios.check.MOST_REPLAYED_PODS", 0)(job)


def drain_a_zone(nodes: int) -> Job:
    return _once(_checking(cluster(nodes).inventory.report(), [], without=(f"{ZONE}={ZONES[0]}",)))


def lose_a_zone(nodes: int) -> Job:
    return _checking(cluster(nodes).inventory.report(), [], outage=(f"{ZONE}={ZONES[0]}",))


def lose_a_zone_with_spread(nodes: int) -> Job:
    report = cluster(nodes, _with_more_spread).inventory.report()
    return _checking(report, [], outage=(f"{ZONE}={ZONES[0]}",))


def roll(nodes: int) -> Job:
    return _once(_checking(cluster(nodes).inventory.report(), [], roll=(HOSTNAME,)))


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


def show_spare(nodes: int) -> Job:
    report = cluster(nodes).inventory.report()
    return lambda: spare(report, report.nodes)


JOBS = {
    "upgrade a Deployment for every two nodes": upgrade,
    "the same under a roomy quota": upgrade_under_a_quota,
    "drain a zone, without replays": drain_a_zone,
    "lose a zone": lose_a_zone,
    "the same, where a third have a zone spread": lose_a_zone_with_spread,
    "roll every node, without replays": roll,
    "20 replays of a pod for each node": replays,
    "the loss of each node": lose_each_node,
    "`show spare`": show_spare,
}


def cpu_seconds(job: Job) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def jobs(run: Run) -> Iterator[Figure]:
    def start_cpu(checkout: Checkout) -> float:
        with checkout.watch(run.cluster.kubeconfig) as exporter:
            return exporter.cpu()

    if run.nodes < 10 * SMALLEST:
        return
    start = min(start_cpu(run.this) for _ in range(run.rounds))
    yield Figure("CPU of a start, the least", "s", start)
    for label, make in JOBS.items():
        turns = run.by_turns(
            lambda size, make=make: cpu_seconds(make(size)), (run.nodes // 10, run.nodes)
        )
        small, large = map(min, turns)
        yield Figure(f"{label}: CPU", "s", large)
        yield Figure(f"{label}: against a start", "x", large / start)
        yield Figure(f"{label}: against a tenth of the size", "x", large / small)
    cluster.cache_clear()


def jobs_from_a_dump(run: Run) -> Iterator[Figure]:
    """Whole commands, against `show` on the same dump."""
    dump, release, nodes = run.scratch / "jobs.json", run.scratch / "release.yaml", DUMPED_NODES
    dump.write_text(json.dumps(listing([*map(objects.slim, _objects(nodes))])))
    release.write_text(_rendered(_grown(nodes)))

    def cpu(*arguments: object, code: int = 0) -> float:
        done = (run.this.run(*arguments, "--from", dump, code=code) for _ in range(run.rounds))
        return min(each.cpu for each in done)

    show = cpu("show")
    for label, seconds in {
        "the upgrade": cpu("check", "-f", release),
        "the loss of a zone": cpu("check", "--outage", f"{ZONE}={ZONES[0]}", code=1),
    }.items():
        yield Figure(f"{label} from a dump: against `show`", "x", seconds / show)
    dump.unlink()
