"""A live cluster: read once, or followed."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import anyio

from exporter.core.model.errors import ClusterError
from exporter.core.model.health import Health, KindHealth
from exporter.core.model.records import Kind
from exporter.sources.kinds import KINDS, SourceKind
from exporter.sources.kube.backoff import Backoff
from exporter.sources.kube.client import Client
from exporter.sources.kube.credentials import Credentials
from exporter.sources.kube.failures import ApiError, Reason
from exporter.sources.kube.kubeconfig import find_access
from exporter.sources.kube.lists import read_list
from exporter.sources.kube.pauses import Pauses
from exporter.sources.kube.route import Route
from exporter.sources.kube.tasks import run_steps, task_group
from exporter.sources.kube.timing import Timing
from exporter.sources.kube.watcher import Shared, Watcher
from exporter.sources.store import InventoryStore, Listing, Store

_ONE_SHOT_PATIENCE = 10
_ONE_SHOT_ATTEMPTS = 6
_OPTIONAL_GRACE = 5


class Cluster:
    def __init__(self, kubeconfig: Path | None, context: str | None) -> None:
        self._access = find_access(kubeconfig, context)
        # Naming the context keeps a later `kubectl config use-context` from switching clusters.
        self._reread = partial(find_access, kubeconfig, self._access.context)
        self._route = Route(self._access.server)

    async def read_once(
        self, store: Store, progress: Callable[[Kind, int], None] | None = None
    ) -> Health:
        """Lists every kind into `store`, or raises ClusterError."""
        health = Health(ready=True)
        failures: list[ApiError] = []

        async def read(source: SourceKind) -> None:
            counted = partial(progress, source.kind) if progress else None
            if listing := await _list_with_retries(client, source, store, counted, failures):
                listing.commit()
                health.kinds[source.kind] = KindHealth(synced=True, last_success=time.time())

        async def give_up_without_progress() -> None:
            progress_at = None
            while progress_at != client.last_progress:
                progress_at = client.last_progress
                await anyio.sleep(max(0, progress_at + _ONE_SHOT_PATIENCE + 1 - time.monotonic()))
            silence = ClusterError(f"cannot reach the API server at {self._route}: no answer")
            raise failures[-1] if failures else silence

        credentials = Credentials(self._access, self._reread, _ONE_SHOT_PATIENCE)
        await credentials.current()  # a login at the terminal does not count against the server
        async with (
            Client(self._route, credentials, _ONE_SHOT_PATIENCE) as client,
            task_group() as watchdog,
        ):
            watchdog.start_soon(give_up_without_progress)
            async with task_group() as readers:
                for source in KINDS.values():
                    readers.start_soon(read, source)
            watchdog.cancel_scope.cancel()
        return health

    async def follow(
        self,
        store: InventoryStore,
        lock: anyio.Lock,
        health: Health,
        timing: Timing,
        on_synced: Callable[[], None],
    ) -> None:
        """Keeps `store` and `health` current until cancelled. Calls `on_synced` once, locked."""
        credentials = Credentials(self._access, self._reread, timing.patience)
        async with (
            Client(self._route, credentials, timing.patience) as client,
            task_group() as tasks,
        ):
            shared = Shared(client, store, lock, health, timing, Pauses())
            watchers = {kind: Watcher(source, shared) for kind, source in KINDS.items()}
            tasks.start_soon(shared.pauses.run)
            for watcher in watchers.values():
                tasks.start_soon(watcher.run)

            for kind, watcher in watchers.items():
                if kind.required:
                    await watcher.answered.wait()
            with anyio.move_on_after(_OPTIONAL_GRACE):
                for watcher in watchers.values():
                    await watcher.answered.wait()
            async with lock:
                await run_steps(store.inventory.refresh_batch)
                on_synced()


async def _list_with_retries(
    client: Client,
    source: SourceKind,
    store: Store,
    progress: Callable[[int], None] | None,
    failures: list[ApiError],
) -> Listing | None:
    """None for an optional kind that is withheld. Errors that it retries go into `failures`."""
    backoff = Backoff(longest=2)
    attempts_left = _ONE_SHOT_ATTEMPTS
    while True:
        listing = store.listing(source)
        try:
            await read_list(client, source, listing, progress)
        except ApiError as error:
            if error.withheld and not source.kind.required:
                return None
            attempts_left -= 1
            if not attempts_left or not (error.transient or error.reason is Reason.EXPIRED):
                raise
            failures.append(error)
            await backoff.wait(error.retry_after)
        else:
            return listing
