"""A stored snapshot of format 3, with an object of every kind, keeps its meaning.

Node `a` has 4 GPUs, and runs `web`, `agent` and `train`. Node `b` runs `db`. Never write it anew.
"""

import json

from tests.files.reading import read
from tests.files.test_snapshot import FIXTURES, snapshot_of
from tests.support import kinds
from tests.support.exporter import metrics, run
from tests.support.objects import GPU

FORMAT_3 = FIXTURES / "snapshot-3.json"
DEPLOYMENT = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, namespace: default}
spec:
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec:
      containers:
        - {name: app, image: example.com/NAME, resources: {requests: {cpu: 1, memory: 1Gi}}}
"""


def check(*flags, stdin=None):
    return json.loads(run("check", "--from", FORMAT_3, "-o", "json", *flags, stdin=stdin).stdout)


def test_it_has_every_kind_and_nothing_is_unread():
    found = read(FORMAT_3)
    with_objects = {kind.value for kind, objects in found.kinds.items() if objects}
    assert with_objects == {*kinds.BUILT_IN, *kinds.GATED, *kinds.CUSTOM}
    assert not (found.unread or found.absent or found.unread_fields or found.notices)


def test_it_is_written_again_whole():
    stored, again = json.loads(FORMAT_3.read_bytes()), json.loads(snapshot_of(FORMAT_3))
    assert again["items"] == stored["items"]
    assert again["kubeInventorySnapshot"]["takenAt"] == "2026-03-02T09:30:00Z"


def test_its_pools_queues_and_budgets_keep_their_figures():
    found = metrics("--from", FORMAT_3)
    assert found.value("invalid_objects") == 0
    assert found.value("pool_available", pool="gpu", resource=GPU) == 12 - 8
    assert found.value("pool_arriving_nodes", pool="gpu") == 1
    assert found.value("pool_available", pool="general", resource="nodes") == 3 - 1
    assert found.value("queue_available", queue="team", resource=GPU) == 4 + 2 - 1
    assert found.value("queued_workloads", queue="team", reason="never") == 1  # it asks for 7
    blockers = {(each["node"], each["cause"]) for each, _ in found.series("node_drain_blockers")}
    assert blockers == {("a", "protected"), ("b", "budget")}


def test_its_digest_still_tells_an_unchanged_template():
    same = DEPLOYMENT.replace("NAME", "web")
    for manifest, change in [(same, "unchanged"), (same.replace("com/web", "com/v2"), "rollout")]:
        [web] = check("-f", "-", stdin=manifest)["workloads"]
        assert web["change"] == change


def test_its_autoscalers_keep_their_maximum():
    release = "---".join(DEPLOYMENT.replace("NAME", name) for name in ("web", "worker"))
    workloads = check("-f", "-", "--at-max", stdin=release)["workloads"]
    assert {each["name"]: each["pods"] for each in workloads} == {"web": 3 - 1, "worker": 4}
