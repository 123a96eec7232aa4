"""The list-and-watch loop, the same for every kind."""

import math
import random
import time
from dataclasses import dataclass
from time import monotonic

import anyio
import structlog

from exporter.core.model.health import Health, KindHealth
from exporter.sources.kinds import SourceKind
from exporter.sources.kube.backoff import Backoff
from exporter.sources.kube.client import Client, Collection, Query, refusal
from exporter.sources.kube.failures import ApiError, Reason
from exporter.sources.kube.lists import (
    cached_version,
    is_long,
    patiently,
    read_list,
    selector,
    stored_version,
)
from exporter.sources.kube.pauses import Pauses
from exporter.sources.kube.position import LONGEST_GAP, Position, is_before
from exporter.sources.kube.tasks import run_steps
from exporter.sources.kube.timing import Timing
from exporter.sources.objects.parsing import MalformedError, Status
from exporter.sources.store import InventoryStore

_EVENT_TYPES = {name.upper(): name for name in ("added", "modified", "deleted", "bookmark")}
# After these, events were lost, or the cluster was out of sight for who knows how long.
_CANNOT_RESUME = {
    Reason.EXPIRED,
    Reason.MALFORMED,
    Reason.REWOUND,
    Reason.SILENT,
    Reason.UNREACHABLE,
}
_CACHE_AHEAD = "the API server's cache is ahead of etcd: restart the API server"

log = structlog.get_logger()


@dataclass(frozen=True)
class Shared:
    """What all the watchers have in common."""

    client: Client
    store: InventoryStore
    lock: anyio.Lock  # held for every use of the store's inventory
    health: Health
    timing: Timing
    pauses: Pauses


class Watcher:
    def __init__(self, source: SourceKind, shared: Shared) -> None:
        self.answered = anyio.Event()  # listed, or found to be absent
        self._source = source
        self._shared = shared
        self._health = KindHealth()
        self._health.events.update(dict.fromkeys([*_EVENT_TYPES.values(), "error"], 0))
        self._health.restarts.update(dict.fromkeys(map(str, Reason), 0))
        self._backoff = Backoff(shared.timing.longest_wait)
        self._collection = Collection(source.api_versions[0], source.kind)
        self._position: Position | None = None  # None calls for a list
        self._failing_since: float | None = None
        self._lasted = False  # the last stream did not close at once
        self._pauses_seen = 0
        self._may_use_cache = source.kind.required  # for the first try: it speeds up the start
        self._cache_checked = False  # since the last list
        self._withheld_since: float | None = None
        self._logged: set[Reason] = set()  # since the last sound watch
        shared.health.kinds[source.kind] = self._health

    async def run(self) -> None:
        while True:
            try:
                position = await self._resume() or await self._list()
                if not self._cache_checked:
                    await self._check_cache(position.version)
                await self._watch(position)
            except ApiError as error:
                await self._recover(error)

    async def _list(self) -> Position:
        shared, source = self._shared, self._source
        self._pauses_seen = shared.pauses.count()
        listing = shared.store.listing(source)
        may_use_cache, self._may_use_cache = self._may_use_cache, False
        cached = may_use_cache and await is_long(shared.client, self._collection)
        listed = await read_list(shared.client, source, listing, cached=cached)
        owed = ""
        if cached:
            owed = await patiently(lambda: stored_version(shared.client, listed.collection))
        if is_before(owed, listed.version):
            raise ApiError(Reason.REWOUND, _CACHE_AHEAD)
        async with shared.lock:
            await run_steps(listing.commit_batch)
            if not self._health.synced:
                log.info("synced", kind=source.kind)
            self._health.synced = True
            shared.health.kinds[source.kind] = self._health
            self._succeed()
        self.answered.set()
        self._collection, self._cache_checked = listed.collection, False
        self._withheld_since = self._failing_since = None
        self._position = Position(listed.version, monotonic(), shared.timing.longest_lag, owed)
        return self._position

    async def _check_cache(self, listed: str) -> None:
        """An API server that outlives a restore would replay the undone changes to a watch."""
        client = self._shared.client
        cached = await cached_version(client, self._collection)
        if is_before(listed, cached) and is_before(
            await stored_version(client, self._collection), cached
        ):
            raise ApiError(Reason.REWOUND, _CACHE_AHEAD)
        self._cache_checked = True

    async def _watch(self, position: Position) -> None:
        """Returns when the server ends the stream in good order."""
        timing = self._shared.timing
        longest = timing.proof if position.unproven else timing.watch
        seconds = math.ceil(longest * random.uniform(0.8, 1))
        query: Query = {
            "resourceVersion": position.version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": seconds,
            **selector(self._source),
        }
        self._lasted = False
        async with self._shared.client.watch(
            self._collection, query, silence=seconds + timing.slack
        ) as stream:
            opened_at = monotonic()
            try:
                async for lines in stream:
                    async with self._shared.lock:
                        for line in filter(None, lines):
                            self._apply(line, position)
                    self._succeed()
            finally:
                self._lasted = monotonic() - opened_at >= min(seconds / 2, 10)
                if self._lasted:
                    self._backoff.reset()
        if not self._lasted:
            raise ApiError(Reason.CLOSED, f"the watch of {self._collection} was closed early")
        self._health.restarts[Reason.TIMEOUT] += 1
        if self._logged:
            self._logged.clear()
            log.info("watch recovered", kind=self._source.kind)

    def _apply(self, line: bytearray, position: Position) -> None:
        source, store = self._source, self._shared.store
        try:
            event = source.parser.event(line)
        except MalformedError:
            message = f"the watch of {self._collection} sent something that is not an event"
            raise ApiError(Reason.MALFORMED, message) from None
        if isinstance(event, Status):
            self._health.events["error"] += 1
            raise refusal(event, "watch", self._collection)
        if event.type in ("ADDED", "MODIFIED"):
            store.put(source, event.object)
        elif event.type == "DELETED":
            store.delete(source, event.object)
        elif event.type != "BOOKMARK":
            return
        self._health.events[_EVENT_TYPES[event.type]] += 1
        position.version = event.object.metadata.resource_version or position.version

    async def _resume(self) -> Position | None:
        """The position to watch from, unless there is none or it is in doubt."""
        if not self._position:
            return None
        shared = self._shared
        stored = await stored_version(shared.client, self._collection)
        now = monotonic()
        outage = now - (self._failing_since or now)
        self._withheld_since = self._failing_since = None
        doubt = self._position.doubt(stored, now)
        if self._position.unproven and self._lasted:
            doubt = doubt or Reason.BEHIND
        if doubt is Reason.BEHIND:  # what passed for success since then was none
            self._health.last_success = time.time() - (now - self._position.current_at)
        # A store restored meanwhile may have passed our revision again, with other changes.
        if outage > LONGEST_GAP or shared.pauses.count() > self._pauses_seen:
            doubt = doubt or Reason.INTERRUPTED
        if doubt:
            self._position = None
            self._health.restarts[doubt] += 1
            report = log.warning if doubt is Reason.REWOUND else log.debug
            report("listing again", kind=self._source.kind, reason=doubt)
        elif self._lasted:
            self._succeed()
        return self._position

    def _succeed(self) -> None:
        self._health.last_success = time.time()
        self._health.error = ""

    async def _recover(self, error: ApiError) -> None:
        kind = self._source.kind
        if error.reason in _CANNOT_RESUME or error.withheld:
            self._position = None
        if error.withheld and not kind.required and self._stays_withheld():
            await self._do_without(error)
            return
        if error.reason is not Reason.THROTTLED:  # a server that is merely busy needs no more lists
            self._failing_since = self._failing_since or monotonic()
        self._health.error = str(error)
        self._health.restarts[error.reason] += 1
        report = log.debug if error.reason in self._logged else log.warning
        report("watch failed, retrying", kind=kind, reason=error.reason, cause=str(error))
        self._logged.add(error.reason)
        await self._backoff.wait(error.retry_after)

    def _stays_withheld(self) -> bool:
        """An API server that is starting denies for a moment what it goes on to serve."""
        self._withheld_since = self._withheld_since or monotonic()
        return not self._health.synced or monotonic() - self._withheld_since > LONGEST_GAP

    async def _do_without(self, error: ApiError) -> None:
        shared, source = self._shared, self._source
        if self._health.synced or not self.answered.is_set():
            log.info("optional kind left out", kind=source.kind, cause=str(error))
        async with shared.lock:
            if self._health.synced:
                await run_steps(shared.store.forget(source).commit_batch)
            self._health.synced = False
            shared.health.kinds.pop(source.kind, None)
        self.answered.set()
        self._backoff.reset()
        await anyio.sleep(shared.timing.longest_wait)
