"""Reads a cluster afresh as `metrics` does, but without the second that a new process takes."""

import json
from pathlib import Path

import anyio

from exporter.core.inventory.inventory import Inventory
from exporter.core.inventory.report import Report
from exporter.core.model.health import Health
from exporter.sources.files.config import load_config
from exporter.sources.kube.cluster import Cluster
from exporter.sources.store import InventoryStore
from exporter.views.metrics.exposition import render_once
from tests.support.exporter import Metrics, Server


def sync(
    kubeconfig: Path | None, context: str | None = None, config: Path | None = None
) -> tuple[Report, Health]:
    inventory = Inventory(load_config(config))
    health = anyio.run(Cluster(kubeconfig, context).read_once, InventoryStore(inventory), None)
    return inventory.report(), health


def read(
    kubeconfig: Path | None, context: str | None = None, config: Path | None = None
) -> Metrics:
    return Metrics(render_once(*sync(kubeconfig, context, config)).decode())


def logged(server: Server, **fields: str) -> list[dict]:
    entries = map(json.loads, server.logs.splitlines())
    return [entry for entry in entries if entry.items() >= fields.items()]


def nodes_shown(server: Server) -> set[str]:
    return {labels["node"] for labels, _ in server.metrics().series("node_info")}


def restarts(server: Server, reason: str, kind: str = "nodes") -> float:
    return server.metrics().value("watch_restarts_total", kind=kind, reason=reason)
