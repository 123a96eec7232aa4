"""`check`: whether a whole release would be placed."""

import typer

from exporter.cli.options import Manifests, with_source_or_exporter
from exporter.cli.output import Format, Output, print_answer
from exporter.cli.source import Source
from exporter.core.simulation.scenarios.check import Verdict
from exporter.queries.check import CHECK, CheckParameters

_EXIT_CODES = {Verdict.YES: 0, Verdict.NO: 1, Verdict.MAYBE: 3}


@with_source_or_exporter
def check(
    source: Source,
    *,
    manifests: Manifests = None,
    given: CheckParameters,
    output: Output = Format.TABLE,
) -> None:
    """Whether every pod of a release would be placed. Exits 0 for yes, 1 for no, 3 for maybe."""
    answer = source.ask(CHECK, given, list(map(str, manifests or ())))
    print_answer(answer, output)
    raise typer.Exit(_EXIT_CODES[answer.verdict])
