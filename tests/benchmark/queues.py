"""What 10,000 waiting Workloads in 200 queues cost, in this process and without an API server."""

import gc
import time
import tracemalloc
from collections.abc import Iterator
from itertools import count
from random import Random
from statistics import median

from exporter.queries.answer import Dated
from exporter.views.metrics.exposition import queue_series
from tests.benchmark import objects
from tests.benchmark.report import Figure
from tests.benchmark.run import Run
from tests.core.model import Model
from tests.support import kueue
from tests.support.objects import GPU, Object, pod

NODES, QUEUES, WAITING = 5000, 200, 10_000
_COVERED = {"cpu": "400", "memory": "4Ti", GPU: "32"}
_serial = count()


def _queues() -> Iterator[Object]:
    """Ten to a cohort, each with three resources in one of four flavors."""
    yield from (kueue.flavor(f"flavor-{each}", {}) for each in range(4))
    resources = [{"name": name, "nominalQuota": each} for name, each in _COVERED.items()]
    for index in range(QUEUES):
        flavor = f"flavor-{index // 10 % 4}"
        group = {
            "coveredResources": [*_COVERED],
            "flavors": [{"name": flavor, "resources": resources}],
        }
        strategy = "BestEffortFIFO" if index % 4 else "StrictFIFO"
        name, cohort = f"team-{index}", f"cohort-{index // 10}"
        yield from kueue.queue(name, group, cohortName=cohort, queueingStrategy=strategy)
        yield kueue.holding(kueue.workload(f"held-{index}", name, kueue.pod_set(8, 4)), flavor)


def _waiting(chance: Random) -> Object:
    """Of 1,024 sizes, each with a template of its own, as a Job's has."""
    index, gpus = next(_serial), chance.choice((1, 2, 4, 8))
    asks = {GPU: gpus, "cpu": chance.randint(1, 4), "memory": f"{chance.randint(1, 8)}Gi"}
    pod_set = kueue.pod_set(asks, chance.randint(1, 8), tolerations=[{"operator": "Exists"}])
    pod_set["template"]["metadata"] = {"labels": {"job-name": f"train-{index}"}}
    env = [{"name": f"SETTING_{each}", "value": f"{index} " * 20} for each in range(20)]
    pod_set["template"]["spec"]["containers"][0]["env"] = env
    name, queue = f"job-train-{index}-5d9c7", f"team-{index % QUEUES}"
    return kueue.workload(name, queue, pod_set, minute=index % 60, owner=f"Job/train-{index}")


def _scrape(model: Model, chance: Random, queued: bool) -> tuple[float, float]:
    """CPU seconds of the background's pass, and of a scrape after 1% of all has changed."""
    if queued:
        model.put(*(_waiting(chance) for _ in range(WAITING // 100)))
    began = time.process_time()
    known = Dated(queue_series(model.inventory.report()), 0)
    worked = time.process_time() - began
    for name in chance.sample(sorted(model.inventory.nodes), NODES // 100):
        model.put(pod(f"new-{next(_serial)}", {"cpu": "10m"}, node=name))
    began = time.process_time()
    model.exposition.render(model.inventory.report(), model.health, queues=lambda: known)
    return worked, time.process_time() - began


def queues(run: Run) -> Iterator[Figure]:
    chance = Random(0)
    nodes = [objects.slim(objects.node(each)) for each in range(NODES)]
    without, model = Model(*nodes), Model(*nodes)
    for each in (without, model):
        each.text()

    tracemalloc.start()
    model.put(*_queues())
    for _ in range(WAITING):
        model.put(_waiting(chance))
    earlier = queue_series(model.inventory.report())  # it is served while the next is worked out
    known = queue_series(model.inventory.report())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(known.totals.workloads.values()) == WAITING and known == earlier
    yield Figure("peak memory that the queues add", "MB", peak, goal="30 MB")

    gc.collect()
    gc.freeze()  # as `serve` does
    rounds = [
        (_scrape(without, chance, False)[1], *_scrape(model, chance, True))
        for _ in range(run.rounds * 3)
    ]
    gc.unfreeze()
    alone, worked, beside = map(median, zip(*rounds, strict=True))
    yield Figure(f"CPU of a scrape of {NODES:,} nodes", "ms", alone)
    yield Figure("with the queues, against that", "x", beside / alone, goal="1.25 x")
    yield Figure("CPU of the background's pass over them", "ms", worked)
