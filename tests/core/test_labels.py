"""What vendors' and clouds' labels say of a node's GPUs, and the resources that offer them."""

import pytest

from tests.core.model import by, figures
from tests.support.gpu_objects import gfd
from tests.support.objects import GPU, node, pod

AMD, XE = "amd.com/gpu", "gpu.intel.com/xe"
CHIPS, DEVICES, CORES = (f"aws.amazon.com/neuron{end}" for end in ("", "device", "core"))
TWO_AMD_MODELS = {"beta.amd.com/gpu.device-id.740f": "3", "beta.amd.com/gpu.device-id.74a1": "2"}
THREE_INTEL = {
    "gpu.intel.com/device-id.0300-56a0.count": "1",
    "gpu.intel.com/device-id.0380-0bd5.count": "2",
}
TPU = {
    "cloud.google.com/gke-tpu-accelerator": "tpu-v6e-slice",
    "cloud.google.com/gke-tpu-topology": "8x8",
    "cloud.google.com/gke-accelerator-count": "8",
}


def karpenter(name, manufacturer, count):
    values = {"name": name, "manufacturer": manufacturer, "count": str(count)}
    return {f"karpenter.k8s.aws/instance-accelerator-{key}": value for key, value in values.items()}


def problems(found):
    return set(by(found, "node_gpu_problem", "problem"))


@pytest.mark.parametrize(
    ("labels", "vendor", "resource", "cards"),
    [
        (TWO_AMD_MODELS, "amd", AMD, 5),
        ({"beta.amd.com/gpu.product-name.Instinct_MI210": "4"}, "amd", AMD, 4),
        (THREE_INTEL, "intel", XE, 3),
        ({"gpu.intel.com/device.count": "6", "gpu.intel.com/product": "Max_1550"}, "intel", XE, 6),
        (karpenter("trainium", "aws", 16), "aws", CHIPS, 16),
        (TPU, "google", "google.com/tpu", 8),
        ({"kubernetes.azure.com/accelerator": "amd"}, "amd", AMD, None),
        ({f"{GPU}.present": "true"}, "nvidia", "nvidia.com/pgpu", None),
        (gfd("NVIDIA-H100-PCIe-MIG-INVALID", 0, 0), "nvidia", GPU, None),
    ],
)
def test_labelled_cards_are_missed_until_they_are_offered(labels, vendor, resource, cards):
    found = figures(node("a", labels=labels))
    assert problems(found) == {"not_advertised"}
    assert found.value("gpus", vendor=vendor, state="unadvertised") == cards

    found = figures(node("a", {resource: cards or 2}, labels=labels))
    assert problems(found) == set()
    assert by(found, "gpus", "state", vendor=vendor, kind="card") == {"usable": cards or 2}
    assert not any("INVALID" in sku for sku in by(found, "gpus", "sku"))


@pytest.mark.parametrize(
    ("resources", "labels"),
    [
        ({}, karpenter("ai100", "qualcomm", 8)),
        ({}, {f"{GPU}.present": "false"}),
        ({"nvidia.com/2571": 2}, {f"{GPU}.present": "true"}),
        ({"aliyun.com/gpu-mem": 30}, gfd("Tesla-T4", 2)),
        ({"nvidia.com/nvswitch": 6}, {}),
    ],
)
def test_what_cannot_be_counted_is_no_gpu_and_no_problem(resources, labels):
    found = figures(node("a", resources, labels=labels))
    assert found.value("gpus") is None
    assert problems(found) == set()


@pytest.mark.parametrize(
    ("mode", "units", "kind", "sku"),
    [
        ("dpx_nps2", 8, "mig", "instinct_mi355x_dpx_nps2"),
        ("spx_nps1", 4, "card", "instinct_mi355x"),
    ],
)
def test_amd_partitions_are_not_cards(mode, units, kind, sku):
    labels = {
        "amd.com/gpu.product-name": "AMD_Instinct_MI355_OAM",
        "amd.com/gpu.compute-memory-partition": mode,
        "beta.amd.com/gpu.device-id.75a3": "4",
    }
    found = figures(node("a", {AMD: units}, labels=labels))
    assert by(found, "gpus", "sku", kind=kind) == {sku: units}
    assert problems(found) == set()


@pytest.mark.parametrize("wanted", ["instinct_mi350x", "instinct_mi350_oam"])
def test_two_spellings_are_one_model_in_labels_and_in_the_config(wanted):
    spellings = ("AMD_Instinct_MI350_OAM", "AMD_Instinct_MI350X", "Instinct_MI350X_OAM")
    nodes = [
        node(f"n{index}", {AMD: 4}, labels={"amd.com/gpu.product-name": product})
        for index, product in enumerate(spellings)
    ]
    found = figures(*nodes, hardware={"gpuSku": wanted})
    assert by(found, "selected_shape_capacity_gpus", "sku") == {"instinct_mi350x": 12}


@pytest.mark.parametrize(
    ("resources", "kinds", "found_problems"),
    [
        ({XE: 12}, {"shared": 12}, set()),
        ({XE: 4, "gpu.intel.com/i915": 8}, {"shared": 12}, set()),
        ({XE: 4}, {"card": 4}, {"count_mismatch"}),
    ],
)
def test_intel_slots_are_a_multiple_of_the_cards(resources, kinds, found_problems):
    found = figures(node("a", resources, labels=THREE_INTEL))
    assert by(found, "gpus", "kind") == kinds
    assert found.value("shape_capacity_gpus") == 3
    assert problems(found) == found_problems


@pytest.mark.parametrize(
    ("product", "slices", "whole", "usable"),
    [
        ("NVIDIA-A30", {"1g.6gb": 4, "2g.12gb": 1}, 4, 2),
        ("NVIDIA-A30", {"1g.6gb": 4, "2g.12gb": 1}, 2, 2),
        ("NVIDIA-H200", {"1g.18gb": 4, "2g.35gb": 1}, 3, 3),
        ("NVIDIA-H200", {"3g.71gb": 6, "7g.141gb": 1}, 1, 0),
    ],
)
def test_whole_cards_beyond_those_that_the_slices_leave_fail(product, slices, whole, usable):
    resources = {f"nvidia.com/mig-{profile}": count for profile, count in slices.items()}
    labels = gfd(product, 4) | {f"{name}.count": str(count) for name, count in resources.items()}
    found = figures(
        node("a", resources | {GPU: whole}, labels=labels),
        profiles=[{"name": "card", "requests": {GPU: 1}}],
    )
    assert found.value("gpus", kind="card", state="usable") == usable
    assert found.value("gpus", kind="card", state="unhealthy") == whole - usable
    assert problems(found) == ({"count_mismatch"} if usable < whole else set())
    assert found.value("fit_upper_bound") == (usable < whole)


@pytest.mark.parametrize("names", [(CHIPS, DEVICES, CORES), (DEVICES, CORES)])
def test_neuron_chips_count_once_under_any_of_their_names(names):
    offered = {name: 24 if name == CORES else 12 for name in names}
    found = figures(
        node("a", offered, labels=karpenter("inferentia2", "aws", 12)),
        pod("p", {DEVICES: 5}, node="a"),
        pod("q", {CORES: 1}, node="a"),
        profiles=[{"name": "cores", "requests": {CORES: 2}}],
    )
    assert by(found, "gpus", "state") == {"in_use": 6, "usable": 6}
    assert found.value("fit_upper_bound") == 1
    assert problems(found) == set()
