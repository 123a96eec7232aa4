"""Each request rule by hand. tests/cluster holds them to the real scheduler."""

import pytest

from tests.core.model import by, figures
from tests.support.objects import GPU, container, node, pod, sidecar

MI = 2**20


def app(name, cpu, memory=0):
    return container(name, {"cpu": cpu, "memory": memory})


def limited(name, **resources):
    return {"name": name, "resources": resources}


def running(name, cpu, allocated=None):
    allocated = {"cpu": allocated or cpu}
    return {"name": name, "resources": {"requests": {"cpu": cpu}}, "allocatedResources": allocated}


def resize(reason):
    return [{"type": "PodResizePending", "status": "True", "reason": reason}]


CASES = {
    "an init container decides one resource only": (
        {
            "containers": [app("a", "500m", "1Gi"), app("b", "250m", "512Mi")],
            "initContainers": [app("i", 2, "256Mi")],
        },
        {"cpu": 2, "memory": 1536 * MI},
    ),
    "an init container runs beside earlier sidecars": (
        {
            "containers": [app("a", "500m")],
            "initContainers": [sidecar("s", {"cpu": "300m"}), app("i", 1)],
        },
        {"cpu": 1.3},
    ),
    "but not beside later ones": (
        {
            "containers": [app("a", "500m")],
            "initContainers": [app("i", 1), sidecar("s", {"cpu": "300m"})],
        },
        {"cpu": 1},
    ),
    "overhead goes on top of a pod-level request": (
        {
            "containers": [app("a", "500m", "1Gi")],
            "resources": {"requests": {"cpu": "2", GPU: "4"}},
            "overhead": {"cpu": "250m", "memory": "120Mi"},
        },
        {"cpu": 2.25, "memory": 1144 * MI},
    ),
    "limits fill in for missing requests, and an explicit 0 stays": (
        {
            "containers": [
                limited("a", limits={"cpu": "1"}),
                limited("b", requests={"cpu": "0"}, limits={"cpu": "2"}),
            ],
            "resources": {"limits": {"cpu": "4", "memory": "2Gi"}},
        },
        {"cpu": 1, "memory": 2048 * MI},
    ),
    "each container takes the larger side of a resize": (
        {
            "containers": [app("a", 1), app("b", 2)],
            "status": {"containerStatuses": [running("a", "2"), running("b", "1")]},
        },
        {"cpu": 4},
    ),
    "an infeasible resize leaves the spec out": (
        {
            "containers": [app("a", 64)],
            "status": {
                "containerStatuses": [running("a", "1")],
                "conditions": resize("Infeasible"),
            },
        },
        {"cpu": 1},
    ),
    "a deferred one does not": (
        {
            "containers": [app("a", 6)],
            "status": {"containerStatuses": [running("a", "1")], "conditions": resize("Deferred")},
        },
        {"cpu": 6},
    ),
    "allocatedResources counts only beside resources": (
        {
            "containers": [app("a", 1), app("b", 1)],
            "status": {
                "containerStatuses": [
                    {"name": "a", "allocatedResources": {"cpu": "3"}},
                    {"name": "b", "allocatedResources": {"cpu": "2"}, "resources": {}},
                ]
            },
        },
        {"cpu": 3},
    ),
    "a sidecar resizes and a plain init container does not": (
        {
            "containers": [],
            "initContainers": [app("i", 1), sidecar("s", {"cpu": 1})],
            "status": {"initContainerStatuses": [running("i", "7"), running("s", "2")]},
        },
        {"cpu": 2},
    ),
    "CPU rounds up per container and bytes per pod": (
        {
            "containers": [
                app("a", "0.0001", "1500m"),
                app("b", "0.0001", "1500m"),
                app("c", 0, "100m"),
            ]
        },
        {"cpu": 0.002, "memory": 4},
    ),
}


@pytest.mark.parametrize(("fields", "expected"), CASES.values(), ids=CASES)
def test_effective_request(fields, expected):
    found = figures(node("a"), pod("p", node="a", **fields))
    assert by(found, "node_requested", "resource") == expected | {"pods": 1}


def test_a_pending_pod_is_judged_by_its_spec():
    waiting = pod("p", {"cpu": 1}, status={"containerStatuses": [running("app", "3")]})
    assert figures(node("a"), waiting).value("pending_requested", resource="cpu") == 1


def test_one_pod_gives_each_config_its_own_request():
    shm = [{"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": "3Mi"}}]
    objects = node("a"), pod("p", {"cpu": 1, "memory": "1Mi"}, node="a", volumes=shm)
    for config, expected in [
        ({}, {"cpu": 1, "memory": MI}),
        ({"countMemoryEmptyDirs": True}, {"cpu": 1, "memory": 4 * MI}),
        ({"ignoredResources": ["mem*"]}, {"cpu": 1}),
    ]:
        found = figures(*objects, **config)
        assert by(found, "node_requested", "resource") == expected | {"pods": 1}
