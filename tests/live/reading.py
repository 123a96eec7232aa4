"""Reads a cluster afresh as `metrics` does, but without the second that a new process takes."""

from pathlib import Path

import anyio

from exporter.core.inventory import Inventory
from exporter.core.settings import Settings
from exporter.sources.api.cluster import Cluster
from exporter.sources.sink import InventorySink
from exporter.views.exposition import Exposition
from tests.support.exporter import Metrics, Server


def read(kubeconfig: Path | None, context: str | None = None) -> Metrics:
    inventory = Inventory(Settings())
    health = anyio.run(Cluster(kubeconfig, context).read_once, InventorySink(inventory), None)
    return Metrics(Exposition(inventory).render(health).decode())


def nodes_shown(server: Server) -> set[str]:
    return {labels["node"] for labels, _ in server.metrics().series("node_info")}


def restarts(server: Server, reason: str, kind: str = "nodes") -> float:
    return server.metrics().value("watch_restarts_total", kind=kind, reason=reason)
