"""Our admission of a pod equals the real API server's, asked with `dryRun`."""

import json
from collections import Counter
from itertools import product
from random import Random

from msgspec.structs import replace

from exporter.core.model.placement import Placement, Taint, tolerated
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.sources.files.manifests import read_release
from exporter.sources.kinds import KINDS
from exporter.sources.objects.pods import to_template
from tests.support.api import ApiError
from tests.support.objects import GPU
from tests.support.processes import eventually

NAMESPACES = 30
PODS_EACH = 20
SCALES = {
    "cpu": ("100m", "250m", "500m", "1", "2"),
    "memory": ("64Mi", "100M", "1Gi", "2Gi", "4Gi"),
}
NOT_READY = "node.kubernetes.io/not-ready"
TAINTS = [
    Taint(key, "", effect)
    for key, effect in product(
        (NOT_READY, "node.kubernetes.io/unreachable", "sandbox"), ("NoSchedule", "NoExecute")
    )
]
TOLERATIONS = [
    {"key": NOT_READY, "operator": "Exists", "effect": "NoSchedule"},
    {"key": NOT_READY, "value": "other", "effect": "NoExecute"},
    {"operator": "Exists", "effect": "NoSchedule"},
]
# By words of the API server's refusal: those of ours.
REFUSALS = {
    "minimum": "request of at least",
    "maximum": "limit of at most",
    "limit to request ratio": "times the request",
    "no PriorityClass": "PriorityClass 'absent' not found",
    'RuntimeClass \\"absent': "RuntimeClass 'absent' not found",
    "integer value of priority": "priority must be",
    "PreemptionPolicy": "preemptionPolicy must be",
    "verhead": "overhead must be left out",
    "scheduling.nodeSelector": "differs from the RuntimeClass's",
    "must be less than or equal to": "limit",
}


def named(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def priority_class(name, value, **fields):
    return named("scheduling.k8s.io/v1", "PriorityClass", name, value=value, **fields)


CLASSES = [
    priority_class("high", 1000),
    priority_class("polite", 500, preemptionPolicy="Never"),
    named("node.k8s.io/v1", "RuntimeClass", "plain", handler="runc"),
    named(
        "node.k8s.io/v1",
        "RuntimeClass",
        "sandbox",
        handler="kata",
        overhead={"podFixed": {"cpu": "250m", "memory": "120Mi"}},
        scheduling={
            "nodeSelector": {"runtime": "kata"},
            "tolerations": [{"key": "sandbox", "operator": "Exists"}],
        },
    ),
]


def limit_range(rng, namespace):
    container, pod = {"type": "Container"}, {"type": "Pod"}
    for resource, scale in SCALES.items():
        ordered = sorted(rng.choices(range(len(scale)), k=4))
        ordered[0], ordered[3] = min(ordered[0], 1), max(ordered[3], 3)
        for key, index in zip(("min", "defaultRequest", "default", "max"), ordered, strict=True):
            if rng.random() < 0.4:
                container.setdefault(key, {})[resource] = scale[index]
        if rng.random() < 0.15 and resource not in container.get("max", {}):
            container.setdefault("maxLimitRequestRatio", {})[resource] = "2"
        for key, index in (("min", 1), ("max", -1)):
            if rng.random() < 0.15:
                pod.setdefault(key, {})[resource] = scale[index]
    found = named("v1", "LimitRange", "limits", spec={"limits": [container, pod]})
    found["metadata"]["namespace"] = namespace
    return found


def resources(rng, least=0):
    found = {"requests": {}, "limits": {}}
    for resource, scale in SCALES.items():
        ordered = sorted(rng.choices(range(least, len(scale)), k=2))
        for side, index in zip(found, ordered, strict=True):
            if rng.random() < 0.35:
                found[side][resource] = scale[index]
    return found


def random_pod(rng, namespace):
    def container(name):
        return {"name": name, "image": "app", "resources": resources(rng)}

    spec = {"containers": [container(f"app-{n}") for n in range(rng.choice([1, 1, 2]))]}
    options = [
        (0.2, "initContainers", [[container("i") | e] for e in ({}, {"restartPolicy": "Always"})]),
        (0.15, "resources", [resources(rng, least=3)]),
        (0.4, "priorityClassName", ["high", "polite", "system-node-critical"] * 3 + ["absent"]),
        (0.06, "priority", [0, 1000, 7]),
        (0.06, "preemptionPolicy", ["Never", "PreemptLowerPriority"]),
        (0.4, "runtimeClassName", ["plain", "sandbox", "sandbox"] * 3 + ["absent"]),
        (0.06, "overhead", [{"cpu": "250m", "memory": "120Mi"}, {"cpu": "1"}]),
        (0.25, "nodeSelector", [{"runtime": "kata"}, {"runtime": "runc"}, {"pool": "a"}]),
        (0.3, "tolerations", [[each] for each in TOLERATIONS]),
        (0.2, "hostNetwork", [True]),
    ]
    spec |= {key: rng.choice(values) for chance, key, values in options if rng.random() < chance}
    spec["containers"][0]["ports"] = [{"containerPort": 80}]
    if rng.random() < 0.2:
        spec["containers"][0]["resources"]["limits"][GPU] = "1"
    found = named("v1", "Pod", "p", spec=spec)
    found["metadata"]["namespace"] = namespace
    return found


def ours(pod, policies):
    release = read_release(json.dumps([pod, *policies]).encode(), "", Settings())
    return release.workloads[0].pod_sets[0].admit(lambda k: release.records.get(k, {}), (), ())


def theirs(cluster, pod):
    path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods?dryRun=All"
    reply = cluster.api.request("POST", path, pod)
    return to_template(KINDS[Kind.PODS].parser.object(json.dumps(reply).encode()), Settings())


def what_matters(template):
    placement = template.constraints.placement
    return (
        template.requests,
        template.priority or 0,
        replace(template.constraints, placement=Placement(placement.node_selector)),
        [tolerated([taint], placement.tolerations) for taint in TAINTS],
    )


def test_seeded_pods_are_changed_and_refused_as_by_the_api_server(cluster):
    rng = Random(0)
    ranges = []
    while len(ranges) < NAMESPACES:
        candidate = limit_range(rng, f"admission-{len(ranges)}")
        try:
            cluster.api.create(candidate)
        except ApiError as error:
            assert error.status == 422, error  # its bounds contradict each other
        else:
            ranges.append(candidate)
    classes, seen = [], Counter()
    fallback = priority_class("fallback", 7, globalDefault=True)
    for added, half in ((CLASSES, ranges[::2]), ([fallback], ranges[1::2])):
        cluster.api.create(*added)
        classes += added
        wait_for_classes(cluster, classes)
        for limits, _ in product(half, range(PODS_EACH)):
            pod = random_pod(rng, limits["metadata"]["namespace"])
            found = ours(pod, [*classes, limits])
            try:
                expected = theirs(cluster, pod)
            except ApiError as error:
                assert found.rejection, (error, pod, limits)
                seen.update(
                    k for k, v in REFUSALS.items() if k in str(error) and v in found.rejection
                )
            else:
                assert not found.rejection, (pod, limits)
                assert what_matters(found) == what_matters(expected), (pod, limits)
                seen["admitted"] += 1
                seen["defaulted"] += found.requests != ours(pod, classes).requests
    assert set(REFUSALS) <= set(seen)
    assert seen["admitted"] >= 200 and seen["defaulted"] >= 100


def wait_for_classes(cluster, classes):
    """The admission plugins read them from a cache."""
    bare = named("v1", "Pod", "p", spec={"containers": [{"name": "app", "image": "app"}]})
    bare["metadata"]["namespace"] = "default"

    def is_known(name, value):
        try:
            pod = bare | {"spec": bare["spec"] | {"priorityClassName": name}}
            assert theirs(cluster, pod).priority == value
        except ApiError as error:
            raise AssertionError(error) from None

    last = [each for each in classes if each["kind"] == "PriorityClass"][-1]
    name = "" if last.get("globalDefault") else last["metadata"]["name"]
    eventually(lambda: is_known(name, last["value"]))
