"""GET requests to the API server. Whatever goes wrong comes out as an ApiError."""

import os
import ssl
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import Self

import aiohttp
import anyio
import msgspec
from aiohttp.http import HttpProcessingError

from exporter.sources.kube.credentials import Credentials, Identity
from exporter.sources.kube.failures import ApiError, Reason, one_line
from exporter.sources.kube.route import Resolver, Route
from exporter.sources.objects.parsing import Status

_LONGEST_LINE = 64 * 2**20  # etcd stores at most 1.5 MiB an object by default
_LONGEST_RETRY_AFTER = 120
_REASONS = {
    401: Reason.UNAUTHORIZED,
    403: Reason.FORBIDDEN,
    404: Reason.NOT_FOUND,
    410: Reason.EXPIRED,
    429: Reason.THROTTLED,
}

Query = Mapping[str, str | int]


@dataclass(frozen=True)
class Collection:
    api_version: str
    resource: str

    @property
    def path(self) -> str:
        return f"{'apis' if '/' in self.api_version else 'api'}/{self.api_version}/{self.resource}"

    def __str__(self) -> str:
        """The name as `kubectl auth can-i` takes it."""
        group = self.api_version.rpartition("/")[0]
        return f"{self.resource}.{group}" if group else self.resource


class Client:
    """`patience` is how many seconds a reply may take to begin, or pause."""

    def __init__(self, route: Route, credentials: Credentials, patience: float) -> None:
        self.route = route
        self.last_progress = time.monotonic()
        self._credentials = credentials
        self._patience = patience
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(resolver=Resolver()),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={
                "Accept": "application/json",
                "Accept-Encoding": "gzip" if route.compress else "identity",
                "User-Agent": "kube-inventory",
            },
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        with anyio.move_on_after(0.5, shield=True):
            await self._session.close()

    async def read_into(
        self,
        body: bytearray,
        collection: Collection,
        query: Query,
        begun: Callable[[bytes], None] | None,
    ) -> None:
        """Overwrites `body` with a list's reply. `begun` gets the first bytes as they come."""
        size = 0
        async with self._open("list", collection, query, self._patience) as response:
            while chunk := await response.content.readany():
                if begun and not size:
                    begun(chunk)
                body[size : size + len(chunk)] = chunk
                size += len(chunk)
                self.last_progress = time.monotonic()
        del body[size:]

    @asynccontextmanager
    async def watch(
        self, collection: Collection, query: Query, silence: float
    ) -> AsyncIterator["Lines"]:
        """Leaving the block closes the stream. One that says nothing for `silence` s is dead."""
        async with self._open("watch", collection, {"watch": "true", **query}, silence) as response:
            yield Lines(response.content)

    @asynccontextmanager
    async def _open(
        self, verb: str, collection: Collection, query: Query, silence: float
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        with self._translating_errors():
            identity = await self._credentials.current()
            response = await self._send(collection, query, identity, silence)
            if response.status == 401:
                response.close()
                self._credentials.distrust()
                if (renewed := await self._credentials.current()) == identity:
                    raise refusal(Status(401), verb, collection)
                response = await self._send(collection, query, renewed, silence)
            async with response:
                if response.status != 200 or response.content_type == "text/html":
                    raise await self._refusal(response, verb, collection)
                yield response

    async def _send(
        self, collection: Collection, query: Query, identity: Identity, silence: float
    ) -> aiohttp.ClientResponse:
        route = self.route
        with anyio.fail_after(self._patience):
            return await self._session.get(
                route.url / collection.path,
                params=query,
                headers=identity.headers if route.private else None,
                ssl=identity.tls,
                server_hostname=route.tls_name if route.url.scheme == "https" else None,
                proxy=route.proxy,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(sock_read=silence),
            )

    async def _refusal(
        self, response: aiohttp.ClientResponse, verb: str, collection: Collection
    ) -> ApiError:
        asked = response.headers.get("Retry-After", "")
        retry_after = min(float(asked), _LONGEST_RETRY_AFTER) if asked.isdecimal() else 0
        if response.content_type == "text/html":
            # A gateway's 403 or 404 says nothing about RBAC, or about which kinds are served.
            message = f"{self.route} answered with a web page (HTTP {response.status}), not the API"
            return ApiError(Reason.SERVER_ERROR, message, retry_after)
        status = Status(response.status)
        body = b""
        while len(body) < 2**16 and (chunk := await response.content.readany()):
            body += chunk
        with suppress(ValueError):
            status.message = msgspec.json.decode(body, type=Status).message
        return refusal(status, verb, collection, retry_after)

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        server = f"the API server at {self.route}"
        try:
            yield
        except aiohttp.ClientConnectorCertificateError as error:
            self._credentials.distrust()
            why = getattr(error.certificate_error, "verify_message", "not trusted").rstrip(".")
            message = f"cannot verify the certificate of {server}: {why}"
            hint = "check the kubeconfig's CA (certificate-authority) and server name"
            raise ApiError(Reason.TLS, f"{message}; {hint}") from None
        except aiohttp.ClientSSLError as error:
            raise ApiError(Reason.TLS, f"no TLS with {server}: {_cause(error.os_error)}") from None
        except aiohttp.ClientConnectorError as error:
            message = f"cannot reach {server}: {_cause(error.os_error)}"
            raise ApiError(Reason.UNREACHABLE, message) from None
        except aiohttp.ClientHttpProxyError as error:
            message = f"cannot reach {server}: the proxy answered HTTP {error.status}"
            raise ApiError(Reason.UNREACHABLE, message) from None
        except TimeoutError:
            raise ApiError(Reason.SILENT, f"cannot reach {server}: no answer in time") from None
        except (aiohttp.ClientError, HttpProcessingError, OSError):
            # Their own text can hold the request's headers.
            raise ApiError(Reason.DISCONNECTED, f"the connection to {server} broke") from None


class Lines:
    """A stream's whole lines, in the batches in which they arrive."""

    def __init__(self, stream: aiohttp.StreamReader) -> None:
        self._stream = stream
        self._rest = bytearray()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> list[bytearray]:
        while chunk := await self._stream.readany():
            self._rest += chunk
            if b"\n" in chunk:
                *lines, self._rest = self._rest.split(b"\n")
                return lines
            if len(self._rest) > _LONGEST_LINE:
                raise ApiError(Reason.MALFORMED, "a watch event is longer than 64 MiB")
        if self._rest:
            raise ApiError(Reason.DISCONNECTED, "a watch ended in the middle of an event")
        raise StopAsyncIteration


def refusal(status: Status, verb: str, collection: Collection, retry_after: float = 0) -> ApiError:
    """The error for an HTTP status, or for the Status in a watch's ERROR event."""
    reason = _REASONS.get(status.code, Reason.SERVER_ERROR)
    detail = f": {one_line(status.message)}" if status.message else ""
    if reason is Reason.UNAUTHORIZED:
        message = "the API server rejected the credentials (401 Unauthorized): log in again"
    elif reason is Reason.FORBIDDEN:
        message = f"not allowed to {verb} {collection} (403 Forbidden){detail}"
    else:
        message = f"cannot {verb} {collection} (HTTP {status.code}){detail}"
    return ApiError(reason, message, retry_after)


def _cause(error: OSError) -> str:
    if isinstance(error, ssl.SSLError):
        return str(error.reason).lower().replace("_", " ")
    if error.errno and error.errno > 0:
        return os.strerror(error.errno).lower()
    return one_line(error.strerror or str(error) or "the connection was closed")
