"""The same files and variables lead to the same cluster as they do for kubectl."""

import json
import os
import subprocess

import pytest

from exporter.core.model.errors import InputError
from exporter.sources.kube.kubeconfig import Server, find_access
from exporter.sources.kube.route import Route
from tests.support.programs import program

FIRST = """
current-context: work
contexts: [{name: work, context: {cluster: shared, user: me}}]
clusters: [{name: shared, cluster: {server: "https://first.invalid"}}]
users: null
"""
SECOND = """
current-context: home
contexts:
  - {name: home, context: {cluster: own, user: me}}
  - {name: work, context: {cluster: own}}
clusters:
  - {name: shared, cluster: {server: "https://shadowed.invalid"}}
  - {name: own, cluster: {server: "https://second.invalid"}}
users:
  - name: me
    user:
      exec:
        apiVersion: client.authentication.k8s.io/v1beta1
        command: bin/login
        args: null
        env: null
"""


@pytest.fixture
def merged(tmp_path, monkeypatch):
    (tmp_path / "sub").mkdir()
    files = {"empty": "", "first": FIRST, "sub/second": SECOND}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    paths = ["", *(str(tmp_path / name) for name in ("missing", *files))]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(paths))


@pytest.mark.parametrize(("context", "host"), [(None, "first"), ("home", "second")])
def test_files_merge_as_they_do_for_kubectl(merged, tmp_path, context, host):
    view = [
        program("kubectl"),
        "config",
        "view",
        "--minify",
        "-o=json",
        f"--context={context or ''}",
    ]
    theirs = json.loads(subprocess.run(view, check=True, capture_output=True).stdout)
    access = find_access(None, context)
    assert access.server.url == theirs["clusters"][0]["cluster"]["server"]
    assert access.server.url == f"https://{host}.invalid"
    assert access.user.plugin.command == str(tmp_path / "sub/bin/login")


def test_the_home_folder_is_the_default(tmp_path, monkeypatch):
    (tmp_path / ".kube").mkdir()
    (tmp_path / ".kube/config").write_text(SECOND)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("KUBECONFIG")
    assert find_access(None, None).server.url == "https://second.invalid"


def test_a_mistyped_context_names_the_nearest(merged):
    with pytest.raises(InputError, match="no context named 'wrok'; did you mean work"):
        find_access(None, "wrok")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("users:\n- user: {token: s3cret: x: [\n", r"config:2: the kubeconfig is not valid YAML"),
        ("s3cret", "not a kubeconfig"),
        ("", "names no cluster: .*--from.*--demo"),
        (FIRST.replace("current-context: work", ""), "no current-context is set; pass --context"),
        (FIRST, "no user named 'me'"),
        (
            FIRST.replace("null", "[{name: me, user: {client-key-data: s3cret!}}]"),
            "client-key-data",
        ),
        (FIRST.replace("null", "[{name: me, user: {auth-provider: {name: gcp}}}]"), "exec plugin"),
    ],
)
def test_a_bad_file_is_explained_without_quoting_it(tmp_path, text, expected):
    (tmp_path / "config").write_text(text)
    with pytest.raises(InputError, match=expected) as raised:
        find_access(tmp_path / "config", None)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    ("server", "no_proxy", "proxied"),
    [
        ("api.corp.invalid", "", True),
        ("api.corp.invalid", "other.invalid, .corp.invalid", False),
        ("api.corp.invalid:6443", "corp.invalid:6443", False),
        ("api.notcorp.invalid", "corp.invalid", True),
        ("192.0.2.1", "192.0.2.0/24", False),
        ("198.51.100.1", "192.0.2.0/24", True),
        ("api.corp.invalid", "*", False),
        ("127.0.0.1:6443", "", False),
    ],
)
def test_the_proxy_variables_apply(monkeypatch, server, no_proxy, proxied):
    monkeypatch.setenv("https_proxy", "me:s3cret@proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    route = Route(Server(server))
    assert (route.proxy is not None) == proxied
    assert "s3cret" not in str(route)


def test_credentials_do_not_travel_in_the_clear_beyond_loopback():
    assert not Route(Server("http://api.invalid")).private
    assert Route(Server("http://[::1]:8001")).private
