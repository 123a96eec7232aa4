"""Upgrades beside dead nodes, pending and terminating pods and tight quotas, worked by hand."""

import pytest

from tests.cluster.proofs.untidy import UNREACHABLE
from tests.scheduling.asking import ask_check, deployment, host, quota, running, workload
from tests.scheduling.test_upgrades import cores, pods, with_spec
from tests.support.objects import deleted

DEAD = host("dead", ready=False, taints=UNREACHABLE)
EVERYWHERE = [{"operator": "Exists"}]
SURGE = {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}


def daemon_set(cpu=1, update=None, name="logs", **more):
    manifest = deployment(name, cpu=cpu, kind="DaemonSet", **more)
    return with_spec(manifest, updateStrategy=update or {})


def daemons(*nodes, cpu=1, name="logs"):
    return [running(f"{name}-{each}", each, cpu, owner="DaemonSet") for each in nodes]


def stateful_set(replicas, cpu=1, **spec):
    return with_spec(deployment("db", replicas, cpu, kind="StatefulSet"), **spec)


@pytest.mark.parametrize(
    ("update", "verdict"), [(None, "no"), (SURGE, "yes"), ({"type": "OnDelete"}, "yes")]
)
def test_a_dead_node_uses_up_only_max_unavailable(update, verdict):
    objects = [host("a"), DEAD, *daemons("a", "dead")]
    assert ask_check(objects, daemon_set(1, update, tolerations=EVERYWHERE)).verdict == verdict


@pytest.mark.parametrize(("hard", "verdict"), [(1, "no"), (2, "maybe"), (3, "yes")])
def test_a_daemon_sets_pod_for_a_dead_node_may_take_the_quota_of_another(hard, verdict):
    objects = [host("a"), host("b"), DEAD, cores(hard, 0)]
    found = ask_check(objects, daemon_set(tolerations=EVERYWHERE))
    assert (found.verdict, found.pods) == (verdict, 2)


@pytest.mark.parametrize(("hard", "verdict"), [(2, "maybe"), (3, "yes")])
def test_a_daemon_sets_pod_on_a_tainted_node_may_be_the_last_to_go(hard, verdict):
    tainted = host("b", taints=[{"key": "reserved", "effect": "NoSchedule"}])
    objects = [host("a"), tainted, *daemons("a", "b"), cores(hard, 2)]
    assert ask_check(objects, daemon_set(2)).verdict == verdict


@pytest.mark.parametrize(("hard", "verdict"), [(4, "no"), (5, "yes")])
def test_a_daemon_set_updates_nothing_while_a_pod_is_refused(hard, verdict):
    objects = [*map(host, "abc"), *daemons("a", "b", cpu=2), cores(hard, 4)]
    upgrade = daemon_set(1, {"rollingUpdate": {"maxUnavailable": 3}})
    assert ask_check(objects, upgrade).verdict == verdict


@pytest.mark.parametrize(("cpu", "verdict"), [(2, "maybe"), (3, "yes")])
def test_another_daemon_set_may_take_the_room_of_a_surge(cpu, verdict):
    release = daemon_set(1, SURGE), daemon_set(name="metrics")
    assert ask_check([host("a", cpu), *daemons("a")], *release).verdict == verdict


@pytest.mark.parametrize(("cpu", "verdict"), [(6, "no"), (7, "yes")])
def test_a_pod_below_the_partition_is_made_from_the_old_template(cpu, verdict):
    upgrade = stateful_set(3, updateStrategy={"rollingUpdate": {"partition": 2}})
    objects = [host("a", cpu), *pods("db", 1, 3, owner="StatefulSet")]
    assert ask_check(objects, upgrade).verdict == verdict


def test_a_pending_pod_below_the_partition_leaves_the_set_short():
    update = {"rollingUpdate": {"partition": 1}}
    upgrade = stateful_set(2, podManagementPolicy="Parallel", updateStrategy=update)
    found = ask_check([host("a"), running("db-0", None, 9, owner="StatefulSet")], upgrade)
    assert found.verdict == "no"
    assert "lower the partition" in found.workloads[0].stalls


def test_a_parallel_stateful_set_deletes_nothing_while_a_pod_is_refused():
    moved = stateful_set(2, podManagementPolicy="Parallel", ordinals={"start": 1})
    objects = [host("a"), *pods("db", 2, owner="StatefulSet")]
    assert ask_check([*objects, cores(2, 2)], moved).verdict == "no"
    assert ask_check([*objects, cores(3, 2)], moved).verdict == "yes"


def test_a_pending_pod_that_holds_up_a_stateful_set_may_get_the_room_of_others():
    waiting, other = running("db-0", None, 2, owner="StatefulSet"), running("web-0", "a", 3)
    smaller = deployment("web", 1, 1, strategy={"type": "Recreate"})
    assert ask_check([host("a"), waiting, other], stateful_set(1)).verdict == "no"
    assert ask_check([host("a"), waiting, deleted(other)], stateful_set(1)).verdict == "maybe"
    assert ask_check([host("a"), waiting, other], stateful_set(1), smaller).verdict == "maybe"


@pytest.mark.parametrize("used", [1, 2])
@pytest.mark.parametrize("on", ["a", "dead"])
@pytest.mark.parametrize(("hard", "verdict"), [(1, "no"), (2, "yes")])
def test_a_terminating_pod_gives_its_quota_back_once(used, on, hard, verdict):
    """Past its grace period the status no longer counts it, even if it never ends."""
    own = running("web-0", "a"), deleted(running("web-1", on))
    objects = [host("a"), DEAD, *own, cores(hard, used)]
    assert ask_check(objects, deployment("web", 1)).verdict == verdict


@pytest.mark.parametrize(("key", "verdict"), [("pods", "yes"), ("count/pods", "no")])
def test_a_pod_on_a_dead_node_stays_only_in_the_count_of_objects(key, verdict):
    objects = [host("a"), DEAD, running("web-0", "dead"), quota({key: "1"}, {key: "1"})]
    upgrade = deployment("web", 1, strategy={"rollingUpdate": {"maxUnavailable": 1}})
    assert ask_check(objects, upgrade).verdict == verdict


def autoscaler(kind):
    target = {"apiVersion": "apps/v1", "kind": kind, "name": "web"}
    limits = {"scaleTargetRef": target, "minReplicas": 3, "maxReplicas": 5}
    return workload("HorizontalPodAutoscaler", "web", limits, "autoscaling/v2")


def of(manifest, *own):
    """The running object, and its pods with their revision."""
    for each in own:
        each["metadata"]["labels"]["pod-template-hash"] = "5d9c"
    status = {"observedGeneration": 1, "replicas": len(own), "updatedReplicas": len(own)}
    metadata = manifest["metadata"] | {"namespace": "default", "generation": 1}
    return [manifest | {"metadata": metadata, "status": status}, *own]


@pytest.mark.parametrize(("hard", "verdict"), [(2, "maybe"), (3, "yes")])
def test_a_neighbour_that_was_refused_a_pod_may_take_the_quota_that_comes_free(hard, verdict):
    other = of(deployment("other", 2), running("other-0", "a"))
    objects = [host("a", 64), *other, running("web-0", "a"), cores(hard, 2)]
    found = ask_check(objects, deployment("web", 1, strategy={"type": "Recreate"}))
    assert found.verdict == verdict
    assert found.replays is None or found.replays.placed < found.replays.run


@pytest.mark.parametrize(("cpu", "verdict"), [(3, "maybe"), (4, "yes")])
def test_a_pod_that_has_yet_to_leave_a_dead_node_may_take_the_room(cpu, verdict):
    other = of(deployment("other", 1, 2), running("other-0", "dead", 2))
    assert ask_check([host("a", cpu), DEAD, *other], deployment("web", 1, 2)).verdict == verdict


@pytest.mark.parametrize(("size", "verdict"), [(1, "maybe"), (9, "yes")])
def test_an_ordered_neighbour_goes_on_only_if_its_next_pod_has_room(size, verdict):
    other = of(stateful_set(4, size), running("db-0", None, size, owner="StatefulSet"))
    objects = [host("a", 8), *other, cores(size + 3, size)]
    assert ask_check(objects, deployment("web", 2)).verdict == verdict


@pytest.mark.parametrize(("replicas", "verdict"), [(2, "maybe"), (3, "no")])
def test_a_pod_that_is_pending_already_needs_no_quota(replicas, verdict):
    web = of(deployment("web", 2), running("web-0", "a"), running("web-1", None))
    objects = [host("a", 3), *web, deleted(running("gone", "a", 2)), cores(1, 4)]
    found = ask_check(objects, deployment("web", replicas))
    assert found.verdict == verdict
    assert verdict == "no" or found.replays.placed == found.replays.run


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
@pytest.mark.parametrize(("stated", "verdict"), [(1, "no"), (3, "yes"), (None, "yes")])
def test_replicas_below_an_autoscalers_minimum_cost_their_pods(kind, stated, verdict):
    """They are deleted at once, and made again only later: here, with no node to go to."""
    owner = "ReplicaSet" if kind == "Deployment" else kind
    web = of(deployment("web", 3, kind=kind), *pods("web", 3, owner=owner))
    release = deployment("web", stated, kind=kind), autoscaler(kind)
    assert ask_check([host("a", unschedulable=True), *web], *release).verdict == verdict
    assert ask_check([host("a", 5), *web], *release).verdict == "yes"


def test_a_rollout_may_end_before_its_autoscaler_has_raised_the_replicas():
    """At 1 replica it needs 2 cores, and then 3. At 3 it would need 4."""
    objects = [host("a", 64), *pods("web", 3), cores(3, 3)]
    assert ask_check(objects, deployment("web", 1), autoscaler("Deployment")).verdict == "maybe"
    assert ask_check(objects, deployment("web", 3), autoscaler("Deployment")).verdict == "no"


def test_the_quota_of_a_pod_on_a_dead_node_comes_free_unless_it_is_never_evicted():
    for tolerations, verdict in ([], "maybe"), (EVERYWHERE, "no"):
        bare = running("bare", "dead", owner=None, tolerations=tolerations)
        assert ask_check([host("a"), DEAD, bare, cores(1, 1)], deployment("web")).verdict == verdict


def test_a_pod_that_tolerates_a_dead_node_may_be_sent_there_and_stays():
    web = deployment("web", tolerations=EVERYWHERE)
    found = ask_check([host("a"), DEAD], web)
    assert (found.verdict, found.unmodelled) == ("maybe", ["tolerates a dead node"])
    found = ask_check(
        [host("a"), DEAD, *of(web, running("web-0", "dead", tolerations=EVERYWHERE))], web
    )
    assert found.verdict == "no"
    assert found.workloads[0].stalls.startswith("web-0 is never evicted from the dead node")
