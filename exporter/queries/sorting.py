"""`--sort`: the order of an answer's rows."""

from typing import Any, TypeVar

from msgspec import UnsetType
from msgspec.structs import astuple, replace

from exporter.core.model.errors import InputError, did_you_mean, excerpt
from exporter.queries.answer import Answer, rows_field

A = TypeVar("A", bound=Answer)


def sorted_answer(answer: A, key: str | None, reverse: bool) -> A:
    """Text runs from A to Z, figures from the largest, and a node's resource from the fullest."""
    field = rows_field(type(answer))
    assert field is not None
    rows = getattr(answer, field.name)
    if key and rows:
        known = sorted({name for row in rows for name in _columns(row)})
        if key == "name" and key not in known:
            key = "sku" if "sku" in known else next(iter(_columns(rows[0])))
        if key not in known:
            hint = did_you_mean(key, known) or f"; use one of {', '.join(known)}"
            raise InputError(f"--sort: no column {excerpt(key)}{hint}")
        rows = sorted(rows, key=lambda row: _order(_columns(row).get(key)))
    return replace(answer, **{field.name: rows[::-1] if reverse else rows})


def _columns(row: Answer) -> dict[str, Any]:
    fields = zip(row.__struct_encode_fields__, astuple(row), strict=True)
    values = {
        name: value for name, value in fields if not isinstance(value, dict | list | UnsetType)
    }
    return values | row.sort_keys()


def _order(value: Any) -> tuple[bool, Any]:
    if value is None:
        return True, 0
    return False, value if isinstance(value, str) else -value
