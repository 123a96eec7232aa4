"""YAML as dicts, lists, None and the text that was typed, so that quantities stay exact."""

import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from math import inf
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer

from exporter.core.model.errors import InputError, excerpt
from exporter.core.model.quantity import MIB
from exporter.sources.formats.reading import Text, read_text

MAX_DOCUMENT_BYTES = 16 * MIB
MAX_DEPTH = 200
# In one document. Each takes some 500 bytes, and the largest object that etcd takes has fewer.
MAX_VALUES = 250_000
MAX_ALIAS_BYTES = 16 * MIB  # of the text that aliases stand for

NULLS = frozenset(("", "~", "null", "Null", "NULL"))

_BYTES_PER_VALUE = 8  # so that empty values count too
_NULL = "tag:yaml.org,2002:null"
_JSON_ESCAPE = re.compile(rb"\\\\|(?i:\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})")
# Slips of copying and pasting, which the parser's own words do not name.
_HINTS = {
    rb"(?m)^ *\t": "indent with spaces, not tabs",
    rb"(?m)^```": "remove the Markdown fence",
    rb"(?m)^ *//": "a comment starts with #, not //",
    "\N{NO-BREAK SPACE}".encode(): "replace the no-break space",
    rb"\{\{": "if this is a template, render it first",
}


@dataclass(frozen=True)
class Document:
    """A document or a part of one, which knows its place."""

    value: Any
    source: Text
    root: yaml.Node | None = None
    keys: tuple[str | int, ...] = ()

    def __getitem__(self, key: str | int) -> "Document":
        """What is absent has the value None."""
        self.source.checkpoint()
        if isinstance(self.value, dict):
            value = self.value.get(key)
        else:
            value = self.value[key] if isinstance(key, int) else None
        return Document(value, self.source, self.root, (*self.keys, key))

    def __iter__(self) -> Iterator["Document"]:
        """The items of a list."""
        if not isinstance(self.value, list | None):
            raise self.error("expected a list")
        return (self[index] for index in range(len(self.value or ())))

    @property
    def line(self) -> int:
        """Of what is absent, that of its parent."""
        start: Any = self.root
        node: Any = self.root
        for key in self.keys:
            if isinstance(key, int):
                start = node = node.value[key]
                continue
            pairs = node.value if isinstance(node, yaml.MappingNode) else []
            if not (found := [pair for pair in pairs if pair[0].value == key]):
                break
            start, node = found[-1]
        return int(start.start_mark.line) + 1 if start else 1

    def error(self, problem: str, line: int = 0) -> InputError:
        path = "".join(
            f"[{key}]" if isinstance(key, int) else f".{_shown(key)}" for key in self.keys
        )
        return self.source.error(
            line or self.line, f"{path.lstrip('.')}: {problem}" if path else problem
        )


def _shown(key: str) -> str:
    return key if key.isprintable() and 0 < len(key) <= 80 else excerpt(key)


def load_document(path: Path) -> Document:
    """The one document of a settings file. No key may be repeated."""
    return only_document(read_text(path, MAX_DOCUMENT_BYTES, errors="strict"))


def only_document(text: Text) -> Document:
    loader = Loader(text, unique_keys=True)
    loader.max_values = inf  # only its size limits a config, so that every earlier one still opens
    documents = loader.documents()
    first = next(documents, Document(None, text))
    if second := next(documents, None):
        raise second.error("a second YAML document starts here, but only one is read")
    return first


def _join_surrogates(data: bytes) -> bytes:
    """JSON writes an emoji as two escapes, and that is the one part of it that YAML lacks."""

    def join(escape: re.Match[bytes]) -> bytes:
        return json.dumps(json.loads(b'"%b"' % escape[0]), ensure_ascii=False)[1:-1].encode()

    return _JSON_ESCAPE.sub(join, data) if re.match(rb'[\s\[]*+\{\s*+"', data) else data


def _hint(text: Text, line: int) -> str:
    lines = islice(re.finditer(rb".*\n?", text.data), max(0, line - 2), line)
    nearby = b"".join(each[0] for each in lines)
    return next((f"; {hint}" for slip, hint in _HINTS.items() if re.search(slip, nearby)), "")


class Loader(Composer, yaml.CSafeLoader):
    """libyaml's parser under PyYAML's composer: the C composer has no hook for limits."""

    yaml_constructors = {_NULL: yaml.CSafeLoader.construct_yaml_null}
    yaml_implicit_resolvers = {}  # null and `<<` are added below

    max_values: float = MAX_VALUES
    alias_ratio = 0  # aliases may also stand for this many times the text before them

    def __init__(self, text: Text, *, unique_keys: bool = False) -> None:
        yaml.CSafeLoader.__init__(self, io.BytesIO(_join_surrogates(text.data)))
        Composer.__init__(self)
        self._text = text
        self._unique_keys = unique_keys
        self._extents: dict[str, tuple[int, int]] = {}  # by anchor: size and depth
        self._size = 0  # of all values so far, aliases written out
        self._alias_size = 0
        self._values = 0
        self.depth = self._deepest = 0

    def documents(self) -> Iterator[Document]:
        try:
            while self.check_node():
                self._extents, self._values = {}, 0
                for node in self._objects(self.get_node()):
                    if (value := self.construct_document(node)) is not None:
                        yield Document(value, self._text, node)
                del node, value  # before the next is built
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            start = error.context_mark.line + 1 if error.context_mark else line
            context = f" ({error.context} from line {start})" if start != line else ""
            problem = f"{error.problem}{context}{_hint(self._text, line)}"
            raise self._text.error(line, f"not valid YAML: {problem}") from None
        except yaml.reader.ReaderError as error:
            line = self._text.line_at(error.position)
            raise self._text.error(line, f"not valid YAML: {error.reason}") from None
        except MemoryError as error:
            # Its frames hold the nodes, and Python needs some memory to pass an error on.
            error.__traceback__ = error.__context__ = None
            raise
        except UnicodeDecodeError:
            raise InputError(f"{self._text.name}: not valid YAML: a tag is not UTF-8") from None

    def _objects(self, node: Any) -> Iterator[yaml.Node]:
        """A second `apiVersion` or `kind` begins another object. Any other repeated key is a slip.

        Only the top level of an object is checked: below it the last one wins, as for kubectl.
        """
        if isinstance(node, yaml.MappingNode):
            pairs, node.value = node.value, []
            seen: set[str] = set()
            for key, value in pairs:
                if (name := str(key.value)) in seen and name != "<<":
                    if self._unique_keys or name not in ("apiVersion", "kind"):
                        raise self._error(key, f"the key {excerpt(name)} is given twice")
                    yield node
                    node, seen = yaml.MappingNode(node.tag, [], key.start_mark), set()
                seen.add(name)
                node.value.append((key, value))
        yield node

    def _error(self, at: Any, problem: str) -> InputError:
        return self._text.error(at.start_mark.line + 1, problem)

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._text.checkpoint()
        event: Any = self.peek_event()
        size_before, deepest_before, depth = self._size, self._deepest, self.depth
        if alias := type(event) is yaml.AliasEvent:
            size, height = self._alias(event)
        else:
            size = _BYTES_PER_VALUE + len(getattr(event, "value", ""))
            height = type(event) is not yaml.ScalarEvent
            self.anchors.pop(event.anchor, None)  # YAML lets an anchor be set again
            self._extents.pop(event.anchor, None)
        self._size += size
        self._deepest = depth + height
        if self._deepest > MAX_DEPTH:
            raise self._error(event, f"nested deeper than the limit of {MAX_DEPTH} levels")
        self._values += 1
        if self._values > self.max_values:
            raise self._error(
                event,
                f"one document has more than {MAX_VALUES} values, the limit; split it with ---",
            )
        self.depth += 1
        node: Any = super().compose_node(parent, index)
        self.depth = depth
        if event.anchor and not alias:
            self._extents[event.anchor] = self._size - size_before, self._deepest - depth
        if self._unique_keys and not alias:
            next(self._objects(node))
        self._deepest = max(self._deepest, deepest_before)
        if parent and index is None and node.tag == _NULL:  # a key is always text
            return yaml.ScalarNode("", str(node.value), node.start_mark)
        return node

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        self._text.checkpoint()
        return super().construct_object(node, deep)

    def _alias(self, event: Any) -> tuple[int, int]:
        if event.anchor not in self._extents:
            raise self._error(event, "this alias has no anchor; quote text that starts with *")
        self._alias_size += self._extents[event.anchor][0]
        if self._alias_size > MAX_ALIAS_BYTES + self.alias_ratio * event.start_mark.index:
            more = f" plus {self.alias_ratio} times the text" if self.alias_ratio else ""
            raise self._error(
                event, f"aliases expand past the limit of {MAX_ALIAS_BYTES // MIB} MiB{more}"
            )
        return self._extents[event.anchor]


Loader.add_implicit_resolver(_NULL, re.compile(f"({'|'.join(NULLS)})$"), ["~", "n", "N", ""])
Loader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile(r"<<\Z"), ["<"])
