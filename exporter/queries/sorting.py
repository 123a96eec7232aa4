"""The order of rows: `--sort`, and `sort=` in the API and on the page."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Annotated, Any, TypeVar

from msgspec import UnsetType
from msgspec.structs import fields, replace

from exporter.core.model.errors import ParameterError, did_you_mean, excerpt
from exporter.queries.answer import SortKey, rows_field
from exporter.queries.parameters import Flag, Parameters
from exporter.queries.question import A

T = TypeVar("T")


class Sorted(Parameters, frozen=True):
    sort: Annotated[str, Flag("A JSON field; for nodes also a resource, or gpu.")] = ""
    reverse: Annotated[bool, Flag("Turn the order around.")] = False


def sorted_rows(
    rows: Sequence[T], keys: Mapping[str, SortKey[T]], sort: str, reverse: bool
) -> list[T]:
    """Text runs from A to Z, and figures from the largest. Rows without a value come last."""
    if not (sort and rows):
        return list(reversed(rows) if reverse else rows)
    if sort not in keys:
        hint = did_you_mean(sort, keys) or f"; use one of {', '.join(list(keys)[:30])}"
        raise ParameterError("sort", f"no column {excerpt(sort)}{hint}")
    valued = [(keys[sort](row), row) for row in rows]
    known = [(value, row) for value, row in valued if value is not None]
    figures = bool(known) and not isinstance(known[0][0], str)
    known.sort(key=lambda each: each[0], reverse=figures != reverse)
    return [row for _, row in known] + [row for value, row in valued if value is None]


def sorted_answer(answer: A, given: Sorted) -> A:
    field = rows_field(type(answer))
    assert field is not None
    rows = getattr(answer, field.name)
    return replace(
        answer, **{field.name: sorted_rows(rows, row_keys(rows), given.sort, given.reverse)}
    )


def row_keys(rows: Sequence[A]) -> dict[str, SortKey[A]]:
    """The rows' plain JSON fields, `name`, and what their class adds."""
    if not rows:
        return {}
    keys: dict[str, SortKey[A]] = {
        each.encode_name: attrgetter(each.name)
        for each in fields(rows[0])
        if not isinstance(getattr(rows[0], each.name), dict | list | UnsetType)
    }
    return {"name": keys.get("sku") or next(iter(keys.values()))} | keys | rows[0].sort_keys(rows)


def resource_keys(
    resources: Iterable[str], amounts: Callable[[Any], Mapping[str, Any]]
) -> dict[str, SortKey[Any]]:
    def key(resource: str) -> SortKey[Any]:
        return lambda row: amounts(row).get(resource, 0)

    return {resource: key(resource) for resource in ("cpu", "memory", *resources)}
