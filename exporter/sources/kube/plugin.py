"""Runs a kubeconfig's exec plugin, such as those of EKS, GKE and AKS."""

import os
import subprocess
import sys
from datetime import datetime
from typing import Annotated

import anyio
import msgspec
from msgspec import Meta, Struct

from exporter.sources.kube.failures import ApiError, Reason, one_line
from exporter.sources.kube.kubeconfig import Plugin, Server

_CLUSTER_EXTENSION = "client.authentication.k8s.io/exec"


class Issued(Struct, rename="camel"):
    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: Annotated[datetime, Meta(tz=True)] | None = None


class _Reply(Struct):
    status: Issued


async def run_plugin(plugin: Plugin, server: Server, authority: bytes, patience: float) -> Issued:
    def failure(what: str) -> ApiError:
        message = f"the credential plugin {plugin.command} {what}"
        return ApiError(Reason.UNAUTHORIZED, one_line(message, limit=600))

    # At a terminal the plugin may ask for a login, which takes as long as it takes.
    interactive = plugin.interactive_mode != "Never" and os.isatty(0) and sys.stderr.isatty()
    env = os.environ | {variable.name: variable.value for variable in plugin.env}
    env["KUBERNETES_EXEC_INFO"] = _request(plugin, server, authority, interactive)
    try:
        with anyio.fail_after(None if interactive else patience):
            done = await anyio.run_process(
                [plugin.command, *plugin.args],
                env=env,
                stdin=None if interactive else subprocess.DEVNULL,
                stderr=None if interactive else subprocess.PIPE,
                check=False,
            )
    except TimeoutError:
        raise failure(f"did not finish within {patience:g} s") from None
    except OSError as error:
        raise failure(f"cannot be run: {error.strerror}. {plugin.install_hint}") from None

    if done.returncode:
        complaint = (done.stderr or b"").decode(errors="replace").strip().rpartition("\n")[2]
        raise failure(f"exited with status {done.returncode}. {complaint}")
    try:
        issued = msgspec.json.decode(done.stdout, type=_Reply).status
    except ValueError:
        raise failure("did not print an ExecCredential") from None
    if not issued.token and not (issued.client_certificate_data and issued.client_key_data):
        raise failure("gave neither a token nor a certificate with its key")
    return issued


def _request(plugin: Plugin, server: Server, authority: bytes, interactive: bool) -> str:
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
