import re
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import pytest

from exporter.core.model.constraints import AffinityTerm, SpreadConstraint
from exporter.core.model.placement import Placement, Requirement, Term, Toleration
from exporter.core.model.records import GpuClass, Kind
from exporter.core.model.settings import Hardware, Profile, Settings
from exporter.core.model.workloads import Like
from exporter.sources.files.config import load_config
from tests.files.reading import only_pod, refusal, save
from tests.support.exporter import ROOT

FULL = Path(__file__).parent / "fixtures/config-full.yaml"
GI = 2**30
LLM = (Requirement("app", "In", ("llm",)),)


@pytest.fixture
def load(tmp_path):
    return lambda text: load_config(save(tmp_path / "config.yaml", text))


def test_a_stored_config_keeps_its_meaning():
    team = (Toleration("team", "Equal", "ml", "NoSchedule"),)
    term = Term(
        (Requirement("nvidia.com/gpu.memory", "Gt", ("80000",)),),
        (Requirement("metadata.name", "NotIn", ("spare",)),),
    )
    settings = load_config(FULL)
    llm, worker = settings.profiles
    assert [replace(each, workload=None) for each in settings.profiles] == [
        Profile("llm", extended_resource_toleration=True, priority=1000, min_replicas=1),
        Profile("vm-worker", class_counts={"a10": 3}),
    ]
    assert only_pod(llm).requests == {"cpu": 32, "memory": 256 * GI, "nvidia.com/gpu": 4, "pods": 1}
    assert only_pod(llm).constraints.placement == Placement({"pool": "training"}, (term,), team)
    assert only_pod(worker).requests == {"cpu": Decimal("0.5"), "example.com/fpga": 5, "pods": 1}
    assert only_pod(worker).constraints.placement == Placement()
    assert replace(settings, profiles=()) == Settings(
        hardware=Hardware("h100_sxm", 8, 81920, 64, 16),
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


def test_the_manual_has_examples_that_load(load, tmp_path):
    save(tmp_path / "llm.yaml", "kind: Pod\nspec: {containers: [{name: a}]}")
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
    assert only_pod(load(text).profiles[0]).requests == {
        "cpu": Decimal("0.001"),
        "memory": 2,
        "pods": 1,
    }


def test_only_required_pod_affinity_is_a_rule(load):
    text = """
    profiles:
      - name: p
        affinity:
          podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]}
          podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: k}]}
    """
    rules = only_pod(load(text).profiles[0]).constraints
    assert (rules.affinity, rules.anti_affinity) == ((), (AffinityTerm(None, "k"),))


@pytest.mark.parametrize("term", ["{topologyKey: k, labelselector: {}}", "{}", "text"])
def test_a_broken_pod_affinity_term_still_loads_and_marks_the_count(load, term):
    rules = f"{{podAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}"
    [found] = load(profile(f"affinity: {rules}")).profiles
    [cause] = found.workload.unmodelled
    assert cause.startswith("unreadable constraints (profiles[0].affinity.podAffinity.required")


def test_a_profile_has_labels_a_namespace_and_spread(load):
    spread = (
        "{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {},"
        " matchLabelKeys: [app]}"
    )
    text = profile(f"namespace: ml, labels: {{app: llm}}, topologySpreadConstraints: [{spread}]")
    found = only_pod(load(text).profiles[0])
    assert (found.namespace, found.labels) == ("ml", {"app": "llm"})
    assert found.constraints.spread == (SpreadConstraint(LLM, "zone", 1),)


def test_a_profile_may_be_a_manifest_beside_the_config(load, tmp_path):
    quota = {"kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": {"hard": {"pods": 3}}}
    pod = {"kind": "Pod", "spec": {"containers": [{"resources": {"limits": {"cpu": 2}}}]}}
    save(tmp_path / "apps/llm.json", [pod, quota])
    text = profile("manifest: apps/llm.json, namespace: ml, tolerations: [{operator: Exists}]")
    [found] = load(text).profiles
    assert (found.name, found.tolerations) == ("p", (Toleration(operator="Exists"),))
    assert (only_pod(found).namespace, only_pod(found).requests["cpu"]) == ("ml", 2)
    assert found.records[Kind.RESOURCE_QUOTAS]["ml/q"].hard == {"pods": 3}


def test_settings_are_equal_until_a_manifest_changes(load, tmp_path):
    """That is how `serve` knows when to reload."""

    def with_class(name):
        save(
            tmp_path / "a.yaml",
            f"kind: Pod\nspec: {{containers: [{{}}], runtimeClassName: {name}}}",
        )
        return load(profile("manifest: a.yaml"))

    assert with_class("kata") == with_class("kata") != with_class("runc")


def test_a_profile_may_be_like_a_running_pod(load):
    [found] = load(profile("like: {namespace: ml, selector: app=llm}, minReplicas: 2")).profiles
    assert found == Profile("p", like=Like("ml", selector=LLM), min_replicas=2)


def test_failure_domains(load):
    assert load("failureDomains: [zone, rack, zone]").failure_domains == ("zone", "rack")
    assert load("scheduler: {scoring: MostAllocated}").scoring == "MostAllocated"
    assert load("scheduler: {}").scoring == "LeastAllocated"
    assert load("expendableBelowPriority: -10").expendable_below_priority == -10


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
        ("lossExempt: [{namespace: ci-*}]", "lossExempt[0].namespace: must be lower-case letters"),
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
        (profile("manifest: absent.yaml"), "profiles[0].manifest: cannot read"),
        (profile("manifest: a.yaml, requests: {cpu: 1}"), "requests: does not go with manifest"),
        (profile("like: {namespace: a, selector: b}, manifest: c"), "does not go with like"),
        (profile("like: {selector: a=b}"), "like.namespace: needs a value"),
        (profile("like: {namespace: a, selector: a b}"), "like.selector: 'a b' is not key=value"),
        (profile("topologySpreadConstraints: [{maxSkew: 1}]"), "[0].topologyKey: needs a value"),
        (profile("namespace: ML"), "profiles[0].namespace: must be lower-case"),
        (profile("like: {namespace: a b, selector: c}"), "like.namespace: must be lower-case"),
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
    assert only_pod(only).constraints.placement.node_selector == {"a": "no", "b": ""}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_name_keeps_its_accents(load, encoding):
    assert load("profiles: [{name: café}]".encode(encoding)).profiles[0].name == "café"


def test_a_legacy_code_page_is_named_and_not_garbled(load):
    assert "save it as UTF-8" in refusal(load, "profiles: [{name: café}]".encode("cp1252"))
