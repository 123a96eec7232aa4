import pytest

from exporter.core.gpu.models import sku_of
from tests.core.model import Model, by, figures
from tests.support.gpu_objects import gfd, gpu_node
from tests.support.objects import GPU, node, pod


@pytest.mark.parametrize(
    ("product", "sku"),
    {
        "NVIDIA-H100-80GB-HBM3": "h100_sxm",
        "NVIDIA H100 PCIe": "h100_pcie",
        "nvidia-h100-80gb": "h100_sxm",
        "NVIDIA-H100-NVL": "h100_nvl",
        "NVIDIA-H200": "h200_sxm",
        "NVIDIA-GH200-480GB": "gh200_480gb",
        "NVIDIA-GB200": "gb200",
        "NVIDIA-B200": "b200_sxm",
        "A100-SXM4-40GB": "a100_sxm",
        "NVIDIA-A100-80GB-PCIe": "a100_pcie",
        "nvidia-tesla-a100": "a100_sxm",
        "NVIDIA-RTX-A1000": "rtx_a1000",
        "GRID A100-10C": "grid_a100_10c",
        "GA100GL_A30_PCIE": "a30",
        "NVIDIA-A10G": "a10g",
        "NVIDIA-L40-SHARED": "l40",
        "NVIDIA-L40S": "l40s",
        "Tesla-V100-SXM2-16GB": "v100_sxm",
        "Tesla-T4": "t4",
        "NVIDIA-T400": "t400",
        "AMD_Instinct_MI300X_OAM": "mi300",
        "AMD Instinct MI250X": "mi200",
    }.items(),
)
def test_sku(product, sku):
    assert sku_of(product) == sku


def cluster(*counts):
    return [gpu_node(f"n{place}", count) for place, count in enumerate(counts)]


def selected(found):
    names = ("inventory", "capacity", "budget")
    return tuple(found.value(f"selected_shape_{name}_gpus") for name in names)


@pytest.mark.parametrize(
    ("nodes", "hardware", "expected"),
    [
        (cluster(8, 4), {}, (12, 8, 8)),
        (cluster(4, 8), {}, (12, 8, 8)),
        (cluster(8, 8), {}, (16, 16, 16)),
        ([gpu_node("a"), gpu_node("b", memory=95830)], {}, (16, 8, 8)),
        (cluster(8, 4), {"totalGpus": 64}, (12, 8, 64)),
        (cluster(8, 4), {"numGpusPerNode": 4, "totalGpus": 4}, (12, 4, 4)),
        (cluster(8, 4), {"numGpusPerNode": 4}, (None, None, None)),
        (cluster(8, 8, 8, 8, 8, 4), {}, (44, 40, 32)),
        ([gpu_node("a", product="Z9"), gpu_node("b", product="Q7")], {}, (8, 8, 8)),
        (cluster(8, 8), {"budgetCap": 10}, (16, 16, 10)),
        (cluster(8), {"gpuSku": "H100-SXM", "numGpusPerNode": 8, "vramMb": 81920}, (8, 8, 8)),
        (cluster(8), {"vramMb": 86000}, (None, None, None)),
        ([*cluster(8), gpu_node("l", 2, "NVIDIA-L4")], {"gpuSku": "l4"}, (2, 2, 2)),
        (cluster(8), {"gpuSku": "l4"}, (None, None, None)),
        (cluster(8), {"gpuSku": "l4", "totalGpus": 6}, (0, 0, 6)),
        (cluster(8), {"numGpusPerNode": 2, "totalGpus": 6}, (8, 0, 6)),
    ],
)
def test_selected_shape(nodes, hardware, expected):
    found = figures(*nodes, hardware=hardware)
    assert selected(found) == expected
    assert found.value("selected_shape_valid") == (expected[0] is not None)


def test_without_gpus_or_hardware_no_shape_is_selected():
    assert selected(figures(node("a"))) == (None, None, None)


@pytest.mark.parametrize(
    ("winner", "nodes"),
    [
        ("t4", [gpu_node("a", 56, "A100-SXM4-40GB-MIG-1g.5gb"), gpu_node("b", 1, "Tesla-T4")]),
        ("t4", [gpu_node("a", 4), gpu_node("b", 8, "Tesla-T4", 15360)]),
        ("z9", [*cluster(8, 8), gpu_node("b", 8, "Z9", 90000)]),
        ("z9", [gpu_node("a", product="Z9"), gpu_node("b", product="Z9"), gpu_node("c")]),
        ("h100_sxm", [gpu_node("a", product="Z9"), gpu_node("c")]),
    ],
)
def test_order_of_preference(winner, nodes):
    assert by(figures(*nodes), "selected_shape_capacity_gpus", "sku").keys() == {winner}


def test_a_rejection_is_logged_once_and_ends_when_the_cluster_agrees():
    model = Model(*cluster(8, 4), hardware={"numGpusPerNode": 4})
    model.metrics()
    model.metrics()
    (fields,) = model.logged("hardware rejected")
    assert "has 4 GPUs" in fields["why"]
    model.delete(gpu_node("n0"))
    assert selected(model.metrics()) == (4, 4, 4)


def test_capacity_counts_every_node_and_available_only_ready_ones():
    found = figures(
        *cluster(8, 8), gpu_node("off", unschedulable=True), pod("p", {GPU: 1}, node="n0")
    )
    names = ("nodes", "free_nodes", "capacity_gpus", "available_gpus")
    assert [found.value(f"shape_{name}") for name in names] == [3, 1, 24, 15]


AWS = "karpenter.k8s.aws/instance-gpu-"


@pytest.mark.parametrize(
    ("resources", "labels", "shapes"),
    [
        ({GPU: 2}, {}, {(GPU, "2", "")}),
        ({GPU: 2}, gfd("", "", ""), {(GPU, "2", "")}),
        ({GPU: 1}, gfd("Tesla-T4", 1, 16106127360), {("t4", "1", "15360")}),
        ({GPU: 7}, gfd(), {("h100_sxm", "8", "81559")}),
        ({GPU: 4}, {"cloud.google.com/gke-accelerator": "nvidia-l4"}, {("l4", "4", "")}),
        (
            {GPU: 8},
            {f"{AWS}name": "a100", f"{AWS}count": "8", f"{AWS}memory": "40960"},
            {("a100_sxm", "8", "40960")},
        ),
        ({"nvidia.com/TU104GL_Tesla_T4": 2}, {}, {("t4", "2", "")}),
        (
            {GPU: 1, "nvidia.com/mig-1g.10gb": 7},
            gfd(count=2) | {"nvidia.com/mig-1g.10gb.memory": "9984"},
            {("h100_sxm", "1", "81559"), ("h100_sxm_mig_1g.10gb", "7", "9984")},
        ),
        ({GPU: 6, f"{GPU}.shared": 8}, gfd(replicas=4), {("h100_sxm", "8", "81559")}),
        ({f"{GPU}.shared": 8}, {}, set()),
    ],
)
def test_shape_of_a_node(resources, labels, shapes):
    found = figures(node("a", resources, labels=labels)).series("shape_nodes")
    assert {(each["sku"], each["gpus_per_node"], each["vram_mib"]) for each, _ in found} == shapes


@pytest.mark.parametrize(("slots_held", "cards_left"), [(0, 2), (1, 1), (3, 0)])
def test_each_held_slot_may_take_a_card(slots_held, cards_left):
    shared = node("a", {GPU: 8}, labels=gfd("Tesla-T4-SHARED", 2, replicas=4))
    found = figures(shared, pod("p", {GPU: slots_held}, node="a"))
    assert found.value("shape_available_gpus") == cards_left
