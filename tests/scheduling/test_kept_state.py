"""What a fork and the scheduler keep from one step to the next must equal a fresh look."""

from collections import Counter
from random import Random

import pytest

from exporter.core.model.constraints import AffinityTerm
from exporter.core.model.node_info import NodeInfo
from exporter.core.model.workloads import Release
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import PodMatcher
from exporter.core.simulation.cluster.node_changes import add_node, cordon, template_like
from exporter.core.simulation.cluster.node_sets import Numbering, first, number_at
from exporter.core.simulation.cluster.nodes import SimulatedNode, millis
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.cluster.state import Cluster
from exporter.core.simulation.controllers.replica_set import selecting
from exporter.core.simulation.scenarios import check as check_module
from exporter.core.simulation.scenarios.changes import Changes
from exporter.core.simulation.scheduler import scheduling
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.inter_pod_affinity import held_terms
from exporter.core.simulation.scheduler.preemption import Preemption
from exporter.core.simulation.scheduler.scheduling import Scheduler
from exporter.core.simulation.scheduler.scores.framework import Scorer
from exporter.core.simulation.scheduler.search import Search
from exporter.core.simulation.scheduler.templates import Templates, as_it_is
from exporter.queries.check import check
from tests.cluster.proofs.scored_clusters import totals_of
from tests.core.model import Model
from tests.scheduling.asking import HOST, ZONE, apart, host, report_of, running, spread, term
from tests.scheduling.test_shortcuts import TRIALS, untidy_cluster
from tests.support.volume_objects import mounts, storage_class, volume_at, volume_claim

ANYWAY = {"whenUnsatisfiable": "ScheduleAnyway"}


def test_nodes_are_taken_in_turn_as_from_a_list():
    chance, numbering = Random(0), Numbering([f"n{number}" for number in range(150)])
    for _ in range(300):
        numbers = sorted(chance.sample(range(150), chance.choice([1, 2, 20, 150])))
        nodes, start = sum(1 << each for each in numbers), chance.randrange(150)
        in_turn = sorted(numbers, key=lambda each: each < start)
        wanted, index = chance.choice([1, 2, 19, 20, 100]), chance.randrange(1000)
        assert first(nodes, start, wanted) == sum(1 << each for each in in_turn[:wanted])
        assert number_at(nodes, index, start) == in_turn[index % len(in_turn)]
        assert list(numbering.in_turn(nodes, start)) == [numbering.names[n] for n in in_turn]


def change_at_random(chance, fork, pods, step):
    name, action = chance.choice(sorted(fork.nodes())), chance.randrange(5)
    if action == 0 and len(fork.nodes()) > 20:
        fork.remove_nodes([name])
        add_node(fork, template_like(fork, "n0"), step)
    elif action == 1:
        fork.remove(name, list(fork.node(name).pods)[:2])
    elif action == 2:
        cordon(fork, name)
    for index in range(chance.choice([0, 1, 1, 100]) * (action > 2)):
        node, key = fork.node(chance.choice(sorted(fork.nodes()))), f"new {index % 3}"
        fork.put(node.without(node.pods.keys() & {key}).with_copies([key], chance.choice(pods)))


def test_kept_values_hold_whatever_the_forks_and_the_inventory_have_done():
    chance = Random(0)
    model = Model(*untidy_cluster(chance, 30, 6))
    forks = [Fork(model.inventory.report())]
    pods = [pod for node in forks[0].nodes().values() for pod in node.pods.values()]
    for step in range(400):
        fork, action = chance.choice(forks), chance.random()
        if action < 0.04:
            model.put(chance.choice([host(f"late{step}"), running(f"app1-{step}", "n1")]))
            forks.append(fork := Fork(model.inventory.report(), previous=fork))
        elif action < 0.15:
            forks.append(fork := fork.fork())
        elif action < 0.25:
            fork = fork.after_preemption(10)
        change_at_random(chance, fork, pods, step)

        app, nodes, names_in = f"app{chance.randrange(4)}", fork.nodes(), fork.numbering.names_in
        matcher = PodMatcher(fork, "default", (AffinityTerm(selecting({"app": app}), ""),))
        bound = [(name, pod) for name in nodes for pod in nodes[name].pods.values()]
        assert matcher.pods_by_node() == Counter(n for n, p in bound if p.labels["app"] == app)
        assert Counter(pod.labels["app"] for _, pod in matcher.pods()) == +Counter(
            {app: sum(matcher.pods_by_node().values())}
        )
        terms = {("default", each) for _, pod in bound for each in pod.constraints.anti_affinity}
        assert fork.derived(held_terms(fork), set) == terms
        assert sorted(names_in(fork.all_nodes)) == sorted(nodes)
        assert fork.domains(HOST).nodes == fork.all_nodes
        by_state = fork.per_node_object("cordoned", lambda node: node.node.unschedulable).by_value
        states = {name: state for state, some in by_state.items() for name in names_in(some)}
        assert states == {name: node.node.unschedulable for name, node in nodes.items()}


def test_a_nodes_figures_are_those_of_its_pods():
    chance = Random(0)
    odd = [running("unreadable", "n0", "much"), running("none", "n1", 0)]
    fork = Fork(report_of([*untidy_cluster(chance, 6, 6), *odd]))
    pods = [pod for node in fork.nodes().values() for pod in node.pods.values()]
    pods = [pod for pod in pods if not pod.requests.unreadable]
    for step in range(200):
        change_at_random(chance, fork, pods, step)
        node = fork.node(chance.choice(sorted(fork.nodes())))
        info = NodeInfo(node.name)
        info.set_node(node.node, lambda resource: False)
        for key, pod in node.pods.items():
            info.add_pod(key, pod, 1)
        lines = info.lines()
        assert node.lines == lines
        assert node.free == {n: millis(e.available) for n, e in lines.items() if e.available}
        fresh = SimulatedNode(node.name, node.node, node.pods, {}, lines, node.origin)
        assert node.cpu_and_memory == fresh.cpu_and_memory
        assert node.ruled_pods == fresh.ruled_pods


def with_preferences(chance, names):
    """Pods whose scores depend on one another, and two that want a claim which is for one."""
    for app in (f"soft{index}" for index in range(4)):
        other, key = chance.choice([app, "soft0", "app0"]), chance.choice([HOST, ZONE])
        preferred = [{"weight": chance.randint(1, 100), "podAffinityTerm": term(other, key)}]
        wish = {"preferredDuringSchedulingIgnoredDuringExecution": preferred}
        rules = chance.choice(
            [
                {"affinity": {chance.choice(["podAffinity", "podAntiAffinity"]): wish}},
                {"topologySpreadConstraints": [spread(other, key) | ANYWAY]},
            ]
        )
        for index in range(4):
            yield running(f"{app}-{index}", chance.choice(names), "100m", **rules)
    yield running("agent-0", names[0], 0, owner="DaemonSet", affinity=apart(term("app2", HOST)))
    yield storage_class("disk")
    yield volume_at("one", "disk", "1Gi", ZONE, *"xyz", phase="Bound")
    yield volume_claim("one", "disk", bound_to="one", mode="ReadWriteOncePod")
    yield running("holder-0", names[0], "100m", volumes=mounts("one"))
    yield running("heir-0", None, "100m", volumes=mounts("one"))


def takers(search, nodes):
    fork, pod = search.fork, search.pod
    names = pod.within_limits(fork, fork.numbering.names_in(nodes))
    return [name for name in names if pod.room(fork, fork.node(name)).copies]


@pytest.mark.parametrize(("scored", "followed"), [(1, 100), (3, 100), (100, 100), (100, 2)])
def test_each_step_of_a_run_is_that_of_a_scheduler_that_keeps_nothing(
    monkeypatch, scored, followed
):
    steps = Counter()
    feasible, best, take_turn = Search.feasible, Scheduler._best, Scheduler.take_turn

    def checked_feasible(search, nodes, start, wanted):
        numbering, found = search.fork.numbering, feasible(search, nodes, start, wanted)
        expected = sorted(takers(search, nodes), key=lambda name: numbering.only(name) < 1 << start)
        assert found == numbering.set_of(expected[:wanted])
        steps["found" if found else "refused"] += 1
        return found

    def checked_best(scheduler, replicas, pod, nodes, start):
        fork, found = scheduler.cluster.fork, best(scheduler, replicas, pod, nodes, start)
        if len(names := fork.numbering.names_in(nodes)) > 1:
            fresh = totals_of(Scorer(fork, pod.template, pod.siblings), fork, names)
            assert totals_of(replicas.scorer, fork, names) == fresh
            assert fresh[names.index(fork.numbering.names[found])] == max(fresh)
        return found

    def checked_turn(scheduler):
        if (has_bound := take_turn(scheduler)) or scheduler._room_freed:
            return has_bound
        for pod in scheduler.unschedulable:
            if pod.state is PodState.PENDING and not pod.only_node:
                search = Search(scheduler.cluster.fork, scheduler._templates.prepared(pod.template))
                assert not takers(search, search.fork.all_nodes), pod.key
                assert not Preemption(search, scheduler.budgets).best(search.eligible, 0), pod.key
                steps["resting"] += 1
        return False

    monkeypatch.setattr(Search, "feasible", checked_feasible)
    monkeypatch.setattr(Scheduler, "_best", checked_best)
    monkeypatch.setattr(Scheduler, "take_turn", checked_turn)
    monkeypatch.setattr(scheduling, "_CHANGES_FOLLOWED", followed)
    monkeypatch.setattr(check_module, "REPLAYS", 3)
    run = check_module.Run.__init__
    monkeypatch.setattr(
        check_module.Run, "__init__", lambda *given: run(*given[:4], scored, *given[5:])
    )
    for seed in range(TRIALS):
        chance = Random(seed)
        objects = [*untidy_cluster(chance, 12, 6), *with_preferences(chance, ["n0", "n1", "n3"])]
        changes = Changes(**{["without", "outage", "roll"][seed % 3]: (f"{ZONE}=x",)})
        check(report_of(objects), Release(), changes)
    assert min(steps[each] for each in ("found", "refused", "resting")) > 2 * TRIALS


def with_one_pod_refused(*objects):
    """Of two like pods, only one has room on node a."""
    report = report_of([*objects, running("web-0", None)])
    cluster = Cluster(Fork(report))
    scheduler = Scheduler(cluster, Templates(cluster.fork), Random(0), lambda pod: 0)
    template = as_it_is(record := report.pending_pods["default/web-0"])
    for _ in range(2):
        cluster.create(SimulatedPod("default/web", record, template=template))
    scheduler.take_turn()
    assert len(scheduler.unschedulable) == 1
    return cluster, scheduler


def test_a_refused_pod_takes_the_room_that_any_other_leaves():
    cluster, scheduler = with_one_pod_refused(host("a", 2), running("other-0", "a"))
    cluster.remove(cluster.pod("default/other-0", cluster.fork.node("a").pods["default/other-0"]))
    scheduler.take_turn()
    assert not scheduler.unschedulable


@pytest.mark.parametrize(("repelled", "refused"), [("web", 1), ("other", 0)])
def test_a_new_node_may_bring_the_first_pod_that_repels_a_template(repelled, refused):
    agent = running("agent-b", "b", 0, owner="DaemonSet", affinity=apart(term(repelled, HOST)))
    cluster, scheduler = with_one_pod_refused(host("a", 1))
    cluster.add_node(template_like(Fork(report_of([host("b", 1), agent])), "b"), 1)
    cluster.nodes_changed()
    scheduler.take_turn()
    assert len(scheduler.unschedulable) == refused


def test_a_search_counts_by_its_own_fork_after_another_was_asked():
    report = report_of(
        [host("a", 4, "x"), running("web-0", None, affinity=apart(term("web", ZONE)))]
    )
    before = Fork(report)
    fork = before.fork()
    added = add_node(fork, template_like(fork, "a"), 1)
    search = Search(fork, PreparedPod(fork, as_it_is(report.pending_pods["default/web-0"])))
    assert search.feasible(fork.all_nodes, 0, 2) == fork.all_nodes
    before.domains(ZONE)  # as an autoscaler does, or admission for a pod that was preempted
    search.reserve(added)
    assert not search.feasible(fork.all_nodes, 0, 2)
    before.domains(ZONE)
    assert not search.is_open(added)
