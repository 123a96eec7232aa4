import pytest

from tests.core.model import by, figures
from tests.support.gpu_objects import gfd, gpu_node
from tests.support.objects import GPU, deleted, node, pod

MIG = "nvidia.com/mig-1g.10gb"
AMD_LABELS = {"amd.com/gpu.product-name": "AMD_Instinct_MI300X_OAM"}


def ledger(found, **labels):
    return by(found, "node_gpus", "state", **labels)


@pytest.mark.parametrize(
    ("resource", "vendor", "kind"),
    [
        ("nvidia.com/gpu.shared", "nvidia", "shared"),
        (MIG, "nvidia", "mig"),
        ("nvidia.com/GA102GL_A10", "nvidia", "card"),
        ("nvidia.com/A10-24Q", "nvidia", "vgpu"),
        ("nvidia.com/GRID_T4-1Q", "nvidia", "vgpu"),
        ("amd.com/gpu", "amd", "card"),
        ("amd.com/cpx_nps4", "amd", "mig"),
        ("gpu.intel.com/i915", "intel", "card"),
        ("gpu.intel.com/xe", "intel", "card"),
        ("habana.ai/gaudi", "intel", "card"),
        ("aws.amazon.com/neuron", "aws", "card"),
        ("google.com/tpu", "google", "card"),
        ("huawei.com/Ascend310P", "huawei", "card"),
        ("example.com/npu", "acme", "card"),
    ],
)
def test_every_vendor_is_in_the_ledger(resource, vendor, kind):
    found = figures(
        node("a", {resource: 4}),
        pod("p", {resource: 1}, node="a", namespace="ml"),
        gpuResources={"example.com/npu": "acme"},
    )
    assert by(found, "gpus", "state", vendor=vendor, kind=kind) == {"in_use": 1, "usable": 3}
    assert found.value("namespace_gpus", namespace="ml", kind=kind) == 1


@pytest.mark.parametrize(
    "resource",
    [
        "nvidia.com/hostdev",
        "nvidia.com/GH100_H100_NVSwitch",
        "gpu.intel.com/i915_monitoring",
        "huawei.com/Ascend910-memory",
    ],
)
def test_not_every_name_of_a_vendor_is_an_accelerator(resource):
    found = figures(node("a", {resource: 4}))
    assert found.value("gpus") is None
    assert found.value("node_available", resource=resource) == 4


def test_neuron_chips_count_once_and_a_held_core_takes_its_chip():
    chips, cores = "aws.amazon.com/neuron", "aws.amazon.com/neuroncore"
    found = figures(
        node("a", {chips: 4, cores: 8}),
        pod("p", {chips: 1}, node="a"),
        pod("q", {cores: 3}, node="a"),
    )
    assert by(found, "gpus", "state") == {"in_use": 3, "usable": 1}
    assert found.value("namespace_gpus") == 2.5


@pytest.mark.parametrize(
    ("resources", "labels", "kinds"),
    [
        ({GPU: 8}, gfd(count=2, replicas=4), {"shared": 8}),
        ({GPU: 8}, gfd(count=2, sharing_strategy="mps"), {"shared": 8}),
        ({GPU: 2}, gfd(count=2, replicas=4), {"card": 2}),
        ({GPU: 1, f"{GPU}.shared": 4}, gfd(count=2, replicas=4), {"card": 1, "shared": 4}),
        ({GPU: 7}, gfd("A100-SXM4-40GB-MIG-1g.5gb", 7), {"mig": 7}),
        ({GPU: 1, MIG: 7}, gfd(count=2), {"card": 1, "mig": 7}),
        ({MIG: 14}, gfd(count=1) | {f"{MIG}.count": "7", f"{MIG}.replicas": "2"}, {"shared": 14}),
        ({GPU: 1}, gfd("GRID-A100-10C", 1), {"vgpu": 1}),
        ({"nvidia.com/GH100_H100_SXM5_80GB": 8}, gfd(), {"card": 8}),
    ],
)
def test_each_scheme_keeps_its_unit_and_is_no_problem(resources, labels, kinds):
    found = figures(node("a", resources, labels=labels))
    assert by(found, "gpus", "kind") == kinds
    assert found.value("node_gpu_problem") is None


@pytest.mark.parametrize(
    ("item", "problems", "states"),
    [
        (node("a", labels=gfd()), {"not_advertised"}, {"unadvertised": 8}),
        (node("a", {GPU: 0}, labels=gfd()), {"not_advertised"}, {"unadvertised": 8}),
        (
            node("a", labels=gfd("T4-SHARED", 2, replicas=4)),
            {"not_advertised"},
            {"unadvertised": 2},
        ),
        (node("a", labels=AMD_LABELS), {"not_advertised"}, {}),
        (node("a", {GPU: 0}, capacity={GPU: 8}), {"nothing_allocatable"}, {"unhealthy": 8}),
        (node("a", {GPU: 6}, labels=gfd()), {"count_mismatch"}, {"usable": 6, "unadvertised": 2}),
        (node("a", {GPU: 8}, labels=gfd(count=4)), {"count_mismatch"}, {"usable": 8}),
        (node("a", {GPU: 2}, labels=AMD_LABELS), {"vendor_mismatch"}, {"usable": 2}),
        (node("a", labels=gfd(count=0)), set(), {}),
    ],
)
def test_contradictions(item, problems, states):
    found = figures(item)
    assert by(found, "node_gpu_problem", "problem").keys() == problems
    assert ledger(found) == states


def test_running_pods_come_before_terminating_ones_when_cards_fail():
    found = figures(
        node("a", {GPU: 5}, capacity={GPU: 8}),
        pod("p", {GPU: 4}, node="a"),
        deleted(pod("q", {GPU: 4}, node="a")),
    )
    assert ledger(found) == {"unhealthy": 3, "in_use": 4, "terminating": 1}


@pytest.mark.parametrize(
    ("resources", "config", "usable"),
    [
        ({"cpu": "1499m"}, {}, 2),
        ({"memory": "3Gi"}, {}, 3),
        ({"pods": 0}, {}, 0),
        ({"cpu": 8}, {"strandedBelow": {"cpu": 2}}, 4),
        ({"cpu": 0}, {"strandedBelow": {"cpu": 0}}, 8),
    ],
)
def test_gpus_without_cpu_memory_or_a_slot_are_stranded(resources, config, usable):
    found = figures(node("a", {GPU: 8} | resources), **config)
    assert found.value("node_gpus", state="usable") == usable
    assert found.value("node_gpus", state="stranded") == 8 - usable


def test_an_unreadable_gpu_request_offers_nothing_and_still_adds_up():
    found = figures(gpu_node("a"), pod("p", {GPU: "some"}, node="a"))
    assert ledger(found) == {"in_use": 8}


def test_only_requests_for_accelerators_that_no_node_has_are_unserved():
    found = figures(
        gpu_node("a", unschedulable=True),
        pod("served", {GPU: 1}),
        pod("not-a-gpu", {"example.com/port": 1}),
        pod("one", {"amd.com/gpu": 4}),
        pod("two", {"amd.com/gpu": 1}),
    )
    assert by(found, "gpu_request_unserved_pods", "resource") == {"amd.com/gpu": 2}


@pytest.mark.parametrize(
    "label",
    [f"{GPU}.count", f"{GPU}.memory", f"{GPU}.replicas", f"{MIG}.count", "amd.com/gpu.vram"],
)
@pytest.mark.parametrize("value", ["many", "-1", "NaN", "1e999999999"])
def test_a_malformed_label_is_counted_and_changes_nothing_else(label, value):
    without = {key: text for key, text in gfd().items() if key != label}
    found = figures(node("a", {GPU: 8}, labels=without | {label: value}))
    assert found.inventory() == figures(node("a", {GPU: 8}, labels=without)).inventory()
    assert by(found, "invalid_objects", "kind") == {"nodes": 1}


@pytest.mark.parametrize(
    ("label", "value", "kind"),
    [("gpu-partition-size", "1g.10gb", "mig"), ("max-shared-clients-per-gpu", "7", "shared")],
)
def test_gke_slices_and_shares_a_card_that_feature_discovery_sees_whole(label, value, kind):
    gke = {
        "cloud.google.com/gke-accelerator": "nvidia-h100-80gb",
        f"cloud.google.com/gke-{label}": value,
    }
    found = figures(node("a", {GPU: 7}, labels=gfd(count=1) | gke))
    assert by(found, "gpus", "kind", state="usable") == {kind: 7}
    assert found.value("node_gpu_problem") is None


def test_a_time_sliced_node_that_lost_a_card():
    labels = gfd("Tesla-T4-SHARED", count=4, replicas=4)
    found = figures(node("a", {GPU: 12}, labels=labels))
    assert by(found, "node_gpu_problem", "problem") == {"count_mismatch": 1}
    assert found.value("shape_available_gpus") == 3


def test_labels_of_an_ignored_resource_contradict_nothing():
    found = figures(gpu_node("a"), ignoredResources=[GPU])
    assert found.value("node_gpu_problem") is None
    assert found.value("gpus") is None
