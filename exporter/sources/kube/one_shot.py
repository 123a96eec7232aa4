"""One list of every kind that a command needs, before it answers and exits."""

import time
from collections.abc import Callable
from functools import partial

import anyio

from exporter.core.model.errors import ClusterError
from exporter.core.model.health import Health, KindHealth
from exporter.core.model.records import Kind
from exporter.sources.kinds import KINDS, SourceKind
from exporter.sources.kube.client import Client
from exporter.sources.kube.discovery import server_version
from exporter.sources.kube.failures import TRANSIENT, ApiError, Reason, retrying
from exporter.sources.kube.lists import collection_of, read_list, version_in_cache
from exporter.sources.kube.tasks import task_group
from exporter.sources.kube.timing import OPTIONAL_GRACE
from exporter.sources.store import Store

_WORTH_A_NEW_LIST = TRANSIENT | {Reason.EXPIRED, Reason.REWOUND}


class OneShot:
    def __init__(
        self,
        client: Client,
        store: Store,
        progress: Callable[[Kind, int], None] | None,
        skips: frozenset[Kind],
    ) -> None:
        self._client = client
        self._store = store
        self._progress = progress
        self._skips = skips
        self._sources = {kind: each for kind, each in KINDS.items() if kind not in skips}
        self._health = Health(ready=True, kinds={kind: KindHealth() for kind in self._sources})
        self._errors: dict[Kind, ApiError] = {}  # the last of each kind that is not read yet

    async def run(self) -> Health:
        required_read = anyio.Event()
        async with task_group() as watchdog:
            watchdog.start_soon(self._fail_when_stalled, required_read)
            async with task_group() as optional:
                async with task_group() as required:
                    for kind, source in self._sources.items():
                        (required if kind.required else optional).start_soon(self._read, source)
                    optional.start_soon(self._read_version)
                required_read.set()
                watchdog.start_soon(self._cancel_when_stalled, optional.cancel_scope)
            watchdog.cancel_scope.cancel()

        health = self._health
        for kind in [kind for kind, state in health.kinds.items() if not state.synced]:
            error = self._errors.get(kind)
            forbidden = error is not None and error.reason is Reason.FORBIDDEN
            health.set_unread(kind, str(error or f"cannot list {kind}: no answer in time"))
            health.set_forbidden(kind, forbidden)
            if forbidden:
                del health.kinds[kind]
        self._store.set_unread(self._skips.union(health.unread))
        return health

    async def _read(self, source: SourceKind) -> None:
        kind = source.kind
        note = partial(self._errors.__setitem__, kind)
        try:
            await retrying(_WORTH_A_NEW_LIST, 2, 6 if kind.required else 4, note)(
                self._list, source
            )
        except ApiError as error:
            if kind.required:
                raise
            note(error)
            if error.reason is Reason.NOT_FOUND:
                del self._health.kinds[kind]
        else:
            self._errors.pop(kind, None)
            self._health.kinds[kind] = KindHealth(synced=True, last_success=time.time())

    async def _list(self, source: SourceKind) -> None:
        listing = self._store.listing(source)
        progress = partial(self._progress, source.kind) if self._progress else None
        version = ""
        if source.kind.required and source.kind not in self._errors:  # a retry asks etcd
            collection = collection_of(source)
            version = await version_in_cache(self._client, collection)
        await read_list(self._client, source, listing, progress, from_cache=version)
        listing.commit()

    async def _read_version(self) -> None:
        if version := await server_version(self._client):
            self._store.set_server_version(version)

    async def _fail_when_stalled(self, required_read: anyio.Event) -> None:
        await self._until_stalled(self._client.timeout + 1)
        if not required_read.is_set():
            errors = (error for kind, error in self._errors.items() if kind.required)
            silence = f"cannot reach the API server at {self._client.route}: no answer"
            raise next(errors, ClusterError(silence))

    async def _cancel_when_stalled(self, scope: anyio.CancelScope) -> None:
        await self._until_stalled(OPTIONAL_GRACE)
        scope.cancel()

    async def _until_stalled(self, seconds: float) -> None:
        """Returns once no list has moved for so long."""
        progress_at = None
        while progress_at != self._client.last_progress:
            progress_at = self._client.last_progress
            await anyio.sleep(max(0, progress_at + seconds - time.monotonic()))
