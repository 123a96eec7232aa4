"""Has kubernetes-asyncio set up TLS and an ApiClient, and adds what kubectl does beyond that."""

import os
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote

import aiohttp
from aiohttp_socks import ProxyConnector
from isal import isal_zlib

from exporter.sources.kube.failures import ApiError, Reason
from exporter.sources.kube.kubeconfig import Server, User
from exporter.sources.kube.library import ApiClient, Configuration, load_kube_config_from_dict
from exporter.sources.kube.route import Route

_READ_BUFFER = 2**20  # a smaller one pauses the socket many times in each page

aiohttp.set_zlib_backend(isal_zlib)


class Certificates(NamedTuple):
    authority: bytes
    client: bytes  # with its key


async def connect(
    route: Route, server: Server, certificates: Certificates, login: dict[str, str]
) -> ApiClient:
    """`login` holds the token, or the user name and password, as a kubeconfig would."""
    # Given embedded keys, the library would leave them in temporary files.
    with as_file(certificates.authority) as authority, as_file(certificates.client) as client:
        cluster = {
            "server": str(route.url),
            "insecure-skip-tls-verify": server.insecure_skip_tls_verify,
            "tls-server-name": server.tls_server_name,
        }
        if certificates.authority and not server.insecure_skip_tls_verify:
            cluster["certificate-authority"] = authority
        user = login | ({"client-certificate": client} if certificates.client else {})
        kubeconfig = {
            "contexts": [{"name": "-", "context": {"cluster": "-", "user": "-"}}],
            "clusters": [{"name": "-", "cluster": cluster}],
            "users": [{"name": "-", "user": user}],
        }
        configuration = Configuration()
        configuration.disable_strict_ssl_verification = True  # the CAs of older clusters fail it
        await load_kube_config_from_dict(kubeconfig, "-", configuration)
        problem = "the certificate authority is not a PEM file"
        try:
            if "certificate-authority" in cluster:
                ssl.create_default_context(cafile=authority)
            problem = "the client certificate and key are not a matching, unencrypted PEM pair"
            if b"ENCRYPTED" not in certificates.client:  # OpenSSL would prompt for the password
                return ApiClient(configuration)
        except OSError:
            pass
        raise ApiError(Reason.TLS, problem)


async def adapt(api: ApiClient, route: Route, user: User) -> None:
    """The library's session has no SOCKS, repeats no header, and keeps a balancer's cookies."""
    rest: Any = api.rest_client
    connector = rest.pool_manager.connector
    rest.pool_manager.detach()
    tls = connector._ssl  # the library keeps no other reference to the context that it built
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # as in kubectl, a CA need not be a root
    if route.proxy and route.proxy.scheme == "socks5":
        await connector.close()
        proxy = route.proxy.with_port(route.proxy.port or 1080)
        connector = ProxyConnector.from_url(str(proxy), ssl=tls, rdns=True)
        if name := rest.server_hostname:  # which this connector does not pass on
            wrap = tls.wrap_bio
            tls.wrap_bio = lambda *bios, **_: wrap(*bios, server_hostname=name)
    else:
        rest.proxy = route.proxy
    headers = [("Accept-Encoding", "gzip" if route.compress else "identity")]
    headers += impersonation(user) if route.private else []
    jar = aiohttp.DummyCookieJar()
    rest.pool_manager = aiohttp.ClientSession(
        connector=connector, headers=headers, cookie_jar=jar, read_bufsize=_READ_BUFFER
    )
    rest.pool_manager.request = partial(rest.pool_manager.request, allow_redirects=False)
    api.user_agent = "kube-inventory"


def impersonation(user: User) -> list[tuple[str, str]]:
    """The library drops `as` and its like, and would act as the real user."""
    headers = [("Impersonate-User", user.as_user), ("Impersonate-Uid", user.as_uid)]
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    return [(name, value) for name, value in headers if value]


@contextmanager
def as_file(content: bytes) -> Iterator[str]:
    """A path for what takes only paths. On Linux it never touches a disk."""
    if hasattr(os, "memfd_create"):
        with os.fdopen(os.memfd_create("kube-inventory"), "wb", buffering=0) as memory:
            memory.write(content)
            yield f"/proc/{os.readlink('/proc/self')}/fd/{memory.fileno()}"  # noqa: PTH115
    else:
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(content)
            yield file.name
