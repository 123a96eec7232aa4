"""Reads a web config file, and the certificates that it names, into a checked policy."""

import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from exporter.sources.formats.schema import Flag, Name, convert
from exporter.sources.formats.yaml_documents import Document, load_document

_TLS_VERSIONS = {"TLS12": ssl.TLSVersion.TLSv1_2, "TLS13": ssl.TLSVersion.TLSv1_3}
# Keys of the toolkit's TLS section that are refused, and what to do instead.
_UNSUPPORTED = {
    "cert": "use cert_file",
    "key": "use key_file",
    "client_ca": "use client_ca_file",
    "cipher_suites": "remove it, or set min_version: TLS13",
    "curve_preferences": "remove it",
    "prefer_server_cipher_suites": "remove it",
}
_BCRYPT_HASH = re.compile(
    r"\$2[aby]\$(0[4-9]|[12]\d|3[01])\$[./A-Za-z0-9]{21}[.Oeu][./A-Za-z0-9]{31}"
)
_Line = Annotated[str, Meta(pattern=r"\A[^\x00-\x1f\x7f-\x9f\u2028\u2029]*\Z")]


class _TlsSection(Struct, forbid_unknown_fields=True):
    cert_file: _Line | None = None
    key_file: _Line | None = None
    # The toolkit's other two types accept a certificate unchecked, which Python's ssl cannot do.
    client_auth_type: (
        Literal["", "NoClientCert", "VerifyClientCertIfGiven", "RequireAndVerifyClientCert"] | None
    ) = None
    client_ca_file: _Line | None = None
    client_allowed_sans: Annotated[list[Name], Meta(min_length=1)] | None = None
    min_version: Literal["", "TLS12", "TLS13"] | None = None
    max_version: Literal["", "TLS12", "TLS13"] | None = None


class _Headers(Struct, forbid_unknown_fields=True):
    content_security_policy: _Line | None = field(default=None, name="Content-Security-Policy")
    strict_transport_security: _Line | None = field(default=None, name="Strict-Transport-Security")
    content_type_options: _Line | None = field(default=None, name="X-Content-Type-Options")
    frame_options: _Line | None = field(default=None, name="X-Frame-Options")
    xss_protection: _Line | None = field(default=None, name="X-XSS-Protection")


class _HttpSection(Struct, forbid_unknown_fields=True):
    http2: Flag | None = None  # only HTTP/1.1 is offered, which every HTTP/2 client falls back to
    headers: _Headers | None = None


class _WebConfig(Struct, forbid_unknown_fields=True):
    tls_server_config: _TlsSection | None = None
    http_server_config: _HttpSection | None = None
    basic_auth_users: dict[str, Any] | None = None


@dataclass(frozen=True)
class Tls:
    context: ssl.SSLContext
    files: tuple[Path, ...]
    requires_client_certificate: bool
    allowed_sans: frozenset[str] | None


@dataclass(frozen=True)
class Policy:
    tls: Tls | None
    password_hashes: Mapping[str, bytes]
    headers: Mapping[str, str]

    @property
    def checks(self) -> set[str]:
        """What a client has to pass."""
        in_force = {
            "basic auth": self.password_hashes,
            "client certificates": self.tls and self.tls.requires_client_certificate,
            "client_allowed_sans": self.tls and self.tls.allowed_sans,
        }
        return {name for name, setting in in_force.items() if setting}


def read_policy(path: Path) -> Policy:
    document = load_document(path)
    tls = document["tls_server_config"]
    for key, advice in _UNSUPPORTED.items():
        if tls[key].value is not None:
            raise tls[key].error(f"not supported; {advice}")
    if document["rate_limit"].value is not None:
        raise document["rate_limit"].error("not supported; remove it")
    config = convert(document, _WebConfig)
    headers = convert(document["http_server_config"]["headers"], dict[str, str | None])
    policy = Policy(
        tls=_tls(convert(tls, _TlsSection), tls, path.parent) if tls.value else None,
        password_hashes={
            user: _password_hash(user, text, document["basic_auth_users"][user])
            for user, text in (config.basic_auth_users or {}).items()
        },
        headers={name: text for name, text in headers.items() if text},
    )
    # Whoever passed this file expects protection, so a failed export must not serve openly.
    if not (policy.tls or policy.password_hashes or policy.headers):
        raise document.error("sets no TLS, user or header; add one, or drop --web-config")
    return policy


def _file(place: Document, folder: Path) -> Path:
    path = folder / convert(place, Name)
    try:
        path.open("rb").close()
    except OSError as error:
        raise place.error(f"cannot read {path}: {error.strerror}") from None
    return path


def _tls(section: _TlsSection, place: Document, folder: Path) -> Tls:
    files = [_file(place["cert_file"], folder), _file(place["key_file"], folder)]
    context = _server_context(files[0], files[1], place)
    context.minimum_version = _TLS_VERSIONS[section.min_version or "TLS12"]
    context.maximum_version = _TLS_VERSIONS[section.max_version or "TLS13"]
    if context.minimum_version > context.maximum_version:
        raise place["min_version"].error("is above max_version")

    sans = frozenset(section.client_allowed_sans or ()) or None
    if section.client_auth_type not in (None, "", "NoClientCert"):
        files.append(_file(place["client_ca_file"], folder))
        _verify_clients(context, files[-1], place["client_ca_file"])
    elif section.client_ca_file or sans:
        raise place.error(
            "client_auth_type must be RequireAndVerifyClientCert "
            "for client_ca_file or client_allowed_sans to take effect"
        )
    required = section.client_auth_type == "RequireAndVerifyClientCert" or sans is not None
    return Tls(context, tuple(files), required, sans)


def _server_context(certificate: Path, key: Path, place: Document) -> ssl.SSLContext:
    def refuse_to_prompt() -> str:
        raise place["key_file"].error(f"{key} is encrypted; give a plain key")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key, refuse_to_prompt)
    except OSError:
        raise place.error(
            f"{certificate} and {key} are not a PEM certificate and its key"
        ) from None
    return context


def _verify_clients(context: ssl.SSLContext, authority: Path, place: Document) -> None:
    try:
        context.load_verify_locations(authority)
    except OSError:
        raise place.error(f"{authority} holds no PEM certificate") from None
    # The kubelet's probes carry no certificate, so its absence is refused per path, not here.
    context.verify_mode = ssl.CERT_OPTIONAL
    # As in Go, an intermediate CA may be the trust anchor.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN


def _password_hash(user: str, text: object, place: Document) -> bytes:
    if ":" in user:
        # The key stays out of the message: it may be a whole line of an htpasswd file.
        raise place.source.error(place.line, "basic_auth_users: a user name cannot hold a colon")
    if not isinstance(text, str) or not _BCRYPT_HASH.fullmatch(text):
        raise place.error("not a bcrypt hash; make one with `htpasswd -nBC 10 USER`")
    return text.encode()
