"""Seeded pools and releases. Each trial has a taint of its own, so that all can run at once."""

from dataclasses import dataclass
from random import Random

from tests.scheduling.asking import HOST, REQUIRED, ZONE, apart, deployment, spread, term
from tests.support.objects import GPU

TRIAL, TEAM, LATER = "example.com/trial", "example.com/team", "nvidia.com/gpu.family"
TYPE = "node.kubernetes.io/instance-type"
ZONES = ("a", "b", "c")
TYPES = {"small": (4, 0), "large": (16, 0), "one-gpu": (8, 1), "four-gpus": (32, 4)}  # cores, GPUs


def capacity(instance_type):
    cpu, gpus = TYPES[instance_type]
    return {"cpu": cpu, "memory": f"{4 * cpu}Gi", "pods": 110} | ({GPU: gpus} if gpus else {})


@dataclass
class Pool:
    name: str
    types: list[str]  # its nodes so far have the first
    zones: list[str]
    labels: dict[str, str]
    taints: list[dict]
    nodes: int
    room: int  # for so many more nodes, or with -1 it is over its limit
    limited_by: str
    size_is_given: bool


class Trial:
    def __init__(self, seed, number):
        self.chance = chance = Random(f"{seed} {number}")
        self.name = f"t{number}"
        self.toleration = {"key": TRIAL, "value": self.name}
        self.daemon_cpu = chance.choice((0, 0, 1, 2))
        self.pools = [self._pool(each) for each in "xy"[: chance.choice((1, 1, 2))]]
        self.release = [self._workload(each) for each in "vw"[: chance.choice((1, 1, 2))]]

    def _pool(self, letter):
        chance = self.chance
        types = chance.sample(sorted(TYPES), chance.choice((1, 1, 1, 2)))
        taints = [self.toleration | {"effect": "NoSchedule"}]
        if chance.random() < 0.3:
            taints.append({"key": "dedicated", "effect": "NoSchedule"})
        return Pool(
            f"{self.name}-{letter}",
            types,
            chance.sample(ZONES, chance.choice((1, 2, 3))),
            {TRIAL: self.name} | ({TEAM: "ml"} if chance.random() < 0.7 else {}),
            taints,
            chance.choice((0, 1, 1, 1, 2)),
            chance.choice((-1, 0, 1, 2, 2, 3, 3, 6, 6, 6)),
            chance.choice(("cpu", "cpu", "nodes", GPU if TYPES[types[0]][1] else "cpu")),
            chance.random() < 0.8,
        )

    def _workload(self, letter):
        chance, name = self.chance, f"{self.name}-{letter}"
        pool = chance.choice(self.pools)
        cores, gpus = TYPES[chance.choice(pool.types)]
        not_in = {"matchExpressions": [{"key": TEAM, "operator": "NotIn", "values": ["web"]}]}
        rules = chance.choice(
            [
                *[{}] * 4,
                {"nodeSelector": {TEAM: "ml"}},
                {"nodeSelector": {LATER: "hopper"}},
                {"nodeSelector": {ZONE: chance.choice(ZONES)}},
                {"nodeSelector": {TYPE: chance.choice(pool.types)}},
                {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [not_in]}}}},
                {"affinity": apart(term(name, HOST))},
                {"topologySpreadConstraints": [spread(name, ZONE, nodeTaintsPolicy="Honor")]},
            ]
        )
        tolerations = [self.toleration]
        tolerations += [{"key": "dedicated", "operator": "Exists"}] * (chance.random() < 0.8)
        cpu = chance.choice(
            (cores // 4, cores // 2 - 1, cores // 2 - 1, cores - 3, cores - 1, cores)
        )
        requests = {GPU: chance.randint(1, gpus)} if gpus and chance.random() < 0.7 else {}
        replicas = chance.randint(1, 4)
        return deployment(name, replicas, cpu, requests=requests, tolerations=tolerations, **rules)

    def daemon_set(self):
        rules = {"nodeSelector": {TRIAL: self.name}, "tolerations": [{"operator": "Exists"}]}
        return deployment(f"{self.name}-agent", cpu=self.daemon_cpu, kind="DaemonSet", **rules)


def pod_of(workload, name, owner=None, **spec):
    template = workload["spec"]["template"]
    metadata = template["metadata"] | {"name": name}
    metadata["ownerReferences"] = [owner | {"controller": True}] if owner else []
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": template["spec"] | spec,
    }
