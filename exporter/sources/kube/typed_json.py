"""Our YAML reader gives text alone, and the API server wants numbers and booleans."""

import re
from functools import cache
from typing import Any

from exporter.sources.formats.schema import BOOLEANS
from exporter.sources.kube.library import models


def typed(value: Any, type_name: str) -> Any:
    """By the client library's schema. A field that it lacks gets the type that it looks like."""
    if isinstance(value, list):
        return [typed(each, _item_type(type_name)) for each in value]
    if isinstance(value, dict):
        fields, other = _fields(type_name), _item_type(type_name)
        # As for `kubectl apply`, a null is a field that is not set.
        given = ((key, each) for key, each in value.items() if each is not None)
        return {key: typed(each, fields.get(key, other)) for key, each in given}
    if not isinstance(value, str) or type_name == "str":
        return value
    if re.fullmatch(r"[+-]?[0-9]{1,19}(\.0*)?", value):
        return int(value.partition(".")[0])
    is_flag = type_name == "bool" or (not type_name and value in ("true", "false"))
    return BOOLEANS.get(value.lower(), value) if is_flag else value


@cache
def _fields(type_name: str) -> dict[str, str]:
    model = getattr(models, type_name, None)
    types = model.openapi_types if model else {}
    return {key: types[name] for name, key in (model.attribute_map if model else {}).items()}


def _item_type(type_name: str) -> str:
    inner = re.fullmatch(r"list\[(.*)\]|dict[(\[]str, (.*)[)\]]", type_name, re.IGNORECASE)
    return (inner[1] or inner[2]) if inner else ""
