"""Where sources put the objects that they read."""

from collections.abc import Iterable
from typing import Protocol

from exporter.core.inventory.inventory import Inventory, Relist
from exporter.core.model.gaps import Gaps
from exporter.core.model.records import Kind, PodField
from exporter.sources.kinds import SourceKind
from exporter.sources.objects import wire


class Listing(Protocol):
    """One kind's whole content, gathered aside. Dropping it uncommitted changes nothing."""

    def add(self, items: Iterable[wire.Object]) -> None: ...

    def commit(self) -> None: ...


class Store(Protocol):
    """A kind is unknown until a listing of it is committed, even an empty one."""

    def listing(self, source: SourceKind) -> Listing: ...

    def set_server_version(self, git_version: str) -> None: ...

    def set_gaps(
        self, absent: frozenset[Kind], unread_fields: frozenset[PodField], gaps: Gaps
    ) -> None:
        """What files left out: whole kinds, parts of pods, and some objects."""

    def set_unread(self, kinds: frozenset[Kind]) -> None:
        """These may have objects that we cannot see. Any other unlisted kind is not installed."""


class InventoryStore:
    """Decodes wire objects into an inventory's records."""

    def __init__(self, inventory: Inventory) -> None:
        self.inventory = inventory

    def listing(self, source: SourceKind) -> "InventoryListing":
        return InventoryListing(self.inventory, source, listed=True)

    def set_server_version(self, git_version: str) -> None:
        self.inventory.set_server_version(git_version)

    def set_gaps(
        self, absent: frozenset[Kind], unread_fields: frozenset[PodField], gaps: Gaps
    ) -> None:
        self.inventory.absent, self.inventory.unread_fields = absent, unread_fields
        self.inventory.gaps = gaps

    def set_unread(self, kinds: frozenset[Kind]) -> None:
        self.inventory.set_unread(kinds)

    def put(self, source: SourceKind, item: wire.Object) -> None:
        record = source.to_record(item, self.inventory.settings)
        self.inventory.put(source.kind, source.key(item), record)

    def delete(self, source: SourceKind, item: wire.Object) -> None:
        self.inventory.put(source.kind, source.key(item), None)

    def forget(self, source: SourceKind) -> "InventoryListing":
        """Once committed, it makes an optional kind unknown again."""
        return InventoryListing(self.inventory, source, listed=False)


class InventoryListing:
    def __init__(self, inventory: Inventory, source: SourceKind, *, listed: bool) -> None:
        self._source = source
        self._settings = inventory.settings
        self._relist = Relist(inventory, source.kind, listed=listed)
        self.commit_batch = self._relist.commit_batch

    def add(self, items: Iterable[wire.Object]) -> None:
        source, settings = self._source, self._settings
        for item in items:
            self._relist.add(source.key(item), source.to_record(item, settings))

    def commit(self) -> None:
        while self.commit_batch():
            pass
