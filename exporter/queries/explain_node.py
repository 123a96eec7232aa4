"""How does a node's capacity come down to what is available?"""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from msgspec.structs import asdict, astuple

from exporter.core.inventory.report import Report
from exporter.core.model.errors import NotFoundError, did_you_mean, excerpt
from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.model.records import Pod
from exporter.queries.answer import Answer, by_resource
from exporter.queries.fit import ProfileReplicas, fits_on_node
from exporter.queries.gpus import SharedCard, shared_cards
from exporter.queries.holders import GpuShare, shares_by_pod
from exporter.queries.nodes import NodeResource, NodeRow, node_row
from exporter.queries.parameters import Parameters
from exporter.queries.question import Context, Question


class NodeParameters(Parameters, frozen=True):
    name: str


class ExplainedResource(NodeResource, frozen=True):
    """One resource on one node, with the difference between its capacity and its allocatable."""

    reserved: Decimal
    above_capacity: Decimal

    @property
    def left(self) -> Decimal:
        """Before any clamp, so it may be negative."""
        return EXACT.subtract(self.allocatable, self.requested)


class TaintRow(Answer, frozen=True):
    """One of a node's taints."""

    key: str
    value: str
    effect: str


class PodRow(Answer, frozen=True):
    """One pod's effective requests, with notes on how they came about."""

    namespace: str
    name: str
    requests: dict[str, Decimal]
    priority: int
    terminating: bool
    notes: list[str]
    gpus: list[GpuShare]


class Step(NamedTuple):
    sign: str
    label: str
    amounts: Mapping[str, Decimal]
    total: bool = False
    notes: Sequence[str] = ()


class NodeExplanation(NodeRow, frozen=True, kw_only=True):
    """One node, from capacity to available, pod by pod."""

    main_rows = "pods"

    resources: dict[str, ExplainedResource]  # type: ignore[assignment]
    taints: list[TaintRow]
    pods: list[PodRow]
    nominated: list[PodRow]
    groups: list[SharedCard]
    fit: list[ProfileReplicas]

    @property
    def resources_in_use(self) -> list[str]:
        """Leaves out what is zero throughout, such as most nodes' huge pages."""
        return [name for name, line in self.resources.items() if any(astuple(line))]

    @property
    def arithmetic(self) -> list[Step]:
        """A sum that a reader can check."""
        pods = (
            Step("-", f"{pod.namespace}/{pod.name}", pod.requests, notes=pod.notes)
            for pod in self.pods
        )
        steps = [*self.steps_to_allocatable, *pods, *self.steps_to_available]
        return [each for each in steps if each.amounts]

    @property
    def steps_to_allocatable(self) -> list[Step]:
        return self._steps(
            ("", "capacity", lambda line: line.capacity),
            ("-", "reserved or unhealthy", lambda line: line.reserved),
            ("+", "above capacity", lambda line: line.above_capacity),
            ("=", "allocatable", lambda line: line.allocatable),
        )

    @property
    def steps_to_available(self) -> list[Step]:
        return self._steps(
            ("+", "clamped at zero", lambda line: line.left.copy_negate()),
            ("-", "unreadable request", lambda line: line.left if line.unreadable else ZERO),
            ("=", "available", lambda line: line.available),
        )

    def _steps(self, *rows: tuple[str, str, Callable[[ExplainedResource], Decimal]]) -> list[Step]:
        steps = []
        for sign, label, amount in rows:
            total = sign in ("", "=")
            amounts = {name: amount(line) for name, line in self.resources.items()}
            if shown := {name: each for name, each in amounts.items() if total or each > 0}:
                steps.append(Step(sign, label, shown, total))
        return steps


def explain_node(
    report: Report, name: str, fits: list[ProfileReplicas] | None = None
) -> NodeExplanation:
    name = name if name in report.nodes else name.removeprefix("node/")
    if name not in report.nodes:
        excluded = "; excludeNodes leaves it out" if report.settings.excludes(name) else ""
        bound = ", though pods are bound to it" * (name in report.missing_nodes)
        hint = excluded or bound or did_you_mean(name, report.nodes)
        raise NotFoundError(f"no node {excerpt(name)}{hint}")
    figures = report.nodes[name]
    row = node_row(figures)
    shares = shares_by_pod(report, {*figures.pods, *figures.nominated})
    fields = asdict(row)
    fields["resources"] = {resource: _explained(line) for resource, line in row.resources.items()}
    return NodeExplanation(
        **fields,
        taints=[TaintRow(each.key, each.value, each.effect) for each in figures.node.taints],
        pods=[pod_row(key, pod, shares) for key, pod in sorted(figures.pods.items())],
        nominated=[pod_row(key, pod, shares) for key, pod in sorted(figures.nominated.items())],
        groups=shared_cards(figures),
        fit=fits_on_node(report, name) if fits is None else fits,
    )


def _explained(line: NodeResource) -> ExplainedResource:
    reserved = EXACT.subtract(line.capacity, line.allocatable)
    return ExplainedResource(
        **asdict(line),
        reserved=max(ZERO, reserved),
        above_capacity=max(ZERO, reserved.copy_negate()),
    )


def pod_row(key: str, pod: Pod, shares: Mapping[str, list[GpuShare]]) -> PodRow:
    effective = pod.requests
    notes = list(effective.rules)
    if pod.terminating:
        notes.append("terminating: counts until it is gone")
    notes += [f"negative request read as 0 ({name})" for name in sorted(effective.negative)]
    notes += [f"unreadable: {value}" for value in pod.invalid]
    if pod.kai and pod.kai.reservation:
        notes.append(f"holds the card of group {', '.join(pod.kai.groups)}")
    elif pod.kai and pod.kai.groups:
        notes.append("shares a card that a reservation pod holds")
    name = key.removeprefix(f"{pod.namespace}/")
    requests = by_resource(effective.amounts)
    return PodRow(
        pod.namespace, name, requests, pod.priority, pod.terminating, notes, shares.get(key, [])
    )


def _ask(context: Context, given: NodeParameters) -> NodeExplanation:
    return explain_node(context.report(), given.name)


NODE = Question("nodes/{name}", NodeParameters, NodeExplanation, _ask)
