"""The way to the API server: its URL, and the proxy if any."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.request import getproxies_environment

from yarl import URL

from exporter.core.model.errors import InputError
from exporter.sources.kube.kubeconfig import Server


class Route:
    def __init__(self, server: Server) -> None:
        self.url = _parse(server.url, "the kubeconfig's server", "https", "http").with_user(None)
        host = self.url.host or ""
        local = host == "localhost" or _within(host, "127.0.0.0/8") or _within(host, "::1")
        self.compress = not server.disable_compression
        self.private = local or self.url.scheme == "https"
        # The library's own reading of the environment knows no CIDR, and takes up ~/.netrc too.
        proxy = server.proxy_url or ("" if local else _proxy_from_environment(self.url))
        self.proxy = _parse(proxy, "the proxy", "http", "https", "socks5") if proxy else None

    def __str__(self) -> str:
        through = f" through the proxy {self.proxy.origin()}" if self.proxy else ""
        return f"{self.url}{through}"


def _parse(text: str, what: str, *schemes: str) -> URL:
    """The first scheme is the default. An error never quotes the URL, which may hold a login."""
    with suppress(ValueError):
        url = URL(text if "://" in text else f"{schemes[0]}://{text}")
        if url.scheme in schemes and url.host:
            return url
    raise InputError(f"{what} is not an {':// or '.join(schemes)}:// URL")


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
        return ip_address(host) in ip_network(network, strict=False)
    except ValueError:
        return False
