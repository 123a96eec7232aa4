"""JSON documents of any size in little memory: a large list comes as several short ones."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from msgspec import Raw

from exporter.core.model.errors import InputError
from exporter.core.model.quantity import MIB

PAGE_BYTES = MIB

_MALFORMED = re.compile(r"JSON is malformed: (.*) \(byte ([0-9]+)\)")
_SPACE = re.compile(rb"[ \t\n]*")
_LONGEST_ESCAPE = 16  # an error this near the end may be only where the buffer ends

_raw = msgspec.json.Decoder(Raw)
_fields = msgspec.json.Decoder(dict[str, Raw])


class Page(NamedTuple):
    raw: Raw  # a whole document, or a list with only some of its items
    items_before: int = 0


class MalformedJsonError(InputError):
    """It may still be YAML."""


class JsonStream:
    def __init__(self, name: str, chunks: Iterator[bytes]) -> None:
        self._name = name
        self._chunks = chunks
        self._buffer = b""
        self._at = 0
        self._lines_dropped = 0

    def pages(self) -> Iterator[Page]:
        while first := self._peek():
            if (whole := self._value(PAGE_BYTES if first in b"[{" else None)) is not None:
                yield Page(Raw(whole))
            elif first == b"{":
                yield from self._object()
            else:
                yield from (Page(Raw(_array(items)), before) for before, items in self._batches())

    def _object(self) -> Iterator[Page]:
        """Each page has the fields that came before the items, and the last has them all."""
        fields: list[bytes] = []
        waiting: list[tuple[int, list[bytes]]] = []
        typed = False

        def pages() -> Iterator[Page]:
            for before, items in waiting:
                yield Page(Raw(b"{%b}" % b",".join([*fields, b'"items":' + _array(items)])), before)
            waiting.clear()

        for _ in self._elements(b"}"):
            key = self._whole_value()
            if not key.startswith(b'"') or self._peek() != b":":
                raise self._malformed("expected a key and ':'", self._at)
            self._at += 1
            typed |= key == b'"kind"'
            if key != b'"items"' or self._peek() != b"[":
                fields.append(b"%b:%b" % (key, self._whole_value()))
                continue
            for batch in self._batches():
                # kubectl prints `kind` last. Items without their own have to wait for it.
                if len(waiting) == 1 and (typed or _has_kind(waiting[0][1][0])):
                    yield from pages()
                waiting.append(batch)
        if not waiting:
            yield Page(Raw(b"{%b}" % b",".join(fields)))
        yield from pages()

    def _batches(self) -> Iterator[tuple[int, list[bytes]]]:
        before, size = 0, 0
        items: list[bytes] = []
        for _ in self._elements(b"]"):
            if size >= PAGE_BYTES:
                yield before, items
                before, size, items = before + len(items), 0, []
            items.append(self._whole_value())
            size += len(items[-1])
        yield before, items

    def _elements(self, closing: bytes) -> Iterator[None]:
        """Steps over brackets and commas. The caller reads what is between them."""
        self._at += 1
        if self._peek() != closing:
            yield
            while self._peek() == b",":
                self._at += 1
                yield
            if self._peek() != closing:
                raise self._malformed(f"expected ',' or '{closing.decode()}'", self._at)
        self._at += 1

    def _whole_value(self) -> bytes:
        return self._value(None) or b""

    def _value(self, max_bytes: int | None) -> bytes | None:
        """None for a longer one. Where a value ends, only msgspec's error can tell."""
        self._peek()
        while True:
            rest = memoryview(self._buffer)[self._at :]
            try:
                _raw.decode(rest)
                problem, offset = "trailing characters", len(rest) + 1
            except RecursionError:
                raise InputError(
                    f"{self._name}: JSON nested deeper than the parser's limit"
                ) from None
            except msgspec.DecodeError as error:
                found = _MALFORMED.fullmatch(str(error))
                problem, offset = (found[1], int(found[2])) if found else ("", len(rest))
            if offset + _LONGEST_ESCAPE >= len(rest):
                if max_bytes is not None and len(rest) > max_bytes:
                    return None
                if self._read_more():
                    continue
            if problem != "trailing characters":
                raise self._malformed(problem, self._at + offset)
            self._at += offset - 1
            return bytes(rest[: offset - 1])

    def _peek(self) -> bytes:
        """The next byte that is no space, or nothing at the end."""
        while True:
            if space := _SPACE.match(self._buffer, self._at):
                self._at = space.end()
            if self._at < len(self._buffer) or not self._read_more():
                return self._buffer[self._at : self._at + 1]

    def _read_more(self) -> bool:
        """At least doubles what is left, so that a long value is not scanned too often."""
        parts = [self._buffer[self._at :]]
        wanted = len(parts[0])
        while wanted >= 0 and (chunk := next(self._chunks, None)) is not None:
            parts.append(chunk)
            wanted -= len(chunk)
        if len(parts) == 1:
            return False
        self._lines_dropped += self._buffer.count(b"\n", 0, self._at)
        self._buffer, self._at = b"".join(parts), 0
        return True

    def _malformed(self, problem: str, offset: int) -> InputError:
        last = len(self._buffer) - 1
        line = self._lines_dropped + self._buffer.count(b"\n", 0, min(offset, last)) + 1
        place = f"{self._name}, line {line}"
        if not problem or offset > last:
            return InputError(f"{place}: the JSON is cut short; save it again")
        return MalformedJsonError(f"{place}: not valid JSON: {problem}")


def end_of_value(text: memoryview) -> int | None:
    """Where what follows the first value begins. None if that value is not whole, or the last."""
    try:
        _raw.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        if (found := _MALFORMED.fullmatch(str(error))) and found[1] == "trailing characters":
            return int(found[2]) - 1
    return None


def _array(items: list[bytes]) -> bytes:
    return b"[%b]" % b",".join(items)


def _has_kind(item: bytes) -> bool:
    return not item.startswith(b"{") or "kind" in _fields.decode(item)
