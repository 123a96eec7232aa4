"""`show` and `explain`: what is used and what is left."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from exporter import questions
from exporter.cli.options import flag, with_source_or_exporter
from exporter.cli.output import Format, Output, print_answer
from exporter.cli.source import Source
from exporter.core.model.errors import InputError
from exporter.core.simulation.scenarios.pending import PendingReason
from exporter.questions.inventory import Named
from exporter.questions.question import Question
from exporter.questions.scheduling import PodParameters

_TOPICS: dict[str, Question[Any, Any]] = {
    question.path: question
    for question in (
        questions.NODES,
        questions.GPUS,
        questions.SHAPES,
        questions.CLASSES,
        questions.STORAGE,
        questions.PENDING,
        questions.LOSSES,
        questions.NAMESPACES,
    )
}
Topic = StrEnum("Topic", list(_TOPICS))  # type: ignore[misc]


@with_source_or_exporter
def show(
    source: Source,
    topic: Annotated[Topic | None, typer.Argument(help="Default: an overview.")] = None,
    selector: Annotated[
        str | None, flag("--selector", "-l", help="Only nodes with these labels, as in kubectl.")
    ] = None,
    label_columns: Annotated[
        list[str] | None, flag("--label-columns", "-L", help="Node labels to add as columns.")
    ] = None,
    namespace: Annotated[
        str | None, flag("--namespace", "-n", help="Only this one's rows.")
    ] = None,
    all_namespaces: Annotated[bool, flag("--all-namespaces", "-A", help="The default.")] = False,
    reason: Annotated[
        PendingReason | None, flag("--reason", help="Only pods that wait for this reason.")
    ] = None,
    sort: Annotated[
        str | None, flag("--sort", help="A JSON field; for nodes also a resource, or gpu.")
    ] = None,
    reverse: Annotated[bool, flag("--reverse", help="Turn the order around.")] = False,
    watching: Annotated[
        bool, flag("--watch", "-w", help="Print it again when it changes.")
    ] = False,
    output: Output = Format.TABLE,
) -> None:
    """Tables of what is used and what is left."""
    question = _TOPICS[topic] if topic else questions.OVERVIEW
    fields = question.parameters.__struct_fields__
    flags: dict[str, Any] = {
        "selector": selector,
        "label_columns": tuple(label_columns or ()),
        # As in kubectl, -n is ignored for what has no namespace.
        "namespace": namespace if "namespace" in fields and not all_namespaces else None,
        "reason": reason,
        "sort": sort,
        "reverse": reverse,
    }
    given = {name: value for name, value in flags.items() if value}
    if unused := given.keys() - fields:
        raise InputError(f"--{min(unused).replace('_', '-')} does not apply to {question.path}")
    if watching:
        from exporter.cli.watch import watch

        watch(source, question, question.parameters(**given), output)
    else:
        print_answer(source.ask(question, question.parameters(**given)), output)


@with_source_or_exporter
def explain(
    source: Source,
    node: Annotated[str, typer.Argument(help="A node's name, or pod/NAMESPACE/NAME.")],
    namespace: Annotated[str | None, flag("--namespace", "-n", help="For pod/NAME.")] = None,
    output: Output = Format.TABLE,
) -> None:
    """A node's arithmetic, pod by pod; or why a pod waits, and what would get it bound."""
    match node.split("/"):
        case ["pod" | "pods" | "po", *namespaces, name] if len(namespaces) < 2:
            given = PodParameters(next(iter(namespaces), namespace or source.namespace()), name)
            print_answer(source.ask(questions.POD, given), output)
        case _:
            print_answer(source.ask(questions.NODE, Named(node)), output)
