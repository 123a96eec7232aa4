"""The way to the API server: its URL, the proxy if any, and name lookups."""

import ipaddress
import socket
import threading
from asyncio import wrap_future
from concurrent.futures import Future
from contextlib import suppress
from urllib.request import getproxies_environment

from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from exporter.core.model.errors import InputError
from exporter.sources.kube.kubeconfig import Server


class Route:
    def __init__(self, server: Server) -> None:
        self.url = _parse(server.url, "https", "the kubeconfig's server").with_user(None)
        self.tls_name = server.tls_server_name or None
        host = self.url.host or ""
        local = host == "localhost" or _within(host, "127.0.0.0/8") or _within(host, "::1")
        # On a fast link, gzip costs the API server more time than it saves.
        self.compress = not (local or server.disable_compression)
        self.private = local or self.url.scheme == "https"
        # aiohttp's own reading of the environment would also send logins from ~/.netrc.
        proxy = server.proxy_url or ("" if local else _proxy_from_environment(self.url))
        self.proxy = _parse(proxy, "http", "the proxy") if proxy else None

    def __str__(self) -> str:
        return (
            f"{self.url} through the proxy {self.proxy.origin()}" if self.proxy else str(self.url)
        )


def _parse(text: str, default_scheme: str, what: str) -> URL:
    with suppress(ValueError):
        url = URL(text if "://" in text else f"{default_scheme}://{text}")
        if url.scheme in ("http", "https") and url.host:
            return url
    raise InputError(f"{what} is not an http:// or https:// URL")  # unquoted: it may hold a login


def _proxy_from_environment(url: URL) -> str:
    proxies = getproxies_environment()
    host = url.host or ""
    for entry in proxies.get("no", "").lower().replace(",", " ").split():
        domain = entry.removesuffix(f":{url.port}").lstrip("*.")
        if entry == "*" or f".{host}".endswith(f".{domain}") or _within(host, entry):
            return ""
    return proxies.get(url.scheme, "")


def _within(host: str, network: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(network, strict=False)
    except ValueError:
        return False


class Resolver(AbstractResolver):
    """Looks names up in daemon threads: asyncio's own would hold up the exit while DNS is down."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        answer: Future[list[ResolveResult]] = Future()
        answer.set_running_or_notify_cancel()

        def look_up() -> None:
            try:
                answer.set_result(_addresses(host, port, family))
            except (OSError, ValueError) as error:
                answer.set_exception(error)

        threading.Thread(target=look_up, daemon=True).start()
        return await wrap_future(answer)

    async def close(self) -> None:
        pass


def _addresses(host: str, port: int, family: socket.AddressFamily) -> list[ResolveResult]:
    found = socket.getaddrinfo(host, port, family, socket.SOCK_STREAM)
    numeric = socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
    return [
        ResolveResult(
            hostname=host, host=str(address[0]), port=port, family=kind, proto=proto, flags=numeric
        )
        for kind, _, proto, _, address in found
    ]
