import json

import pytest

from exporter.core.inventory.inventory import Inventory
from exporter.core.model.settings import Settings
from exporter.core.simulation.scenarios.blockers import BlockerCause
from exporter.core.simulation.scenarios.disruptions.disruption import Fate
from exporter.core.simulation.scenarios.fit import ProfileCounter
from exporter.core.simulation.scenarios.pending import PendingReason
from exporter.queries.losses import losses
from exporter.queries.pending import pending
from exporter.sources.demo import CONFIG, churn, read_demo
from exporter.sources.files.config import load_config
from exporter.sources.store import InventoryStore
from exporter.views.metrics.background_families import (
    DRAIN_FAMILIES,
    LOSS_FAMILIES,
    PENDING_FAMILIES,
)
from exporter.views.metrics.families import (
    CLUSTER_FAMILIES,
    EVERY_NODE_FAMILIES,
    FIT_FAMILIES,
    node_families,
)
from exporter.views.metrics.queue_families import QUEUE_FAMILIES
from exporter.views.metrics.review_families import review_families
from tests.support.exporter import metrics, run

STATES = {
    "unadvertised",
    "unhealthy",
    "in_use",
    "terminating",
    "unschedulable",
    "usable",
    "stranded",
}


@pytest.fixture(scope="module")
def demo():
    return metrics("--demo")


def above_zero(found, name, label):
    return {labels[label] for labels, value in found.series(name) if value}


def test_every_inventory_family_has_data(demo):
    families = [*node_families(Settings()), *EVERY_NODE_FAMILIES, *CLUSTER_FAMILIES]
    families += [*FIT_FAMILIES, *PENDING_FAMILIES, *LOSS_FAMILIES, *QUEUE_FAMILIES]
    families += [*DRAIN_FAMILIES, *review_families(Settings())]
    assert [each.name for each in families if not demo.series(each.name)] == []


def test_it_is_a_mixed_cluster_with_one_clamp(demo):
    assert 20 <= demo.value("node_info") <= 30
    assert above_zero(demo, "node_info", "state") == {"ready", "cordoned", "draining", "not_ready"}
    assert above_zero(demo, "gpus", "state") == STATES
    assert above_zero(demo, "gpus", "kind") == {"card", "mig", "shared", "vgpu", "dra"}
    assert above_zero(demo, "gpus", "vendor") == {"nvidia", "amd"}
    assert above_zero(demo, "gpu_group_requested_gpus", "node") == {"a100-kai-1", "l40s-hami-1"}
    assert above_zero(demo, "node_gpu_problem", "problem") == {"not_advertised"}
    assert demo.value("clamped_values") == 1
    assert demo.value("node_clamped", resource="nvidia.com/gpu", reason="overcommitted") == 1
    assert demo.value("invalid_objects") == 0


def test_it_shows_every_pending_reason_a_quota_and_one_zone_that_cannot_be_lost(demo):
    assert above_zero(demo, "pending_pods", "reason") == set(PendingReason) - {"gang"}
    # Of 16, research holds 2 + 2 + 1 and waits for 3.
    assert demo.value("fit_quota_replicas", profile="finetune") == 8
    # Every pool of one node is in the first zone.
    assert [labels["value"] for labels, _ in demo.series("loss_pods", fate="no_room")] == [
        "north-1a"
    ]
    assert above_zero(demo, "loss_down_workloads", "value") == {"north-1a"}


def test_it_shows_every_fate_and_all_that_can_stop_a_drain(demo):
    assert above_zero(demo, "node_drain_blockers", "cause") == set(BlockerCause)
    fates = above_zero(demo, "loss_pods", "fate")
    for asked in (
        "--without general-1 --without h100-1 --without mi300x-2 --no-scale-up",
        "--without a100-mig-1",
        "--roll a100-mig-1",
    ):
        answer = json.loads(run("check", "--demo", *asked.split(), "-o", "json").stdout)
        fates |= {each["fate"] for each in answer["displaced"]}
    assert fates == set(Fate)


def start():
    inventory = Inventory(load_config(CONFIG))
    store = InventoryStore(inventory)
    read_demo(store)
    return inventory, churn(store)


def standing_features(report):
    ledger = [states._asdict() for states in report.gpus.values()]
    return (
        report.clamps,
        dict(report.clamps_entered),
        {state for states in ledger for state in states if states[state]},
        {name: node.problems for name, node in report.nodes.items()},
        report.unserved,
        dict(report.pending),
        {name: line.replicas > 0 for name, line in ProfileCounter().count(report).items()},
    )


def simulated(report):
    lost = losses(report, report.settings.failure_domains).losses
    return pending(report), {loss.value: loss.verdict for loss in lost}


def test_churn_moves_the_figures_alike_in_every_run_and_keeps_the_standing_features():
    (one, step_one), (other, step_other) = start(), start()
    features = standing_features(one.report())
    verdicts = simulated(one.report())
    requested = set()
    for turn in range(200):
        step_one()
        step_other()
        report = one.report()
        assert report.resources == other.report().resources
        assert standing_features(report) == features
        assert turn % 10 or simulated(report) == verdicts
        requested.add(report.resources["cpu"].requested)
    assert len(requested) > 10
