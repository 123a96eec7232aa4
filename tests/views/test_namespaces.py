"""`show namespaces`."""

import json
import re
from dataclasses import replace

import pytest

from exporter.core.model.records import Kind
from exporter.queries.namespaces import namespaces
from exporter.views.terminal import drawn
from tests.core.model import Model
from tests.support.gpu_objects import gpu_node
from tests.support.objects import GPU, pod
from tests.views.in_process import on


def quota(namespace, hard, used=None, **spec):
    return {
        "apiVersion": "v1",
        "kind": "ResourceQuota",
        "metadata": {"name": "budget", "namespace": namespace},
        "spec": {"hard": hard, **spec},
    } | ({"status": {"hard": hard, "used": used}} if used else {})


CLUSTER = [
    gpu_node("a"),
    pod("train", {GPU: 2, "cpu": "1500m"}, node="a", namespace="ml"),
    *(pod(f"waits-{each}", {GPU: 8}, namespace="ml") for each in range(2)),
    pod("gated", {GPU: 4}, namespace="ml", schedulingGates=[{"name": "queue"}]),
    pod("site", {"cpu": 2}, node="a", namespace="web"),
    quota("ml", {f"requests.{GPU}": "32"}, {f"requests.{GPU}": "22"}),
    quota("idle", {"limits.memory": "2Gi"}, scopes=["NotTerminating"]),
]


def rows(flags=""):
    return json.loads(on(CLUSTER, f"show namespaces -o json {flags}"))["namespaces"]


def test_what_is_held_and_waited_for_stands_beside_the_quota():
    assert rows("-n ml") == [
        {
            "namespace": "ml",
            "requested": {"cpu": "1.5", "pods": "1", GPU: "2"},
            "gpus": [{"namespace": "ml", "sku": "h100_sxm", "kind": "card", "gpus": "2"}],
            "pending_pods": 2,
            "pending": {"pods": "2", GPU: "16"},
            "gated_pods": 1,
            "quotas": [
                {
                    "name": "budget",
                    "scopes": [],
                    "hard": {f"requests.{GPU}": "32"},
                    "used": {f"requests.{GPU}": "22"},
                }
            ],
        }
    ]
    shown = on(CLUSTER, "show namespaces")
    assert re.search(rf"^ml +1 +1.5 +0 +2 h100_sxm card +2 pods:\s+16 {GPU}\s+1 gated", shown, re.M)
    assert re.search(r"^idle/budget \(NotTerminating\) +limits.memory +- +2Gi$", shown, re.M)


@pytest.mark.parametrize(
    ("key", "shown"),
    [
        ("requests.memory", "2Ki"),
        ("requests.hugepages-2Mi", "2Ki"),
        ("gold.storageclass.storage.k8s.io/requests.storage", "2Ki"),
        ("gold.storageclass.storage.k8s.io/persistentvolumeclaims", "2048"),
        ("requests.example.com/memory", "2048"),
        ("count/pods", "2048"),
    ],
)
def test_a_quota_is_shown_in_the_unit_of_its_resource(key, shown):
    assert on([gpu_node("a"), quota("ml", {key: "2048"})], "show namespaces").split()[-1] == shown


def test_they_sort_by_a_resource():
    assert [row["namespace"] for row in rows()] == ["idle", "ml", "web"]
    assert [row["namespace"] for row in rows("--sort cpu")] == ["web", "ml", "idle"]


def test_quotas_that_could_not_be_read_are_unknown_and_not_none():
    report = replace(Model(*CLUSTER).inventory.report(), unread=frozenset({Kind.RESOURCE_QUOTAS}))
    answer = namespaces(report)
    assert {row.quotas for row in answer.namespaces} == {None}
    assert "Quotas are unknown" in drawn(answer)
