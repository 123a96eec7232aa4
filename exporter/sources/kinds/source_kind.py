"""All that is said of a watched kind. The chart's RBAC and a snapshot's content follow from it."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from typing import Any

from msgspec.structs import replace

from exporter.core.model.records import Kind, Record
from exporter.core.model.settings import Settings
from exporter.sources.objects import wire
from exporter.sources.objects.parsing import Parser
from exporter.sources.objects.truncation import truncate


def one_of(*keys: str) -> Callable[[str], bool]:
    return frozenset(keys).__contains__


@dataclass(frozen=True, eq=False)
class SourceKind:
    kind: Kind
    object_kind: str
    api_versions: tuple[str, ...]  # of one group, best first
    shape: type[wire.Object]  # the only fields that are decoded, of all those versions
    convert: Callable[[Any, Settings], Record | None]
    _: KW_ONLY
    gives: str  # for the table of permissions in docs/deploy.md
    switch: str = ""  # its key in the chart's rbac.optionalKinds, if not the kind's own name
    namespaced: bool = False
    admins_only: bool = False  # no tenant may write it, so it is kept whole at any size
    field_selector: str = ""
    only: tuple[str, str] | None = None  # the namespace and name of the one object that is read
    # The metadata that `convert` is given, and that a snapshot keeps.
    labels: bool = False
    owners: bool = False  # the controller alone
    annotations: Callable[[str], bool] = lambda key: False
    # Applied to each object as soon as it is decoded, and again when a snapshot is read.
    on_arrival: Callable[[Any], wire.Object] | None = None
    # Takes out what is private or of no use, and must leave the figures as they are.
    for_snapshot: Callable[[Any], wire.Object] = lambda item: item
    is_over: Callable[[Any], bool] = lambda item: False  # then a snapshot leaves it out
    # The record if `convert` fails. It must promise no room that the object may hold.
    fallback: Callable[[Any], Record] = lambda item: Record()

    @property
    def group(self) -> str:
        return wire.api_group(self.api_versions[0])

    @property
    def resource(self) -> str:
        """Its name in URLs and in RBAC."""
        return self.kind.value.partition(".")[0]

    @property
    def is_bounded(self) -> bool:
        """Whether a tenant may write it."""
        return self.namespaced and not (self.admins_only or self.only)

    @cached_property
    def parser(self) -> Parser[wire.Object]:
        """Every object comes in through it."""
        if not self.is_bounded:
            return Parser(self.shape)
        bound, first = partial(truncate, trim=self.in_snapshot), self.on_arrival
        return Parser(self.shape, (lambda item: bound(first(item))) if first else bound)

    def key(self, item: wire.Object) -> str:
        metadata = item.metadata
        if self.namespaced:
            return f"{metadata.namespace or 'default'}/{metadata.name}"
        return metadata.name

    def reads(self, namespace: str, name: str) -> bool:
        """A file may have other objects of the kind than the one that a watch would select."""
        return self.only in (None, (namespace, name))

    def to_record(self, item: wire.Object, settings: Settings) -> Record | None:
        """None for an object that counts in no figure."""
        if not item.metadata.name:
            return Record(invalid=("metadata.name",))
        try:
            # Pods are spared the copy, as they are most of the events.
            return self.convert(item if self.shape is wire.Pod else self._trimmed(item), settings)
        except Exception as error:  # any tenant writes objects, and none may stop us
            # The error's own text could quote the object.
            invalid = (f"the whole object ({type(error).__name__})",)
            return replace(self.fallback(item), invalid=invalid)

    def in_snapshot(self, item: wire.Object) -> wire.Object:
        return self.for_snapshot(self._trimmed(item))

    def _trimmed(self, item: wire.Object) -> wire.Object:
        metadata = item.metadata
        owners = metadata.owner_references if self.owners else ()
        kept = replace(
            metadata,
            labels=metadata.labels if self.labels else {},
            annotations={
                key: text for key, text in metadata.annotations.items() if self.annotations(key)
            },
            owner_references=tuple(each for each in owners if each.controller),
        )
        return replace(item, metadata=kept)
