"""What is kept of a pod for placement, and that pods which schedule alike share it."""

from decimal import Decimal

import pytest

from exporter.core.model.constraints import HostPort, Owner
from exporter.core.model.placement import Requirement
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.sources.objects.caches import Cache
from exporter.sources.objects.pods import to_template
from tests.core.model import Model, parsed
from tests.support.objects import container, node, pod
from tests.support.volume_objects import ephemeral, mounts

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
WEB = {"matchLabels": {"app": "web"}}
TERM = {"labelSelector": WEB, "topologyKey": "zone"}
SPREAD = TERM | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
GI = 2**30


def record(item):
    source, decoded = parsed(item)
    return source.to_record(decoded, Settings())


def template(item):
    return to_template(parsed(item)[1], Settings())


def owned(item, kind, name):
    owners = [{"kind": "Other", "name": "x"}, {"kind": kind, "name": name, "controller": True}]
    return item | {"metadata": item["metadata"] | {"ownerReferences": owners}}


def pinned(name):
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}


def limited(name, limits, **fields):
    return container(name, resources={"limits": limits}, **fields)


def test_replicas_share_their_records():
    def replica(name):
        token = {"name": f"kube-api-access-{name}", "projected": {}}
        spec = {"volumes": [token, *mounts(f"data-{name}")], "topologySpreadConstraints": [SPREAD]}
        return record(owned(pod(name, node=name, labels={"app": "web"}, **spec), "Job", "web"))

    first, second = replica("a"), replica("b")
    assert first.constraints is second.constraints
    assert first.labels is second.labels
    assert first.owner is second.owner
    assert (first.owner, first.labels) == (Owner("Job", "web"), {"app": "web"})
    assert (first.volume_claims, second.volume_claims) == (("data-a",), ("data-b",))


def test_only_a_bound_daemon_pod_loses_its_pin():
    def made(kind, name, bound=True):
        item = pod(name, node=name if bound else None, affinity=pinned(name))
        return record(owned(item, kind, "agent")).constraints

    assert made("DaemonSet", "a") is made("DaemonSet", "b")
    assert made("DaemonSet", "a").placement.selects("b", {})
    assert not made("DaemonSet", "a", bound=False).placement.selects("b", {})
    assert not made("ReplicaSet", "a").placement.selects("b", {})


VARIANTS = [
    {"nodeSelector": {"a": "b"}},
    {"tolerations": [{"operator": "Exists"}]},
    {"affinity": pinned("a")},
    {"affinity": {"podAffinity": {REQUIRED: [TERM]}}},
    {"affinity": {"podAntiAffinity": {REQUIRED: [TERM]}}},
    {"affinity": {"podAffinity": {PREFERRED: [{"podAffinityTerm": {"namespaceSelector": {}}}]}}},
    {"affinity": {"podAntiAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": TERM}]}}},
    {"affinity": {"nodeAffinity": {PREFERRED: [{"weight": 1, "preference": {}}]}}},
    {"topologySpreadConstraints": [SPREAD]},
    {"topologySpreadConstraints": [SPREAD | {"whenUnsatisfiable": "ScheduleAnyway"}]},
    {"schedulerName": "gke.io/optimize-utilization-scheduler"},
    {"containers": [container("app", ports=[{"containerPort": 1, "hostPort": 1}])]},
    {"initContainers": [limited("init", {"cpu": "1"})]},
    {"resources": {"limits": {"cpu": "1"}}},
    {"volumes": [ephemeral("scratch", "fast")]},
    {"volumes": [{"name": "d", "gcePersistentDisk": {"pdName": "d"}}]},
    {"resourceClaims": [{"name": "gpu", "resourceClaimName": "shared"}]},
    {"hostNetwork": True, "hostUsers": False},
    {"schedulerName": "volcano"},
    {"schedulingGates": [{"name": "wait"}]},
    {"priorityClassName": "high"},
    {"preemptionPolicy": "Never"},
    {"activeDeadlineSeconds": 5},
    {"schedulingGroup": {"podGroupName": "all"}},
    {"annotations": {"gpu-fraction": "0.5"}},
]


@pytest.mark.parametrize("spec", VARIANTS, ids=lambda spec: next(iter(spec)))
def test_a_pod_that_differs_does_not_get_a_remembered_record(spec):
    plain = record(pod("plain")).constraints
    assert record(pod("p", **spec)).constraints == template(pod("p", **spec)).constraints != plain


def test_host_ports_are_those_of_app_containers_and_sidecars():
    def ports(number, **fields):
        return [{"containerPort": number, **fields}]

    spec = {
        "containers": [container("app", ports=ports(80) + ports(53, hostPort=53, protocol="UDP"))],
        "initContainers": [
            container("init", ports=ports(1, hostPort=1)),
            container("side", ports=ports(2, hostPort=2, hostIP="::"), restartPolicy="Always"),
        ],
    }
    declared = {HostPort(53, "UDP"), HostPort(2, "TCP", "::")}
    assert set(template(pod("p", **spec)).constraints.host_ports) == declared
    on_host = template(pod("p", hostNetwork=True, **spec))
    assert set(on_host.constraints.host_ports) == declared | {HostPort(80)}


def test_label_keys_are_merged_into_affinity_only_for_a_template():
    keys = {"matchLabelKeys": ["hash", "missing"]}
    item = pod(
        "p",
        labels={"hash": "1", "tenant": "t"},
        affinity={"podAffinity": {REQUIRED: [TERM | keys | {"mismatchLabelKeys": ["tenant"]}]}},
        topologySpreadConstraints=[SPREAD | keys, SPREAD | {"whenUnsatisfiable": "ScheduleAnyway"}],
    )
    app, same = Requirement("app", "In", ("web",)), Requirement("hash", "In", ("1",))
    [term] = template(item).constraints.affinity
    assert term.selector == (app, same, Requirement("tenant", "NotIn", ("t",)))
    stored = record(item).constraints
    assert [each.selector for each in stored.affinity] == [(app,)]
    assert [each.selector for each in stored.spread] == [(app, same)]
    item["metadata"]["labels"]["hash"] = "2"
    assert record(item).constraints.spread[0].selector[1].values == ("2",)


def test_what_a_quota_looks_at():
    found = template(
        pod(
            "p",
            containers=[limited("app", {"cpu": "1", "memory": "1Gi"})],
            initContainers=[
                limited("side", {"cpu": "500m", "memory": "1Gi"}, restartPolicy="Always"),
                limited("init", {"cpu": "2"}),
            ],
            overhead={"cpu": "100m", "ephemeral-storage": "1Gi"},
        )
    ).constraints
    assert dict(found.limits) == {"cpu": Decimal("2.6"), "memory": 2 * GI}
    assert found.unspecified == {"memory", "requests.memory", "limits.memory"}
    assert not found.best_effort
    assert template(pod("p", {"cpu": 0, "example.com/x": 1})).constraints.best_effort
    assert not template(pod("p", resources={"requests": {"cpu": "1"}})).constraints.unspecified


@pytest.mark.parametrize(
    "spec",
    [
        {"tolerations": "all"},
        {"containers": [container("app", ports=[{"hostPort": "http"}])]},
        {"topologySpreadConstraints": [SPREAD | {"maxSkew": 0}]},
        {"volumes": [ephemeral("scratch", "fast", "much")]},
        {"volumes": [ephemeral("scratch", "fast", resources=[])]},
        {
            "affinity": {
                "podAffinity": {
                    REQUIRED: [
                        TERM
                        | {
                            "labelSelector": {
                                "matchExpressions": [
                                    {"key": "a", "operator": "Gt", "values": ["1"]}
                                ]
                            }
                        }
                    ]
                }
            }
        },
    ],
)
def test_a_damaged_rule_is_named_and_the_requests_still_count(spec):
    found = record(pod("p", **spec))
    assert found.constraints.unmodelled == ("unreadable constraints",)
    assert not found.requests.unreadable


def test_claims_are_known_by_their_real_names():
    found = record(
        pod(
            "web-0",
            volumes=[*mounts("data"), ephemeral("scratch", "fast")],
            resourceClaims=[
                {"name": "nic", "resourceClaimName": "shared"},
                {"name": "gpu", "resourceClaimTemplateName": "one-gpu"},
            ],
            status={"resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": "web-0-gpu-x"}]},
        )
    )
    assert found.volume_claims == ("data", "web-0-scratch")
    assert found.resource_claims == ("shared", "web-0-gpu-x")


def test_a_static_pod_belongs_to_its_node():
    mirror = pod("etcd", node="a", annotations={"kubernetes.io/config.mirror": "abc"})
    assert record(mirror).owner == Owner("Node", "a")


def test_a_gated_pod_has_a_record_and_changes_no_figure():
    model = Model(node("a"))
    before = model.metrics()
    model.put(pod("p", {"nvidia.com/gpu": 1}, schedulingGates=[{"name": "wait"}]))
    assert model.inventory.records(Kind.PODS)["default/p"].gated
    after = model.metrics()
    assert after.series("pending_requested") == before.series("pending_requested")
    assert after.series("namespace_requested") == before.series("namespace_requested")


def test_large_entries_do_not_push_ordinary_ones_out_of_a_cache():
    cache = Cache()
    cache.add(b"ordinary", "kept")
    for index in range(1000):
        cache.add(b"%30000d" % index, index)
    assert cache.get(hash(b"ordinary")) == "kept"


def test_a_cache_forgets_once_its_keys_are_large():
    cache = Cache()
    keys = [bytes([number]) * 2**20 for number in range(40)]
    for key in keys:
        cache.add(key, True)
    assert cache.get(hash(keys[-1]))
    assert sum(bool(cache.get(hash(key))) for key in keys) <= 13


def test_a_quota_goes_by_its_status_once_it_has_one():
    selector = {
        "matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["a"]}]
    }
    spec = {"hard": {"cpu": "4"}, "scopes": ["Terminating"], "scopeSelector": selector}
    quota = {"kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": spec}
    new = record(quota)
    assert (new.hard, new.used) == ({"cpu": 4}, None)
    assert new.scopes == (
        Requirement("Terminating", "Exists"),
        Requirement("PriorityClass", "In", ("a",)),
    )
    live = record(quota | {"status": {"hard": {"cpu": "2"}, "used": {"cpu": "1"}}})
    assert (live.hard, live.used) == ({"cpu": 2}, {"cpu": 1})
