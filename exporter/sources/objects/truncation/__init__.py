"""The one bound on what is kept of an object that a tenant can write.

It knows wire types and no kinds, so it holds for a pod template wherever that lies. What was cut is
named in the object's `unreadable`, and so in its record's `invalid` and in a snapshot.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from exporter.sources.objects import wire
from exporter.sources.objects.lenient import ObjectT
from exporter.sources.objects.truncation import containers, stand_ins

TRUNCATED = " (truncated)"
_LONGEST_NAME = 253
_encode = msgspec.json.Encoder().encode
_fields_of = cache(msgspec.structs.fields)


class Size(NamedTuple):
    """Of the JSON of the fields that we read."""

    bytes: int
    values: int  # each costs far more memory than its text
    entries: int  # objects in lists, such as affinity terms: each can cost a pass over the nodes


MOST = Size(bytes=32 << 10, values=1000, entries=128)
_WIDE_TERM = 16  # entries, for a term that has to be matched against other namespaces' pods


class _Field(NamedTuple):
    names: tuple[str, ...]  # from the object down
    path: str  # as in JSON
    parent: Struct
    info: msgspec.structs.FieldInfo
    size: Size


def truncated_paths(item: wire.Object) -> list[str]:
    return [path.removesuffix(TRUNCATED) for path in item.unreadable if path.endswith(TRUNCATED)]


def truncate(item: ObjectT, trim: Callable[[Any], Any] = lambda item: item) -> ObjectT:
    """Cuts the largest fields until the rest is within the bound.

    `trim` drops what nothing reads, which must not count. Most objects are spared even that.
    """
    if _excess(item) is None:
        return item
    item = trim(item)
    tried: set[str] = set()
    while (measure := _excess(item)) is not None:
        fields = [each for each in _fields(item) if each.path not in tried and each.size[measure]]
        if not fields:
            break
        largest = max(fields, key=lambda each: each.size[measure])
        tried.add(largest.path)
        cut, paths = _cut(item, largest)
        if cut != item:
            notes = (*cut.unreadable, *(path + TRUNCATED for path in paths))
            item = replace(cut, unreadable=tuple(dict.fromkeys(notes)))
    return item


def _excess(item: wire.Object) -> int | None:
    """The place in `Size` of a measure that is past the bound."""
    text = _encode(item)
    if len(text) > MOST.bytes:
        return 0
    if text.count(b",") >= MOST.values:
        return 1
    if text.count(b"{") + _WIDE_TERM * text.count(b'"namespace') <= MOST.entries:
        return None  # a quicker count, which is never too low
    # Those of a status are not rules, and a claim may be reserved for 256 pods.
    entries = _entries(text) - _entries(_encode(getattr(item, "status", None)))
    return 2 if entries > MOST.entries else None


def _entries(text: bytes) -> int:
    wide = text.count(b'"namespaces":') + text.count(b'"namespaceSelector":')
    return text.count(b"[{") + text.count(b"},{") + wide * (_WIDE_TERM - 1)


def _size(text: bytes) -> Size:
    return Size(len(text), text.count(b",") + 1, _entries(text))


def _fields(parent: Struct, names: tuple[str, ...] = (), prefix: str = "") -> Iterator[_Field]:
    """Each list, map and text that is in no list. Half a rule would mean something else."""
    for info in _fields_of(type(parent)):
        value = getattr(parent, info.name)
        place, path = (*names, info.name), prefix + info.encode_name
        if isinstance(value, Struct) and not isinstance(value, wire.NodeSelector):
            yield from _fields(value, place, f"{path}.")
        elif value and not isinstance(value, int | float):
            size = _size(_encode(value))
            size = size._replace(entries=0) if place[0] == "status" else size
            yield _Field(place, path, parent, info, size)


def _cut(item: ObjectT, field: _Field) -> tuple[ObjectT, list[str]]:
    """With the paths of what is lost."""
    parent, info = field.parent, field.info
    if isinstance(item, wire.Pod) and info.name in containers.FIELDS:
        spec, status, lost = containers.merged(item.spec, item.status)
        return replace(item, spec=spec, status=status), [f"spec.{each}" for each in lost]
    if isinstance(parent, wire.PodSpec) and info.name in containers.FIELDS:
        spec, _, lost = containers.merged(parent, wire.PodStatus())
        prefix = field.path.removesuffix(info.encode_name)
        return _with(item, field.names[:-1], spec), [prefix + each for each in lost]
    value = getattr(parent, info.name)
    if isinstance(value, str):
        kept: object = value[:_LONGEST_NAME]
    elif info.type in (wire.Quantities, wire.Quantities | None):
        kept = containers.few_names(value)
    elif stand_in := stand_ins.of(field.names):
        kept = stand_in(value)
    else:
        kept = getattr(type(parent)(), info.name)
    return _with(item, field.names, kept), [field.path]


def _with(parent: Any, names: tuple[str, ...], value: object) -> Any:
    name, *rest = names
    inner = _with(getattr(parent, name), tuple(rest), value) if rest else value
    return replace(parent, **{name: inner})
