"""The documents of a saved dump, each as JSON, whichever syntax it was saved in."""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Raw

from exporter.core.model.errors import InputError
from exporter.core.model.quantity import MIB
from exporter.sources.formats.reading import Text
from exporter.sources.formats.yaml_dumps import DumpLoader

_LOGS_START = b"==== START logs for "
_NEWLINES_ONLY = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_JSON_START = re.compile(rb'[\s\[]*+(?:\{\s*+["}]|\])')
_ERROR_OFFSET = re.compile(r"JSON is malformed: (.*) \(byte ([0-9]+)\)")
# A larger file was written by a program, and a second try as YAML would take minutes.
_HAND_WRITTEN_BYTES = 4 * MIB

_json_stream = msgspec.json.Decoder(Raw)


def json_documents(text: Text) -> Iterator[Raw]:
    """JSON comes back as views of `text`, not as copies."""
    _blank_logs(text)
    if not _JSON_START.match(text.data):
        yield from _from_yaml(text)
        return
    try:
        documents = _json_stream.decode_lines(text.data)
    except RecursionError:
        raise InputError(f"{text.name}: JSON nested deeper than the parser's limit") from None
    except msgspec.DecodeError as error:
        documents = _retry_as_yaml(text, error)
    yield from documents


def _retry_as_yaml(text: Text, error: msgspec.DecodeError) -> list[Raw]:
    """JSON with comments, trailing commas or `---` between its documents is still YAML."""
    malformed = _ERROR_OFFSET.fullmatch(str(error))
    if malformed is None:
        raise text.error(text.line_at(len(text.data) - 1), "the JSON is cut short; save it again")
    try:
        if len(text.data) <= _HAND_WRITTEN_BYTES:
            return list(_from_yaml(text))
    except InputError:
        pass
    raise text.error(text.line_at(int(malformed[2])), f"not valid JSON: {malformed[1]}")


def _from_yaml(text: Text) -> Iterator[Raw]:
    for document in DumpLoader(text).documents():
        value = document.value
        if isinstance(value, str):
            raise text.error(
                document.line, "plain text, not objects; save them with kubectl get -o json"
            )
        # kubectl prints `kind` after the items, and YAML that is cut before it still parses.
        if isinstance(value, dict) and _is_cut_list(value):
            raise text.error(document.line, "this list is cut short: it has no kind; save it again")
        yield Raw(msgspec.json.encode(value))


def _is_cut_list(document: dict[str, object]) -> bool:
    if "apiVersion" not in document or "items" not in document:
        return False
    kind = document.get("kind")
    return not (isinstance(kind, str) and kind.casefold().endswith("list")) and (
        list(document)[-1] in ("items", "kind")
    )


def _blank_logs(text: Text) -> None:
    """Overwrites the logs in a `kubectl cluster-info dump`, so that line numbers still hold."""
    data = text.data
    end = 0
    while (found := data.find(b"\n" + _LOGS_START, end)) >= 0:
        start = found + 1
        heading = data[start : data.find(b"\n", start)]
        # A log need not end in a newline, and may itself hold other pods' markers.
        closing = heading.replace(b"START", b"END", 1)
        end = data.find(closing, start)
        if end < 0 or not heading.endswith(b"===="):
            raise text.error(text.line_at(start), "the dump is cut short in these logs")
        end += len(closing)
        data[start:end] = data[start:end].translate(_NEWLINES_ONLY)
