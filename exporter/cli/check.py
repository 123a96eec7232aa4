"""`check`: whether a whole release would be placed."""

from enum import StrEnum
from typing import Annotated

import typer

from exporter.cli.options import Manifests, NoDryRun, with_source_or_exporter
from exporter.cli.output import Format, Output, print_answer
from exporter.cli.source import Source
from exporter.core.simulation.scenarios.check import Verdict
from exporter.queries.check import CHECK, CheckParameters, ReleaseCheck

_EXIT_CODES = {Verdict.YES: 0, Verdict.NO: 1, Verdict.MAYBE: 3}


class Accept(StrEnum):
    YES = "yes"
    LIKELY = "likely"
    MAYBE = "maybe"


_ACCEPT = typer.Option(
    help="What else exits 0. likely: a maybe that every replay placed. maybe: any but a stale one."
)


def _is_accepted(answer: ReleaseCheck, accept: Accept) -> bool:
    if answer.verdict is not Verdict.MAYBE or answer.stale:
        return False
    likely = answer.replays is not None and answer.replays.placed == answer.replays.run
    return accept is Accept.MAYBE or (accept is Accept.LIKELY and likely)


@with_source_or_exporter
def check(
    source: Source,
    *,
    manifests: Manifests = None,
    given: CheckParameters,
    accept: Annotated[Accept, _ACCEPT] = Accept.YES,
    no_dry_run: NoDryRun = False,
    output: Output = Format.TABLE,
) -> None:
    """Whether every pod of a release would be placed. Exits 0 for yes, 1 for no, 3 for maybe."""
    answer = source.ask(CHECK, given, list(map(str, manifests or ())), not no_dry_run)
    print_answer(answer, output)
    raise typer.Exit(0 if _is_accepted(answer, accept) else _EXIT_CODES[answer.verdict])
