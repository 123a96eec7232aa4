"""Protobuf messages that have only the fields of our structs, and their conversion to those."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from time import gmtime, strftime
from types import UnionType
from typing import Any, Generic, NamedTuple, TypeVar, Union, get_args, get_origin

import msgspec
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass

from exporter.sources.kube.protobuf.numbers import INLINE, ITEMS, KEYS_ONLY, Numbers
from exporter.sources.objects.wire import Quantity

T = TypeVar("T", bound=msgspec.Struct)

_LATEST = 253_402_300_799  # the end of the year 9999
_MOST_ENTRIES = 40_000  # of lists and maps in a page, counting those that pods share once


class TooManyEntriesError(Exception):
    """Each is converted in Python, at some twenty times the cost of one in JSON."""


class Known(dict[tuple[object, bytes], Any]):
    """A reply's structs so far, by their message's type and bytes. Replicas repeat most of them."""

    _entries = 0

    def counted(self, entries: Sequence[Any]) -> Sequence[Any]:
        """For those that are about to be converted."""
        self._entries += len(entries)
        if self._entries > _MOST_ENTRIES:
            raise TooManyEntriesError
        return entries[:]


Convert = Callable[[Any, Known], Any]


def timestamp(seconds: int) -> str | None:
    return strftime("%Y-%m-%dT%H:%M:%SZ", gmtime(min(abs(seconds), _LATEST))) if seconds else None


def _text(value: bytes, _: object = None) -> str:
    """An annotation may hold any bytes. The API server's JSON replaces them too."""
    return value.decode(errors="replace")


class _Type(NamedTuple):
    declared: dict[str, Any]  # as a field's descriptor has it
    convert: Convert = lambda value, _: value

    def repeated(self) -> "_Type":
        each = self.convert
        return _Type(
            self.declared | {"label": Field.LABEL_REPEATED},
            lambda items, known: tuple([each(item, known) for item in known.counted(items)]),
        )


_BYTES = _Type({"type": Field.TYPE_BYTES})
_SCALARS: dict[object, _Type] = {
    str: _BYTES._replace(convert=_text),
    int: _Type({"type": Field.TYPE_INT64}),
    bool: _Type({"type": Field.TYPE_BOOL}),
}


class _Schema:
    def __init__(self) -> None:
        self._file = FileDescriptorProto(name="schema")
        self._structs: dict[tuple[type, int], _Type] = {}

    def message(self, **fields: tuple[int, _Type]) -> _Type:
        message = self._file.message_type.add(name=f"Message{len(self._file.message_type)}")
        for name, (number, each) in fields.items():
            message.field.add(name=name, number=number, **each.declared)
        return _Type({"type": Field.TYPE_MESSAGE, "type_name": message.name})

    def classes(self, *types: _Type) -> list[Any]:
        pool = DescriptorPool()
        pool.Add(self._file)
        names = (each.declared["type_name"] for each in types)
        return [GetMessageClass(pool.FindMessageTypeByName(name)) for name in names]

    def struct(self, struct: type[msgspec.Struct], numbers: Numbers) -> _Type:
        if found := self._structs.get((struct, id(numbers))):
            return found
        types = {each.name: each.type for each in msgspec.structs.fields(struct)} | {INLINE: struct}
        fields = {}
        for name, entry in numbers.items():
            number, inner = (entry, {}) if isinstance(entry, int) else entry
            is_time = name.endswith("_timestamp")
            fields[name] = number, self._time() if is_time else self._type(types[name], inner)
        by_number = {number: (name, each.convert) for name, (number, each) in fields.items()}

        def convert(message: Any, known: Known) -> Any:
            key = convert, message.SerializeToString()
            if (made := known.get(key)) is None:
                values = {}
                for field, value in message.ListFields():
                    name, inner = by_number[field.number]
                    values[name] = inner(value, known)
                inline = values.pop(INLINE, None)
                made = msgspec.structs.replace(inline, **values) if inline else struct(**values)
                known[key] = made
            return made

        found = self._structs[struct, id(numbers)] = self.message(**fields)._replace(
            convert=convert
        )
        return found

    def _time(self) -> _Type:
        time = self.message(seconds=(1, _SCALARS[int]))
        return time._replace(convert=lambda value, _: timestamp(value.seconds))

    def _type(self, annotation: Any, numbers: Numbers) -> _Type:
        origin, arguments = get_origin(annotation), get_args(annotation)
        if annotation == Quantity:
            quantity = self.message(text=(1, _BYTES))
            return quantity._replace(convert=lambda value, _: _text(value.text))
        if origin in (Union, UnionType):  # with None, which an absent field stands for
            return self._type(arguments[0], numbers)
        if origin is tuple:
            return self._type(arguments[0], numbers).repeated()
        if origin is dict:
            return self._map(None if numbers is KEYS_ONLY else self._type(arguments[1], numbers))
        return _SCALARS.get(annotation) or self.struct(annotation, numbers)

    def _map(self, value: _Type | None) -> _Type:
        """As a list of entries, which keeps their order."""
        if value is None:
            keys = self.message(key=(1, _BYTES)).repeated()
            return keys._replace(
                convert=lambda found, known: {_text(x.key): "" for x in known.counted(found)}
            )
        entries, each = self.message(key=(1, _BYTES), value=(2, value)).repeated(), value.convert
        return entries._replace(
            convert=lambda found, known: {
                _text(x.key): each(x.value, known) for x in known.counted(found)
            }
        )


class Decoder(Generic[T]):
    def __init__(self, struct: type[T], numbers: Numbers) -> None:
        schema = _Schema()
        one = schema.struct(struct, numbers)
        self._one, self._list = schema.classes(one, schema.message(items=(ITEMS, one.repeated())))
        self._convert = one.convert

    def decode(self, data: bytes, known: Known) -> T:
        message = self._one.FromString(data)
        message.DiscardUnknownFields()
        made: T = self._convert(message, known)
        return made

    def trimmed_items(self, items: memoryview) -> list[bytes]:
        """Each item of a list, with only our fields."""
        found = self._list.FromString(items)
        found.DiscardUnknownFields()
        return raw_items(found.SerializeToString())


class Columns:
    """A field's value in each item of a list, without an object for each item.

    Protobuf merges the values of a message that is not declared as repeated, and so the items.
    """

    def __init__(self, paths: Sequence[tuple[tuple[int, ...], type]]) -> None:
        schema = _Schema()
        scalars = {str: _Type({"type": Field.TYPE_STRING}), int: _SCALARS[int]}

        def merged(found: dict[tuple[int, ...], type]) -> _Type:
            if () in found:
                return scalars[found[()]].repeated()
            firsts = {path[0] for path in found}
            inner = {n: {p[1:]: t for p, t in found.items() if p[0] == n} for n in firsts}
            return schema.message(**{f"field{n}": (n, merged(each)) for n, each in inner.items()})

        whole = {(ITEMS, *path): each for path, each in paths}
        [self._list] = schema.classes(merged(whole))
        self._columns = attrgetter(*(".".join(f"field{n}" for n in path) for path in whole))

    def decode(self, items: memoryview) -> list[list[Any]]:
        return [each[:] for each in self._columns(self._list.FromString(items))]


def raw_items(items: bytes | memoryview) -> list[bytes]:
    found: list[bytes] = _RawList.FromString(items).items[:]
    return found


_raw = _Schema()
[_RawList] = _raw.classes(_raw.message(items=(ITEMS, _BYTES.repeated())))
