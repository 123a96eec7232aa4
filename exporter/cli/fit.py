"""`fit`: how many more of one workload."""

import sys
from typing import Annotated

import typer

from exporter.cli.options import flag, with_source_or_exporter
from exporter.cli.output import Format, Output, print_answer
from exporter.cli.source import Source
from exporter.cli.what_if import Manifests, Namespace, Within, Without
from exporter.questions import FIT
from exporter.questions.fit import FitParameters
from exporter.stderr import stderr


@with_source_or_exporter
def fit(
    source: Source,
    manifests: Manifests = None,
    requests: Annotated[
        list[str] | None, flag("--request", metavar="NAME=QTY", help="Per replica. Repeatable.")
    ] = None,
    profile_name: Annotated[str | None, flag("--profile", help="A profile of the config.")] = None,
    like: Annotated[
        str | None, flag("--like", metavar="NAMESPACE/POD", help="More of a pod that exists.")
    ] = None,
    namespace: Namespace = None,
    tolerate: Annotated[
        list[str] | None, flag("--tolerate", metavar="KEY", help="A taint's key. Repeatable.")
    ] = None,
    priority: Annotated[
        int | None, flag("--priority", help="Also count what fits after preemption.")
    ] = None,
    replicas: Annotated[
        int | None,
        flag("--replicas", min=0, help="Exit 1 if fewer fit, and 3 unless so many surely do."),
    ] = None,
    without: Without = None,
    add_like: Annotated[
        list[str] | None,
        flag("--add-like", metavar="NODE=N", help="N more empty nodes like this one."),
    ] = None,
    within: Within = None,
    make_room: Annotated[
        bool, flag("--make-room", help="Name few pods to move, so that one more fits.")
    ] = False,
    output: Output = Format.TABLE,
) -> None:
    """How many more of a workload fit, where, and what stops the next."""
    given = FitParameters(
        namespace=namespace,
        without=tuple(without or ()),
        add_like=tuple(add_like or ()),
        within=within,
        profile=profile_name,
        request=tuple(requests or ()),
        like=like,
        tolerate=tuple(tolerate or ()),
        priority=priority,
        replicas=replicas,
        make_room=make_room,
    )
    answer = source.ask(FIT, given, list(map(str, manifests or ())))
    print_answer(answer, output)
    if replicas is None or replicas <= (answer.least or 0):
        return
    sys.stdout.flush()
    if answer.most < replicas:
        stderr.write(f"kube-inventory: {answer.most} fit, not {replicas}\n")
        raise typer.Exit(1)
    stderr.write(f"kube-inventory: up to {answer.most} may fit, but {replicas} are not sure to\n")
    raise typer.Exit(3)
