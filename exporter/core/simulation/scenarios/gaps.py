"""What an answer must say of its input: marks, which rule out a yes, and what it assumes."""

from collections.abc import Collection

from exporter.core.inventory.report import Report
from exporter.core.model.records import Kind
from exporter.core.model.unmodelled import Unmodelled

ABSENT_KINDS = "the cluster has none of what is not in the input: "
_NAMED_NODES = 5
_REQUIRED = [kind for kind in Kind if kind.required]


def missing_marks(report: Report) -> list[str]:
    """Any other kind that is partial is unread too, and marks only the answers that need it."""
    gaps = report.gaps
    marks = [Unmodelled.PARTIAL.of(kind) for kind in _REQUIRED if kind in gaps.partial]
    if gaps.no_pods:
        marks.append(Unmodelled.NO_PODS.value)
    if gaps.empty_file:
        marks.append(Unmodelled.EMPTY_FILE.value)
    return marks


def stale_marks(report: Report) -> list[str]:
    """For answers only. Series keep their last values, and `stale` stands beside them."""
    return [Unmodelled.STALE.of(kind) for kind in _REQUIRED if kind in report.stale]


def marks(report: Report) -> list[str]:
    return [*stale_marks(report), *missing_marks(report)]


def unread_marks(report: Report, kinds: Collection[Kind]) -> list[str]:
    return [Unmodelled.UNREAD_KIND.of(kind) for kind in kinds if kind in report.unread]


def rests_on_stale(report: Report, unmodelled: Collection[str]) -> bool:
    return any(
        kind.required or Unmodelled.UNREAD_KIND.of(kind) in unmodelled for kind in report.stale
    )


def full_node_marks(
    report: Report, resources: Collection[str] | None = None, without: Collection[str] = ()
) -> list[str]:
    """Nodes that may have more of these than was counted. That takes nothing from a yes."""
    if not report.invalid[Kind.PODS]:
        return []
    names = sorted(
        name
        for name, figures in report.nodes.items()
        if figures.ready
        and name not in without
        and any(
            line.unreadable and (resources is None or resource in resources)
            for resource, line in figures.lines.items()
        )
    )
    if rest := names[_NAMED_NODES + 1 :]:
        names[_NAMED_NODES:] = [f"{len(rest) + 1} other nodes"]
    return [Unmodelled.COUNTED_AS_FULL.of(name) for name in names]


def assumes(report: Report) -> list[str]:
    """Each goes on from "It assumes that"."""
    found = []
    if namespace := report.gaps.only_namespace:
        found.append(f"only the namespace {namespace} has pods, as in the input")
    if absent := [kind for kind in Kind if kind in report.absent]:
        found.append(ABSENT_KINDS + ", ".join(absent))
    return found
