import re
from decimal import Decimal
from pathlib import Path

import pytest

from exporter.core.model.placement import Placement, Requirement, Term, Toleration
from exporter.core.model.records import GpuClass
from exporter.core.model.settings import Hardware, Profile, Settings
from exporter.sources.files.config import load_config
from tests.files.reading import refusal, save
from tests.support.exporter import ROOT

FULL = Path(__file__).parent / "fixtures/config-full.yaml"
GI = 2**30


@pytest.fixture
def load(tmp_path):
    return lambda text: load_config(save(tmp_path / "config.yaml", text))


def test_a_stored_config_keeps_its_meaning():
    team = (Toleration("team", "Equal", "ml", "NoSchedule"),)
    term = Term(
        (Requirement("nvidia.com/gpu.memory", "Gt", ("80000",)),),
        (Requirement("metadata.name", "NotIn", ("spare",)),),
    )
    assert load_config(FULL) == Settings(
        hardware=Hardware("h100_sxm", 8, 81920, 64, 16),
        profiles=(
            Profile(
                "llm",
                {"cpu": 32, "memory": 256 * GI, "nvidia.com/gpu": 4},
                placement=Placement({"pool": "training"}, (term,), team),
                extended_resource_toleration=True,
                priority=1000,
                min_replicas=1,
            ),
            Profile("vm-worker", {"cpu": Decimal("0.5"), "example.com/fpga": 5}, {"a10": 3}),
        ),
        gpu_classes={"a10": GpuClass("nvidia.com/GA102GL_A10", team)},
        storage_classes={"ceph": 40 * 1024 * GI},
        stranded_below={"cpu": 2, "memory": 8 * GI},
        count_memory_empty_dirs=True,
        exclude_nodes=("virtual-*",),
        ignored_resources=("attachable-volumes-*",),
        node_series="gpu",
        node_labels=("example.com/rack",),
        pool_labels=("pool",),
        gpu_resources={"example.com/fpga": "example"},
    )


def test_the_manual_has_examples_that_load(load):
    examples = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/config.md").read_text(), re.DOTALL)
    assert examples
    assert all(load(example) != Settings() for example in examples)


@pytest.mark.parametrize("text", ["", "{}", "profiles:\nhardware:\n", "poolLabels: []"])
def test_what_is_empty_means_the_default(load, text):
    assert load(text) == load_config(None) == Settings()


def test_stranded_below_overrides_one_key_at_a_time(load):
    assert load("strandedBelow: {cpu: 0}").stranded_below == {"cpu": 0, "memory": GI}


def test_requests_are_rounded_up_as_the_scheduler_does(load):
    text = "profiles: [{name: p, requests: {cpu: 0.0001, memory: 1500m, nvidia.com/gpu: 0}}]"
    assert load(text).profiles[0].requests == {"cpu": Decimal("0.001"), "memory": 2}


def test_only_required_pod_affinity_makes_an_upper_bound(load):
    text = """
    profiles:
      - name: p
        affinity:
          podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]}
          podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: k}]}
    """
    assert load(text).profiles[0].unmodelled == ("pod anti-affinity",)


def profile(fields):
    return f"profiles: [{{name: p, {fields}}}]"


def term(fields):
    required = f"requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{fields}]}}"
    return profile(f"affinity: {{nodeAffinity: {{{required}}}}}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("profile: []", "unknown key 'profile'; did you mean profiles?"),
        ("hardware: {gpu_sku: t4}", "hardware: unknown key 'gpu_sku'; did you mean gpuSku?"),
        ("hardware: {zzz: 1}", "the keys here are gpuSku, numGpusPerNode"),
        ("profiles: [{nmae: p}]", "profiles[0]: unknown key 'nmae'; did you mean name?"),
        ("- a", "expected a mapping, found a list"),
        ("excludeNodes: virtual-*", "excludeNodes: expected a list, found text"),
        ("hardware: {totalGpus: 0}", "hardware.totalGpus: 0 is not between 1 and"),
        ("hardware: {vramMb: 80Gi}", "hardware.vramMb: '80Gi' is not a whole number"),
        ("hardware: {budgetCap: 1.5}", "hardware.budgetCap: '1.5' is not a whole number"),
        ("countMemoryEmptyDirs: maybe", "countMemoryEmptyDirs: must be true or false"),
        ("nodeSeries: gpus", "nodeSeries: must be one of all, gpu, none; did you mean gpu?"),
        ("nodeLabels: [a.b, a/b]", "nodeLabels[1]: 'a/b' and 'a.b' would both be exported"),
        ("storageClasses: {ceph: 40TB}", "storageClasses.ceph: '40TB' is not a quantity"),
        ("storageClasses: {ceph: Ti}", "storageClasses.ceph: 'Ti' has no number"),
        ("strandedBelow: {cpu: -1}", "strandedBelow.cpu: '-1' is negative"),
        ("strandedBelow: {mem: 1Gi}", "did you mean memory?"),
        ("gpuResources: {example.com/x: }", "gpuResources.example.com/x: needs a value"),
        ("gpuClasses: [{name: a}]", "gpuClasses[0].resourceName: needs a value"),
        ("profiles: [{name: a}, {name: a}]", "profiles[1].name: 'a' is already used on line 1"),
        ("profiles: [{priority: 1}]", "profiles[0].name: needs a value"),
        (profile("requests: {gpu: 1}"), "'gpu' is not a resource that a pod can request"),
        (profile("requests: {memroy: 1}"), "did you mean memory?"),
        (profile("minReplicas: -1"), "minReplicas: -1 is not between 0"),
        (profile("gpus: [{count: 1}]"), "gpus[0]: needs either className or name"),
        (profile("gpus: [{className: a, name: a/b}]"), "needs either className or name"),
        (profile("tolerations: [{key: k, operator: exists}]"), "did you mean Exists?"),
        (profile("tolerations: [{key: k, effect: NoSchedul}]"), "did you mean NoSchedule?"),
        (profile("tolerations: [{effect: NoSchedule}]"), "needs a key"),
        (profile("tolerations: [{operator: Exists, value: v}]"), "must be empty"),
        (term(""), "nodeSelectorTerms: needs at least one"),
        (
            term("{matchExpressions: [{key: k, operator: Equals}]}"),
            "operator: must be one of In, NotIn",
        ),
        (term("{matchExpressions: [{key: k, operator: In}]}"), "In needs at least one value"),
        (term("{matchExpressions: [{key: k, operator: Exists, values: [v]}]}"), "takes no values"),
        (term("{matchExpressions: [{key: k, operator: Gt, values: [1, 2]}]}"), "one whole number"),
        (term("{matchFields: [{key: name, operator: In, values: [a]}]}"), "metadata.name"),
    ],
)
def test_a_mistake_is_named_with_its_key(load, text, expected):
    assert expected in refusal(load, text)


def test_a_mistake_is_named_with_its_file_and_line(load, tmp_path):
    text = "profiles:\n  - name: a\n  - name: b\n    requests:\n      cpu: 1\n      memory: 1 GB\n"
    place = f"{tmp_path}/config.yaml, line 6: profiles[1].requests.memory: "
    assert refusal(load, text).startswith(place)


def test_numbers_and_booleans_take_every_spelling_of_yaml(load):
    text = "countMemoryEmptyDirs: On\nhardware: {totalGpus: +08, vramMb: '16.0 ', budgetCap: }\n"
    found = load(text + profile("priority: -5., minReplicas: 0, nodeSelector: {a: no, b: }"))
    assert found.count_memory_empty_dirs is True
    assert found.hardware == Hardware(total_gpus=8, vram_mib=16)
    [only] = found.profiles
    assert (only.priority, only.min_replicas) == (-5, 0)
    assert only.placement.node_selector == {"a": "no", "b": ""}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_name_keeps_its_accents(load, encoding):
    assert load("profiles: [{name: café}]".encode(encoding)).profiles[0].name == "café"


def test_a_legacy_code_page_is_named_and_not_garbled(load):
    assert "save it as UTF-8" in refusal(load, "profiles: [{name: café}]".encode("cp1252"))
