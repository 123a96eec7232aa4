"""Finds the cluster and the user that kubectl would use, or else the pod's own."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml
from msgspec import Struct, field

from exporter.core.model.errors import InputError, did_you_mean, excerpt

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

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


class Variable(Struct):
    name: str
    value: str = ""


class Plugin(Struct, rename="camel"):
    command: str
    api_version: str
    args: list[str] = []
    env: list[Variable] = []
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
    cluster: str = ""
    user: str = ""


class _Entry(Struct):
    """Only the entries in use are checked, so a broken one elsewhere does no harm."""

    name: str = ""
    context: Any = {}
    cluster: Any = {}
    user: Any = {}


class _File(Struct, rename="kebab"):
    current_context: str | None = None
    contexts: list[_Entry] | None = None
    clusters: list[_Entry] | None = None
    users: list[_Entry] | None = None


@dataclass(frozen=True, repr=False)
class Access:
    server: Server
    user: User
    context: str | None = None


def find_access(kubeconfig: Path | None, context: str | None) -> Access:
    if kubeconfig:
        paths = [kubeconfig]
    else:
        listed = os.environ.get("KUBECONFIG") or "~/.kube/config"
        named = [os.path.expanduser(name) for name in listed.split(os.pathsep)]  # noqa: PTH111
        paths = [Path(name) for name in named if os.path.exists(name)]  # noqa: PTH110
    files = {path: _read(path) for path in paths}

    context = context or next((f.current_context for f in files.values() if f.current_context), "")
    if context and files:
        return _select(files, context)
    if not kubeconfig and not context and os.environ.get("KUBERNETES_SERVICE_HOST"):
        return _in_cluster()
    if any(file.contexts for file in files.values()):
        raise InputError(f"{_names(files)}: no current-context is set; pass --context")
    raise InputError(
        (f"{_names(files)} names no cluster" if files else "no kubeconfig found")
        + ": pass --kubeconfig, read saved objects with --from, or try --demo"
    )


def _in_cluster() -> Access:
    host = os.environ["KUBERNETES_SERVICE_HOST"]
    port = os.environ.get("KUBERNETES_SERVICE_PORT") or "443"
    token = SERVICE_ACCOUNT / "token"
    if not token.exists():
        raise InputError(
            f"no kubeconfig found, and this pod has no token at {token}: set "
            "automountServiceAccountToken, read saved objects with --from, or try --demo"
        )
    url = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    authority = str(SERVICE_ACCOUNT / "ca.crt")
    server = Server(url, certificate_authority=authority, disable_compression=True)
    return Access(server, User(token_file=str(token)))


def _read(path: Path) -> _File:
    try:
        return msgspec.convert(yaml.safe_load(path.read_bytes()) or {}, _File)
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
    context, _ = _entry(files, "context", name, _Context)
    server, folder = _entry(files, "cluster", context.cluster, Server)
    server.certificate_authority = _beside(folder, server.certificate_authority)
    if not context.user:
        return Access(server, User(), name)

    user, folder = _entry(files, "user", context.user, User)
    user.token_file = _beside(folder, user.token_file)
    user.client_certificate = _beside(folder, user.client_certificate)
    user.client_key = _beside(folder, user.client_key)
    if user.plugin and os.sep in user.plugin.command:
        user.plugin.command = _beside(folder, user.plugin.command)
    if user.auth_provider and "id-token" not in user.auth_provider.config:
        raise InputError(
            f"{_names(files)}: auth-provider {excerpt(user.auth_provider.name)} has no id-token; "
            "use an exec plugin"
        )
    return Access(server, user, name)


def _entry(files: dict[Path, _File], section: str, name: str, shape: type[T]) -> tuple[T, Path]:
    """The entry from the first file that has it, and that file's folder."""
    entries = [(p, entry) for p, f in files.items() for entry in getattr(f, f"{section}s") or ()]
    for path, entry in entries:
        if entry.name == name:
            try:
                fields = _without_nulls(getattr(entry, section) or {})
                return msgspec.convert(fields, shape), path.absolute().parent
            except msgspec.ValidationError as error:
                raise InputError(f"{path}: {section} {excerpt(name)}: {error}") from None
    hint = did_you_mean(name, (entry.name for _, entry in entries))
    raise InputError(f"{_names(files)}: no {section} named {excerpt(name)}{hint}")


def _without_nulls(value: Any, depth: int = 2) -> Any:
    """kubectl writes an unset field as null, as in `env: null`."""
    if not isinstance(value, dict) or not depth:
        return value
    return {key: _without_nulls(item, depth - 1) for key, item in value.items() if item is not None}


def _beside(folder: Path, name: str) -> str:
    return str(folder / name) if name else ""


def _names(files: dict[Path, _File]) -> str:
    return os.pathsep.join(map(str, files))
