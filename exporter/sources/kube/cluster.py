"""A live cluster: read once, or followed."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import anyio

from exporter.core.model.health import Health, Origin
from exporter.core.model.records import Kind
from exporter.sources.api_server import Reply, Request
from exporter.sources.kinds import KINDS
from exporter.sources.kube.client import Client
from exporter.sources.kube.credentials import Credentials
from exporter.sources.kube.discovery import server_version
from exporter.sources.kube.failures import TRANSIENT, ApiError, retrying
from exporter.sources.kube.kubeconfig import find_access
from exporter.sources.kube.one_shot import OneShot
from exporter.sources.kube.reflector import Reflector, Shared
from exporter.sources.kube.route import Route
from exporter.sources.kube.tasks import run_steps, task_group
from exporter.sources.kube.timing import OPTIONAL_GRACE, Timing
from exporter.sources.store import InventoryStore, Store

_ONE_SHOT_TIMEOUT = 10
_ADMISSION_TIMEOUT = 35  # a webhook may take 30 s
_AT_ONCE = 8


class Cluster:
    def __init__(self, kubeconfig: Path | None, context: str | None) -> None:
        access = find_access(kubeconfig, context)
        self.namespace = access.namespace
        self._route = Route(access.server)
        self.origin = Origin("cluster", access.context or str(self._route.url))
        # Naming the context keeps a later `kubectl config use-context` from switching clusters.
        reread = partial(find_access, kubeconfig, access.context)
        self._credentials = partial(Credentials, self._route, access, reread)

    async def read_once(
        self,
        store: Store,
        progress: Callable[[Kind, int], None] | None = None,
        skips: frozenset[Kind] = frozenset(),
    ) -> Health:
        """Lists all kinds but `skips`. Raises ClusterError if nodes or pods cannot be read."""
        credentials = self._credentials()
        await credentials.refresh()  # a slow login does not count against the server
        async with Client(self._route, credentials, _ONE_SHOT_TIMEOUT) as client:
            return await OneShot(client, store, progress, skips).run()

    async def send(self, requests: Sequence[Request]) -> list[Reply]:
        """Once the API server has failed to answer one, no other is tried."""
        replies: dict[int, Reply] = {}
        unanswered = Reply(0)
        left = iter(enumerate(requests))

        async def work() -> None:
            nonlocal unanswered
            try:
                for index, request in left:
                    replies[index] = await retrying(TRANSIENT, 2, 4)(client.send, request)
            except ApiError as error:
                unanswered = Reply(0, message=str(error))
                tasks.cancel_scope.cancel()

        credentials = self._credentials()
        await credentials.refresh()
        async with (
            Client(self._route, credentials, _ADMISSION_TIMEOUT) as client,
            task_group() as tasks,
        ):
            for _ in range(_AT_ONCE):
                tasks.start_soon(work)
        return [replies.get(index, unanswered) for index in range(len(requests))]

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
            version_asked = anyio.Event()
            tasks.start_soon(shared.suspends.run)
            tasks.start_soon(_follow_version, shared, version_asked)
            for reflector in reflectors.values():
                tasks.start_soon(reflector.run)

            for kind, reflector in reflectors.items():
                if kind.required:
                    await reflector.answered.wait()
            with anyio.move_on_after(OPTIONAL_GRACE):
                for reflector in reflectors.values():
                    await reflector.answered.wait()
                await version_asked.wait()
            async with lock:
                await run_steps(store.inventory.refresh_batch)
                on_synced()


async def _follow_version(shared: Shared, asked: anyio.Event) -> None:
    """Asks at each relist, and in between too: an upgrade behind a balancer causes none."""
    while True:
        shared.relisting.clear()
        if version := await server_version(shared.client):
            async with shared.lock:
                shared.store.set_server_version(version)
        asked.set()
        with anyio.move_on_after(shared.timing.watch if version else shared.timing.max_backoff):
            await shared.relisting.wait()
