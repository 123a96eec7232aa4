"""Why a pod that kube-scheduler binds to a node may still not get its GPUs there."""

from collections.abc import Iterable, Iterator

from exporter.core.gpu.ledger import LedgerRow
from exporter.core.gpu.offers import hami_cards_behind
from exporter.core.model.node_info import Lines
from exporter.core.model.records import Amounts, Node


def hidden_limits(
    node: Node, lines: Lines, ledger: Iterable[LedgerRow], requests: Amounts
) -> Iterator[str]:
    if any(hami_cards_behind(node, resource) for resource in requests):
        yield "HAMi cards"
    if any(
        row.resource in requests and row.states.available < lines[row.resource].available
        for row in ledger
        if row.resource in lines
    ):
        yield "GPUs held under another name"
