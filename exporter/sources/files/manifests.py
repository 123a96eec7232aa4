"""Reads manifests, however many, as one input."""

import dataclasses
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from exporter.core.model.errors import InputError
from exporter.core.model.printable import NAMES_SHOWN, printable, some_of
from exporter.core.model.records import Kind, Record
from exporter.core.model.settings import Settings
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import Release, Workload
from exporter.sources.formats.folders import files_of
from exporter.sources.formats.reading import Text, read_text
from exporter.sources.formats.schema import Name, convert
from exporter.sources.formats.yaml_documents import MAX_DOCUMENT_BYTES, Document, all_documents
from exporter.sources.kinds import SourceKind, source_of
from exporter.sources.objects.wire import api_group
from exporter.sources.workloads import checks
from exporter.sources.workloads.kinds import reader_of
from exporter.sources.workloads.manifest import Manifest, annotation, text

MAX_POD_SETS = 10_000
_RELEASE_HOOKS = {"pre-install", "post-install", "pre-upgrade", "post-upgrade"}


def read_release(paths: Sequence[str] | bytes, namespace: str, settings: Settings) -> Release:
    """Bytes are a request's body. `namespace` is for the objects that name none."""
    reading = _Reading(namespace, settings)
    for source in manifest_texts(paths):
        reading.sources.append(source.name)
        for document in all_documents(source):
            reading.add(document)
            del document  # before the next is built
    return reading.release()


def manifest_texts(paths: Sequence[str] | bytes) -> Iterator[Text]:
    if isinstance(paths, bytes):
        yield read_text(paths, MAX_DOCUMENT_BYTES)
        return
    for path in dict.fromkeys(paths):
        for file in files_of(path, passed_over=lambda other: None):
            yield read_text(file, MAX_DOCUMENT_BYTES)


class _Reading:
    def __init__(self, namespace: str, settings: Settings) -> None:
        self.sources: list[str] = []
        self._namespace = namespace
        self._settings = settings
        # Of two with one name the last counts, as when they are applied in turn.
        self._workloads: dict[object, Workload] = {}
        self._hooks: list[Workload] = []
        self._referenced: dict[object, tuple[str, str, str, str]] = {}  # by the Rollout's key
        self._records: dict[Kind, dict[str, Record]] = {}
        self._others: list[str] = []
        self._pod_sets = 0

    def add(self, found: Document, list_version: str = "", list_kind: str = "") -> None:
        """A typed list gives its items their version and kind."""
        if isinstance(found.value, list):
            for item in found:
                self.add(item, list_version, list_kind)
            return
        if not isinstance(found.value, dict):
            raise found.error("expected a Kubernetes object, with a kind")
        version = text(found["apiVersion"]) or list_version
        kind = convert(found["kind"], Name) if found["kind"].value or not list_kind else list_kind
        if kind.endswith("List") and isinstance(found["items"].value, list):
            item_kind = kind.removesuffix("List")
            self.add(found["items"], version if item_kind else "", item_kind)
            return
        metadata = found["metadata"]
        name = text(metadata["name"])
        shown = name or text(metadata["generateName"]) or "unnamed"
        namespace = text(metadata["namespace"]) or self._namespace
        if read := reader_of(version, kind, found.value):
            key = (api_group(version), kind, namespace, name) if name else object()
            self._add_workload(
                key, read(Manifest(found, kind, namespace, shown, self._settings)), found
            )
            return
        if len(self._others) <= NAMES_SHOWN:
            self._others.append(f"{kind}/{shown}")
        source = source_of(version, kind)
        if name and source and source.kind is not Kind.NODES and source.reads(namespace, name):
            self._add_record(source, found, namespace)

    def _add_workload(self, key: object, workload: Workload, found: Document) -> None:
        self._pod_sets += len(workload.pod_sets) or 1
        if self._pod_sets > MAX_POD_SETS:
            raise found.error(f"the input has more pod templates than the limit of {MAX_POD_SETS}")
        hooks = {each.strip() for each in annotation(found, "helm.sh/hook").split(",")} - {""}
        if hooks and hooks.isdisjoint(_RELEASE_HOOKS):
            self._hooks.append(workload)
            return
        if hooks and workload.kind in ("Job", "Pod"):  # Helm waits for no other kind
            when = frozenset(each.partition("-")[0] for each in hooks & _RELEASE_HOOKS)
            workload = dataclasses.replace(workload, hooks=when)
        self._workloads[key] = workload
        if workload.kind == "Rollout" and (name := text(found["spec"]["workloadRef"]["name"])):
            self._referenced[key] = "apps", "Deployment", workload.namespace, name

    def _add_record(self, source: SourceKind, found: Document, namespace: str) -> None:
        item = checks.decode(found, source.shape)
        item = replace(item, metadata=replace(item.metadata, namespace=namespace))
        record = source.to_record(item, self._settings)
        if record is None:
            return
        if record.invalid:
            raise found.error(
                f"this {source.object_kind} has no valid {printable(record.invalid[0][:200])}"
            )
        self._records.setdefault(source.kind, {})[source.key(item)] = record

    def release(self) -> Release:
        for key, reference in self._referenced.items():
            if deployment := self._workloads.get(reference):
                rollout = self._workloads[key]
                self._workloads[key] = dataclasses.replace(
                    rollout,
                    pod_sets=deployment.pod_sets,
                    selector=deployment.selector,
                    unmodelled=tuple(c for c in rollout.unmodelled if c != Unmodelled.NO_TEMPLATE),
                )
        # A test hook is no part of a release, but may be asked about by itself.
        workloads = tuple(self._workloads.values() or self._hooks)
        source = some_of(self.sources) or "the folder"
        if not (workloads or self._others):
            raise InputError(f"{source} holds no Kubernetes object")
        return Release(workloads, self._records, source, tuple(self._others))
