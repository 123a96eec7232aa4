"""Finds the volumes or storage segments that a node reaches, without trying each."""

from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from exporter.core.model.placement import PodSelector, Term
from exporter.core.simulation.cluster.matching import labels_match

T = TypeVar("T")


def selectors_of(affinity: tuple[Term, ...] | None) -> list[PodSelector]:
    """The scheduler holds a volume against a node's labels alone, so matchFields always pass."""
    if affinity is None:
        return [()]
    return [term.expressions for term in affinity if term.expressions or term.fields]


def reaches(affinity: tuple[Term, ...] | None, labels: Mapping[str, str]) -> bool:
    return any(labels_match(selector, labels) for selector in selectors_of(affinity))


class ByTopology(Generic[T]):
    def __init__(self, entries: Iterable[tuple[PodSelector, T]]) -> None:
        self._by_label: dict[str, dict[str, list[tuple[PodSelector, T]]]] = {}
        self._others: list[tuple[PodSelector, T]] = []
        for entry in entries:
            narrowing = [each for each in entry[0] if each.operator == "In"]
            if not narrowing:
                self._others.append(entry)
                continue
            by_value = self._by_label.setdefault(narrowing[0].key, {})
            for value in narrowing[0].values:
                by_value.setdefault(value, []).append(entry)

    def reached_from(self, labels: Mapping[str, str]) -> list[T]:
        entries = list(self._others)
        for key, by_value in self._by_label.items():
            if key in labels:
                entries += by_value.get(labels[key], ())
        return [value for selector, value in entries if labels_match(selector, labels)]
