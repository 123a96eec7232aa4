"""What each request presents to the API server, kept current as it rotates."""

import base64
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import anyio

from exporter.core.model.errors import InputError
from exporter.sources.kube.failures import ApiError, Reason
from exporter.sources.kube.kubeconfig import Access, User
from exporter.sources.kube.plugin import Issued, run_plugin
from exporter.sources.kube.tls import tls_context

# Every kind meets a bad credential at the same moment, and one run of the plugin serves them all.
_PLUGIN_REST = 1.0


@dataclass(frozen=True, repr=False)
class Identity:
    headers: list[tuple[str, str]]
    tls: ssl.SSLContext


class Credentials:
    def __init__(self, access: Access, reread: Callable[[], Access], patience: float) -> None:
        self._access = access
        self._reread = reread
        self._patience = patience
        self._plugin_lock = anyio.Lock()
        self._issued: Issued | ApiError | None = None
        self._issued_at = 0.0
        self._rejected = False

    async def current(self) -> Identity:
        """Files are read each time: requests are few, and no rotation is missed."""
        server, user = self._access.server, self._access.user
        authority = server.certificate_authority_data or _read(server.certificate_authority)
        certificate = user.client_certificate_data or _read(user.client_certificate)
        key = user.client_key_data or _read(user.client_key)
        token = _read(user.token_file).decode(errors="replace") or user.token
        if user.auth_provider and not token:
            token = user.auth_provider.config["id-token"]
        if user.plugin and not token and not certificate:
            issued = await self._from_plugin(authority)
            token = issued.token
            certificate = issued.client_certificate_data.encode()
            key = issued.client_key_data.encode()

        headers = _authorization(user, token.strip()) + _impersonation(user)
        if not all(value.isprintable() for _, value in headers):
            raise ApiError(Reason.UNAUTHORIZED, "the token or user name holds a control character")
        verify = not server.insecure_skip_tls_verify
        return Identity(headers, tls_context(authority, certificate, key, verify))

    def distrust(self) -> None:
        """Has the plugin run again, and takes up a kubeconfig that was rewritten."""
        self._rejected = True
        with suppress(InputError):  # caught halfway through its rewriting
            access = self._reread()
            if access.server.url == self._access.server.url:
                self._access = access

    async def _from_plugin(self, authority: bytes) -> Issued:
        server, plugin = self._access.server, self._access.user.plugin
        assert plugin
        async with self._plugin_lock:
            rested = time.monotonic() - self._issued_at > _PLUGIN_REST
            if self._issued is None or (rested and not self._issued_is_good()):
                try:
                    self._issued = await run_plugin(plugin, server, authority, self._patience)
                except ApiError as error:
                    self._issued = error
                self._issued_at, self._rejected = time.monotonic(), False
        if isinstance(self._issued, ApiError):
            raise self._issued
        return self._issued

    def _issued_is_good(self) -> bool:
        if self._rejected or not isinstance(self._issued, Issued):
            return False
        expiry = self._issued.expiration_timestamp
        return expiry is None or time.time() < expiry.timestamp()


def _read(name: str) -> bytes:
    try:
        return Path(name).read_bytes() if name else b""
    except OSError as error:
        raise ApiError(Reason.UNAUTHORIZED, f"cannot read {name}: {error.strerror}") from None


def _authorization(user: User, token: str) -> list[tuple[str, str]]:
    if token:
        return [("Authorization", f"Bearer {token}")]
    if user.username:
        pair = base64.b64encode(f"{user.username}:{user.password}".encode()).decode()
        return [("Authorization", f"Basic {pair}")]
    return []


def _impersonation(user: User) -> list[tuple[str, str]]:
    headers = [("Impersonate-User", user.as_user), ("Impersonate-Uid", user.as_uid)]
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    return [(name, value) for name, value in headers if value]
