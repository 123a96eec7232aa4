"""Looks for a way to leave a pod unplaced, for a scheduler that may pick any node that passes.

Like the packer, it shares nothing with the product. What it finds is real; it may miss some.
"""

from collections import Counter
from collections.abc import Sequence
from random import Random

from tests.cluster.proofs.releases import Machine, Service, minus


def can_strand_a_pod(machines: Sequence[Machine], services: Sequence[Service], tries: int) -> bool:
    rng = Random(0)
    return any(_strands(rng, machines, services) for _ in range(tries))


def _strands(rng: Random, machines: Sequence[Machine], services: Sequence[Service]) -> bool:
    """One workload comes last, and the others crowd or break up the nodes that it could use."""
    victim = rng.choice(services)
    free = {each: each.free for each in machines}
    left = {each: each.replicas for each in services}
    placed: dict[Service, Counter[Machine]] = {each: Counter() for each in services}
    by_zone = {
        zone: rng.random() * rng.choice([0, 3]) for zone in sorted({m.zone for m in machines})
    }
    liking = {each: by_zone[each.zone] + rng.random() for each in machines}
    crowds = rng.random() < 0.5

    def copies(size) -> int:
        return min(have // need for have, need in zip(size, victim.size, strict=True) if need)

    def takers(service: Service) -> list[Machine]:
        usable = [each for each in machines if service.may_use(each)]
        zones = Counter()
        for each in usable:
            zones[each.zone] += placed[service][each]
        return [
            each
            for each in usable
            if min(minus(free[each], service.size)) >= 0
            and not (service.rule in ("apart", "port") and placed[service][each])
            and not (service.rule == "spread" and zones[each.zone] > min(zones.values()))
        ]

    def harm(service: Service, machine: Machine) -> tuple[bool, float]:
        before = copies(free[machine]) if victim.may_use(machine) else 0
        lost = before - copies(minus(free[machine], service.size))
        return before > 0, liking[machine] if crowds else lost + rng.random()

    order = sorted(services, key=lambda each: (each is victim, rng.random()))
    while service := next((each for each in order if left[each] and takers(each)), None):
        machine = max(takers(service), key=lambda each: harm(service, each))
        free[machine] = minus(free[machine], service.size)
        placed[service][machine] += 1
        left[service] -= 1
    return any(left.values())
