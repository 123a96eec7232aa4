"""A cluster as one JSON List, cut down to what the figures and the filters read."""

from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import filterfalse
from typing import Annotated, BinaryIO

import msgspec
from msgspec import Meta, Raw, Struct

from exporter.core.model.errors import InputError
from exporter.core.model.gaps import Gaps
from exporter.core.model.health import Health
from exporter.core.model.records import Kind, PodField
from exporter.sources.kinds import KINDS, SourceKind
from exporter.sources.objects import wire
from exporter.sources.store import Listing

FORMAT = 3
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
_KINDS_OF_FORMAT_2 = (
    *_KINDS_OF_FORMAT_1,
    *(Kind.RESOURCE_CLAIM_TEMPLATES, Kind.DEVICE_CLASSES, Kind.DEVICE_TAINT_RULES),
    *(Kind.VOLUME_CLAIMS, Kind.STORAGE_CLASSES, Kind.VOLUME_ATTACHMENTS),
    *(Kind.CSI_NODES, Kind.CSI_DRIVERS, Kind.NAMESPACES, Kind.RESOURCE_QUOTAS),
    *(Kind.LIMIT_RANGES, Kind.RUNTIME_CLASSES, Kind.PRIORITY_CLASSES),
)


class Header(Struct, rename="camel"):
    format: int
    taken_at: Annotated[datetime, Meta(tz=True)] | None = None
    kinds: tuple[str, ...] = ()  # all that the version that took it knew of
    pod_fields: tuple[str, ...] = ()  # those that it kept
    unread: tuple[str, ...] = ()  # kinds that were not listed, for whatever reason
    not_installed: tuple[str, ...] = ()  # of `unread`: these count as empty
    forbidden: tuple[str, ...] = ()  # of `unread`
    absent: tuple[str, ...] = ()  # kinds that the dump it was taken from did not have
    server_version: str = ""
    gaps: Gaps | None = None  # of the dump it was taken from; earlier formats do not tell

    def has_read(self, kind: Kind) -> bool:
        return kind in self.kinds and kind not in self.unread

    @property
    def unread_fields(self) -> list[PodField]:
        return [each for each in PodField if each not in self.pod_fields]


class _AnyFormat(Struct, rename="camel"):
    format: int
    pod_details: bool = False  # format 2's; false if it was taken from one of format 1


def read_header(raw: Raw, place: str) -> Header:
    """The one place that knows earlier formats: what they did not keep is unread."""
    try:
        # The version alone comes first: a later format may change the rest.
        found = msgspec.json.decode(raw, type=_AnyFormat, strict=False)
        if not 1 <= found.format <= FORMAT:
            raise InputError(
                f"{place}: this snapshot has format {found.format}, and this kube-inventory reads"
                f" up to format {FORMAT}; upgrade it"
            )
        header = msgspec.json.decode(raw, type=Header, strict=False)
    except msgspec.DecodeError:
        raise InputError(f"{place}: {HEADER_KEY} is damaged; take the snapshot again") from None
    header.kinds = header.kinds or _KINDS_OF_FORMAT_1
    if found.format < FORMAT:  # as in a dump, so that its verdicts stay what they were
        header.absent += tuple(kind for kind in Kind if kind not in _KINDS_OF_FORMAT_2)
    if found.pod_details:
        header.pod_fields = (PodField.DETAILS,)
    return header


def _taken_at(health: Health) -> datetime | None:
    """When the oldest of the objects was read from the cluster, as far as is known."""
    times = [health.origin.written_at, *(each.last_success for each in health.kinds.values())]
    oldest = min(filter(None, times), default=None)
    return None if oldest is None else datetime.fromtimestamp(int(oldest), UTC)


class Snapshot:
    """A store that keeps objects to write them out."""

    def __init__(self) -> None:
        self._kinds: dict[Kind, dict[str, bytes]] = {}
        self._server_version = ""
        self._unread_fields: frozenset[PodField] = frozenset()
        self._unread: frozenset[Kind] = frozenset()

    def set_server_version(self, git_version: str) -> None:
        self._server_version = git_version

    def set_gaps(
        self, absent: frozenset[Kind], unread_fields: frozenset[PodField], gaps: Gaps
    ) -> None:
        self._unread_fields = unread_fields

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
            _taken_at(health),
            kinds=tuple(KINDS),
            pod_fields=tuple(each for each in PodField if each not in self._unread_fields),
            unread=unread,
            not_installed=tuple(kind for kind in unread if kind not in self._unread),
            forbidden=tuple(sorted(health.forbidden)),
            absent=absent,
            server_version=self._server_version,
            gaps=health.origin.gaps,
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
        for item in filterfalse(source.is_over, items):
            fields = msgspec.to_builtins(source.in_snapshot(item), order="deterministic")
            self._lines[source.key(item)] = msgspec.json.encode(identity | fields)

    def commit(self) -> None:
        self._kinds[self._source.kind] = self._lines
