"""`show spare`: worked out by hand, and against `check` on random clusters."""

import json
from decimal import Decimal
from random import Random

import pytest

from exporter.core.model.errors import InputError
from exporter.core.simulation.scenarios import spare as search
from exporter.queries.spare import spare
from tests.core.model import settings_of
from tests.scheduling.asking import (
    HOST,
    ZONE,
    apart,
    ask_check,
    host,
    report_of,
    running,
    spread,
    term,
)
from tests.scheduling.test_drain_blockers import PROTECTED, budget
from tests.scheduling.test_movable import job
from tests.support.gpu_objects import gfd
from tests.support.objects import GPU
from tests.views.in_process import on


@pytest.fixture(params=["checks", "estimate"])
def by(request, monkeypatch):
    """A large cluster has most of its nodes picked by the estimate."""
    if request.param == "estimate":
        monkeypatch.setattr(search, "WORK_OF_CHECKS", 0)
    return request.param


def ask(objects, **config):
    report = report_of(objects, **config)
    return spare(report, report.nodes)


def names(answer):
    return [row.node for row in answer.nodes]


def test_the_dearest_go_first_and_what_moves_is_named(by):
    l4 = gfd("NVIDIA-L4", 8, 23034)
    objects = [
        host("cheap", 64, resources={GPU: 8}, labels=l4),
        host("dear", 8, resources={GPU: 8}, labels=gfd()),
        running("serve-0", "dear", requests={GPU: 1}),
        running("serve-1", "cheap", requests={GPU: 1}),
    ]
    found = ask(objects, gpuPrices={"h100_sxm": 3.9, "l4": 0.5})
    assert (names(found), found.hourly_price) == (["dear"], Decimal("31.2"))
    assert [(each.sku, each.gpus) for each in found.gpus] == [("h100_sxm", 8)]
    assert [(each.workload, each.pods) for each in found.nodes[0].moves] == [
        ("ReplicaSet/serve-5d9c", 1)
    ]
    assert names(ask(objects, gpuPrices={"h100_sxm": 3.9, "l4": 4})) == ["cheap"]


@pytest.mark.parametrize("price", ["-1", "3,9", "NaN", "1e999", None, [1]])
def test_a_price_is_a_plain_number(price):
    with pytest.raises(InputError, match=r"gpuPrices\.l4.*plain number"):
        settings_of({"gpuPrices": {"l4": price}})


def test_it_obeys_all_that_a_drain_does(by):
    objects = [
        host("stays", 64, labels={"node-role.kubernetes.io/control-plane": ""}),
        *map(host, ("bare", "held", "marked", "returns", "paced", "job-a", "job-b")),
        running("alone", "bare", owner=None),
        running("db-0", "held"),
        budget("db", minAvailable=1),
        running("train-0", "marked", annotations=PROTECTED),
        running("agent-0", "returns", tolerations=[{"operator": "Exists"}]),
        *(running(f"web-{each}", "paced") for each in range(2)),
        budget("web", maxUnavailable=1),
        job("batch", backoffLimit=1, parallelism=2),  # it outlives one eviction, and not two
        *(running(f"batch-{each}", f"job-{each}", owner="Job") for each in "ab"),
    ]
    found = ask(objects)
    assert names(found) == ["job-a", "paced"]
    assert found.kept["control_plane"] == 1


def test_a_pool_keeps_its_minimum(by):
    health = {"status": "Healthy", "minSize": 3, "maxSize": 9, "cloudProviderTarget": 5}
    health["nodeCounts"] = {"registered": {"total": 5, "ready": 5}}
    group = {"name": "eks-gpu-0ac6d2f4-1b7e-4c52-9d10-5e8f3a7b6c21", "health": health}
    status = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "cluster-autoscaler-status", "namespace": "kube-system"},
        "data": {"status": json.dumps({"autoscalerStatus": "Running", "nodeGroups": [group]})},
    }
    pool = [host(f"n{each}", labels={"eks.amazonaws.com/nodegroup": "gpu"}) for each in range(5)]
    found = ask([*pool, status, running("web-0", "n0")])
    assert ([row.pool for row in found.nodes], found.kept) == (["gpu"] * 2, {"pool_minimum": 3})


def test_a_selector_limits_the_candidates_and_not_where_pods_go():
    objects = [host("a", labels={"pool": "old"}), host("b", 64), running("web-0", "a")]
    assert on(objects, "show spare -l pool=old").startswith(
        "1 of 1 node could be drained, and 1 pod would move."
    )


def test_no_node_is_spare_in_a_dump_without_pods():
    found = json.loads(on([host("a"), host("b")], "show spare -o json"))
    assert (found["nodes"], found["unmodelled"]) == ([], ["no pods in the input"])


def random_cluster(rng):
    hosts = [f"n{each}" for each in range(rng.randint(4, 9))]
    objects = [host(name, rng.choice([8, 16]), zone=rng.choice("xy")) for name in hosts]
    for app in ("a", "b", "c", "d"):
        rules = [{}, {}, {"affinity": apart(term(app, HOST))}, {"nodeSelector": {ZONE: "x"}}]
        rule = rng.choice([*rules, {"topologySpreadConstraints": [spread(app, ZONE, 2)]}])
        size, nodes = rng.choice([0.5, 1, 2]), rng.sample(hosts, rng.randint(1, 4))
        objects += (running(f"{app}-{name}", name, size, **rule) for name in nodes)
        if rng.random() < 0.4:
            objects.append(budget(app, minAvailable=rng.randint(1, 2)))
    return hosts, objects


def test_all_can_go_together_and_no_other_can_be_added(by):
    spared = 0
    for seed in range(12):
        hosts, objects = random_cluster(Random(seed))
        found = names(ask(objects))
        spared += len(found)
        assert not found or ask_check(objects, without=tuple(found)).verdict == "yes", seed
        for other in set(hosts) - set(found) if by == "checks" and seed < 6 else ():
            assert ask_check(objects, without=(*found, other)).verdict != "yes", (seed, other)
    assert spared > 12
