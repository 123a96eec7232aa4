"""Nothing that one object holds may stop the exporter, or make its output grow without bound."""

from dataclasses import replace
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exporter.core.inventory.counted_requests import MADE_UP_NAMES
from tests.core import model as in_process
from tests.core.model import Model, by, figures, settings_of
from tests.support.gpu_objects import bind_request, gpu_node
from tests.support.objects import GPU, container, node, pod, volume

SETTINGS = settings_of({"profiles": [{"name": "p", "requests": {GPU: 1}}], "nodeLabels": ["x"]})
POD_ANNOTATIONS = (
    "gpu-fraction",
    "gpu-memory",
    "gpu-fraction-num-devices",
    "nvidia.com/container.app.gpu-memory.request",
    "hami.io/vgpu-devices-allocated",
    "hami.io/Ascend310P-devices-allocated",
    "ALIYUN_COM_GPU_MEM_IDX",
)
NODE_ANNOTATIONS = (
    "hami.io/node-nvidia-register",
    "hami.io/node-register-Ascend310P",
    "hami.io/device-cordon",
)
NODE_LABELS = (
    *(
        f"{resource}.{name}"
        for resource in (GPU, "nvidia.com/mig-1g.5gb")
        for name in ("product", "count", "memory", "replicas", "sharing-strategy")
    ),
    *(f"amd.com/gpu.{name}" for name in ("product-name", "vram", "compute-memory-partition")),
    *(f"beta.amd.com/gpu.{name}" for name in ("device-id.73bf", "vram.16G")),
    *(f"gpu.intel.com/{name}" for name in ("product", "device.count", "device-id.0380-56c0.count")),
    *(
        f"cloud.google.com/gke-{name}"
        for name in ("accelerator", "accelerator-count", "tpu-accelerator", "gpu-partition-size")
    ),
    "cloud.google.com/gke-max-shared-clients-per-gpu",
    *(
        f"karpenter.k8s.aws/instance-{kind}-{name}"
        for kind in ("gpu", "accelerator")
        for name in ("name", "manufacturer", "count", "memory")
    ),
    "kubernetes.azure.com/accelerator",
    "x",
)
# Text is well-formed but for one place, or it would fail every parser at its first character.
FORMS = (
    "{}",
    "{}5",
    "5{}",
    "0.{}5",
    "{}0.5",
    "1e-9{}",
    "{}16G",
    "A100-MIG-{}",
    "u,NVIDIA,{}6,0:;",
    "{},NVIDIA,6,0:;",
    "u,{}2,900,100,L4,0,true:",
    "{0},2,900,100,{0},0,true:v,2,800,0,T4,0,false:",
    '[{{"id":"{0}","count":4,"devmem":9,"type":"{0}"}}]',
)
EVERY_CHARACTER = [chr(code) for code in range(0x110000)]
# Python's own parsers of numbers give these a meaning.
SPECIAL = [each for each in EVERY_CHARACTER if each.isspace() or each.isnumeric()]
characters = st.one_of(
    st.characters(exclude_categories=()),
    st.characters(categories=["Cs", "Cc"]),
    st.sampled_from(SPECIAL),
    st.sampled_from("0123456789.e-+_,:;"),
)
texts = st.builds(str.format, st.sampled_from(FORMS), st.text(characters, max_size=3))


def some_of(keys):
    return st.dictionaries(st.sampled_from(keys), texts, max_size=6)


def assert_no_conversion_failed(model):
    assert min(model.metrics().samples.values()) >= 0
    assert not [each for each in model.logged("unreadable value") if "whole" in each["value"]]


@settings(max_examples=150)
@given(some_of(NODE_LABELS), some_of(NODE_ANNOTATIONS), some_of(POD_ANNOTATIONS), texts)
def test_any_text_in_any_label_or_annotation(labels, on_node, on_pod, text):
    offered = {GPU: 4, "huawei.com/Ascend310P": 4, "gpu.intel.com/xe": 4, "aliyun.com/gpu-mem": 8}
    item = node("a", offered, labels=labels, annotations=on_node)
    item["status"]["nodeInfo"] = {"kubeletVersion": text}
    asked = {GPU: 1, "aliyun.com/gpu-mem": 1}
    model = Model(
        item,
        pod("bound", asked, node="a", labels={"runai-gpu-group": text}, annotations=on_pod),
        pod("pending", {"cpu": text}, annotations=on_pod),
        bind_request("pending", "a", {"g": text}, text),
        settings=SETTINGS,
    )
    assert_no_conversion_failed(model)


def test_every_space_and_numeral_of_unicode_beside_a_number():
    objects = []
    for index, character in enumerate(SPECIAL):
        for place, text in enumerate((f"{character}1", f"1{character}")):
            annotations = dict.fromkeys(POD_ANNOTATIONS, text)
            objects.append(pod(f"p{index}-{place}", annotations=annotations))
    assert_no_conversion_failed(Model(*objects))


@pytest.mark.parametrize(
    ("item", "series"),
    [
        (pod("p", {"cpu": 1}, node="a"), "cluster_available"),
        (gpu_node("a"), "cluster_available"),
        (volume("v", "fast", "1"), "storage_available_bytes"),
    ],
    ids=["pod", "node", "volume"],
)
def test_a_conversion_that_fails_names_its_object_and_offers_no_room(monkeypatch, item, series):
    model = Model(gpu_node("a"), storageClasses={"fast": 100})
    assert model.metrics().value(series) > 0
    source = in_process.SOURCES[item["kind"]]
    broken = replace(source, convert=lambda item, settings: 1 / 0)
    monkeypatch.setitem(in_process.SOURCES, item["kind"], broken)
    model.put(item)
    assert not model.metrics().value(series)
    assert by(model.metrics(), "invalid_objects", "kind") == {source.kind: 1}
    [logged] = model.logged("unreadable value")
    assert logged["object"].endswith(item["metadata"]["name"])
    assert "ZeroDivisionError" in logged["value"]


def made_up(prefix, count, amount=1):
    return {f"{prefix}.example/r{index:05}": amount for index in range(count)}


def names(found, series):
    return set(by(found, series, "resource"))


def test_made_up_names_are_limited_for_a_pod_and_real_ones_still_count():
    real = {"cpu": 2, "zz.example/fpga": 1, "huawei.com/Ascend910": 1}
    model = Model(pod("p", made_up("a", 100) | real, node="n"), node("n", {"zz.example/fpga": 4}))
    found = model.metrics()
    expected = {*made_up("a", MADE_UP_NAMES), *real, "pods"}
    assert names(found, "node_requested") == names(found, "namespace_requested") == expected
    assert found.value("node_available", resource="zz.example/fpga") == 3
    assert by(found, "invalid_objects", "kind") == {"pods": 1}
    [logged] = model.logged("unreadable value")
    assert logged["object"] == "default/p"
    assert "made-up resources" in logged["value"]


def test_names_that_a_node_lists_are_never_limited():
    many = made_up("sriov", MADE_UP_NAMES + 50)
    model = Model(pod("p", many, node="n"))
    model.put(node("n", many))
    assert names(model.metrics(), "node_requested") == {*many, "pods"}
    assert model.metrics().value("invalid_objects") == 0
    model.put(node("n"))
    assert len(names(model.metrics(), "node_requested")) == MADE_UP_NAMES + 1


def sums(model):
    report = model.inventory.report()
    return report.resources, report.namespaces, report.pending, report.clamps, report.invalid


def test_made_up_names_are_limited_in_each_namespace_whatever_the_order_of_events():
    pods = [
        pod(
            f"p{index}",
            made_up(f"t{index:02}", 25),
            node="n" if index % 2 else None,
            namespace=f"team-{index % 3}",
        )
        for index in range(12)
    ]
    found = figures(node("n"), *pods)
    counted = names(found, "pending_requested") | names(found, "namespace_requested")
    assert len(counted - {"pods"}) == 3 * MADE_UP_NAMES
    assert found.value("invalid_objects") == 12 - 3  # the first of each loses none

    model, chance, present = Model(), Random(0), {}
    for _ in range(40):
        item = chance.choice([*pods, node("n"), node("m", made_up("t00", 25))])
        name = item["metadata"]["name"]
        if name in present and chance.random() < 0.3:
            model.delete(present.pop(name))
        else:
            model.put(present.setdefault(name, item))
        assert sums(model) == sums(Model(*present.values(), settings=SETTINGS))


@pytest.mark.parametrize(
    "fields",
    [
        {"containers": [container("app", made_up("a", 3000, "1e50"))]},
        {"initContainers": [container("init", made_up("a", 3000, -1))]},
        {
            "labels": {f"runai-gpu-group/{index}": str(index) for index in range(3000)},
            "annotations": {"gpu-fraction": "0.1"},
        },
        {"annotations": {f"nvidia.com/container.{n}.gpu-memory.request": "?" for n in range(3000)}},
    ],
    ids=["unreadable", "negative", "groups", "annotations"],
)
def test_no_other_part_of_a_pod_floods_the_series_or_the_log(fields):
    before = len(figures(gpu_node("a")).samples)
    model = Model(gpu_node("a"), pod("p", node="a", **fields))
    assert len(model.metrics().samples) < before + 500
    assert len(model.notices) < 100
    assert by(model.metrics(), "invalid_objects", "kind") == {"pods": 1}
