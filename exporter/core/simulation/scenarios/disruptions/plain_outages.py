"""Most outages of one node plainly leave room for its pods, and need no check of their own."""

from collections import Counter
from functools import cached_property, partial

from exporter.core.model.records import Kind
from exporter.core.simulation.bounds.headroom import Headroom
from exporter.core.simulation.cluster.attachments import single_node_claims
from exporter.core.simulation.cluster.dead_nodes import dead_nodes
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.pods import record_of
from exporter.core.simulation.scenarios.baseline import Baseline, bind_nominated
from exporter.core.simulation.scenarios.check import unmodelled_of
from exporter.core.simulation.scenarios.disruptions.departures import Departures
from exporter.core.simulation.scheduler.filters.framework import PreparedPod


class PlainOutages:
    def __init__(self, baseline: Baseline) -> None:
        self._baseline = baseline
        self._open_nodes = Counter[PreparedPod]()  # at least so many

    def all_find_room(self, departures: Departures) -> bool:
        """True only if each replacement is admitted and placed in any order, with nothing in doubt.

        The lost nodes are closed, and each replacement closes no more than one other.
        """
        if departures.unmodelled or departures.jobs_in_doubt or departures.with_others:
            return False
        closed = len(departures.dead) + len(departures.replaced)
        if closed >= len(self._fork.report.nodes) or Kind.RESOURCE_QUOTAS in self._fork.unread:
            return False
        templates = [departures.template(key) for key in departures.replaced]
        pods = Counter(map(self._baseline.templates.prepared, templates))
        return (
            all(self._outlasts(pod, closed) for pod in pods)
            and self._are_admitted(pods)
            and not any(departures.unread_owners())
        )

    def _outlasts(self, pod: PreparedPod, closed: int) -> bool:
        """Whether a node stays open to it, though so many more are closed."""
        if self._open_nodes[pod] <= closed:
            fork, keeps_open = self._fork, partial(self._headroom.keeps_open, pod)
            # Twice as many are asked for first, which then serves the next outages too.
            found = next(filter(keeps_open, (2 * closed, closed + 1)), 0)
            if found and not (
                unmodelled_of(fork, pod, dead_nodes(fork))
                or single_node_claims(fork, record_of(pod.template))
            ):
                self._open_nodes[pod] = found
        return self._open_nodes[pod] > closed

    def _are_admitted(self, pods: Counter[PreparedPod]) -> bool:
        """Even while the old pods count, and after all that other workloads have yet to make."""
        quotas, neighbours = self._baseline.quotas, self._baseline.neighbours
        for namespace in filter(quotas.of, {pod.template.namespace for pod in pods}):
            wanted = [(pod.template, count) for pod, count in pods.items()]
            wanted += ((each.pod.template, each.batch().count) for each in neighbours)
            found = quotas.admits(namespace, [w for w in wanted if w[0].namespace == namespace])
            if found and not found.times:
                return False
        return True

    @cached_property
    def _fork(self) -> Fork:
        fork = self._baseline.fork.fork()
        bind_nominated(fork, -(2**31), ())
        return fork

    @cached_property
    def _headroom(self) -> Headroom:
        baseline = self._baseline
        rivals = [each.batch() for each in baseline.waiting_with_room]
        rivals += (each.batch() for each in baseline.neighbours_with_room)
        return Headroom(self._fork, rivals)
