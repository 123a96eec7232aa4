"""The inventory: records go in one at a time, and a report comes out.

An event updates running sums and the clamps of what it changed, so it costs the same at any
cluster size. Everything else about a node is computed when a report is next asked for.

A method that ends in `_batch` does about 10 ms of a long job, and returns whether more is left.
"""

from collections.abc import Mapping
from decimal import localcontext
from typing import Any

from exporter.core.gpu.classes import ClassOffer, resolve_classes
from exporter.core.gpu.holdings import Holding
from exporter.core.gpu.selection import Rejected, Selected, ranked, select
from exporter.core.gpu.shapes import ShapeLine
from exporter.core.gpu.sharing import groups_on
from exporter.core.gpu.unread import GPU_HOLDERS
from exporter.core.gpu.vendors import accelerator_of
from exporter.core.inventory.figures import NodeFigures, node_figures
from exporter.core.inventory.index import Index
from exporter.core.inventory.pools import Pools, overshoots
from exporter.core.inventory.report import Report
from exporter.core.inventory.totals import Totals
from exporter.core.model.clamps import Clamp, ClampLog, ClampReason
from exporter.core.model.gaps import Gaps
from exporter.core.model.notices import Notice, Notify
from exporter.core.model.quantity import EXACT
from exporter.core.model.records import GpuClass, Kind, PodField, Record
from exporter.core.model.settings import Settings
from exporter.core.model.version import parse_version
from exporter.core.queues.clamps import overdrawn

NODES_PER_BATCH = 40
_NODE_RECORDS_PER_BATCH = 200
_RECORDS_PER_BATCH = 1000
_WITH_LIMITS = frozenset((Kind.NODE_POOLS, Kind.AUTOSCALER_STATUS))


class Inventory:
    def __init__(self, settings: Settings, notify: Notify = lambda notice: None) -> None:
        self.settings = settings
        self.absent: frozenset[Kind] = frozenset()
        self.unread_fields: frozenset[PodField] = frozenset()
        self.gaps = Gaps()
        self._notify = notify
        self._index = Index(settings, notify)
        self._started = False
        self._clamps = ClampLog(notify)
        self._pools = Pools(self._clamps, notify)
        self._queues_checked: object = None
        self._outdated: set[str] = set()
        self._figures: dict[str, NodeFigures] = {}
        self._holdings: dict[str, tuple[Holding, ...]] = {}
        self._totals = Totals()
        self._classes: dict[str, ClassOffer] = {}
        self._rejection: Rejected | None = None

    @property
    def nodes(self) -> Mapping[str, NodeFigures]:
        """As of the last refresh. A node's figures are a new object whenever they may differ."""
        return self._figures

    @property
    def revision(self) -> object:
        """Equal for as long as a report would be the same, and far cheaper than one."""
        index = self._index
        return index.changes, index.version, frozenset(index.listed), index.unread, self.settings

    @property
    def has_pending_pods(self) -> bool:
        return bool(self._index.unbound_pods)

    def records(self, kind: Kind) -> Mapping[str, Any]:
        """By key. An object that counts only as invalid has a bare `Record`."""
        return self._index.records[kind]

    def put(self, kind: Kind, key: str, record: Record | None) -> None:
        """Replaces one record, or removes it."""
        if (old := self._index.as_given(kind, key)) != record:
            self._index.replace(kind, key, record)
            self._check_clamps()
            if kind in _WITH_LIMITS and self._started and overshoots(old) != overshoots(record):
                while self.refresh_batch():  # a group's pool is told by its nodes
                    pass
                index = self._index
                self._pools.current(index.copies(), index.unbound_pods.values(), self.settings)

    def set_server_version(self, git_version: str) -> None:
        """Without it, the version is that of the newest kubelet."""
        self._index.requests.set_server_version(parse_version(git_version))
        self._check_clamps()

    def set_unread(self, kinds: frozenset[Kind]) -> None:
        if (kinds ^ self._index.unread) & GPU_HOLDERS:
            self._outdated.update(self._figures)
        self._index.unread = kinds

    def start(self) -> None:
        """Begins to track clamps. Before the first full sync they would be false alarms."""
        if not self._started:
            self._started = True
            self._index.changed_nodes.update(self._index.nodes)
            self._index.changed_storage.update(self._index.storage.names())
            self._check_clamps()

    def stop_tracking_clamps(self) -> None:
        """Until the next refresh, while records are decoded anew."""
        self._started = False

    def reconfigure(self, settings: Settings) -> None:
        """The records stay, so `Settings.decoding` holds for them only after a relist."""
        index = self._index
        index.changed_storage.update(index.storage.names(), settings.storage_classes)
        self.settings = index.settings = settings
        index.storage.sizes = settings.storage_classes
        for name, record in list(index.records[Kind.NODES].items()):
            index.replace(Kind.NODES, name, record)
        index.changed_nodes.update(self._holdings)
        self._check_clamps()

    def refresh_batch(self) -> bool:
        """Computes the figures of some of the nodes that changed. Call it only once synced."""
        self.start()  # it outdates every node, so it must not come after the first batches
        objects = self._index.records[Kind.GPU_CLASSES].items()
        classes = resolve_classes(
            self.settings.gpu_classes,
            {name: record for name, record in objects if isinstance(record, GpuClass)},
        )
        if classes != self._classes:
            self._classes = classes
            self._outdated.update(self._figures)
        with localcontext(EXACT):
            for _ in range(min(NODES_PER_BATCH, len(self._outdated))):
                self._refresh_node(self._outdated.pop())
        return bool(self._outdated)

    def report(self) -> Report:
        while self.refresh_batch():
            pass
        index, totals = self._index, self._totals
        records = index.copies()
        self._check_queues(records)
        resources, shapes = totals.resources(), totals.shapes()
        pools = self._pools.current(records, index.unbound_pods.values(), self.settings)
        if at_zero := {each for pool in pools.values() for each in pool.scalable_gpus} - {*shapes}:
            shapes |= dict.fromkeys(ranked(dict.fromkeys(at_zero, ShapeLine())), ShapeLine())
        return Report(
            settings=self.settings,
            version=index.version,
            listed=frozenset(index.listed),
            absent=self.absent,
            unread=index.unread,
            unread_fields=self.unread_fields,
            gaps=self.gaps,
            nodes=self._figures.copy(),
            missing_nodes={
                name: index.nodes[name].pods.copy()
                for name in sorted(index.nodes.keys() - self._figures.keys())
                if index.nodes[name].pods
            },
            pending_pods=index.unbound_pods.copy(),
            records=records,
            resources=resources,
            namespaces={name: amounts.copy() for name, amounts in index.namespaces.items()},
            pending=index.pending.copy(),
            clamps=self._clamps.active(),
            clamps_entered=self._clamps.entered.copy(),
            gpus=totals.gpus(),
            holdings=totals.holdings(),
            holdings_by_node=self._holdings.copy(),
            unserved={
                name: pods
                for name, pods in sorted(index.pending_pods_by_resource.items())
                if accelerator_of(name, self.settings)
                and not (name in resources and resources[name].capacity)
                and not index.devices.serves(name, index.version)
            },
            shapes=shapes,
            selection=self._logged(select(shapes, self.settings.hardware)),
            classes=totals.classes(self._classes),
            storage=index.storage.lines() if Kind.PERSISTENT_VOLUMES in index.listed else {},
            pools=pools,
            invalid=index.invalid.copy(),
        )

    def _check_queues(self, records: Mapping[Kind, Mapping[str, Record]]) -> None:
        """Not at each event, as one queue's change can reach every other in its cohort."""
        given = records[Kind.CLUSTER_QUEUES], records[Kind.COHORTS]
        if given != self._queues_checked and Kind.COHORTS not in self._index.unread:
            self._queues_checked = given
            self._clamps.update(("queues", ""), overdrawn(*given))

    def _finish_list_batch(self, kind: Kind, listed: bool) -> bool:
        """Clamps are checked only now: half a list is a state that the cluster was never in."""
        index = self._index
        index.recount()
        if listed != (kind in index.listed):
            index.listed ^= {kind}
            if kind in GPU_HOLDERS & index.unread:
                self._outdated.update(self._figures)
            index.changed_nodes.update(index.devices.nodes)
            index.changed_storage.update(self.settings.storage_classes)
        if len(index.changed_nodes) <= NODES_PER_BATCH:
            self._check_clamps()
            return False
        for _ in range(NODES_PER_BATCH):
            self._check_node(index.changed_nodes.pop())
        return True

    def _check_clamps(self) -> None:
        index = self._index
        index.recount()
        for name in index.changed_nodes:
            self._check_node(name)
        index.changed_nodes.clear()  # popping would leave its table as large as the last list
        while index.changed_storage:
            name = index.changed_storage.pop()
            counted = self._started and Kind.PERSISTENT_VOLUMES in index.listed
            self._clamps.update(("storage", name), index.storage.clamps(name) if counted else ())

    def _check_node(self, name: str) -> None:
        index = self._index
        info = index.nodes.get(name)
        if info and info.empty:
            del index.nodes[name]
            info = None
        if info or name in self._holdings or index.devices.has_devices(name):
            self._outdated.add(name)
        else:
            self._outdated.discard(name)  # it came and went unseen
        clamps: list[Clamp] = []
        if info:
            info.served_by_dra = index.devices.served_on(info, index.version)
        if info and self._started:
            clamps = info.clamps()
            for group in groups_on(info, index.records[Kind.PODS]):
                if group.clamped:
                    clamps.append(
                        Clamp(ClampReason.GROUP_OVERSUBSCRIBED, group.name, group.clamped, name)
                    )
        self._clamps.update(("node", name), clamps)

    def _refresh_node(self, name: str) -> None:
        if old := self._figures.pop(name, None):
            self._totals.add_node(old, -1)
        self._totals.add_holdings(self._holdings.pop(name, ()), -1)
        figures, holdings = node_figures(name, self._index, self._classes)
        self._pools.put_node(name, figures)
        if figures:
            self._figures[name] = figures
            self._totals.add_node(figures, 1)
        if figures or holdings:
            self._holdings[name] = holdings
            self._totals.add_holdings(holdings, 1)

    def _logged(self, selection: Selected | Rejected | None) -> Selected | Rejected | None:
        rejection = selection if isinstance(selection, Rejected) else None
        if rejection and rejection != self._rejection:
            self._notify(Notice("warning", "hardware rejected", {"why": rejection.why}))
        elif self._rejection and not rejection:
            self._notify(Notice("info", "hardware accepted"))
        self._rejection = rejection
        return selection


class Relist:
    """One kind's new content, kept as its difference from the old so that little is held twice.

    With `listed=False` it drops a kind that can no longer be read, whose series are then absent.
    """

    def __init__(self, inventory: Inventory, kind: Kind, *, listed: bool = True) -> None:
        self._inventory = inventory
        self._kind = kind
        self._listed = listed
        self._index = inventory._index
        self._changes: dict[str, Record | None] = dict.fromkeys(inventory.records(kind))
        self._to_apply: list[str] | None = None

    def add(self, key: str, record: Record | None) -> None:
        if self._index.as_given(self._kind, key) == record:
            self._changes.pop(key, None)
        else:
            self._changes[key] = record

    def commit_batch(self) -> bool:
        """Nothing else may use the inventory between the first batch and the last."""
        if self._to_apply is None:
            self._to_apply = list(reversed(self._changes))
        if not self._to_apply:
            self._changes = {}
            return self._inventory._finish_list_batch(self._kind, self._listed)
        size = _NODE_RECORDS_PER_BATCH if self._kind is Kind.NODES else _RECORDS_PER_BATCH
        for _ in range(min(size, len(self._to_apply))):
            key = self._to_apply.pop()
            self._index.replace(self._kind, key, self._changes[key])
        return True
