"""What every list shares: a search, an order and a page."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Generic, TypeVar

from msgspec import Meta, Struct

from exporter.core.model.errors import InputError, did_you_mean, excerpt

T = TypeVar("T")
U = TypeVar("U")
SortKey = Callable[[T], str | Decimal | float | None]

ROWS_PER_PAGE = 50


class ListParameters(Struct, frozen=True, rename="kebab", omit_defaults=True):
    """Each field is the URL's query parameter of the same name."""

    q: str = ""
    sort: str = ""
    reverse: bool = False
    page: Annotated[int, Meta(ge=1)] = 1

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


def paged(rows: Iterable[T], given: ListParameters, keys: Mapping[str, SortKey[T]]) -> Paged[T]:
    """By the first key, unless another is given: text from A to Z, figures from the largest.

    Ties keep their order, and rows without a value come last. Past the end is the last page, as
    a list may shrink while someone reads it.
    """
    sort = given.sort or next(iter(keys))
    if sort not in keys:
        raise InputError(f"sort: no column {excerpt(sort)}{did_you_mean(sort, keys)}")
    valued = [(keys[sort](row), row) for row in rows]
    known = [(value, row) for value, row in valued if value is not None]
    figures = bool(known) and not isinstance(known[0][0], str)
    known.sort(key=lambda each: each[0], reverse=figures != given.reverse)
    in_order = [row for _, row in known] + [row for value, row in valued if value is None]
    pages = max(1, -(-len(in_order) // ROWS_PER_PAGE))
    page = min(given.page, pages)
    shown = in_order[(page - 1) * ROWS_PER_PAGE : page * ROWS_PER_PAGE]
    return Paged(shown, len(in_order), page, pages, sort)


def resource_keys(
    resources: Iterable[str], amounts: Callable[[Any], Mapping[str, Decimal]]
) -> dict[str, SortKey[Any]]:
    def key(resource: str) -> SortKey[Any]:
        return lambda row: amounts(row).get(resource, 0)

    return {resource: key(resource) for resource in resources}


def resource_columns(*wanted: str) -> list[str]:
    """Always CPU and memory, and then what was asked for."""
    return list(dict.fromkeys(filter(None, ("cpu", "memory", *wanted))))
