"""kube-scheduler's cycle: the queue, then for each pod filter, score and bind, or preempt."""

from collections import Counter
from collections.abc import Callable
from random import Random
from typing import Any

from msgspec import structs

from exporter.core.model.records import Pod
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.budgets import Budgets
from exporter.core.simulation.cluster.node_sets import (
    EVERY_NODE,
    NodeSet,
    changed_between,
    number_at,
)
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod, TopologyGroup
from exporter.core.simulation.cluster.state import Cluster, Watcher
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.followers import Followers
from exporter.core.simulation.scheduler.preemption import Preemption
from exporter.core.simulation.scheduler.scores.framework import Scorer
from exporter.core.simulation.scheduler.search import Search
from exporter.core.simulation.scheduler.templates import Templates
from exporter.core.simulation.scheduler.topology_groups import choose_domain

Order = Callable[[SimulatedPod], Any]  # among pods of one priority, the least goes first

_CHANGES_FOLLOWED = 100  # beyond so many, it costs less to begin again


class Queue(Watcher):
    """The pending pods. One that found no node is tried again once the cluster has changed."""

    def __init__(self, cluster: Cluster, order: Order = lambda pod: 0) -> None:
        self.cluster = cluster
        self.unschedulable: dict[SimulatedPod, None] = {}
        self._to_retry: list[SimulatedPod] = []  # those of them that any change may help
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
            waiting, self._to_retry = self._to_retry, []
            for pod in waiting:
                rules = pod.record.constraints
                retried = self._room_freed or rules.affinity or rules.spread
                (pods if retried else self._to_retry).append(pod)
        self._room_freed = self._pods_bound = False
        pods.sort(key=lambda pod: (-pod.record.priority, self._order(pod)))
        refused: set[tuple[int, str, TopologyGroup | None]] = set()
        for pod in pods:
            alike = id(pod.template), pod.only_node, pod.group
            self.unschedulable.pop(pod, None)
            if pod.state is PodState.PENDING and (alike in refused or not self.schedule(pod)):
                refused.add(alike)
                self.unschedulable[pod] = None
                self._retried_with(pod).append(pod)
        return self._pods_bound

    def _retried_with(self, pod: SimulatedPod) -> list[SimulatedPod]:
        return self._to_retry

    def schedule(self, pod: SimulatedPod) -> bool:
        """Here every pod runs and takes no room, which shows what controllers do by themselves."""
        self.cluster.bind(pod, "")
        return True


class _Replicas:
    """What is kept between the pods of one template."""

    def __init__(self, search: Search, budgets: Budgets) -> None:
        self.search = search
        self.preemption = Preemption(search, budgets)
        self.scorer: Scorer | None = None
        self.changes: list[tuple[str, Pod, int]] = []  # to catch up on: a node, a pod, +1 or -1
        self.node_changes = 0  # that it has caught up on
        # While every node refuses them, and nothing has happened since that could help.
        self.refused: list[SimulatedPod] | None = None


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
        nodes = cluster.fork.all_nodes.bit_count()
        self._nodes_to_score = nodes_to_score or max(100, nodes * max(5, 50 - nodes // 125) // 100)
        self._start = random.randrange(1 << 30)
        self._replicas: dict[int, _Replicas] = {}
        self._followers = Followers[_Replicas]()
        self._refused: dict[NodeSet, dict[_Replicas, None]] = {}  # by their eligible nodes
        self._node_changes = 0
        self._versions = cluster.fork.versions  # at the last of them
        # Each group's value of its label, and the nodes on which its pods were found to fit.
        self._domains: dict[TopologyGroup, tuple[str, dict[PreparedPod, Counter[str]]]] = {}
        self._waiting_in: dict[TopologyGroup, list[SimulatedPod]] = {}

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        super().pod_changed(pod, before)
        state, node = pod.state, pod.node
        if pod.group and state is PodState.PENDING:
            self._waiting_in.setdefault(pod.group, []).append(pod)
        if not node or state is PodState.READY or state is PodState.PENDING:
            return
        for replicas in self._followers.of(pod.record):
            if state is PodState.TERMINATING:  # spread stops counting it
                replicas.changes.append((node, structs.replace(pod.record, terminating=False), -1))
            replicas.changes.append((node, pod.record, -1 if state is PodState.GONE else 1))
            self._retry(replicas)
            if len(replicas.changes) > _CHANGES_FOLLOWED:
                self._followers.remove(replicas)
        if state is PodState.GONE and self._refused:
            self._retry_on(self.cluster.fork.numbering.only(node))

    def nodes_changed(self) -> None:
        super().nodes_changed()
        fork, self._node_changes = self.cluster.fork, self._node_changes + 1
        changed, self._versions = changed_between(self._versions, fork.versions), fork.versions
        for name in fork.numbering.names_in(changed & fork.all_nodes):  # a new node brings pods
            for _, rules in fork.node(name).ruled_pods:
                for replicas in self._followers.selected_by(rules.anti_affinity):
                    replicas.search.others_changed()
        self._retry_on(None)

    def _retry_on(self, nodes: NodeSet | None) -> None:
        """Those that are eligible for one of these nodes, or else all."""
        for eligible in [each for each in self._refused if nodes is None or each & nodes]:
            for replicas in self._refused.pop(eligible):
                self._retry(replicas)

    def _retry(self, replicas: _Replicas) -> None:
        self._to_retry += replicas.refused or ()
        replicas.refused = None

    def _retried_with(self, pod: SimulatedPod) -> list[SimulatedPod]:
        replicas = None if pod.group else self._replicas.get(id(pod.template))
        return replicas.refused if replicas and replicas.refused is not None else self._to_retry

    def schedule(self, pod: SimulatedPod) -> bool:
        fork = self.cluster.fork
        fork.checkpoint()
        if pod.group:
            return self._schedule_group(pod.group, pod)
        among = fork.numbering.only(pod.only_node) if pod.only_node else EVERY_NODE
        return self._schedule(pod, among)

    def _schedule_group(self, group: TopologyGroup, pod: SimulatedPod) -> bool:
        """All that wait go at once, so that no other pod takes the room that was found."""
        fork, prepared = self.cluster.fork, self._templates.prepared
        if group not in self._domains:
            if not (found := choose_domain(fork, group.label, Counter(map(prepared, group.pods)))):
                return False
            self._domains[group] = found
        domain, planned = self._domains[group]
        nodes = fork.domains(group.label).by_value.get(domain, 0)  # a roll replaces them
        for each in self._waiting_in.pop(group, [pod]):
            if each.state is PodState.PENDING:
                left = planned.get(prepared(_template(each)), Counter())
                name = next((n for n in left if left[n] > 0 and fork.has_node(n)), None)
                if not (name and self._schedule(each, fork.numbering.only(name))):
                    self._schedule(each, nodes)
                left[each.node] -= 1
        return pod.state is not PodState.PENDING

    def _schedule(self, pod: SimulatedPod, among: NodeSet) -> bool:
        cluster, fork, replicas = self.cluster, self.cluster.fork, self._replicas_of(pod)
        if replicas.refused is not None:
            return False
        search, feasible = replicas.search, 0
        nodes = search.eligible & among
        if self._node_changes and self._nodes_to_score == 1:
            # Unscored, a roll would move its pods again and again, to nodes whose round is to come.
            inventory = len(fork.report.nodes)
            feasible = search.last_feasible(nodes >> inventory << inventory)
        start = number_at(nodes, self._start) if nodes and not feasible else 0
        if feasible := feasible or search.feasible(nodes, start, self._nodes_to_score):
            self._start += feasible.bit_count()
            node = fork.numbering.names[self._best(replicas, pod, feasible, start)]
        elif candidate := replicas.preemption.best(nodes, start, scored=self._nodes_to_score > 1):
            node = candidate.node
            for key in candidate.victims:
                victim = cluster.pod(key, fork.node(node).pods[key])
                self.preempted += [victim] * victim.is_live
                cluster.remove(victim)
            self._replicas_of(pod)
        else:
            if among == EVERY_NODE:
                replicas.refused = []
                self._refused.setdefault(nodes, {})[replicas] = None
            return False
        search.reserve(node)
        cluster.bind(pod, node)
        self._tell_scorer(replicas)
        return True

    def _best(self, replicas: _Replicas, pod: SimulatedPod, feasible: NodeSet, start: int) -> int:
        if feasible.bit_count() == 1:
            return feasible.bit_length() - 1
        if replicas.scorer is None or replicas.scorer.default_spread != pod.siblings:
            replicas.scorer = Scorer(self.cluster.fork, _template(pod), pod.siblings)
            self._followers.add(replicas, _template(pod), replicas.scorer.needs)
        best = replicas.scorer.best(feasible)
        return number_at(best, self._random.randrange(best.bit_count()), start)

    def _replicas_of(self, pod: SimulatedPod) -> _Replicas:
        """Brought up to date with what has happened since its last pod."""
        template = _template(pod)
        if (replicas := self._replicas.get(id(template))) is None:
            search = Search(self.cluster.fork, self._templates.prepared(template))
            replicas = self._replicas[id(template)] = _Replicas(search, self.budgets)
        search = replicas.search
        if replicas.node_changes != self._node_changes:
            replicas.node_changes, replicas.scorer = self._node_changes, None
            search.nodes_changed()
        if replicas not in self._followers:
            self._followers.add(replicas, search.pod.template, search.needs)
            replicas.scorer = None
        elif not replicas.changes:
            return replicas
        search.others_changed()
        self._tell_scorer(replicas)
        return replicas

    def _tell_scorer(self, replicas: _Replicas) -> None:
        if replicas.scorer:
            for change in replicas.changes:
                replicas.scorer.add_pod(*change)
        replicas.changes.clear()


def _template(pod: SimulatedPod) -> PodTemplate:
    assert pod.template  # every pending pod has one
    return pod.template
