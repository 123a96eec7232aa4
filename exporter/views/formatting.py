"""Figures in words and human units, for the tables and the page alike."""

from collections.abc import Callable, Mapping
from decimal import ROUND_DOWN, ROUND_UP, Context, Decimal

from msgspec import UNSET

from exporter.core.gpu.ledger import States
from exporter.core.model.printable import some_of
from exporter.core.model.quantity import EXACT, plain, unit_of
from exporter.core.model.records import Kind
from exporter.core.simulation.scenarios.gaps import ABSENT_KINDS
from exporter.queries.clamps import ClampRow
from exporter.queries.explain_node import PodRow, TaintRow
from exporter.queries.gpus import GpuRow, Gpus
from exporter.queries.nodes import NodeRow, StrandedBy
from exporter.queries.overview import MissingNode, Overview

_BINARY = [(f"{letter}i", 1 << 10 * power) for power, letter in enumerate("KMGTPE", 1)]
_DECIMAL = [(letter, 1000**power) for power, letter in enumerate("kMGTPE", 1)]
_THREE_DIGITS = Context(prec=3, rounding=ROUND_DOWN)
_FOUR_DIGITS_UP = Context(prec=4, rounding=ROUND_UP)
_MI, _GI = 1 << 20, 1 << 30
_KINDS_SHOWN = 3
# What most often changes an answer.
_TELLING_KINDS = (Kind.RESOURCE_QUOTAS, Kind.DISRUPTION_BUDGETS, Kind.VOLUME_CLAIMS)

PROBLEMS = {
    "not_advertised": "its labels show GPUs that nothing offers",
    "nothing_allocatable": "it has GPU capacity, but none of it is allocatable",
    "count_mismatch": "its GPU count label differs from what it offers",
    "vendor_mismatch": "it has one vendor's labels and another's resource",
}
_CLAMPS = {
    "overcommitted": "pods hold {amount} more {subject} than is allocatable",
    "negative_capacity": "{subject} capacity of -{amount} is read as 0",
    "negative_allocatable": "{subject} allocatable of -{amount} is read as 0",
    "negative_request": "{subject} requests of -{amount} are read as 0",
    "allocatable_above_capacity": "{subject} allocatable of {amount} above capacity is left out",
    "group_oversubscribed": "shared card {subject} is oversubscribed by {amount}",
    "storage_oversold": "storage class {subject} is oversold by {amount}",
    "pool_over_limit": "pool {pool} has {amount} more {subject} than its limit",
    "quota_overdrawn": "the quota of {queue} for {subject} in {flavor} is overdrawn by {amount}",
}


def human(value: Decimal | int | None, resource: str = "") -> str:
    """Short, and rounded down so that it never promises more than there is."""
    if value is None:
        return "-"
    suffix, size = "", 1
    if unit_of(resource) == "byte":
        suffix, size = next((each for each in reversed(_BINARY) if value >= each[1]), ("", 1))
    if value >= 100 * size:
        return f"{int(value) // size}{suffix}"
    return plain(_THREE_DIGITS.divide(value, size)) + suffix


def exact(value: Decimal, resource: str = "") -> str:
    """In the largest unit that loses nothing, so that columns of these add up."""
    if unit_of(resource) == "byte" and value:
        for suffix, size in [*reversed(_BINARY[1:]), *reversed(_DECIMAL[1:]), _BINARY[0]]:
            if value >= size and not EXACT.remainder(EXACT.multiply(value, 1000), size):
                return plain(EXACT.divide(value, size)) + suffix
    return plain(value)


def _is_unwieldy(value: Decimal, resource: str) -> bool:
    """As what is left of a kubelet's 4067798Ki."""
    is_large = unit_of(resource) == "byte" and value >= _MI
    return is_large and exact(value, resource).lstrip("0123456789.") in ("", "Ki")


def at_least(value: Decimal, resource: str) -> str:
    """For what is lacking: exact where that is short, else rounded up."""
    if not _is_unwieldy(value, resource):
        return exact(value, resource)
    suffix, size = next(each for each in reversed(_BINARY) if value >= each[1])
    return plain(_FOUR_DIGITS_UP.divide(value, size)) + suffix


def at_most(value: Decimal, resource: str) -> str:
    """For a request that would fit: rounded down to what one would write in a spec."""
    if _is_unwieldy(value, resource):
        value = EXACT.subtract(value, EXACT.remainder(value, _GI // 4 if value > 25 * _GI else _MI))
    return in_gibibytes(value, resource)


def in_gibibytes(value: Decimal, resource: str) -> str:
    """Exact, and in no larger unit."""
    text = exact(value, resource)
    return f"{plain(EXACT.divide(value, _GI))}Gi" if text.endswith("Ti") else text


def amounts(requests: Mapping[str, Decimal], write: Callable[[Decimal, str], str] = exact) -> str:
    named = [f"{name} {write(value, name)}" for name, value in requests.items() if name != "pods"]
    return ", ".join(named) or "no requests"


def quota_resource(key: str) -> str:
    """The resource in whose unit a ResourceQuota counts this key."""
    key = key.rpartition(".storageclass.storage.k8s.io/")[2]
    return key.removeprefix("requests.").removeprefix("limits.")


def plural(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def age(seconds: float) -> str:
    """In the largest unit that has at least two."""
    units = (("d", 86400), ("h", 3600), ("m", 60))
    unit, size = next((each for each in units if seconds >= 2 * each[1]), ("s", 1))
    return f"{max(0, int(seconds // size))}{unit}"


def spaced(name: str) -> str:
    return name.replace("_", " ")


def limits(limited_nodes: Mapping[str, int]) -> str:
    """As in "12 nodes: memory, 3: taint"."""
    return ", ".join(
        f"{nodes if place else plural(nodes, 'node')}: {reason}"
        for place, (reason, nodes) in enumerate(limited_nodes.items())
    )


def clamp(row: ClampRow) -> str:
    subject = row.resource or row.group or row.storage_class or ""
    resource = row.resource or ("" if row.storage_class is UNSET else "storage")
    amount = at_least(row.removed, resource)
    place = {"pool": row.pool, "queue": row.queue, "flavor": row.flavor}
    return _CLAMPS[row.reason].format(subject=subject, amount=amount, **place)


def warnings(answer: Overview | Gpus) -> list[tuple[str | None, str]]:
    """Each clamp and problem, with its node if it has one."""
    found = (
        [(row.node, clamp(row)) for row in answer.clamps] if isinstance(answer, Overview) else []
    )
    found += [(row.node, PROBLEMS[row.problem]) for row in answer.problems]
    found += [
        (None, f"no node has {row.resource}, which {plural(row.pods, 'pending pod')} asked for")
        for row in answer.unserved
    ]
    if isinstance(answer, Overview):
        found += [(row.node, missing_node(row)) for row in answer.missing_nodes]
    if isinstance(answer, Overview) and answer.hardware_rejected:
        found.append((None, answer.hardware_rejected))
    return found


def node_warnings(node: NodeRow) -> list[str]:
    problems = (PROBLEMS[problem] for problem in node.problems)
    return [*map(clamp, node.clamps), *problems, *map(stranded, node.stranded_by)]


def stranded(row: StrandedBy) -> str:
    if row.resource == "pods":
        return "GPUs are stranded, as no pod slot is free"
    left, needed = human(row.available, row.resource), exact(row.per_gpu, row.resource)
    return (
        f"GPUs are stranded, as {left} of {row.resource} is free"
        f" and each needs {needed} (strandedBelow)"
    )


def missing_node(row: MissingNode) -> str:
    pods = f"{plural(len(row.pods), 'pod')} ({some_of(row.pods)})"
    return f"there is no such node, but it has {pods}, which only namespaces' figures count"


def assumption(text: str) -> str:
    """A plain dump lacks dozens of kinds, which only JSON lists."""
    kinds = text.removeprefix(ABSENT_KINDS).split(", ")
    if not text.startswith(ABSENT_KINDS) or len(kinds) <= 2 * _KINDS_SHOWN:
        return text
    named = ", ".join(sorted(kinds, key=lambda kind: kind not in _TELLING_KINDS)[:_KINDS_SHOWN])
    return f"{ABSENT_KINDS}{named} and {len(kinds) - _KINDS_SHOWN} other kinds, which JSON lists"


def taint(row: TaintRow) -> str:
    return f"{row.key}{'=' + row.value if row.value else ''}:{row.effect}"


def node_states(states: Mapping[str, int]) -> str:
    each = ", ".join(f"{states[state]} {spaced(state)}" for state in reversed(list(states)))
    return plural(sum(states.values()), "node") + (f": {each}" if each else "")


def by_state(row: GpuRow) -> list[tuple[str, int]]:
    return [(state, getattr(row, state)) for state in States._fields]


def gpu_shares(pod: PodRow) -> str:
    return ", ".join(f"{plain(each.gpus)} {each.sku} {each.kind}" for each in pod.gpus)


def nominated(pod: PodRow) -> str:
    name = f"{pod.namespace}/{pod.name}"
    return f"{name} is nominated here, and fit keeps room for it: {amounts(pod.requests)}"
