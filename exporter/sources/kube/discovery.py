"""What the API server says of itself: its version, and the kinds that it serves."""

import msgspec
import structlog

from exporter.sources.kube.client import Client, Collection
from exporter.sources.kube.failures import TRANSIENT, ApiError, Reason, retrying

log = structlog.get_logger()


class _Version(msgspec.Struct, rename="camel"):
    git_version: str


class _Resource(msgspec.Struct):
    name: str


class _GroupVersion(msgspec.Struct):
    resources: list[_Resource]


async def server_version(client: Client) -> str:
    """Empty if the server does not tell."""
    try:
        found: _Version = await retrying(TRANSIENT, 1, attempts=3)(client.get, "/version", _Version)
    except ApiError as error:
        log.debug("no server version", cause=str(error))
        return ""
    return found.git_version


async def is_served(client: Client, collection: Collection) -> bool:
    """RBAC refuses a kind before the server looks whether it exists, so a 403 does not tell."""
    if "/" not in collection.api_version:
        return True
    try:
        found = await client.get(f"/apis/{collection.api_version}", _GroupVersion)
    except ApiError as error:
        if error.reason in (Reason.NOT_FOUND, Reason.FORBIDDEN):
            return error.reason is Reason.FORBIDDEN  # unknown must not pass for empty
        raise
    return _Resource(collection.resource) in found.resources
