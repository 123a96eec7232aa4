"""What seeded trials do not reach: unread kinds, hostile pods, and a cluster that changes."""

import json

import pytest

from exporter.core.model.records import Kind
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios.changes import Changes
from exporter.queries.check import check
from exporter.queries.pending import pending
from exporter.sources.kinds import KINDS
from tests.core.model import Model, by
from tests.scheduling.asking import (
    HOST,
    ZONE,
    apart,
    ask_check,
    ask_fit,
    beside,
    deployment,
    host,
    quota,
    release_of,
    report_of,
    running,
    spread,
    template,
    term,
    workload,
)
from tests.support.volume_objects import mounts, storage_class, volume_claim

FULL = [host("a", 4), running("old-0", "a", 4)]
TAINTED = [host("a", 4, taints=[{"key": "gpu", "effect": "NoSchedule"}])]
TEAM = {"namespaceSelector": {"matchLabels": {"team": "db"}}}


@pytest.mark.parametrize(
    ("objects", "unread", "spec"),
    [
        (FULL, Kind.PRIORITY_CLASSES, {"priorityClassName": "high"}),
        (FULL, None, {"schedulerName": "volcano"}),
        (TAINTED, Kind.RUNTIME_CLASSES, {"runtimeClassName": "nvidia"}),
        (
            [host("a", 4), running("db-0", "a")],
            Kind.NAMESPACES,
            {"affinity": beside(term("db", HOST, **TEAM))},
        ),
    ],
)
def test_a_no_holds_whatever_is_not_modelled(objects, unread, spec):
    model = Model(*objects)
    if unread:
        model.store.forget(KINDS[unread]).commit()
        model.store.set_unread(frozenset({unread}))
    report = model.inventory.report()

    def verdict(cpu):
        return check(report, release_of(report, [deployment("web", 1, cpu, **spec)]), Changes())

    assert (verdict(1).verdict, verdict(5).verdict) == ("maybe", "no")


def test_a_rollout_that_may_evict_others_is_not_said_to_stall():
    objects = [host("a", 4), running("web-0", "a", 1), running("old-0", "a", 3)]
    assert ask_check(objects, deployment("web")).verdict == "no"
    assert ask_check(objects, deployment("web", schedulerName="volcano")).verdict == "maybe"


def test_a_lost_pod_with_an_unreadable_request_is_never_a_yes():
    damaged = running("web-0", "a")
    damaged["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "much"
    found = ask_check([host("a"), host("b"), damaged], without=("a",))
    assert (found.verdict, found.unmodelled) == ("maybe", ["unreadable requests"])


@pytest.mark.parametrize(("size", "verdict"), [("5Gi", "yes"), ("6Gi", "no")])
def test_a_quota_that_refuses_a_claim_of_the_input_refuses_its_pods(size, verdict):
    storage = quota({"requests.storage": "10Gi"}, {"requests.storage": "5Gi"})
    claim = volume_claim("data", "fast", size)
    del claim["status"]
    web = deployment("web", volumes=mounts("data"))
    assert ask_check([host("a"), storage_class("fast"), storage], claim, web).verdict == verdict


def test_a_daemon_set_is_upgraded_on_added_nodes_too():
    objects = [host("a", 4), running("agent-0", "a", 3, owner="DaemonSet")]
    found = ask_check(objects, deployment("agent", cpu=3, kind="DaemonSet"), add_like=(("a", 1),))
    assert (found.verdict, found.pods) == ("yes", 2)


def test_a_profile_of_groups_follows_nodes_that_come_and_go(tmp_path):
    roles = {"Master": {"template": template("master", 2)}, "Worker": {"template": template("w")}}
    job = workload("PyTorchJob", "train", {"pytorchReplicaSpecs": roles}, "kubeflow.org/v1")
    (tmp_path / "job.json").write_text(json.dumps(job))
    profiles = [{"name": "train", "manifest": str(tmp_path / "job.json")}]
    nodes = [host(f"n{index}", 8) for index in range(4)]
    model = Model(*nodes, profiles=profiles)
    while nodes:
        found = model.metrics()
        assert by(found, "fit_replicas", "profile") == {"train": len(nodes) * 8 // 3}
        assert found.inventory() == Model(*nodes, profiles=profiles).metrics().inventory()
        model.delete(nodes.pop())


def test_a_like_profile_says_whether_it_matches_a_pod():
    like = {"namespace": "default", "selector": "app=web"}
    model = Model(host("a"), profiles=[{"name": "web", "like": like}])
    assert [value for _, value in model.metrics().series("fit_like_matched")] == [0]
    model.put(running("web-0", "a"))
    assert by(model.metrics(), "fit_like_matched", "profile") == {"web": 1}


ZONES = [host("a1", 4, "a"), host("a2", 4, "a"), host("b1", 4, "b")]
KEYS = [f"example.com/key-{index}" for index in range(500)]


@pytest.fixture
def passes(monkeypatch):
    """The keys of all that was worked out for every node."""
    keys, per_node = set(), Fork.per_node

    def noted(fork, key, *more, **options):
        keys.add(key)
        return per_node(fork, key, *more, **options)

    monkeypatch.setattr(Fork, "per_node", noted)
    return keys


def test_many_terms_of_a_running_pod_all_count_in_a_few_passes(passes):
    rules = apart(*(term("web", key) for key in (*KEYS[:100], ZONE)))
    found = ask_fit([*ZONES, running("other-0", "a1", affinity=rules)], deployment("web"))
    assert (found.replicas, found.replicas_at_least) == (4, 4)
    assert len(passes) < 20


@pytest.mark.parametrize(
    "rules",
    [
        {"affinity": apart(*(term(key[12:], key) for key in KEYS))},
        {"affinity": beside(*(term("web", key) for key in KEYS))},
        {"topologySpreadConstraints": [spread(key[12:], key) for key in KEYS]},
    ],
)
def test_a_pod_with_too_many_rules_is_marked_and_costs_no_more(rules, passes):
    found = ask_fit(ZONES, deployment("web", **rules))
    assert found.replicas_at_least is None
    assert found.unmodelled[0].startswith("truncated spec.")
    assert len(pending(report_of([*ZONES, running("web-0", None, **rules)])).pods) == 1
    assert len(passes) < 200
