"""Who holds which GPUs, and since when?"""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Self

from exporter.core.gpu.holdings import Holding, total
from exporter.core.gpu.prices import hourly_price
from exporter.core.gpu.unread import GPU_HOLDERS
from exporter.core.gpu.vendors import GpuKind
from exporter.core.inventory.report import Report
from exporter.core.model.errors import InputError, excerpt
from exporter.core.model.policies import Namespace
from exporter.core.model.quantity import from_fraction
from exporter.core.model.records import Kind, PodField
from exporter.core.simulation.scenarios import gaps
from exporter.queries.answer import Answer, SortKey
from exporter.queries.health import misspelt_prices
from exporter.queries.node_selection import OfNodes, selected_nodes
from exporter.queries.parameters import Flag, OnlyNamespace
from exporter.queries.question import Context, Question, only_simulated
from exporter.queries.sorting import sorted_answer

_LABEL = "label:"
_Type = tuple[str, GpuKind]


class HoldersParameters(OfNodes, frozen=True):
    by: Annotated[str, Flag("For holders: pod, namespace or label:KEY.")] = "pod"
    namespace: OnlyNamespace = ""


class HolderRow(Answer, frozen=True):
    """The GPUs of one type that one holder has. `namespace` and `node` are null if several."""

    holder: str  # empty for those without the label
    sku: str
    kind: GpuKind
    gpus: Decimal
    terminating: Decimal  # of those, what deleted pods have
    hourly_price: Decimal | None  # by gpuPrices
    pods: int
    created: float | None  # Unix time, of the oldest pod
    namespace: str | None
    pod: str | None  # only by pod; null for a claim that no pod uses
    node: str | None

    @classmethod
    def sort_keys(cls, rows: Sequence[Self]) -> dict[str, SortKey[Self]]:
        return {
            "name": lambda row: row.holder,
            "gpu": lambda row: row.gpus,
            "age": lambda row: row.created and -row.created,
        }


class HeldType(Answer, frozen=True):
    """All holders beside the ledger: held = in_use + terminating + clamped - unassigned."""

    sku: str
    kind: GpuKind
    held: Decimal
    in_use: int
    terminating: int
    clamped: Decimal  # held beyond what a node has: a GPU failed, or the node is gone
    unassigned: Decimal  # in use by no known holder, as the rest of a shared card is


class Holders(Answer, frozen=True):
    """One row for each holder and GPU type, the largest first."""

    holders: list[HolderRow]
    by: str
    types: list[HeldType]  # of every namespace
    unmodelled: list[str]
    assumes: list[str]


class GpuShare(Answer, frozen=True):
    """What one pod has of one GPU type, by its requests, its claims or a share of a card."""

    sku: str
    kind: GpuKind
    gpus: Decimal


def holders(report: Report, by: str, wanted: Callable[[Holding], bool]) -> Holders:
    name_of = _naming(report, by)
    groups: defaultdict[tuple[str, str, GpuKind], list[Holding]] = defaultdict(list)
    for each in filter(wanted, _all_holdings(report)):
        groups[name_of(each), each.sku, each.kind].append(each)
    rows = [_row(report, by, key[0], group) for key, group in sorted(groups.items())]
    rows.sort(key=lambda row: -row.gpus)
    unmodelled = [*gaps.marks(report), *gaps.unread_marks(report, sorted(GPU_HOLDERS))]
    if by.startswith(_LABEL):
        unmodelled += gaps.unread_marks(report, [Kind.NAMESPACES])
        unmodelled += report.unread_causes(PodField.DETAILS)
    return Holders(rows, by, _types(report), unmodelled, gaps.assumes(report))


def shares_by_pod(report: Report, keys: Container[str]) -> dict[str, list[GpuShare]]:
    """By namespace/name, the largest first."""
    groups: defaultdict[tuple[str, str, GpuKind], list[Holding]] = defaultdict(list)
    for each in _all_holdings(report):
        if each.key in keys:
            groups[each.key, each.sku, each.kind].append(each)
    shares: dict[str, list[GpuShare]] = {}
    for (key, sku, kind), group in groups.items():
        shares.setdefault(key, []).append(GpuShare(sku, kind, total(group)))
    for found in shares.values():
        found.sort(key=lambda each: (-each.gpus, each.sku, each.kind))
    return shares


def _all_holdings(report: Report) -> Iterable[Holding]:
    return (each for on_node in report.holdings_by_node.values() for each in on_node)


def _naming(report: Report, by: str) -> Callable[[Holding], str]:
    if by == "pod":
        return lambda each: each.key
    if by == "namespace":
        return lambda each: each.namespace
    if (key := by.removeprefix(_LABEL)) in ("", by):
        raise InputError(f"by: {excerpt(by)} is not pod, namespace or label:KEY")
    namespaces = report.records.get(Kind.NAMESPACES, {})

    def label(each: Holding) -> str:
        namespace = namespaces.get(each.namespace)
        inherited = namespace.labels.get(key, "") if isinstance(namespace, Namespace) else ""
        return (each.pod and each.pod.labels.get(key)) or inherited

    return label


def _row(report: Report, by: str, name: str, group: list[Holding]) -> HolderRow:
    first, gpus = group[0], total(group)
    pods = {each.key: each.pod for each in group if each.pod}
    return HolderRow(
        holder=name,
        sku=first.sku,
        kind=first.kind,
        gpus=gpus,
        terminating=total(each for each in group if each.pod and each.pod.terminating),
        hourly_price=hourly_price(report.settings, first.sku, first.kind, gpus),
        pods=len(pods),
        created=min((pod.created for pod in pods.values() if pod.created), default=None),
        namespace=_only({each.namespace for each in group}),
        pod=name.removeprefix(f"{first.namespace}/") if by == "pod" and pods else None,
        node=_only({each.node for each in group}),
    )


def _only(names: set[str]) -> str | None:
    return names.pop() if len(names) == 1 else None


def _types(report: Report) -> list[HeldType]:
    """Node by node, so that one node's excess does not hide another's remainder."""
    in_use, terminating = Counter[_Type](), Counter[_Type]()
    held, clamped, unassigned = (defaultdict[_Type, Fraction | int](int) for _ in range(3))
    for name, holdings in report.holdings_by_node.items():
        excess = defaultdict[_Type, Fraction | int](int)
        for each in holdings:
            held[each.sku, each.kind] += each.amount
            excess[each.sku, each.kind] += each.amount
        for row in report.nodes[name].ledger if name in report.nodes else ():
            in_use[row.sku, row.kind] += row.states.in_use
            terminating[row.sku, row.kind] += row.states.terminating
            excess[row.sku, row.kind] -= row.states.in_use + row.states.terminating
        for key, amount in excess.items():
            if amount > 0:
                clamped[key] += amount
            elif amount:
                unassigned[key] -= amount
    types = [
        HeldType(
            *key,
            held=from_fraction(Fraction(held[key]), up=False),
            in_use=in_use[key],
            terminating=terminating[key],
            clamped=from_fraction(Fraction(clamped[key]), up=False),
            unassigned=from_fraction(Fraction(unassigned[key]), up=True),
        )
        for key in sorted({*held, *+in_use, *+terminating})
    ]
    return sorted(types, key=lambda row: -row.held)


def _ask(context: Context, given: HoldersParameters) -> Holders:
    report = selected_nodes(context, given)
    for warning in misspelt_prices(context.report()):
        context.warn(warning)
    found = holders(report, given.by, lambda each: given.namespace in ("", each.namespace))
    return sorted_answer(found, given)


HOLDERS = Question("holders", HoldersParameters, Holders, _ask, skips=only_simulated)
