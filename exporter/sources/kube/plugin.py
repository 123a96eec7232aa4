"""Has kubernetes-asyncio run a kubeconfig's exec plugin, such as those of EKS, GKE and AKS.

The library hides a plugin's prompts, leaves out the cluster that it may ask for, and cannot end it.
So the plugin starts from a line of shell, which sees to those.
"""

import asyncio
import os
import re
import shutil
import signal
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

import anyio
import msgspec
import structlog
from msgspec import Meta, Struct

from exporter.sources.kube.connection import as_file
from exporter.sources.kube.failures import ApiError, Reason, one_line
from exporter.sources.kube.kubeconfig import Access, Plugin, Server
from exporter.sources.kube.library import ConfigException, ConfigNode, ExecProvider

_TIMEOUT = 600  # enough for a login in a browser
_CLUSTER_EXTENSION = "client.authentication.k8s.io/exec"
# $0 is a file that takes the process id, and then stderr unless that is a terminal.
_SHELL = 'echo $$ >"$0"; KUBERNETES_EXEC_INFO="$KUBE_INVENTORY_EXEC_INFO" exec "$@" {} 2>>{}'

log = structlog.get_logger()


class ExecCredential(Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: Annotated[datetime, Meta(tz=True)] | None = None


async def run_plugin(access: Access, authority: bytes) -> ExecCredential:
    plugin = access.user.plugin
    assert plugin

    def failure(what: str) -> ApiError:
        message = f"the credential plugin {plugin.command} {what}"
        return ApiError(Reason.UNAUTHORIZED, one_line(message, limit=600))

    env = {variable.get("name", ""): variable.get("value", "") for variable in plugin.env}
    if not shutil.which(plugin.command, path=env.get("PATH")):
        raise failure(f"cannot be run: no such program. {plugin.install_hint}")
    interactive = plugin.interactive_mode != "Never" and os.isatty(0) and os.isatty(2)
    env["KUBE_INVENTORY_EXEC_INFO"] = _exec_info(plugin, access.server, authority, interactive)
    terminal = os.isatty(2) and (os.ttyname(2) if os.access(os.ttyname(2), os.W_OK) else "/dev/tty")
    script = _SHELL.format("" if interactive else "</dev/null", terminal or '"$0"')
    with as_file(b"") as output:
        args = ["-c", script, output, plugin.command, *plugin.args]
        config = {"apiVersion": plugin.api_version, "command": "/bin/sh", "args": args}
        try:
            provider = ExecProvider(ConfigNode("exec", config))
            provider.env |= env
            issued = msgspec.convert(await _supervise(provider, Path(output)), ExecCredential)
        except TimeoutError:
            raise failure(f"did not finish within {_TIMEOUT} s") from None
        except OSError as error:
            raise failure(f"cannot be run: {error.strerror}") from None
        except (ConfigException, ValueError, TypeError) as error:
            if exited := re.match(r"exec: process returned (-?\d+)", str(error)):
                complaint = _output(Path(output))[1].strip().rpartition("\n")[2]
                raise failure(f"exited with status {exited[1]}. {complaint}") from None
            version = f" of {plugin.api_version}" if "api version" in str(error) else ""
            raise failure(f"did not print an ExecCredential{version}") from None
    if not issued.token and not (issued.client_certificate_data and issued.client_key_data):
        raise failure("gave neither a token nor a certificate with its key")
    return issued


async def _supervise(provider: ExecProvider, output: Path) -> object:
    """Logs what a waiting plugin says, such as a URL to visit, and ends one that we give up on."""
    running, shown = asyncio.create_task(provider.run()), ""
    try:
        with anyio.fail_after(_TIMEOUT):
            while not (await asyncio.wait([running], timeout=3))[0]:
                if new := _output(output)[1].removeprefix(shown):
                    log.warning("waiting for the credential plugin", says=one_line(new, limit=2000))
                    shown += new
        return running.result()
    finally:
        if not running.done():
            with suppress(ValueError, OSError):
                os.kill(int(_output(output)[0]), signal.SIGKILL)
            with anyio.move_on_after(0.5, shield=True), suppress(ConfigException):
                await running


def _output(file: Path) -> tuple[str, str]:
    pid, _, stderr = file.read_text(errors="replace").partition("\n")
    return pid, stderr


def _exec_info(plugin: Plugin, server: Server, authority: bytes, interactive: bool) -> str:
    spec: dict[str, object] = {"interactive": interactive}
    if plugin.provide_cluster_info:
        extensions = (e for e in server.extensions if e.get("name") == _CLUSTER_EXTENSION)
        cluster = {
            "server": server.url,
            "tls-server-name": server.tls_server_name,
            "insecure-skip-tls-verify": server.insecure_skip_tls_verify,
            "certificate-authority-data": authority,
            "proxy-url": server.proxy_url,
            "config": next(extensions, {}).get("extension"),
        }
        spec["cluster"] = {key: value for key, value in cluster.items() if value}
    request = {"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}
    return msgspec.json.encode(request).decode()
