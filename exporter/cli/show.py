"""`show` and `explain`: what is used and what is left."""

from enum import StrEnum
from typing import Annotated, Any

import msgspec
import typer

from exporter.cli.options import flag, with_source_or_exporter
from exporter.cli.output import Format, Output, print_answer
from exporter.cli.source import Source
from exporter.core.model.errors import InputError
from exporter.queries.explain_node import NODE, NodeParameters
from exporter.queries.explain_pod import POD, PodParameters
from exporter.queries.explain_workload import WORKLOAD, WorkloadParameters
from exporter.queries.overview import OVERVIEW
from exporter.queries.parameters import declared, merged, parse
from exporter.queries.question import Question
from exporter.queries.registry import TOPICS

_TOPICS = {question.path: question for question in TOPICS}
Topic = StrEnum("Topic", list(_TOPICS))  # type: ignore[misc]
ShowParameters = merged(question.parameters for question in (OVERVIEW, *TOPICS))


@with_source_or_exporter
def show(
    source: Source,
    of_any_topic: ShowParameters,  # type: ignore[valid-type]
    topic: Annotated[Topic | None, typer.Argument(help="Default: an overview.")] = None,
    all_namespaces: Annotated[bool, flag("--all-namespaces", "-A", help="The default.")] = False,
    watching: Annotated[
        bool, flag("--watch", "-w", help="Print it again when it changes.")
    ] = False,
    output: Output = Format.TABLE,
) -> None:
    """Tables of what is used and what is left."""
    question: Question[Any, Any] = _TOPICS[topic] if topic else OVERVIEW
    names = {each.name for each in declared(question.parameters)}
    values = {name: each for name, each in msgspec.to_builtins(of_any_topic).items() if each != ""}
    if all_namespaces or "namespace" not in names:  # as kubectl ignores -n for a node
        values.pop("namespace", None)
    if unused := values.keys() - names:
        raise InputError(f"--{min(unused)} does not apply to {question.path}")
    given = parse(question.parameters, values)
    if watching:
        from exporter.cli.watch import watch

        watch(source, question, given, output)
    else:
        print_answer(source.ask(question, given), output)


@with_source_or_exporter
def explain(
    source: Source,
    node: Annotated[
        str, typer.Argument(help="NODE, pod/NAMESPACE/NAME or workload/NAMESPACE/NAME.")
    ],
    namespace: Annotated[
        str | None, flag("--namespace", "-n", help="For pod/NAME or workload/NAME.")
    ] = None,
    output: Output = Format.TABLE,
) -> None:
    """A node's arithmetic, pod by pod; or why a pod or Kueue's Workload waits, and a remedy."""
    match node.split("/"):
        case ["pod" | "pods" | "po", *namespaces, name] if len(namespaces) < 2:
            given = PodParameters(next(iter(namespaces), namespace or source.namespace()), name)
            print_answer(source.ask(POD, given), output)
        case ["workload" | "workloads" | "wl", *namespaces, name] if len(namespaces) < 2:
            of = next(iter(namespaces), namespace or source.namespace())
            print_answer(source.ask(WORKLOAD, WorkloadParameters(of, name)), output)
        case _:
            print_answer(source.ask(NODE, NodeParameters(node)), output)
