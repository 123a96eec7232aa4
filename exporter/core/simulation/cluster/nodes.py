"""A node as a simulation sees it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from decimal import Decimal
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import NamedTuple
from weakref import WeakValueDictionary

from exporter.core.dra.devices import PoolDevices
from exporter.core.gpu.hidden_limits import HiddenLimit, causes
from exporter.core.inventory.figures import NodeFigures
from exporter.core.model.constraints import Constraints
from exporter.core.model.devices import Allocation
from exporter.core.model.node_info import Line, Lines
from exporter.core.model.quantity import EXACT
from exporter.core.model.records import EVERY_RESOURCE, Amounts, Node, Pod, Record

Millis = dict[str, int]  # thousandths: the scheduler's own finest unit, so these are exact


def millis(amount: Decimal) -> int:
    return int(EXACT.multiply(amount, 1000))


_request_in_millis = lru_cache(maxsize=4096)(millis)  # pods ask for the same few amounts


def in_millis(amounts: Amounts) -> Millis:
    return {name: millis(amount) for name, amount in amounts.items()}


class CpuAndMemory(NamedTuple):
    """What scoring reads of a node, in millicores and bytes."""

    allocatable_cpu: int
    allocatable_memory: int
    requested_cpu: int
    requested_memory: int
    cpu_adjustment: int  # the sum of its pods' RequestAdjustments
    memory_adjustment: int

    def with_pods(self, requests: Millis, pods: Iterable[Pod], times: int) -> "CpuAndMemory":
        cpu, memory = self.cpu_adjustment, self.memory_adjustment
        for pod in pods:
            adjustment = pod.constraints.scoring.bound_adjustment
            cpu += times * adjustment.millicores
            memory += times * adjustment.memory_bytes
        return CpuAndMemory(
            self.allocatable_cpu,
            self.allocatable_memory,
            self.requested_cpu + requests.get("cpu", 0),
            self.requested_memory + requests.get("memory", 0) // 1000,
            cpu,
            memory,
        )


class RuledPod(NamedTuple):
    namespace: str
    constraints: Constraints


def _ruled(pods: Iterable[Pod]) -> tuple[RuledPod, ...]:
    return tuple(
        [
            RuledPod(pod.namespace, rules)
            for pod in pods
            if (rules := pod.constraints).host_ports
            or rules.anti_affinity
            or rules.affinity
            or rules.scoring.pod_affinity
            or rules.unmodelled
        ]
    )


class ReservedVolumes(NamedTuple):
    """What the pods that a simulation placed on a node have taken."""

    taken: frozenset[str] = frozenset()  # PersistentVolumes that were free
    claims: Mapping[str, str] = {}  # for claims that were unbound: the volume, or "" for a new one
    new_bytes: Mapping[str, int] = {}  # provisioned, by class
    attached: Mapping[str, int] = {}  # by driver, of the claims that are made for each pod


_NO_LINE = Line()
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
    first_lines: Lines  # before `taken`
    origin: NodeFigures | NodeTemplate  # the node before the simulation changed it
    volumes: ReservedVolumes = _NO_VOLUMES
    devices: tuple[Allocation, ...] = ()  # those of its own that pods placed here have taken
    taken: Millis = field(default_factory=dict)  # by the pods that came, less by those that went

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

    @property
    def lines(self) -> Lines:
        return {
            name: Line.of(
                line.capacity,
                line.allocatable,
                EXACT.add(line.requested, EXACT.divide(self.taken.get(name, 0), 1000)),
                line.unreadable,
            )
            for name, line in self.first_lines.items()
        }

    @cached_property
    def free(self) -> Millis:
        """What its `lines` have available, without the cost of decimals at each step."""
        taken, lefts = self.taken, self._left_at_first.items()
        return {name: free for name, left in lefts if (free := left - taken.get(name, 0)) > 0}

    @cached_property
    def _left_at_first(self) -> Millis:
        return {
            name: millis(EXACT.subtract(line.allocatable, line.requested))
            for name, line in self.first_lines.items()
            if not line.unreadable
        }

    @cached_property
    def cpu_and_memory(self) -> CpuAndMemory:
        cpu, memory = (self.first_lines.get(name, _NO_LINE) for name in ("cpu", "memory"))
        allocatable = millis(cpu.allocatable), int(memory.allocatable)
        at_first = CpuAndMemory(*allocatable, millis(cpu.requested), int(memory.requested), 0, 0)
        return at_first.with_pods(self.taken, self.pods.values(), 1)

    @cached_property
    def namespaces(self) -> tuple[str, ...]:
        """Of its pods. A set would take ten times the memory."""
        return tuple({pod.namespace for pod in self.pods.values()})

    @cached_property
    def ruled_pods(self) -> tuple[RuledPod, ...]:
        """The few that bear on other pods by more than their requests and labels."""
        return _ruled(self.pods.values())

    def with_copies(self, keys: Collection[str], pod: Pod) -> "SimulatedNode":
        return self._with({**self.pods, **dict.fromkeys(keys, pod)}, [pod], len(keys))

    def with_status(self, key: str, pod: Pod) -> "SimulatedNode":
        """Of a pod that it has."""
        return self._with({**self.pods, key: pod})

    def with_device(self, allocation: Allocation) -> "SimulatedNode":
        return replace(self, devices=(*self.devices, allocation))

    def without(self, keys: Collection[str]) -> "SimulatedNode":
        if not keys:
            return self
        pods = dict(self.pods)
        other = self._with(pods, [pods.pop(key) for key in keys], -1)
        if len(self._left_at_first) == len(self.first_lines):
            return other
        unknown = {name for pod in pods.values() for name in pod.requests.unreadable}
        every = EVERY_RESOURCE in unknown
        lines = {
            name: Line.of(line.capacity, line.allocatable, line.requested, every or name in unknown)
            for name, line in self.first_lines.items()
        }
        return replace(other, first_lines=lines)

    def _with(
        self, pods: Mapping[str, Pod], moved: Collection[Pod] = (), times: int = 0
    ) -> "SimulatedNode":
        """A run does this for every step of every pod, so what is cached is carried along."""
        change: Millis = {}
        taken = self.taken.copy()
        for pod in moved:
            for name, amount in pod.requests.amounts.items():
                more = times * _request_in_millis(amount)
                change[name], taken[name] = change.get(name, 0) + more, taken.get(name, 0) + more
        other, cached = object.__new__(SimulatedNode), self.__dict__  # a frozen __init__ is slow
        state = other.__dict__
        state.update(zip(_CARRIED, _carried(self), strict=True), pods=pods, taken=taken)
        if known := cached.get("cpu_and_memory"):
            state["cpu_and_memory"] = known.with_pods(change, moved, times)
        if "ruled_pods" in cached and not _ruled(moved):
            state["ruled_pods"] = self.ruled_pods
        return other


_CARRIED = *(each.name for each in fields(SimulatedNode)), "_left_at_first"
_carried = attrgetter(*_CARRIED)
