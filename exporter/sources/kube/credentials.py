"""Keeps the ApiClient's credentials current. The library reads each of them only once."""

import base64
import json
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from itertools import chain
from pathlib import Path

import anyio

from exporter.core.model.errors import InputError
from exporter.sources.kube.connection import Certificates, adapt, connect, impersonation
from exporter.sources.kube.failures import ApiError, Reason
from exporter.sources.kube.kubeconfig import Access
from exporter.sources.kube.library import ApiClient
from exporter.sources.kube.plugin import ExecCredential, run_plugin
from exporter.sources.kube.route import Route

# Every kind meets a bad credential at the same moment, and one run of the plugin serves them all.
_MIN_PLUGIN_INTERVAL = 1.0


class Credentials:
    def __init__(self, route: Route, access: Access, reread: Callable[[], Access]) -> None:
        self._route = route
        self._access = access
        self._reread = reread
        self._lock = anyio.Lock()
        self._api: ApiClient | None = None
        self._built_from: object = None
        self._requests: Counter[ApiClient] = Counter()  # under way
        self._from_plugin: ExecCredential | ApiError | None = None
        self._plugin_ran_at = self._plugin_valid_until = 0.0

    @asynccontextmanager
    async def api_client(self) -> AsyncIterator[ApiClient]:
        """For one request. A client that was replaced stays open until its requests have ended."""
        api = await self.refresh()
        self._requests[api] += 1
        try:
            yield api
        finally:
            self._requests[api] -= 1

    async def refresh(self) -> ApiClient:
        """Files are read each time: requests are few, and no rotation is missed."""
        async with self._lock:
            server, user = self._access.server, self._access.user
            authority = server.certificate_authority_data or _read(server.certificate_authority)
            certificate = user.client_certificate_data or _read(user.client_certificate)
            key = user.client_key_data or _read(user.client_key)
            token = _read(user.token_file).decode(errors="replace") or user.token or self._id_token
            if user.plugin and not token and not certificate:
                issued = await self._run_plugin_if_due(authority)
                token = issued.token
                certificate = issued.client_certificate_data.encode()
                key = issued.client_key_data.encode()
            token = token.strip() if self._route.private else ""
            if not all(text.isprintable() for text in (token, *chain(*impersonation(user)))):
                problem = "the token or user name holds a control character"
                raise ApiError(Reason.UNAUTHORIZED, problem)

            certificates = Certificates(authority, (certificate + b"\n" + key).strip())
            login = {"username": user.username, "password": user.password}
            login = login if user.username and self._route.private else {}
            settings = certificates, server, login, impersonation(user), bool(token)
            if not self._api or self._built_from != settings:
                api = await connect(self._route, server, certificates, login | {"token": token})
                await adapt(api, self._route, user)
                for idle in [old for old, count in self._requests.items() if not count]:
                    del self._requests[idle]
                    await idle.close()
                self._api, self._built_from, self._requests[api] = api, settings, 0
            elif token:
                self._api.configuration.api_key["BearerToken"] = f"Bearer {token}"
            return self._api

    def invalidate(self) -> None:
        """Has the plugin run again, and takes up a kubeconfig that was rewritten."""
        self._plugin_valid_until = 0
        with suppress(InputError):  # caught halfway through its rewriting
            access = self._reread()
            if access.server.url == self._access.server.url:
                self._access = access

    def advice(self) -> str:
        """What to do about a 401. We never refresh an id-token: that spends the refresh token."""
        with suppress(ValueError, LookupError, TypeError):
            claims = json.loads(base64.urlsafe_b64decode(self._id_token.split(".")[1] + "=="))
            if claims["exp"] < time.time():
                return "the OIDC id-token has expired; run any kubectl command to refresh it"
        return "log in again"

    async def close(self) -> None:
        for api in self._requests:
            await api.close()

    @property
    def _id_token(self) -> str:
        provider = self._access.user.auth_provider
        return provider.config["id-token"] if provider else ""

    async def _run_plugin_if_due(self, authority: bytes) -> ExecCredential:
        recent = time.monotonic() - self._plugin_ran_at < _MIN_PLUGIN_INTERVAL
        if self._from_plugin is None or not (recent or time.time() < self._plugin_valid_until):
            try:
                self._from_plugin = await run_plugin(self._access, authority)
                expiry = self._from_plugin.expiration_timestamp
                self._plugin_valid_until = expiry.timestamp() if expiry else math.inf
            except ApiError as error:
                self._from_plugin = error
            self._plugin_ran_at = time.monotonic()
        if isinstance(self._from_plugin, ApiError):
            raise self._from_plugin
        return self._from_plugin


def _read(name: str) -> bytes:
    try:
        return Path(name).read_bytes() if name else b""
    except OSError as error:
        raise ApiError(Reason.UNAUTHORIZED, f"cannot read {name}: {error.strerror}") from None
