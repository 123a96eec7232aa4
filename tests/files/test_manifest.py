import io
import sys
from decimal import Decimal

import pytest
import yaml

from exporter.core.model.constraints import AffinityTerm, HostPort, SpreadConstraint
from exporter.core.model.placement import Requirement, Taint, tolerated
from exporter.core.model.settings import Settings
from tests.files.reading import only_pod, read_manifest, refusal, save
from tests.support.objects import container, listing, sidecar

MI = 2**20
SERVICE = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "front"}}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


@pytest.fixture
def read(tmp_path):
    def read(*documents, **settings):
        path = save(tmp_path / "app.yaml", yaml.safe_dump_all(documents))
        return only_pod(read_manifest(path, Settings(**settings)))

    return read


def workload(kind="Deployment", name="web", annotations=None, **spec):
    spec = {"containers": [container("app", {"cpu": "500m", "memory": "64Mi"})]} | spec
    body = {"metadata": {"annotations": annotations}, "spec": spec}
    if kind != "Pod":
        body = {"spec": {"template": body}}
    if kind == "CronJob":
        body = {"spec": {"jobTemplate": body}}
    group = {"Pod": "", "Job": "batch/", "CronJob": "batch/"}.get(kind, "apps/")
    return body | {"apiVersion": f"{group}v1", "kind": kind, "metadata": {"name": name}}


def asking(**resources):
    return workload(containers=[{"name": "app", "resources": resources}])


@pytest.mark.parametrize(
    "kind", ["Pod", "Deployment", "StatefulSet", "ReplicaSet", "Job", "CronJob"]
)
def test_each_kind_gives_one_replica(tmp_path, kind):
    path = save(tmp_path / "app.yaml", yaml.safe_dump_all([SERVICE, workload(kind), None]))
    profile = read_manifest(path, Settings())
    assert profile.name == f"{kind}/web"
    assert only_pod(profile).requests == {"cpu": Decimal("0.5"), "memory": 64 * MI, "pods": 1}
    assert only_pod(profile).constraints.unmodelled == profile.workload.unmodelled == ()


def test_a_json_list_on_standard_input(tmp_path, monkeypatch):
    saved = save(tmp_path / "app.json", listing([SERVICE, workload()])).read_bytes()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved.replace(b"    ", b"\t"))))
    assert read_manifest("-", Settings()).name == "Deployment/web"


def test_limits_stand_in_for_requests_and_numbers_need_no_quotes(read):
    found = read(asking(requests={"cpu": 0.1}, limits={"cpu": 2, "nvidia.com/gpu": 1}))
    assert found.requests == {"cpu": Decimal("0.1"), "nvidia.com/gpu": 1, "pods": 1}


def test_sidecars_init_containers_and_overhead_count_as_for_the_scheduler(read):
    init = [sidecar("proxy", {"cpu": "300m"}), container("migrate", {"cpu": 1})]
    found = read(workload(initContainers=init, overhead={"cpu": "250m"}))
    assert found.requests["cpu"] == Decimal("1.55")  # 0.3 + 1 is above 0.3 + 0.5


def test_pod_level_requests_replace_the_containers(read):
    assert read(workload(resources={"requests": {"cpu": 2}})).requests["cpu"] == 2


def test_memory_volumes_count_only_when_the_config_says_so(read):
    manifest = workload(volumes=[{"emptyDir": {"medium": "Memory", "sizeLimit": "36Mi"}}])
    assert read(manifest).requests["memory"] == 64 * MI
    assert read(manifest, count_memory_empty_dirs=True).requests["memory"] == 100 * MI


def test_selector_tolerations_and_priority_are_read(read):
    tolerations = [{"key": "gpu", "operator": "Exists", "tolerationSeconds": 60}]
    found = read(workload(nodeSelector={"ssd": True}, tolerations=tolerations, priority=7))
    assert found.priority == 7
    assert found.constraints.placement.selects("a", {"ssd": "true"})
    assert not found.constraints.placement.selects("a", {})
    assert tolerated([Taint("gpu", "", "NoSchedule")], found.constraints.placement.tolerations)


def test_node_name_pins_on_top_of_affinity(read):
    pinned = read(workload(nodeName="a")).constraints.placement
    assert [pinned.selects(name, {}) for name in "ab"] == [True, False]
    terms = [{}, {"matchExpressions": [{"key": "k", "operator": "Exists"}]}]
    affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}
    both = read(workload(nodeName="a", affinity=affinity)).constraints.placement
    nodes = [("a", {"k": ""}), ("a", {}), ("b", {"k": ""})]
    assert [both.selects(*each) for each in nodes] == [True, False, False]


def test_the_rules_of_the_filters_are_read(read):
    claim = {"spec": {"resources": {"requests": {"storage": "1Mi"}}}}
    term = {"topologyKey": "zone", "labelSelector": {"matchLabels": {"app": "web"}}}
    manifest = workload(
        "StatefulSet",
        affinity={"podAffinity": {REQUIRED: [term]}, "podAntiAffinity": {REQUIRED: [term]}},
        topologySpreadConstraints=[term | {"maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule"}],
        containers=[{"ports": [{"containerPort": 80}]}],
        hostNetwork=True,
        volumes=[
            {"name": "shared", "persistentVolumeClaim": {"claimName": "c"}},
            {"name": "data", "persistentVolumeClaim": {"claimName": "replaced"}},
            {"name": "scratch", "ephemeral": {"volumeClaimTemplate": claim}},
        ],
        resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "one-gpu"}],
    )
    manifest["spec"]["volumeClaimTemplates"] = [
        {"metadata": {"name": "data"}, "spec": {"resources": {"requests": {"storage": "2Mi"}}}}
    ]
    found = read(manifest)
    web = (Requirement("app", "In", ("web",)),)
    assert found.constraints.affinity == (AffinityTerm(web, "zone"),)
    assert found.constraints.anti_affinity == (AffinityTerm(web, "zone"),)
    assert found.constraints.spread == (SpreadConstraint(web, "zone", 2),)
    assert found.constraints.host_ports == (HostPort(80),)
    assert found.volume_claims == ("c",)
    assert [each.size for each in found.new_volumes] == [2 * MI, MI]
    assert found.new_claims == ("one-gpu",)
    assert found.constraints.unmodelled == ()


@pytest.mark.parametrize(
    ("manifest", "name"),
    [
        (workload(schedulerName="volcano"), "another scheduler"),
        (workload(schedulingGates=[{"name": "quota"}]), "scheduling gates"),
        (workload(annotations={"gpu-fraction": "0.5"}), "GPU fractions"),
        (workload(annotations={"nvidia.com/container.a.gpu-memory.request": 1}), "GPU fractions"),
        (asking(limits={"nvidia.com/gpumem": 3000}), "ignored resource nvidia.com/gpumem"),
    ],
)
def test_a_constraint_that_is_not_modelled_is_named(read, manifest, name):
    assert read(manifest).constraints.unmodelled == (name,)


def test_what_cannot_lower_the_count_is_not_named(read):
    manifest = workload(
        affinity={"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{}]}},
        topologySpreadConstraints=[{"whenUnsatisfiable": "ScheduleAnyway"}],
        containers=[{"ports": [{"containerPort": 80, "hostPort": 0}], "resizePolicy": []}],
        ephemeralContainers=[],
        resourceClaims=[],
        hostNetwork=False,
        volumes=[{"configMap": {"name": "c"}}, {"emptyDir": {}}],
        runtimeClassName="kata",
        overhead={"cpu": "250m"},
        schedulerName="default-scheduler",
    )
    assert read(manifest).constraints.unmodelled == ()


def anti_affinity(**term):
    return workload(affinity={"podAntiAffinity": {REQUIRED: [{"topologyKey": "k", **term}]}})


def misplaced_selector():
    manifest = workload()
    manifest["spec"]["nodeSelector"] = {"pool": "gpu"}
    return manifest


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        ([workload(), workload("Job", "migrate")], "2 workloads (Deployment/web, Job/migrate)"),
        ([SERVICE], "only Service/front"),
        ([workload("CloneSet")], "CloneSet/web: unknown kind CloneSet"),
        (
            [workload(), workload("CloneSet", "large")],
            "2 workloads (Deployment/web, CloneSet/large)",
        ),
        (
            [workload("Job") | {"apiVersion": "batch.volcano.sh/v1alpha1"}],
            "spec.tasks: needs at least one pod",
        ),
        ([], "holds no Kubernetes object"),
        ([{"spec": {}}], "kind: needs a value"),
        ([workload(containers=[])], "spec.template.spec.containers: needs at least one"),
        ([asking(requests={"memory": "1GB"})], "requests.memory: '1GB' is not a quantity"),
        ([asking(limits={"cpu": -1})], "limits.cpu: '-1' is negative"),
        ([asking(requests={"cpu": ""})], "requests.cpu: needs a value"),
        ([asking(requests={"CPU": 1})], "did you mean cpu?"),
        ([asking(request={"cpu": 1})], "did you mean requests?"),
        ([workload(containers=[{"resource": {}}])], "did you mean resources?"),
        ([workload(nodeselector={})], "did you mean nodeSelector?"),
        ([workload(containers=[{"limits": {"cpu": 1}}])], "check its indentation"),
        ([workload(nodeAffinity={REQUIRED: {}})], "spec.nodeAffinity: does not belong"),
        ([workload(requests={"cpu": 4})], "spec.requests: does not belong"),
        ([workload(topologySpreadConstraint=[])], "did you mean topologySpreadConstraints?"),
        ([asking(requests={"cpu": 2}, limits={"cpu": "1500m"})], "must not exceed its limit"),
        ([asking(requests={"a.io/gpu": 1}, limits={"a.io/gpu": 4})], "must equal its limit, 4"),
        ([asking(limits={"a.io/gpu": 0.5})], "'0.5' is not a whole number"),
        ([workload(affinity={"podAffinity": {REQUIRED: [{}]}})], "[0].topologyKey: needs a value"),
        ([anti_affinity(labelselector={})], "did you mean labelSelector?"),
        ([anti_affinity(labelSelector={"app": "web"})], "labelSelector: unknown key 'app'"),
        ([workload(topologySpreadConstraints=[{"maxSkew": 0}])], "maxSkew: 0 is not between 1"),
        ([workload(hostNetwork="sure")], "hostNetwork has a value of the wrong type"),
        ([workload(replicas=3)], "spec.replicas: does not belong"),
        ([workload() | {"spec": workload()["spec"] | {"replica": 3}}], "did you mean replicas?"),
        ([workload() | {"spec": workload()["spec"] | {"replicas": -1}}], "-1 is not between 0"),
        ([misplaced_selector()], "spec.nodeSelector: does not belong"),
        ([workload(resources={"limits": {"nvidia.com/gpu": 1}})], "belongs in a container"),
    ],
)
def test_a_manifest_that_cannot_be_counted_is_refused(read, documents, expected):
    message = refusal(read, *documents)
    assert "app.yaml" in message
    assert expected in message
