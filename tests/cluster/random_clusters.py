"""Seeded clusters, and the workloads whose fit on them is predicted."""

from dataclasses import dataclass
from random import Random

from tests.cluster.random_pods import RULES, random_spec, resizing_status
from tests.cluster.scheduling import PRIORITIES, priority_class
from tests.support.api import Api
from tests.support.objects import GPU, Object, container, node, pod

MIG = "nvidia.com/mig-1g.10gb"
ZONE = "topology.kubernetes.io/zone"
ZONES = ("a", "b", "c")
MACHINES = (
    ({}, None),
    ({"hugepages-2Mi": "32Mi"}, None),
    ({GPU: 8}, "NVIDIA-H100-80GB-HBM3"),
    ({GPU: 4}, "NVIDIA-L4"),
    ({GPU: 2, MIG: 7}, "NVIDIA-A100-SXM4-80GB"),
    ({"amd.com/gpu": 8}, None),
)
TAINTS = (
    {"key": "team", "value": "ml", "effect": "NoSchedule"},
    {"key": "team", "value": "web", "effect": "NoExecute"},
    {"key": "spot", "effect": "NoExecute"},
    {"key": GPU, "value": "present", "effect": "NoSchedule"},
    {"key": "old", "effect": "PreferNoSchedule"},
)
# None tolerates the NoSchedule taints below, since fit counts only nodes that are ready.
TOLERATIONS = (
    {"key": "team", "value": "ml"},
    {"key": "team", "operator": "Equal", "value": "web", "effect": "NoExecute"},
    {"key": "team", "operator": "Exists"},
    {"key": "team", "operator": "Exists", "effect": "NoSchedule"},
    {"key": "spot", "operator": "Exists", "effect": "NoSchedule"},
    {"key": GPU, "operator": "Exists"},
    {"operator": "Exists", "effect": "NoExecute"},
)
UNUSABLE = (
    ("node.kubernetes.io/not-ready", {"ready": False}),
    ("node.kubernetes.io/unschedulable", {"unschedulable": True}),
    ("node.kubernetes.io/disk-pressure", {}),
    ("ToBeDeletedByClusterAutoscaler", {}),
)
# Keeps a nominated pod waiting, as it would while its victims shut down.
AWAITS_A_MISSING_POD = {
    "podAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {"labelSelector": {"matchLabels": {"app": "missing"}}, "topologyKey": ZONE}
        ]
    }
}


@dataclass
class RandomCluster:
    nodes: list[Object]
    pods: list[Object]
    terminating: list[Object]
    profiles: list[Object]
    manifest: Object  # a pod spec with what no profile can say: sidecars, limits and so on

    def create(self, api: Api) -> None:
        api.create(*self.nodes, *self.pods)
        for deleted in self.terminating:
            api.delete(deleted, grace=3600)


def random_cluster(seed: int) -> RandomCluster:
    rng = Random(seed)
    nodes = [_node(rng, f"node-{index}") for index in range(rng.randint(12, 18))]
    names = [each["metadata"]["name"] for each in nodes]
    bound = [
        _bound_pod(rng, f"{name}-pod-{index}", name)
        for name in names
        for index in range(rng.randint(0, 6))
    ]
    nominated = [_nominated_pod(rng, f"nominated-{n}", rng.choice(names)) for n in range(5)]
    waiting = pod("waiting", {"cpu": 4, GPU: 1}, schedulerName="another")
    profiles = [_profile(rng, f"profile-{index}", names) for index in range(5)]
    for profile, priority in zip(profiles, (0, 100, 1000), strict=False):
        profile["priority"] = priority
    rules = [rule for rule in RULES if rng.random() < 0.4]
    return RandomCluster(
        nodes,
        [*bound, *nominated, waiting],
        rng.sample(bound, len(bound) // 6),
        profiles,
        random_spec(rng, rules) | _placement(rng, names),
    )


def profile_spec(profile: Object, *, preempts: bool = False) -> Object:
    """The spec of a pod that is one replica of the profile."""
    placement = {
        key: profile[key] for key in ("nodeSelector", "tolerations", "affinity") if key in profile
    }
    priority = profile.get("priority", min(PRIORITIES))
    return placement | {
        "containers": [container("app", profile["requests"])],
        "priorityClassName": priority_class(priority, preempts=preempts),
    }


def _node(rng: Random, name: str) -> Object:
    devices, product = rng.choice(MACHINES)
    resources = devices | {
        "cpu": rng.choice(["7910m", "15890m", "32"]),
        "memory": rng.choice(["7145360Ki", "15Gi", "31.5Gi", "64G"]),
        "ephemeral-storage": rng.choice(["12Gi", "95551679124"]),
        "pods": rng.choice([4, 7, 12, 20, 30]),
    }
    labels = {ZONE: rng.choice(ZONES)}
    if rng.random() < 0.8:
        labels["generation"] = rng.choice(["3", "5", "007", "12", "next"])
    if rng.random() < 0.6:
        labels["disk"] = rng.choice(["ssd", "ssd", "hdd"])
    if product:
        cards = devices[GPU] + (MIG in devices)
        labels |= {"nvidia.com/gpu.product": product, "nvidia.com/gpu.count": str(cards)}
    taints = rng.sample(TAINTS, rng.choice([0, 0, 0, 1, 1, 2]))
    state = {}
    if rng.random() < 0.15:
        key, state = rng.choice(UNUSABLE)
        taints.append({"key": key, "effect": "NoSchedule"})
    capacity = {"cpu": 32, "memory": "64Gi"}
    return node(name, resources, capacity=capacity, labels=labels, taints=taints, **state)


def _bound_pod(rng: Random, name: str, node_name: str) -> Object:
    """Bound by name and not by the scheduler, so some nodes end up overcommitted."""
    spec = random_spec(
        rng, [rule for rule in RULES if rng.random() < (0.1 if "pod-" in rule else 0.4)]
    )
    if rng.random() < 0.15:
        status = resizing_status(rng, spec)
    else:
        status = {
            "phase": rng.choice(["Running"] * 6 + ["Pending", "Unknown", "Succeeded", "Failed"])
        }
    return pod(
        name,
        node=node_name,
        namespace=rng.choice(["default", "team-a"]),
        status=status,
        priorityClassName=priority_class(rng.choice(PRIORITIES)),
        **spec,
    )


def _nominated_pod(rng: Random, name: str, node_name: str) -> Object:
    return pod(
        name,
        {"cpu": rng.choice([1, 3]), "memory": rng.choice(["1Gi", "5Gi"]), GPU: rng.choice([0, 1])},
        status={"nominatedNodeName": node_name},
        priorityClassName=priority_class(rng.choice(PRIORITIES)),
        affinity=AWAITS_A_MISSING_POD,
    )


def _profile(rng: Random, name: str, node_names: list[str]) -> Object:
    requests = rng.choice(
        [
            {"cpu": rng.choice(["750m", "1", "2500m"])},
            {"memory": rng.choice(["1500Mi", "3G"])},
            {"cpu": rng.choice(["100m", "1.5"]), "memory": rng.choice(["256Mi", "4Gi"])},
        ]
    ) | rng.choice(
        [
            {},
            {},
            {},
            {GPU: 1},
            {GPU: rng.choice([1, 2, 4])},
            {rng.choice([MIG, "amd.com/gpu"]): 2},
            rng.choice([{"ephemeral-storage": "5Gi"}, {"hugepages-2Mi": "8Mi"}]),
        ]
    )
    return {"name": name, "requests": requests} | _placement(rng, node_names)


def _placement(rng: Random, node_names: list[str]) -> Object:
    def expression() -> Object:
        key, operator, values = rng.choice(
            [
                (ZONE, "In", rng.sample(ZONES, 2)),
                ("disk", "NotIn", ["hdd"]),
                ("disk", "Exists", []),
                ("disk", "DoesNotExist", []),
                ("generation", "Gt", [rng.choice(["3", "5"])]),
                ("generation", "Lt", [rng.choice(["7", "12"])]),
            ]
        )
        return {"key": key, "operator": operator, "values": values}

    def term() -> Object:
        made = {"matchExpressions": [expression() for _ in range(rng.choice([1, 1, 2]))]}
        if rng.random() < 0.2:
            other = {
                "key": "metadata.name",
                "operator": "NotIn",
                "values": [rng.choice(node_names)],
            }
            made["matchFields"] = [other]
        return made

    placement = {"tolerations": rng.sample(TOLERATIONS, rng.randint(0, 4))}
    if rng.random() < 0.2:
        placement["nodeSelector"] = rng.choice([{"disk": "ssd"}, {ZONE: rng.choice(ZONES)}])
    if rng.random() < 0.5:
        terms = [term() for _ in range(rng.randint(1, 2))] + rng.choice([[], [], [{}]])
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
        placement["affinity"] = {"nodeAffinity": required}
    return placement
