"""What `check` and `show losses` print."""

from exporter.core.simulation.scenarios.check import Verdict
from exporter.core.simulation.scenarios.disruptions.disruption import Fate
from exporter.queries.check import ReleaseCheck
from exporter.queries.losses import Losses
from exporter.views import disruption_text, scheduling_text
from exporter.views.formatting import plural
from exporter.views.terminal.widgets import Parts, assumptions, lines, styled, table

_COLOURS = {Verdict.YES: "green", Verdict.NO: "red", Verdict.MAYBE: "yellow"}
_ROWS_SHOWN = 30


def check(answer: ReleaseCheck) -> Parts:
    summary = [styled(scheduling_text.verdict(answer), f"bold {_COLOURS[answer.verdict]}")]
    summary += map(styled, disruption_text.first_cause(answer))
    summary += (styled(f"It depends on {cause}") for cause in answer.depends_on)
    if answer.unmodelled and not answer.depends_on:
        summary.append(styled(f"Not modelled: {', '.join(answer.unmodelled)}", "yellow"))
    summary += map(styled, scheduling_text.runs(answer))
    summary += map(styled, disruption_text.consequences(answer))
    if answer.like:
        summary.append(styled(scheduling_text.nodes_to_add(answer), "bold"))
    yield lines(summary)

    yield from _displaced(answer)
    rows = sorted(
        (row for row in answer.workloads if row.in_release), key=lambda row: not row.unplaced
    )
    shown = max(_ROWS_SHOWN, sum(bool(row.unplaced) for row in rows))
    if rows:
        yield table(
            ["NAMESPACE", "WORKLOAD", "CHANGE", ">PODS", ">UNPLACED", "WHY"],
            (
                [
                    row.namespace,
                    f"{row.kind}/{row.name}",
                    row.change,
                    row.pods,
                    row.unplaced,
                    lines(row.reasons),
                ]
                for row in rows[:shown]
            ),
        )
    if rest := rows[shown:]:
        yield styled(f"and {plural(len(rest), 'other workload')}: -o json lists them", "dim")
    yield from assumptions(answer.assumes)


def _displaced(answer: ReleaseCheck) -> Parts:
    troubled = sum(row.fate is not Fate.PLACED for row in answer.displaced)
    shown = max(_ROWS_SHOWN, troubled)
    rows, rest = answer.displaced[:shown], answer.displaced[shown:]
    if rows:
        yield table(
            ["NAMESPACE", "POD", "NODE", "FATE", "CAUSE"],
            (
                [
                    row.namespace,
                    row.pod,
                    row.node,
                    styled(row.fate, _COLOURS[row.fate.verdict(answer.force)]),
                    row.cause,
                ]
                for row in rows
            ),
        )
    if rest:
        yield styled(f"and {plural(len(rest), 'other pod')}, all placed: -o json lists them", "dim")


def losses(answer: Losses, wide: bool = False) -> Parts:
    if not answer.verdicts:
        yield styled("No failure domains: set failureDomains in the config.")
        return
    yield lines(
        f"{label}: {counts[Verdict.YES]} can be lost, {counts[Verdict.MAYBE]} maybe,"
        f" {counts[Verdict.NO]} cannot"
        for label, counts in answer.verdicts.items()
    )
    many = len(answer.losses) > _ROWS_SHOWN and not wide
    rows = [row for row in answer.losses if not (many and row.verdict is Verdict.YES)]
    if rows:
        yield table(
            ["LABEL", "WITHOUT", "VERDICT", ">NODES", ">PODS", ">UNPLACED", ">DOWN", "FATES"],
            (
                [
                    row.label,
                    row.value,
                    styled(row.verdict, _COLOURS[row.verdict]),
                    row.nodes,
                    row.pods,
                    row.unplaced,
                    row.down,
                    lines(f"{number} {fate}" for fate, number in row.fates.items()),
                ]
                for row in rows
            ),
        )
    if left_out := len(answer.losses) - len(rows):
        yield styled(f"and {left_out} that can be lost: -o wide lists them", "dim")
    if answer.unmodelled:
        yield styled(f"Not known: {', '.join(answer.unmodelled)}", "yellow")
    yield from assumptions(answer.assumes)
