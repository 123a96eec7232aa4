"""A node's sum, with its pods a page at a time: those behind a clamp first, and the largest."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from exporter.core.inventory.report import Report
from exporter.core.model.clamps import ClampReason
from exporter.core.model.records import EVERY_RESOURCE, Amounts, Pod
from exporter.core.model.sums import adjust
from exporter.queries.answer import SortKey, share
from exporter.queries.explain_node import NodeExplanation, PodRow, Step
from exporter.queries.lists.paging import ListParameters, Paged, paged
from exporter.queries.lists.problems import UNREADABLE
from exporter.queries.sorting import resource_keys

_MOST_COLUMNS = 7


class MarkedPod(NamedTuple):
    pod: PodRow
    marks: dict[str, str]  # by resource or shared card: the clamp that the pod has a part in


@dataclass(frozen=True)
class Arithmetic:
    resources: list[str]  # the columns
    other_resources: list[str]
    before: list[Step]  # from capacity to allocatable
    pods: Paged[MarkedPod]
    other_pods: int  # on other pages, or not found by the search
    other_requests: Amounts
    after: list[Step]  # down to available


def arithmetic(report: Report, node: NodeExplanation, given: ListParameters) -> Arithmetic:
    records = report.nodes[node.node].pods
    rows = [
        MarkedPod(row, _marks(node, pod))
        for row, (_, pod) in zip(node.pods, sorted(records.items()), strict=True)
    ]
    keys: dict[str, SortKey[MarkedPod]] = {
        "clamp": partial(_weight, node),
        "name": lambda row: f"{row.pod.namespace}/{row.pod.name}",
    }
    keys |= resource_keys(node.resources, lambda row: row.pod.requests)
    found = [row for row in rows if given.finds(f"{row.pod.namespace}/{row.pod.name}")]
    pods = paged(found, given, keys, "clamp")
    others: Amounts = {}
    for row in node.pods:
        adjust(others, row.requests, 1)
    for shown in pods.rows:
        adjust(others, shown.pod.requests, -1)

    in_use, clamped = node.resources_in_use, {row.resource for row in node.clamps}
    by_interest = sorted(
        in_use,
        key=lambda name: (
            name != given.sort,
            name not in clamped,
            not node.resources[name].requested,
        ),
    )
    columns = by_interest[:_MOST_COLUMNS]
    return Arithmetic(
        [name for name in in_use if name in columns],
        by_interest[_MOST_COLUMNS:],
        node.steps_to_allocatable,
        pods,
        len(rows) - len(pods.rows),
        others,
        node.steps_to_available,
    )


def _weight(node: NodeExplanation, row: MarkedPod) -> float:
    """Its largest share of a resource: of a clamped one, if it has a part in any."""
    requests = row.pod.requests
    shares = (
        share(requests[name], node.resources[name].requested) if name in requests else 1
        for name in row.marks or requests.keys() & node.resources.keys() - {"pods"}
        if name not in requests or name in node.resources
    )
    return 2 * bool(row.marks) + max(shares, default=0)


def _marks(node: NodeExplanation, pod: Pod) -> dict[str, str]:
    causes = {
        ClampReason.OVERCOMMITTED: list(pod.requests.amounts),
        ClampReason.NEGATIVE_REQUEST: list(pod.requests.negative),
        ClampReason.GROUP_OVERSUBSCRIBED: list(pod.kai.groups if pod.kai else ()),
    }
    marks: dict[str, str] = {
        subject: row.reason
        for row in node.clamps
        if (subject := row.resource or row.group or "") in causes.get(row.reason, ())
    }
    unreadable = pod.requests.unreadable
    names = node.resources if EVERY_RESOURCE in unreadable else sorted(unreadable)
    return marks | dict.fromkeys(names, UNREADABLE)
