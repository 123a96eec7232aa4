"""Every kind of workload comes down to the pods that its controller would make."""

import gzip
import io
import sys
from collections import Counter
from decimal import Decimal

import pytest
import yaml

from exporter.core.model.placement import Requirement, Taint, tolerated
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.core.simulation.cluster.matching import labels_match
from exporter.sources.files.manifests import read_release
from tests.core.model import settings_of
from tests.files.reading import refusal, save

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
QUEUE = {"labels": {"kueue.x-k8s.io/queue-name": "team"}}
TOPOLOGY = {"kueue.x-k8s.io/podset-required-topology": "rack"}
GROUPS = {
    "batch/v1": ("Job", "CronJob"),
    "leaderworkerset.x-k8s.io/v1": ("LeaderWorkerSet",),
    "jobset.x-k8s.io/v1alpha2": ("JobSet",),
    "ray.io/v1": ("RayCluster", "RayJob", "RayService", "RayCronJob"),
    "kubeflow.org/v1": ("PyTorchJob", "TFJob", "MPIJob"),
    "argoproj.io/v1alpha1": ("Rollout",),
    "serving.knative.dev/v1": ("Service",),
    "v1": ("ReplicationController", "PodTemplate"),
}


def template(annotations=None, **spec):
    containers = [{"name": "app", "resources": {"requests": {"cpu": 1}}}]
    metadata = {"labels": {"app": "web"}, "annotations": annotations}
    return {"metadata": metadata, "spec": {"containers": containers, **spec}}


T = {"template": template()}


def manifest(kind, metadata=None, version=None, **spec):
    version = version or next((v for v, kinds in GROUPS.items() if kind in kinds), "apps/v1")
    metadata = {"name": "web"} | (metadata or {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


def release(*objects):
    return read_release(yaml.safe_dump_all(objects).encode(), "team", Settings())


def one(*objects):
    [workload] = release(*objects).workloads
    return workload


def shape(workload):
    return workload.replicas, {each.name: each.count for each in workload.pod_sets}


def job_template(**spec):
    return {"template": {"spec": T | spec}}


def volcano(**spec):
    tasks = [T | {"name": "a", "replicas": 2}, T | {"name": "b"}]
    return manifest("Job", version="batch.volcano.sh/v1alpha1", tasks=tasks, **spec)


def knative(**scales):
    annotations = {f"autoscaling.knative.dev/{key}-scale": n for key, n in scales.items()}
    return manifest("Service", template=template(annotations))


RAY = {
    "headGroupSpec": T,
    "workerGroupSpecs": [
        T | {"groupName": "least", "replicas": 1, "minReplicas": 2, "numOfHosts": 4},
        T | {"groupName": "most", "replicas": 9, "maxReplicas": 3},
        T | {"groupName": "none"},
        T | {"groupName": "suspended", "replicas": 1, "suspend": True},
    ],
}
RAY_PODS = {"head": 1, "least": 8, "most": 3}
LWS = {"workerTemplate": template(), "size": 4}
ROLES = {"Chief": T, "Worker": T | {"replicas": 3}}


SHAPES = [
    (manifest("Deployment", **T), 1, {"": 1}, False),
    (manifest("StatefulSet", replicas=0, **T), 0, {"": 1}, False),
    (
        manifest("ReplicationController", replicas=2, selector={"a": "b"}, **T),
        2,
        {"": 1},
        False,
    ),
    (manifest("Job", parallelism=5, completions=3, **T), 3, {"": 1}, False),
    (manifest("Job", completions=3, **T), 1, {"": 1}, False),
    (manifest("Job", suspend=True, **T), 0, {"": 1}, False),
    (manifest("Job", QUEUE, suspend=True, **T), 1, {"": 1}, False),
    (manifest("CronJob", jobTemplate={"spec": T | {"parallelism": 2}}), 2, {"": 1}, False),
    (manifest("Rollout", replicas=4, **T), 4, {"": 1}, False),
    (knative(), 1, {"": 1}, False),
    (knative(initial=0, min=3), 3, {"": 1}, False),
    (knative(initial=9, max=4), 4, {"": 1}, False),
    (
        manifest("LeaderWorkerSet", replicas=3, leaderWorkerTemplate=LWS),
        *(3, {"leader": 1, "worker": 3}, True),
    ),
    (
        manifest("LeaderWorkerSet", leaderWorkerTemplate={"workerTemplate": template()}),
        *(1, {"leader": 1}, True),
    ),
    (
        manifest(
            "JobSet",
            replicatedJobs=[
                job_template() | {"name": "a"},
                job_template(parallelism=3) | {"name": "b", "replicas": 2},
            ],
        ),
        *(1, {"a": 1, "b": 6}, True),
    ),
    (manifest("RayCluster", **RAY), 1, RAY_PODS, True),
    (manifest("RayService", rayClusterConfig=RAY), 1, RAY_PODS, True),
    (manifest("RayJob", rayClusterSpec=RAY), 1, RAY_PODS | {"submitter": 1}, True),
    (manifest("RayJob", rayClusterSpec=RAY, submissionMode="HTTPMode"), 1, RAY_PODS, True),
    (manifest("RayJob", clusterSelector={"a": "b"}), 1, {"submitter": 1}, True),
    (manifest("TFJob", tfReplicaSpecs=ROLES), 1, {"Chief": 1, "Worker": 3}, True),
    (
        manifest("PyTorchJob", pytorchReplicaSpecs={"Worker": T}, elasticPolicy={"minReplicas": 1}),
        *(1, {"Worker": 1}, False),
    ),
    (
        manifest("MPIJob", mpiReplicaSpecs={"Launcher": T, "Worker": T}),
        1,
        {"Launcher": 1},
        True,
    ),
    (volcano(minAvailable=0), 1, {"a": 2}, True),
    (manifest("RayService", rayClusterConfig=RAY, suspend=True), 0, RAY_PODS, True),
    (
        manifest("RayCronJob", jobTemplate={"rayClusterSpec": RAY}),
        1,
        RAY_PODS | {"submitter": 1},
        True,
    ),
    (manifest("CronJob", QUEUE, suspend=True, jobTemplate={"spec": T}), 0, {"": 1}, False),
    (manifest("CronJob", jobTemplate={"spec": T | {"suspend": True}}), 0, {"": 1}, False),
    (volcano(), 1, {"a": 2}, True),
    (volcano(minAvailable=1), 1, {"a": 2}, False),
]


@pytest.mark.parametrize(("found", "replicas", "pods", "gang"), SHAPES)
def test_each_kind_has_its_controllers_counts_and_defaults(found, replicas, pods, gang):
    workload = one(found)
    assert (shape(workload), workload.gang) == ((replicas, pods), gang)


def test_a_billion_replicas_are_only_a_number():
    billion = 10**9
    assert one(manifest("Deployment", replicas=billion, **T)).replicas == billion
    exclusive = {"annotations": {"alpha.jobset.sigs.k8s.io/exclusive-topology": "rack"}}
    jobs = [job_template(parallelism=billion) | {"name": "a", "replicas": billion}]
    assert shape(one(manifest("JobSet", exclusive, replicatedJobs=jobs))) == (1, {"a": 10**18})


@pytest.mark.parametrize(
    ("found", "cpu"),
    [
        (knative(), "1.025"),
        (manifest("RayCluster", enableInTreeAutoscaling=True, **RAY), "1.5"),
        (
            manifest(
                "RayCluster",
                enableInTreeAutoscaling=True,
                autoscalerOptions={"resources": {"limits": {"cpu": 2}}},
                **RAY,
            ),
            "3",
        ),
    ],
)
def test_containers_that_a_controller_adds_count(found, cpu):
    assert one(found).pod_sets[0].template.requests["cpu"] == Decimal(cpu)


def rolling(**limits):
    return {"rollingUpdate": limits}


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "Rollout"])
def test_a_workload_finds_its_pods_by_its_selector(kind):
    found = one(manifest(kind, selector={"matchLabels": {"tier": "front"}}, **T))
    assert found.selector[0] == Requirement("tier", "In", ("front",))


def test_a_rollout_takes_the_template_of_the_deployment_that_it_names():
    rollout = manifest("Rollout", replicas=5, workloadRef={"kind": "Deployment", "name": "base"})
    assert (one(rollout).pod_sets, one(rollout).unmodelled) == ((), ("template not given",))
    found, _ = release(rollout, manifest("Deployment", {"name": "base"}, replicas=0, **T)).workloads
    assert (shape(found), found.unmodelled) == ((5, {"": 1}), ())


def repelled_by(*keys):
    term = {"topologyKey": "zone", "labelSelector": {}, "matchLabelKeys": list(keys)}
    return template(affinity={"podAntiAffinity": {REQUIRED: [term]}})


@pytest.mark.parametrize(
    ("kind", "key"),
    [
        ("Deployment", "pod-template-hash"),
        ("StatefulSet", "controller-revision-hash"),
        ("Job", "batch.kubernetes.io/job-name"),
        ("Job", "controller-uid"),
    ],
)
def test_a_rule_may_go_by_a_label_that_the_controller_adds(kind, key):
    first, second = (
        one(manifest(kind, {"name": name}, template=repelled_by(key))).pod_sets[0].template
        for name in "ab"
    )
    [term] = first.constraints.anti_affinity
    assert term.selector == (Requirement(key, "In", (first.labels[key],)),)
    assert first.labels[key] != second.labels[key]


def test_a_rule_on_a_label_that_differs_by_replica_is_named():
    found = one(manifest("StatefulSet", template=repelled_by("apps.kubernetes.io/pod-index")))
    assert found.pod_sets[0].template.constraints.unmodelled == (
        "label that differs by replica apps.kubernetes.io/pod-index",
    )


@pytest.mark.parametrize("host_network", [False, True])
def test_a_daemon_set_tolerates_what_its_controller_adds(host_network):
    found = one(manifest("DaemonSet", template=template(hostNetwork=host_network)))
    pod = found.pod_sets[0].template

    def tolerates(key, effect="NoSchedule"):
        taint = Taint(f"node.kubernetes.io/{key}", "", effect)
        return tolerated([taint], pod.constraints.placement.tolerations)

    assert pod.daemon
    assert tolerates("unschedulable") and tolerates("disk-pressure")
    assert tolerates("unreachable", "NoExecute") and not tolerates("unreachable")
    assert tolerates("network-unavailable") == host_network


def test_kueue_holds_a_workload_and_its_topology_bounds_it():
    job = one(manifest("Job", QUEUE, template=template(TOPOLOGY)))
    assert (job.within, job.unmodelled) == ("rack", ("queue",))
    roles = {"Master": T, "Worker": {"template": template(TOPOLOGY)}}
    training = one(manifest("PyTorchJob", pytorchReplicaSpecs=roles))
    assert [each.within for each in training.pod_sets] == ["", "rack"]
    together = template(TOPOLOGY | {"kueue.x-k8s.io/podset-group-name": "both"})
    group = LWS | {"workerTemplate": together}
    assert one(manifest("LeaderWorkerSet", leaderWorkerTemplate=group)).replica_within == "rack"


def test_jobs_that_wait_for_others_to_end_are_not_beside_them():
    later = {"name": "b", "dependsOn": [{"name": "a", "status": "Complete"}]}
    jobs = [job_template() | {"name": "a"}, job_template() | later]
    found = one(manifest("JobSet", replicatedJobs=jobs))
    assert (shape(found), found.unmodelled) == ((1, {"a": 1}), ("stages",))


def test_only_the_hooks_of_an_install_or_upgrade_are_part_of_a_release():
    hooks = ["test", "test-success", "pre-delete", "pre-delete, pre-upgrade", "post-install"]
    jobs = [manifest("Job", {"name": h, "annotations": {"helm.sh/hook": h}}, **T) for h in hooks]
    assert [each.name for each in release(*jobs).workloads] == hooks[3:]
    assert one(jobs[0]).name == "test"


@pytest.mark.parametrize(
    "spec",
    [
        {"parts": [T]},
        {"kafka": {"replicas": 3}},
        {"numberOfInstances": 2},
        {"dockerImage": "postgres"},
        {"image": {"tag": "1"}},
        {"pool": {"resources": {"limits": {"cpu": 1}}}},
        {"nodeSelector": {"disk": "ssd"}},
        {"tolerations": [{"operator": "Exists"}]},
    ],
)
def test_an_unknown_kind_with_a_sign_of_pods_is_named_unless_the_config_exempts_it(spec):
    broker = manifest("Broker", version="mq.example.com/v1", **spec)
    assert (one(broker).pod_sets, one(broker).unmodelled) == ((), ("unknown kind Broker",))
    for pattern, named in (("Broker", 0), ("*.example.com", 0), ("Broker.example.org", 1)):
        settings = settings_of({"podlessKinds": [pattern]})
        assert len(read_release(yaml.safe_dump(broker).encode(), "a", settings).workloads) == named


@pytest.mark.parametrize(
    "found",
    [
        manifest("Deploymnet", version="example.com/v1", **T),
        manifest("SparkApplication", version="sparkoperator.k8s.io/v1beta2", image="spark"),
        manifest("ThanosRuler", version="monitoring.coreos.com/v1"),
    ],
)
def test_a_kind_is_not_exempt_by_looking_familiar(found):
    assert one(found).unmodelled == (f"unknown kind {found['kind']}",)


def test_kinds_that_make_no_pods_are_not_named():
    assert not release(
        manifest("Service", version="v1", selector={"image": "a"}),
        manifest("PodTemplate", **T),
        manifest("ConfigMap", version="v1") | {"data": {"image": "a"}},
        manifest("Schema", version="example.com/v1", containers={"type": "array"}),
        manifest("Rule", version="example.com/v1", resources=["pods"], labels={"image": "a"}),
        manifest("Application", version="argoproj.io/v1alpha1", values={"replicas": 2}),
        manifest("ClusterIssuer", version="cert-manager.io/v1", solvers=[{"podTemplate": T}]),
        manifest("ClusterPolicy", version="kyverno.io/v1", rules=[{"pattern": T}]),
        manifest("ClusterServingRuntime", version="serving.kserve.io/v1alpha1", **T),
    ).workloads


def test_files_folders_and_standard_input_are_one_input(tmp_path, monkeypatch):
    def deployment(name, replicas=1, **metadata):
        return manifest("Deployment", {"name": name, **metadata}, replicas=replicas, **T)

    untyped = {key: deployment("listed")[key] for key in ("metadata", "spec")}
    save(tmp_path / "a.txt", [deployment("twice", 1), deployment("twice", namespace="other")])
    save(tmp_path / "chart/x/b.yaml", yaml.safe_dump(deployment("twice", 7)))
    save(
        tmp_path / "chart/c.json",
        {"apiVersion": "apps/v1", "kind": "DeploymentList", "items": [untyped]},
    )
    save(tmp_path / "chart/README.md", "# Notes")
    piped = gzip.compress(yaml.safe_dump_all([deployment("", generateName="g-")] * 2).encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
    found = read_release([f"{tmp_path}/a.txt", f"{tmp_path}/chart", "-"], "team", Settings())
    assert Counter((each.namespace, each.name, each.replicas) for each in found.workloads) == {
        ("team", "twice", 7): 1,
        ("other", "twice", 1): 1,
        ("team", "listed", 1): 1,
        ("team", "g-", 1): 2,
    }


def test_quotas_claims_and_classes_of_the_input_become_records():
    found = release(
        manifest("ResourceQuota", version="v1", hard={"requests.cpu": 0.1}),
        manifest(
            "PersistentVolumeClaim",
            {"namespace": "db"},
            "v1",
            resources={"requests": {"storage": "1Ki"}},
        ),
        manifest("PriorityClass", version="scheduling.k8s.io/v1") | {"value": 5},
    ).records
    assert found[Kind.RESOURCE_QUOTAS]["team/web"].hard == {"requests.cpu": Decimal("0.1")}
    assert found[Kind.VOLUME_CLAIMS]["db/web"].request.size == 1024
    assert found[Kind.PRIORITY_CLASSES]["web"].value == 5


@pytest.mark.parametrize(
    ("found", "cause"),
    [
        (manifest("ResourceQuota", version="v1", hard={"cpu": "lots"}), "no valid spec.hard[cpu]"),
        (manifest("StatefulSet", volumeClaimTemplates=[{}], **T), "requests[storage] is missing"),
        (manifest("Deployment", strategy=rolling(maxUnavailable="x"), **T), "'x' is not a whole"),
        (manifest("Deployment", selector={"app": "web"}, **T), "selector: unknown key 'app'"),
        (manifest("RayCluster"), "headGroupSpec.template.spec.containers: needs a value"),
        (manifest("RayCluster", headGroupSpec=T, workerGroupSpecs=T), "expected a list"),
        (manifest("LeaderWorkerSet", leaderWorkerTemplate={"Size": 4}), "did you mean size?"),
        (manifest("Service", template=template(containers=[None])), "containers: needs a value"),
        (manifest("TFJob"), "tfReplicaSpecs: needs at least one pod"),
        ("text", "expected a Kubernetes object"),
    ],
)
def test_a_mistake_is_named_with_its_place(found, cause):
    message = refusal(release, found)
    assert message.startswith("the body, line ")
    assert cause in message


@pytest.mark.parametrize(
    ("options", "cores"), [({}, "1.05"), ({"resources": {"requests": {"cpu": 2}}}, "3")]
)
def test_rays_history_server_adds_a_container_to_every_pod(options, cores):
    spec = {"headGroupSpec": T, "workerGroupSpecs": [T | {"replicas": 1}]}
    found = one(manifest("RayCluster", historyServerOptions={"collectorOptions": options}, **spec))
    assert [each.template.requests["cpu"] for each in found.pod_sets] == [Decimal(cores)] * 2


def test_a_ray_cluster_may_name_another_scheduler_by_a_label():
    labelled = {"labels": {"ray.io/scheduler-name": "volcano"}}
    [head] = one(manifest("RayCluster", labelled, headGroupSpec=T)).pod_sets
    assert head.template.constraints.unmodelled == ("another scheduler",)


@pytest.mark.parametrize(
    ("annotations", "cpu", "mebibytes"),
    [
        ({"resource-percentage": "5"}, "1.05", 1024 + Decimal("51.2")),
        ({"resource-percentage": "50"}, "1.1", 1024 + 200),
        ({"resource-percentage": "1", "cpu-resource-request": "2"}, "3", 1024 + 50),
    ],
)
def test_knatives_proxy_is_sized_by_annotations(annotations, cpu, mebibytes):
    named = {f"queue.sidecar.serving.knative.dev/{key}": n for key, n in annotations.items()}
    containers = [{"resources": {"requests": {"cpu": 1, "memory": "1Gi"}}}]
    [pods] = one(manifest("Service", template=template(named, containers=containers))).pod_sets
    requests = pods.template.requests
    assert requests["cpu"] == Decimal(cpu)
    assert abs(requests["memory"] - mebibytes * 2**20) < 1


@pytest.mark.parametrize(
    ("kind", "key", "version", "roles"),
    [
        ("PyTorchJob", "pytorchReplicaSpecs", "v1", {"master": "master", "Worker": None}),
        ("TFJob", "tfReplicaSpecs", "v1", {"Chief": "master", "PS": None}),
        ("MPIJob", "mpiReplicaSpecs", "v2beta1", {"Launcher": "launcher", "Worker": "worker"}),
    ],
)
def test_kubeflow_labels_each_role(kind, key, version, roles):
    specs = {key: dict.fromkeys(roles, T | {"replicas": 1})}
    found = one(manifest(kind, version=f"kubeflow.org/{version}", **specs))
    label = "training.kubeflow.org/job-role"
    assert {each.name: each.template.labels.get(label) for each in found.pod_sets} == roles


@pytest.mark.parametrize(
    ("ports", "taken"), [([], 2222), ([{"name": "tfjob-port", "containerPort": 7}], 7)]
)
def test_the_port_that_an_operator_adds_is_the_nodes_on_its_network(ports, taken):
    pod = template(hostNetwork=True, containers=[{"name": "tensorflow", "ports": ports}])
    [pods] = one(manifest("TFJob", tfReplicaSpecs={"Worker": {"template": pod}})).pod_sets
    assert [each.port for each in pods.template.constraints.host_ports] == [taken]


def test_a_volcano_jobs_pods_share_its_volumes():
    made = {"volumeClaim": {"resources": {"requests": {"storage": "1Ki"}}}}
    found = release(volcano(volumes=[{"volumeClaimName": "data"}, made]))
    given, new = found.workloads[0].pod_sets[0].template.volume_claims
    claims = found.records[Kind.VOLUME_CLAIMS]
    assert (given, list(claims), claims[f"team/{new}"].request.size) == (
        "data",
        [f"team/{new}"],
        1024,
    )


def test_a_groups_claims_are_named_after_its_pods():
    claim = {"metadata": {"name": "cache"}, "spec": {"resources": {"requests": {"storage": 1}}}}
    group = LWS | {"volumeClaimTemplates": [claim]}
    leaders, workers = one(manifest("LeaderWorkerSet", leaderWorkerTemplate=group)).pod_sets
    assert leaders.claims_of("web", 2) == ["cache-web-2"]
    assert workers.claims_of("web", 2, 3) == ["cache-web-2-3"]


def test_a_rule_on_another_workloads_index_is_named():
    index = "batch.kubernetes.io/job-completion-index"
    term = {"topologyKey": "zone", "labelSelector": {"matchLabels": {index: "0"}}}
    follower = manifest(
        "Deployment", template=template(affinity={"podAffinity": {REQUIRED: [term]}})
    )
    found = release(follower, manifest("Job", **T)).workloads
    assert [each.unmodelled for each in found] == [(f"label that differs by replica {index}",), ()]


def test_a_rollout_that_takes_a_deployments_template_does_not_take_its_pods():
    rollout = manifest("Rollout", workloadRef={"kind": "Deployment", "name": "web"})
    both = release(rollout, manifest("Deployment", **T)).workloads
    labels = [each.pod_sets[0].template.labels for each in both]
    selected = [[labels_match(each.selector, own) for own in labels] for each in both]
    assert selected == [[True, False], [False, True]]
