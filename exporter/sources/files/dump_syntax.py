"""The documents of a saved dump, each as JSON, whichever syntax it was saved in."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import msgspec
from msgspec import Raw

from exporter.core.model.errors import InputError, excerpt
from exporter.core.model.quantity import MIB
from exporter.sources.formats.json_stream import JsonStream, MalformedJsonError, Page
from exporter.sources.formats.reading import Text, joined, name_of, read_chunks
from exporter.sources.formats.yaml_dumps import DumpLoader

MAX_DUMP_BYTES = 8192 * MIB

_LOGS_START = b"\n==== START logs for "
_JSON_START = re.compile(rb'[\s\[]*+(?:\{\s*+["}]|\])')
# A larger file was written by a program, and a second try as YAML would take minutes.
_HAND_WRITTEN_BYTES = 4 * MIB


def json_pages(path: Path | str) -> Iterator[Page]:
    name = name_of(path)
    chunks = _without_logs(read_chunks(path, MAX_DUMP_BYTES), name)
    start = b""
    while len(start) <= _HAND_WRITTEN_BYTES and (chunk := next(chunks, None)) is not None:
        start += chunk
    if not _JSON_START.match(start):
        return _from_yaml(Text(name, joined(chain([start], chunks))))
    pages = JsonStream(name, chain([start], chunks)).pages()
    if len(start) > _HAND_WRITTEN_BYTES:
        return pages
    try:
        return iter(list(pages))
    except MalformedJsonError as error:
        # JSON with comments, trailing commas or `---` between its documents is still YAML.
        try:
            return iter(list(_from_yaml(Text(name, start))))
        except InputError:
            raise error from None


def _from_yaml(text: Text) -> Iterator[Page]:
    for document in DumpLoader(text).documents():
        value = document.value
        if isinstance(value, str):
            raise text.error(
                document.line, "plain text, not objects; save them with kubectl get -o json"
            )
        # kubectl prints `kind` after the items, and YAML that is cut before it still parses.
        if isinstance(value, dict) and _is_cut_list(value):
            raise text.error(document.line, "this list is cut short: it has no kind; save it again")
        yield Page(Raw(msgspec.json.encode(value)))


def _is_cut_list(document: dict[str, object]) -> bool:
    if "apiVersion" not in document or "items" not in document:
        return False
    kind = document.get("kind")
    return not (isinstance(kind, str) and kind.casefold().endswith("list")) and (
        list(document)[-1] in ("items", "kind")
    )


def _without_logs(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Of the logs in a `kubectl cluster-info dump` only line ends stay, so line numbers hold."""
    before = b""  # the last byte of the previous chunk
    for chunk in chunks:
        rest = chunk
        while (found := (before + rest).find(_LOGS_START)) >= 0:
            start = found + 1 - len(before)
            yield rest[:start]
            rest = rest[start:]
            heading = rest.partition(b"\n")[0]
            # A log need not end in a newline, and may itself hold other pods' markers.
            closing = heading.replace(b"START", b"END", 1)
            while (end := rest.find(closing)) < 0 or not heading.endswith(b"===="):
                if (more := next(chunks, None)) is None:
                    logs = excerpt(heading[len(_LOGS_START) - 1 :].decode())
                    raise InputError(f"{name}: the dump is cut short in these logs: {logs}")
                yield b"\n" * rest[: -len(closing)].count(b"\n")
                rest = rest[-len(closing) :] + more
            yield b"\n" * rest.count(b"\n", 0, end)
            before, rest = b"", rest[end + len(closing) :]
        yield rest
        before = rest[-1:]
