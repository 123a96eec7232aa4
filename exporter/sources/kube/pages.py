"""One page of a list, read as it arrives."""

from typing import Protocol

import msgspec
from google.protobuf.internal import api_implementation

from exporter.core.model.records import Kind
from exporter.sources.kinds import SourceKind
from exporter.sources.kube.client import JSON
from exporter.sources.kube.protobuf import PROTOBUF
from exporter.sources.kube.protobuf.pod_page import PodPage
from exporter.sources.objects import wire
from exporter.sources.objects.parsing import ListMetadata, Page

_SHRINK_EVERY = 8 * 2**20  # more than an ordinary page, while the largest has 750 MiB


class PageReader(Protocol):
    """Its methods raise MalformedError, and for protobuf TooManyEntriesError."""

    @property
    def head(self) -> ListMetadata | None:
        """Built-in kinds send it ahead of the items."""

    def feed(self, chunk: bytes) -> None: ...

    def end(self) -> Page[wire.Object]: ...


def accepted(source: SourceKind) -> str:
    """Only pods are numerous enough to gain. On a platform without its wheel, protobuf is slow."""
    gains = source.kind is Kind.PODS and api_implementation.Type() != "python"
    return f"{PROTOBUF},{JSON}" if gains else JSON


def reader_of(source: SourceKind, content_type: str) -> PageReader:
    return PodPage(source.parser.truncate) if content_type == PROTOBUF else JsonPage(source)


class _Head(msgspec.Struct):
    metadata: ListMetadata


class JsonPage:
    def __init__(self, source: SourceKind) -> None:
        self.head: ListMetadata | None = None
        self._source = source
        self._body = bytearray()
        self._shrunk = 0
        self._shrink_at = _SHRINK_EVERY

    def feed(self, chunk: bytes) -> None:
        body = self._body
        if not body and (end := chunk.find(b',"items":[', 0, 4096)) > 0:
            self.head = head_of(chunk[:end] + b"}")
        body += chunk
        if self._source.is_bounded and len(body) > self._shrink_at:
            self._shrunk = self._source.parser.shrink(body, self._shrunk)
            self._shrink_at = len(body) + _SHRINK_EVERY

    def end(self) -> Page[wire.Object]:
        return self._source.parser.page(self._body)


def head_of(text: bytes) -> ListMetadata | None:
    try:
        return msgspec.json.decode(text, type=_Head).metadata
    except (ValueError, RecursionError):
        return None
