"""The package works where users put it: in an environment of its own, away from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.exporter import ROOT, Server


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


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_command_serves_the_demo(origin, repository, tmp_path, monkeypatch):
    uv = find_uv_bin()
    if origin == "wheel":
        call(uv, "build", "--out-dir", tmp_path, cwd=repository)  # by way of the sdist
        [package] = tmp_path.glob("*.whl")
    else:
        package = f"git+{repository.as_uri()}"
    call(uv, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    locked = ["--constraints", ROOT / "requirements.lock"]
    call(uv, "pip", "install", "--python", "venv", *locked, package, cwd=tmp_path)

    monkeypatch.chdir(tmp_path)
    server = Server([tmp_path / "venv/bin/kube-inventory", "serve", "--demo"], {"PYTHONPATH": ""})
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
