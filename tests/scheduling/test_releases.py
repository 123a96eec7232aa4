"""What a release changes, its autoscalers, hooks and shared disks, worked by hand."""

from copy import deepcopy
from dataclasses import replace

import pytest

from exporter.core.model.records import Kind
from exporter.core.simulation.scenarios.changes import Changes
from exporter.queries.check import check
from tests.scheduling.asking import (
    HOST,
    ask_check,
    beside,
    deployment,
    host,
    release_of,
    report_of,
    running,
    spread,
    template,
    term,
    workload,
)
from tests.support.objects import volume
from tests.support.volume_objects import CSI, csi_driver, mounts, storage_class, volume_claim


def replica(name, on, cpu=1, revision="5d9c", **more):
    made = running(name, on, cpu, **more)
    metadata = made["metadata"]
    metadata["labels"]["pod-template-hash"] = revision
    metadata["ownerReferences"][0]["name"] = f"{metadata['labels']['app']}-{revision}"
    return made


def with_spec(manifest, **more):
    spec = {key: each for key, each in (manifest["spec"] | more).items() if each is not None}
    return manifest | {"spec": spec}


def annotated(manifest, annotations):
    return manifest | {"metadata": manifest["metadata"] | {"annotations": annotations}}


def outcome(found):
    return found.verdict, found.workloads[0].change, found.pods


WEB = deployment("web", 2)
FULL = [host("a", 2), WEB, replica("web-0", "a"), replica("web-1", "a")]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (WEB, ("yes", "unchanged", 0)),
        (with_spec(WEB, replicas=None), ("yes", "unchanged", 0)),
        (deployment("web", 1), ("yes", "scaled", 0)),
        (deployment("web", 3), ("no", "scaled", 1)),
        (deployment("web", 2, labels={"version": "2"}), ("no", "rollout", 2)),
        (deployment("api", 1), ("no", "new", 1)),
    ],
)
def test_only_what_changes_needs_room(given, expected):
    assert outcome(ask_check(FULL, given)) == expected


def test_a_manifest_that_restarts_its_workload_is_a_rollout():
    def restarted(at):
        made = deepcopy(WEB)
        annotations = {"kubectl.kubernetes.io/restartedAt": at}
        made["spec"]["template"]["metadata"]["annotations"] = annotations
        return made

    cluster = [FULL[0], restarted("monday"), *FULL[2:]]
    found = [ask_check(cluster, each) for each in (WEB, restarted("monday"), restarted("friday"))]
    assert [each.workloads[0].change for each in found] == ["unchanged", "unchanged", "rollout"]


def test_without_its_object_a_workload_counts_as_changed_and_the_answer_says_so():
    found = ask_check([each for each in FULL if each is not WEB], WEB)
    assert outcome(found) == ("no", "rollout", 2)
    assert "Deployment/default/web" in found.assumes[0]


def test_an_unchanged_workload_that_stays_short_of_pods_is_a_no():
    three = deployment("web", 3)
    cluster = [FULL[0], three, *FULL[2:], replica("web-2", None)]
    assert outcome(ask_check(cluster, three)) == ("no", "unchanged", 1)


def test_a_status_that_is_behind_its_spec_tells_nothing_of_the_pods():
    behind = WEB | {
        "metadata": {"name": "web", "generation": 2},
        "status": {"observedGeneration": 1},
    }
    assert ask_check([FULL[0], behind, *FULL[2:]], WEB).workloads[0].change == "rollout"


@pytest.mark.parametrize("kind", [Kind.DEPLOYMENTS, Kind.AUTOSCALERS])
def test_a_kind_that_cannot_be_read_now_may_hide_a_change(kind):
    report = replace(report_of(FULL), unread=frozenset({kind}))
    found = check(report, release_of(report, [WEB]), Changes())
    assert (found.verdict, found.unmodelled) == ("maybe", [f"unread {kind}"])


def test_new_replicas_spread_together_with_those_of_their_revision():
    rule = spread("web", HOST, matchLabelKeys=["pod-template-hash"])
    two, three = (deployment("web", n, topologySpreadConstraints=[rule]) for n in (2, 3))
    # Only a has room, and it has two more than b already.
    cluster = [host("a", 4), host("b", 0), two, *FULL[2:]]
    assert outcome(ask_check(cluster, three)) == ("no", "scaled", 1)


def test_an_evicted_pod_is_replaced_from_its_owners_template_and_passes_admission():
    def drained(owner):
        cluster = [host("a"), host("b", 2), owner, replica("web-0", "a", 2)]
        return ask_check(cluster, without=("a",))

    assert drained(deployment("web", 1, 3)).verdict == "no"  # the pod was shrunk in place
    assert drained(deployment("other", 1, 3)).verdict == "yes"
    refused = drained(deployment("web", 1, 2, priorityClassName="gone"))
    assert refused.workloads[0].reasons == ["PriorityClass 'gone' not found"]


def horizontal(least, most, **metadata):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "web"}}
    spec |= {"minReplicas": least, "maxReplicas": most}
    made = workload("HorizontalPodAutoscaler", "web", spec, "autoscaling/v2")
    return made | {"metadata": made["metadata"] | metadata}


def scaled(**spec):
    spec["scaleTargetRef"] = {"name": "web"}
    return workload("ScaledObject", "web", spec, "keda.sh/v1alpha1")


OF_KEDA = horizontal(5, 9, ownerReferences=[{"kind": "ScaledObject", "controller": True}])
HELD = annotated(scaled(minReplicaCount=3), {"autoscaling.keda.sh/paused-replicas": "2"})
PAUSED = annotated(scaled(minReplicaCount=3), {"autoscaling.keda.sh/paused": "true"})


@pytest.mark.parametrize(
    ("stated", "in_cluster", "in_release", "pods", "at_max"),
    [
        (None, [], [horizontal(3, 6)], 3, 6),
        (1, [horizontal(3, 6)], [], 3, 6),
        (8, [horizontal(3, 6)], [], 6, 6),
        (0, [horizontal(3, 6)], [], 0, 6),
        (1, [horizontal(3, 6)], [horizontal(2, 4)], 2, 4),
        (0, [], [scaled(minReplicaCount=3)], 3, 100),
        (0, [], [scaled(minReplicaCount=3, idleReplicaCount=0)], 0, 100),
        (1, [OF_KEDA], [], 5, 9),
        (1, [OF_KEDA], [scaled(minReplicaCount=2, maxReplicaCount=4)], 2, 4),
        (1, [HELD], [], 2, 2),
        (1, [PAUSED], [], 1, 1),
    ],
)
def test_an_autoscaler_bounds_the_replicas(stated, in_cluster, in_release, pods, at_max):
    report = report_of([host("a", 128), *in_cluster])
    release = release_of(report, [with_spec(WEB, replicas=stated), *in_release])
    found = [check(report, release, Changes(), at_max=each).pods for each in (False, True)]
    assert found == [pods, at_max]


def hook(when, cpu=1, key="helm.sh/hook", **spec):
    job = workload("Job", "migrate", {"template": template("migrate", cpu, **spec)}, "batch/v1")
    return annotated(job, {key: when})


def account(annotations=None):
    metadata = {"name": "shop", "annotations": annotations}
    return {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}


INSTALL, UPGRADE = [host("a", 4)], [host("a", 4), *FULL[1:]]
EARLY = {"helm.sh/hook": "pre-install"}


@pytest.mark.parametrize(
    ("cluster", "when", "annotations", "verdict"),
    [
        (INSTALL, "pre-install", None, "no"),
        (INSTALL, "pre-install", EARLY, "yes"),
        (INSTALL, "pre-install", EARLY | {"helm.sh/hook-weight": "1"}, "no"),
        (INSTALL, "post-install,pre-upgrade", None, "yes"),
        (UPGRADE, "pre-install,pre-upgrade", None, "yes"),
    ],
)
def test_a_first_hook_cannot_use_what_helm_makes_after_it(cluster, when, annotations, verdict):
    found = ask_check(cluster, WEB, hook(when, serviceAccountName="shop"), account(annotations))
    assert found.verdict == verdict
    assert ("ServiceAccount shop" in (found.workloads[1].stalls or "")) == (verdict == "no")


def test_a_hook_may_bring_its_own_claim():
    claim, job = volume_claim("data", "fast"), hook("pre-upgrade", volumes=mounts("data"))
    cluster = [*UPGRADE, storage_class("fast")]
    assert ask_check(cluster, WEB, job, claim).verdict == "no"
    own = annotated(claim, {"helm.sh/hook": "pre-upgrade"})
    assert ask_check(cluster, WEB, job, own).verdict == "yes"


@pytest.mark.parametrize(
    ("job", "verdict"),
    [
        (hook("pre-upgrade", 3), "no"),
        (hook("pre-install", 3), "maybe"),  # Helm skips it, and Argo CD does not
        (hook("PreSync", 3, "argocd.argoproj.io/hook"), "no"),
        (hook("SyncFail", 3, "argocd.argoproj.io/hook"), "yes"),
    ],
)
def test_a_hook_without_room_stops_an_upgrade_if_it_runs(job, verdict):
    assert ask_check(UPGRADE, WEB, job).verdict == verdict


def disk(mode="ReadWriteOnce"):
    csi = {"driver": CSI, "volumeHandle": "h"}
    made = volume("pv", "fast", "1Gi", "Bound", accessModes=[mode], csi=csi)
    return [made, volume_claim("data", "fast", bound_to="pv", mode=mode)]


HOLDER = replica("web-0", "a", volumes=mounts("data"))
UNATTACHED = with_spec(csi_driver(capacity=False), attachRequired=False)
TOGETHER = beside(term("web", HOST))


@pytest.mark.parametrize(
    ("cluster", "replicas", "more", "verdict"),
    [
        ([*disk(), HOLDER], 1, {}, "maybe"),
        ([*disk(), HOLDER], 1, {"strategy": {"type": "Recreate"}}, "yes"),
        ([*disk(), HOLDER], 1, {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}, "yes"),
        ([*disk(), HOLDER], 1, {"nodeSelector": {HOST: "a"}}, "yes"),
        ([*disk(), HOLDER], 1, {"affinity": TOGETHER}, "yes"),
        ([*disk(), HOLDER, UNATTACHED], 1, {}, "yes"),
        ([*disk("ReadWriteMany"), HOLDER], 1, {}, "yes"),
        (disk(), 1, {}, "yes"),
        (disk(), 2, {}, "maybe"),
    ],
)
def test_a_read_write_once_disk_serves_one_node_at_a_time(cluster, replicas, more, verdict):
    given = deployment("web", replicas, volumes=mounts("data"), **more)
    found = ask_check([host("a"), host("b"), *cluster], given)
    assert found.verdict == verdict
    if verdict == "maybe":  # the scheduler prefers the emptier node
        assert found.replays.placed == 0
        assert "ReadWriteOnce disk of the claim data" in found.workloads[0].stalls
