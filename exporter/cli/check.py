"""`check`: whether a whole release would be placed."""

from typing import Annotated

import typer

from exporter.cli.options import flag, with_source_or_exporter
from exporter.cli.output import Format, Output, print_answer
from exporter.cli.source import Source
from exporter.cli.what_if import Manifests, Namespace, Within, Without
from exporter.core.simulation.scenarios.check import Verdict
from exporter.questions import CHECK
from exporter.questions.changes import WhatIf

_EXIT_CODES = {Verdict.YES: 0, Verdict.NO: 1, Verdict.MAYBE: 3}


@with_source_or_exporter
def check(
    source: Source,
    manifests: Manifests = None,
    namespace: Namespace = None,
    without: Without = None,
    add_like: Annotated[
        list[str] | None,
        flag(
            "--add-like",
            metavar="NODE[=N]",
            help="N more empty nodes like this one. Without N: the fewest that make it a yes.",
        ),
    ] = None,
    within: Within = None,
    output: Output = Format.TABLE,
) -> None:
    """Whether every pod of a release would be placed. Exits 0 for yes, 1 for no, 3 for maybe."""
    given = WhatIf(namespace, tuple(without or ()), tuple(add_like or ()), within)
    answer = source.ask(CHECK, given, list(map(str, manifests or ())))
    print_answer(answer, output)
    raise typer.Exit(_EXIT_CODES[answer.verdict])
