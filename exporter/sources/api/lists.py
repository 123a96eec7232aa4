"""Consistent, paged lists."""

from collections.abc import Callable
from dataclasses import dataclass

import anyio
import msgspec

from exporter.sources.api.backoff import Backoff
from exporter.sources.api.client import Client, Collection, Query
from exporter.sources.api.failures import ApiError, Reason
from exporter.sources.api.tasks import task_group
from exporter.sources.kinds import SourceKind
from exporter.sources.parsing import ListMetadata, MalformedError
from exporter.sources.sink import Listing

PAGE_SIZE = 500
_PAGE_RETRIES = 3


@dataclass(frozen=True)
class Listed:
    collection: Collection
    version: str


class _Head(msgspec.Struct):
    metadata: ListMetadata


async def read_list(
    client: Client,
    source: SourceKind,
    listing: Listing,
    progress: Callable[[int], None] | None = None,
) -> Listed:
    """Adds every object of a kind to `listing`, which the caller commits."""
    query: Query = {"limit": PAGE_SIZE} | selector(source)
    collection, body, head = await _first_page(client, source, query)
    listed = Listed(collection, head.resource_version)
    count = 0

    async def decode(page: bytearray) -> None:
        nonlocal count
        try:
            items = source.parser.page(page).items or []
        except MalformedError:
            raise _malformed(collection) from None
        page.clear()
        await anyio.lowlevel.checkpoint()
        listing.add(items)
        count += len(items)
        if progress:
            progress(count)

    while head.next_page:
        async with task_group() as tasks:
            tasks.start_soon(decode, body)  # runs while the server prepares the next page
            body, head = await _next_page(client, collection, {**query, "continue": head.next_page})
    await decode(body)
    return listed


async def stored_version(client: Client, collection: Collection) -> str:
    """The revision that the cluster's store is at now, whichever replica answers."""
    return (await _page(client, collection, {"limit": 1}))[1].resource_version


async def cached_version(client: Client, collection: Collection) -> str:
    """The revision of the cache from which this replica serves watches."""
    query: Query = {"limit": 1, "resourceVersion": 1, "resourceVersionMatch": "NotOlderThan"}
    return (await _page(client, collection, query))[1].resource_version


def selector(source: SourceKind) -> dict[str, str]:
    return {"fieldSelector": source.field_selector} if source.field_selector else {}


async def _first_page(
    client: Client, source: SourceKind, query: Query
) -> tuple[Collection, bytearray, ListMetadata]:
    *better, last = (Collection(version, source.kind) for version in source.api_versions)
    for collection in better:
        try:
            return collection, *await _page(client, collection, query)
        except ApiError as error:
            if error.reason is not Reason.NOT_FOUND:
                raise
    return last, *await _page(client, last, query)


async def _next_page(
    client: Client, collection: Collection, query: Query
) -> tuple[bytearray, ListMetadata]:
    """Asks again for a page that failed, since starting over would cost all the earlier ones."""
    backoff = Backoff(longest=1)
    for _ in range(_PAGE_RETRIES):
        try:
            return await _page(client, collection, query)
        except ApiError as error:
            if not error.transient:
                raise
            await backoff.wait(error.retry_after)
    return await _page(client, collection, query)


async def _page(
    client: Client, collection: Collection, query: Query
) -> tuple[bytearray, ListMetadata]:
    body = await client.get(collection, query)
    try:
        head = msgspec.json.decode(body, type=_Head).metadata
    except (ValueError, RecursionError):
        raise _malformed(collection) from None
    if not head.resource_version:
        raise _malformed(collection)
    return body, head


def _malformed(collection: Collection) -> ApiError:
    return ApiError(Reason.MALFORMED, f"the reply to listing {collection} is not a Kubernetes list")
