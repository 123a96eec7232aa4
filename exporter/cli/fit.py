"""`fit`: how many more of one workload."""

import sys
from typing import Annotated

import typer

from exporter.cli.options import flag, with_source_or_exporter
from exporter.cli.output import Format, Output, print_answer
from exporter.cli.source import Source
from exporter.questions import FIT
from exporter.questions.fit import FitParameters


@with_source_or_exporter
def fit(
    source: Source,
    manifest: Annotated[
        str | None, flag("--filename", "-f", help="A Pod's or a workload's manifest, or -.")
    ] = None,
    requests: Annotated[
        list[str] | None, flag("--request", metavar="NAME=QTY", help="Per replica. Repeatable.")
    ] = None,
    profile_name: Annotated[str | None, flag("--profile", help="A profile of the config.")] = None,
    tolerate: Annotated[
        list[str] | None, flag("--tolerate", metavar="KEY", help="A taint's key. Repeatable.")
    ] = None,
    priority: Annotated[
        int | None, flag("--priority", help="Also count what fits after preemption.")
    ] = None,
    replicas: Annotated[int | None, flag("--replicas", min=0, help="Exit 1 if fewer fit.")] = None,
    output: Output = Format.TABLE,
) -> None:
    """How many more of a workload fit, where, and what stops the next."""
    given = FitParameters(
        profile_name, tuple(requests or ()), tuple(tolerate or ()), priority, replicas
    )
    answer = source.ask(FIT, given, [manifest] if manifest else [])
    print_answer(answer, output)
    if replicas is not None and answer.replicas < replicas:
        sys.stdout.flush()
        print(f"kube-inventory: {answer.replicas} fit, not {replicas}", file=sys.stderr)
        raise typer.Exit(1)
