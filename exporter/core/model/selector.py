"""Label selectors, written as for `kubectl --selector`."""

import re

from exporter.core.model.errors import ParameterError, excerpt
from exporter.core.model.placement import PodSelector, Requirement, Term
from exporter.core.model.printable import some_of

_KEY = r"(?P<key>[A-Za-z0-9][A-Za-z0-9._/-]*)"
_VALUE = r"[A-Za-z0-9._-]*"
_PRESENCE = re.compile(rf"(?P<absent>!\s*)?{_KEY}")
_COMPARISON = re.compile(rf"{_KEY}\s*(?P<operator>==|=|!=|>|<)\s*(?P<values>{_VALUE})")
_MEMBERSHIP = re.compile(rf"{_KEY}\s+(?P<operator>in|notin)\s*\((?P<values>[A-Za-z0-9._,\s-]+)\)")
_OPERATORS = {
    "=": "In",
    "==": "In",
    "in": "In",
    "!=": "NotIn",
    "notin": "NotIn",
    ">": "Gt",
    "<": "Lt",
}


def parse_selector(text: str, flag: str = "--selector") -> Term:
    parts = re.split(r",(?![^()]*\))", text)  # commas outside brackets
    return Term(tuple(_requirement(part.strip(), flag) for part in parts))


def _requirement(text: str, flag: str) -> Requirement:
    if match := _PRESENCE.fullmatch(text):
        return Requirement(match["key"], "DoesNotExist" if match["absent"] else "Exists")
    if match := _COMPARISON.fullmatch(text) or _MEMBERSHIP.fullmatch(text):
        values = tuple(value.strip() for value in match["values"].split(","))
        if match["operator"] not in "<>" or values[0].isdigit():
            return Requirement(match["key"], _OPERATORS[match["operator"]], values)
    raise ParameterError(
        flag, f"{excerpt(text)} is not key=value, key!=value, key in (a,b), key or !key"
    )


def selector_text(requirements: PodSelector) -> str:
    return some_of(list(map(_requirement_text, requirements)))


def _requirement_text(each: Requirement) -> str:
    signs = {"In": "=", "NotIn": "!=", "Gt": ">", "Lt": "<"}
    if not each.values:
        return "!" * (each.operator == "DoesNotExist") + each.key
    if len(each.values) == 1 and each.operator in signs:
        return f"{each.key}{signs[each.operator]}{each.values[0]}"
    return f"{each.key} {each.operator.lower()} ({some_of(each.values, ',')})"
