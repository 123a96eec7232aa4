"""A cluster as one JSON List, cut down to what the figures and the filters read."""

from collections.abc import Iterable
from typing import BinaryIO

import msgspec
from msgspec import Raw, Struct

from exporter.core.model.errors import InputError
from exporter.core.model.health import Health
from exporter.core.model.records import Kind
from exporter.sources.files.snapshot_fields import cut_down
from exporter.sources.kinds import KINDS, SourceKind
from exporter.sources.objects import wire
from exporter.sources.store import Listing

FORMAT = 2
HEADER_KEY = "kubeInventorySnapshot"

_KINDS_OF_FORMAT_1 = (
    Kind.NODES,
    Kind.PODS,
    Kind.RESOURCE_SLICES,
    Kind.RESOURCE_CLAIMS,
    Kind.BIND_REQUESTS,
    Kind.GPU_CLASSES,
    Kind.PERSISTENT_VOLUMES,
    Kind.STORAGE_CAPACITIES,
)


class _Version(Struct):
    format: int


class Header(_Version, rename="camel"):
    unread: tuple[str, ...] = ()  # kinds that were not listed, for whatever reason
    absent: tuple[str, ...] = ()  # kinds that the dump it was taken from did not have
    kinds: tuple[str, ...] = _KINDS_OF_FORMAT_1  # all that the version that took it knew of
    server_version: str = ""
    pod_details: bool = False  # labels, owners and constraints, which format 1 left out
    not_installed: tuple[str, ...] = ()  # of `unread`: these count as empty
    forbidden: tuple[str, ...] = ()  # of `unread`

    def has_read(self, kind: Kind) -> bool:
        return kind in self.kinds and kind not in self.unread


def read_header(raw: Raw, place: str) -> Header:
    try:
        # The version alone comes first: a later format may change the rest.
        version = msgspec.json.decode(raw, type=_Version, strict=False).format
        if not 1 <= version <= FORMAT:
            raise InputError(
                f"{place}: this snapshot has format {version}, and this kube-inventory reads"
                f" up to format {FORMAT}; upgrade it"
            )
        return msgspec.json.decode(raw, type=Header, strict=False)
    except msgspec.DecodeError:
        raise InputError(f"{place}: {HEADER_KEY} is damaged; take the snapshot again") from None


class Snapshot:
    """A store that keeps objects to write them out."""

    def __init__(self) -> None:
        self._kinds: dict[Kind, dict[str, bytes]] = {}
        self._server_version = ""
        self._pod_details = True
        self._unread: frozenset[Kind] = frozenset()

    def set_server_version(self, git_version: str) -> None:
        self._server_version = git_version

    def set_gaps(self, absent: frozenset[Kind], *, pod_details: bool) -> None:
        self._pod_details = pod_details

    def set_unread(self, kinds: frozenset[Kind]) -> None:
        self._unread = kinds

    def listing(self, source: SourceKind) -> Listing:
        return _SnapshotListing(self._kinds, source)

    def write(self, out: BinaryIO, health: Health) -> None:
        """One object a line, in a fixed order, so that two snapshots can be compared."""
        unread = tuple(kind for kind in KINDS if kind not in self._kinds)
        absent = tuple(kind for kind in KINDS if kind in self._kinds and kind not in health.kinds)
        header = Header(
            FORMAT,
            unread,
            absent,
            tuple(KINDS),
            self._server_version,
            self._pod_details,
            not_installed=tuple(kind for kind in unread if kind not in self._unread),
            forbidden=tuple(sorted(health.forbidden)),
        )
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
            fields = msgspec.to_builtins(cut_down(item), order="deterministic")
            self._lines[source.key(item)] = msgspec.json.encode(identity | fields)

    def commit(self) -> None:
        self._kinds[self._source.kind] = self._lines
