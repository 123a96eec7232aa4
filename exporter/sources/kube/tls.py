"""Builds the TLS context for an API server."""

import os
import ssl
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from exporter.sources.kube.failures import ApiError, Reason


# Connections are pooled by context, so they are reused until a certificate changes, and no longer.
@lru_cache(maxsize=1)
def tls_context(authority: bytes, certificate: bytes, key: bytes, verify: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # as in kubectl, a CA need not be a root
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif not authority:
        context.load_default_certs()
    else:
        try:
            context.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
        except (ssl.SSLError, ValueError):
            raise ApiError(Reason.TLS, "the certificate authority is not a PEM file") from None
    if certificate or key:
        try:
            with _as_file(certificate + b"\n" + key) as path:
                context.load_cert_chain(path, password="")  # without one, OpenSSL would prompt
        except OSError:
            message = "the client certificate and key are not a matching, unencrypted PEM pair"
            raise ApiError(Reason.TLS, message) from None
    return context


@contextmanager
def _as_file(content: bytes) -> Iterator[str]:
    """`ssl` reads keys from paths only. On Linux this one never touches a disk."""
    if hasattr(os, "memfd_create"):
        with os.fdopen(os.memfd_create("client-key"), "wb", buffering=0) as memory:
            memory.write(content)
            yield f"/proc/self/fd/{memory.fileno()}"
    else:
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(content)
            yield file.name
