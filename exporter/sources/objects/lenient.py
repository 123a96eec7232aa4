"""The slow path of decoding: keep all that is readable of an object with a wrongly typed value."""

from functools import cache
from typing import Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import Struct

from exporter.sources.objects import wire

ObjectT = TypeVar("ObjectT", bound=wire.Object)

BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}

# Floats stay as typed, so an unquoted quantity is still exact.
_untyped = msgspec.json.Decoder(float_hook=str)


def decode_leniently(raw: bytes | msgspec.Raw, shape: type[ObjectT]) -> ObjectT:
    dropped: list[str] = []
    try:
        tree = _untyped.decode(raw)
    except (ValueError, RecursionError):
        tree = _untyped_fields(raw, shape, "", dropped)
    kept = _keep(tree, shape, "", dropped) or shape()
    return msgspec.structs.replace(kept, unreadable=(*kept.unreadable, *dropped))


def _untyped_fields(raw: bytes | msgspec.Raw, shape: Any, path: str, dropped: list[str]) -> Any:
    """Decodes field by field, around text that no decoder takes, such as broken UTF-8."""
    try:
        return _untyped.decode(raw)
    except (ValueError, RecursionError):
        pass
    try:
        if isinstance(shape, type) and issubclass(shape, Struct):
            parts = msgspec.json.decode(raw, type=dict[str, msgspec.Raw])
            return {
                key: _untyped_fields(parts[key], inner, f"{path}.{key}", dropped)
                for key, _, inner in _fields(shape)
                if key in parts
            }
    except (ValueError, RecursionError):
        pass
    dropped.append(path.lstrip(".") or "object")
    return None


@cache
def _fields(shape: type[Struct]) -> list[tuple[str, str, Any]]:
    return [(each.encode_name, each.name, each.type) for each in msgspec.structs.fields(shape)]


def _keep(value: Any, shape: Any, path: str, dropped: list[str]) -> Any:
    """`value` as a `shape`, or None where it is null or cannot be one."""
    if type(None) in get_args(shape):
        if value is None:
            return None
        shape = get_args(shape)[0]
    if shape == wire.Quantity:
        if isinstance(value, bool | list | dict):
            return "<not text>"
        return "0" if value is None else str(value)
    if value is None:
        return None
    kept = _convert(value, shape, path, dropped)
    if kept is None:
        dropped.append(path.lstrip(".") or "object")
    return kept


def _convert(value: Any, shape: Any, path: str, dropped: list[str]) -> Any:
    if get_origin(shape) is tuple:
        if not isinstance(value, list):
            return None
        items = (_keep(item, get_args(shape)[0], path, dropped) for item in value)
        return tuple(item for item in items if item is not None)
    if get_origin(shape) is dict:
        if not isinstance(value, dict):
            return None
        entries = ((key, _keep(value[key], get_args(shape)[1], path, dropped)) for key in value)
        return {key: item for key, item in entries if item is not None}
    if issubclass(shape, Struct):
        if not isinstance(value, dict):
            return None
        fields = (
            (name, _keep(value[key], inner, f"{path}.{key}", dropped))
            for key, name, inner in _fields(shape)
            if key in value
        )
        return shape(**{name: item for name, item in fields if item is not None})
    if isinstance(value, list | dict):
        return None
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if shape is bool:
        return BOOLEANS.get(text.lower())
    try:
        return shape(text)
    except ValueError:
        return None
