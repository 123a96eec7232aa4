import io
import sys
from decimal import Decimal

import pytest
import yaml

from exporter.core.model.placement import Taint, tolerated
from exporter.core.model.settings import Settings
from exporter.sources.files.manifest import read_manifest
from tests.files.reading import refusal, save
from tests.support.objects import container, listing, sidecar

MI = 2**20
SERVICE = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "front"}}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


@pytest.fixture
def read(tmp_path):
    def read(*documents, **settings):
        path = save(tmp_path / "app.yaml", yaml.safe_dump_all(documents))
        return read_manifest(str(path), Settings(**settings))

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
def test_each_kind_gives_one_replica(read, kind):
    profile = read(SERVICE, workload(kind), None)
    assert profile.name == f"{kind}/web"
    assert profile.requests == {"cpu": Decimal("0.5"), "memory": 64 * MI}
    assert profile.unmodelled == ()


def test_a_json_list_on_standard_input(tmp_path, monkeypatch):
    saved = save(tmp_path / "app.json", listing([SERVICE, workload()])).read_bytes()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(saved.replace(b"    ", b"\t"))))
    assert read_manifest("-", Settings()).name == "Deployment/web"


def test_limits_stand_in_for_requests_and_numbers_need_no_quotes(read):
    found = read(asking(requests={"cpu": 0.1}, limits={"cpu": 2, "nvidia.com/gpu": 1}))
    assert found.requests == {"cpu": Decimal("0.1"), "nvidia.com/gpu": 1}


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
    assert found.placement.selects("a", {"ssd": "true"})
    assert not found.placement.selects("a", {})
    assert tolerated([Taint("gpu", "", "NoSchedule")], found.placement.tolerations)


def test_node_name_pins_on_top_of_affinity(read):
    pinned = read(workload(nodeName="a")).placement
    assert [pinned.selects(name, {}) for name in "ab"] == [True, False]
    terms = [{}, {"matchExpressions": [{"key": "k", "operator": "Exists"}]}]
    affinity = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}
    both = read(workload(nodeName="a", affinity=affinity)).placement
    nodes = [("a", {"k": ""}), ("a", {}), ("b", {"k": ""})]
    assert [both.selects(*each) for each in nodes] == [True, False, False]


def with_claim_templates():
    manifest = workload("StatefulSet")
    manifest["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}}]
    return manifest


@pytest.mark.parametrize(
    ("manifest", "name"),
    [
        (workload(affinity={"podAffinity": {REQUIRED: [{}]}}), "pod affinity"),
        (workload(affinity={"podAntiAffinity": {REQUIRED: [{}]}}), "pod anti-affinity"),
        (
            workload(topologySpreadConstraints=[{"whenUnsatisfiable": "DoNotSchedule"}]),
            "topology spread",
        ),
        (workload(containers=[{"ports": [{"hostPort": 80}]}]), "host ports"),
        (workload(hostNetwork=True), "host ports"),
        (workload(volumes=[{"persistentVolumeClaim": {"claimName": "c"}}]), "volumes"),
        (workload(volumes=[{"ephemeral": {}}]), "volumes"),
        (with_claim_templates(), "volumes"),
        (workload(resourceClaims=[{"name": "gpu"}]), "resource claims"),
        (workload(runtimeClassName="kata"), "runtime class"),
        (workload(schedulerName="volcano"), "another scheduler"),
        (workload(schedulingGates=[{"name": "quota"}]), "scheduling gates"),
        (workload(annotations={"gpu-fraction": "0.5"}), "GPU fractions"),
        (workload(annotations={"nvidia.com/container.a.gpu-memory.request": 1}), "GPU fractions"),
        (asking(limits={"nvidia.com/gpumem": 3000}), "ignored resource nvidia.com/gpumem"),
    ],
)
def test_a_constraint_that_is_not_modelled_is_named(read, manifest, name):
    assert read(manifest).unmodelled == (name,)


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
    assert read(manifest).unmodelled == ()


def misplaced_selector():
    manifest = workload()
    manifest["spec"]["nodeSelector"] = {"pool": "gpu"}
    return manifest


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        ([workload(), workload("Job", "migrate")], "2 workloads (Deployment/web, Job/migrate)"),
        ([SERVICE], "only Service/front"),
        ([workload("DaemonSet")], "only DaemonSet/web"),
        ([workload("Job") | {"apiVersion": "batch.volcano.sh/v1alpha1"}], "holds no Pod"),
        ([], "holds no Pod"),
        ([{"spec": {}}], "kind: needs a value"),
        ([workload(containers=[])], "spec.template.spec.containers: needs at least one"),
        ([asking(requests={"memory": "1GB"})], "requests.memory: '1GB' is not a quantity"),
        ([asking(limits={"cpu": -1})], "limits.cpu: '-1' is negative"),
        ([asking(requests={"cpu": None})], "requests.cpu: needs a value"),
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
        ([misplaced_selector()], "spec.nodeSelector: does not belong"),
        ([workload(resources={"limits": {"nvidia.com/gpu": 1}})], "belongs in a container"),
    ],
)
def test_a_manifest_that_cannot_be_counted_is_refused(read, documents, expected):
    message = refusal(read, *documents)
    assert "app.yaml" in message
    assert expected in message
