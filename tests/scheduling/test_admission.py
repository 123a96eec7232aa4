"""Admission as it is modelled, and what running pods show of it, worked by hand."""

import json
from copy import deepcopy

import pytest

from exporter.queries.check import CHECK, CheckParameters
from exporter.queries.question import Context
from exporter.sources.api_server import Reply
from tests.scheduling.asking import (
    ask_check,
    ask_fit,
    deployment,
    host,
    quota,
    report_of,
    running,
)
from tests.support.cases import invoke
from tests.support.objects import GPU, container, listing, pod

GPU_TAINT = {"key": GPU, "value": "present", "effect": "NoSchedule"}
GIVEN_BY_THE_PLUGIN = {"key": GPU, "operator": "Exists", "effect": "NoSchedule"}
SELECTOR = "scheduler.alpha.kubernetes.io/node-selector"
ISTIO = {"istio-injection": "enabled"}


def namespace(labels=None, annotations=None):
    metadata = {"name": "default", "labels": labels or {}, "annotations": annotations or {}}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}


def named(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def installed(made, on="a", *, sidecar=None, day=1, **gained):
    """A Deployment and its pods, which have these beyond its template."""
    name, template = made["metadata"]["name"], made["spec"]["template"]
    pods = [running(f"{name}-{index}", on) for index in range(made["spec"]["replicas"])]
    for each in pods:
        each["metadata"]["labels"] |= template["metadata"]["labels"] | {"pod-template-hash": "5d9c"}
        each["metadata"]["creationTimestamp"] = f"2026-01-0{day}T00:00:00Z"
        each["spec"] |= deepcopy(template["spec"]) | gained
        each["spec"]["containers"] += [container("proxy", {"cpu": sidecar})] if sidecar else []
    return [made, *pods]


def asked(objects, *manifests, config=None, api_server=None, **flags):
    report, body = report_of(objects, **(config or {})), json.dumps(listing(manifests)).encode()
    live = {"api_server": api_server, "dry_run": True}
    context = Context(report.settings, lambda: report, print, body, **live)
    return CHECK.ask(context, CheckParameters(**flags))


def test_a_workload_gains_its_pods_sidecar_in_fit_an_upgrade_and_a_drain():
    cluster = [host("a", 4), host("b", 3), *installed(deployment("web", 2), sidecar=1)]
    assert ask_fit(cluster, deployment("web")).replicas_at_least == 1
    recreate = {"type": "Recreate"}
    assert ask_check(cluster, deployment("web", 2, 2, strategy=recreate)).verdict == "yes"
    assert ask_check(cluster, deployment("web", 3, 2, strategy=recreate)).verdict == "no"
    assert ask_check(cluster, without=("a",)).unplaced == 1


def test_a_replacement_gains_what_the_newest_pod_did():
    _, older, _ = installed(deployment("web", 2), "a", day=1)
    web, _, newer = installed(deployment("web", 2), "b", sidecar=1, day=2)
    assert ask_check([host("a"), host("b", 3), web, older, newer], without=("a",)).verdict == "no"


def test_a_workload_gains_its_pods_selector_tolerations_and_scheduler():
    taint = {"key": "team", "effect": "NoSchedule"}
    own = host("a", 3, labels={"team": "x"}, taints=[taint])
    gained = {"nodeSelector": {"team": "x"}, "tolerations": [taint]}
    cluster = [own, host("b", 8), *installed(deployment("web"), **gained)]
    assert [ask_check(cluster, deployment("web", n)).verdict for n in (3, 4)] == ["yes", "no"]
    cluster = [host("a"), *installed(deployment("web"), schedulerName="volcano")]
    assert ask_check(cluster, deployment("web", 2)).unmodelled == ["another scheduler"]


def test_others_are_marked_unless_their_own_newer_pods_were_left_alone():
    def marks(*more):
        cluster = [host("a", 16), *installed(deployment("api"), sidecar=1, day=2), *more]
        return ask_check(cluster, deployment("web", 2)).unmodelled

    assert marks() == ["injection as in Deployment/api"]
    assert marks(*installed(deployment("web"), day=1)) == ["injection as in Deployment/api"]
    assert marks(*installed(deployment("web"), day=3)) == []


def test_a_sidecar_is_a_doubt_where_the_input_lacks_the_pods_template():
    for sidecar, verdict in ((1, "maybe"), (None, "yes")):
        _, *pods = installed(deployment("web"), sidecar=sidecar)
        assert ask_check([host("a", 16), *pods], deployment("web", 2)).verdict == verdict


def test_a_default_that_a_limit_range_gave_earlier_is_no_gain():
    bare = deployment("web")
    del bare["spec"]["template"]["spec"]["containers"][0]["resources"]
    limits = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "1"}}]}
    before = installed(bare, containers=[container("app", {"cpu": 2})])
    cluster = [host("a", 4), named("LimitRange", "small", spec=limits), *before]
    assert ask_fit(cluster, bare).replicas_at_least == 2


def test_a_request_that_admission_overwrote_is_not_added_to_another():
    cluster = [
        host("a", 6),
        *installed(deployment("web"), containers=[container("app", {"cpu": 3})]),
    ]
    assert ask_check(cluster, deployment("web", 3)).verdict == "no"
    assert (
        ask_check(cluster, deployment("web", 2, 3, strategy={"type": "Recreate"})).verdict
        == "maybe"
    )


@pytest.mark.parametrize(
    ("of_namespace", "of_pod", "marks"),
    [
        (ISTIO, {}, ["injection by Istio"]),
        (ISTIO, {"sidecar.istio.io/inject": "false"}, []),
        ({"istio-injection": "disabled"}, {}, []),
        ({}, {"linkerd.io/inject": "enabled"}, ["injection by Linkerd"]),
    ],
)
def test_a_well_known_injection_is_marked(of_namespace, of_pod, marks):
    web, cluster = deployment("web"), [host("a"), namespace(of_namespace), running("x", "a")]
    web["spec"]["template"]["metadata"]["annotations"] = of_pod
    assert ask_check(cluster, web).unmodelled == ask_fit(cluster, web).unmodelled == marks


def test_running_pods_settle_a_well_known_injection_only_if_they_show_it():
    for sidecar, verdict in ((1, "yes"), (None, "maybe")):
        cluster = [host("a"), namespace(ISTIO), *installed(deployment("web"), sidecar=sidecar)]
        assert ask_check(cluster, deployment("web", 2)).verdict == verdict
    cluster = [host("a"), namespace(ISTIO), *installed(deployment("web"), sidecar=1)]
    declining = deployment("api", labels={"sidecar.istio.io/inject": "false"})
    assert ask_check(cluster, declining).verdict == "yes"


def test_pod_security_refuses_the_replacement_of_a_pod_that_is_older_than_the_label():
    web = installed(deployment("web", hostPID=True))
    for level, fate in (("privileged", "placed"), ("baseline", "refused")):
        label = namespace({"pod-security.kubernetes.io/enforce": level})
        [moved] = ask_check([host("a"), host("b"), label, *web], without=("a",)).displaced
        assert moved.fate == fate


TRAINER = deployment("trainer", requests={GPU: 1})


@pytest.mark.parametrize(
    ("others", "is_on", "gpus", "verdict"),
    [
        ([], None, 1, "maybe"),
        ([], None, 9, "no"),  # either way
        ([host("b", resources={GPU: 1})], None, 1, "yes"),  # either way
        ([], True, 1, "yes"),
        ([], False, 1, "no"),
        ([host("b", labels={"eks.amazonaws.com/nodegroup": "x"})], None, 1, "yes"),
        (installed(TRAINER, tolerations=[GIVEN_BY_THE_PLUGIN]), None, 1, "yes"),
        ([pod("waits", {GPU: 9})], None, 1, "no"),
    ],
)
def test_extended_resource_toleration(others, is_on, gpus, verdict):
    cluster = [host("a", resources={GPU: 4}, taints=[GPU_TAINT]), running("x", "a"), *others]
    config = {"admission": {"extendedResourceToleration": is_on}}
    assert asked(cluster, deployment("llm", requests={GPU: gpus}), config=config).verdict == verdict


def test_fit_gives_an_upper_bound_where_nothing_tells_of_the_plugin():
    found = ask_fit([host("a", resources={GPU: 2}, taints=[GPU_TAINT]), running("x", "a")], TRAINER)
    assert (found.replicas, found.replicas_at_least) == (2, None)
    assert found.unmodelled == ["ExtendedResourceToleration"]


@pytest.mark.parametrize(
    ("key", "is_on", "release", "verdict"),
    [
        (SELECTOR, None, deployment("web", 3), "yes"),
        (SELECTOR, None, deployment("web", 4), "maybe"),
        (SELECTOR, True, deployment("web", 4), "no"),
        (SELECTOR, False, deployment("web", 4), "yes"),
        (SELECTOR, True, deployment("web", nodeSelector={"realm": "other"}), "no"),
        (SELECTOR, True, deployment("agent", kind="DaemonSet"), "no"),  # b gets a pod all the same
        ("openshift.io/node-selector", None, deployment("web", 4), "no"),
    ],
)
def test_a_namespaces_node_selector(key, is_on, release, verdict):
    nodes = host("a", labels={"realm": "lab"}), host("b", labels={"realm": "other"})
    cluster = [*nodes, running("x", "a"), namespace(annotations={key: "realm=lab"})]
    config = {"admission": {"podNodeSelector": is_on}}
    assert asked(cluster, release, config=config).verdict == verdict


def test_gke_admits_a_critical_pod_once_the_release_brings_a_quota_for_it():
    critical = {"scopeName": "PriorityClass", "operator": "In", "values": ["system-node-critical"]}
    own = quota(
        {"pods": "9"}, name="gcp-critical-pods", scopeSelector={"matchExpressions": [critical]}
    )
    gke = own | {"metadata": {"name": "gcp-critical-pods", "namespace": "kube-system"}}
    cluster, agent = (
        [host("a"), running("x", "a")],
        deployment("a", priorityClassName=critical["values"][0]),
    )
    assert ask_check(cluster, agent).verdict == "yes"
    assert ask_check([*cluster, gke], agent).verdict == "no"
    assert ask_check([*cluster, gke], agent, own).verdict == "yes"


@pytest.mark.parametrize(
    ("key", "release", "verdict"),
    [
        ("count/deployments.apps", [deployment("web", 2), deployment("api")], "yes"),
        ("count/deployments.apps", [deployment("db"), deployment("api")], "no"),
        ("count/replicasets.apps", [deployment("db"), deployment("api")], "no"),
        ("count/replicasets.apps", [deployment("web", 1, 2), deployment("api")], "maybe"),
        ("secrets", [deployment("api"), named("Secret", "a")], "yes"),
        ("secrets", [deployment("api"), named("Secret", "a"), named("Secret", "b")], "maybe"),
    ],
)
def test_a_quota_with_room_for_one_more_object(key, release, verdict):
    cluster = [host("a", 16), *installed(deployment("web")), quota({key: "2"}, {key: "1"})]
    assert ask_check(cluster, *release).verdict == verdict


def test_none_fit_of_a_workload_that_a_quota_does_not_let_be_made():
    full = quota({"count/deployments.apps": "1"}, {"count/deployments.apps": "1"})
    cluster = [host("a"), *installed(deployment("web")), full]
    assert [ask_fit(cluster, deployment(name)).replicas for name in ("web", "api")] == [3, 0]


@pytest.mark.parametrize(("size", "replicas"), [("1Gi", 0), ("2Gi", 4), ("3Gi", 0)])
def test_a_limit_range_bounds_the_claims_that_a_pod_brings(size, replicas):
    claim = {"volumeClaimTemplate": {"spec": {"resources": {"requests": {"storage": size}}}}}
    bounds = {"type": "PersistentVolumeClaim", "min": {"storage": "2Gi"}, "max": {"storage": "2Gi"}}
    cluster = [host("a"), named("LimitRange", "claims", spec={"limits": [bounds]})]
    found = ask_fit(cluster, deployment("db", volumes=[{"name": "data", "ephemeral": claim}]))
    assert ("admission" in found.limited_nodes) == (not replicas)


@pytest.mark.parametrize(
    ("closed", "verdict"),
    [
        ({"unschedulable": True}, "yes"),
        ({"taints": [{"key": "node.kubernetes.io/disk-pressure", "effect": "NoSchedule"}]}, "yes"),
        ({"ready": False}, "no"),
    ],
)
def test_check_follows_a_toleration_to_a_closed_node_and_fit_says_that_it_does_not(closed, verdict):
    cluster = [host("a", **closed), running("x", "a")]
    tolerant = deployment("web", tolerations=[{"operator": "Exists"}])
    assert ask_check(cluster, deployment("web")).verdict == "no"
    assert ask_check(cluster, tolerant).verdict == verdict
    found = ask_fit(cluster, tolerant)
    assert (found.replicas, "cordoned node" in found.assumes[0]) == (0, verdict == "yes")


def test_fit_says_that_a_pending_pod_could_take_the_room():
    for cpu, said in ((2, True), (9, False)):
        found = ask_fit([host("a"), pod("waits", {"cpu": cpu})], deployment("web"))
        assert (found.replicas, "pending" in found.assumes[0]) == (4, said)


def test_a_service_account_that_is_missing_is_a_refusal_unless_the_release_brings_it():
    """The tests' API server has that plugin off, as nothing makes the default accounts."""
    message = 'pods "web-dry-run" is forbidden: error looking up service account default/web:'
    reply = Reply(403, message=f'{message} serviceaccount "web" not found')
    cluster, web = [host("a"), running("x", "a")], deployment("web", serviceAccountName="web")
    for brought, verdict in (("Service", "no"), ("ServiceAccount", "yes")):
        found = asked(
            cluster, web, named(brought, "web"), api_server=lambda sent: [reply] * len(sent)
        )
        assert found.verdict == verdict


@pytest.mark.parametrize(
    ("status", "message", "verdict"),
    [
        (400, 'admission webhook "a.b" denied the request: image web not found', "no"),
        (400, 'admission webhook "a.b" denied the request: configmap "web" not found', "yes"),
        (400, 'admission webhook "a.b" does not support dry run', "yes"),
        (403, "insufficient quota to match these scopes: [{PriorityClass In [x]}]", "no"),
        (403, "this proxy lets no write through", "maybe"),
        (0, "cannot reach the API server", "maybe"),
    ],
)
def test_only_admissions_own_refusal_is_a_no(status, message, verdict):
    release = deployment("web"), named("ConfigMap", "web")
    replies = [Reply(status, message=message)]
    found = asked(
        [host("a"), running("x", "a")], *release, api_server=lambda sent: replies * len(sent)
    )
    assert found.verdict == verdict


def test_a_snapshot_keeps_pod_securitys_verdict_and_nothing_that_it_rests_on():
    volumes = [{"name": "v", "hostPath": {"path": "/hunter2"}}]
    label = namespace({"pod-security.kubernetes.io/enforce": "baseline"}, {"note": "hunter2"})
    cluster = [host("a"), host("b"), label, *installed(deployment("web", volumes=volumes))]
    _, snapshot = invoke("snapshot", "--from", "-", stdin=json.dumps(listing(cluster)))
    assert "hunter2" not in snapshot
    code, answer = invoke("check", "--from", "-", "--without", "a", "-o", "json", stdin=snapshot)
    assert code == 1 and "hostPath volumes" in answer
