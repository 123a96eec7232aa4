"""Figures in words and human units, for the tables and the page alike."""

from collections.abc import Mapping, Sequence
from decimal import ROUND_DOWN, Context, Decimal
from typing import NamedTuple

from exporter.core.model.quantity import EXACT, plain, unit_of
from exporter.queries.documents import Document

_BINARY = [(f"{letter}i", 1 << 10 * power) for power, letter in enumerate("KMGTPE", 1)]
_DECIMAL = [(letter, 1000**power) for power, letter in enumerate("kMGTPE", 1)]
_THREE_DIGITS = Context(prec=3, rounding=ROUND_DOWN)

PROBLEMS = {
    "not_advertised": "its labels show GPUs that nothing offers",
    "nothing_allocatable": "it has GPU capacity, but none of it is allocatable",
    "count_mismatch": "its GPU count label differs from its capacity",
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
}
# The ledger's states, as they run along a bar.
STATES = (
    "in_use",
    "terminating",
    "usable",
    "stranded",
    "unschedulable",
    "unhealthy",
    "unadvertised",
)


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


def amounts(requests: Mapping[str, Decimal]) -> str:
    named = [f"{name} {exact(value, name)}" for name, value in requests.items() if name != "pods"]
    return ", ".join(named) or "no requests"


def plural(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def spaced(name: str) -> str:
    return name.replace("_", " ")


def limits(limited_nodes: Mapping[str, int]) -> str:
    """As in "12 nodes: memory, 3: taint"."""
    return ", ".join(
        f"{nodes if place else plural(nodes, 'node')}: {reason}"
        for place, (reason, nodes) in enumerate(limited_nodes.items())
    )


def clamp(row: Document) -> str:
    subject = row.get("resource") or row.get("group") or row.get("storage_class")
    resource = "storage" if "storage_class" in row else row.get("resource", "")
    return _CLAMPS[row["reason"]].format(subject=subject, amount=exact(row["removed"], resource))


def troubles(document: Document) -> list[tuple[str | None, str]]:
    """Each clamp and problem in a document, with its node if it has one."""
    found = [(row["node"], clamp(row)) for row in document.get("clamps", ())]
    found += [(row["node"], PROBLEMS[row["problem"]]) for row in document["problems"]]
    found += [
        (
            None,
            f"no node has {row['resource']}, which {plural(row['pods'], 'pending pod')} asked for",
        )
        for row in document["unserved"]
    ]
    if document.get("hardware_rejected"):
        found.append((None, document["hardware_rejected"]))
    return found


def node_troubles(node: Document) -> list[str]:
    return [*map(clamp, node["clamps"]), *(PROBLEMS[problem] for problem in node["problems"])]


def share(part: Decimal | int | None, whole: Decimal | int | None) -> float:
    """For drawing a bar: from 0 to 1."""
    return min(1.0, float(part) / float(whole)) if part and whole else 0.0


def used(line: Document) -> float:
    return 1 - share(line["available"], line["allocatable"]) if line["allocatable"] else 0.0


def main_gpus(node: Document) -> Document | None:
    """A node's ledger as one figure. Kinds are not added up, so this is that of its first kind."""
    rows = sorted(node["gpus"], key=lambda row: (row["kind"] != "card", -row["total"]))
    alike = [row for row in rows if row["kind"] == rows[0]["kind"]]
    if not alike:
        return None
    free = sum(row["usable"] + row["stranded"] + row["unschedulable"] for row in alike)
    return {"allocatable": sum(row["total"] for row in alike), "available": free}


def taint(row: Document) -> str:
    return f"{row['key']}{'=' + row['value'] if row['value'] else ''}:{row['effect']}"


def resources_in_play(node: Document) -> list[str]:
    """Leaves out what is zero throughout, such as most nodes' huge pages."""
    return [name for name, line in node["resources"].items() if any(line.values())]


class Step(NamedTuple):
    sign: str
    label: str
    amounts: Mapping[str, Decimal]
    total: bool = False
    notes: Sequence[str] = ()


def arithmetic(node: Document) -> list[Step]:
    """An explanation as a sum that a reader can check, from capacity down to available."""
    lines = node["resources"]

    def total(sign: str, label: str, field: str) -> Step:
        return Step(sign, label, {name: line[field] for name, line in lines.items()}, total=True)

    def change(sign: str, label: str, amounts: Mapping[str, Decimal]) -> Step:
        return Step(sign, label, {name: amount for name, amount in amounts.items() if amount > 0})

    left = {
        name: EXACT.subtract(line["allocatable"], line["requested"]) for name, line in lines.items()
    }
    steps = [
        total("", "capacity", "capacity"),
        change("-", "reserved or unhealthy", {name: lines[name]["reserved"] for name in lines}),
        change("+", "above capacity", {name: lines[name]["above_capacity"] for name in lines}),
        total("=", "allocatable", "allocatable"),
        *(
            Step("-", f"{pod['namespace']}/{pod['name']}", pod["requests"], notes=pod["notes"])
            for pod in node["pods"]
        ),
        change("+", "clamped at zero", {name: left[name].copy_negate() for name in lines}),
        change("-", "unreadable request", {n: left[n] for n in lines if lines[n]["unreadable"]}),
        total("=", "available", "available"),
    ]
    return [step for step in steps if step.amounts]


def node_states(states: Mapping[str, int]) -> str:
    each = ", ".join(f"{states[state]} {spaced(state)}" for state in reversed(list(states)))
    return plural(sum(states.values()), "node") + (f": {each}" if each else "")


def by_state(ledger_row: Document) -> list[tuple[str, int]]:
    return [(state, ledger_row[state]) for state in STATES]


def in_cluster(resources: list[Document]) -> list[Document]:
    return [row for row in resources if row["capacity"] or row["allocatable"] or row["requested"]]


def nominated(pod: Document) -> str:
    name = f"{pod['namespace']}/{pod['name']}"
    return f"{name} is nominated here, and fit keeps room for it: {amounts(pod['requests'])}"
