"""A private view of the cluster at one moment, on which pods are placed and removed."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from copy import copy
from functools import partial
from operator import attrgetter
from typing import Any, Generic, NamedTuple, TypeVar
from zlib import crc32

from exporter.core.inventory.report import Report
from exporter.core.model.devices import Allocation, ResourceClaim
from exporter.core.model.policies import Namespace
from exporter.core.model.records import Kind, Pod, Record
from exporter.core.model.sums import count
from exporter.core.simulation.cluster.nodes import NodeTemplate, SimulatedNode

__all__ = ["Fork", "NodeValues", "SimulatedNode"]

T = TypeVar("T")
H = TypeVar("H", bound=Hashable)
Nodes = Mapping[str, SimulatedNode]

_NO_RECORDS: Mapping[str, Record] = {}
_NODES_PER_CHECKPOINT = 16  # a wide selector can make each take milliseconds
_CHANGES_PER_NODE = 20  # to read so many takes as long as to compute one node's value
_VALUES_KEPT = 160_000  # about 6 MB
_KEPT_ONCE_MADE = (Kind.VOLUME_CLAIMS, Kind.PERSISTENT_VOLUMES, Kind.RESOURCE_CLAIMS)


def _applied(
    kind: Kind, live: Mapping[str, Record], given: Mapping[str, Record]
) -> Mapping[str, Record]:
    if kind is Kind.NAMESPACES:
        given = {
            key: old.merged(new)
            if isinstance(old := live.get(key), Namespace) and isinstance(new, Namespace)
            else new
            for key, new in given.items()
        }
    return {**given, **live} if kind in _KEPT_ONCE_MADE else {**live, **given}


class _Change(NamedTuple):
    """A fork's changes, the last first. They name nodes, so that no replaced node is kept."""

    number: int
    nodes: tuple[str, ...]
    before: "_Change | None"


def _changed_between(one: _Change | None, other: _Change | None) -> set[str]:
    names: set[str] = set()
    while one is not other:
        if one is None or (other and other.number > one.number):
            one, other = other, one
        assert one
        names.update(one.nodes)
        one = one.before
    return names


def _shuffled(name: str) -> tuple[int, str]:
    return crc32(name.encode(errors="replace")), name


class _Cache(dict[Hashable, Any]):
    """By key: what the value was made from, and the value."""


class Fork:
    """Changes to a fork stay in it. Those made from one another share a cache, and so a thread.

    Long work calls `checkpoint` often, which may pause it, or end it by raising.
    """

    def __init__(
        self,
        report: Report,
        checkpoint: Callable[[], None] = lambda: None,
        previous: "Fork | None" = None,
    ) -> None:
        """With `previous`, what is cached for it is kept for the nodes that are still the same."""
        self.report = report
        self.settings = report.settings
        self.unread = report.unread
        self.checkpoint = checkpoint
        self.only_ready_nodes = True  # have room, whatever a pod that is prepared here tolerates
        self.scales_up = True  # whether autoscalers may add nodes
        self.removed: set[str] = set()  # pods that a drain or a rollout has ended
        self.claims: Mapping[str, ResourceClaim] = {}  # that pods placed here have come to use
        self.shared_devices: tuple[Allocation, ...] = ()  # taken here, and not of one node
        self._records = report.records
        known = previous._base if previous else {}
        self._base: Nodes = {
            name: node
            if (node := known.get(name)) and node.origin is figures
            else SimulatedNode.of(figures)
            for name, figures in report.nodes.items()
        }
        self._origin = self._base  # from which the changes lead, removals of nodes among them
        self._changed: dict[str, SimulatedNode] = {}
        self._last_change: _Change | None = None
        self._memo: dict[Hashable, Any] = {}
        self._cache: _Cache = previous._cache if previous else _Cache()
        self._used: set[Hashable] = set()

    def fork(self) -> "Fork":
        other = copy(self)
        other._changed, other._memo = self._changed.copy(), {}
        other.removed = self.removed.copy()
        return other

    def node(self, name: str) -> SimulatedNode:
        return self._changed.get(name) or self._base[name]

    def nodes(self) -> Nodes:
        return {**self._base, **self._changed} if self._changed else self._base

    @property
    def changed(self) -> dict[str, SimulatedNode]:
        """Those that are not as the inventory has them."""
        return self._changed

    def put(self, *nodes: SimulatedNode) -> None:
        names, last = tuple([node.name for node in nodes]), self._last_change
        self._changed.update(zip(names, nodes, strict=True))
        before = last.before if last and last.nodes == names else last
        self._last_change = _Change(before.number + 1 if before else 1, names, before)

    def remove(self, node: str, pods: Collection[str]) -> None:
        self.put(self.node(node).without(pods))
        self.removed.update(pods)

    def remove_pods(self, pods: Mapping[str, Pod]) -> None:
        """Those of them that are on a node."""
        by_node: dict[str, set[str]] = {}
        for key, pod in pods.items():
            if self.has_pod(key, pod.node):
                by_node.setdefault(pod.node, set()).add(key)
        for name, keys in by_node.items():
            self.remove(name, keys)

    def put_back(self, pods: Mapping[str, Pod]) -> None:
        """Undoes `remove_pods`."""
        for key, pod in pods.items():
            self.put(self.node(pod.node).with_copies([key], pod))
            self.removed.discard(key)

    def has_node(self, name: str) -> bool:
        return name in self._base or name in self._changed

    def has_pod(self, key: str, node: str) -> bool:
        found = self._changed.get(node) or self._base.get(node)
        return found is not None and key in found.pods

    def put_node_object(self, node: SimulatedNode) -> None:
        """As `put`, for a node that is new or has other labels, taints or another state."""
        self.put(node)
        self._memo = {}

    def remove_nodes(self, names: Collection[str]) -> None:
        self._base = base = dict(self._base)
        for name in names:
            self.remove(name, self.node(name).pods.keys())
            del self._changed[name]
            base.pop(name, None)
        self._memo = {}

    def shuffled_names(self) -> list[str]:
        """The inventory's nodes in a fixed order, in which every zone and pool comes early."""
        origin, base = self._origin, self._base
        names = self._cached("shuffled", [origin], lambda: sorted(origin, key=_shuffled))
        if base is origin:
            return names
        return self._cached("shuffled rest", [base], lambda: [*filter(base.__contains__, names)])

    def csi_node(self, node: SimulatedNode) -> Record | None:
        if isinstance(node.origin, NodeTemplate):
            return node.origin.csi_node
        return self.records(Kind.CSI_NODES).get(node.name)

    def records(self, kind: Kind) -> Mapping[str, Record]:
        """The same object for as long as the kind's records are the same. Not nodes or pods."""
        return self._records.get(kind, _NO_RECORDS)

    def add_records(self, records: Mapping[Kind, Mapping[str, Record]]) -> None:
        """As `kubectl apply` would: a claim or volume that exists keeps its binding."""
        self._records = dict(self._records)
        for kind, given in records.items():
            live = self.records(kind)
            self._records[kind] = self._cached(
                ("with", id(given)), [live, given], partial(_applied, kind, live, given)
            )

    def with_only(self, records: Mapping[Kind, Mapping[str, Record]]) -> "Fork":
        """A fork to which these were added, and no other records."""
        other = self.fork()
        other._records = self.report.records
        other.add_records(records)
        return other

    def index(self, build: Callable[..., T], *kinds: Kind) -> T:
        """`build(records of each kind)`, made again only when one of them has changed."""
        sources = [self.records(kind) for kind in kinds]
        return self._cached(build, sources, lambda: build(*sources))

    def per_node(
        self,
        key: Hashable,
        compute: Callable[[SimulatedNode], H | None],
        *kinds: Kind,
        namespace: str | None = None,
        labels: Sequence[int] = (),
    ) -> "NodeValues[H]":
        """`compute` for each node, kept under `key`. It holds until the next call with that key.

        With `namespace`, only a node with a pod of that namespace can have a value. With
        `labels`, only one whose pods have one of the `label_bits` of each.
        """
        sources = [self.records(kind) for kind in kinds]
        values: NodeValues[H] = self._cached(key, sources, NodeValues)
        return values.update(self, compute, namespace, labels)

    def per_node_object(
        self, key: Hashable, compute: Callable[[SimulatedNode], H | None]
    ) -> "NodeValues[H]":
        """As `per_node`, for what `memo` could keep: no pod that comes or goes costs anything."""
        values: NodeValues[H] = self._cached(key, [], NodeValues)
        if values.node_objects is not (current := self.memo("node objects", object)):
            values.update(self, compute).node_objects = current
        return values

    def memo(self, key: Hashable, build: Callable[[], T]) -> T:
        """For what depends only on the nodes' own labels, taints and states in this very fork."""
        if key not in self._memo:
            self._memo[key] = build()
        result: T = self._memo[key]
        return result

    def domains(self, label: str) -> "NodeValues[str]":
        return self.per_node_object(("domains", label), lambda node: node.node.labels.get(label))

    def nodes_by_domain(self, label: str) -> dict[str, list[str]]:
        values = self.domains(label)

        def inverted() -> dict[str, list[str]]:
            domains: dict[str, list[str]] = {}
            for name, domain in sorted(values.by_node.items()):
                domains.setdefault(domain, []).append(name)
            return domains

        return self._cached(("nodes by", label), [values.version], inverted)

    def derived(self, values: "NodeValues[Any]", build: Callable[[Iterable[Any]], T]) -> T:
        """`build(the distinct values)`, made again only once a value has changed."""
        return self._cached(build, [values.version], lambda: build(values.counts))

    def limit_memory(self, values: "NodeValues[Any]") -> None:
        """Empties the values that were used longest ago: hundreds of pods would hold too many."""
        kept: dict[NodeValues[Any], None] = self._cached("recently used", [], dict)
        kept.pop(values, None)
        kept[values] = None
        if len(kept) * len(self._base) > _VALUES_KEPT:
            oldest = next(iter(kept))
            del kept[oldest]
            oldest.clear()

    def lowest_priority(self) -> int:
        def lowest(node: SimulatedNode) -> int | None:
            return min((pod.priority for pod in node.pods.values()), default=None)

        return int(min(self.per_node("lowest priority", lowest).counts, default=2**31))

    def after_preemption(self, priority: int) -> "Fork":
        """The cluster once every pod of a lower priority is evicted."""

        def evict(node: SimulatedNode) -> SimulatedNode:
            return node.without({key for key, pod in node.pods.items() if pod.priority < priority})

        other = copy(self)
        other._origin = other._base = self.per_node(("evicted", priority), evict).by_node.copy()
        other._changed, other._last_change, other._memo = {}, None, {}
        other._cache = self._cached(("after preemption", priority), [], _Cache)
        return other

    def drop_unused(self) -> None:
        """Frees what the previous fork had cached and this one has not asked for."""
        inner = [value for _, value in self._cache.values() if isinstance(value, _Cache)]
        for cache in (self._cache, *inner):
            for key in cache.keys() - self._used:
                del cache[key]

    def _cached(self, key: Hashable, sources: list[Any], build: Callable[[], T]) -> T:
        self._used.add(key)
        known = self._cache.get(key)
        if known is None or any(a is not b for a, b in zip(known[0], sources, strict=True)):
            known = self._cache[key] = sources, build()
        result: T = known[1]
        return result

    def _differences(self, origin: Nodes, last_change: _Change | None) -> Iterable[str]:
        """The nodes that are not as they were in a fork with this origin and these changes."""
        if not (origin or last_change):
            return self.nodes()
        names, own = _changed_between(last_change, self._last_change), self._origin
        if origin is own:
            return names

        def in_origin() -> set[str]:
            replaced = {name for name, node in own.items() if origin.get(name) is not node}
            return replaced | (origin.keys() - own.keys())

        return names | self._cached("differences", [origin, own], in_origin)


class NodeValues(Generic[H]):
    """A value for each node that has one, computed again only where the node has changed."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.version = object()  # another whenever a value has changed
        self.node_objects: object = None  # those of the fork for which it is known to hold
        self.by_node: dict[str, H] = {}
        self.counts: Counter[Any] = Counter()  # nodes by value; for a frozenset, by its members
        self._origin: Nodes = {}
        self._last_change: _Change | None = None

    def update(
        self,
        fork: Fork,
        compute: Callable[[SimulatedNode], H | None],
        namespace: str | None = None,
        labels: Sequence[int] = (),
    ) -> "NodeValues[H]":
        base, changed = fork._base, fork._changed
        if fork._origin is self._origin and fork._last_change is self._last_change:
            return self
        if labels:
            names: Iterable[str] = self._with_labels(fork, labels)
        else:
            names = fork._differences(self._origin, self._last_change)
        if namespace is not None:
            names = [
                name
                for name in names
                if name in self.by_node
                or ((node := changed.get(name) or base.get(name)) and namespace in node.namespaces)
            ]
        for done, name in enumerate(names, 1):
            if done % _NODES_PER_CHECKPOINT == 0:
                fork.checkpoint()
            node = changed.get(name) or base.get(name)
            old, new = self.by_node.get(name), compute(node) if node else None
            if old == new:
                continue
            self.version = object()
            if old is not None:
                del self.by_node[name]
                for member in old if isinstance(old, frozenset) else (old,):
                    count(self.counts, member, -1)
            if new is not None:
                self.by_node[name] = new
                for member in new if isinstance(new, frozenset) else (new,):
                    self.counts[member] += 1
        self._origin, self._last_change = fork._origin, fork._last_change
        return self

    def _with_labels(self, fork: Fork, labels: Sequence[int]) -> list[str]:
        """The nodes to look at again. After many changes, all that have or may have a value."""
        bits = fork.per_node("pod labels", attrgetter("pod_labels")).by_node
        then, now = (each.number if each else 0 for each in (self._last_change, fork._last_change))
        names: Iterable[str] = bits
        had: Iterable[str] = self.by_node
        if self._origin and abs(now - then) < _CHANGES_PER_NODE * (len(self.by_node) + 10):
            names = fork._differences(self._origin, self._last_change)
            had = filter(self.by_node.__contains__, names)
        for wanted in labels:
            names = [name for name in names if bits.get(name, 0) & wanted]
        return list(dict.fromkeys((*had, *names)))
