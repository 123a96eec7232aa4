"""Applies a web config to connections and requests, and follows its files as they rotate."""

import ipaddress
import ssl
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import structlog
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from exporter.core.model.errors import InputError
from exporter.server.webconfig.passwords import PasswordChecker
from exporter.server.webconfig.policy import Policy, Tls, read_policy

_PROBE_PATHS = frozenset({"/healthz", "/readyz"})

log = structlog.get_logger()


class WebConfig:
    """`ssl_context` is for the listener (None without TLS), `middleware` for the application."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._policy = read_policy(path)
        self._loaded_stamps = self._stamps()
        self._logged_failure: str | None = None
        self._passwords = PasswordChecker()
        self.ssl_context: ssl.SSLContext | None = None
        if self._policy.tls:
            self.ssl_context = _RotatingContext(ssl.PROTOCOL_TLS_SERVER)
            self.ssl_context.current = self._current_context

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path in _PROBE_PATHS:
            return await handler(request)
        policy = self._current_policy()
        try:
            if policy.tls:
                _check_client_certificate(request, policy.tls)
            if policy.password_hashes and not await self._passwords.accepts(
                request.headers.get(hdrs.AUTHORIZATION, ""), policy.password_hashes
            ):
                challenge = {hdrs.WWW_AUTHENTICATE: 'Basic realm="kube-inventory", charset="UTF-8"'}
                raise web.HTTPUnauthorized(headers=challenge)
            response = await handler(request)
        except web.HTTPException as refusal:
            refusal.headers.update(policy.headers)
            raise
        response.headers.update(policy.headers)
        return response

    def authenticated(self, request: web.Request) -> bool:
        """Whether a request that has just passed `middleware` gave a password or a certificate."""
        return bool(self._policy.password_hashes or request.get_extra_info("peercert"))

    def _current_context(self) -> ssl.SSLContext:
        tls = self._current_policy().tls
        assert tls is not None  # a reload never turns TLS off
        return tls.context

    def _current_policy(self) -> Policy:
        stamps = self._stamps()
        if stamps != self._loaded_stamps:
            try:
                self._policy = self._reread()
            except InputError as error:
                # The stamps stay behind, so that this is tried again: what is missing may be a
                # file that only the new config names.
                self._log_once(str(error))
            else:
                self._loaded_stamps, self._logged_failure = stamps, None
                log.info("web config reloaded", path=str(self._path))
        return self._policy

    def _log_once(self, failure: str) -> None:
        if failure != self._logged_failure:
            self._logged_failure = failure
            log.warning("web config not reloaded, keeping the last good one", cause=failure)

    def _reread(self) -> Policy:
        policy = read_policy(self._path)
        if bool(policy.tls) != bool(self._policy.tls):
            raise InputError(f"{self._path}: turning TLS on or off takes a restart")
        # A file is cut short for a moment while it is rewritten, which must not let everyone in.
        if dropped := self._policy.checks - policy.checks:
            raise InputError(f"{self._path}: turning {min(dropped)} off takes a restart")
        return policy

    def _stamps(self) -> list[tuple[int, ...]]:
        tls = self._policy.tls
        return [_stamp(path) for path in (self._path, *(tls.files if tls else ()))]


def load_web_config(path: Path) -> WebConfig:
    """Raises InputError, with one line that names the place, if the file cannot be applied."""
    return WebConfig(path)


class _RotatingContext(ssl.SSLContext):
    """Hands each new connection to the newest context.

    A context cannot forget a CA or its resumable sessions, so rotation needs a fresh one.
    """

    current: Callable[[], ssl.SSLContext]

    def wrap_bio(self, *args: Any, **kwargs: Any) -> ssl.SSLObject:
        return self.current().wrap_bio(*args, **kwargs)


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_ctime_ns


def _check_client_certificate(request: web.Request, tls: Tls) -> None:
    if not tls.requires_client_certificate:
        return
    certificate = request.get_extra_info("peercert")
    if not certificate:
        raise web.HTTPForbidden(text="A client certificate is required.\n")
    names = _spelled_as_in_config(certificate.get("subjectAltName", ()))
    if tls.allowed_sans is not None and tls.allowed_sans.isdisjoint(names):
        raise web.HTTPForbidden(text="The client certificate has no allowed name.\n")


def _spelled_as_in_config(sans: Iterable[tuple[str, str]]) -> Iterator[str]:
    for kind, name in sans:
        if kind in ("DNS", "email", "URI"):
            yield name
        elif kind == "IP Address" and name != "<invalid>":
            yield str(ipaddress.ip_address(name.strip()))
