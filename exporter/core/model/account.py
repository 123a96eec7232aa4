"""One node's books: what it has, what its pods hold, and what is left."""

from decimal import Decimal
from typing import NamedTuple

from exporter.core.gpu.vendors import Accelerators
from exporter.core.model.clamps import Clamp, Reason
from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.model.records import EVERY_RESOURCE, Amounts, BindRequest, Node, Pod
from exporter.core.model.sums import Sign, adjust


class Line(NamedTuple):
    """One resource on one node."""

    capacity: Decimal
    allocatable: Decimal
    requested: Decimal
    available: Decimal
    unreadable: bool = False  # a pod's request could not be read, so nothing is promised


Lines = dict[str, Line]


class Account:
    """It also exists for a name that only pods mention, and then `node` is None."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.node: Node | None = None
        self.pods: dict[str, Pod] = {}
        self.nominated: dict[str, Pod] = {}
        self.bind_requests: dict[str, BindRequest] = {}
        self.requested: Amounts = {}  # never clamped, so it cannot drift
        self.sharing_pods = 0
        self._negative_requests: Amounts = {}
        self._capacity: Amounts = {}
        self._allocatable: Amounts = {}
        self._node_clamps: list[Clamp] = []

    @property
    def empty(self) -> bool:
        return not (self.node or self.pods or self.nominated or self.bind_requests)

    def set_node(self, node: Node | None, accelerators: Accelerators) -> None:
        self.node = node
        self._node_clamps = []
        self._capacity = self._at_least_zero(
            node.capacity if node else {}, Reason.NEGATIVE_CAPACITY
        )
        self._allocatable = self._at_least_zero(
            node.allocatable if node else {}, Reason.NEGATIVE_ALLOCATABLE
        )
        for resource, allocatable in self._allocatable.items():
            capacity = self._capacity.get(resource, ZERO)
            if allocatable > capacity and accelerators.of(resource):
                self._allocatable[resource] = capacity
                excess = EXACT.subtract(allocatable, capacity)
                self._node_clamps.append(
                    Clamp(Reason.ALLOCATABLE_ABOVE_CAPACITY, resource, excess, self.name)
                )

    def _at_least_zero(self, reported: Amounts, reason: Reason) -> Amounts:
        self._node_clamps += [
            Clamp(reason, resource, amount.copy_abs(), self.name)
            for resource, amount in reported.items()
            if amount < 0
        ]
        return {resource: max(ZERO, amount) for resource, amount in reported.items()}

    def charge(self, key: str, pod: Pod, sign: Sign) -> None:
        if sign > 0:
            self.pods[key] = pod
        else:
            del self.pods[key]
        adjust(self.requested, pod.demand.amounts, sign)
        if pod.demand.negative:
            adjust(self._negative_requests, pod.demand.negative, sign)
        if pod.kai or pod.hami:
            self.sharing_pods += sign

    def clamps(self) -> list[Clamp]:
        if self.node is None:
            return []
        clamps = self._node_clamps.copy()
        for resource, requested in self.requested.items():
            allocatable = self._allocatable.get(resource, ZERO)
            if requested > allocatable:
                excess = EXACT.subtract(requested, allocatable)
                clamps.append(Clamp(Reason.OVERCOMMITTED, resource, excess, self.name))
        for resource, amount in self._negative_requests.items():
            clamps.append(Clamp(Reason.NEGATIVE_REQUEST, resource, amount, self.name))
        return clamps

    def lines(self) -> Lines:
        unreadable = {name for pod in self.pods.values() for name in pod.demand.unreadable}
        names = unreadable.union(
            self._capacity, self._allocatable, self.requested, self._negative_requests
        )
        lines = {}
        for name in sorted(names - {EVERY_RESOURCE}):
            allocatable = self._allocatable.get(name, ZERO)
            requested = self.requested.get(name, ZERO)
            unknown = name in unreadable or EVERY_RESOURCE in unreadable
            available = ZERO if unknown else max(ZERO, EXACT.subtract(allocatable, requested))
            capacity = self._capacity.get(name, ZERO)
            lines[name] = Line(capacity, allocatable, requested, available, unknown)
        return lines
