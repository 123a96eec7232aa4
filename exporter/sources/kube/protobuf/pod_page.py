"""A page of pods, decoded as it arrives, so that little of it is held at any time."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from google.protobuf.message import DecodeError

from exporter.sources.kube.protobuf import MAGIC, numbers
from exporter.sources.kube.protobuf.messages import Decoder, Known
from exporter.sources.kube.protobuf.pods import Pods
from exporter.sources.objects import wire
from exporter.sources.objects.parsing import ListMetadata, MalformedError, Page

_head = Decoder(ListMetadata, numbers.LIST_METADATA)


class PodPage:
    """A reply is the magic number and two fields: its kind, and the list.

    The list has a field for its metadata, and then one for each pod.
    """

    def __init__(self, truncate: Callable[[Any], Any]) -> None:
        self.head: ListMetadata | None = None
        self._decode = Pods(truncate).decode
        self._pods: list[wire.Object] = []
        self._unread = bytearray()
        self._left = 0  # bytes of pods

    def feed(self, chunk: bytes) -> None:
        self._unread += chunk
        end = 0
        try:
            with suppress(IndexError):  # the rest has yet to arrive
                self.head = self.head or self._read_head()
                arrived = min(self._left, len(self._unread))
                while end < arrived and (following := _field(self._unread, end)[1]) <= arrived:
                    end = following
            self._pods += self._decode(memoryview(self._unread)[:end])
        except DecodeError as error:
            raise MalformedError(str(error)) from None
        del self._unread[:end]
        self._left -= end

    def end(self) -> Page[wire.Object]:
        if self._left or not self.head:
            raise MalformedError("the list is cut short")
        return Page(self.head, self._pods)

    def _read_head(self) -> ListMetadata | None:
        unread = self._unread
        if not MAGIC.startswith(unread[: len(MAGIC)]):
            raise MalformedError("not the protobuf of Kubernetes")
        _, kind_end = _field(unread, len(MAGIC))
        list_start, list_end = _field(unread, kind_end)
        start, end = _field(unread, list_start)
        if end > len(unread):
            return None
        self._unread, self._left = unread[end:], list_end - end
        return _head.decode(bytes(unread[start:end]), Known())


def _field(data: bytearray, place: int) -> tuple[int, int]:
    """Where the value starts and ends, of a field that has a tag of one byte and then a length."""
    length = 0
    for shift in range(0, 64, 7):
        place += 1
        length |= (data[place] & 0x7F) << shift
        if data[place] < 0x80:
            return place + 1, place + 1 + length
    raise MalformedError("a length does not end")
