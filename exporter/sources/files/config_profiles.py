"""The profiles of the config file."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
from msgspec import field

from exporter.core.model.errors import InputError
from exporter.core.model.placement import PodSelector
from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.model.selector import parse_selector
from exporter.core.model.settings import Profile, Settings
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import Like
from exporter.sources.files.manifests import read_release
from exporter.sources.formats.schema import (
    Closed,
    Count,
    FieldError,
    Flag,
    Int32,
    Name,
    Positive,
    convert,
)
from exporter.sources.formats.yaml_documents import Document
from exporter.sources.objects import wire
from exporter.sources.workloads import checks
from exporter.sources.workloads.profiles import plain_workload, profile_of

_POD_KEYS = ("requests", "gpus", "labels", "nodeSelector", "affinity", "topologySpreadConstraints")


class _Gpus(Closed):
    class_name: Name | None = None
    name: Name | None = None
    count: Positive | None = None

    def __post_init__(self) -> None:
        if bool(self.class_name) == bool(self.name):
            raise FieldError("needs either className or name, the name of a resource")
        if self.name:
            checks.check_resource(self.name, "name")


def check_namespace(name: str | None) -> None:
    """No quota or pod could be in such a namespace, so the slip would not show."""
    if name and not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", name):
        raise FieldError("must be lower-case letters, digits and hyphens", "namespace")


class _Like(Closed):
    namespace: Name
    selector: Name

    def __post_init__(self) -> None:
        check_namespace(self.namespace)


class ProfileEntry(Closed):
    name: Name
    namespace: Name | None = None
    manifest: Name | None = None
    like: _Like | None = None
    requests: checks.ResourceList = field(default_factory=checks.ResourceList)
    gpus: list[_Gpus] | None = None
    labels: dict[str, str | None] | None = None
    node_selector: Any = None  # these four are checked as a pod's
    tolerations: Any = None
    affinity: Any = None
    topology_spread_constraints: Any = None
    extended_resource_toleration: Flag | None = None
    priority: Int32 | None = None
    min_replicas: Count | None = None

    def __post_init__(self) -> None:
        check_namespace(self.namespace)


def to_profile(entry: ProfileEntry, place: Document, folder: Path, settings: Settings) -> Profile:
    checks.check(place, wire.PodSpec, skip=wire.AffinityTerm)
    profile = Profile(
        entry.name,
        extended_resource_toleration=bool(entry.extended_resource_toleration),
        min_replicas=None if entry.min_replicas is None else int(entry.min_replicas),
        priority=None if entry.priority is None else int(entry.priority),
    )
    if entry.like:
        _refuse_beside("like", place, "manifest", "namespace", *_POD_KEYS)
        selector = selector_of(place["like"]["selector"])
        profile = replace(profile, like=Like(entry.like.namespace, selector=selector))
    elif entry.manifest:
        _refuse_beside("manifest", place, *_POD_KEYS)
        try:
            path = str(folder.absolute() / entry.manifest)
            found = profile_of(read_release([path], entry.namespace or "", settings))
        except InputError as error:
            raise place["manifest"].error(str(error)) from None
        profile = replace(
            profile, workload=found.workload, records=found.records, objects=found.objects
        )
    else:
        return _described(profile, entry, place, settings)
    return replace(profile, tolerations=checks.decode_spec(place).tolerations)


def _refuse_beside(key: str, place: Document, *others: str) -> None:
    for other in others:
        if place[other].value is not None:
            raise place[other].error(f"does not go with {key}, which gives the whole pod")


def _described(
    profile: Profile, entry: ProfileEntry, place: Document, settings: Settings
) -> Profile:
    requests = entry.requests.as_scheduled()
    class_counts: Counter[str] = Counter()
    for each in entry.gpus or ():
        if each.class_name:
            class_counts[each.class_name] += each.count or 1
        elif each.name:
            requests[each.name] = EXACT.add(requests.get(each.name, ZERO), each.count or 1)
    unmodelled = []
    try:
        checks.check(place["affinity"], wire.Affinity)
    except InputError as error:
        # Earlier versions did not look inside these terms, and their configs must still load.
        cause = str(error).removeprefix(place.source.name).partition(": ")[2]
        unmodelled.append(Unmodelled.UNREADABLE_POD.of(f"({cause})"))
        affinity = {"nodeAffinity": place["affinity"]["nodeAffinity"].value}
        place = replace(place, value=place.value | {"affinity": affinity})
    labels = {key: value or "" for key, value in (entry.labels or {}).items()}
    metadata = wire.Metadata(namespace=entry.namespace or "", labels=labels)
    pod = wire.Pod(metadata, spec=msgspec.structs.replace(checks.decode_spec(place), priority=None))
    workload = plain_workload(entry.name, requests, pod, settings)
    return replace(
        profile,
        workload=replace(workload, unmodelled=tuple(unmodelled)),
        class_counts=dict(class_counts),
    )


def selector_of(found: Document) -> PodSelector:
    text = convert(found, Name)
    try:
        return parse_selector(text).expressions
    except InputError as error:
        raise found.error(str(error).removeprefix("--selector: ")) from None
