"""Scores worked by hand. tests/cluster/proofs compares them with kube-scheduler's."""

from random import Random

import pytest

from exporter.core.model.constraints import RequestAdjustment
from exporter.core.model.placement import Requirement
from exporter.core.model.settings import Settings
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.scores.framework import Scorer
from exporter.core.simulation.scheduler.templates import admitted
from exporter.sources.objects.pods import to_template
from tests.cluster.proofs.scored_clusters import PACKING, scored_cluster, totals_of
from tests.core.model import Model, parsed
from tests.scheduling.asking import ask_fit, deployment, host, release_of, report_of
from tests.support.objects import container, deleted, pod, sidecar

NO_SOFT_TAINTS = 300
MI = 2**20
WEB = (Requirement("app", "In", ("web",)),)
# With one core and 8Gi more, `empty` has 25% of both requested, and `busy` 75% and 25%.
TWO_NODES = [host("empty"), host("busy"), pod("old", {"cpu": 2, "memory": 0}, node="busy")]
QUARTER = {"cpu": 1, "memory": "8Gi"}


def template(item):
    return to_template(parsed(item)[1], Settings())


def totals(report, item, default_spread=None):
    nodes = sorted(report.nodes)
    fork = Fork(report)
    scorer = Scorer(fork, template(item), default_spread)
    return dict(zip(nodes, totals_of(scorer, fork, nodes), strict=True))


def test_the_strategy_comes_from_the_config_or_from_the_pods_scheduler():
    spreads = {"empty": NO_SOFT_TAINTS + 75 + 100, "busy": NO_SOFT_TAINTS + 50 + 75}
    packs = {"empty": NO_SOFT_TAINTS + 25 + 100, "busy": NO_SOFT_TAINTS + 50 + 75}
    packing = report_of(TWO_NODES, scheduler={"scoring": "MostAllocated"})
    assert totals(report_of(TWO_NODES), pod("new", QUARTER)) == spreads
    assert totals(packing, pod("new", QUARTER)) == packs
    assert totals(report_of(TWO_NODES), pod("new", QUARTER, schedulerName=PACKING)) == packs


def test_gkes_packing_scheduler_is_modelled():
    assert not ask_fit(TWO_NODES, deployment("web", schedulerName=PACKING)).unmodelled


def test_from_1_36_balance_scores_the_change():
    """Only memory: `empty` falls from 100 to 87, and `busy` rises from 75 to 87."""
    model = Model(*TWO_NODES)
    model.store.set_server_version("v1.36.2")
    assert totals(model.inventory.report(), pod("new", {"cpu": 0, "memory": "8Gi"})) == {
        "empty": NO_SOFT_TAINTS + (100 + 75) // 2 + 50 + (50 + 87 - 100) // 2,
        "busy": NO_SOFT_TAINTS + (50 + 75) // 2 + 50 + (50 + 87 - 75) // 2,
    }


def test_the_default_spread_counts_live_pods_and_favours_a_node_without_a_zone():
    """With ln 5 for 3 nodes and ln 4 for 2 zones: a has round(1.61 + 2 + 1.39 + 4), b 7, c 2."""
    nothing = {"cpu": 0, "memory": 0}
    old = [pod(f"on-{name}", nothing, node=name, labels={"app": "web"}) for name in "ab"]
    nodes = [host("a", zone="z"), host("b", zone="z"), host("c")]
    report, new = report_of([*nodes, old[0], deleted(old[1])]), pod("new", nothing)
    others = NO_SOFT_TAINTS + 100
    assert totals(report, new) == dict.fromkeys("abc", others)
    assert totals(report, new, WEB) == {
        name: others + 2 * (100 * (9 + 2 - raw) // 9)
        for name, raw in zip("abc", (9, 7, 2), strict=True)
    }


@pytest.mark.parametrize(
    ("spec", "pending", "bound"),
    [
        ({}, (100, 200 * MI), (100, 200 * MI)),
        ({"containers": [container("app", {"cpu": 0})]}, (0, 200 * MI), (0, 200 * MI)),
        (  # The init container's core hides the defaults of the other two.
            {"initContainers": [container("init", {"cpu": 1}), sidecar("side")]},
            (0, 400 * MI),
            (0, 400 * MI),
        ),
        (  # A pod-level request counts only once the pod is bound.
            {
                "initContainers": [sidecar("side", {"memory": 1})],
                "resources": {"requests": {"cpu": "1"}},
            },
            (200 - 1000, 200 * MI),
            (0, 0),
        ),
    ],
)
def test_a_container_without_a_request_gets_a_default(spec, pending, bound):
    scoring = template(pod("new", **spec)).constraints.scoring
    assert scoring.pending_adjustment == RequestAdjustment(*pending)
    assert scoring.bound_adjustment == RequestAdjustment(*bound)


def test_a_limit_ranges_default_replaces_that_of_scoring():
    limits = [{"type": "Container", "defaultRequest": {"memory": "1Gi"}}]
    metadata = {"name": "defaults", "namespace": "default"}
    report = report_of([{"kind": "LimitRange", "metadata": metadata, "spec": {"limits": limits}}])
    [pod_set] = release_of(report, [deployment("web")]).workloads[0].pod_sets
    assert pod_set.template.constraints.scoring.pending_adjustment == RequestAdjustment(0, 200 * MI)
    assert (
        admitted(Fork(report), pod_set).constraints.scoring.pending_adjustment
        == RequestAdjustment()
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_scorer_that_is_told_of_lost_pods_agrees_with_a_new_one(seed):
    made = scored_cluster(seed)
    fork = Fork(report_of([*made.nodes, *made.bound]))
    nodes = sorted(fork.nodes())
    templates = [template(each) for each in made.templates]
    scorers = [Scorer(fork, each, WEB) for each in templates]
    before = [totals_of(each, fork, nodes) for each in scorers]
    bound = [(name, *each) for name in nodes for each in fork.node(name).pods.items()]
    for name, key, lost in Random(seed).sample(bound, len(bound) // 2):
        fork.remove(name, {key})
        for each in scorers:
            each.add_pod(name, lost, -1)
    after = [totals_of(each, fork, nodes) for each in scorers]
    fresh = [totals_of(Scorer(fork, each, WEB), fork, nodes) for each in templates]
    assert before != after == fresh
