"""Small random clusters with free volumes, against a search of every order and choice of node."""

from collections import Counter
from functools import cache
from random import Random
from typing import NamedTuple

from tests.scheduling.asking import HOST, ZONE, ask_check, ask_fit, deployment, host
from tests.support.volume_objects import ephemeral, mounts, storage_class, volume_at, volume_claim

ZONES = {"a1": "a", "a2": "a", "b1": "b", "b2": "b"}
NAMES = tuple(ZONES)
SEEDS = 100


class Disk(NamedTuple):
    size: int
    number: int
    nodes: tuple[str, ...]


class Pods(NamedTuple):
    own: tuple[int, ...]  # the sizes of the claims that each one gets
    shares: bool  # whether it mounts the one shared claim


class Scene:
    def __init__(self, seed):
        self.chance = chance = Random(seed)
        self.cores = tuple(chance.randint(0, 3) for _ in NAMES)
        places = [(name,) for name in NAMES], [NAMES[:2], NAMES[2:]], [NAMES[1:3], NAMES]
        reach = [each for kind in chance.sample(places, chance.choice([1, 1, 2])) for each in kind]
        self.disks = frozenset(
            Disk(chance.randint(1, 3), n, chance.choice(reach)) for n in range(chance.randint(2, 7))
        )
        self.provisions_in = chance.choice("abcc")
        self.shared_size = chance.randint(1, 2)

    def pods(self):
        chance = self.chance
        own = tuple(chance.randint(1, 2) for _ in range(chance.choice([0, 1, 1, 1, 2])))
        return Pods(own, not own or chance.random() < 0.2)

    def objects(self):
        allowed = [{"matchLabelExpressions": [{"key": ZONE, "values": [self.provisions_in]}]}]
        return [
            *(host(name, cpu, ZONES[name]) for name, cpu in zip(NAMES, self.cores, strict=True)),
            *(volume_at(f"v{d.number}", "c", d.size, HOST, *d.nodes) for d in sorted(self.disks)),
            storage_class("c", allowedTopologies=allowed),
            volume_claim("shared", "c", str(self.shared_size)),
        ]

    def outcomes(self, workloads, counts):
        """How many pods are bound in the end. A new volume reaches its node, or its zone."""

        @cache
        def search(left, cores, free, shared):
            found = set()
            for which, pods in enumerate(workloads):
                for index, name in enumerate(NAMES):
                    if left[which] and cores[index]:
                        for after in self._bind(pods, name, free, shared):
                            then = search(_less(left, which), _less(cores, index), *after)
                            found |= {1 + each for each in then}
            return found or {0}

        return search(counts, self.cores, self.disks, None)

    def _bind(self, pods, name, free, shared):
        if pods.shares and shared and name not in shared:
            return []
        claims = [(size, False) for size in pods.own]
        claims += [(self.shared_size, True)] * (pods.shares and not shared)
        reaches = [shared]
        for size, is_shared in sorted(claims, key=lambda each: (each[0], not each[1])):
            disk = min((d for d in free if name in d.nodes and d.size >= size), default=None)
            if not disk and ZONES[name] != self.provisions_in:
                return []
            free -= {disk}
            if is_shared:
                zone = tuple(each for each in NAMES if ZONES[each] == ZONES[name])
                reaches = [disk.nodes] if disk else [(name,), zone]
        return [(free, each) for each in reaches]


def _less(numbers, index):
    return tuple(number - (i == index) for i, number in enumerate(numbers))


def manifest(name, pods, replicas=1):
    volumes = [ephemeral(f"d{n}", "c", str(size)) for n, size in enumerate(pods.own)]
    return deployment(name, replicas, volumes=mounts("shared") * pods.shares + volumes)


def test_a_count_holds_every_outcome():
    exact = 0
    for seed in range(SEEDS):
        scene = Scene(seed)
        pods = scene.pods()
        outcomes = scene.outcomes([pods], (99,))
        answer = ask_fit(scene.objects(), manifest("x", pods))
        assert answer.replicas_at_least <= min(outcomes), seed
        assert answer.replicas >= max(outcomes), seed
        exact += answer.replicas_at_least == answer.replicas
    assert exact > SEEDS / 3


def test_no_order_contradicts_a_verdict():
    verdicts = Counter()
    for seed in range(SEEDS):
        scene = Scene(seed)
        workloads = [scene.pods(), scene.pods()]
        counts = scene.chance.randint(1, 2), scene.chance.randint(1, 2)
        outcomes = scene.outcomes(workloads, counts)
        verdict = ask_check(scene.objects(), *map(manifest, "xy", workloads, counts)).verdict
        assert verdict != "yes" or outcomes == {sum(counts)}, seed
        assert verdict != "no" or sum(counts) not in outcomes, seed
        verdicts[verdict] += 1
    assert min(verdicts["yes"], verdicts["no"]) > SEEDS / 20
