"""A private view of the cluster at one moment, on which pods are placed and removed."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from copy import copy
from functools import partial
from operator import is_not
from typing import Any, Generic, NamedTuple, TypeVar

from exporter.core.inventory.report import Report
from exporter.core.model.devices import Allocation, ResourceClaim
from exporter.core.model.policies import Namespace
from exporter.core.model.records import Kind, Pod, Record
from exporter.core.model.sums import count
from exporter.core.simulation.cluster.node_sets import (
    NodeSet,
    Numbering,
    Versions,
    changed_between,
    move,
)
from exporter.core.simulation.cluster.nodes import NodeTemplate, SimulatedNode
from exporter.core.simulation.cluster.pod_index import Needs, PodIndex

__all__ = ["Fork", "NodeValues", "SimulatedNode"]

T = TypeVar("T")
H = TypeVar("H", bound=Hashable)
Nodes = Mapping[str, SimulatedNode]

_NO_RECORDS: Mapping[str, Record] = {}
_NODES_PER_CHECKPOINT = 16  # a wide selector can make each take milliseconds
_PASSES_PER_INDEX = 8  # over all pods for one selector: they take as long as to index them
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


def _differing(old: Nodes, new: Nodes, names: set[str]) -> tuple[set[str], set[str]]:
    """These nodes, and those of them in which more differs than the pods."""
    in_both = (name for name in names if name in old and name in new)
    return names, names - {name for name in in_both if old[name].node is new[name].node}


class _Moment(NamedTuple):
    """The state of a fork's nodes, to compare with that of another."""

    origin: Nodes
    numbering: Numbering
    versions: Versions


class _Pods(PodIndex):
    moment: _Moment | None = None  # the last that it was shown
    nodes_gone_through = 0  # for want of it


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
        self._cache: _Cache = previous._cache if previous else _Cache()
        self._used: set[Hashable] = set()
        known, before = (previous._origin, previous.report.nodes) if previous else ({}, {})
        new = {
            name: SimulatedNode.of(figures)
            for name, figures in report.nodes.items()
            if before.get(name) is not figures
        }
        base = {**known, **new}
        gone = before.keys() - report.nodes.keys() if len(base) > len(report.nodes) else set()
        for name in gone:
            del base[name]
        self._base: Nodes = base
        self._own_base: dict[str, SimulatedNode] | None = None  # while no other fork has it
        self._origin: Nodes = base  # from which the changes lead, removals of nodes among them
        self._changed: dict[str, SimulatedNode] = {}
        if previous:
            self._cached(
                "differences", [known, base], lambda: _differing(known, base, {*new, *gone})
            )
        if previous and not gone and len(base) == len(known):
            self.numbering: Numbering = previous.numbering
        else:
            self.numbering = Numbering(report.nodes)
        self.all_nodes: NodeSet = (1 << len(report.nodes)) - 1
        self.versions: Versions = ()
        self._object_versions: Versions = ()  # which no pod changes
        self._memo: dict[Hashable, Any] = {}

    def fork(self) -> "Fork":
        self._own_base = None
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

    def put(self, node: SimulatedNode) -> None:
        name = node.name
        old = self._changed.get(name) or self._base.get(name)
        self._changed[name] = node
        self.versions = self.numbering.with_change(self.versions, name)
        if old is None or old.node is not node.node:
            self.all_nodes |= self.numbering.only(name)
            self._object_changed(name)

    def _object_changed(self, name: str) -> None:
        self._object_versions = self.numbering.with_change(self._object_versions, name)
        self._memo = {}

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

    def remove_nodes(self, names: Collection[str]) -> None:
        self._base = self._own_base = base = self._own_base or {**self._base}
        for name in names:
            self.remove(name, self.node(name).pods.keys())
            del self._changed[name]
            base.pop(name, None)
            self.all_nodes ^= self.numbering.only(name)
            self._object_changed(name)

    def shuffled_names(self) -> list[str]:
        """The inventory's nodes in a fixed order, in which every zone and pool comes early."""
        base, numbering = self._base, self.numbering
        key = "shuffled", len(base)
        return self._cached(key, [base], lambda: [*filter(base.__contains__, numbering.names)])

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
        needs: Needs = (),
    ) -> "NodeValues[H]":
        """`compute` for each node, kept under `key`. It holds until the next call with that key.

        With `needs`, only a node with such a pod can have a value.
        """
        values: NodeValues[H] = self._cached(key, [*map(self.records, kinds)], NodeValues)
        return values.update(self, compute, needs)

    def per_node_object(
        self, key: Hashable, compute: Callable[[SimulatedNode], H | None]
    ) -> "NodeValues[H]":
        """As `per_node`, for what `memo` could keep: no pod that comes or goes costs anything."""
        values: NodeValues[H] = self._cached(key, [], NodeValues)
        return values.update(self, compute, of_objects=True)

    def nodes_with(self, needs: Needs) -> NodeSet:
        """All that have such a pod, and perhaps a few more."""
        index = self._pod_index()
        if names := self._differences(index.moment, self.versions):
            index.add(map(self.node, filter(self.has_node, names)), self.checkpoint)
            index.moment = _Moment(self._origin, self.numbering, self.versions)
        return index.nodes(needs) & self.all_nodes

    def _pod_index(self) -> _Pods:
        return self._cached("pods", [self.report], partial(_Pods, self.numbering))

    def _has_index(self) -> bool:
        """It is made once going without it has cost as much, which a scrape never comes to."""
        index = self._pod_index()
        return bool(index.moment) or index.nodes_gone_through > _PASSES_PER_INDEX * len(self._base)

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
        """`build(the distinct values)`, made again only once those have changed."""
        return self._cached(
            (build, values), [values.version_of_distinct], partial(build, values.counts)
        )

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
        other._own_base = None
        other._origin = other._base = self.per_node(("evicted", priority), evict).by_node.copy()
        other._changed, other._memo, other.versions, other._object_versions = {}, {}, (), ()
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
        if known is None or (sources and any(map(is_not, known[0], sources))):
            known = self._cache[key] = sources, build()
        result: T = known[1]
        return result

    def _differences(
        self, then: _Moment | None, versions: Versions, of_objects: bool = False
    ) -> Collection[str]:
        """The nodes that are not as they were."""
        if then is None:
            return self.nodes()
        origin, own = then.origin, self._origin
        if origin is own:
            return self.numbering.names_in(changed_between(then.versions, versions))

        def in_origin() -> tuple[set[str], set[str]]:
            names = {name for name, node in own.items() if origin.get(name) is not node}
            return _differing(origin, own, names | (origin.keys() - own.keys()))

        in_origins = self._cached("differences", [origin, own], in_origin)[of_objects]
        return in_origins.union(
            then.numbering.names_in(changed_between((), then.versions)),
            self.numbering.names_in(changed_between((), versions)),
        )


class NodeValues(Generic[H]):
    """A value for each node that has one, computed again only where the node has changed."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.version = object()  # another whenever a value has changed
        self.version_of_distinct = object()  # another whenever the keys of `counts` have
        self.by_node: dict[str, H] = {}
        self.counts: Counter[Any] = Counter()  # nodes by value; for a frozenset, by its members
        self._moment: _Moment | None = None
        self._nodes: NodeSet | None = None  # these two are kept only once they were asked for
        self._by_value: dict[H, NodeSet] | None = None

    @property
    def nodes(self) -> NodeSet:
        """Those that have a value."""
        if self._nodes is None:
            self._nodes = self._moment.numbering.set_of(self.by_node) if self._moment else 0
        return self._nodes

    @property
    def by_value(self) -> Mapping[H, NodeSet]:
        if self._by_value is None:
            moment = self._moment
            self._by_value = moment.numbering.by_value(self.by_node.items()) if moment else {}
        return self._by_value

    def update(
        self,
        fork: Fork,
        compute: Callable[[SimulatedNode], H | None],
        needs: Needs = (),
        of_objects: bool = False,
    ) -> "NodeValues[H]":
        then, numbering = self._moment, fork.numbering
        versions = fork._object_versions if of_objects else fork.versions
        if then and then.origin is fork._origin and then.versions is versions:
            return self
        if not (then and then.numbering is numbering):
            self._nodes = self._by_value = None
        names: Iterable[str]
        if not needs or (then and then.origin is not fork._origin) or not fork._has_index():
            names = fork._differences(then, versions, of_objects)
            if needs:
                fork._pod_index().nodes_gone_through += len(names)
        elif then is None:
            names = numbering.names_in(fork.nodes_with(needs))
        else:
            may_have = fork.nodes_with(needs) | self.nodes
            names = numbering.names_in(may_have & changed_between(then.versions, versions))
        base, changed = fork._base, fork._changed
        for done, name in enumerate(names, 1):
            if done % _NODES_PER_CHECKPOINT == 0:
                fork.checkpoint()
            node = changed.get(name) or base.get(name)
            old, new = self.by_node.get(name), compute(node) if node else None
            if old != new:
                self._replace(name, old, new, numbering)
        self._moment = _Moment(fork._origin, numbering, versions)
        return self

    def _replace(self, name: str, old: H | None, new: H | None, numbering: Numbering) -> None:
        self.version, counts, distinct = object(), self.counts, len(self.counts)
        if new is None:
            del self.by_node[name]
        else:
            self.by_node[name] = new
            for member in new if isinstance(new, frozenset) else (new,):
                counts[member] += 1
        most = len(counts)
        if old is not None:
            for member in old if isinstance(old, frozenset) else (old,):
                count(counts, member, -1)
        if not distinct == most == len(counts):
            self.version_of_distinct = self.version
        if self._nodes is not None and (old is None or new is None):
            self._nodes ^= numbering.only(name)
        if self._by_value is not None:
            move(self._by_value, numbering.only(name), old, new)
