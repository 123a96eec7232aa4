"""The functions that Kubernetes adds to CEL, for quantities, versions and sets.

The engine has no custom types. A quantity or a version is a map with one entry, in a canonical
spelling, so that `==` compares by value and `<` is refused, as in Kubernetes.
"""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

from exporter.core.model.quantity import EXACT, parse_quantity, plain

Wrapped = dict[str, str]

_NUMBER = r"(?:0|[1-9][0-9]{0,18})"
_PRERELEASE = rf"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_SEMVER = re.compile(
    rf"({_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_PRERELEASE}(?:\.{_PRERELEASE})*)?)"
    r"(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
)
_MAX_VERSION_LENGTH = 256


def quantity(value: Decimal) -> Wrapped:
    return {"quantity": plain(value)}


def semver(text: str, normalize: bool = False) -> Wrapped:
    if normalize and (parts := re.fullmatch(r"v?([0-9]+(?:\.[0-9]+){0,2})([-+].*)?", text)):
        numbers = [each.lstrip("0") or "0" for each in parts[1].split(".")]
        if len(numbers) == 3 or not parts[2]:
            text = ".".join([*numbers, "0", "0"][:3]) + (parts[2] or "")
    if len(text) > _MAX_VERSION_LENGTH or not (match := _SEMVER.fullmatch(text)):
        raise ValueError("not a semantic version")
    return {"version": match[1]}  # build metadata is no part of any comparison


def _amount(value: Wrapped | int) -> Decimal:
    if isinstance(value, int):
        return Decimal(value)
    if not re.fullmatch(r"-?[0-9.]{1,100}", value.get("quantity", "")):
        raise ValueError("not a quantity")
    return Decimal(value["quantity"])


def _precedence(value: Wrapped) -> tuple[Any, ...]:
    if "version" not in value:
        raise ValueError("not a version")
    numbers, _, prerelease = value["version"].partition("-")
    parts = [(0, int(each)) if each.isdigit() else (1, each) for each in prerelease.split(".")]
    return *map(int, numbers.split(".")), not prerelease, parts


def _compare(left: Wrapped, right: Wrapped) -> int:
    key: Callable[[Wrapped], Any] = _amount if "quantity" in left else _precedence
    return int(key(left) > key(right)) - int(key(left) < key(right))


def _is_integer(value: Wrapped) -> bool:
    amount = _amount(value)
    return -(2**63) <= amount < 2**63 and amount == amount.to_integral_value()


def _as_integer(value: Wrapped) -> int:
    if not _is_integer(value):
        raise ValueError("cannot convert value to integer")
    return int(_amount(value))


def _accepts(parse: Callable[..., object]) -> Callable[..., bool]:
    def test(*arguments: object) -> bool:
        try:
            parse(*arguments)
        except ValueError:
            return False
        return True

    return test


def _contains(whole: list[object], part: list[object]) -> bool:
    # To Python, true is 1.
    members = [(isinstance(each, bool), each) for each in whole]
    return all((isinstance(each, bool), each) in members for each in part)


class Function(NamedTuple):
    name: str  # a method's begins with a dot
    signatures: tuple[str, ...]  # each the types of its arguments, a method's receiver first
    result: str
    call: Callable[..., object]


_PAIR = ("map map",)
_OPERAND = ("map map", "map int")
_VERSION_TEXT = ("string", "string bool")
_LISTS = ("list list",)

FUNCTIONS = (
    Function("quantity", ("string",), "map", lambda text: quantity(parse_quantity(text))),
    Function("isQuantity", ("string",), "bool", _accepts(parse_quantity)),
    Function("sign", ("map",), "int", lambda value: int(_amount(value).compare(0))),
    Function(".add", _OPERAND, "map", lambda a, b: quantity(EXACT.add(_amount(a), _amount(b)))),
    Function(
        ".sub", _OPERAND, "map", lambda a, b: quantity(EXACT.subtract(_amount(a), _amount(b)))
    ),
    Function(".isInteger", ("map",), "bool", _is_integer),
    Function(".asInteger", ("map",), "int", _as_integer),
    Function(".asApproximateFloat", ("map",), "double", lambda value: float(_amount(value))),
    Function(".compareTo", _PAIR, "int", _compare),
    Function(".isGreaterThan", _PAIR, "bool", lambda a, b: _compare(a, b) > 0),
    Function(".isLessThan", _PAIR, "bool", lambda a, b: _compare(a, b) < 0),
    Function("semver", _VERSION_TEXT, "map", semver),
    Function("isSemver", _VERSION_TEXT, "bool", _accepts(semver)),
    Function(".major", ("map",), "int", lambda value: _precedence(value)[0]),
    Function(".minor", ("map",), "int", lambda value: _precedence(value)[1]),
    Function(".patch", ("map",), "int", lambda value: _precedence(value)[2]),
    Function("sets.contains", _LISTS, "bool", _contains),
    Function("sets.equivalent", _LISTS, "bool", lambda a, b: _contains(a, b) and _contains(b, a)),
    Function("sets.intersects", _LISTS, "bool", lambda a, b: any(_contains(a, [x]) for x in b)),
)
