"""`fit`: how many more of one workload."""

import sys

import typer

from exporter.cli.options import Manifests, NoDryRun, with_source_or_exporter
from exporter.cli.output import Format, Output, print_answer
from exporter.cli.source import Source
from exporter.queries.fit import FIT, FitParameters
from exporter.stderr import stderr


@with_source_or_exporter
def fit(
    source: Source,
    *,
    manifests: Manifests = None,
    given: FitParameters,
    no_dry_run: NoDryRun = False,
    output: Output = Format.TABLE,
) -> None:
    """How many more of a workload fit, where, and what stops the next."""
    answer = source.ask(FIT, given, list(map(str, manifests or ())), not no_dry_run)
    print_answer(answer, output)
    replicas, possible = given.replicas, answer.possible_replicas
    if replicas is None or replicas <= (answer.certain_replicas or 0):
        return
    sys.stdout.flush()
    if possible < replicas and answer.may_scale_to(replicas):
        stderr.write(f"kube-inventory: {possible} fit now, and {replicas} may after a scale-up\n")
        raise typer.Exit(3)
    if possible < replicas:
        stderr.write(f"kube-inventory: {possible} fit, not {replicas}\n")
        raise typer.Exit(1)
    stderr.write(f"kube-inventory: up to {possible} may fit, but {replicas} are not sure to\n")
    raise typer.Exit(3)
