"""Dumps of real clusters. They keep their own licences, so they are not in this repository.

Expected figures are those of the SOURCES.md beside them, or arithmetic on the files themselves.
"""

import csv
import gzip
import json
from collections import Counter

import pytest
import yaml

from tests.core.model import by
from tests.files.reading import save
from tests.support.exporter import ROOT, metrics, run
from tests.support.objects import GPU, node, pod

SETS = ROOT.parent / "shared/real-clusters"
FRAGMENTS = SETS / "gpu-node-fragments"
ALIBABA = SETS / "alibaba-gpu-2023"
MIB = 2**20

pytestmark = pytest.mark.skipif(not SETS.is_dir(), reason="../shared/real-clusters is absent")


def totals(found, name, /, **labels):
    return by(found, name, "resource", **labels)


def includes(found, expected):
    return {key: found.get(key) for key in expected} == expected


def read_sets(*paths):
    found = metrics(*(part for path in paths for part in ("--from", path)))
    assert found.value("invalid_objects") == 0
    assert found.value("clamped_values") == 0
    return found


def test_kurl():
    found = read_sets(SETS / "kurl-3-nodes")
    assert found.value("node_info") == 3
    assert includes(totals(found, "cluster_capacity"), {"cpu": 12, "memory": 50350706688})
    allocatable = {"cpu": 12, "memory": 50036133888, "pods": 330}
    assert includes(totals(found, "cluster_allocatable"), allocatable)
    requested = {"cpu": 6.72, "memory": 3456106496, "pods": 57}
    assert includes(totals(found, "cluster_requested"), requested)
    for number, pods, cpu, memory in [
        (1, 35, 2.54, 1275068416),
        (2, 11, 2.09, 1090519040),
        (3, 11, 2.09, 1090519040),
    ]:
        on_node = totals(found, "node_requested", node=f"troubleshoot-demo-00{number}")
        assert includes(on_node, {"pods": pods, "cpu": cpu, "memory": memory})


def test_troubleshoot():
    found = read_sets(SETS / "troubleshoot-7-nodes")
    assert found.value("node_info") == 7
    assert includes(totals(found, "cluster_capacity"), {"cpu": 24, "memory": 96409686016})
    allocatable = {"cpu": 24, "memory": 90034573312, "pods": 770, GPU: 1}
    assert includes(totals(found, "cluster_allocatable"), allocatable)
    assert found.value("cluster_requested") == 0
    assert includes(totals(found, "pending_requested"), {"cpu": 3, "memory": 5120 * MIB, GPU: 5})
    assert by(found, "gpus", "sku") == {"t4": 1}


def test_pai():
    found = read_sets(SETS / "pai-watchdog")
    assert found.value("node_info") == 1
    assert includes(
        totals(found, "cluster_allocatable"),
        {"cpu": 24, "memory": 233422102528, "pods": 110, GPU: 4}
        | {"github.com/fuse": 20, "rdma/hca": 1000},
    )
    assert totals(found, "node_requested") == totals(found, "cluster_requested") == {"pods": 1}
    held = {"pods": 2, "cpu": 4, "memory": 42949672960, GPU: 1, "github.com/fuse": 1}
    assert totals(found, "namespace_requested") == held


def test_dlworkspace():
    found = read_sets(SETS / "dlworkspace-watchdog")
    assert by(found, "node_info", "state") == {"ready": 1, "cordoned": 1}
    allocatable = {"cpu": 32, "memory": 117979734016, "pods": 220, GPU: 4}
    assert includes(totals(found, "cluster_allocatable"), allocatable)
    assert found.value("cluster_allocatable", resource="alpha.kubernetes.io/nvidia-gpu") == 0
    assert found.value("cluster_requested") == 0
    assert by(found, "gpus", "state") == {"unschedulable": 4}


def test_runai_mig():
    found = read_sets(SETS / "runai-a100-mig-mixed")
    slices = {"nvidia.com/mig-1g.5gb": 2, "nvidia.com/mig-2g.10gb": 1}
    allocatable = {"cpu": 12, "memory": 89523589120, "pods": 110} | slices
    assert includes(totals(found, "cluster_allocatable"), allocatable)
    for resource in (GPU, "nvidia.com/mig-3g.20gb"):
        assert found.value("cluster_allocatable", resource=resource) == 0
    assert totals(found, "cluster_requested") == {"cpu": 0.5, "pods": 1}
    assert totals(found, "gpus") == totals(found, "gpus", kind="mig", state="usable") == slices
    assert found.value("node_gpu_problem") is None


def test_runai_fraction_on_an_absent_node():
    found = read_sets(SETS / "runai-t4-fractional")
    allocatable = {"cpu": 32, "memory": 126525972480, "pods": 110, GPU: 2}
    assert includes(totals(found, "cluster_allocatable"), allocatable)
    assert found.value("cluster_requested") == 0
    held = {"cpu": 0.1, "memory": 100000000, GPU: 1, "pods": 2}
    assert totals(found, "namespace_requested") == held


def test_runai_fraction_on_its_node(tmp_path):
    name = "i-0b498db53280b86a6"
    labels = {f"{GPU}.product": "Tesla-T4", f"{GPU}.count": "1", f"{GPU}.memory": "15360"}
    supplied = save(tmp_path / "node.json", node(name, {GPU: 1}, labels=labels))
    found = read_sets(SETS / "runai-t4-fractional", supplied)
    assert by(found, "node_gpus", "state", node=name) == {"in_use": 1}
    assert found.value("gpu_group_requested_gpus", node=name) == 0.5
    assert found.value("gpu_group_available_gpus", node=name) == 0.5
    assert found.value("namespace_gpus", namespace="runai-pa") == 0.5


def test_dra_h100(tmp_path):
    supplied = save(tmp_path / "nodes.json", [node("gpu-node-1"), node("gpu-node-2")])
    found = read_sets(SETS / "dra-h100-16", supplied)
    assert totals(found, "gpus") == {"gpu.nvidia.com": 16}
    assert by(found, "node_gpus", "node", state="usable") == {"gpu-node-1": 8, "gpu-node-2": 8}
    shape = {"sku": "h100_sxm", "gpus_per_node": "8", "vram_mib": "81559"}
    assert found.value("shape_free_nodes", **shape) == 2


def test_dra_claim(tmp_path):
    folder = SETS / "dra-vgpu-a100-claim"
    labels = json.loads((folder / "node-labels.json").read_text())
    taken, free = (f"conformance-test-np1-qcqc8-bpdtl-{end}" for end in ("wv2gs", "rcj8j"))
    supplied = save(tmp_path / "nodes.json", [node(taken, labels=labels), node(free)])
    found = read_sets(folder, supplied)
    assert by(found, "node_gpus", "state", node=taken) == {"in_use": 1}
    assert by(found, "node_gpus", "state", node=free) == {"usable": 1}
    assert by(found, "shape_capacity_gpus", "vram_mib") == {"10240": 2}
    assert by(found, "namespace_gpus", "namespace") == {"gpu-test1": 1}


def test_dra_amd(tmp_path):
    name = "k8s-gpu-dra-driver-cluster-worker"
    supplied = save(tmp_path / "node.json", node(name))
    trimmed = SETS / "dra-amd-mi300x/resourceslice.yaml"
    assert not metrics("--from", trimmed, "--from", supplied).value("gpus")
    whole = yaml.safe_load(trimmed.read_text())
    whole["spec"] |= {"driver": "gpu.amd.com", "nodeName": name, "pool": {"name": name}}
    found = read_sets(save(tmp_path / "slice.json", whole), supplied)
    assert found.value("shape_capacity_gpus", vendor="amd", sku="mi300", vram_mib="196592") == 1


def fragment(name):
    return (FRAGMENTS / name).read_text()


MIXED = {"nvidia.com/mig-1g.10gb": 2, "nvidia.com/mig-2g.20gb": 1, "nvidia.com/mig-3g.40gb": 1}
# By node: the resources that its labels imply, its ledger by kind, and its shapes.
LABELLED = {
    "h100-whole": ({GPU: 1}, {"card": 1}, {("h100_sxm", "81559"): 1}),
    "h100-mig-mixed": (
        MIXED | {GPU: 0},
        {"mig": 4},
        {
            ("h100_sxm_mig_1g.10gb", "9984"): 2,
            ("h100_sxm_mig_2g.20gb", "20096"): 1,
            ("h100_sxm_mig_3g.40gb", "40320"): 1,
        },
    ),
    "h100-mig-single": ({GPU: 2}, {"mig": 2}, {("h100_sxm_mig_3g.40gb", ""): 2}),
    "a100-mig-single": ({GPU: 7}, {"mig": 7}, {("a100_sxm_mig_1g.5gb", "4864"): 7}),
    "t4-time-sliced": ({}, {"shared": 8}, {("t4", "15360"): 1}),
    "amd-mi300x": ({"amd.com/gpu": 1}, {"card": 1}, {("mi300", "196608"): 1}),
}


@pytest.mark.parametrize("name", LABELLED)
def test_published_labels(tmp_path, name):
    resources, kinds, shapes = LABELLED[name]
    if name == "amd-mi300x":
        labels = dict(line.split("=") for line in fragment(f"{name}.labels.txt").split())
    else:
        labels = json.loads(fragment(f"{name}.labels.json"))
    resources = resources or json.loads(fragment(f"{name}.capacity.json"))
    found = read_sets(save(tmp_path / "node.json", node(name, resources, labels=labels)))
    assert by(found, "gpus", "kind") == kinds
    capacities = found.series("shape_capacity_gpus")
    assert {(each["sku"], each["vram_mib"]): count for each, count in capacities} == shapes
    assert found.value("node_gpu_problem") is None


def test_hami(tmp_path):
    on_node, on_pod = (
        yaml.safe_load(fragment(f"hami-rtx3090.{kind}.yaml"))["metadata"]["annotations"]
        for kind in ("node", "pod")
    )
    register = {"hami.io/node-nvidia-register": fragment("hami-rtx-pro-6000.register.json")}
    objects = [
        node("node1", {GPU: 10}, annotations=on_node),
        node("node2", {GPU: 10}, annotations=register),
        pod("p", {GPU: 1, "nvidia.com/gpumem": 20000}, node="node1", annotations=on_pod),
    ]
    found = read_sets(save(tmp_path / "dump.json", objects))
    assert by(found, "gpus", "kind") == {"shared": 20}
    assert by(found, "gpu_group_available_memory_bytes", "node") == {
        "node1": (73728 - 20000) * MIB,
        "node2": 97887 * MIB,
    }
    assert found.value("shape_capacity_gpus") == 2


def rows(name):
    return list(csv.DictReader((ALIBABA / name).read_text().splitlines()))


def amounts(row, gpus):
    return {"cpu": f"{row['cpu_milli']}m", "memory": f"{row['memory_mib']}Mi", GPU: row[gpus]}


def test_alibaba_nodes_as_published():
    found = read_sets(ALIBABA / "openb_node_list_gpu_node.yaml.gz")
    assert found.value("node_info") == 1213
    assert totals(found, "cluster_allocatable") == {
        "cpu": 107018,
        "memory": 528302452244480,
        "alibabacloud.com/gpu-count": 6212,
        "alibabacloud.com/gpu-milli": 6212000,
        "pods": 1214213,
    }


def test_alibaba_tables(tmp_path):
    objects = [node(row["sn"], amounts(row, "gpu")) for row in rows("openb_node_list_all_node.csv")]
    objects += [
        # The trace names no nodes, and a pod on an absent one counts for its namespace.
        pod(row["name"], amounts(row, "num_gpu"), node="absent", status={"phase": row["pod_phase"]})
        for row in rows("openb_pod_list_default.csv")
        if row["pod_phase"] != "Pending"
    ]
    found = read_sets(save(tmp_path / "dump.json", json.dumps(objects)))
    assert found.value("node_info") == 1523
    allocatable = {"cpu": 125514, "memory": 641758308335616, GPU: 6212}
    assert includes(totals(found, "cluster_allocatable"), allocatable)
    held = {"pods": 5193, "cpu": 62505.268, "memory": 234508938903552, GPU: 4186}
    assert totals(found, "namespace_requested") == held


# The trace's model names, with NVIDIA's labels for them. G2 and G3 are undisclosed.
MODELS = {
    "G2": ("G2", ""),
    "G3": ("G3", ""),
    "T4": ("Tesla-T4", "15360"),
    "P100": ("Tesla-P100", "16384"),
    "V100M32": ("Tesla-V100-SXM2-32GB", "32768"),
    "V100M16": ("Tesla-V100-SXM2-16GB", "16384"),
    "A10": ("NVIDIA-A10", "23028"),
}


@pytest.fixture(scope="module")
def alibaba_as_nvidia(tmp_path_factory):
    text = gzip.decompress((ALIBABA / "openb_node_list_gpu_node.yaml.gz").read_bytes()).decode()
    text = text.replace("alibabacloud.com/gpu-count", GPU)
    nodes = list(filter(None, yaml.load_all(text, yaml.CSafeLoader)))
    for each in nodes:
        labels = each["metadata"]["labels"]
        product, memory = MODELS[labels["alibabacloud.com/gpu-card-model"]]
        labels[f"{GPU}.count"] = each["status"]["capacity"][GPU]
        labels |= {f"{GPU}.product": product, f"{GPU}.memory": memory}
    return save(tmp_path_factory.mktemp("alibaba") / "nodes.json", nodes)


def answer(*args):
    done = run(*args, "-o", "json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_alibaba_shapes(alibaba_as_nvidia):
    shapes = answer("show", "shapes", "--from", alibaba_as_nvidia)["shapes"]
    gpus = Counter()
    for shape in shapes:
        gpus[shape["sku"], shape["vram_mib"] or None] += int(shape["capacity_gpus"])
        assert shape["available_gpus"] == shape["capacity_gpus"]
        assert shape["free_nodes"] == shape["nodes"]
    assert gpus == {
        ("g2", None): 4392,
        ("g3", None): 312,
        ("t4", 15360): 842,
        ("tesla_p100", 16384): 265,
        ("v100_sxm", 32768): 204,
        ("v100_sxm", 16384): 195,
        ("a10", 23028): 2,
    }
    in_table = Counter((row["model"], row["gpu"]) for row in rows("openb_node_list_gpu_node.csv"))
    assert sorted((each["gpus_per_node"], each["nodes"]) for each in shapes) == sorted(
        (int(per_node), count) for (_, per_node), count in in_table.items()
    )
    [selected] = [each for each in shapes if each["selected"]]
    assert (selected["gpus_per_node"], selected["vram_mib"]) == (8, 32768)


@pytest.mark.parametrize(("gpus", "cores", "gib"), [(1, 1, 1), (8, 64, 256), (2, 30, 120)])
def test_alibaba_fit(alibaba_as_nvidia, gpus, cores, gib):
    expected = sum(
        min(
            int(row["gpu"]) // gpus,
            int(row["cpu_milli"]) // (cores * 1000),
            int(row["memory_mib"]) // (gib * 1024),
        )
        for row in rows("openb_node_list_gpu_node.csv")
    )
    asked = [f"--request={each}" for each in (f"{GPU}={gpus}", f"cpu={cores}", f"memory={gib}Gi")]
    assert answer("fit", "--from", alibaba_as_nvidia, *asked)["replicas"] == expected
