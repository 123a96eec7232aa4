"""Figures depend on the cluster's present state alone, and always add up."""

import random
from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from exporter.core.model.records import Kind
from tests.core import strategies
from tests.core.model import SOURCES, Model, by, parsed, settings_of
from tests.support.objects import GPU, node, pod

SETTINGS = settings_of(strategies.CONFIG)


def key(item):
    return item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"]


def unreadable_requests(objects):
    """The node and resource of each request that is no quantity, in a pod that counts."""
    return {
        (item["spec"].get("nodeName"), resource)
        for item in {key(each): each for each in objects}.values()
        if item["kind"] == "Pod" and item.get("status", {}).get("phase") != "Succeeded"
        for container in (*item["spec"]["containers"], *item["spec"]["initContainers"])
        for resource, quantity in container["resources"]["requests"].items()
        if quantity == "x"
    }


def assert_adds_up(found, objects):
    """What holds whatever the objects are. test_arithmetic.py checks each state of the ledger."""
    unreadable = unreadable_requests(objects)
    assert min(found.samples.values()) >= 0
    for labels, allocatable in found.series("node_allocatable"):
        requested, available = (
            found.value(f"node_{name}", **labels) for name in ("requested", "available")
        )
        clamped = found.value("node_clamped", reason="overcommitted", **labels) or 0
        excess = Fraction(str(requested)) - Fraction(str(allocatable))
        assert Fraction(str(clamped)) == max(0, excess)
        known = (labels["node"], labels["resource"]) not in unreadable
        assert Fraction(str(available)) == (max(0, -excess) if known else 0)
    for labels, unadvertised in found.series("node_gpus", state="unadvertised"):
        place = {"node": labels["node"], "resource": labels["resource"]}
        assert len(found.series("node_gpus", **place)) == 7
        if labels["resource"] != "gpu.nvidia.com":
            capacity = found.value("node_capacity", **place) or 0
            assert found.value("node_gpus", **place) == capacity + unadvertised
            states = by(found, "node_gpus", "state", **place)
            free = sum(states.get(state, 0) for state in ("unschedulable", "usable", "stranded"))
            # Less where a claim holds a card that the device plugin offers too.
            assert free <= (found.value("node_available", **place) or 0)
    assert by(found, "gpus", "state") == by(found, "node_gpus", "state")
    for labels, available in found.series("shape_available_gpus"):
        assert available <= found.value("shape_capacity_gpus", **labels)
    assert found.value("fit_replicas", profile="small") <= found.value(
        "fit_replicas_after_preemption", profile="small"
    )


class AnyHistory(RuleBasedStateMachine):
    """Changes reach the exporter as events, or are missed and then caught by a relist."""

    def __init__(self):
        super().__init__()
        self.truth = {}
        self.behind = set()
        self.model = Model(settings=SETTINGS)

    @rule(items=st.lists(strategies.objects, min_size=1, max_size=4), times=st.integers(0, 2))
    def put(self, items, times):
        for item in items:
            self.truth[key(item)] = item
            self.model.put(*[item] * times)
            if not times:
                self.behind.add(item["kind"])

    @precondition(lambda self: self.truth)
    @rule(place=st.integers(0, 99), times=st.integers(0, 2))
    def delete(self, place, times):
        item = self.truth.pop(list(self.truth)[place % len(self.truth)])
        self.model.delete(*[item] * times)
        if not times:
            self.behind.add(item["kind"])

    @rule(kind=st.sampled_from([each for each in SOURCES if not SOURCES[each].kind.required]))
    def lose_access(self, kind):
        self.model.forget(kind)
        self.behind.add(kind)

    @rule(item=strategies.objects)
    def abandon_a_list(self, item):
        source, content = parsed(item)
        self.model.store.listing(source).add([content])

    @rule(kind=st.sampled_from(list(SOURCES)))
    def relist(self, kind):
        self.model.relist(kind, reversed(self.truth.values()))
        self.behind.discard(kind)

    @rule()
    def scrape(self):
        self.model.text()

    @rule()
    def catch_up_and_compare(self):
        for kind in sorted(self.behind):
            self.relist(kind)
        found = self.model.metrics()
        fresh = Model(*self.truth.values(), settings=SETTINGS).metrics()
        assert found.inventory() == fresh.inventory()
        assert found.series("invalid_objects") == fresh.series("invalid_objects")
        assert_adds_up(found, self.truth.values())

    def teardown(self):
        self.catch_up_and_compare()


TestAnyHistory = AnyHistory.TestCase
TestAnyHistory.settings = settings(max_examples=60, stateful_step_count=40)


@settings(max_examples=200)
@given(strategies.nodes, st.lists(strategies.objects, max_size=8))
def test_the_states_add_up_on_every_node(first, others):
    assert_adds_up(Model(first, *others, settings=SETTINGS).metrics(), [first, *others])


def test_100_000_adds_and_removals_leave_exactly_zero():
    generator = random.Random(1)
    nodes = [node(f"n{each}", {GPU: 8}) for each in range(5)]
    model = Model(*nodes)
    empty = model.metrics().inventory()
    source = SOURCES["Pod"]
    records = []
    for _ in range(500):
        sizes = {
            "cpu": f"0.{generator.randrange(1000):03}",
            "memory": f"{generator.random():.6f}Gi",
        }
        item = pod("p", sizes | {GPU: generator.randrange(2)}, node=f"n{generator.randrange(5)}")
        records.append(source.to_record(parsed(item)[1], model.inventory.settings))

    alive = []
    for number in range(100_000):
        alive.append(f"default/p{number}")
        model.inventory.put(Kind.PODS, alive[-1], generator.choice(records))
        if len(alive) > 200:
            model.inventory.put(Kind.PODS, alive.pop(generator.randrange(200)), None)
        if number % 10_000 == 0:
            assert model.metrics().value("cluster_requested", resource="pods") == len(alive)
    for name in alive:
        model.inventory.put(Kind.PODS, name, None)

    assert all(line.requested == 0 for line in model.inventory.report().resources.values())
    assert model.metrics().inventory() == empty
