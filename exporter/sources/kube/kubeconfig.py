"""Finds the cluster and the user that kubectl would use, or else the pod's own.

We merge the files, because kubernetes-asyncio takes the last file's current-context where kubectl
takes the first, fails on an empty file, and quotes secrets in its errors.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml
from msgspec import Struct, field

from exporter.core.model.errors import InputError, did_you_mean, excerpt

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_OTHER_SOURCES = "read saved objects with --from, or try --demo"
_PATHS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")

T = TypeVar("T")


class Server(Struct, rename="kebab"):
    url: str = field(default="", name="server")
    certificate_authority: str = ""
    certificate_authority_data: bytes = b""
    insecure_skip_tls_verify: bool = False
    tls_server_name: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: list[dict[str, Any]] = []


class Plugin(Struct, rename="camel"):
    command: str
    api_version: str
    args: list[str] = []
    env: list[dict[str, str]] = []
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: str = "IfAvailable"


class AuthProvider(Struct):
    name: str
    config: dict[str, str] = {}


class User(Struct, rename="kebab"):
    token: str = ""
    token_file: str = field(default="", name="tokenFile")
    client_certificate: str = ""
    client_certificate_data: bytes = b""
    client_key: str = ""
    client_key_data: bytes = b""
    username: str = ""
    password: str = ""
    plugin: Plugin | None = field(default=None, name="exec")
    auth_provider: AuthProvider | None = None
    as_user: str = field(default="", name="as")
    as_uid: str = ""
    as_groups: list[str] = []
    as_user_extra: dict[str, list[str]] = {}


class _Context(Struct):
    namespace: str = ""
    cluster: str = ""
    user: str = ""


class _File(Struct, rename="kebab"):
    """Only the entries in use are checked, so a broken one elsewhere does no harm."""

    current_context: str | None = None
    contexts: list[dict[str, Any]] | None = None
    clusters: list[dict[str, Any]] | None = None
    users: list[dict[str, Any]] | None = None


@dataclass(frozen=True, repr=False)
class Access:
    server: Server
    user: User
    context: str | None = None
    namespace: str = "default"


def find_access(kubeconfig: Path | None, context: str | None) -> Access:
    listed = os.environ.get("KUBECONFIG") or "~/.kube/config"
    found = filter(os.path.exists, map(os.path.expanduser, listed.split(os.pathsep)))
    files = {path: _read(path) for path in ([kubeconfig] if kubeconfig else map(Path, found))}

    context = context or next((f.current_context for f in files.values() if f.current_context), "")
    if context and files:
        return _select(files, context)
    if not kubeconfig and not context and os.environ.get("KUBERNETES_SERVICE_HOST"):
        return _in_cluster()
    if any(file.contexts for file in files.values()):
        raise InputError(f"{_names(files)}: no current-context is set; pass --context")
    problem = f"{_names(files)} names no cluster" if files else "no kubeconfig found"
    raise InputError(f"{problem}: pass --kubeconfig, {_OTHER_SOURCES}")


def _in_cluster() -> Access:
    # `--exporter` reads only the namespace here, and should not wait for the client to load.
    from exporter.sources.kube.library import ConfigException, Configuration, load_incluster_config

    pod, token, authority = Configuration(), SERVICE_ACCOUNT / "token", SERVICE_ACCOUNT / "ca.crt"
    port = os.environ.get("KUBERNETES_SERVICE_PORT") or "443"
    environ = os.environ | {"KUBERNETES_SERVICE_PORT": port}
    try:
        load_incluster_config(pod, token_filename=token, cert_filename=authority, environ=environ)
    except (ConfigException, OSError) as error:
        raise InputError(
            f"no kubeconfig found, and this pod has no token at {token} or no CA beside it "
            f"({error}): set automountServiceAccountToken, {_OTHER_SOURCES}"
        ) from None
    server = Server(str(pod.host), certificate_authority=str(authority), disable_compression=True)
    own = SERVICE_ACCOUNT / "namespace"
    namespace = own.read_text().strip() if own.exists() else "default"
    return Access(server, User(token_file=str(token)), namespace=namespace)


def _read(path: Path) -> _File:
    try:
        return msgspec.convert(next(yaml.safe_load_all(path.read_bytes()), None) or {}, _File)
    except OSError as error:
        raise InputError(f"{path}: cannot read the kubeconfig: {error.strerror}") from None
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: not a kubeconfig: {error}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # The parser's own message quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        place = f"{path}:{mark.line + 1}" if mark else path
        raise InputError(f"{place}: the kubeconfig is not valid YAML") from None


def _select(files: dict[Path, _File], name: str) -> Access:
    context = _entry(files, "context", name, _Context)
    server = _entry(files, "cluster", context.cluster, Server)
    user = _entry(files, "user", context.user, User) if context.user else User()
    if user.auth_provider and "id-token" not in user.auth_provider.config:
        problem = f"auth-provider {excerpt(user.auth_provider.name)} has no id-token"
        raise InputError(f"{_names(files)}: {problem}; use an exec plugin")
    return Access(server, user, name, context.namespace or "default")


def _entry(files: dict[Path, _File], section: str, name: str, shape: type[T]) -> T:
    """The entry from the first file that has it."""
    entries = [(p, entry) for p, f in files.items() for entry in getattr(f, f"{section}s") or ()]
    for path, entry in entries:
        if entry.get("name") == name:
            try:
                fields = _normalized(entry.get(section) or {}, path.absolute().parent)
                return msgspec.convert(fields, shape)
            except (msgspec.ValidationError, RecursionError) as error:
                raise InputError(f"{path}: {section} {excerpt(name)}: {error}") from None
    hint = did_you_mean(name, (str(entry.get("name")) for _, entry in entries))
    raise InputError(f"{_names(files)}: no {section} named {excerpt(name)}{hint}")


def _normalized(value: Any, folder: Path, key: str = "") -> Any:
    """As for kubectl, null means unset, base64 may be wrapped, and paths start at the file."""
    if isinstance(value, dict) and key in ("", "exec"):
        return {k: _normalized(v, folder, str(k)) for k, v in value.items() if v is not None}
    if not isinstance(value, str) or not value:
        return value
    if key in _PATHS or (key == "command" and os.sep in value):
        return str(folder / value)
    return "".join(value.split()) if key.endswith("-data") else value


def _names(files: dict[Path, _File]) -> str:
    return os.pathsep.join(map(str, files))
