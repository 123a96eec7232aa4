"""Checks a hand-written document with msgspec. Each error names the file, the line and the key."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cache
from types import NoneType
from typing import Annotated, Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from exporter.core.model.errors import InputError, did_you_mean, excerpt
from exporter.sources.formats.yaml_documents import Document

T = TypeVar("T")
Name = Annotated[str, Meta(min_length=1)]
BOOLEANS = dict.fromkeys(("true", "yes", "y", "on"), True) | dict.fromkeys(
    ("false", "no", "n", "off"), False
)

_INT32_MAX = 2**31 - 1
_PLAIN_WORDS = {
    r"Expected `str`( of length >= 1|, got `null`)": "needs a value",
    r"Expected `array` of length >= 1": "needs at least one entry",
    r"Expected `str` matching regex .*": "must be one line of text",
    r"Expected `(\w+)[ |a-z]*`, got `(\w+)`": r"expected `\1`, found `\2`",
    "`object`": "a mapping",
    "`array`": "a list",
    "`str`": "text",
    "`null`": "nothing",
}


class Closed(Struct, rename="camel", forbid_unknown_fields=True, kw_only=True):
    """A mapping all of whose keys we know."""


class FieldError(ValueError):
    """For a type's own checks: `keys` lead from its value to the one at fault."""

    def __init__(self, problem: str, *keys: str | int) -> None:
        super().__init__(problem)
        self.keys = keys


class Flag(int):
    """A boolean in any of YAML's spellings."""

    def __new__(cls, value: object) -> "Flag":
        if (word := str(value or "false").lower()) not in BOOLEANS:
            raise FieldError("must be true or false")
        return super().__new__(cls, BOOLEANS[word])


class Int32(int):
    """msgspec's own reading of text as a number refuses `+1` and `01`, which YAML allows."""

    least = -(2**31)

    def __new__(cls, value: object) -> "Int32":
        match = re.fullmatch(r"([+-]?[0-9]{1,20})(?:\.0*)?", str(value))
        if match is None:
            raise FieldError(f"{excerpt(value)} is not a whole number")
        if not cls.least <= int(match[1]) <= _INT32_MAX:
            raise FieldError(f"{value} is not between {cls.least} and {_INT32_MAX}")
        return super().__new__(cls, match[1])


class Count(Int32):
    least = 0


class Positive(Int32):
    least = 1


class Price(Decimal):
    def __new__(cls, value: object) -> "Price":
        if not re.fullmatch(r"[0-9]{1,12}(\.[0-9]{0,20})?|\.[0-9]{1,20}", str(value)):
            raise FieldError("must be a plain number, such as 3.9")
        return super().__new__(cls, str(value))


def convert(document: Document, shape: type[T]) -> T:
    """What is absent or null is an empty mapping, where a mapping is wanted."""
    value = _stripped(document.value)
    if value is None and shape not in (str, Name):
        value = {}
    try:
        return msgspec.convert(value, shape, dec_hook=lambda custom, found: custom(found))
    except msgspec.ValidationError as error:
        raise _explained(error, document, shape) from None


def expect(document: Document, shape: type) -> None:
    """Refuses all but null and a value of this plain type, and does not look inside it."""
    if document.value is not None and not isinstance(document.value, shape):
        convert(document, shape)


def _stripped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _stripped(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_stripped, value))
    return value and value.strip()


def _explained(error: msgspec.ValidationError, place: Document, shape: Any) -> InputError:
    """Only the error's text tells its place and cause, so pyproject.toml bounds msgspec."""
    path = re.search(r" - at `\$([^`]*)`\Z", str(error))
    problem = str(error)[: path.start()] if path else str(error)
    for key, index in re.findall(r"\.([\w-]+)|\[([0-9]+)\]", path[1] if path else ""):
        place = place[key or int(index)]
        shape = fields_of(shape).get(key) if key else get_args(shape)[0]
        while NoneType in get_args(shape) or get_origin(shape) is Annotated:
            shape = get_args(shape)[0]
    if isinstance(error.__cause__, FieldError):
        for key in error.__cause__.keys:
            place = place[key]
        return place.error(str(error.__cause__))
    if missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return place[missing[1]].error("needs a value")
    if problem.startswith("Object contains unknown field"):
        known = list(fields_of(shape))
        key = next((each for each in place.value if each not in known), "")
        return unknown_key(place, key, known)
    if problem.startswith("Invalid enum value"):
        return place.error(must_be_one_of(place.value, get_args(shape)))
    for pattern, words in _PLAIN_WORDS.items():
        problem = re.sub(pattern, words, problem)
    return place.error(problem)


def unknown_key(place: Document, key: str, known: Sequence[str]) -> InputError:
    hint = did_you_mean(key, known) or f"; the keys here are {', '.join(known)}"
    return place.error(f"unknown key {excerpt(key)}{hint}", place[key].line)


def must_be_one_of(value: str, allowed: Sequence[str]) -> str:
    known = [each for each in allowed if each]
    return f"must be one of {', '.join(known)}{did_you_mean(value, known)}"


@cache
def fields_of(shape: Any) -> dict[str, Any]:
    return {each.encode_name: each.type for each in msgspec.structs.fields(shape)}
