"""Reads manifests, however many, as one input."""

import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from exporter.core.model.errors import InputError, excerpt
from exporter.core.model.printable import NAMES_SHOWN, printable, some_of
from exporter.core.model.records import Kind, Record
from exporter.core.model.settings import Settings
from exporter.core.model.workloads import AppliedObject, Release, Workload
from exporter.garbage import collecting_seldom
from exporter.sources.files.misspelt_kinds import refuse_misspelt_kind
from exporter.sources.formats.folders import files_of
from exporter.sources.formats.reading import Text, read_text
from exporter.sources.formats.schema import Name, convert
from exporter.sources.formats.yaml_documents import MAX_DOCUMENT_BYTES, Document
from exporter.sources.formats.yaml_manifests import all_documents
from exporter.sources.kinds import SourceKind, source_of
from exporter.sources.objects.wire import api_group
from exporter.sources.workloads import apps, checks, replica_labels
from exporter.sources.workloads.applied_objects import applied_object
from exporter.sources.workloads.derived import derived, entries
from exporter.sources.workloads.hooks import Hook, hook_of, needed_objects
from exporter.sources.workloads.kinds import WorkloadKind, kind_of
from exporter.sources.workloads.manifest import Manifest, text

MAX_POD_SETS = 10_000


@collecting_seldom()
def read_release(
    paths: Sequence[str] | bytes,
    namespace: str,
    settings: Settings,
    checkpoint: Callable[[], None] = lambda: None,
    for_dry_run: bool = False,
) -> Release:
    """Bytes are a request's body. `namespace` is for the objects that name none."""
    reading = _Reading(namespace, settings, for_dry_run)
    for source in manifest_texts(paths):
        reading.sources.append(source.name)
        for document in all_documents(dataclasses.replace(source, checkpoint=checkpoint)):
            reading.add(document)
            del document  # before the next is built
    return reading.release()


def namespace_problem(name: str) -> str:
    if re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", name):
        return ""
    return f"{excerpt(name)} is no namespace's name: use up to 63 of a-z, 0-9 and -"


def manifest_texts(paths: Sequence[str] | bytes) -> Iterator[Text]:
    if isinstance(paths, bytes):
        yield read_text(paths, MAX_DOCUMENT_BYTES)
        return
    for path in dict.fromkeys(paths):
        for file in files_of(path, passed_over=lambda other: None):
            yield read_text(file, MAX_DOCUMENT_BYTES)


class _Reading:
    def __init__(self, namespace: str, settings: Settings, for_dry_run: bool) -> None:
        self._for_dry_run = for_dry_run
        self._objects: dict[object, AppliedObject] = {}
        self.sources: list[str] = []
        self._namespace = namespace
        self._settings = settings
        # Of two with one name the last counts, as when they are applied in turn.
        self._workloads: dict[object, list[Workload]] = {}
        self._hooks: list[Workload] = []
        self._referring: dict[object, Manifest] = {}  # Rollouts with a workloadRef
        self._deployments: dict[tuple[str, str], dict[str, Document]] = {}  # what those take
        self._records: dict[Kind, dict[str, Record]] = {}
        self._early_records: dict[Kind, dict[str, Record]] = {}
        self._made: dict[tuple[str, str, str], Hook] = {}  # when each other object is
        self._early: dict[object, tuple[Hook, list[tuple[str, str]]]] = {}  # and what each needs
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
        refuse_misspelt_kind(found, version, kind)
        metadata = found["metadata"]
        name = text(metadata["name"])
        shown = name or text(metadata["generateName"]) or "unnamed"
        namespace = text(metadata["namespace"]) or self._namespace
        group = api_group(version)
        key = (group, kind, namespace, name) if name else object()
        if hook_of(found).in_release:
            self._objects[key] = applied_object(found, group, kind, namespace, shown)
        if row := kind_of(version, kind, found.value, self._settings):
            if text(metadata["namespace"]) and (problem := namespace_problem(namespace)):
                raise metadata["namespace"].error(problem)
            manifest = Manifest(
                found, kind, namespace, shown, self._settings, for_dry_run=self._for_dry_run
            )
            self._add_workloads(key, row, manifest)
            return
        if len(self._others) <= NAMES_SHOWN:
            self._others.append(f"{kind}/{shown}")
        if not (hook := hook_of(found)).in_release:
            return
        self._made[namespace, kind, name] = hook
        source = source_of(version, kind)
        if name and source and source.kind is not Kind.NODES and source.reads(namespace, name):
            self._add_record(source, found, namespace, hook)

    def _add_workloads(self, key: object, row: WorkloadKind, found: Manifest) -> None:
        workloads = []
        for each in row.workloads(found):
            self._pod_sets += len(each.pod_sets) or 1
            if self._pod_sets > MAX_POD_SETS:
                raise found.document.error(
                    f"the input has more pod templates than the limit of {MAX_POD_SETS}"
                )
            workloads.append(each)
        for claim in row.claims(found):
            self.add(claim)
        if not (hook := hook_of(found.document)).in_release:
            self._hooks += workloads
            return
        self._early.pop(key, None)
        if hook.events and found.kind in ("Job", "Pod"):  # Helm waits for no other kind
            workloads = [dataclasses.replace(each, hooks=hook.events) for each in workloads]
            if hook.is_early:
                spec = found.spec if found.kind == "Pod" else found.spec["template"]["spec"]
                self._early[key] = hook, list(needed_objects(spec))
        elif isinstance(key, tuple) and found.kind != "Pod":
            value = found.document.value
            workloads = [
                each if each.digest else dataclasses.replace(each, manifest=value)
                for each in workloads
            ]
        self._workloads[key] = workloads
        self._referring.pop(key, None)
        if row.read is apps.rollout and found.spec["workloadRef"].value:
            self._referring[key] = found
        elif row.read is apps.deployment:
            # Without their YAML nodes, which are large. They have been checked.
            self._deployments[found.namespace, found.name] = {
                name: Document(each.value, each.source)
                for name, each in entries(found.spec, "template", "selector").items()
            }

    def _add_record(self, source: SourceKind, found: Document, namespace: str, hook: Hook) -> None:
        # The API server ignores what an exported object says of its state.
        stated = {key: each for key, each in entries(found).items() if key != "status"}
        item = checks.decode(derived(found, stated), source.shape)
        metadata = replace(
            item.metadata, namespace=namespace, resource_version="", deletion_timestamp=None
        )
        item = replace(item, metadata=metadata)
        record = source.to_record(item, self._settings)
        if record is None:
            return
        if record.invalid:
            raise found.error(
                f"this {source.object_kind} has no valid {printable(record.invalid[0][:200])}"
            )
        self._records.setdefault(source.kind, {})[source.key(item)] = record
        if hook.is_early:
            self._early_records.setdefault(source.kind, {})[source.key(item)] = record

    def release(self) -> Release:
        for key, found in self._referring.items():
            name = text(found.spec["workloadRef"]["name"])
            if taken := self._deployments.get((found.namespace, name)):
                spec = (
                    taken
                    | entries(found.spec)
                    | {"template": taken["template"], "workloadRef": None}
                )
                document = derived(found.document, entries(found.document) | {"spec": spec})
                self._workloads[key] = [apps.rollout(dataclasses.replace(found, document=document))]
        for key, (hook, needs) in self._early.items():
            self._workloads[key] = [self._with_needs(w, hook, needs) for w in self._workloads[key]]
        # A test hook is no part of a release, but may be asked about by itself.
        given = [each for made in self._workloads.values() for each in made] or self._hooks
        workloads = tuple(replica_labels.resolved(given))
        source = some_of(self.sources) or "the folder"
        if not (workloads or self._others):
            raise InputError(f"{source} holds no Kubernetes object")
        return Release(
            workloads,
            self._records,
            source,
            self._early_records,
            tuple(self._others),
            tuple(self._objects.values()),
        )

    def _with_needs(self, job: Workload, hook: Hook, needs: list[tuple[str, str]]) -> Workload:
        made = {each: self._made.get((job.namespace, *each)) for each in needs}
        later = tuple(each for each, when in made.items() if when and when.follows(hook))
        return dataclasses.replace(job, made_later=later)
