"""Reads a cluster from saved dumps."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Raw, Struct, field

from exporter.core.model.errors import InputError, excerpt
from exporter.core.model.gaps import Gaps
from exporter.core.model.health import Health, KindHealth, Origin
from exporter.core.model.notices import Notice, Notify
from exporter.core.model.printable import printable
from exporter.core.model.records import Kind
from exporter.sources.files import snapshot
from exporter.sources.files.dump_gaps import GapFinder, gap_warnings
from exporter.sources.files.dump_syntax import json_pages
from exporter.sources.formats.folders import files_of
from exporter.sources.formats.reading import name_of
from exporter.sources.kinds import KINDS, SourceKind, source_of
from exporter.sources.kinds.nodes import Node
from exporter.sources.objects import wire
from exporter.sources.store import Store

MAX_NESTED_LISTS = 8

_PROGRESS_EVERY = 500

_NO_KIND = "passed over input that has no valid kind"
_NOT_A_DUMP = "passed over files that are not named as JSON or YAML"
_EMPTY = "a file is empty"
_ONE_PAGE = "a list has a continue token, so its other pages are not in the input"
_AMBIGUOUS = "copies of an object differ and neither is known to be newer; the last one counts"


class _Head(Struct, rename="camel"):
    """What tells a list from an object, and one kind from another."""

    api_version: str | None = None
    kind: str | None = None
    metadata: Raw = Raw()
    items: Raw = Raw()
    header: Raw = field(default=Raw(), name=snapshot.HEADER_KEY)


class _Paging(Struct):
    next_page: str | None = field(default=None, name="continue")


class _Failure(Struct):
    status: str = ""
    reason: str = ""


_head = msgspec.json.Decoder(_Head)
_items = msgspec.json.Decoder(list[Raw] | None)
_UNTYPED = _Head()


def read_files(
    paths: Sequence[str],
    store: Store,
    notify: Notify,
    progress: Callable[[Kind, int], None] | None = None,
) -> Health:
    """Commits nothing unless every file could be read."""
    reading = _Reading(store, progress)
    for path in dict.fromkeys(paths):
        reading.read_path(path)
    if not reading.seen[Kind.NODES]:
        raise InputError(_no_nodes(paths, reading.warning_counts))
    gaps = reading.gaps()
    for warning in reading.warnings(gaps):
        notify(warning)
    health = reading.commit(gaps)
    written_at, taken = min(reading.written_at, default=(None, False))
    health.origin = Origin("files", _names(paths), written_at, taken, gaps, tuple(paths))
    return health


def _names(paths: Sequence[str]) -> str:
    return ", ".join("standard input" if path == "-" else printable(path) for path in paths)


def _no_nodes(paths: Sequence[str], warning_counts: dict[str, tuple[int, str]]) -> str:
    names = _names(paths)
    causes = "".join(
        f" ({event}: {first})" for event, (_, first) in list(warning_counts.items())[:1]
    )
    return f"no node in {names}{causes}; save them with: kubectl get nodes,pods -A -o json"


def _guess_source(raw: Raw) -> SourceKind | None:
    """Items that were cut out of a typed list have no kind, but nodes and pods are unmistakable."""
    pod, node = (KINDS[kind].parser.object(raw) for kind in (Kind.PODS, Kind.NODES))
    if isinstance(pod, wire.Pod) and pod.spec.containers:
        return KINDS[Kind.PODS]
    if isinstance(node, Node) and "pods" in (node.status.allocatable or node.status.capacity):
        return KINDS[Kind.NODES]
    return None


def _revision(item: wire.Object) -> int | None:
    text = item.metadata.resource_version
    return int(text) if text.isascii() and text.isdigit() and len(text) <= 20 else None


class _Reading:
    def __init__(self, store: Store, progress: Callable[[Kind, int], None] | None) -> None:
        self._listings = {kind: store.listing(source) for kind, source in KINDS.items()}
        self._store = store
        self._headers: list[snapshot.Header] = []
        self._progress = progress
        self._items_before = 0  # on the earlier pages of the list that is being read
        self._present = {kind for kind in Kind if kind.required}
        self._unread: set[Kind] = set()
        # By kind and key: the highest resourceVersion, and a hash of the copy that counts.
        self.seen: dict[Kind, dict[str, tuple[int | None, int]]] = {kind: {} for kind in KINDS}
        self.warning_counts: dict[str, tuple[int, str]] = {}  # and where each was first
        self.written_at: list[tuple[float, bool]] = []  # and whether a snapshot tells it
        self._finder = GapFinder()

    def read_path(self, path: str) -> None:
        for file in files_of(path, lambda other: self._warn(_NOT_A_DUMP, printable(str(other)))):
            earlier = len(self._headers)
            self._read_file(file)
            if taken := [each.taken_at for each in self._headers[earlier:] if each.taken_at]:
                self.written_at.append((min(each.timestamp() for each in taken), True))
            elif file != "-" and Path(file).is_file():
                self.written_at.append((Path(file).stat().st_mtime, False))

    def gaps(self) -> Gaps:
        return self._finder.gaps(self._absent(), [each.gaps for each in self._headers if each.gaps])

    def _absent(self) -> frozenset[Kind]:
        return frozenset(KINDS.keys() - self._present - self._unread)

    def warnings(self, gaps: Gaps) -> Iterator[Notice]:
        for event, (count, first) in self.warning_counts.items():
            yield Notice("warning", event, {"count": str(count), "first": first})
        yield from gap_warnings(gaps)

    def commit(self, gaps: Gaps) -> Health:
        for header in self._headers:
            if header.server_version:
                self._store.set_server_version(header.server_version)
        self._store.set_gaps(
            self._absent(),
            frozenset(each for header in self._headers for each in header.unread_fields),
            gaps,
        )
        for kind, listing in self._listings.items():
            if kind in self._present or kind not in self._unread:
                listing.commit()
            if self._progress and self.seen[kind]:
                self._progress(kind, len(self.seen[kind]))
        kinds = {k: KindHealth(synced=not gaps.lack_some(k)) for k in KINDS if k in self._present}
        health = Health(ready=True, kinds=kinds)
        for kind in self._unread - self._present:
            if not any(kind in header.not_installed for header in self._headers):
                health.set_forbidden(kind, any(kind in each.forbidden for each in self._headers))
                health.set_unread(kind, "the snapshot does not have them")
        partial = (kind for kind in KINDS if kind in gaps.partial and not kind.required)
        self._store.set_unread(frozenset((*health.unread, *partial)))
        return health

    def _warn(self, event: str, place: str) -> None:
        count, first = self.warning_counts.get(event, (0, place))
        self.warning_counts[event] = count + 1, first

    def _read_file(self, path: Path | str) -> None:
        name, number = name_of(path), 0
        for raw, items_before in json_pages(path):
            self._items_before = items_before
            if not items_before:
                self._finder.start_document()
            number += not items_before
            self._read(raw, f"{name}, document {number}" if number > 1 else name, _UNTYPED, 0)
        if not number:
            self._warn(_EMPTY, name)
            self._finder.empty_file = True

    def _read(self, raw: Raw, place: str, implied: _Head, depth: int) -> None:
        """`implied` has the kind that a typed list gives its items."""
        if memoryview(raw)[0] == ord("["):
            self._read_items(raw, place, implied, depth)
            return
        try:
            head = _head.decode(raw)
        except msgspec.DecodeError:
            self._warn(_NO_KIND, place)
            return
        kind = (head.kind or implied.kind or "").strip()
        if head.items and (not kind or kind.casefold().endswith("list")):
            self._read_list(head, place, depth)
        elif kind == "Status":
            _refuse_failure(raw, place)
        elif not (kind.isascii() and kind.replace("-", "").isalnum()):
            if source := _guess_source(raw):
                self._add(source, raw, place)
            else:
                self._warn(_NO_KIND, place)
        elif source := source_of(head.api_version or implied.api_version, kind):
            self._add(source, raw, place)

    def _read_list(self, head: _Head, place: str, depth: int) -> None:
        if head.header:
            header = snapshot.read_header(head.header, place)
            self._headers.append(header)
            for kind in KINDS:
                if kind not in header.absent:
                    (self._present if header.has_read(kind) else self._unread).add(kind)
        item_kind = (head.kind or "")[: -len("List")]
        source = source_of(head.api_version, item_kind)
        if item_kind and source is None:
            return
        if source:
            self._present.add(source.kind)
        if _is_one_page(head):
            self._warn(_ONE_PAGE, place)
            self._finder.add_continue_token(source.kind if source else None)
        implied = _Head(head.api_version, item_kind) if source else _UNTYPED
        self._read_items(head.items, place, implied, depth)

    def _read_items(self, raw: Raw, place: str, implied: _Head, depth: int) -> None:
        if depth >= MAX_NESTED_LISTS:
            raise InputError(f"{place}: lists nested deeper than the limit of {MAX_NESTED_LISTS}")
        try:
            items = _items.decode(raw) or []
        except msgspec.DecodeError:
            raise InputError(f"{place}: items is not a list") from None
        for number, item in enumerate(items, 1 + (0 if depth else self._items_before)):
            self._read(item, f"{place}, item {number}", implied, depth + 1)

    def _add(self, source: SourceKind, raw: Raw, place: str) -> None:
        item = source.parser.object(raw)
        if not item.metadata.name:
            raise InputError(f"{place}: this {source.object_kind} has no metadata.name")
        if not source.reads(item.metadata.namespace, item.metadata.name):
            return
        self._present.add(source.kind)
        self._finder.add(source.kind, item)
        seen, key = self.seen[source.kind], source.key(item)
        revision = _revision(item)
        digest = hash(msgspec.json.encode(item, order="deterministic"))
        if key in seen:
            earlier, earlier_digest = seen[key]
            if revision is None or earlier is None or revision == earlier:
                if digest != earlier_digest:
                    self._warn(_AMBIGUOUS, f"{source.object_kind} {printable(key)} in {place}")
                revision = earlier if revision is None else revision
            elif revision < earlier:
                return
        seen[key] = revision, digest
        self._listings[source.kind].add([item])
        if self._progress and len(seen) % _PROGRESS_EVERY == 0:
            self._progress(source.kind, len(seen))


def _is_one_page(head: _Head) -> bool:
    try:
        return bool(msgspec.json.decode(head.metadata, type=_Paging).next_page)
    except msgspec.DecodeError:
        return False


def _refuse_failure(raw: Raw, place: str) -> None:
    try:
        answer = msgspec.json.decode(raw, type=_Failure)
    except msgspec.DecodeError:
        return
    if answer.status == "Failure":
        raise InputError(
            f"{place}: holds the API server's refusal, {excerpt(answer.reason)}, not objects"
        )
