"""Seeded pod specs that exercise each rule by which the scheduler adds up a pod's request."""

from collections.abc import Collection
from random import Random

from tests.cluster.scheduling import OVERHEADS
from tests.support.objects import GPU, Object, container, sidecar

RULES = (
    "several containers",
    "init containers",
    "sidecars",
    "overhead",
    "pod-level requests",
    "pod-level limits",
    "limits without requests",
    "devices and huge pages",
)
CPU = ("0", "1m", "33m", "100m", "0.25", "500m", "7e-1")
FINE_CPU = ("0.0001", "333500u")
MEMORY = ("0", "1500m", "0.1Mi", "1000001", "64Mi", "129e6", "200M", "0.3Gi", "512Mi")
# Pod-level values must cover the most that the containers of one pod can add up to.
POD_LEVEL = {"cpu": ("4300m", "5.0001"), "memory": ("3.1Gi", "4G"), "hugepages-2Mi": ("64Mi",)}
POD_LIMITS = {"cpu": "6", "memory": "5Gi"}


def random_spec(rng: Random, rules: Collection[str]) -> Object:
    """A pod spec, as a person would submit it, in which each of `rules` plays a part."""
    # The API server refuses its own default for a pod-level request that it then has to round.
    cpu = CPU if "pod-level limits" in rules else CPU + FINE_CPU

    def make(name: str, build=container) -> Object:
        requests = {"cpu": rng.choice(cpu), "memory": rng.choice(MEMORY)}
        if rng.random() < 0.2:
            del requests[rng.choice(["cpu", "memory"])]
        if rng.random() < 0.3:
            requests["ephemeral-storage"] = rng.choice(["1Gi", "2.5G"])
        if "devices and huge pages" in rules:
            requests |= rng.choice([{GPU: "1"}, {"amd.com/gpu": "1"}, {"hugepages-2Mi": "4Mi"}])
        made = build(name, requests)
        if "limits without requests" in rules:
            resources = made["resources"]
            resources["limits"] |= {"cpu": "700m", "memory": "512Mi"}
            del resources["requests"][rng.choice(sorted(requests))]
        return made

    apps = rng.randint(2, 3) if "several containers" in rules else 1
    spec = {"containers": [make(f"app-{index}") for index in range(apps)], "initContainers": []}
    for rule, name, build in (
        ("init containers", "init", container),
        ("sidecars", "side", sidecar),
    ):
        if rule in rules:
            spec["initContainers"] += [make(f"{name}-{n}", build) for n in range(rng.randint(1, 2))]
    rng.shuffle(spec["initContainers"])

    if "overhead" in rules:
        runtime = rng.choice(sorted(OVERHEADS))
        spec |= {"runtimeClassName": runtime, "overhead": OVERHEADS[runtime]}
    requests, limits = {}, {}
    if "pod-level requests" in rules:
        names = rng.choice([["cpu"], ["memory"], ["cpu", "memory"], ["cpu", "hugepages-2Mi"]])
        requests = {name: rng.choice(POD_LEVEL[name]) for name in names}
        limits = {name: value for name, value in requests.items() if name == "hugepages-2Mi"}
    if "pod-level limits" in rules:
        limits |= {
            name: POD_LIMITS[name] for name in rng.sample(["cpu", "memory"], rng.randint(1, 2))
        }
    if requests or limits:
        spec["resources"] = {"requests": requests, "limits": limits}
    return spec


def resizing_status(rng: Random, spec: Object) -> Object:
    """What a kubelet may report while the containers of `spec` are being resized."""

    def size() -> Object:
        return {"cpu": f"{rng.randint(1, 1500)}m", "memory": f"{rng.randint(1, 900)}Mi"}

    def status_of(name: str) -> Object:
        reported = rng.choice(
            [
                {"resources": {"requests": size()}, "allocatedResources": size()},
                {"resources": {"requests": size()}, "allocatedResources": size()},
                {"resources": {"requests": size()}},
                {"resources": {}, "allocatedResources": size()},
                {"allocatedResources": size()},
            ]
        )
        return {"name": name, "image": "a", "imageID": "a", "ready": True} | reported

    pending = {"type": "PodResizePending", "status": "True"}
    return {
        "phase": "Running",
        "conditions": rng.choice(
            [
                [{"type": "PodResizeInProgress", "status": "True"}],
                [pending | {"reason": "Deferred"}],
                [pending | {"reason": "Infeasible"}],
            ]
        ),
        "containerStatuses": [status_of(each["name"]) for each in spec["containers"]],
        "initContainerStatuses": [status_of(each["name"]) for each in spec["initContainers"]],
    }
