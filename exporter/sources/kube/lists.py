"""Paged lists, and the probes that ask for one object to learn a revision."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import anyio

from exporter.sources.kinds import SourceKind
from exporter.sources.kube.client import JSON, Client, Collection, Query
from exporter.sources.kube.consistency import is_before
from exporter.sources.kube.discovery import is_served
from exporter.sources.kube.failures import DENIED, TRANSIENT, ApiError, Reason, retrying
from exporter.sources.kube.pages import accepted, head_of, reader_of
from exporter.sources.kube.protobuf.messages import TooManyEntriesError
from exporter.sources.kube.tasks import run_steps, task_group
from exporter.sources.objects import wire
from exporter.sources.objects.parsing import ListMetadata, MalformedError, Page
from exporter.sources.store import Listing

PAGE_SIZE = 500
# The cache goes through all that is left of a list for each page. Protobuf is never held whole.
_CACHED_PAGE_SIZE = 2000
_PAGES_IN_FLIGHT = 2
_ITEMS_PER_STEP = 50  # a whole page of nodes would keep /healthz waiting
# Unlike version 0, this lets the cache answer in pages. A server that cannot asks etcd.
ANY_VERSION = "1"
_CACHE_WAIT = 0.5
_CACHE_AHEAD = "the API server's cache is ahead of etcd: restart the API server"


@dataclass(frozen=True)
class Listed:
    collection: Collection
    version: str
    etcd_version: str  # where etcd was by the end of a list from the cache, else empty


async def read_list(
    client: Client,
    source: SourceKind,
    listing: Listing,
    progress: Callable[[int], None] | None = None,
    *,
    from_cache: str = "",
) -> Listed:
    """Adds every object of a kind to `listing`, which the caller commits.

    It is current, or with `from_cache`, from the API server's watch cache at that version or later.
    """
    is_large = from_cache and accepted(source) != JSON
    query: Query = {"limit": _CACHED_PAGE_SIZE if is_large else PAGE_SIZE} | selector(source)
    count = 0
    # Giving up now would cost all the pages read so far.
    retry = partial(retrying, TRANSIENT, max_backoff=1, attempts=4)
    in_flight = anyio.Semaphore(_PAGES_IN_FLIGHT)

    async def add(page: Page[wire.Object]) -> None:
        nonlocal count
        items = page.items or []
        count += len(items)

        def add_some() -> bool:
            listing.add(items[:_ITEMS_PER_STEP])
            del items[:_ITEMS_PER_STEP]
            return bool(items)

        await run_steps(add_some)
        if progress:
            progress(count)

    async def fetch(token: str) -> None:
        followed: str | None = None  # the token that this page first named; "" on the last page

        def follow(head: ListMetadata | None) -> None:
            nonlocal followed
            if head and followed is None:
                followed = head.next_page
                if followed:
                    tasks.start_soon(fetch, followed)

        async with in_flight:
            page: Page[wire.Object] = await retry()(
                _page, client, source, collection, {**query, "continue": token}, follow
            )
            follow(page.metadata)
            if followed != page.metadata.next_page:  # a second try ended elsewhere: a gap
                raise _malformed(collection)
            await add(page)

    collection, first = await _first_page(client, source, {**query, **_not_older_than(from_cache)})
    head = first.metadata
    async with task_group() as tasks:
        if head.next_page:
            tasks.start_soon(fetch, head.next_page)
        tasks.start_soon(add, first)
    in_etcd: str = await retry()(etcd_version, client, collection) if from_cache else ""
    if is_before(in_etcd, head.resource_version):
        raise ApiError(Reason.REWOUND, _CACHE_AHEAD)
    return Listed(collection, head.resource_version, in_etcd)


async def etcd_version(client: Client, collection: Collection) -> str:
    """The revision that etcd is at now, whichever replica answers."""
    return (await probe(client, collection)).resource_version


async def check_cache(client: Client, collection: Collection, listed: str) -> None:
    """An API server that outlives a restore would replay the undone changes to a watch."""
    cached = (await probe(client, collection, ANY_VERSION)).resource_version
    if is_before(listed, cached) and is_before(await etcd_version(client, collection), cached):
        raise ApiError(Reason.REWOUND, _CACHE_AHEAD)


async def version_in_cache(client: Client, collection: Collection) -> str:
    """Where etcd is now, if the list is long and the watch cache has got that far. Else empty.

    A recent etcd tells the cache at once. With an old one, it takes the kind's next change.
    """
    in_etcd = await probe(client, collection)
    if is_long(in_etcd):
        with anyio.move_on_after(_CACHE_WAIT), suppress(ApiError):
            await probe(client, collection, in_etcd.resource_version)
            return in_etcd.resource_version
    return ""


def is_long(probed: ListMetadata) -> bool:
    """Whether a list would take more than one page."""
    return probed.remaining_item_count >= PAGE_SIZE


def selector(source: SourceKind) -> dict[str, str]:
    return _selecting(source.field_selector or collection_of(source).required_selector)


def collection_of(source: SourceKind, api_version: str = "") -> Collection:
    namespace, name = source.only or ("", "")
    only = name and f"metadata.name={name}"
    return Collection(api_version or source.api_versions[0], source.resource, only, namespace)


def _selecting(fields: str) -> dict[str, str]:
    return {"fieldSelector": fields} if fields else {}


async def probe(client: Client, collection: Collection, from_cache: str = "") -> ListMetadata:
    query = _selecting(collection.required_selector) | _not_older_than(from_cache)
    async with client.open_list(collection, {"limit": 1, **query}) as (_, body):
        head = head_of(b"".join([chunk async for chunk in body]))
    if head and head.resource_version:
        return head
    raise _malformed(collection)


def _not_older_than(version: str) -> dict[str, str]:
    return {"resourceVersion": version, "resourceVersionMatch": "NotOlderThan"} if version else {}


async def _first_page(
    client: Client, source: SourceKind, query: Query
) -> tuple[Collection, Page[wire.Object]]:
    for version in source.api_versions:
        collection = collection_of(source, version)
        try:
            return collection, await _page(client, source, collection, query)
        except ApiError as error:
            if error.reason not in DENIED or source.kind.required:
                raise
            if error.reason is Reason.FORBIDDEN and await is_served(client, collection):
                raise
    raise ApiError(Reason.NOT_FOUND, f"the API server does not serve {collection}")


async def _page(
    client: Client,
    source: SourceKind,
    collection: Collection,
    query: Query,
    begun: Callable[[ListMetadata | None], None] = lambda head: None,
) -> Page[wire.Object]:
    async def read(accept: str) -> Page[wire.Object]:
        async with client.open_list(collection, query, accept) as (content_type, body):
            reader = reader_of(source, content_type)
            async for chunk in body:
                reader.feed(chunk)
                begun(reader.head)
                await anyio.lowlevel.checkpoint()
        return reader.end()

    with suppress(MalformedError, TooManyEntriesError):
        try:
            page = await read(accepted(source))
        except TooManyEntriesError:
            page = await read(JSON)
        if page.metadata.resource_version:
            return page
    raise _malformed(collection)


def _malformed(collection: Collection) -> ApiError:
    return ApiError(Reason.MALFORMED, f"the reply to listing {collection} is not a Kubernetes list")
