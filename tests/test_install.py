"""The package works where users put it: in an environment of its own, away from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.exporter import ROOT, Server, eventually
from tests.support.objects import node, pod
from tests.support.prometheus import Prometheus, scrape_config


def call(*command: object, cwd: Path) -> None:
    done = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def repository(tmp_path_factory) -> Path:
    """A repository of the working tree's package, so that uncommitted changes are tested too."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "exporter", folder / "exporter")
    for name in (".gitignore", "LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    call(*git, "init", cwd=folder)
    call(*git, "add", ".", cwd=folder)
    call(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=package", cwd=folder)
    return folder


@pytest.fixture(scope="module", params=["wheel", "git"])
def command(request, repository, tmp_path_factory) -> Path:
    """`kube-inventory`, in an environment that holds only the package and what it depends on."""
    uv, folder = find_uv_bin(), tmp_path_factory.mktemp("installed")
    if request.param == "wheel":
        call(uv, "build", "--out-dir", folder, cwd=repository)  # by way of the sdist
        [package] = folder.glob("*.whl")
    else:
        package = f"git+{repository.as_uri()}"
    call(uv, "venv", "--python", sys.executable, "venv", cwd=folder)
    locked = ["--constraints", ROOT / "requirements.lock"]
    call(uv, "pip", "install", "--python", "venv", *locked, package, cwd=folder)
    return folder / "venv/bin/kube-inventory"


def test_the_installed_command_serves_the_demo(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server = Server([command, "serve", "--demo"], {"PYTHONPATH": ""})
    try:
        server.wait_until(lambda: server.get("/readyz").status == 200)
        served, page = server.metrics(), server.get("/")
    finally:
        status = server.terminate()

    assert 20 <= served.value("node_info") <= 30
    assert served.value("selected_shape_capacity_gpus") > 0
    assert page.status == 200
    assert "text/html" in page.headers["Content-Type"]
    assert status == 0, server.logs


def test_prometheus_scrapes_the_installed_command_on_a_real_api_server(
    command, cluster, tmp_path, monkeypatch
):
    cluster.api.create(node("a", {"cpu": 8}), pod("first", {"cpu": "1500m"}, node="a"))
    kubeconfig = cluster.reader_kubeconfig("nodes", "pods")
    available = 'kube_inventory_node_available{node="a",resource="cpu"}'

    monkeypatch.chdir(tmp_path)
    server = Server([command, "serve", "--kubeconfig", kubeconfig], {"PYTHONPATH": ""})
    try:
        with Prometheus(tmp_path, [scrape_config(server.address)], interval="200ms") as prometheus:
            server.wait_until(lambda: server.get("/readyz").status == 200)
            eventually(lambda: prometheus.value(available) == 6.5)
            cluster.api.create(pod("second", {"cpu": 2}, node="a"))
            eventually(lambda: prometheus.value(available) == 4.5)
    finally:
        status = server.terminate()

    assert status == 0, server.logs
