"""The inventory: records go in one at a time, and a report comes out.

An event updates running sums and the clamps of what it touched, so it costs the same at any
cluster size. Everything else about a node is worked out when a report is next asked for.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal, localcontext

from exporter.core.gpu.classes import resolve_classes
from exporter.core.gpu.holdings import Holder
from exporter.core.gpu.selection import Rejected, Selected, select
from exporter.core.gpu.sharing import groups_on
from exporter.core.inventory.figures import Context, NodeFigures, work_out
from exporter.core.inventory.index import Books
from exporter.core.inventory.report import Report
from exporter.core.inventory.totals import Totals
from exporter.core.model.account import Account
from exporter.core.model.clamps import Clamp, ClampLog, Reason
from exporter.core.model.notices import Notice, Notify
from exporter.core.model.quantity import EXACT
from exporter.core.model.records import GpuClass, Kind, Record
from exporter.core.model.settings import Settings
from exporter.core.scheduling.fit import plan_of

# Long jobs are generators that yield after this much work, about 10 ms of it.
_RECORDS_PER_STEP = 1000
NODES_PER_STEP = 40

Changes = Iterable[tuple[str, Record | None]]


class Relist:
    """One kind's new content, kept as its difference from the old so that little is held twice."""

    def __init__(
        self, current: dict[str, Record], swap: Callable[[Changes], Iterator[None]]
    ) -> None:
        self._current = current
        self._swap = swap
        self._unseen = set(current)
        self._changed: dict[str, Record | None] = {}

    def add(self, key: str, record: Record | None) -> None:
        self._unseen.discard(key)
        if self._current.get(key) == record:
            self._changed.pop(key, None)
        else:
            self._changed[key] = record

    def commit(self) -> Iterator[None]:
        changes, self._changed = self._changed, {}
        changes.update(dict.fromkeys(self._unseen))
        self._unseen = set()
        return self._swap(changes.items())


class Inventory:
    def __init__(self, settings: Settings, notify: Notify = lambda notice: None) -> None:
        self.settings = settings
        self._notify = notify
        self._books = Books(settings)
        self._known: set[Kind] = set()
        self._started = False
        self._clamps = ClampLog(notify)
        self._outdated: set[str] = set()
        self._figures: dict[str, NodeFigures] = {}
        self._holdings: dict[str, dict[Holder, Decimal]] = {}
        self._totals = Totals()
        self._context = self._new_context()
        self._rejection: Rejected | None = None

    def put(self, kind: Kind, key: str, record: Record | None) -> None:
        """Replaces one record, or removes it."""
        if self._books.records[kind].get(key) != record:
            self._replace(kind, key, record)
            self._settle()

    def relist(self, kind: Kind) -> Relist:
        return Relist(self._books.records[kind], lambda changes: self._swap(kind, changes, True))

    def forget(self, kind: Kind) -> Iterator[None]:
        """Drops a kind that can no longer be read, so that its series are absent, not zero."""
        return self._swap(kind, dict.fromkeys(self._books.records[kind]).items(), False)

    def start(self) -> None:
        """Begins to track clamps. Before the first full sync they would be false alarms."""
        if not self._started:
            self._started = True
            self._books.touched_nodes.update(self._books.accounts)
            self._books.touched_storage.update(self._books.storage.names())
            self._settle()

    @property
    def nodes(self) -> Mapping[str, NodeFigures]:
        """As of the last refresh. A node's figures are a new object whenever they may differ."""
        return self._figures

    def account(self, node: str) -> Account | None:
        return self._books.accounts.get(node)

    def refresh(self) -> Iterator[None]:
        """Works out the nodes that changed, in steps."""
        if self._books.touched_classes:
            self._books.touched_classes = False
            before, self._context = self._context, self._new_context()
            if before.classes != self._context.classes:
                self._outdated.update(self._figures)
        while self._outdated:
            with localcontext(EXACT):
                for _ in range(min(NODES_PER_STEP, len(self._outdated))):
                    self._work_out(self._outdated.pop())
            yield

    def report(self) -> Report:
        self.start()
        for _ in self.refresh():
            pass
        books, totals = self._books, self._totals
        resources, shapes = totals.resources(), totals.shapes()
        return Report(
            nodes=self._figures,
            resources=resources,
            namespaces=books.namespaces,
            pending=books.pending,
            clamps=self._clamps.active(),
            clamps_entered=self._clamps.entered,
            gpus=totals.gpus(),
            holdings=totals.holdings(),
            unserved={
                name: pods
                for name, pods in sorted(books.pending_pods.items())
                if self.settings.accelerators.of(name)
                and not (name in resources and resources[name].capacity)
            },
            shapes=shapes,
            selection=self._noted(select(shapes, self.settings.hardware)),
            classes=totals.classes(self._context.classes),
            storage=books.storage.lines() if Kind.PERSISTENT_VOLUMES in self._known else {},
            fits=totals.fits(self._context.plans),
            invalid=books.invalid,
        )

    def _replace(self, kind: Kind, key: str, record: Record | None) -> None:
        if record is not None and record.invalid:
            old = self._books.records[kind].get(key)
            for value in record.invalid:
                if old is None or value not in old.invalid:
                    fields = {"kind": kind.value, "object": key, "value": value}
                    self._notify(Notice("warning", "unreadable value", fields))
        self._books.replace(kind, key, record)

    def _swap(self, kind: Kind, changes: Changes, known: bool) -> Iterator[None]:
        for done, (key, record) in enumerate(changes, 1):
            self._replace(kind, key, record)
            if done % (NODES_PER_STEP * 5 if kind is Kind.NODES else _RECORDS_PER_STEP) == 0:
                yield
        if known != (kind in self._known):
            self._known ^= {kind}
            self._books.touched_nodes.update(self._books.pools.nodes)
            self._books.touched_storage.update(self.settings.storage_classes)
        # Clamps are judged only now: half a list is a state that the cluster was never in.
        while len(self._books.touched_nodes) > NODES_PER_STEP:
            for _ in range(NODES_PER_STEP):
                self._settle_node(self._books.touched_nodes.pop())
            yield
        self._settle()

    def _settle(self) -> None:
        books = self._books
        for name in books.touched_nodes:
            self._settle_node(name)
        books.touched_nodes.clear()  # popping would leave its table as large as the last list
        while books.touched_storage:
            name = books.touched_storage.pop()
            counted = self._started and Kind.PERSISTENT_VOLUMES in self._known
            self._clamps.update(("storage", name), books.storage.clamps(name) if counted else ())

    def _settle_node(self, name: str) -> None:
        books = self._books
        account = books.accounts.get(name)
        if account and account.empty:
            del books.accounts[name]
            account = None
        if account or name in self._holdings or name in books.pools.nodes:
            self._outdated.add(name)
        else:
            self._outdated.discard(name)  # it came and went unseen
        clamps: list[Clamp] = []
        if account and self._started:
            clamps = account.clamps()
            for group in groups_on(account, self._context.pods):
                if group.clamped:
                    clamps.append(
                        Clamp(Reason.GROUP_OVERSUBSCRIBED, group.name, group.clamped, name)
                    )
        self._clamps.update(("node", name), clamps)

    def _work_out(self, name: str) -> None:
        if old := self._figures.pop(name, None):
            self._totals.add_node(old, -1)
        self._totals.add_holdings(self._holdings.pop(name, {}), -1)
        figures, holdings = work_out(
            self._books.accounts.get(name) or Account(name),
            self._books.pools.units_on(name),
            Kind.RESOURCE_CLAIMS in self._known,
            self._context,
        )
        if figures:
            self._figures[name] = figures
            self._totals.add_node(figures, 1)
        if figures or holdings:
            self._holdings[name] = holdings
            self._totals.add_holdings(holdings, 1)

    def _new_context(self) -> Context:
        objects = {
            name: record
            for name, record in self._books.records[Kind.GPU_CLASSES].items()
            if isinstance(record, GpuClass)
        }
        classes = resolve_classes(self.settings.gpu_classes, objects)
        with localcontext(EXACT):
            plans = [plan_of(each, classes, self.settings) for each in self.settings.profiles]
        return Context(self.settings, self._books.records[Kind.PODS], classes, plans)

    def _noted(self, selection: Selected | Rejected | None) -> Selected | Rejected | None:
        rejection = selection if isinstance(selection, Rejected) else None
        if rejection and rejection != self._rejection:
            self._notify(Notice("warning", "hardware rejected", {"why": rejection.why}))
        elif self._rejection and not rejection:
            self._notify(Notice("info", "hardware accepted"))
        self._rejection = rejection
        return selection
