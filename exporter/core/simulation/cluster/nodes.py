"""A node as a simulation sees it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple
from weakref import WeakValueDictionary

from exporter.core.dra.devices import PoolDevices
from exporter.core.gpu.hidden_limits import HiddenLimit, causes
from exporter.core.inventory.figures import NodeFigures
from exporter.core.model.devices import Allocation
from exporter.core.model.node_info import Line, Lines
from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.model.records import EVERY_RESOURCE, Amounts, Node, Pod, Record

Millis = dict[str, int]  # thousandths: the scheduler's own finest unit, so these are exact


def millis(amount: Decimal) -> int:
    return int(EXACT.multiply(amount, 1000))


def in_millis(amounts: Amounts) -> Millis:
    return {name: millis(amount) for name, amount in amounts.items()}


def label_bits(labels: Iterable[tuple[str, str]]) -> int:
    """A Bloom filter: half a kilobyte, where a set of a node's pods' labels would take ten."""
    return sum({1 << hash(label) % 4096 for label in labels})


class ReservedVolumes(NamedTuple):
    """What the pods that a simulation placed on a node have taken."""

    taken: frozenset[str] = frozenset()  # PersistentVolumes that were free
    claims: Mapping[str, str] = {}  # for claims that were unbound: the volume, or "" for a new one
    new_bytes: Mapping[str, int] = {}  # provisioned, by class
    attached: Mapping[str, int] = {}  # by driver, of the claims that are made for each pod


_NO_VOLUMES = ReservedVolumes()
_in_use: "WeakValueDictionary[int, SimulatedNode]" = WeakValueDictionary()  # by id of its figures


@dataclass(frozen=True, eq=False)
class NodeTemplate:
    """A node that does not exist yet, as it would be once it has joined."""

    name: str  # new nodes are named after it, also in the labels that have it as their value
    node: Node
    lines: Lines
    pods: Mapping[str, Pod] = field(default_factory=dict)  # DaemonSets' and static ones
    device_pools: tuple[PoolDevices, ...] = ()
    gpu_limits: tuple[HiddenLimit, ...] = ()
    csi_node: Record | None = None


@dataclass(frozen=True, eq=False)
class SimulatedNode:
    """Immutable, so what was computed for it holds for as long as it is in a fork."""

    name: str
    node: Node
    pods: Mapping[str, Pod]
    nominated: Mapping[str, Pod]
    lines: Lines
    origin: NodeFigures | NodeTemplate  # the node before the simulation changed it
    volumes: ReservedVolumes = _NO_VOLUMES
    devices: tuple[Allocation, ...] = ()  # those of its own that pods placed here have taken

    @classmethod
    def of(cls, figures: NodeFigures) -> "SimulatedNode":
        """One object for all forks, and so is what is cached on it."""
        if (node := _in_use.get(id(figures))) is None:
            node = _in_use[id(figures)] = cls(
                figures.name, figures.node, figures.pods, figures.nominated, figures.lines, figures
            )
        return node

    @property
    def added(self) -> bool:
        return isinstance(self.origin, NodeTemplate)

    @property
    def device_pools(self) -> tuple[PoolDevices, ...]:
        """Its own, of every DRA driver."""
        origin = self.origin
        return origin.device_pools if isinstance(origin, NodeTemplate) else origin.devices

    def hidden_gpu_limits(self, requests: Amounts) -> tuple[str, ...]:
        """Why a pod with these requests may not get its GPUs here, though it is bound."""
        origin = self.origin
        limits = origin.gpu_limits if isinstance(origin, NodeTemplate) else origin.hidden_limits
        return causes(limits, requests)

    @cached_property
    def free(self) -> Millis:
        return {name: millis(line.available) for name, line in self.lines.items() if line.available}

    @cached_property
    def namespaces(self) -> tuple[str, ...]:
        """Of its pods. A set would take ten times the memory."""
        return tuple({pod.namespace for pod in self.pods.values()})

    @cached_property
    def marked_pods(self) -> tuple[Pod, ...]:
        """Those of which something is not modelled."""
        return tuple([pod for pod in self.pods.values() if pod.constraints.unmodelled])

    @cached_property
    def pod_labels(self) -> int:
        """Has the `label_bits` of each of its pods, and perhaps of some that have gone."""
        return label_bits({label for pod in self.pods.values() for label in pod.labels.items()})

    def with_copies(self, keys: Collection[str], pod: Pod) -> "SimulatedNode":
        lines = self._lines_after([pod], len(keys))
        return self._with({**self.pods, **dict.fromkeys(keys, pod)}, lines, pod.labels)

    def with_status(self, key: str, pod: Pod) -> "SimulatedNode":
        """Of a pod that it has."""
        return self._with({**self.pods, key: pod}, self.lines)

    def _with(
        self, pods: Mapping[str, Pod], lines: Lines, new_labels: Mapping[str, str] = {}
    ) -> "SimulatedNode":
        """A run does this for every step of every pod, so what is cached is carried along."""
        other = SimulatedNode(
            self.name,
            self.node,
            pods,
            self.nominated,
            lines,
            self.origin,
            self.volumes,
            self.devices,
        )
        if "pod_labels" in (cached := vars(self)):
            vars(other)["pod_labels"] = cached["pod_labels"] | label_bits(new_labels.items())
        return other

    def with_device(self, allocation: Allocation) -> "SimulatedNode":
        return replace(self, devices=(*self.devices, allocation))

    def without(self, keys: Collection[str]) -> "SimulatedNode":
        if not keys:
            return self
        pods = {key: pod for key, pod in self.pods.items() if key not in keys}
        lines = self._lines_after((self.pods[key] for key in keys), -1)
        if any(line.unreadable for line in lines.values()):
            unknown = {name for pod in pods.values() for name in pod.requests.unreadable}
            every = EVERY_RESOURCE in unknown
            lines = {
                name: Line.of(
                    line.capacity, line.allocatable, line.requested, every or name in unknown
                )
                for name, line in lines.items()
            }
        return self._with(pods, lines)

    def _lines_after(self, pods: Iterable[Pod], times: int) -> Lines:
        change: Amounts = {}
        for pod in pods:
            for name, amount in pod.requests.amounts.items():
                change[name] = EXACT.add(change.get(name, ZERO), amount)
        lines = dict(self.lines)
        for name in change.keys() & lines.keys():
            line = lines[name]
            requested = max(ZERO, EXACT.fma(change[name], times, line.requested))
            lines[name] = Line.of(line.capacity, line.allocatable, requested, line.unreadable)
        return lines
