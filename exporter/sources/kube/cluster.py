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
from exporter.sources.kube.client import Client
from exporter.sources.kube.credentials import Credentials
from exporter.sources.kube.failures import DENIED, TRANSIENT, ApiError, Reason, retrying
from exporter.sources.kube.kubeconfig import find_access
from exporter.sources.kube.lists import read_list
from exporter.sources.kube.reflector import Reflector, Shared
from exporter.sources.kube.route import Route
from exporter.sources.kube.tasks import run_steps, task_group
from exporter.sources.kube.timing import Timing
from exporter.sources.store import InventoryStore, Store

_ONE_SHOT_TIMEOUT = 10
_ONE_SHOT_ATTEMPTS = 6
_WORTH_A_NEW_LIST = TRANSIENT | {Reason.EXPIRED}
_OPTIONAL_GRACE = 5


class Cluster:
    def __init__(self, kubeconfig: Path | None, context: str | None) -> None:
        access = find_access(kubeconfig, context)
        self._route = Route(access.server)
        # Naming the context keeps a later `kubectl config use-context` from switching clusters.
        reread = partial(find_access, kubeconfig, access.context)
        self._credentials = partial(Credentials, self._route, access, reread)

    async def read_once(
        self, store: Store, progress: Callable[[Kind, int], None] | None = None
    ) -> Health:
        """Lists every kind into `store`, or raises ClusterError."""
        health = Health(ready=True)
        failures: list[ApiError] = []

        async def read(source: SourceKind) -> None:
            listing = store.listing(source)
            counted = partial(progress, source.kind) if progress else None
            try:
                await read_list(client, source, listing, counted)
            except ApiError as error:
                if error.reason in DENIED and not source.kind.required:
                    return
                raise
            listing.commit()
            health.kinds[source.kind] = KindHealth(synced=True, last_success=time.time())

        async def give_up_without_progress() -> None:
            progress_at = None
            while progress_at != client.last_progress:
                progress_at = client.last_progress
                await anyio.sleep(max(0, progress_at + _ONE_SHOT_TIMEOUT + 1 - time.monotonic()))
            silence = ClusterError(f"cannot reach the API server at {self._route}: no answer")
            raise failures[-1] if failures else silence

        credentials = self._credentials()
        await credentials.refresh()  # a slow login does not count against the server
        async with (
            Client(self._route, credentials, _ONE_SHOT_TIMEOUT) as client,
            task_group() as watchdog,
        ):
            watchdog.start_soon(give_up_without_progress)
            async with task_group() as readers:
                for source in KINDS.values():
                    retry = retrying(_WORTH_A_NEW_LIST, 2, _ONE_SHOT_ATTEMPTS, failures.append)
                    readers.start_soon(retry, read, source)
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
        async with (
            Client(self._route, self._credentials(), timing.request_timeout) as client,
            task_group() as tasks,
        ):
            shared = Shared(client, store, lock, health, timing)
            reflectors = {kind: Reflector(source, shared) for kind, source in KINDS.items()}
            tasks.start_soon(shared.suspends.run)
            for reflector in reflectors.values():
                tasks.start_soon(reflector.run)

            for kind, reflector in reflectors.items():
                if kind.required:
                    await reflector.answered.wait()
            with anyio.move_on_after(_OPTIONAL_GRACE):
                for reflector in reflectors.values():
                    await reflector.answered.wait()
            async with lock:
                await run_steps(store.inventory.refresh_batch)
                on_synced()
