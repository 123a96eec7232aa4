"""The slow path of decoding: keep all that is readable of an object with a wrongly typed value."""

import re
from functools import cache
from types import NoneType
from typing import Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import Raw, Struct

from exporter.sources.formats.schema import BOOLEANS
from exporter.sources.objects import wire

ObjectT = TypeVar("ObjectT", bound=wire.Object)
_NULLS = {wire.Quantity: "0", str: ""}  # what the API server makes of a null in a map or list


def decode_leniently(raw: bytes | Raw, shape: type[ObjectT]) -> ObjectT:
    dropped: list[str] = []
    kept = _keep(Raw(raw) if isinstance(raw, bytes) else raw, shape, "", dropped) or shape()
    return msgspec.structs.replace(kept, unreadable=(*kept.unreadable, *dropped))


@cache
def _decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape)


@cache
def _fields(shape: type[Struct]) -> dict[str, tuple[str, Any]]:
    return {each.encode_name: (each.name, each.type) for each in msgspec.structs.fields(shape)}


def _keep(raw: Raw, shape: Any, path: str, dropped: list[str]) -> Any:
    """`raw` as a `shape`, or None where it cannot be one."""
    try:
        return _decoder(shape).decode(raw)
    except (ValueError, RecursionError):
        if raw == Raw(b"null"):
            return _NULLS.get(shape)
    if NoneType in get_args(shape):
        shape = get_args(shape)[0]
    try:
        return _keep_parts(raw, shape, path, dropped)
    except (ValueError, KeyError, RecursionError):
        if shape == wire.Quantity:
            return "<not text>"
        dropped.append(path.lstrip(".") or "object")
        return None


def _keep_parts(raw: Raw, shape: Any, path: str, dropped: list[str]) -> Any:
    if get_origin(shape) is tuple:
        items = _decoder(list[Raw]).decode(raw)
        kept = (_keep(item, get_args(shape)[0], path, dropped) for item in items)
        return tuple(item for item in kept if item is not None)
    if get_origin(shape) is dict:
        parts = _decoder(dict[str, Raw]).decode(raw)
        entries = ((key, _keep(parts[key], get_args(shape)[1], path, dropped)) for key in parts)
        return {key: item for key, item in entries if item is not None}
    if isinstance(shape, type) and issubclass(shape, Struct):
        parts = _decoder(dict[str, Raw]).decode(raw)
        fields = (
            (name, _keep(parts[key], inner, f"{path}.{key}", dropped))
            for key, (name, inner) in _fields(shape).items()
            if key in parts and parts[key] != Raw(b"null")
        )
        return shape(**{name: item for name, item in fields if item is not None})
    # A number stays as typed, so an unquoted quantity is still exact.
    text = bytes(raw).decode()
    if text[0] in '"[{':
        text = _decoder(str).decode(raw)
    if shape is bool:
        return BOOLEANS[text.lower()]
    return shape(re.sub(r"\.0*\Z", "", text) if shape is int else text)
