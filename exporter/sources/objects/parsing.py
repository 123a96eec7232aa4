"""JSON bytes to wire objects: one object, one page of a list, or one watch event."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Raw, Struct, field

from exporter.sources.formats.json_stream import end_of_value
from exporter.sources.objects.lenient import ObjectT, decode_leniently

T = TypeVar("T")
Bytes = bytes | bytearray | memoryview | Raw

_ITEMS = b'"items":['


class MalformedError(ValueError):
    """Bytes that are not the JSON that was expected, such as a cut line or an HTML page."""


class ListMetadata(Struct, rename="camel"):
    resource_version: str = ""
    next_page: str = field(default="", name="continue")
    remaining_item_count: int = 0


class Page(Struct, Generic[T]):
    metadata: ListMetadata
    items: list[T] | None


class Event(Struct, Generic[T]):
    type: str
    object: T


class Status(Struct):
    code: int = 0
    reason: str = ""
    message: str = ""


def _decode(decoder: msgspec.json.Decoder[T], data: Bytes) -> T:
    try:
        return decoder.decode(data)
    except (ValueError, RecursionError) as error:
        raise MalformedError(str(error)) from None


_raw_page = msgspec.json.Decoder(Page[Raw])
_raw_event = msgspec.json.Decoder(Event[Raw])
_status = msgspec.json.Decoder(Status)


class Parser(Generic[ObjectT]):
    """Each method tries the typed decoder on the whole, and takes it apart only if that fails."""

    def __init__(
        self, shape: type[ObjectT], truncate: Callable[[ObjectT], ObjectT] = lambda item: item
    ) -> None:
        """Every object that it returns has been through `truncate`."""
        self._shape = shape
        self.truncate = truncate
        generic_page: Any = Page
        generic_event: Any = Event
        self._object = msgspec.json.Decoder(shape)
        self._page: msgspec.json.Decoder[Page[ObjectT]] = msgspec.json.Decoder(generic_page[shape])
        self._event: msgspec.json.Decoder[Event[ObjectT]] = msgspec.json.Decoder(
            generic_event[shape]
        )

    def object(self, raw: bytes | Raw) -> ObjectT:
        """Never fails: what cannot be read is named in the result's `unreadable`."""
        try:
            item = _decode(self._object, raw)
        except MalformedError:
            item = decode_leniently(raw, self._shape)
        return self.truncate(item)

    def page(self, body: Bytes) -> Page[ObjectT]:
        try:
            typed = _decode(self._page, body)
            return Page(typed.metadata, list(map(self.truncate, typed.items or ())))
        except MalformedError:
            page = _decode(_raw_page, body)
        return Page(page.metadata, [self.object(item) for item in page.items or ()])

    def shrink(self, body: bytearray, start: int) -> int:
        """Rewrites the whole items of a page that is still arriving as what is kept of them.

        `start` is 0, or what the last call returned: the place of the first item that it left.
        """
        if not start:
            if _ITEMS not in body:
                return 0
            start = body.index(_ITEMS) + len(_ITEMS)
        kept, end = bytearray(), start
        with memoryview(body) as view:
            while (size := end_of_value(view[end:])) and body[end + size] == ord(","):
                kept += msgspec.json.encode(self.object(bytes(view[end : end + size]))) + b","
                end += size + 1
        body[start:end] = kept
        return start + len(kept)

    def event(self, line: Bytes) -> Event[ObjectT] | Status:
        """An ERROR event comes back as its Status."""
        try:
            typed = _decode(self._event, line)
            if typed.type != "ERROR":
                return Event(typed.type, self.truncate(typed.object))
        except MalformedError:
            pass
        event = _decode(_raw_event, line)
        if event.type == "ERROR":
            return _decode(_status, event.object)
        return Event(event.type, self.object(event.object))
