"""Who may see the page and the API, which name pods."""

from collections.abc import Callable
from ipaddress import IPv6Address, ip_address
from urllib.parse import urlsplit

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

_OPEN_PATHS = frozenset({"/metrics", "/healthz", "/readyz"})
_HOW_TO_OPEN = (
    "To serve others, require a password or a client certificate with --web-config (chart:"
    " web.basicAuthUsers, web.clientCaSecret), or open them to all with --public (web.public).\n"
)
_WRONG_ADDRESS = (
    "The page and the API name pods, so they answer only on localhost. Run `kubectl -n NAMESPACE"
    " port-forward service/NAME 9781`, and give http://localhost:9781 to your browser or to"
    f" --exporter. {_HOW_TO_OPEN}"
)
_WRONG_HOST = (
    "The page and the API name pods, so they answer only under the host name localhost, 127.0.0.1"
    f" or [::1]. {_HOW_TO_OPEN}"
)


def loopback_only(unless: Callable[[web.Request], bool]) -> Middleware:
    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path not in _OPEN_PATHS and not unless(request):
            # Our end of the connection: behind a sidecar proxy, every peer is on loopback.
            address, *_ = request.get_extra_info("sockname", ("",))
            if not _is_loopback_address(address):
                raise web.HTTPForbidden(text=_WRONG_ADDRESS)
            # A site can point its own DNS name at a forwarded port, and read it through a browser.
            if not _is_loopback_host(request.headers.get(hdrs.HOST, "")):
                raise web.HTTPForbidden(text=_WRONG_HOST)
        return await handler(request)

    return middleware


def _is_loopback_host(header: str) -> bool:
    try:
        host = urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return False
    return host == "localhost" or _is_loopback_address(host)


def _is_loopback_address(text: str) -> bool:
    try:
        address = ip_address(text)
    except ValueError:
        return False
    mapped = address.ipv4_mapped if isinstance(address, IPv6Address) else None
    return (mapped or address).is_loopback
