"""The list-and-watch loop, the same for every kind."""

import asyncio
import math
import random
import time
from dataclasses import dataclass, field
from enum import Enum, auto
from time import monotonic

import anyio
import structlog

from exporter.core.model.health import Health, KindHealth
from exporter.sources.kinds import SourceKind
from exporter.sources.kube.client import Client, Query, status_error
from exporter.sources.kube.consistency import MAX_GAP, LastSync, SuspendDetector
from exporter.sources.kube.failures import DENIED, ApiError, Reason, retrying
from exporter.sources.kube.lists import (
    ANY_VERSION,
    check_cache,
    collection_of,
    etcd_version,
    is_long,
    probe,
    read_list,
    selector,
)
from exporter.sources.kube.tasks import run_steps
from exporter.sources.kube.timing import Timing
from exporter.sources.objects.parsing import MalformedError, Status
from exporter.sources.store import InventoryStore

_EVENT_TYPES = {name.upper(): name for name in ("added", "modified", "deleted", "bookmark")}
# After these, events were lost, or the cluster was out of sight for who knows how long.
_RELIST = DENIED | {
    Reason.EXPIRED,
    Reason.MALFORMED,
    Reason.REWOUND,
    Reason.SILENT,
    Reason.UNREACHABLE,
}

log = structlog.get_logger()


class State(Enum):
    """What a reflector does next."""

    START = auto()  # list, from the watch cache if that saves time
    LIST = auto()
    CHECK_CACHE = auto()  # which serves the watch, and must not be ahead of etcd
    WATCH = auto()
    RESUME = auto()  # compare with etcd, after a watch that ended early
    RENEW = auto()  # compare with etcd, after a watch that lasted: this confirms the kind


@dataclass(frozen=True)
class Shared:
    """What all the reflectors have in common."""

    client: Client
    store: InventoryStore
    lock: anyio.Lock  # held for every use of the store's inventory
    health: Health
    timing: Timing
    suspends: SuspendDetector = field(default_factory=SuspendDetector)
    relisting: asyncio.Event = field(default_factory=asyncio.Event)  # nodes or pods


class Reflector:
    def __init__(self, source: SourceKind, shared: Shared) -> None:
        self.answered = anyio.Event()  # listed, or found to be absent
        self._source = source
        self._shared = shared
        self._state = State.START
        self._collection = collection_of(source)
        self._last_sync = LastSync("", 0, 0)
        self._suspends_at_list = 0
        self._failing_since: dict[Reason, float] = {}
        self._logged: set[Reason] = set()  # since the last sound watch
        self._health = shared.health.kinds[source.kind] = KindHealth()
        self._health.events.update(dict.fromkeys([*_EVENT_TYPES.values(), "error"], 0))
        self._health.restarts.update(dict.fromkeys(map(str, Reason), 0))
        self._set_unread(f"cannot list {source.kind}: no answer yet")

    async def run(self) -> None:
        while True:
            await retrying(set(Reason), self._shared.timing.max_backoff)(self._run_until_settled)

    async def _run_until_settled(self) -> None:
        """Returns, and so resets the backoff, when a watch has lasted or the kind is absent."""
        try:
            if self._state in (State.RESUME, State.RENEW):
                await self._compare_with_etcd()
            if self._state in (State.START, State.LIST):
                await self._list()
            if self._state is State.CHECK_CACHE:
                await check_cache(self._shared.client, self._collection, self._last_sync.version)
                if self._failing_since:
                    return await self._compare_with_etcd()
            await self._watch()
        except ApiError as error:
            lasted = self._state is State.RENEW and not self._failing_since
            if error.reason in _RELIST:
                self._state = State.LIST
            since = self._failing_since.setdefault(error.reason, monotonic())
            # An API server that is starting denies for a moment what it goes on to serve.
            persists = not self._health.synced or monotonic() - since > MAX_GAP
            if error.reason in DENIED and persists and not self._source.kind.required:
                return await self._leave_out(error)
            self._report(error)
            if self._is_out_of_sight():
                async with self._shared.lock:
                    self._set_unread(str(error))
            if not lasted or error.retry_after:
                raise

    async def _list(self) -> None:
        shared, source = self._shared, self._source
        self._suspends_at_list = shared.suspends.count()
        listing = shared.store.listing(source)
        starting, self._state = self._state is State.START, State.LIST
        if source.kind.required and not starting:
            shared.relisting.set()
        cached = starting and await self._is_long()
        listed = await read_list(
            shared.client, source, listing, from_cache=ANY_VERSION if cached else ""
        )
        async with shared.lock:
            await run_steps(listing.commit_batch)
            if not self._health.synced:
                log.info("synced", kind=source.kind)
            self._health.synced = True
            shared.health.kinds[source.kind] = self._health
            self._confirm()
        self.answered.set()
        self._failing_since.clear()
        self._collection, self._state = listed.collection, State.CHECK_CACHE
        max_lag = shared.timing.max_lag
        self._last_sync = LastSync(listed.version, monotonic(), max_lag, listed.etcd_version)

    async def _is_long(self) -> bool:
        try:
            return is_long(await probe(self._shared.client, self._collection))
        except ApiError as error:
            if error.reason in DENIED:  # the list finds out why, or an older version
                return False
            raise

    async def _watch(self) -> None:
        shared, timing = self._shared, self._shared.timing
        longest = timing.catch_up if self._last_sync.catching_up else timing.watch
        seconds = math.ceil(longest * random.uniform(0.8, 1))
        query: Query = {
            "resourceVersion": self._last_sync.version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": seconds,
            **selector(self._source),
        }
        self._state = State.RESUME
        async with shared.client.watch(self._collection, query, seconds + timing.slack) as stream:
            opened_at = monotonic()
            try:
                # Only between two watches do we compare with etcd, so each one has to end.
                with anyio.move_on_after(2 * seconds + timing.slack) as deadline:
                    async for lines in stream:
                        async with shared.lock:
                            for line in filter(None, lines):
                                self._apply(line)
                            self._confirm()
            finally:
                if monotonic() - opened_at >= min(seconds / 2, 10):
                    self._state = State.RENEW
        if deadline.cancelled_caught:
            raise ApiError(Reason.SILENT, f"the watch of {self._collection} did not end on time")
        if self._state is not State.RENEW:
            raise ApiError(Reason.CLOSED, f"the watch of {self._collection} was closed early")
        self._health.restarts[Reason.TIMEOUT] += 1
        if self._logged:
            self._logged.clear()
            log.info("watch recovered", kind=self._source.kind)

    def _apply(self, line: bytearray) -> None:
        source, store = self._source, self._shared.store
        try:
            event = source.parser.event(line)
        except MalformedError:
            message = f"the watch of {self._collection} sent something that is not an event"
            raise ApiError(Reason.MALFORMED, message) from None
        if isinstance(event, Status):
            self._health.events["error"] += 1
            raise status_error(event, f"watch {self._collection}")
        if event.type in ("ADDED", "MODIFIED"):
            store.put(source, event.object)
        elif event.type == "DELETED":
            store.delete(source, event.object)
        elif event.type != "BOOKMARK":
            return
        self._health.events[_EVENT_TYPES[event.type]] += 1
        self._last_sync.version = event.object.metadata.resource_version or self._last_sync.version

    async def _compare_with_etcd(self) -> None:
        in_etcd = await etcd_version(self._shared.client, self._collection)
        now, last_sync = monotonic(), self._last_sync
        self._failing_since.pop(Reason.THROTTLED, None)  # a busy server needs no more lists
        outage = now - min(self._failing_since.values(), default=now)
        self._failing_since.clear()
        reason = last_sync.relist_reason(in_etcd, now)
        if last_sync.catching_up and self._state is State.RENEW:
            reason = reason or Reason.BEHIND
        if reason is Reason.BEHIND:  # what passed for success since then was none
            self._health.last_success = time.time() - (now - last_sync.current_at)
        # An etcd restored meanwhile may have passed our version again, with other changes.
        if outage > MAX_GAP or self._shared.suspends.count() > self._suspends_at_list:
            reason = reason or Reason.INTERRUPTED
        if reason:
            self._health.restarts[reason] += 1
            report = log.warning if reason is Reason.REWOUND else log.debug
            report("listing again", kind=self._source.kind, reason=reason)
        elif self._state is State.RENEW:
            async with self._shared.lock:
                self._confirm()
        self._state = State.LIST if reason else State.WATCH

    def _confirm(self) -> None:
        self._health.last_success = time.time()
        self._health.error = ""
        health, kind = self._shared.health, self._source.kind
        if kind in health.unread or kind in health.forbidden:
            health.set_forbidden(kind, False)
            self._set_unread(None)

    def _is_out_of_sight(self) -> bool:
        if self._health.synced:
            return time.time() - (self._health.last_success or 0) > self._shared.timing.stale_after
        # A kind that was not installed may be by now, but a short failure does not suggest it.
        return (
            not self.answered.is_set() or monotonic() - min(self._failing_since.values()) > MAX_GAP
        )

    def _set_unread(self, why: str | None) -> None:
        if not self._source.kind.required:
            self._shared.health.set_unread(self._source.kind, why)
            self._shared.store.set_unread(frozenset(self._shared.health.unread))

    def _report(self, error: ApiError) -> None:
        kind, reason = self._source.kind, error.reason
        self._health.error = str(error)
        self._health.restarts[reason] += 1
        if reason is Reason.FORBIDDEN:
            self._shared.health.set_forbidden(kind, True)
        report = log.debug if reason in self._logged else log.warning
        report("watch failed, retrying", kind=kind, reason=reason, cause=str(error))
        self._logged.add(reason)

    async def _leave_out(self, error: ApiError) -> None:
        shared, source = self._shared, self._source
        forbidden = error.reason is Reason.FORBIDDEN
        changed = forbidden != (source.kind in shared.health.forbidden)
        if changed or source.kind in shared.health.kinds:
            report = log.warning if forbidden else log.info
            report("optional kind left out", kind=source.kind, cause=str(error))
        async with shared.lock:
            if self._health.synced:
                await run_steps(shared.store.forget(source).commit_batch)
            self._health.synced = False
            shared.health.kinds.pop(source.kind, None)
            shared.health.set_forbidden(source.kind, forbidden)
            self._set_unread(str(error) if forbidden else None)
        self._failing_since.clear()
        self.answered.set()
        await anyio.sleep(shared.timing.max_backoff)
