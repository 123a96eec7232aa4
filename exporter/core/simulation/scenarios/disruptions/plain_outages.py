"""Most pods of a lost node or zone plainly find room, and need no proof or run of their own."""

from collections import Counter
from collections.abc import Collection
from functools import cached_property, lru_cache, partial

from exporter.core.model.records import Kind
from exporter.core.model.workloads import Workload
from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.bounds.headroom import Headroom
from exporter.core.simulation.cluster.attachments import single_node_claims
from exporter.core.simulation.cluster.dead_nodes import dead_nodes
from exporter.core.simulation.cluster.fork import SimulatedNode
from exporter.core.simulation.cluster.matching import PodMatcher
from exporter.core.simulation.cluster.pods import record_of
from exporter.core.simulation.cluster.workloads import restart_group
from exporter.core.simulation.scenarios.baseline import Baseline, bind_nominated
from exporter.core.simulation.scenarios.check import unmodelled_of
from exporter.core.simulation.scenarios.disruptions.departures import Departures
from exporter.core.simulation.scheduler.filters.framework import PreparedPod

Pods = Counter[PreparedPod]
_ANY_OWNER = Workload("Pod", "", "", ())


class PlainOutages:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline, self.fork = baseline, baseline.fork.fork()
        bind_nominated(self.fork, -(2**31), ())
        self._open_nodes = Pods()  # at least so many
        self._modelled: dict[PreparedPod, bool] = {}
        self.headroom_of = lru_cache(maxsize=1)(self._headroom_of)

    def placed_anyway(self, departures: Departures) -> Collection[str]:
        """The keys of the pods whose replacement is admitted and placed in any order.

        No other pod needs it there, so those can be played as if it came last.
        """
        prepared = departures.prepared
        pods = Counter(prepared.values())
        if not (doubtful := self._doubtful(departures, pods)):
            return prepared.keys()
        for key, pod in departures.replaced.items():
            if (
                pod.terminating
                or restart_group(pod)
                or pod.labels != departures.templates[key].labels
            ):
                doubtful.add(prepared[key])
        sure, to_follow = pods.keys() - doubtful, list(doubtful)
        while to_follow:
            template = to_follow.pop().template
            for term in template.constraints.terms():
                self.fork.checkpoint()
                selects = PodMatcher(self.fork, template.namespace, (term,)).selects
                to_follow += (selected := [each for each in sure if selects(each.template)])
                sure.difference_update(selected)
        return {key for key, pod in prepared.items() if pod in sure}

    def _doubtful(self, departures: Departures, pods: Pods) -> set[PreparedPod]:
        # The lost nodes are closed, and each replacement closes no more than one other.
        closed = len(departures.dead) + len(departures.with_others) + len(departures.replaced)
        found = {pod for pod in pods if not self._outlasts(pod, closed)}
        if found:
            _, headroom = self.headroom_of(departures)
            found = {p for p in found if not (headroom.keeps_open(p, 1) and self.is_modelled(p))}
        refusing = self.may_refuse(pods)
        return found.union(pod for pod in pods if refusing and pod.template.namespace in refusing)

    def _headroom_of(self, departures: Departures) -> tuple[Pods, Headroom]:
        pods, (rivals, taken) = Counter(departures.prepared.values()), self.rivals
        own = [Batch(pod, count, _ANY_OWNER) for pod, count in pods.items()]
        freed = (departures.pods[key].node for key in departures.with_others)
        return pods, Headroom(self.fork, [*own, *rivals], taken.union(departures.dead, freed))

    def _outlasts(self, pod: PreparedPod, closed: int) -> bool:
        """Whether a node stays open to it, though so many more are closed."""
        if self._open_nodes[pod] <= closed < len(self.fork.report.nodes):
            # Twice as many are asked for first, which then serves the next outages too.
            keeps_open = partial(self._headroom.keeps_open, pod)
            found = next(filter(keeps_open, (2 * closed, closed + 1)), 0)
            if found and self.is_modelled(pod):
                self._open_nodes[pod] = found
        return self._open_nodes[pod] > closed

    def is_modelled(self, pod: PreparedPod) -> bool:
        if pod not in self._modelled:
            fork = self.fork
            marks = unmodelled_of(fork, pod, dead_nodes(fork))
            self._modelled[pod] = not (marks or single_node_claims(fork, record_of(pod.template)))
        return self._modelled[pod]

    def may_refuse(self, pods: Pods) -> set[str]:
        """Namespaces: while the old pods count, and after all that workloads have yet to make."""
        quotas, namespaces = self._baseline.quotas, {pod.template.namespace for pod in pods}
        if Kind.RESOURCE_QUOTAS in self.fork.unread:
            return namespaces

        def refuses(namespace: str) -> bool:
            wanted = [(pod.template, count) for pod, count in pods.items()]
            wanted += ((e.pod.template, e.batch().count) for e in self._baseline.neighbours)
            found = quotas.admits(namespace, [w for w in wanted if w[0].namespace == namespace])
            return bool(found and not found.times)

        return set(filter(refuses, filter(quotas.of, namespaces)))

    @cached_property
    def _headroom(self) -> Headroom:
        return Headroom(self.fork, *self.rivals)

    @cached_property
    def rivals(self) -> tuple[list[Batch], set[str]]:
        """Those that wait already. Where they would fill all their nodes, those stand for them."""
        baseline, fork = self._baseline, self._baseline.at_rest
        by_nodes: dict[tuple[SimulatedNode, ...], list[Batch]] = {}
        waiting = [each.batch() for each in baseline.waiting_with_room]
        for each in (*waiting, *(each.batch() for each in baseline.neighbours_with_room)):
            fork.checkpoint()
            nodes = each.pod.resources.with_room(fork, map(fork.node, each.pod.eligible(fork)))
            by_nodes.setdefault(tuple(nodes), []).append(each)
        rivals, taken = list[Batch](), set[str]()
        for alike, batches in by_nodes.items():
            fork.checkpoint()
            room = sum(batches[0].pod.resources.room(fork, node).copies for node in alike)
            if room <= sum(each.count for each in batches):
                taken.update(node.name for node in alike)
                batches = [each for each in batches if each.template.constraints.anti_affinity]
            rivals += batches
        return rivals, taken
