"""Releases whose workloads run already, worked by hand."""

import pytest

from tests.scheduling.asking import (
    ZONE,
    ask_check,
    deployment,
    host,
    quota,
    running,
    template,
    workload,
)
from tests.support.volume_objects import storage_class, volume_claim

FULL = [host("a", 4), *(running(f"web-{index}", "a", 2) for index in range(2))]


@pytest.mark.parametrize(
    ("strategy", "cpu", "verdict"),
    [
        (None, 2, "no"),  # 25% of 2 rounds down to none, and no third pod fits
        ({"rollingUpdate": {"maxUnavailable": 1}}, 2, "yes"),
        ({"rollingUpdate": {"maxUnavailable": 1}}, 1, "yes"),
        ({"type": "Recreate"}, 2, "yes"),
        ({"type": "Recreate"}, 3, "no"),
    ],
)
def test_an_upgrade_takes_the_room_of_its_old_pods(strategy, cpu, verdict):
    assert ask_check(FULL, deployment("web", 2, cpu, strategy=strategy)).verdict == verdict


def test_a_rollout_needs_room_and_quota_for_one_more():
    upgrade = deployment("web", 2, 2)
    assert ask_check([*FULL, host("b", 2)], upgrade).verdict == "yes"
    found = ask_check([*FULL, host("b", 2), quota({"pods": "2"}, {"pods": "2"})], upgrade)
    assert found.verdict == "no"
    assert "exceeded quota: team" in found.workloads[0].reasons[0]


def pods(app, number, cpu=1, on="a", **more):
    return [running(f"{app}-{index}", on, cpu, **more) for index in range(number)]


def cores(hard, used):
    return quota({"requests.cpu": str(hard)}, {"requests.cpu": str(used)})


def with_spec(manifest, **more):
    return manifest | {"spec": manifest["spec"] | more}


@pytest.mark.parametrize(
    ("old", "new", "hard", "verdict"),
    [
        # Three pods grow from 1 to 2 cores: 3, 5, 4, 6, 5, 7, 6.
        ((3, 1), (3, 2), 6, "no"),
        ((3, 1), (3, 2), 7, "yes"),
        # They shrink: 6, 7, 5, 6, 4, 5, 3.
        ((3, 2), (3, 1), 6, "no"),
        ((3, 2), (3, 1), 7, "yes"),
        # Two of three go at once, and the last waits for the new one: 3, 1, 4, 3.
        ((3, 1), (1, 3), 3, "no"),
        ((3, 1), (1, 3), 4, "yes"),
    ],
)
def test_a_rollout_needs_quota_at_every_step(old, new, hard, verdict):
    objects = [host("a", 64), *pods("web", *old), cores(hard, old[0] * old[1])]
    found = ask_check(objects, deployment("web", *new))
    assert found.verdict == verdict
    assert all("stalls" in reason for reason in found.workloads[0].reasons)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("kind", "cpu", "hard", "verdict"),
    [
        ("StatefulSet", 1, 4, "maybe"),  # only while the other has ended a pod
        ("Deployment", 1, 4, "no"),  # each waits for the other
        ("Deployment", 1, 5, "yes"),
        ("StatefulSet", 2, 6, "maybe"),  # only before the other has grown
        ("StatefulSet", 2, 7, "yes"),
    ],
)
def test_rollouts_share_a_quota_whatever_their_order_in_the_input(kind, cpu, hard, verdict, order):
    other = pods("db", 2, owner="ReplicaSet" if kind == "Deployment" else kind)
    objects = [host("a", 64), *pods("web", 2), *other, cores(hard, 4)]
    found = ask_check(
        objects, *[deployment("web", 2), deployment("db", 2, cpu, kind=kind)][::order]
    )
    assert found.verdict == verdict
    assert any("quota" in each for each in found.depends_on) == (verdict == "maybe")


@pytest.mark.parametrize(("cpu", "verdict"), [(1, "yes"), (2, "no")])
def test_without_replicas_an_upgrade_keeps_those_that_run(cpu, verdict):
    """A quarter of six may go first, so the full node is no obstacle."""
    found = ask_check([host("a", 6), *pods("web", 6)], deployment("web", None, cpu))
    assert (found.verdict, found.pods) == (verdict, 6)
    assert ask_check([host("a", 6)], deployment("web", None, cpu)).pods == 1


def test_a_replica_set_keeps_its_pods_and_makes_only_those_that_it_lacks():
    own = pods("db", 2, 3)
    for each in own:
        each["metadata"]["ownerReferences"][0]["name"] = "db"
    grown = deployment("db", 3, 1, kind="ReplicaSet")
    found = [ask_check([host("a", cpu), *own], grown) for cpu in (6, 7)]
    assert [(each.verdict, each.pods) for each in found] == [("no", 1), ("yes", 1)]
    lost = ask_check([host("a", 6), host("b", 3), *own], grown, without=("a",))
    assert (lost.verdict, lost.pods) == ("yes", 3)


@pytest.mark.parametrize(("partition", "verdict", "made"), [(2, "yes", 1), (1, "no", 2)])
def test_a_stateful_set_keeps_the_pods_below_its_partition(partition, verdict, made):
    update = {"rollingUpdate": {"partition": partition}}
    grown = with_spec(deployment("db", 3, 2, kind="StatefulSet"), updateStrategy=update)
    found = ask_check([host("a", 4), *pods("db", 3, owner="StatefulSet")], grown)
    assert (found.verdict, found.pods) == (verdict, made)


def ray_pods(cluster):
    """A head of 1 core and two workers of 4."""
    made = []
    for name, group, cpu in ("h", "headgroup", 1), ("w0", "g", 4), ("w1", "g", 4):
        made.append(running(name, "a", cpu, app=cluster, owner="RayCluster"))
        labels = {"ray.io/cluster": cluster, "ray.io/group": group, "ray.io/is-ray-node": "yes"}
        made[-1]["metadata"]["labels"] |= labels
    return made


RAY = {
    "headGroupSpec": {"template": template("head")},
    "workerGroupSpecs": [{"groupName": "g", "replicas": 4, "template": template("worker", 2)}],
}


@pytest.mark.parametrize(
    ("kind", "strategy", "made", "needed"),
    [
        ("RayCluster", None, 2, 9 + 4),
        ("RayCluster", "Recreate", 5, 9),
        ("RayService", None, 5, 9 + 9),
        ("RayService", "None", 2, 9 + 4),
    ],
)
def test_ray_keeps_its_pods_as_its_strategy_says(kind, strategy, made, needed):
    spec = RAY if kind == "RayCluster" else {"rayClusterConfig": RAY}
    upgrade = workload(kind, "r", spec | {"upgradeStrategy": {"type": strategy}}, "ray.io/v1")
    old = ray_pods("r" if kind == "RayCluster" else "r-x7k2p")
    found = [ask_check([host("a", cpu), *old], upgrade) for cpu in (needed, needed - 1)]
    assert [(each.verdict, each.pods) for each in found] == [("yes", made), ("no", made)]


def hook(name, when, cpu):
    job = workload("Job", name, {"template": template(name, cpu)}, "batch/v1")
    job["metadata"]["annotations"] = {"helm.sh/hook": when}
    return job


def test_a_hook_that_runs_first_has_only_the_room_that_is_free_now():
    smaller = deployment("web", 2, strategy={"type": "Recreate"})
    release = hook("migrate", "pre-upgrade", 2), smaller
    found = ask_check([host("a", 4), *pods("web", 4)], *release, add_like=(("a", None),))
    assert (found.verdict, found.pods, found.nodes_to_add) == ("no", 3, 1)
    assert {each.name: each.unplaced for each in found.workloads} == {"migrate": 1, "web": 0}


@pytest.mark.parametrize(
    ("when", "replicas", "verdict"),
    [("pre-install", 4, "yes"), ("post-install", 2, "yes"), ("post-install", 3, "no")],
)
def test_hooks_run_one_after_another(when, replicas, verdict):
    hooks = hook("first", when, 2), hook("second", when, 2)
    found = ask_check([host("a", 4)], *hooks, deployment("web", replicas))
    assert (found.verdict, found.pods) == (verdict, replicas + 2)
    assert sum(each.pods for each in found.placement) == found.pods - found.unplaced


@pytest.mark.parametrize("when", ["pre-install", "post-install", "pre-install,post-upgrade"])
def test_hooks_with_one_generate_name_are_each_counted_once(when):
    hooks = hook("", when, 1), hook("", when, 5)
    for each in hooks:
        each["metadata"]["generateName"] = "migrate-"
    found = ask_check([host("a", 4)], *hooks)
    assert [(each.pods, each.unplaced) for each in found.workloads] == [(1, 0), (1, 1)]


def test_within_leaves_a_stateful_set_held_to_its_volumes():
    claim = volume_claim("data-db-0", "fast", "1Gi")
    claim["metadata"]["annotations"] = {"volume.kubernetes.io/selected-node": "a"}
    objects = [host("a", 2, "1"), host("b", 16, "2"), storage_class("fast"), claim]
    claims = [{"metadata": {"name": "data"}, "spec": claim["spec"]}]
    grown = with_spec(deployment("db", 1, 4, kind="StatefulSet"), volumeClaimTemplates=claims)
    assert ask_check(objects, grown, within=ZONE).verdict == "no"
    assert ask_check(objects[:-1], grown, within=ZONE).verdict == "yes"
