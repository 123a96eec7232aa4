"""kube-scheduler's cycle: the queue, then for each pod filter, score and bind, or preempt."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, filterfalse, islice
from random import Random
from typing import Any

from msgspec import structs

from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.budgets import Budgets
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod, TopologyGroup
from exporter.core.simulation.cluster.state import Cluster, Watcher
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.preemption import Preemption
from exporter.core.simulation.scheduler.scores.framework import Scorer
from exporter.core.simulation.scheduler.search import PodChange, Search
from exporter.core.simulation.scheduler.templates import Templates
from exporter.core.simulation.scheduler.topology_groups import choose_domain

Order = Callable[[SimulatedPod], Any]  # among pods of one priority, the least goes first

_CHANGES_FOLLOWED = 100  # beyond so many, it costs less to begin again


class Queue(Watcher):
    """The pending pods. One that found no node is tried again once the cluster has changed."""

    def __init__(self, cluster: Cluster, order: Order = lambda pod: 0) -> None:
        self.cluster = cluster
        self.unschedulable: list[SimulatedPod] = []
        self._order = order
        self._active: list[SimulatedPod] = []
        self._room_freed = self._pods_bound = False
        cluster.watchers.append(self)

    def add(self, pod: SimulatedPod) -> None:
        self._active.append(pod)

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        if pod.state is PodState.PENDING:
            self.add(pod)
        elif pod.state is PodState.UNREADY:
            self._pods_bound = True
        elif pod.state is not PodState.READY and pod.node:
            self._room_freed = True

    def nodes_changed(self) -> None:
        self._room_freed = True

    def take_turn(self) -> bool:
        pods, self._active = self._active, []
        if self._room_freed or self._pods_bound:
            waiting, self.unschedulable = self.unschedulable, []
            for pod in waiting:
                rules = pod.record.constraints
                retried = self._room_freed or rules.affinity or rules.spread
                (pods if retried else self.unschedulable).append(pod)
        self._room_freed = self._pods_bound = False
        pods.sort(key=lambda pod: (-pod.record.priority, self._order(pod)))
        refused: set[tuple[int, str, TopologyGroup | None]] = set()
        for pod in pods:
            alike = id(pod.template), pod.only_node, pod.group
            if pod.state is PodState.PENDING and (alike in refused or not self.schedule(pod)):
                refused.add(alike)
                self.unschedulable.append(pod)
        return self._pods_bound

    def schedule(self, pod: SimulatedPod) -> bool:
        """Here every pod runs and takes no room, which shows what controllers do by themselves."""
        self.cluster.bind(pod, "")
        return True


class _Replicas:
    """What is kept between the pods of one template."""

    def __init__(self, search: Search, budgets: Budgets, changes_seen: int) -> None:
        self.search = search
        self.preemption = Preemption(search, budgets)
        self.scorer: Scorer | None = None
        self.changes_seen = changes_seen
        self.is_refused = False  # by every node, and nothing has happened since that could help


class Scheduler(Queue):
    def __init__(
        self,
        cluster: Cluster,
        templates: Templates,
        random: Random,
        order: Order,
        nodes_to_score: int | None = None,  # None: as many as kube-scheduler does
    ) -> None:
        super().__init__(cluster, order)
        self.budgets = Budgets(cluster.fork.fork())
        cluster.watchers.append(self.budgets)
        self.preempted: list[SimulatedPod] = []
        self._templates, self._random = templates, random
        nodes = len(cluster.fork.nodes())
        self._nodes_to_score = nodes_to_score or max(100, nodes * max(5, 50 - nodes // 125) // 100)
        self._start = random.randrange(1 << 30)
        self._replicas: dict[int, _Replicas] = {}
        self._newest: list[str] = []  # the added nodes, the last first, once nodes have changed
        self._changes: list[PodChange] = []
        self._domains: dict[TopologyGroup, tuple[list[str], dict[PreparedPod, Counter[str]]]] = {}
        self._values: dict[TopologyGroup, str] = {}  # of its domain's label
        self._waiting_in: dict[TopologyGroup, list[SimulatedPod]] = {}

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        super().pod_changed(pod, before)
        if pod.group and pod.state is PodState.PENDING:
            self._waiting_in.setdefault(pod.group, []).append(pod)
        if pod.node and pod.state in (PodState.UNREADY, PodState.GONE):
            self._changes.append((pod.node, pod.record, 1 if pod.is_live else -1))
        elif pod.node and pod.state is PodState.TERMINATING:  # spread stops counting it
            live = structs.replace(pod.record, terminating=False)
            self._changes += (pod.node, live, -1), (pod.node, pod.record, 1)

    def nodes_changed(self) -> None:
        super().nodes_changed()
        fork = self.cluster.fork
        self._replicas.clear()
        for group, (before, planned) in self._domains.items():  # a roll replaces a domain's nodes
            nodes = fork.nodes_by_domain(group.label).get(self._values[group], [])
            self._domains[group] = nodes, planned if all(map(fork.has_node, before)) else {}
        self._newest = list(filterfalse(fork.report.nodes.__contains__, reversed(fork.changed)))

    def schedule(self, pod: SimulatedPod) -> bool:
        self.cluster.fork.checkpoint()
        if pod.group:
            return self._schedule_group(pod.group, pod)
        names = [pod.only_node] if pod.only_node else None
        return self._schedule(pod, names)

    def _schedule_group(self, group: TopologyGroup, pod: SimulatedPod) -> bool:
        """All that wait go at once, so that no other pod takes the room that was found."""
        prepared = self._templates.prepared
        if group not in self._domains:
            pods = Counter(map(prepared, group.pods))
            if not (found := choose_domain(self.cluster.fork, group.label, pods)):
                return False
            self._domains[group] = found
            self._values[group] = self.cluster.fork.node(found[0][0]).node.labels[group.label]
        nodes, planned = self._domains[group]
        for each in self._waiting_in.pop(group, [pod]):
            if each.state is PodState.PENDING:
                left = planned.get(prepared(_template(each)), Counter())
                if not self._schedule(each, [name for name in left if left[name] > 0][:1]):
                    self._schedule(each, nodes)
                left[each.node] -= 1
        return pod.state is not PodState.PENDING

    def _schedule(self, pod: SimulatedPod, among: Sequence[str] | None) -> bool:
        cluster, replicas = self.cluster, self._replicas_of(pod)
        if replicas.is_refused:
            return False
        search = replicas.search

        def in_turn() -> "chain[str]":
            names = search.pod.eligible(cluster.fork, among)
            start = self._start % max(1, len(names))
            return chain(islice(names, start, None), islice(names, start))

        # Unscored, a roll would move its pods again and again, to nodes whose round is to come.
        feasible: list[str] = []
        if self._newest and self._nodes_to_score == 1 and among is None:
            closed = search.pod.ineligible(cluster.fork).__contains__
            feasible += islice(search.feasible(filterfalse(closed, self._newest)), 1)
        if feasible := feasible or list(islice(search.feasible(in_turn()), self._nodes_to_score)):
            self._start += len(feasible)
            node = self._best(replicas, pod, feasible)
        elif candidate := replicas.preemption.best(in_turn()):
            node = candidate.node
            for key in candidate.victims:
                victim = cluster.pod(key, cluster.fork.node(node).pods[key])
                self.preempted += [victim] * victim.is_live
                cluster.remove(victim)
            self._replicas_of(pod)
        else:
            replicas.is_refused = among is None
            return False
        search.reserve(node)
        cluster.bind(pod, node)
        if replicas.scorer:
            replicas.scorer.add_pod(node, pod.record, 1)
        replicas.changes_seen = len(self._changes)
        return True

    def _best(self, replicas: _Replicas, pod: SimulatedPod, feasible: list[str]) -> str:
        if len(feasible) == 1:
            return feasible[0]
        if replicas.scorer is None:
            replicas.scorer = Scorer(self.cluster.fork, _template(pod), pod.siblings)
        totals = replicas.scorer.totals(feasible)
        top = max(totals)
        return self._random.choice(
            [name for name, total in zip(feasible, totals, strict=True) if total == top]
        )

    def _replicas_of(self, pod: SimulatedPod) -> _Replicas:
        """Brought up to date with what other pods have done since its last one."""
        template = _template(pod)
        if (replicas := self._replicas.get(id(template))) is None:
            search = Search(self.cluster.fork, self._templates.prepared(template))
            replicas = self._replicas[id(template)] = _Replicas(
                search, self.budgets, len(self._changes)
            )
        seen, replicas.changes_seen = replicas.changes_seen, len(self._changes)
        if seen == replicas.changes_seen:
            return replicas
        if replicas.is_refused:
            replicas.is_refused = not replicas.search.may_be_helped_by(self._changes[seen:])
        if replicas.changes_seen - seen > _CHANGES_FOLLOWED:
            replicas.search.others_changed(None)
            replicas.scorer = None
        else:
            changes = self._changes[seen:]
            replicas.search.others_changed(node for node, _, _ in changes)
            if replicas.scorer:
                for change in changes:
                    replicas.scorer.add_pod(*change)
        return replicas


def _template(pod: SimulatedPod) -> PodTemplate:
    assert pod.template  # every pending pod has one
    return pod.template
