"""Reads a web config file, and the certificates that it names, into a checked policy."""

import difflib
import re
import ssl
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from exporter.core.model.errors import InputError
from exporter.sources.files.yaml_documents import load_document
from exporter.sources.objects.lenient import BOOLEANS

_SECTIONS = ("tls_server_config", "http_server_config", "basic_auth_users")
_TLS_KEYS = (
    "cert_file",
    "key_file",
    "client_auth_type",
    "client_ca_file",
    "client_allowed_sans",
    "min_version",
    "max_version",
)
_HEADERS = (
    "Content-Security-Policy",
    "Strict-Transport-Security",
    "X-Content-Type-Options",
    "X-Frame-Options",
    "X-XSS-Protection",
)
_TLS_VERSIONS = {"TLS12": ssl.TLSVersion.TLSv1_2, "TLS13": ssl.TLSVersion.TLSv1_3}
# The toolkit's other two types accept a certificate unchecked, which Python's ssl cannot do.
_CLIENT_AUTH_TYPES = ("NoClientCert", "VerifyClientCertIfGiven", "RequireAndVerifyClientCert")
# Keys of the toolkit's format that are refused, and what to do instead.
_UNSUPPORTED = {
    "tls_server_config.cert": "use cert_file",
    "tls_server_config.key": "use key_file",
    "tls_server_config.client_ca": "use client_ca_file",
    "tls_server_config.cipher_suites": "remove it, or set min_version: TLS13",
    "tls_server_config.curve_preferences": "remove it",
    "tls_server_config.prefer_server_cipher_suites": "remove it",
    "rate_limit": "remove it",
}
_BCRYPT_HASH = re.compile(
    r"\$2[aby]\$(0[4-9]|[12]\d|3[01])\$[./A-Za-z0-9]{21}[.Oeu][./A-Za-z0-9]{31}"
)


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
    try:
        sections = _mapping(document, "", _SECTIONS)
        policy = Policy(
            tls=_tls(sections.get("tls_server_config"), path.parent),
            password_hashes=_password_hashes(sections.get("basic_auth_users")),
            headers=_headers(sections.get("http_server_config")),
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    # Whoever passed this file expects protection, so a failed export must not serve openly.
    if not (policy.tls or policy.password_hashes or policy.headers):
        raise InputError(f"{path}: sets no TLS, user or header; add one, or drop --web-config")
    return policy


def _mapping(value: object, place: str, keys: Collection[str] | None) -> dict[str, object]:
    if value is None:
        return {}
    if not isinstance(value, dict):
        raise InputError(f"{place or 'the file'} must hold `key: value` lines")
    for key in value:
        name = f"{place}.{key}" if place else str(key)
        if name in _UNSUPPORTED:
            raise InputError(f"{name} is not supported: {_UNSUPPORTED[name]}")
        if keys is not None and key not in keys:
            nearest = difflib.get_close_matches(str(key), keys, n=1)
            hint = f"did you mean {nearest[0]}?" if nearest else f"expected {', '.join(keys)}"
            raise InputError(f"unknown key {name!r}; {hint}")
    return {str(key): item for key, item in value.items()}


def _text(value: object, place: str) -> str:
    if not isinstance(value, str) or not value or not value.isprintable():
        raise InputError(f"{place} must be one line of text")
    return value


def _choice(section: Mapping[str, object], key: str, choices: Collection[str], default: str) -> str:
    place = f"tls_server_config.{key}"
    value = _text(section.get(key) or default, place)
    if value not in choices:
        raise InputError(f"{place}: {value!r} is not supported; use one of {', '.join(choices)}")
    return value


def _file(section: Mapping[str, object], key: str, folder: Path) -> Path:
    place = f"tls_server_config.{key}"
    if not section.get(key):
        raise InputError(f"{place} is missing")
    path = folder / _text(section[key], place)
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"{place}: cannot read {path}: {error.strerror}") from None
    return path


def _tls(value: object, folder: Path) -> Tls | None:
    section = _mapping(value, "tls_server_config", _TLS_KEYS)
    if not section:
        return None
    files = [_file(section, "cert_file", folder), _file(section, "key_file", folder)]
    context = _server_context(*files)
    context.minimum_version = _TLS_VERSIONS[_choice(section, "min_version", _TLS_VERSIONS, "TLS12")]
    context.maximum_version = _TLS_VERSIONS[_choice(section, "max_version", _TLS_VERSIONS, "TLS13")]
    if context.minimum_version > context.maximum_version:
        raise InputError("tls_server_config.min_version is above max_version")

    client_auth = _choice(section, "client_auth_type", _CLIENT_AUTH_TYPES, "NoClientCert")
    allowed_sans = _allowed_sans(section.get("client_allowed_sans"))
    if client_auth != "NoClientCert":
        files.append(_file(section, "client_ca_file", folder))
        _verify_clients(context, files[-1])
    elif section.get("client_ca_file") or allowed_sans:
        raise InputError(
            "tls_server_config.client_auth_type must be RequireAndVerifyClientCert "
            "for client_ca_file or client_allowed_sans to take effect"
        )
    required = client_auth == "RequireAndVerifyClientCert" or allowed_sans is not None
    return Tls(context, tuple(files), required, allowed_sans)


def _server_context(certificate: Path, key: Path) -> ssl.SSLContext:
    def refuse_to_prompt() -> str:
        raise InputError(f"tls_server_config.key_file: {key} is encrypted; give a plain key")

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key, refuse_to_prompt)
    except OSError:
        raise InputError(
            f"tls_server_config: {certificate} and {key} are not a PEM certificate and its key"
        ) from None
    return context


def _verify_clients(context: ssl.SSLContext, authority: Path) -> None:
    try:
        context.load_verify_locations(authority)
    except OSError:
        raise InputError(
            f"tls_server_config.client_ca_file: {authority} holds no PEM certificate"
        ) from None
    # The kubelet's probes carry no certificate, so its absence is refused per path, not here.
    context.verify_mode = ssl.CERT_OPTIONAL
    # As in Go, an intermediate CA may be the trust anchor.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN


def _allowed_sans(value: object) -> frozenset[str] | None:
    place = "tls_server_config.client_allowed_sans"
    if value is None:
        return None
    if not isinstance(value, list) or not value:
        raise InputError(f"{place} must be a list of at least one name")
    return frozenset(_text(name, f"each entry of {place}") for name in value)


def _password_hashes(value: object) -> dict[str, bytes]:
    hashes = {}
    for user, text in _mapping(value, "basic_auth_users", None).items():
        if ":" in user:
            raise InputError("basic_auth_users: a user name cannot hold a colon")
        # The value stays out of the message: it may be a password written by mistake.
        if not isinstance(text, str) or not _BCRYPT_HASH.fullmatch(text.strip()):
            raise InputError(
                f"basic_auth_users: the value for {user!r} is not a bcrypt hash; "
                "make one with `htpasswd -nBC 10 USER`"
            )
        hashes[user] = text.strip().encode()
    return hashes


def _headers(value: object) -> dict[str, str]:
    section = _mapping(value, "http_server_config", ("http2", "headers"))
    if BOOLEANS.get(str(section.get("http2") or "false").lower()) is not False:
        raise InputError("http_server_config.http2 must be false: only HTTP/1.1 is served")
    place = "http_server_config.headers"
    headers = _mapping(section.get("headers"), place, _HEADERS)
    return {name: _text(text, f"{place}.{name}") for name, text in headers.items() if text}
