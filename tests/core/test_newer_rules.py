"""Rules of Kubernetes 1.35 to 1.37, with values worked out by hand from their source."""

import json
from itertools import permutations

import pytest

from exporter.core.model.errors import InputError
from exporter.sources.files.dumps import read_files
from exporter.sources.files.snapshot import Snapshot
from tests.core.model import Model, figures, settings_of
from tests.support.exporter import metrics
from tests.support.objects import container, node, pod, sidecar

INFEASIBLE = [{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]


def kubelet(name, version):
    item = node(name, {"cpu": 64, "memory": 1000})
    item["status"]["nodeInfo"] = {"kubeletVersion": version}
    return item


def has(running, allocated=None, **more):
    return {"resources": {"requests": running}, "allocatedResources": allocated or running} | more


def memory(size):
    return {"memory": str(size)}


TRADING = {
    "containers": [container("a", memory(10))],
    "initContainers": [sidecar("s", memory(70))],
    "status": {
        "containerStatuses": [has(memory(50), name="a")],
        "initContainerStatuses": [has(memory(20), name="s")],
    },
}
OLD_CLAIM = {"containers": ["a"], "resources": memory(100)}
NEW_CLAIM = {
    "containers": ["a", "b"],
    "mapping": [{"name": "memory", "quantity": "100"}],
    "overhead": [{"name": "memory", "perPod": "7", "perContainer": "3"}],
}
CLAIMS = "nodeAllocatableResourceClaimStatuses"
TEN = {"containers": [container("a", memory(10))]}
POD_LEVEL = TEN | {"resources": {"requests": memory(40)}}

# The pod, and its memory up to 1.36 and from 1.37.
CASES = {
    "one container grows as another shrinks": (TRADING, 120, 80),
    "the same, infeasible": (
        TRADING | {"status": TRADING["status"] | {"conditions": INFEASIBLE}},
        70,
        70,
    ),
    "a plain init container's status counts from 1.37": (
        TEN
        | {
            "initContainers": [container("i", memory(20))],
            "status": {"initContainerStatuses": [has(memory(35), name="i")]},
        },
        20,
        35,
    ),
    "the pod's totals count from 1.37": (TEN | {"status": has(memory(15), memory(25))}, 10, 25),
    "a pod-level request shrinks": (POD_LEVEL | {"status": has(memory(60), memory(40))}, 60, 60),
    "a pod-level request grows": (POD_LEVEL | {"status": has(memory(30))}, 40, 40),
    "a pod-level request cannot grow": (
        POD_LEVEL | {"status": has(memory(30), conditions=INFEASIBLE), "overhead": memory(1)},
        31,
        31,
    ),
    "a key that only the pod's status has": (
        TEN | {"resources": {"requests": {"cpu": "1"}}, "status": has({"cpu": "1"} | memory(5))},
        10,
        5,
    ),
    "a claim as 1.36 writes it": (TEN | {"status": {CLAIMS: [OLD_CLAIM, OLD_CLAIM]}}, 210, 210),
    "a claim as 1.37 writes it": (TEN | {"status": {CLAIMS: [NEW_CLAIM]}}, 123, 123),
    "a claim that the pod's totals include": (
        TEN | {"status": has(memory(123)) | {CLAIMS: [NEW_CLAIM]}},
        123,
        123,
    ),
    "a pod-level request replaces a claim": (POD_LEVEL | {"status": {CLAIMS: [OLD_CLAIM]}}, 40, 40),
}


def requested(found):
    return found.value("node_requested", resource="memory")


@pytest.mark.parametrize(("fields", "older", "newer"), CASES.values(), ids=CASES)
def test_requests(fields, older, newer):
    item = pod("p", node="a", **fields)
    assert requested(figures(kubelet("a", "v1.36.9-gke.100"), item)) == older
    assert requested(figures(kubelet("a", "v1.37.0-beta.0"), item)) == newer


def test_the_version_is_the_servers_else_the_newest_kubelets_in_any_order():
    objects = [kubelet("a", "v1.35.1"), kubelet("b", "v1.38.0"), pod("p", node="a", **TRADING)]
    for order in permutations(objects):
        model = Model()
        model.put(*order)
        assert requested(model.metrics()) == 80
    model.delete(objects[1])
    assert requested(model.metrics()) == 120
    model.inventory.set_server_version("v1.37.2+k3s1")
    assert requested(model.metrics()) == 80
    assert model.metrics().value("namespace_requested", resource="memory") == 80
    model.put(objects[1])
    model.inventory.set_server_version("v1.36.0")
    assert requested(model.metrics()) == 120
    assert requested(figures(kubelet("a", "unknown"), objects[2])) == 120


def test_a_snapshot_keeps_the_servers_version(tmp_path):
    snapshot, path = Snapshot(), tmp_path / "cluster.json"
    path.write_text(json.dumps([kubelet("a", "v1.35.1"), pod("p", node="a", **TRADING)]))
    health = read_files([str(path)], snapshot, lambda notice: None)
    snapshot.set_server_version("v1.37.1")
    with path.open("wb") as out:
        snapshot.write(out, health)
    assert requested(metrics("--from", path)) == 80


@pytest.mark.parametrize(
    ("operator", "taint", "tolerated"),
    [
        ("Gt", "951", True),
        ("Gt", "950", False),
        ("Lt", "950", False),
        ("Lt", "-3", True),
        ("Gt", "0999", False),
        ("Gt", "9" * 19, False),
        ("Lt", "low", False),
    ],
)
def test_a_toleration_compares_the_taints_value_with_its_own(operator, taint, tolerated):
    toleration = {"key": "sla", "operator": operator, "value": "950"}
    found = figures(
        node("a", taints=[{"key": "sla", "value": taint, "effect": "NoSchedule"}]),
        profiles=[{"name": "p", "requests": {"cpu": 8}, "tolerations": [toleration]}],
    )
    assert found.value("fit_replicas") == tolerated


def test_a_comparison_needs_a_number():
    toleration = {"key": "sla", "operator": "Gt", "value": "high"}
    with pytest.raises(InputError, match="must be a whole number when the operator is Gt"):
        settings_of({"profiles": [{"name": "p", "tolerations": [toleration]}]})
