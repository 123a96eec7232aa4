"""What one node has, what its pods request, and what is left."""

from collections.abc import Callable, Mapping
from decimal import Decimal

from msgspec import Struct

from exporter.core.model.clamps import Clamp, ClampReason
from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.model.records import EVERY_RESOURCE, Amounts, BindRequest, Node, Pod
from exporter.core.model.settings import is_hami_parameter
from exporter.core.model.sums import Sign, adjust, keep


class Line(Struct, frozen=True, gc=False):
    """One resource on one node. As tuples, these would prolong each garbage collection."""

    capacity: Decimal = ZERO
    allocatable: Decimal = ZERO
    requested: Decimal = ZERO
    available: Decimal = ZERO
    unreadable: bool = False  # a pod's request could not be read, so nothing is promised

    @classmethod
    def of(
        cls, capacity: Decimal, allocatable: Decimal, requested: Decimal, unreadable: bool
    ) -> "Line":
        """The one place that says what is free."""
        available = ZERO if unreadable else max(ZERO, EXACT.subtract(allocatable, requested))
        return cls(capacity, allocatable, requested, available, unreadable)


Lines = Mapping[str, Line]


class NodeInfo:
    """A node and its pods, as in kube-scheduler. `node` is None while only pods name it."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.node: Node | None = None
        self.pods: dict[str, Pod] = {}
        self.nominated: dict[str, Pod] = {}
        self.bind_requests: dict[str, BindRequest] = {}
        self.requested: Amounts = {}  # never clamped, so it cannot drift
        self.sharing_pods = 0
        self.served_by_dra: frozenset[str] = frozenset()  # counted as claims, not as requests
        self._negative_requests: Amounts = {}
        self._capacity: Amounts = {}
        self._allocatable: Amounts = {}
        self._node_clamps: list[Clamp] = []

    @property
    def empty(self) -> bool:
        return not (self.node or self.pods or self.nominated or self.bind_requests)

    def set_node(self, node: Node | None, is_accelerator: Callable[[str], object]) -> None:
        self.node = node
        self._node_clamps = []
        self._capacity = self._at_least_zero(
            node.capacity if node else {}, ClampReason.NEGATIVE_CAPACITY
        )
        self._allocatable = self._at_least_zero(
            node.allocatable if node else {}, ClampReason.NEGATIVE_ALLOCATABLE
        )
        for resource, allocatable in self._allocatable.items():
            capacity = self._capacity.get(resource, ZERO)
            if allocatable > capacity and is_accelerator(resource):
                self._allocatable[resource] = capacity
                excess = EXACT.subtract(allocatable, capacity)
                self._node_clamps.append(
                    Clamp(ClampReason.ALLOCATABLE_ABOVE_CAPACITY, resource, excess, self.name)
                )

    def _at_least_zero(self, reported: Amounts, reason: ClampReason) -> Amounts:
        self._node_clamps += [
            Clamp(reason, resource, amount.copy_abs(), self.name)
            for resource, amount in reported.items()
            if amount < 0
        ]
        return {resource: max(ZERO, amount) for resource, amount in reported.items()}

    def add_pod(self, key: str, pod: Pod, sign: Sign) -> None:
        keep(self.pods, key, pod, sign)
        adjust(self.requested, pod.requests.amounts, sign)
        if pod.requests.negative:
            adjust(self._negative_requests, pod.requests.negative, sign)
        if pod.kai or pod.hami:
            self.sharing_pods += sign

    def clamps(self) -> list[Clamp]:
        if self.node is None:
            return []
        clamps = self._node_clamps.copy()
        for resource, requested in self.requested.items():
            allocatable = self._allocatable.get(resource, ZERO)
            if requested > allocatable and self._is_resource(resource):
                excess = EXACT.subtract(requested, allocatable)
                clamps.append(Clamp(ClampReason.OVERCOMMITTED, resource, excess, self.name))
        for resource, amount in self._negative_requests.items():
            clamps.append(Clamp(ClampReason.NEGATIVE_REQUEST, resource, amount, self.name))
        return clamps

    def lines(self) -> Lines:
        unreadable = {name for pod in self.pods.values() for name in pod.requests.unreadable}
        names = unreadable.union(
            self._capacity, self._allocatable, self.requested, self._negative_requests
        )
        return {
            name: Line.of(
                self._capacity.get(name, ZERO),
                self._allocatable.get(name, ZERO),
                self.requested.get(name, ZERO),
                name in unreadable or EVERY_RESOURCE in unreadable,
            )
            for name in sorted(names - {EVERY_RESOURCE})
            if self._is_resource(name)
        }

    def _is_resource(self, name: str) -> bool:
        if name in self.served_by_dra:
            return False
        return name in self._capacity or not is_hami_parameter(name)
