"""Label selectors, written as for `kubectl --selector`."""

import re

from exporter.core.model.errors import InputError, excerpt
from exporter.core.model.placement import Requirement, Term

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
    raise InputError(
        f"{flag}: {excerpt(text)} is not key=value, key!=value, key in (a,b), key or !key"
    )
