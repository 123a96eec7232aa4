"""Seeded releases: one large workload and some services, sized against their cluster's room.

The room is measured here, by a packer that shares nothing with the product.
"""

import itertools
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import ceil, floor
from random import Random

from tests.cluster.proofs.trials import HOST, REQUIRED, ZONE, Trial, name_of, owned_by, workload
from tests.support.objects import GPU, Object, container

GPU_TAINT = {"key": GPU, "value": "present", "effect": "NoSchedule"}
ROOMS = range(10, 46)  # in pods: fewer have no size within 10%, and more take too long
Size = tuple[int, int, int]  # millicores, Gi of memory, GPUs


def minus(a: Size, b: Size) -> Size:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


def requests_of(size: Size) -> dict[str, object]:
    cpu, memory, gpus = size
    return {"cpu": f"{cpu}m", "memory": f"{memory}Gi"} | ({GPU: gpus} if gpus else {})


@dataclass(frozen=True)
class Machine:
    name: str
    pool: str
    zone: str
    tainted: bool
    free: Size


@dataclass(frozen=True)
class Service:
    name: str
    size: Size
    share: int  # of the release's pods
    pool: str = ""
    rule: str = ""  # apart, port or spread
    kind: str = "Deployment"
    replicas: int = 0

    def may_use(self, machine: Machine) -> bool:
        return self.pool in ("", machine.pool) and (not machine.tainted or self.size[2] > 0)

    def template(self, trial: Trial) -> Object:
        labels = {"app": self.name}
        among = {"labelSelector": {"matchLabels": labels}}
        port = 8000 + sum(self.name.encode())
        ports = [{"containerPort": port, "hostPort": port}] if self.rule == "port" else []
        spec = {
            "containers": [container("app", requests_of(self.size), ports=ports)],
            "nodeSelector": trial.selector | ({"pool": self.pool} if self.pool else {}),
            "tolerations": [{"key": GPU, "operator": "Exists"}] if self.size[2] else [],
            "terminationGracePeriodSeconds": 0,
        }
        if self.rule == "apart":
            spec["affinity"] = {"podAntiAffinity": {REQUIRED: [among | {"topologyKey": HOST}]}}
        if self.rule == "spread":
            hard = {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
            spec["topologySpreadConstraints"] = [among | hard | {"nodeTaintsPolicy": "Honor"}]
        return {"metadata": {"labels": labels}, "spec": spec}

    def manifest(self, trial: Trial) -> Object:
        spec = {} if self.kind == "DaemonSet" else {"replicas": self.replicas}
        spec |= {"podManagementPolicy": "Parallel"} if self.kind == "StatefulSet" else {}
        return workload(self.kind, self.name, trial.namespace, self.template(trial), **spec)


@dataclass(frozen=True)
class Release:
    trial: Trial
    machines: list[Machine]
    services: list[Service]
    lost: list[str]  # the nodes whose room is not counted
    room: int
    has_twice_the_room: bool

    @property
    def pods(self) -> int:
        return sum(each.replicas for each in self.services)

    @property
    def is_near_the_room(self) -> bool:
        return 9 * self.room <= 10 * self.pods <= 11 * self.room

    def manifests(self) -> list[Object]:
        return [each.manifest(self.trial) for each in self.services]


def random_release(seed: int, letter: str = "r", loses: str = "") -> Release:
    """Even seeds are within 10% of the room. `loses` is "node" or "zone", or empty."""
    rng = Random(f"{letter}{seed}")
    while True:
        trial = Trial(f"{letter}{seed}")
        machines = _cluster(rng, trial)
        services = _services(rng, any(each.pool == "gpu" for each in machines))
        victim = rng.choice(machines)
        lost = {
            "": [],
            "node": [victim.name],
            "zone": [each.name for each in machines if each.zone == victim.zone],
        }[loses]
        fails = (
            n for n in range(len(services), 99) if not packs(machines, sized(services, n), lost)
        )
        if (room := next(fails, 99) - 1) in ROOMS:
            break
    near = range(ceil(0.9 * room), floor(1.1 * room) + 1)
    far = [n for n in range(max(len(services), room // 5), ceil(1.4 * room)) if n not in near]
    services = sized(services, rng.choice(far if seed % 2 else near))
    doubled = [replace(each, replicas=2 * each.replicas) for each in services]
    return Release(trial, machines, services, lost, room, packs(machines, doubled, lost))


def sized(services: Sequence[Service], pods: int) -> list[Service]:
    """Each has one replica, and the rest go by their shares."""
    counts = [1] * len(services)
    for _ in range(pods - len(services)):
        counts[min(range(len(counts)), key=lambda i: (counts[i] + 1) / services[i].share)] += 1
    return [replace(each, replicas=count) for each, count in zip(services, counts, strict=True)]


def packs(machines: Sequence[Machine], services: Sequence[Service], lost: Collection[str]) -> bool:
    """First fit: with the largest pods first, then in 200 random orders of workloads and nodes."""
    rng = Random(0)
    shuffled = (
        (rng.sample(machines, len(machines)), rng.sample(services, len(services)))
        for _ in range(200)
    )
    largest_first = sorted(services, key=lambda each: each.size[::-1], reverse=True)
    orders = itertools.chain([(machines, largest_first)], shuffled)
    return any(_first_fit(*order, lost) for order in orders)


def _first_fit(
    machines: Sequence[Machine], services: Sequence[Service], lost: Collection[str]
) -> bool:
    free = {each.name: each.free for each in machines}
    for service in services:
        usable = [each for each in machines if service.may_use(each) and each.name not in lost]
        zones = Counter(dict.fromkeys((each.zone for each in usable), 0))
        for _ in range(service.replicas):
            for machine in usable:
                left = minus(free[machine.name], service.size)
                skewed = service.rule == "spread" and zones[machine.zone] > min(zones.values())
                if min(left) >= 0 and not skewed:
                    break
            else:
                return False
            free[machine.name] = left
            zones[machine.zone] += 1
            if service.rule in ("apart", "port"):
                usable.remove(machine)
    return True


def _cluster(rng: Random, trial: Trial) -> list[Machine]:
    trial.add_namespace("main")
    general = rng.choice([(7900, 30, 0), (7900, 30, 0), (15800, 60, 0)])
    pools = [("general", general, False)] * rng.randint(3, 6)
    if rng.random() < 0.7:
        pools += [("gpu", (31800, 240, rng.choice([4, 8])), rng.random() < 0.7)] * rng.randint(2, 4)
    machines = []
    for index, (pool, size, tainted) in enumerate(pools):
        zone = trial.own("abc"[index % 3])
        taints = [GPU_TAINT] if tainted else []
        node = trial.add_node(requests_of(size), {"pool": pool, ZONE: zone}, taints=taints)
        daemon, other = (200, 1, 0), (0, 0, 0)
        trial.add_pod(node, requests_of(daemon))["metadata"] |= owned_by("DaemonSet", "agent")
        if rng.random() < 0.6:
            other = (
                rng.randint(5, size[0] // 200) * 100,
                rng.randint(1, size[1] // 2),
                rng.randint(0, size[2] // 2),
            )
            trial.add_pod(node, requests_of(other))
        free = minus(minus(size, daemon), other)
        machines.append(Machine(name_of(node), pool, zone, tainted, free))
    return machines


def _services(rng: Random, has_gpus: bool) -> list[Service]:
    if has_gpus:
        gpus = rng.choice([1, 1, 2, 2, 4])
        large = Service("model", (3000 * gpus, 24 * gpus, gpus), rng.randint(1, 3))
    else:
        size = rng.choice([(2000, 12, 0), (4000, 16, 0), (3000, 8, 0)])
        rule = rng.choice(["", "apart"])
        large = Service("store", size, rng.randint(1, 2), rule=rule, kind="StatefulSet")
    services = [large]
    for name in rng.sample(["api", "web", "queue", "worker", "proxy"], rng.randint(1, 5)):
        cpu = rng.choice([250, 500, 500, 1000, 1000, 2000])
        size = cpu, ceil(cpu * rng.choice([1, 2, 4]) / 1000), 0
        if has_gpus and name == "worker" and rng.random() < 0.5:
            size = 2000, 16, 1  # a second, smaller model
        pool = rng.choice(["", "", "gpu" if size[2] else "general"])
        rule = rng.choice([""] * 6 + ["spread", "spread", "apart", "port"])
        share = 1 if rule in ("apart", "port") else rng.randint(1, 4)
        services.append(Service(name, size, share, pool, rule))
    return services
