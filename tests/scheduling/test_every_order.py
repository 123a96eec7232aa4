"""On tiny clusters every order and every choice of node can be tried, by rules written anew here.

The real scheduler shows one outcome of many. This shows them all.
"""

import os
from collections import Counter
from dataclasses import dataclass
from functools import cache
from random import Random

import pytest

from tests.scheduling.asking import (
    HOST,
    RACK,
    ZONE,
    apart,
    ask_check,
    ask_fit,
    beside,
    deployment,
    host,
    running,
    spread,
    term,
)
from tests.support.objects import GPU

TRIALS = int(os.environ.get("ORDER_TRIALS", "150"))


@dataclass(frozen=True)
class Shape:
    app: str
    cpu: int
    gpus: int = 0
    port: bool = False
    anti: tuple = ()  # (app, key)
    affinity: tuple = ()
    spread: tuple = ()  # (app, key, skew)

    def spec(self):
        rules = apart(*(term(*each) for each in self.anti)) if self.anti else {}
        rules |= beside(*(term(*each) for each in self.affinity)) if self.affinity else {}
        return {
            "requests": {GPU: self.gpus} if self.gpus else {},
            "affinity": rules,
            "topologySpreadConstraints": [spread(*each) for each in self.spread],
        }

    def manifest(self, replicas):
        return deployment(self.app, replicas, self.cpu, ports=[80] * self.port, **self.spec())


class World:
    def __init__(self, chance, cores=6):
        self.labels, self.size, self.objects, self.old = [], [], [], []
        for index in range(chance.randint(2, 4)):
            labels = {HOST: f"n{index}", RACK: chance.choice("xy")}
            labels |= {ZONE: chance.choice("aabbc")} if chance.random() < 0.9 else {}
            cpu, gpus = chance.randint(cores // 4, cores), chance.choice([0, 2, 4, 4])
            self.labels.append(labels)
            self.size.append((cpu, gpus))
            self.objects.append(host(f"n{index}", cpu, resources={GPU: gpus}, labels=labels))
            if chance.random() < 0.4:
                anti = [(chance.choice("pq"), chance.choice([HOST, ZONE]))] * (
                    chance.random() < 0.3
                )
                old = Shape(chance.choice("pqz"), 1, anti=tuple(anti))
                self.old.append((old, index))
                made = running(f"old-{index}", f"n{index}", app=old.app, owner=None, **old.spec())
                self.objects.append(made)

    def takes(self, pods, new, at):
        def near(key, node):
            value = self.labels[at].get(key)
            return value is not None and self.labels[node].get(key) == value

        here = [pod for pod, node in pods if node == at] + [new]
        cpu, gpus = self.size[at]
        if sum(p.cpu for p in here) > cpu or sum(p.gpus for p in here) > gpus:
            return False
        if sum(p.port for p in here) > 1:
            return False
        for pod, node in pods:
            closing = [key for app, key in new.anti if app == pod.app]
            closing += [key for app, key in pod.anti if app == new.app]
            if any(near(key, node) for key in closing):
                return False
        for app, key in new.affinity:
            partners = [node for pod, node in pods if pod.app == app and key in self.labels[node]]
            first = not partners and app == new.app
            if key not in self.labels[at] or not (first or any(near(key, n) for n in partners)):
                return False
        keys = {key for _, key, _ in new.spread}
        counted = [node for node, labels in enumerate(self.labels) if keys <= labels.keys()]
        for app, key, skew in new.spread:
            if at not in counted:
                return False
            have = Counter({self.labels[node][key]: 0 for node in counted})
            have.update(self.labels[n][key] for pod, n in pods if pod.app == app and n in counted)
            if have[self.labels[at][key]] + (app == new.app) - min(have.values()) > skew:
                return False
        return True

    def outcomes(self, wanted):
        """Each number of pods that can be bound when no further one can."""
        shapes = list(wanted)

        @cache
        def after(placed):
            pods = self.old + [(shapes[shape], node) for shape, node in placed]
            used = Counter(shape for shape, _ in placed)
            ends = [
                after(tuple(sorted((*placed, (index, node)))))
                for index, shape in enumerate(shapes)
                for node in range(len(self.size))
                if used[index] < wanted[shape] and self.takes(pods, shape, node)
            ]
            return frozenset().union(*ends) or frozenset([len(placed)])

        return after(())


def random_shape(chance, app, apps):
    def some(share, most=1):
        keys = chance.sample([HOST, ZONE, RACK], chance.randint(1, most))
        return [(chance.choice([app, *apps]), key) for key in keys if chance.random() < share]

    return Shape(
        app,
        chance.randint(1, 3),
        chance.choice([0, 0, 1, 2]),
        chance.random() < 0.1,
        tuple(some(0.25, 2)),
        tuple(some(0.2)),
        tuple((*each, chance.randint(1, 2)) for each in some(0.35, 2)),
    )


@pytest.mark.parametrize("part", range(2))
def test_every_outcome_lies_in_the_range_of_fit(part):
    exact = 0
    for seed in range(part * TRIALS, (part + 1) * TRIALS):
        chance = Random(seed)
        world, shape = World(chance), random_shape(chance, "p", "pq")
        outcomes = world.outcomes({shape: 99})
        found = ask_fit(world.objects, shape.manifest(1))
        assert found.replicas_at_least <= min(outcomes) <= max(outcomes) <= found.replicas, seed
        assert sum(row.replicas for row in found.nodes) in outcomes, seed
        exact += not found.upper_bound
    assert exact > 0.8 * TRIALS


@pytest.mark.parametrize("part", range(2))
def test_no_order_contradicts_a_verdict(part):
    verdicts = Counter()
    for seed in range(part * TRIALS, (part + 1) * TRIALS):
        chance = Random(seed)
        world, apps = World(chance, 9), "pqr"[: chance.randint(2, 3)]
        wanted = {random_shape(chance, app, apps): chance.randint(1, 2) for app in apps}
        outcomes, pods = world.outcomes(wanted), sum(wanted.values())
        found = ask_check(world.objects, *(shape.manifest(n) for shape, n in wanted.items()))
        verdicts[found.verdict] += 1
        if found.verdict == "yes":
            assert outcomes == {pods}, seed
            assert sum(row.pods for row in found.placement) == pods, seed
        if found.verdict == "no":
            assert pods not in outcomes, seed
        assert pods - found.unplaced <= max(outcomes), seed
    assert min(verdicts["yes"], verdicts["no"]) > TRIALS / 10
