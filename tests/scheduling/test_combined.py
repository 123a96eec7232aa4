"""Releases, drains, rolls, hooks, autoscalers and quotas together, worked by hand."""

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
from tests.scheduling.test_disruptions import budget, pool
from tests.scheduling.test_releases import annotated, horizontal, replica, with_spec
from tests.scheduling.test_scale_up import karpenter
from tests.support.exporter import run
from tests.support.volume_objects import claim_spec, storage_class

ROLL = {"roll": ("pool=p",)}
AGENT = [deployment("agent", kind="DaemonSet"), running("agent-a", "a", owner="DaemonSet")]


def web(nodes):
    return [deployment("web", len(nodes)), *(replica(f"web-{n}", on) for n, on in enumerate(nodes))]


def job(**spec):
    return workload(
        "Job", "job", {"template": template("job", restartPolicy="Never")} | spec, "batch/v1"
    )


def cores(hard, used):
    return quota({"requests.cpu": str(hard)}, {"requests.cpu": str(used)})


@pytest.mark.parametrize(("replicas", "verdict"), [(1, "no"), (2, "yes")])
def test_a_release_that_frees_a_budget_does_so_with_an_early_hook_too(replicas, verdict):
    objects = [*pool("abc"), *web("a"), budget("web", minAvailable=1)]
    hook = annotated(job(), {"helm.sh/hook": "pre-upgrade"})
    assert ask_check(objects, deployment("web", replicas), hook, without=("a",)).verdict == verdict


@pytest.mark.parametrize(("cpu", "verdict"), [(2, "no"), (3, "yes")])
def test_an_autoscaler_alone_scales_the_workload_that_runs(cpu, verdict):
    assert ask_check([host("a", cpu), *web("aa")], horizontal(3, 5)).verdict == verdict


def test_at_max_needs_a_manifest():
    done = run("check", "--demo", "--without", "h100-5", "--at-max")
    assert (done.returncode, "needs -f" in done.stderr) == (2, True)


DISK = [{"metadata": {"name": "data"}, "spec": claim_spec("disk")}]


@pytest.mark.parametrize(
    ("manifest", "verdict"),
    [
        (deployment("web"), "yes"),
        (running("bare", None, owner=None), "maybe"),  # it is lost if the roll comes after it
        (job(backoffLimit=0), "maybe"),
        (with_spec(deployment("db", kind="StatefulSet"), volumeClaimTemplates=DISK), "maybe"),
    ],
)
def test_a_roll_may_reach_the_pods_of_the_release(manifest, verdict):
    nodes = [host(name, 4, name, labels={"pool": "p"}) for name in "ab"]
    assert ask_check([*nodes, storage_class("disk")], manifest, **ROLL).verdict == verdict


def test_a_group_keeps_its_domain_while_a_roll_replaces_the_nodes():
    nodes = [host(zone + n, 2, zone, labels={"pool": "p"}) for zone in "xy" for n in "12"]
    found = ask_check(nodes, deployment("web", 2), within=ZONE, **ROLL)
    assert (found.unplaced, sum(row.pods for row in found.placement)) == (0, 2)


@pytest.mark.parametrize(("hard", "verdict"), [(6, "no"), (7, "yes")])
def test_the_daemon_pods_of_an_added_node_use_quota(hard, verdict):
    objects = [host("a", 4), *AGENT, cores(hard, 1)]
    assert ask_check(objects, deployment("web", 5), add_like=(("a", 1),)).verdict == verdict


@pytest.mark.parametrize(("hard", "placed"), [(6, 0), (7, 20)])
def test_the_daemon_pods_of_an_autoscalers_node_use_quota(hard, placed):
    """4 cores are in use. The first pod and its node's agent take 2 before the second is made."""
    found = ask_check([*karpenter(), cores(hard, 4)], deployment("db", 2, kind="StatefulSet"))
    assert (found.verdict, found.replays.placed) == ("maybe", placed)
    assert any("exceeded quota" in each for each in found.workloads[0].reasons) == (not placed)


@pytest.mark.parametrize(("hard", "verdict"), [(2, "maybe"), (3, "yes")])
def test_the_daemon_pods_of_a_surge_node_use_quota(hard, verdict):
    objects = [*pool("a"), *AGENT, *web("a"), cores(hard, 2)]
    assert ask_check(objects, max_surge=1, **ROLL).verdict == verdict
