"""Reads a cluster afresh as `metrics` does, but without the second that a new process takes."""

from pathlib import Path

import anyio

from exporter.core.inventory.inventory import Inventory
from exporter.core.model.settings import Settings
from exporter.sources.kube.cluster import Cluster
from exporter.sources.store import InventoryStore
from exporter.views.metrics.exposition import Exposition
from tests.support.exporter import Metrics, Server


def read(kubeconfig: Path | None, context: str | None = None) -> Metrics:
    inventory = Inventory(Settings())
    health = anyio.run(Cluster(kubeconfig, context).read_once, InventoryStore(inventory), None)
    return Metrics(Exposition().render(inventory.report(), health).decode())


def nodes_shown(server: Server) -> set[str]:
    return {labels["node"] for labels, _ in server.metrics().series("node_info")}


def restarts(server: Server, reason: str, kind: str = "nodes") -> float:
    return server.metrics().value("watch_restarts_total", kind=kind, reason=reason)
