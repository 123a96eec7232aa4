"""What every list shares: a search, an order and a page."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from exporter.queries.answer import SortKey
from exporter.queries.parameters import Positive
from exporter.queries.sorting import Sorted, sorted_rows

T = TypeVar("T")
U = TypeVar("U")

ROWS_PER_PAGE = 50


class ListParameters(Sorted, frozen=True):
    """Each field is the URL's query parameter of the same name."""

    q: str = ""
    page: Positive = 1

    def finds(self, *texts: str) -> bool:
        """Whether each word of the search is in one of the texts, in any case."""
        if not self.q:
            return True
        text = " ".join(texts).casefold()
        return all(word in text for word in self.q.casefold().split())


@dataclass(frozen=True)
class Paged(Generic[T]):
    rows: list[T]
    total: int  # on all pages
    page: int
    pages: int
    sort: str

    @property
    def first(self) -> int:
        return (self.page - 1) * ROWS_PER_PAGE + 1

    @property
    def last(self) -> int:
        return self.first + len(self.rows) - 1

    def of(self, row: Callable[[T], U]) -> "Paged[U]":
        """For rows that cost too much to make for every page."""
        return Paged(list(map(row, self.rows)), self.total, self.page, self.pages, self.sort)


def paged(
    rows: Sequence[T], given: ListParameters, keys: Mapping[str, SortKey[T]], default_sort: str
) -> Paged[T]:
    """Past the end is the last page, as a list may shrink while someone reads it."""
    sort = given.sort or default_sort
    pages = max(1, -(-len(rows) // ROWS_PER_PAGE))
    page = min(given.page, pages)
    start = (page - 1) * ROWS_PER_PAGE
    shown = sorted_rows(rows, keys, sort, given.reverse)[start : start + ROWS_PER_PAGE]
    return Paged(shown, len(rows), page, pages, sort)


def resource_columns(*wanted: str) -> list[str]:
    """Always CPU and memory, and then what was asked for."""
    return list(dict.fromkeys(filter(None, ("cpu", "memory", *wanted))))
