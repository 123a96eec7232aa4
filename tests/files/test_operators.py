"""The pods that operators make. Expected values are worked out from each operator's source."""

from decimal import Decimal

import pytest

from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.core.simulation.cluster.matching import labels_match
from exporter.sources.files.manifests import read_release
from tests.files.reading import refusal
from tests.files.test_workloads import manifest, one, release, shape
from tests.scheduling.asking import HOST, REQUIRED, ZONE, ask_check, host, running

MIB, GIB, GPU = 2**20, 2**30, "nvidia.com/gpu"
VERSIONS = {
    "Prometheus": "monitoring.coreos.com/v1",
    "Alertmanager": "monitoring.coreos.com/v1",
    "Cluster": "postgresql.cnpg.io/v1",
    "InferenceService": "serving.kserve.io/v1beta1",
    "DynamoGraphDeployment": "nvidia.com/v1alpha1",
}
STANDARD = {"serving.kserve.io/deploymentMode": "Standard"}
NO_GROVE = {"nvidia.com/enable-grove": "false"}
DISK = {"size": "1Gi"}
MODEL = {"modelFormat": {"name": "huggingface"}}


def resource(kind, annotations=None, **spec):
    return manifest(kind, {"annotations": annotations}, VERSIONS[kind], **spec)


def asking(side="requests", **amounts):
    return {"resources": {side: amounts}}


def served(annotations=STANDARD, **predictor):
    return resource("InferenceService", annotations, predictor=predictor)


def graph(annotations=NO_GROVE, **services):
    return resource("DynamoGraphDeployment", annotations, services=services)


def pod_of(workload):
    return workload.pod_sets[0].template


@pytest.mark.parametrize(
    ("found", "cpu", "memory"),
    [
        (resource("Prometheus", **asking(cpu=1, memory="1Gi")), "1.01", GIB + 50 * MIB),
        (resource("Prometheus", thanos=asking(cpu=2), **asking(cpu=1)), "3.01", 50 * MIB),
        (
            resource("Prometheus", containers=[{"name": "config-reloader"} | asking(cpu=1)]),
            *("1", 50 * MIB),
        ),
        (
            resource(
                "Prometheus", containers=[{"name": "config-reloader"} | asking("limits", cpu=1)]
            ),
            *("0.01", 50 * MIB),
        ),
        (
            resource("Prometheus", containers=[{"name": "proxy"} | asking(cpu=1)]),
            *("1.01", 50 * MIB),
        ),
        (resource("Alertmanager"), "0.01", 250 * MIB),
        (resource("Alertmanager", **asking("limits", memory="1Gi")), "0.01", 250 * MIB),
        (resource("Cluster", storage=DISK, **asking("limits", cpu=2, memory="4Gi")), "2", 4 * GIB),
        (served(containers=[{}]), "1", 2 * GIB),
        (served(model=MODEL | asking("limits", cpu=8)), "1", 2 * GIB),
        (
            served(sklearn=asking(cpu="10m", memory="10Mi") | {"storageUri": "s3://a"}),
            "0.1",
            100 * MIB,
        ),
        (served(model=MODEL, logger={"mode": "all"}), "1.1", 2 * GIB + 100 * MIB),
        (served({"serving.kserve.io/deploymentMode": "Knative"}, model=MODEL), "1.025", 2 * GIB),
        (
            graph(
                a=asking(cpu=2) | {"extraPodSpec": {"mainContainer": asking(cpu=1, memory="1Gi")}}
            ),
            *("2", GIB),
        ),
    ],
)
def test_a_pod_has_the_containers_and_defaults_of_its_operator(found, cpu, memory):
    requests = pod_of(one(found)).requests
    assert (requests["cpu"], requests["memory"]) == (Decimal(cpu), memory)


def test_each_shard_is_a_stateful_set_with_its_zone_spread_and_claims():
    spread = {"maxSkew": 1, "topologyKey": "rack", "whenUnsatisfiable": "DoNotSchedule"}
    shards = release(
        resource(
            "Prometheus",
            replicas=2,
            shards=3,
            shardingStrategy={"mode": "Topology", "topology": {"values": ["a", "b"]}},
            topologySpreadConstraints=[
                spread | {"additionalLabelSelectors": scope} for scope in ("OnShard", "OnResource")
            ],
            storage={"volumeClaimTemplate": {"spec": asking(storage="1Gi")}},
        )
    ).workloads
    assert [(each.shown[1], each.name, each.replicas) for each in shards] == [
        ("web", "prometheus-web", 2),
        ("web/shard-1", "prometheus-web-shard-1", 2),
        ("web/shard-2", "prometheus-web-shard-2", 2),
    ]
    assert shards[1].pod_sets[0].claims_of(shards[1].name, 0) == [
        "prometheus-web-db-prometheus-web-shard-1-0"
    ]
    spreads_among = [
        [labels_match(rule.selector, pod_of(each).labels) for each in shards]
        for rule in pod_of(shards[0]).constraints.spread
    ]
    assert spreads_among == [[True, False, False], [True, True, True]]


def test_shards_take_their_zones_in_turn():
    sharding = {"mode": "Topology", "topology": {"values": ["a", "b"]}}
    found = resource("Prometheus", shards=3, shardingStrategy=sharding, **asking(cpu=1))
    answer = ask_check([host("a", zone="a"), host("b", zone="b"), running("dns", "a")], found)
    assert sorted((each.workload, each.node) for each in answer.placement) == [
        ("Prometheus/default/web", "a"),
        ("Prometheus/default/web/shard-1", "b"),
        ("Prometheus/default/web/shard-2", "a"),
    ]


@pytest.mark.parametrize(
    ("found", "verdict"),
    [
        (resource("Alertmanager", replicas=3), "yes"),
        (resource("Alertmanager", replicas=3, hostNetwork=True), "no"),
        (resource("Cluster", instances=2, storage=DISK, **asking(memory="400Gi")), "no"),
        (served(minReplicas=2, containers=[{}]), "yes"),
        (served(model=MODEL), "maybe"),
        (served(minReplicas=9, model=MODEL), "maybe"),  # its runtime may ask for less than a core
        (served(minReplicas=9, model=MODEL | asking(cpu=1, memory="1Mi")), "no"),
        (graph(a={"replicas": 2} | asking(cpu=3)), "yes"),
        (graph(a={"multinode": {"nodeCount": 3}} | asking(cpu=3)), "no"),
    ],
)
def test_verdicts_on_two_nodes_of_four_cores(found, verdict):
    nodes = [host(name, resources={"memory": "30Gi"}) for name in "ab"]
    assert ask_check([*nodes, running("dns", "a", "10m")], found).verdict == verdict


@pytest.mark.parametrize(
    ("found", "labels", "owner"),
    [
        (
            resource("Alertmanager", **asking(cpu=3)),
            {
                "app.kubernetes.io/name": "alertmanager",
                "app.kubernetes.io/managed-by": "prometheus-operator",
                "app.kubernetes.io/instance": "web",
                "alertmanager": "web",
            },
            ("StatefulSet", "alertmanager-web"),
        ),
        (
            served(containers=[asking(cpu=3) | {}], deploymentStrategy={"type": "Recreate"}),
            {"app": "isvc.web-predictor"},
            ("ReplicaSet", "web-predictor-5d9c"),
        ),
        (
            graph(
                Decode=asking(cpu=3)
                | {"annotations": {"nvidia.com/deployment-strategy": "Recreate"}}
            ),
            {
                "nvidia.com/dynamo-graph-deployment-name": "web",
                "nvidia.com/dynamo-component": "Decode",
            },
            ("ReplicaSet", "web-decode-1a2b3c4d-5d9c"),
        ),
    ],
)
def test_its_running_pods_make_way(found, labels, owner):
    old = running(f"{owner[1]}-0", "a", 3)
    old["metadata"]["ownerReferences"] = [{"kind": owner[0], "name": owner[1], "controller": True}]
    node = host("a", resources={"memory": "30Gi"})
    assert ask_check([node, old], found).verdict == "no"
    old["metadata"]["labels"] = labels
    assert ask_check([node, old], found).verdict != "no"


@pytest.mark.parametrize(
    ("instances", "cpu", "verdict"), [(2, 3, "yes"), (2, 5, "no"), (3, 1, "no")]
)
def test_running_postgres_instances_are_replaced_in_turn(instances, cpu, verdict):
    labels = {"cnpg.io/cluster": "web", "cnpg.io/podRole": "instance"}
    term = {"topologyKey": HOST, "labelSelector": {"matchLabels": labels}}
    objects = [host("a"), host("b")]
    for serial, node in enumerate("ab", 1):
        apart = {"podAntiAffinity": {REQUIRED: [term]}}
        objects.append(running(f"web-{serial}", node, 3, owner="Cluster", affinity=apart))
        objects[-1]["metadata"]["labels"] = labels
    objects.append(
        manifest("StorageClass", version="storage.k8s.io/v1")
        | {"provisioner": "csi.example.com", "volumeBindingMode": "WaitForFirstConsumer"}
    )
    found = resource(
        "Cluster",
        instances=instances,
        storage=DISK | {"storageClass": "web"},
        affinity={"podAntiAffinityType": "required"},
        **asking(cpu=cpu),
    )
    assert ask_check(objects, found).verdict == verdict


def test_each_postgres_instance_has_a_claim_for_each_storage():
    found = one(
        resource(
            "Cluster",
            instances=3,
            storage={"pvcTemplate": {"storageClassName": "fast"} | asking(storage="1Gi")},
            walStorage={"size": "2Gi", "storageClass": "log"},
            tablespaces=[{"name": "_Cold_data", "storage": {"size": "3Gi"}}],
        )
    )
    volumes = [(each.storage_class, each.size / GIB) for each in pod_of(found).new_volumes]
    assert (found.replicas, volumes) == (3, [("fast", 1), ("log", 2), (None, 3)])
    names = found.pod_sets[0].claims_of(found.name, found.ordinals.start)
    assert names == ["web-1", "web-1-wal", "web-1-tbs-1cold-data"]


@pytest.mark.parametrize(
    ("affinity", "keys"),
    [
        ({}, []),
        ({"podAntiAffinityType": "required", "topologyKey": ZONE}, [ZONE]),
        ({"podAntiAffinityType": "required", "enablePodAntiAffinity": False}, []),
    ],
)
def test_postgres_instances_must_be_apart_only_if_it_is_required(affinity, keys):
    found = one(resource("Cluster", storage=DISK, affinity=affinity))
    terms = pod_of(found).constraints.anti_affinity
    assert [each.topology_key for each in terms] == keys
    assert all(labels_match(each.selector, pod_of(found).labels) for each in terms)
    pooler = {"cnpg.io/cluster": "web", "cnpg.io/podRole": "pooler"}
    assert not labels_match(found.selector, pooler)


@pytest.mark.parametrize(
    "found",
    [
        resource("Cluster", {"cnpg.io/hibernation": "on"}, instances=3, storage=DISK),
        served({"serving.kserve.io/stop": "true"}, model=MODEL),
        resource("Prometheus", replicas=0),
        graph(a={"replicas": 0}),
    ],
)
def test_what_is_switched_off_has_no_pods(found):
    assert (one(found).replicas, one(found).unmodelled) == (0, ())


@pytest.mark.parametrize(
    ("found", "cause"),
    [
        (resource("Cluster", storage=DISK, plugins=[{"name": "a"}]), "plugins"),
        (resource("Cluster", {"cnpg.io/podPatch": "[]"}, storage=DISK), "podPatch"),
        (
            resource("Alertmanager", **asking("limits", memory="64Mi")),
            "default request above the limit",
        ),
        (served(None, containers=[{}]), "deploymentMode"),
        (served(containers=[{}], workerSpec={"pipelineParallelSize": 2}), "workerSpec"),
        (graph(None, a={}), "Grove"),
        (graph(a={"topologyConstraint": {"packDomain": "rack"}}), "topologyConstraint"),
    ],
)
def test_what_is_not_counted_is_marked(found, cause):
    assert one(found).unmodelled == (f"left to the operator: {cause}",)


def test_each_component_of_an_inference_service_is_a_workload():
    predictor = {"minReplicas": 2, "model": MODEL | {"storageUri": "pvc://models/llama"}}
    found = release(
        resource(
            "InferenceService", STANDARD, predictor=predictor, transformer={"containers": [{}]}
        )
    ).workloads
    assert [(each.shown[1], each.replicas, pod_of(each).volume_claims) for each in found] == [
        ("web/predictor", 2, ("models",)),
        ("web/transformer", 1, ()),
    ]


def test_both_versions_of_a_graph_give_the_same_pods():
    counts = {"replicas": 2, "multinode": {"nodeCount": 4}}
    service = asking("limits", gpu="8", custom={"rdma/ib": "1"}) | {
        "volumeMounts": [{"name": "models"}]
    }
    claim = {"name": "models", "create": True, "size": "1Gi", "volumeAccessMode": "ReadWriteMany"}
    old = release(resource("DynamoGraphDeployment", services={"a": counts | service}, pvcs=[claim]))
    main = {"name": "main", "volumeMounts": [{"name": "models"}]}
    pod = {"spec": {"containers": [main | asking("limits", **{GPU: 8, "rdma/ib": 1})]}}
    new = one(
        resource("DynamoGraphDeployment", components=[counts | {"name": "a", "podTemplate": pod}])
    )
    for each in (*old.workloads, new):
        assert shape(each) == (2, {"leader": 1, "worker": 3})
        assert pod_of(each).requests == {GPU: 8, "rdma/ib": 1, "pods": 1}
        assert pod_of(each).volume_claims == ("models",)
    assert old.records[Kind.VOLUME_CLAIMS]["team/models"].request.size == GIB


@pytest.mark.parametrize(
    ("kind", "spec", "place"),
    [
        (
            "Prometheus",
            "thanos: {resources: {limits: {cpu: lots}}}",
            "spec.thanos.resources.limits.cpu",
        ),
        (
            "Cluster",
            "affinity: {tolerations: [{operator: Is}]}",
            "spec.affinity.tolerations[0].operator",
        ),
        ("InferenceService", "predictor: {minReplicas: few}", "spec.predictor.minReplicas"),
        (
            "DynamoGraphDeployment",
            "services: {a: {resources: {limits: {gpu: 0.5}}}}",
            "spec.services.a.resources.limits.gpu",
        ),
    ],
)
def test_a_mistake_is_named_where_it_was_typed(kind, spec, place):
    text = f"apiVersion: {VERSIONS[kind]}\nkind: {kind}\nspec:\n  other: 1\n  {spec}\n"
    message = refusal(read_release, text.encode(), "team", Settings())
    assert message.startswith(f"the body, line 5: {place}: ")
