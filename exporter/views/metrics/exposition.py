"""What /metrics serves. A node's lines are kept, and written again only when it changes."""

import time
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import cache, lru_cache, partial
from io import BytesIO
from itertools import product, repeat
from typing import Any, NamedTuple

import structlog
from prometheus_client import Metric, ProcessCollector, generate_latest
from prometheus_client.registry import Collector
from prometheus_client.samples import Sample
from prometheus_client.utils import floatToGoString

from exporter.core.inventory.figures import NodeFigures
from exporter.core.inventory.report import Report
from exporter.core.model.health import Health
from exporter.core.model.settings import Settings
from exporter.core.simulation.scenarios.fit import ProfileCounter
from exporter.queries.answer import Dated
from exporter.queries.drains import Drains, drains
from exporter.queries.losses import Losses, losses
from exporter.queries.pending_totals import PendingTotals, pending_totals
from exporter.queries.queue_totals import QueueTotals, queue_totals
from exporter.views.metrics import families
from exporter.views.metrics.background_families import (
    DRAIN_FAMILIES,
    LOSS_FAMILIES,
    PENDING_FAMILIES,
)
from exporter.views.metrics.families import PREFIX, Family
from exporter.views.metrics.pool_families import POOL_FAMILIES
from exporter.views.metrics.queue_families import QUEUE_FAMILIES, QUEUES_CHECKED
from exporter.views.metrics.review_families import review_families

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Failed = Callable[[Family[Any], Exception], None]


class QueueSeries(NamedTuple):
    """Written in the background too, as 200 queues would add half to a large cluster's scrape."""

    totals: QueueTotals
    text: bytes
    failures: list[tuple[Family[Any], Exception]]


def queue_series(
    report: Report, checkpoint: Callable[[], None] = lambda: None
) -> QueueSeries | None:
    if (totals := queue_totals(report, checkpoint)) is None:
        return None
    failures: list[tuple[Family[Any], Exception]] = []
    text = b"".join(
        _FamilyText(family).of(lambda: totals, lambda *e: failures.append(e))
        for family in QUEUE_FAMILIES
    )
    return QueueSeries(totals, text, failures)


class Exposition:
    """Renders for one caller at a time. A family that fails is logged, counted and left out."""

    def __init__(self) -> None:
        self._nodes: _NodeText | None = None
        self._review_families: list[Family[Report]] = []
        self._texts: dict[str, _FamilyText] = {}
        self._process = ProcessCollector(registry=None)
        self.profiles = ProfileCounter()
        self._failures = 0

    def render(
        self,
        report: Report | None,
        health: Health,
        pending: Callable[[], Dated[PendingTotals] | None] = lambda: None,
        losses: Callable[[], Dated[Losses] | None] = lambda: None,
        drains: Callable[[], Dated[Drains] | None] = lambda: None,
        queues: Callable[[], Dated[QueueSeries | None] | None] = lambda: None,
    ) -> list[bytes]:
        """In parts, most of which the next scrape shares.

        Without a report, as before the first sync, only the exporter's own health is served.
        """
        parts: list[bytes] = []
        groups: list[tuple[list[Family[Any]], Callable[[], Any]]] = []
        if report:
            if self._nodes is None or self._nodes.settings is not report.settings:
                self._nodes = _NodeText(report.settings)
                self._review_families = review_families(report.settings)
            parts = self._nodes.parts(report.nodes, self._failed)
            fits = cache(partial(self.profiles.count, report))
            groups += [
                (families.CLUSTER_FAMILIES, lambda: report),
                (POOL_FAMILIES, lambda: report),
                (self._review_families, lambda: report),
                (families.FIT_FAMILIES, fits),
                ([families.LIKE_MATCHED], lambda: (report.settings, fits())),
                (PENDING_FAMILIES, cache(pending)),
                (LOSS_FAMILIES, cache(losses)),
                (DRAIN_FAMILIES, cache(drains)),
                ([QUEUES_CHECKED], lambda: self._add_queues(queues(), parts)),
            ]
        groups += [
            (families.HEALTH_FAMILIES, lambda: (health, report)),
            ([families.FAMILY_ERRORS], lambda: self._failures),
        ]
        collected = [self._text(each, source) for members, source in groups for each in members]
        return [*parts, b"".join([*collected, generate_latest(self._process)])]

    def _text(self, family: Family[Any], source: Callable[[], Any]) -> bytes:
        known = self._texts.get(family.name)
        if known is None or known.family is not family:
            known = self._texts[family.name] = _FamilyText(family)
        return known.of(source, self._failed)

    def _add_queues(
        self, known: Dated[QueueSeries | None] | None, parts: list[bytes]
    ) -> float | None:
        """Returns the moment that they are true of."""
        if not (known and known.value):
            return None
        parts.append(known.value.text)
        for family, error in known.value.failures:
            self._failed(family, error)
        return known.at

    def _failed(self, family: Family[Any], error: Exception) -> None:
        self._failures += 1
        structlog.get_logger().error("metric family left out", family=family.name, exc_info=error)


def render_once(report: Report, health: Health) -> bytes:
    """With all that `serve` works out in the background, however long that takes."""
    now = time.time()
    parts = Exposition().render(
        report,
        health,
        lambda: Dated(pending_totals(report), now),
        lambda: Dated(losses(report, report.settings.failure_domains), now),
        lambda: Dated(drains(report), now),
        lambda: Dated(queue_series(report), now),
    )
    return b"".join(parts)


class _FamilyText:
    """One family. The library writes only the samples that the last scrape did not have."""

    def __init__(self, family: Family[Any]) -> None:
        self.family = family
        self._samples: list[families.Sample] = []
        self._lines: dict[families.Sample, bytes] = {}
        self._header = self._text = b""

    def of(self, source: Callable[[], Any], failed: Failed) -> bytes:
        try:
            samples = [each for each in self.family.samples(source()) if each[1] is not None]
            if samples != self._samples:
                self._write(samples)
        except Exception as error:
            self._samples, self._text = [], b""
            failed(self.family, error)
        return self._text

    def _write(self, samples: list[families.Sample]) -> None:
        lines = dict(zip(samples, map(self._lines.get, samples, repeat(b"")), strict=True))
        if new := [sample for sample, line in lines.items() if not line]:
            help_line, type_line, *rest = BytesIO(generate_latest(_Samples(self.family, new)))
            lines.update(zip(new, rest, strict=True))
            self._header = help_line + type_line
        self._samples, self._lines = samples, lines
        self._text = b"".join([self._header, *lines.values()]) if lines else b""


class _Samples(Collector):
    def __init__(self, family: Family[Any], samples: list[families.Sample]) -> None:
        self._family, self._samples = family, samples

    def collect(self) -> Iterator[Metric]:
        family = self._family
        name, label_names = PREFIX + family.name, family.labels.split()
        metric = Metric(name.removesuffix("_total"), family.help, family.type)
        metric.samples = [
            Sample(name, dict(zip(label_names, labels, strict=True)), float(value or 0))
            for labels, value in self._samples
        ]
        yield metric


class _NodeText:
    """The per-node families. They are most of a scrape, and few nodes change between two."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        optional = families.node_families(settings)
        self._optional = len(optional)
        self._writers = [_Writer(each) for each in optional + families.EVERY_NODE_FAMILIES]
        self._written: dict[str, NodeFigures | None] = {}

    def parts(self, nodes: Mapping[str, NodeFigures], failed: Failed) -> list[bytes]:
        errors: dict[_Writer, Exception] = {}
        written, self._written = self._written, dict(nodes)
        for name, figures in nodes.items():
            if written.pop(name, None) is not figures:
                for writer, lines in zip(self._writers, self._write(figures, errors), strict=True):
                    writer.put(name, lines)
        for name, writer in product(written, self._writers):
            writer.put(name, b"")
        for writer, error in errors.items():
            failed(writer.family, error)
        # A family is left out whole, as a sum over the other nodes would be wrong.
        return [writer.text() for writer in self._writers if writer not in errors]

    def _write(self, figures: NodeFigures, errors: "dict[_Writer, Exception]") -> Iterator[bytes]:
        choice = self.settings.node_series
        wanted = choice == "all" or (choice == "gpu" and figures.has_gpus)
        for place, writer in enumerate(self._writers):
            try:
                yield writer.lines(figures) if wanted or place >= self._optional else b""
            except Exception as error:
                errors[writer] = error
                self._written[figures.name] = None  # so that the next scrape tries again
                yield b""


class _Writer:
    def __init__(self, family: Family[NodeFigures]) -> None:
        self.family = family
        name = PREFIX + family.name
        self._header = f"# HELP {name} {family.help}\n# TYPE {name} {family.type}\n".encode()
        self._around = lru_cache(maxsize=512)(partial(_around_node, name, family.labels.split()))
        self._by_node: dict[str, bytes] = {}
        self._in_order = True
        self._text: bytes | None = None

    def put(self, node: str, lines: bytes) -> None:
        if lines != (old := self._by_node.get(node, b"")):
            self._by_node[node], self._text = lines, None
            self._in_order &= bool(old)
            if not lines:
                del self._by_node[node]

    def text(self) -> bytes:
        if self._text is None:
            if not self._in_order:
                self._by_node, self._in_order = dict(sorted(self._by_node.items())), True
            self._text = b"".join([self._header, *self._by_node.values()]) if self._by_node else b""
        return self._text

    def lines(self, figures: NodeFigures) -> bytes:
        return "".join(
            [
                f"{_escape(labels[0]).join(self._around(labels[1:]))}{_number(value)}\n"
                for labels, value in self.family.samples(figures)
                if value is not None
            ]
        ).encode()


def _around_node(name: str, labels: list[str], others: tuple[str, ...]) -> tuple[str, str]:
    """A line before and after the value of its first label, which is the node's name."""
    pairs = sorted(zip(labels[1:], map(_escape, others), strict=True))
    before = "".join(f'{label}="{value}",' for label, value in pairs if label < labels[0])
    after = "".join(f',{label}="{value}"' for label, value in pairs if label > labels[0])
    return f'{name}{{{before}{labels[0]}="', f'"{after}}} '


_number: Callable[[Decimal | float], str] = lru_cache(maxsize=8192)(floatToGoString)


@lru_cache(maxsize=8192)
def _escape(value: str) -> str:
    return value.replace("\\", r"\\").replace("\n", r"\n").replace('"', r"\"")
