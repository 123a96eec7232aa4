"""The cluster that a command was pointed at: live, files or the demo."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
from msgspec.structs import replace

from exporter.cli.progress import progress
from exporter.cli.skipped import SkippedKindError, guarded
from exporter.core.gpu.selection import Rejected
from exporter.core.inventory.inventory import Inventory
from exporter.core.inventory.report import Report
from exporter.core.model.errors import InputError
from exporter.core.model.health import Health
from exporter.core.model.notices import Notice, Notify
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.logs import log_notice
from exporter.queries.health import misspelt_pools, unread_warnings
from exporter.queries.parameters import P
from exporter.queries.question import A, Context, Question
from exporter.queries.shapes import SHAPE
from exporter.sources import demo
from exporter.sources.api_server import Reply, Request
from exporter.sources.files.config import load_config
from exporter.sources.files.dumps import read_files
from exporter.sources.store import InventoryStore, Store

if TYPE_CHECKING:
    from exporter.cli.remote import Exporter
    from exporter.server.live import LiveInventory
    from exporter.sources.kube.cluster import Cluster
    from exporter.sources.kube.timing import Timing

_NO_VOLUMES = "no PersistentVolumes in the input: what storage classes have in use is not counted"


@dataclass(frozen=True)
class Synced:
    health: Health
    report: Report


@dataclass
class Source:
    kubeconfig: Path | None
    context: str | None
    paths: list[str]
    demo: bool
    config: Path | None
    exporter: "Exporter | None" = None
    warnings: list[Notice] = field(default_factory=list)  # wait, so that an error stands alone

    @cached_property
    def settings(self) -> Settings:
        return load_config(self.config or (demo.CONFIG if self.demo else None))

    @property
    def live(self) -> bool:
        return not (self.demo or self.paths)

    def cluster(self) -> "Cluster":
        from exporter.sources.kube.cluster import Cluster  # files need no HTTP client

        return Cluster(self.kubeconfig, self.context)

    def namespace(self) -> str:
        """kubectl's, unless the cluster is a file or the demo."""
        if not self.exporter:
            return self.cluster().namespace if self.live else "default"
        from exporter.sources.kube.kubeconfig import find_access

        try:
            return find_access(None, None).namespace
        except InputError:  # an exporter needs no kubeconfig
            return "default"

    def read(
        self, store: Store, notify: Notify = log_notice, skips: frozenset[Kind] = frozenset()
    ) -> Health:
        if self.demo:
            return demo.read_demo(store)
        cluster = self.cluster() if self.live else None
        with progress() as counted:
            if cluster:
                health = anyio.run(cluster.read_once, store, counted, skips)
            else:
                health = read_files(self.paths, store, notify, counted)
        for warning in unread_warnings(health):
            notify(warning)
        if cluster:
            return health
        has_classes = self.settings.storage_classes or Kind.STORAGE_CAPACITIES in health.kinds
        if has_classes and Kind.PERSISTENT_VOLUMES not in health.kinds:
            notify(Notice("warning", _NO_VOLUMES, {"try": "kubectl get pv -o json"}))
        return health

    def sync(
        self,
        *,
        log_clamps: bool = False,
        check_hardware: bool = True,
        skips: frozenset[Kind] = frozenset(),
    ) -> Synced:
        """Reads the cluster once."""
        notices: list[Notice] = []
        inventory = Inventory(self.settings, notices.append)
        health = self.read(InventoryStore(inventory), notices.append, skips)
        before_clamps = len(notices)
        report = inventory.report()
        if check_hardware and isinstance(report.selection, Rejected):
            raise InputError(report.selection.why)
        self.warnings += notices if log_clamps else notices[:before_clamps]
        self.warnings += misspelt_pools(report)
        return Synced(health, report)

    def ask(
        self,
        question: Question[P, A],
        given: P,
        manifests: Sequence[str] = (),
        dry_run: bool = False,
    ) -> A:
        if self.exporter:
            if (manifests or getattr(given, "like", None)) and not getattr(
                given, "namespace", None
            ):
                given = replace(given, namespace=self.namespace())
            return self.exporter.ask(question, given, manifests, self.warnings.append)
        if "-" in manifests and "-" in self.paths:
            raise InputError("-f and --from cannot both read standard input")
        # The flags of `shape` may put right what the config's `hardware` has wrong.
        checked = question.path != SHAPE.path

        def answer(skips: frozenset[Kind]) -> A:
            def report() -> Report:
                return guarded(self.sync(check_hardware=checked, skips=skips).report, skips)

            context = Context(
                self.settings,
                cache(report),
                self.warnings.append,
                manifests,
                namespace=self.namespace,
                api_server=self._send if self.live else None,
                dry_run=dry_run,
            )
            return question.ask(context, given)

        earlier = len(self.warnings)
        try:
            return answer(question.skips(given) if self.live else frozenset())
        except SkippedKindError:
            del self.warnings[earlier:]
        return answer(frozenset())

    def _send(self, requests: Sequence[Request]) -> list[Reply]:
        return anyio.run(self.cluster().send, requests) if requests else []

    def live_inventory(self, timing: "Timing", notify: Notify) -> "LiveInventory":
        from exporter.server.live import FilesOrDemo, LiveInventory

        rereadable = all(Path(each).is_file() or Path(each).is_dir() for each in self.paths)
        offline = FilesOrDemo(self.read, demo.churn if self.demo else None, rereadable)
        return LiveInventory(
            self.settings, self.cluster() if self.live else offline, timing, notify
        )
