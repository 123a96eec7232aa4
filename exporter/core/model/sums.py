"""Running sums that can be taken back exactly, so no total is ever recomputed in full."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from decimal import Decimal
from typing import Generic, Literal, TypeVar

from exporter.core.model.quantity import EXACT, ZERO

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
Sign = Literal[1, -1]


def adjust(sums: dict[K, Decimal], amounts: dict[K, Decimal], sign: Sign) -> None:
    """Adds or takes back positive amounts. A sum that returns to zero leaves."""
    operation = EXACT.add if sign > 0 else EXACT.subtract
    for name, amount in amounts.items():
        if total := operation(sums.get(name, ZERO), amount):
            sums[name] = total
        else:
            del sums[name]


def count(counts: Counter[K], key: K, sign: Sign) -> None:
    counts[key] += sign
    if not counts[key]:
        del counts[key]


def keep(records: dict[str, V], key: str, value: V, sign: Sign) -> None:
    if sign > 0:
        records[key] = value
    else:
        del records[key]


def update_index(index: dict[K, dict[str, V]], group: K, key: str, value: V, sign: Sign) -> None:
    """Adds or removes one entry of a two-level index, leaving no empty group behind."""
    keep(index.setdefault(group, {}), key, value, sign)
    if not index[group]:
        del index[group]


class RowSums(Generic[K]):
    """A row of sums for each key. A key stays, zeros and all, while anything contributes to it."""

    def __init__(self) -> None:
        self._rows: dict[K, list[Decimal]] = {}
        self._parts: Counter[K] = Counter()

    def add(self, key: K, values: Sequence[Decimal | int], sign: Sign) -> None:
        count(self._parts, key, sign)
        if key not in self._parts:
            del self._rows[key]
            return
        operation = EXACT.add if sign > 0 else EXACT.subtract
        self._rows[key] = list(map(operation, self._rows.get(key) or [ZERO] * len(values), values))

    def get(self, key: K) -> list[Decimal] | None:
        return self._rows.get(key)

    def __iter__(self) -> Iterator[tuple[K, list[Decimal]]]:
        return iter(self._rows.items())


class Maxima(Generic[K]):
    """The largest value for each key, of values that come and go."""

    def __init__(self) -> None:
        self._values: dict[K, Counter[Decimal]] = {}
        self._largest: dict[K, Decimal] = {}  # once asked for, and until it is reached or passed

    def add(self, key: K, value: Decimal, sign: Sign) -> None:
        count(self._values.setdefault(key, Counter()), value, sign)
        if not self._values[key]:
            del self._values[key]
        if key in self._largest and value >= self._largest[key]:
            del self._largest[key]

    def largest(self, key: K) -> Decimal:
        if key in self._values and key not in self._largest:
            self._largest[key] = max(self._values[key])
        return self._largest.get(key, ZERO)
