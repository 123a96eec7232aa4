"""How what is held comes down to the ledger, for the terminal and the page alike."""

from decimal import Decimal

from exporter.core.model.quantity import plain
from exporter.queries.holders import HeldType

NO_LABEL = "(none)"
_DIFFERENCES = {
    "clamped": "held beyond what a node can allocate, as when a GPU fails under its pod",
    "unassigned": "in use by no known holder, as the rest of a shared card is",
}


def balance(row: HeldType) -> str:
    """What `held` equals, as in "17 in use + 2 terminating + 1 clamped"."""
    others = [
        ("+", Decimal(row.terminating), "terminating"),
        ("+", row.clamped, "clamped"),
        ("-", row.unassigned, "unassigned"),
    ]
    terms = (f"{sign} {plain(size)} {name}" for sign, size, name in others if size)
    return " ".join([f"{row.in_use} in use", *terms])


def legend(types: list[HeldType]) -> list[str]:
    return [
        f"{name}: {meaning}"
        for name, meaning in _DIFFERENCES.items()
        if any(getattr(row, name) for row in types)
    ]
