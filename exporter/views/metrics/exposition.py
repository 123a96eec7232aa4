"""The Prometheus text format. A node's lines are kept, and written again only when it changes."""

from decimal import Decimal
from functools import lru_cache
from typing import Generic

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.utils import floatToGoString

from exporter.core.inventory.figures import NodeFigures
from exporter.core.inventory.inventory import NODES_PER_BATCH, Inventory
from exporter.core.inventory.report import Report
from exporter.core.model.health import Health
from exporter.core.scheduling.fit import count_profiles
from exporter.views.metrics import families
from exporter.views.metrics.families import PREFIX, Family, S

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


@lru_cache(maxsize=8192)
def _number(value: Decimal | float) -> str:
    text: str = floatToGoString(value)  # type: ignore[no-untyped-call]
    return text


@lru_cache(maxsize=8192)
def _escape(value: str) -> str:
    return value.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")


class _Writer(Generic[S]):
    def __init__(self, family: Family[S]) -> None:
        name = PREFIX + family.name
        self.header = f"# HELP {name} {family.help}\n# TYPE {name} {family.type}\n".encode()
        self._samples = family.samples
        places = sorted((label, place) for place, label in enumerate(family.labels.split(), 1))
        pairs = ",".join(f'{label}="{{{place}}}"' for label, place in places)
        self._line = (name + ("{{" + pairs + "}}" if pairs else "") + " {0}\n").format

    def lines(self, source: S) -> bytes:
        return "".join(
            [
                self._line(_number(value), *map(_escape, labels))
                for labels, value in self._samples(source)
                if value is not None
            ]
        ).encode()

    def block(self, source: S) -> bytes:
        lines = self.lines(source)
        return lines and self.header + lines


class Exposition:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._optional = [_Writer(each) for each in families.node_families(inventory.settings)]
        self._always = [_Writer(each) for each in families.EVERY_NODE_FAMILIES]
        self._cluster = [_Writer(each) for each in families.CLUSTER_FAMILIES]
        self._fit = [_Writer(each) for each in families.FIT_FAMILIES]
        self._health = [_Writer(each) for each in families.HEALTH_FAMILIES]
        self._written: dict[str, NodeFigures] = {}
        self._text: dict[str, list[bytes]] = {}  # by node: its lines of each family
        self._process = CollectorRegistry()
        ProcessCollector(registry=self._process)

    def prepare_batch(self) -> bool:
        """Does some of the long part of `render` ahead of it. Returns whether more is left."""
        if self._inventory.refresh_batch():
            return True
        nodes, written = self._inventory.nodes, self._written
        for name in written.keys() - nodes.keys():
            del written[name], self._text[name]
        changed = [figures for name, figures in nodes.items() if written.get(name) is not figures]
        for figures in changed[:NODES_PER_BATCH]:
            written[figures.name] = figures
            self._text[figures.name] = self._node_text(figures)
        return len(changed) > NODES_PER_BATCH

    def render(self, health: Health) -> bytes:
        report = self._inventory.report() if health.ready else None
        parts = self._inventory_parts(report) if report else []
        parts += [writer.block((health, report)) for writer in self._health]
        parts.append(generate_latest(self._process))
        return b"".join(parts)

    def _inventory_parts(self, report: Report) -> list[bytes]:
        while self.prepare_batch():
            pass
        parts = []
        by_node = [self._text[name] for name in sorted(self._text)]
        by_family = zip(*by_node, strict=True)
        for writer, lines in zip(self._optional + self._always, by_family, strict=False):
            if any(lines):
                parts.append(writer.header)
                parts += filter(None, lines)
        fits = count_profiles(report)
        parts += [writer.block(report) for writer in self._cluster]
        return parts + [writer.block(fits) for writer in self._fit]

    def _node_text(self, figures: NodeFigures) -> list[bytes]:
        choice = self._inventory.settings.node_series
        wanted = choice == "all" or (choice == "gpu" and figures.has_gpus)
        text = [writer.lines(figures) if wanted else b"" for writer in self._optional]
        return text + [writer.lines(figures) for writer in self._always]
