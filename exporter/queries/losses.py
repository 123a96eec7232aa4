"""Would every pod find a node again, were a zone or a node lost?"""

from collections.abc import Callable, Sequence
from typing import Self

from exporter.core.inventory.report import Report
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios.check import Verdict
from exporter.core.simulation.scenarios.losses import losses_by
from exporter.queries.answer import Answer, SortKey


class Loss(Answer, frozen=True):
    """`check --without LABEL=VALUE`."""

    label: str
    value: str
    verdict: Verdict
    nodes: int
    pods: int
    unplaced: int

    @classmethod
    def sort_keys(cls, rows: Sequence[Self]) -> dict[str, SortKey[Self]]:
        return {"verdict": lambda row: row.verdict.severity}


class Losses(Answer, frozen=True):
    """Each value of each label, the worst first, and how many values have each verdict."""

    losses: list[Loss]
    verdicts: dict[str, dict[Verdict, int]]  # by label


def losses(
    report: Report, labels: Sequence[str], checkpoint: Callable[[], None] = lambda: None
) -> Losses:
    found = losses_by(Fork(report, checkpoint), labels) if labels else {}
    rows = [Loss(label, *loss) for label, each in found.items() for loss in each]
    rows.sort(key=lambda row: (-row.verdict.severity, -row.unplaced))
    return Losses(
        rows,
        {
            label: {verdict: sum(loss.verdict is verdict for loss in each) for verdict in Verdict}
            for label, each in found.items()
        },
    )
