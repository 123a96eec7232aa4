"""For the proofs alone: how other new pods can take the room that a filter grants."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.filters.interface import Filter


class Need(NamedTuple):
    """What each copy uses up beside resources, and that other pods may use up too."""

    what: tuple[str, str]  # pods that name the same thing draw on the same supply
    each: int
    supply: Mapping[str, int]  # by the node or the object that holds it


class Units(NamedTuple):
    """Something of one node that is counted like a resource."""

    free: int
    request: int  # of one copy
    of_others: Sequence[int]


class Contended(Filter):
    """A filter of something that pods use up beside resources: ports, volumes or devices."""

    def taken_by(self, fork: Fork, other: PodTemplate) -> int:
        """The most copies that a node's room can lose to one such pod, or UNLIMITED for all."""
        return 0

    def in_units(
        self, fork: Fork, node: SimulatedNode, others: Sequence[PodTemplate]
    ) -> Sequence[Units] | None:
        """Finer than `taken_by`, where a small pod takes only part of a copy's room."""
        return None

    def disturbed_by(self, fork: Fork, other: PodTemplate) -> bool:
        """Whether such a pod can take room on nodes other than its own. See `spans_nodes`."""
        return False

    def needs(self, fork: Fork, nodes: Collection[str]) -> Sequence[Need]:
        """Those that a copy cannot do without, on whichever of these nodes it goes."""
        return ()
