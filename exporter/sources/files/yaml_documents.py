"""YAML as dicts, lists, None and the text that was typed, so that quantities stay exact."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from exporter.core.model.errors import InputError, excerpt
from exporter.core.model.quantity import MIB
from exporter.sources.files.reading import Text, read_text

MAX_DOCUMENT_BYTES = 16 * MIB
MAX_DEPTH = 200
# Aliases may stand for this much text, plus this many times the text before them.
MAX_ALIAS_BYTES = 16 * MIB
MAX_ALIAS_RATIO = 50

_BYTES_PER_VALUE = 8  # so that empty values count too
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_JSON_ESCAPE = re.compile(rb"\\\\|(?i:\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})")
# Slips of copying and pasting, which the parser's own words do not name.
_HINTS = {
    rb"(?m)^ *\t": "indent with spaces, not tabs",
    rb"(?m)^```": "remove the Markdown fence",
    rb"(?m)^ *//": "a comment starts with #, not //",
    "\N{NO-BREAK SPACE}".encode(): "replace the no-break space",
}

Lines = dict[tuple[int, str | int], int]  # by the id of a dict or list, and a key or index in it


@dataclass(frozen=True)
class Document:
    value: object
    line: int
    lines: Lines


def load_document(path: Path) -> object:
    """The one document of a settings file, or None if it has none. No key may be repeated."""
    return only_document(read_text(path, MAX_DOCUMENT_BYTES)).value


def only_document(text: Text) -> Document:
    documents = _Builder(text, unique_keys=True).documents()
    first = next(documents, Document(None, 1, {}))
    if second := next(documents, None):
        raise text.error(second.line, "a second YAML document starts here, but only one is read")
    return first


def all_documents(text: Text, pack: Callable[[object], object] | None = None) -> Iterator[Document]:
    """Kubernetes objects, also where their files were joined without `---`.

    `pack` replaces each item of a list of objects as soon as it is read, so that a large list
    never becomes one tree. Lines within a document are then not kept.
    """
    return _Builder(text, unique_keys=False, pack=pack).documents()


def _join_surrogates(data: bytearray) -> bytearray:
    """JSON writes an emoji as two escapes, and that is the one part of it that YAML lacks."""
    if not (re.match(rb'[\s\[]*+\{\s*+"', data) and _JSON_ESCAPE.search(data)):
        return data

    def join(escape: re.Match[bytes]) -> bytes:
        return json.dumps(json.loads(b'"%b"' % escape[0]), ensure_ascii=False)[1:-1].encode()

    return bytearray(_JSON_ESCAPE.sub(join, data))


def _hint(text: Text, line: int) -> str:
    lines = islice(re.finditer(rb".*\n?", text.data), max(0, line - 2), line)
    nearby = b"".join(each[0] for each in lines)
    return next((f"; {hint}" for slip, hint in _HINTS.items() if re.search(slip, nearby)), "")


class _Stream:
    """The parser takes no bytearray, and a copy as bytes would double the memory."""

    def __init__(self, data: bytearray) -> None:
        self._rest = memoryview(data)

    def read(self, size: int = MIB, /) -> bytes:
        chunk, self._rest = self._rest[:size], self._rest[size:]
        return bytes(chunk)


class _Builder:
    """Builds values from the parser's events: PyYAML's own composer has no limits."""

    def __init__(
        self, text: Text, *, unique_keys: bool, pack: Callable[[object], object] | None = None
    ) -> None:
        self._text = text
        self._unique_keys = unique_keys
        self._pack = pack
        self._next: Callable[[], Any] = yaml.CBaseLoader(
            _Stream(_join_surrogates(text.data))
        ).get_event
        self._lines: Lines = {}
        self._anchors: dict[str, tuple[object, int, int]] = {}  # value, size and depth
        self._size = 0  # of all values so far, aliases written out
        self._alias_size = 0
        self._deepest = 0
        self._joined: Any = None  # the key that began another object within one document

    def documents(self) -> Iterator[Document]:
        try:
            while (event := self._next()) is not None:
                if type(event) is yaml.DocumentStartEvent:
                    yield from self._document()
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            start = error.context_mark.line + 1 if error.context_mark else line
            context = f" ({error.context} from line {start})" if start != line else ""
            problem = f"{error.problem}{context}{_hint(self._text, line)}"
            raise self._text.error(line, f"not valid YAML: {problem}") from None
        except yaml.reader.ReaderError as error:
            line = self._text.line_at(error.position)
            raise self._text.error(line, f"not valid YAML: {error.reason}") from None
        except UnicodeDecodeError:
            raise InputError(f"{self._text.name}: not valid YAML: a tag is not UTF-8") from None

    def _document(self) -> Iterator[Document]:
        self._anchors, self._lines = {}, {}
        event = self._next()
        value = self._value(event, 0, holds_objects=True)
        if value is not None:
            yield Document(value, event.start_mark.line + 1, self._lines)
        while (event := self._joined) is not None:
            self._joined, self._lines = None, {}
            yield Document(self._mapping(event, 1), event.start_mark.line + 1, self._lines)

    def _error(self, event: Any, problem: str) -> InputError:
        return self._text.error(event.start_mark.line + 1, problem)

    def _value(self, event: Any, depth: int, holds_objects: bool = False) -> object:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event, depth)
        size_before, deepest_before = self._size, self._deepest
        self._size += _BYTES_PER_VALUE
        self._deepest = depth
        value: object
        if kind is yaml.ScalarEvent:
            value = event.value
            self._size += len(event.value)
            if value in _NULLS and (event.implicit[0] or event.tag == "tag:yaml.org,2002:null"):
                value = None
        elif depth >= MAX_DEPTH:
            raise self._too_deep(event)
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(self._next(), depth + 1)
        else:
            value = self._sequence(depth + 1, self._pack if holds_objects else None)
        if event.anchor is not None:
            self._anchors[event.anchor] = value, self._size - size_before, self._deepest - depth
        if deepest_before > self._deepest:
            self._deepest = deepest_before
        return value

    def _too_deep(self, event: Any) -> InputError:
        return self._error(event, f"nested deeper than the limit of {MAX_DEPTH} levels")

    def _alias(self, event: Any, depth: int) -> object:
        if event.anchor not in self._anchors:
            raise self._error(event, "this alias has no anchor; quote text that starts with *")
        value, size, height = self._anchors[event.anchor]
        self._size += size
        self._alias_size += size
        self._deepest = max(self._deepest, depth + height)
        if depth + height > MAX_DEPTH:
            raise self._too_deep(event)
        if self._alias_size > MAX_ALIAS_BYTES + MAX_ALIAS_RATIO * event.start_mark.index:
            raise self._error(
                event,
                f"aliases expand past the limit of {MAX_ALIAS_BYTES // MIB} MiB"
                f" plus {MAX_ALIAS_RATIO} times the text",
            )
        return value

    def _sequence(self, depth: int, pack: Callable[[object], object] | None) -> list[object]:
        items: list[object] = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            if self._pack is None:
                self._lines[id(items), len(items)] = event.start_mark.line + 1
            item = self._value(event, depth)
            items.append(pack(item) if pack else item)
        return items

    def _mapping(self, event: Any, depth: int) -> dict[str, object]:
        """`event` is the first key, or the end."""
        entries: dict[str, object] = {}
        merged: dict[str, object] = {}
        while type(event) is not yaml.MappingEndEvent:
            key = self._key(event, depth)
            # Within an object the last one wins, as it does for kubectl.
            if key in entries and (self._unique_keys or depth == 1):
                if self._unique_keys or key not in ("apiVersion", "kind"):
                    raise self._error(event, f"the key {excerpt(key)} is given twice")
                self._joined = event
                break
            value = self._value(self._next(), depth, depth == 1 and key == "items")
            if key == "<<" and type(event) is yaml.ScalarEvent and event.implicit[0]:
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise self._error(event, "<< takes a mapping or a list of mappings")
                    for name, inherited in source.items():
                        merged.setdefault(name, inherited)
            else:
                entries[key] = value
                if self._pack is None:
                    self._lines[id(entries), key] = event.start_mark.line + 1
            event = self._next()
        for name, inherited in merged.items():
            entries.setdefault(name, inherited)
        return entries

    def _key(self, event: Any, depth: int) -> str:
        if type(event) is yaml.ScalarEvent and event.anchor is None:
            self._size += len(event.value)
            return str(event.value)
        key = self._value(event, depth)
        if not isinstance(key, str):
            raise self._error(event, "a key must be text; if this is a template, render it first")
        return key
