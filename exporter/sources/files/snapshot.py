"""A cluster as one JSON List, cut down to what the figures are made from."""

from collections.abc import Iterable
from typing import BinaryIO

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from exporter.core.model.errors import InputError
from exporter.core.model.health import Health
from exporter.core.model.records import Kind
from exporter.sources.kinds import KINDS, SourceKind
from exporter.sources.objects import sharing, wire
from exporter.sources.store import Listing

FORMAT = 1
HEADER_KEY = "kubeInventorySnapshot"


class _Version(Struct):
    format: int


class Header(_Version):
    unread: tuple[str, ...] = ()  # kinds that were not served or were forbidden
    absent: tuple[str, ...] = ()  # kinds that the dump it was taken from did not have


def read_header(raw: Raw, place: str) -> Header:
    try:
        # The version alone comes first: a later format may change the rest.
        version = msgspec.json.decode(raw, type=_Version, strict=False).format
        if not 1 <= version <= FORMAT:
            raise InputError(
                f"{place}: this snapshot has format {version}, and this kube-inventory reads"
                f" format {FORMAT}; upgrade it"
            )
        return msgspec.json.decode(raw, type=Header, strict=False)
    except msgspec.DecodeError:
        raise InputError(f"{place}: {HEADER_KEY} is damaged; take the snapshot again") from None


class Snapshot:
    """A store that keeps objects to write them out."""

    def __init__(self) -> None:
        self._kinds: dict[Kind, dict[str, bytes]] = {}

    def listing(self, source: SourceKind) -> Listing:
        return _SnapshotListing(self._kinds, source)

    def write(self, out: BinaryIO, health: Health) -> None:
        """One object a line, in a fixed order, so that two snapshots can be compared."""
        unread = tuple(kind for kind in KINDS if kind not in self._kinds)
        absent = tuple(kind for kind in KINDS if kind in self._kinds and kind not in health.kinds)
        header = Header(FORMAT, unread, absent)
        out.write(
            b'{"apiVersion":"v1","kind":"List","%b":%b,"items":['
            % (HEADER_KEY.encode(), msgspec.json.encode(header))
        )
        separator = b"\n"
        for kind in KINDS:
            for _, line in sorted(self._kinds.get(kind, {}).items()):
                out.write(separator + line)
                separator = b",\n"
        out.write(b"\n]}\n")


class _SnapshotListing:
    def __init__(self, kinds: dict[Kind, dict[str, bytes]], source: SourceKind) -> None:
        self._kinds = kinds
        self._source = source
        self._lines: dict[str, bytes] = {}

    def add(self, items: Iterable[wire.Object]) -> None:
        source = self._source
        identity = {"apiVersion": source.api_versions[0], "kind": source.object_kind}
        for item in items:
            fields = msgspec.to_builtins(_cut_down(source.kind, item), order="deterministic")
            self._lines[source.key(item)] = msgspec.json.encode(identity | fields)

    def commit(self) -> None:
        self._kinds[self._source.kind] = self._lines


def _cut_down(kind: Kind, item: wire.Object) -> wire.Object:
    """The wire format has dropped every unused field, but holds all labels and annotations."""
    metadata = item.metadata
    labels = {
        key: value
        for key, value in metadata.labels.items()
        if kind is Kind.NODES or (kind is Kind.PODS and sharing.is_used_pod_label(key, value))
    }
    annotations = {
        key: value for key, value in metadata.annotations.items() if sharing.is_used_annotation(key)
    }
    return replace(item, metadata=replace(metadata, labels=labels, annotations=annotations))
