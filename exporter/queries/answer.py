"""What all answers share. Their fields are the public JSON; their properties serve the views."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import ClassVar, Generic, Self, TypeVar, get_args, get_origin

import msgspec

from exporter.core.model.quantity import plain

V = TypeVar("V")
SortKey = Callable[[V], str | Decimal | float | None]


class Answer(msgspec.Struct, frozen=True):
    """A Decimal is a quantity in cores, bytes or units, and an exact string in JSON."""

    main_rows: ClassVar[str] = ""  # the field that is sorted, and is the CSV; default: the first

    @classmethod
    def sort_keys(cls, rows: Sequence[Self]) -> dict[str, SortKey[Self]]:
        """What these rows can be sorted by, beside their plain fields."""
        return {}


def to_json(answer: Answer, indent: int | None = None) -> str:
    # Unlike msgspec's own encoder, this escapes the C1 controls, which can steer a terminal.
    fields = msgspec.to_builtins(answer, builtin_types=[Decimal])
    return json.dumps(fields, indent=indent, default=plain) + "\n"


def rows_field(answer: type[Answer]) -> msgspec.structs.FieldInfo | None:
    for field in msgspec.structs.fields(answer):
        rows = get_origin(field.type) is list and hasattr(get_args(field.type)[0], "main_rows")
        if rows and answer.main_rows in ("", field.name):
            return field
    return None


def by_resource(values: Mapping[str, V]) -> dict[str, V]:
    """In the order in which people look for them: cpu, memory and pods first."""
    names = sorted(values, key=lambda name: (name not in ("cpu", "memory", "pods"), name))
    return {name: values[name] for name in names}


def share(part: Decimal | int | None, whole: Decimal | int | None) -> float:
    """From 0 to 1, for a bar or an order: never for a figure."""
    return min(1.0, float(part) / float(whole)) if part and whole else 0.0


def used_share(available: Decimal | int | None, whole: Decimal | int | None) -> float:
    return 1 - share(available, whole) if whole else 0.0


@dataclass(frozen=True)
class Dated(Generic[V]):
    """A result, and the Unix time that it is true of."""

    value: V
    at: float
