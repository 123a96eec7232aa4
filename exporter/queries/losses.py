"""Would every pod find a node again, were a zone or a node lost?"""

from collections.abc import Callable, Sequence
from typing import Self

from msgspec.structs import replace

from exporter.core.inventory.report import Report
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios import gaps
from exporter.core.simulation.scenarios.check import Verdict
from exporter.core.simulation.scenarios.disruptions.disruption import Fate
from exporter.core.simulation.scenarios.losses import losses_by
from exporter.queries.answer import Answer, SortKey
from exporter.queries.health import misspelt_failure_domains
from exporter.queries.question import Context, Question
from exporter.queries.sorting import Sorted, sorted_answer


class Loss(Answer, frozen=True):
    """`check --outage LABEL=VALUE`."""

    label: str
    value: str
    verdict: Verdict
    nodes: int
    pods: int
    unplaced: int
    fates: dict[Fate, int] = {}  # but for placed and expendable pods, and those of lossExempt
    down: int = 0  # workloads of several replicas with none running, and none placed again

    @classmethod
    def sort_keys(cls, rows: Sequence[Self]) -> dict[str, SortKey[Self]]:
        return {"verdict": lambda row: row.verdict.severity}


class Losses(Answer, frozen=True):
    """Each value of each label, the worst first, and how many values have each verdict."""

    losses: list[Loss]
    verdicts: dict[str, dict[Verdict, int]]  # by label
    unmodelled: list[str] = []  # what the input lacks, which makes each yes a maybe
    assumes: list[str] = []


def losses(
    report: Report, labels: Sequence[str], checkpoint: Callable[[], None] = lambda: None
) -> Losses:
    found = losses_by(Fork(report, checkpoint), labels) if labels else {}
    rows = [Loss(label, *loss) for label, each in found.items() for loss in each]
    rows.sort(key=lambda row: (-row.verdict.severity, -row.unplaced))
    answer = Losses(rows, _verdicts(rows, list(found)), assumes=gaps.assumes(report))
    return marked(answer, gaps.missing_marks(report))


def marked(answer: Losses, marks: Sequence[str]) -> Losses:
    if not marks:
        return answer
    rows = [
        replace(row, verdict=Verdict.MAYBE) if row.verdict is Verdict.YES else row
        for row in answer.losses
    ]
    verdicts = _verdicts(rows, list(answer.verdicts))
    return replace(answer, losses=rows, verdicts=verdicts, unmodelled=[*marks, *answer.unmodelled])


def _verdicts(rows: Sequence[Loss], labels: Sequence[str]) -> dict[str, dict[Verdict, int]]:
    counts = {label: dict.fromkeys(Verdict, 0) for label in labels}
    for row in rows:
        counts[row.label][row.verdict] += 1
    return counts


def _ask(context: Context, given: Sorted) -> Losses:
    report, labels = context.report(), context.settings.failure_domains
    for warning in misspelt_failure_domains(report):
        context.warn(warning)
    found = context.latest(Losses, lambda: losses(report, labels, context.checkpoint))
    return sorted_answer(marked(found, gaps.stale_marks(report)), given)


LOSSES = Question("losses", Sorted, Losses, _ask, simulates=True)
