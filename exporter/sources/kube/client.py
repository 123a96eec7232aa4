"""GETs and dry runs: no request changes anything. Whatever goes wrong comes out as an ApiError."""

import asyncio
import os
import ssl
import time
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import aiohttp
import aiohttp_socks
import anyio
import msgspec
from aiohttp.http import HttpProcessingError

from exporter.sources.api_server import Reply, Request
from exporter.sources.kube.credentials import Credentials
from exporter.sources.kube.failures import ApiError, Reason, one_line
from exporter.sources.kube.protobuf import PROTOBUF
from exporter.sources.kube.protobuf.status import status_message
from exporter.sources.kube.route import Route
from exporter.sources.kube.tasks import DaemonThreads
from exporter.sources.objects.parsing import Status

_MAX_LINE = 64 * 2**20  # etcd stores at most 1.5 MiB an object by default
JSON = "application/json"
_MAX_RETRY_AFTER = 120
_REJECTED = "the API server rejected the credentials (401 Unauthorized)"
_NO_CONNECTION = (
    aiohttp.ClientConnectorError,
    aiohttp.ClientHttpProxyError,
    aiohttp_socks.ProxyConnectionError,
    aiohttp_socks.ProxyError,
    aiohttp_socks.ProxyTimeoutError,
    EOFError,  # a SOCKS proxy that hangs up
)
_BROKEN = (aiohttp.ClientError, HttpProcessingError, OSError, *_NO_CONNECTION)
_REASONS = {
    401: Reason.UNAUTHORIZED,
    403: Reason.FORBIDDEN,
    404: Reason.NOT_FOUND,
    410: Reason.EXPIRED,
    429: Reason.THROTTLED,
}

T = TypeVar("T")
Query = Mapping[str, str | int]


@dataclass(frozen=True)
class Collection:
    api_version: str
    resource: str
    required_selector: str = ""  # of fields: RBAC refuses any request without it
    namespace: str = ""  # empty for all

    @property
    def path(self) -> str:
        root = f"/{'apis' if '/' in self.api_version else 'api'}/{self.api_version}"
        return root + f"/namespaces/{self.namespace}" * bool(self.namespace) + f"/{self.resource}"

    def __str__(self) -> str:
        """The name as `kubectl auth can-i` takes it."""
        group = self.api_version.rpartition("/")[0]
        return f"{self.resource}.{group}" if group else self.resource


class Client:
    """`timeout` is how many seconds a reply may take to begin, or pause."""

    def __init__(self, route: Route, credentials: Credentials, timeout: float) -> None:
        self.route = route
        self.last_progress = time.monotonic()
        self._credentials = credentials
        self.timeout = timeout

    async def __aenter__(self) -> Self:
        asyncio.get_running_loop().set_default_executor(DaemonThreads())
        return self

    async def __aexit__(self, *_: object) -> None:
        with anyio.move_on_after(0.5, shield=True):
            await self._credentials.close()

    async def get(self, path: str, shape: type[T]) -> T:
        async with self._open(path, f"get {path}", {}, self.timeout) as response:
            try:
                return msgspec.json.decode(await response.read(), type=shape)
            except ValueError:
                raise ApiError(Reason.MALFORMED, f"the reply to {path} is not the API's") from None

    async def send(self, request: Request) -> Reply:
        """A refusal is a reply too. Raises ApiError only if the API server gave none."""
        path, dry_run = request
        try:
            async with self._request(path, {}, self.timeout, dry_run) as response:
                if response.status in (401, 429) or response.content_type != JSON:
                    raise await self._reply_error(response, "ask the API server")
                body = await response.read()
        except _BROKEN as error:
            raise self._connection_error(error) from None
        if response.ok:
            return Reply(response.status, body)
        try:
            return Reply(response.status, message=msgspec.json.decode(body, type=Status).message)
        except ValueError:
            raise ApiError(Reason.MALFORMED, f"the reply to {path} is not the API's") from None

    @asynccontextmanager
    async def open_list(
        self, collection: Collection, query: Query, accept: str = JSON
    ) -> AsyncIterator[tuple[str, AsyncIterator[bytes]]]:
        """The content type of the reply, and its bytes as they come."""

        async def chunks() -> AsyncGenerator[bytes]:
            while chunk := await response.content.readany():
                yield chunk
                self.last_progress = time.monotonic()

        async with (
            self._open(
                collection.path, f"list {collection}", query, self.timeout, accept
            ) as response,
            aclosing(chunks()) as body,
        ):
            yield response.content_type, body

    @asynccontextmanager
    async def watch(
        self, collection: Collection, query: Query, silence: float
    ) -> AsyncIterator["Lines"]:
        """Leaving the block closes the stream. One that says nothing for `silence` s is dead."""
        query = {"watch": "true", **query}
        async with self._open(collection.path, f"watch {collection}", query, silence) as response:
            yield Lines(response.content)

    @asynccontextmanager
    async def _open(
        self, path: str, action: str, query: Query, silence: float, accept: str = JSON
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            for last_try in (False, True):
                async with self._request(path, query, silence, accept=accept) as response:
                    if response.status == 200 and response.content_type != "text/html":
                        yield response
                        return
                    if response.status != 401 or last_try:
                        raise await self._reply_error(response, action)
                self._credentials.invalidate()
        except _BROKEN as error:
            raise self._connection_error(error) from None

    @asynccontextmanager
    async def _request(
        self, path: str, query: Query, silence: float, dry_run: Any = None, accept: str = JSON
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        if dry_run:
            query = {"dryRun": "All", "fieldValidation": "Ignore"}
        async with self._credentials.api_client() as api:
            with anyio.fail_after(self.timeout):
                response = await api.call_api(
                    path,
                    "POST" if dry_run else "GET",
                    body=dry_run,
                    query_params=list(query.items()),
                    header_params={"Accept": accept},
                    auth_settings=["BearerToken"],
                    _preload_content=False,  # the library's model objects are too slow
                    _request_timeout=aiohttp.ClientTimeout(sock_read=silence),
                )
            async with response:
                yield response

    async def _reply_error(self, response: aiohttp.ClientResponse, action: str) -> ApiError:
        asked = response.headers.get("Retry-After", "")
        retry_after = min(float(asked), _MAX_RETRY_AFTER) if asked.isdecimal() else 0
        if response.content_type == "text/html":
            # A gateway's 403 or 404 says nothing about RBAC, or about which kinds are served.
            message = f"{self.route} answered with a web page (HTTP {response.status}), not the API"
            return ApiError(Reason.SERVER_ERROR, message, retry_after)
        if response.status == 401:
            return ApiError(Reason.UNAUTHORIZED, f"{_REJECTED}: {self._credentials.advice()}")
        status = Status(response.status)
        body = b""
        while len(body) < 2**16 and (chunk := await response.content.readany()):
            body += chunk
        if response.content_type == PROTOBUF:
            status.message = status_message(body)
        else:
            with suppress(ValueError):
                status.message = msgspec.json.decode(body, type=Status).message
        return status_error(status, action, retry_after)

    def _connection_error(self, error: BaseException) -> ApiError:
        server = f"the API server at {self.route}"
        # aiohttp and its SOCKS connector both wrap what the socket or TLS raised.
        cause = error.__cause__ if isinstance(error.__cause__, OSError) else error
        if isinstance(cause, ssl.SSLCertVerificationError):
            self._credentials.invalidate()
            why = cause.verify_message.rstrip(".")
            hint = "check the kubeconfig's CA (certificate-authority) and server name"
            return ApiError(Reason.TLS, f"cannot verify the certificate of {server}: {why}; {hint}")
        if isinstance(error, aiohttp.ClientSSLError):
            return ApiError(Reason.TLS, f"no TLS with {server}: {_describe(error.os_error)}")
        if isinstance(error, _NO_CONNECTION):
            return ApiError(Reason.UNREACHABLE, f"cannot reach {server}: {_describe(cause)}")
        if isinstance(error, TimeoutError):
            return ApiError(Reason.SILENT, f"cannot reach {server}: no answer in time")
        # The error's own text can hold the request's headers.
        return ApiError(Reason.DISCONNECTED, f"the connection to {server} broke")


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
            if len(self._rest) > _MAX_LINE:
                raise ApiError(Reason.MALFORMED, "a watch event is longer than 64 MiB")
        if self._rest:
            raise ApiError(Reason.DISCONNECTED, "a watch ended in the middle of an event")
        raise StopAsyncIteration


def status_error(status: Status, action: str, retry_after: float = 0) -> ApiError:
    """The error for an HTTP status, or for the Status in a watch's ERROR event."""
    reason = _REASONS.get(status.code, Reason.SERVER_ERROR)
    detail = f": {one_line(status.message)}" if status.message else ""
    if reason is Reason.FORBIDDEN:
        message = f"not allowed to {action} (403 Forbidden){detail}"
    else:
        message = f"cannot {action} (HTTP {status.code}){detail}"
    return ApiError(reason, message, retry_after)


def _describe(error: BaseException) -> str:
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered HTTP {error.status}"
    if isinstance(error, ssl.SSLError):
        return str(error.reason).lower().replace("_", " ")
    if isinstance(error, OSError) and (error.errno or 0) > 0:
        return os.strerror(error.errno or 0).lower()
    return one_line(getattr(error, "strerror", "") or str(error) or "the connection was closed")
