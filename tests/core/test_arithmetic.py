"""Figures equal whole-number arithmetic on the same objects, by the rules in the docs."""

from collections import Counter
from typing import NamedTuple

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.core.model import Model, by, settings_of
from tests.support.gpu_objects import gfd
from tests.support.objects import GPU, deleted, node, pod

SETTINGS = settings_of({})
# Amounts are counts of these steps, which for CPU and memory are `strandedBelow`'s defaults.
STEPS = {"cpu": 0.5, "memory": 2**30, GPU: 1, "pods": 1}


class Pod(NamedTuple):
    requests: dict[str, int]
    state: str


class Node(NamedTuple):
    allocatable: dict[str, int]
    unhealthy: int
    unadvertised: int
    cordoned: bool
    pods: list[Pod]

    def held(self, resource, states=("running", "terminating")):
        return sum(each.requests[resource] for each in self.pods if each.state in states)

    def free(self, resource):
        return max(0, self.allocatable[resource] - self.held(resource))

    def ledger(self):
        """Deals the cards out one at a time."""
        running, terminating = self.held(GPU, ["running"]), self.held(GPU, ["terminating"])
        beside = min(self.free("cpu"), self.free("memory")) if self.free("pods") else 0
        states = Counter(unhealthy=self.unhealthy, unadvertised=self.unadvertised)
        for _ in range(self.allocatable[GPU]):
            if states["in_use"] < running:
                states["in_use"] += 1
            elif states["terminating"] < terminating:
                states["terminating"] += 1
            elif self.cordoned:
                states["unschedulable"] += 1
            else:
                states["usable" if states["usable"] < beside else "stranded"] += 1
        return dict(+states)

    def objects(self, name):
        capacity = self.allocatable[GPU] + self.unhealthy
        yield node(
            name,
            quantities(self.allocatable),
            capacity={GPU: capacity},
            labels=gfd(count=capacity + self.unadvertised),
            unschedulable=self.cordoned,
        )
        for index, (requests, state) in enumerate(self.pods):
            asked = quantities({key: requests[key] for key in requests if key != "pods"})
            phase = "Succeeded" if state == "finished" else "Running"
            item = pod(f"{name}-{index}", asked, node=name, status={"phase": phase})
            yield deleted(item) if state == "terminating" else item


def quantities(steps):
    return {resource: count * STEPS[resource] for resource, count in steps.items()}


def amounts(least, most, pods):
    each = st.integers(least, most)
    return st.fixed_dictionaries({"cpu": each, "memory": each, GPU: each, "pods": pods})


states = st.sampled_from(["running", "running", "terminating", "finished"])
pods = st.builds(Pod, amounts(0, 3, st.just(1)), states)
nodes = st.builds(
    Node,
    amounts(1, 9, st.integers(1, 6)),
    st.integers(0, 2),
    st.integers(0, 1),
    st.sampled_from([False, False, True]),
    st.lists(pods, max_size=4),
)


@settings(max_examples=150)
@given(st.dictionaries(st.sampled_from("abc"), nodes, min_size=1))
def test_what_is_available_and_each_state_of_the_ledger(cluster):
    objects = [item for name, each in cluster.items() for item in each.objects(name)]
    found = Model(*objects, settings=SETTINGS).metrics()

    for name, each in cluster.items():
        assert by(found, "node_gpus", "state", node=name) == each.ledger()
        for resource, step in STEPS.items():
            place = {"node": name, "resource": resource}
            assert found.value("node_requested", **place) == each.held(resource) * step
            assert found.value("node_available", **place) == each.free(resource) * step
    for resource, step in STEPS.items():
        free = [each.free(resource) * step for each in cluster.values() if not each.cordoned]
        assert found.value("cluster_available", resource=resource) == sum(free)
        assert found.value("cluster_largest_available", resource=resource) == max(free, default=0)
    ledgers = [Counter(each.ledger()) for each in cluster.values()]
    assert by(found, "gpus", "state") == sum(ledgers, Counter())
