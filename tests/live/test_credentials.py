"""Each way of logging in works against the real API server, also when it rotates."""

import base64
import json
import os
import pty
import subprocess
import sys
import textwrap
import time
from datetime import UTC, datetime
from pathlib import Path

import psutil
import pytest
from structlog.testing import capture_logs

from exporter.core.model.errors import ClusterError
from exporter.sources.kube import kubeconfig as kubeconfig_module
from tests.live.proxy import Exchange
from tests.live.reading import read, restarts
from tests.support.certificates import self_signed
from tests.support.control_plane import ControlPlane
from tests.support.exporter import COMMAND, ROOT, eventually, run, serve
from tests.support.objects import node

CERTIFICATE, KEY = self_signed("CN=alice,O=system:masters")
EMPTY = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {}}
PLUGIN = """
import json, os, pathlib, sys
folder = pathlib.Path(os.environ["FOLDER"])
with open(folder / "runs", "a") as runs:
    print(os.environ["KUBERNETES_EXEC_INFO"], file=runs)
reply = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
print(json.dumps(reply | {"status": json.loads((folder / "status").read_text())}))
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("credentials")
    (folder / "clients.crt").write_text(CERTIFICATE)
    with ControlPlane(folder, [f"--client-ca-file={folder}/clients.crt"]) as own:
        own.api.create(node("a"))
        yield own


def reads_the_node(kubeconfig: Path | None) -> bool:
    return read(kubeconfig).value("node_info", node="a") == 1


def encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def issue(folder: Path, **status: str) -> None:
    (folder / "next").write_text(json.dumps(status))
    (folder / "next").replace(folder / "status")


def plugin(folder: Path, source: str = PLUGIN, **fields: object) -> dict:
    command = {"command": sys.executable, "args": ["-c", source]}
    env = [{"name": "FOLDER", "value": str(folder)}]
    return {
        "exec": {"apiVersion": "client.authentication.k8s.io/v1", "env": env} | command | fields
    }


def runs(folder: Path) -> list[dict]:
    return [json.loads(line) for line in (folder / "runs").read_text().splitlines()]


def test_embedded_client_certificate(cluster):
    user = {"client-certificate-data": encoded(CERTIFICATE), "client-key-data": encoded(KEY)}
    assert reads_the_node(cluster.write_kubeconfig(user))


def test_certificate_files_beside_the_kubeconfig_are_read_again(cluster):
    def write(certificate: str, key: str) -> None:
        (cluster.folder / "me.crt").write_text(certificate)
        (cluster.folder / "me.key").write_text(key)

    write(*self_signed("CN=stranger"))
    kubeconfig = cluster.write_kubeconfig({"client-certificate": "me.crt", "client-key": "me.key"})
    with serve("--kubeconfig", kubeconfig, wait_for="/healthz") as server:
        server.await_log("401 Unauthorized")
        write(CERTIFICATE, KEY)
        eventually(lambda: server.get("/readyz").status == 200)


def test_watches_go_on_under_a_rotated_certificate(cluster):
    files = {"client-certificate": "rotating.pem", "client-key": "rotating.pem"}
    (cluster.folder / "rotating.pem").write_text(CERTIFICATE + KEY)
    with serve("--kubeconfig", cluster.write_kubeconfig(files), "--watch-timeout", 2) as server:
        (cluster.folder / "rotating.pem").write_text(KEY + CERTIFICATE)
        eventually(lambda: min(restarts(server, "timeout", k) for k in ("nodes", "pods")) >= 2)
        assert server.metrics().value("watch_restarts_total", reason="silent") == 0
    assert "Traceback" not in server.logs


def test_wrapped_base64_and_a_trailing_document_marker(cluster):
    data = {"client-certificate-data": CERTIFICATE, "client-key-data": KEY}
    kubeconfig = cluster.write_kubeconfig({k: textwrap.fill(encoded(v)) for k, v in data.items()})
    kubeconfig.write_text(kubeconfig.read_text() + "\n---\n")
    assert reads_the_node(kubeconfig)


@pytest.mark.parametrize("source", ["kubeconfig", "plugin"])
def test_no_key_is_left_on_disk_and_the_kubeconfig_is_not_written(cluster, tmp_path, source):
    issue(tmp_path, clientCertificateData=CERTIFICATE, clientKeyData=KEY)
    embedded = {"client-certificate-data": encoded(CERTIFICATE), "client-key-data": encoded(KEY)}
    kubeconfig = cluster.write_kubeconfig(plugin(tmp_path) if source == "plugin" else embedded)
    before = kubeconfig.stat().st_mtime_ns
    (temporary := tmp_path / "tmp").mkdir()
    with serve("--kubeconfig", kubeconfig, env={"TMPDIR": str(temporary)}):
        assert list(temporary.iterdir()) == []
    assert kubeconfig.stat().st_mtime_ns == before


def test_a_key_that_does_not_match_is_named(cluster):
    other = self_signed("CN=other")[1]
    user = {"client-certificate-data": encoded(CERTIFICATE), "client-key-data": encoded(other)}
    with pytest.raises(ClusterError, match="certificate and key are not a matching"):
        read(cluster.write_kubeconfig(user))


def test_oidc_id_token(cluster):
    provider = {"name": "oidc", "config": {"id-token": cluster.admin_token}}
    assert reads_the_node(cluster.write_kubeconfig({"auth-provider": provider}))


@pytest.mark.parametrize(("expiry", "expected"), [(1, "id-token has expired"), (2**40, "log in")])
def test_an_expired_id_token_is_named_and_not_refreshed(cluster, proxy, expiry, expected):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": expiry, "sub": "???>>>"}).encode())
    token = f"e30.{claims.decode().rstrip('=')}.s3cret"
    config = {"id-token": token, "refresh-token": "s3cret", "idp-issuer-url": proxy.url}
    with pytest.raises(ClusterError, match=expected) as raised:
        read(cluster.write_kubeconfig({"auth-provider": {"name": "oidc", "config": config}}))
    assert "s3cret" not in str(raised.value)
    assert proxy.log == []


def test_impersonation_is_not_dropped(cluster):
    user = {"token": cluster.admin_token, "as": "bob"}
    with pytest.raises(ClusterError, match='User "bob" cannot list'):
        read(cluster.write_kubeconfig(user))
    assert reads_the_node(cluster.write_kubeconfig(user | {"as-groups": ["x", "system:masters"]}))


def test_in_cluster(cluster, tmp_path, monkeypatch):
    (tmp_path / "token").write_text(cluster.reader_token("nodes", "pods") + "\n")
    (tmp_path / "ca.crt").write_bytes(cluster.ca_file.read_bytes())
    monkeypatch.setattr(kubeconfig_module, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(cluster.port))
    assert reads_the_node(None)


def test_a_netrc_does_not_replace_the_token(cluster, tmp_path, monkeypatch):
    (tmp_path / ".netrc").write_text("default login someone password something\n")
    (tmp_path / ".netrc").chmod(0o600)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NETRC", str(tmp_path / ".netrc"))
    assert reads_the_node(cluster.kubeconfig)


def test_one_run_of_a_plugin_serves_every_kind(cluster, tmp_path):
    issue(tmp_path, token=cluster.admin_token)
    assert reads_the_node(cluster.write_kubeconfig(plugin(tmp_path, provideClusterInfo=True)))
    (request,) = runs(tmp_path)
    assert request["spec"]["interactive"] is False
    assert request["spec"]["cluster"] == {
        "server": cluster.url,
        "certificate-authority-data": encoded(cluster.ca_file.read_text()),
    }


def test_a_slow_plugin_is_waited_for_and_its_prompt_is_logged(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("exporter.sources.kube.cluster._ONE_SHOT_TIMEOUT", 2)
    issue(tmp_path, token=cluster.admin_token)
    slow = "import sys, time; print('visit the page', file=sys.stderr); time.sleep(4)" + PLUGIN
    with capture_logs() as logs:
        assert reads_the_node(cluster.write_kubeconfig(plugin(tmp_path, slow)))
    assert [entry["says"] for entry in logs if "says" in entry] == ["visit the page"]


def test_a_plugin_that_never_ends_is_killed(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("exporter.sources.kube.plugin._TIMEOUT", 1)
    before = set(psutil.Process().children())
    with pytest.raises(ClusterError, match="did not finish within 1 s"):
        read(cluster.write_kubeconfig(plugin(tmp_path, "import time; time.sleep(600)")))
    eventually(lambda: set(psutil.Process().children()) == before)


def test_a_plugin_may_ask_at_the_terminal_while_stdout_is_a_pipe(cluster, tmp_path):
    issue(tmp_path, token=cluster.admin_token)
    asking = "import sys; print('PIN?', file=sys.stderr); assert input() == '1234'" + PLUGIN
    kubeconfig = cluster.write_kubeconfig(plugin(tmp_path, asking))
    screen, terminal = pty.openpty()
    try:
        os.write(screen, b"1234\n")
        command = [*COMMAND, "metrics", "--kubeconfig", kubeconfig]
        subprocess.run(
            command, cwd=ROOT, stdin=terminal, stdout=subprocess.PIPE, stderr=terminal, check=True
        )
        assert b"PIN?" in os.read(screen, 2**16)
    finally:
        os.close(screen)
        os.close(terminal)
    assert runs(tmp_path)[0]["spec"]["interactive"] is True


def test_only_a_live_cluster_loads_the_client_library(cluster):
    env = {"PYTHONPROFILEIMPORTTIME": "1"}
    imported = run("metrics", "--kubeconfig", cluster.kubeconfig, env=env).stderr
    assert "kubernetes_asyncio.config" in imported
    assert "v1_pod" not in imported and "core_v1_api" not in imported
    with serve("--demo", env=env) as demo:
        assert "aiohttp" in demo.logs
        assert "kubernetes_asyncio" not in demo.logs


def test_a_plugin_may_give_a_certificate(cluster, tmp_path):
    issue(tmp_path, clientCertificateData=CERTIFICATE, clientKeyData=KEY)
    assert reads_the_node(cluster.write_kubeconfig(plugin(tmp_path)))


def test_a_plugin_runs_again_on_expiry_and_on_401(cluster, proxy, tmp_path):
    first, second, third = (cluster.reader_token("nodes", "pods") for _ in range(3))
    soon = datetime.fromtimestamp(time.time() + 1, UTC).isoformat()
    issue(tmp_path, token=first, expirationTimestamp=soon)
    kubeconfig = cluster.write_kubeconfig(plugin(tmp_path), proxy.url)
    with (
        proxy.answering(Exchange.forward, "nodes", ("watch",)) as watches,
        serve("--kubeconfig", kubeconfig, "--watch-timeout", 1) as server,
    ):
        eventually(lambda: bool(watches.hits))
        issue(tmp_path, token=second)
        eventually(lambda: watches.hits[-1].token == second)

        issue(tmp_path, token=third)
        so_far = len(watches.hits), len(runs(tmp_path))
        eventually(lambda: len(watches.hits) >= so_far[0] + 2)
        assert len(runs(tmp_path)) == so_far[1]

        proxy.revoked.add(second)
        eventually(lambda: watches.hits[-1].token == third)
    assert not any(token in server.logs for token in (first, second, third))


def test_a_rewritten_kubeconfig_is_taken_up_after_a_401(cluster):
    kubeconfig = cluster.write_kubeconfig({"token": "expired"})
    with serve("--kubeconfig", kubeconfig, wait_for="/healthz") as server:
        server.await_log("401 Unauthorized")
        cluster.write_kubeconfig({"token": cluster.admin_token}).replace(kubeconfig)
        eventually(lambda: server.get("/readyz").status == 200)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"command": "./absent", "installHint": "Get it\nhere."}, "cannot be run: .* Get it here"),
        ({"args": ["-c", "raise SystemExit('log in first')"]}, "status 1. log in first"),
        ({"args": ["-c", "print('s3cret')"]}, "did not print an ExecCredential$"),
        ({"args": ["-c", f"print('{json.dumps(EMPTY)}')"]}, "neither a token nor a certificate"),
    ],
)
def test_a_failing_plugin_is_explained(cluster, tmp_path, fields, expected):
    with pytest.raises(ClusterError, match=expected):
        read(cluster.write_kubeconfig(plugin(tmp_path, **fields)))
