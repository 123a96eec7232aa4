"""A pod as the loop follows it, from its creation until its object is gone."""

from dataclasses import dataclass, field
from enum import Enum, auto

from exporter.core.model.constraints import Owner
from exporter.core.model.placement import PodSelector
from exporter.core.model.records import EffectiveRequests, Pod
from exporter.core.model.workloads import PodTemplate


class PodState(Enum):
    NEW = auto()  # its controller wants it, and the API server has not accepted it yet
    PENDING = auto()
    UNREADY = auto()  # bound
    READY = auto()
    TERMINATING = auto()
    GONE = auto()

    __hash__ = object.__hash__  # an enum's own is slow, and pods are kept by state

    @property
    def is_live(self) -> bool:
        return self in _LIVE


_LIVE = (PodState.PENDING, PodState.UNREADY, PodState.READY)


@dataclass(eq=False)
class TopologyGroup:
    """Pods that must share one value of a node label."""

    label: str
    scope: str  # the pod set that it is of; empty where it has pods of every set
    pods: list[PodTemplate] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class SimulatedPod:
    key: str  # NAMESPACE/NAME. That of a pod which the loop made has a space, as no real one does
    record: Pod
    state: PodState = PodState.NEW
    template: PodTemplate | None = None  # None for a pod that was bound from the start
    outdated: bool = False  # not of its controller's present template
    slot: int = 0  # its pod set, or in a StatefulSet its ordinal
    only_node: str = ""  # as a DaemonSet's pod has
    group: TopologyGroup | None = None
    siblings: PodSelector | None = None  # the pods that the scheduler spreads it from by default
    replaces: "SimulatedPod | None" = None
    waits_for: str = ""  # why its kubelet does not start it

    @property
    def name(self) -> str:
        return self.key.partition("/")[2].partition(" ")[0]

    @property
    def is_made(self) -> bool:
        """By the loop."""
        return " " in self.key

    @property
    def node(self) -> str:
        return self.record.node

    @property
    def is_live(self) -> bool:
        return self.state in _LIVE


def record_of(template: PodTemplate, owner: Owner | None = None) -> Pod:
    """What the nodes keep of a pod that is made from the template."""
    return Pod(
        namespace=template.namespace,
        node="",
        requests=EffectiveRequests(template.requests),
        priority=template.priority or 0,
        constraints=template.constraints,
        labels=dict(template.labels),
        owner=owner,
        volume_claims=tuple(c for c in template.volume_claims if c not in template.own_claims),
        resource_claims=template.resource_claims,
        ready=True,
    )
