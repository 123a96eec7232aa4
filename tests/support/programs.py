"""Finds the programs that tests run, fetching them into the user's cache on first use."""

import asyncio
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import pytest

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kube-inventory-tests"

CONDA_PACKAGES = (
    "etcd",
    "kubernetes-client ==1.34.3",
    "kubernetes-helm",
    "kubernetes-server ==1.34.3",
    "kustomize",
    "prometheus",
)
CONDA_PROGRAMS = {
    "etcd",
    "etcdctl",
    "helm",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "kubectl",
    "kustomize",
    "prometheus",
}


@cache
def program(name: str) -> Path:
    """The path of a program. One that cannot be had skips the test, or fails it in CI."""
    if name in CONDA_PROGRAMS:
        return _from_conda_forge(CONDA_PACKAGES) / name
    if found := shutil.which(name):
        return Path(found)
    if name == "npm":
        return _from_conda_forge(("nodejs >=22",)) / name
    reason = f"{name} is not on PATH"
    if name == "promtool":
        try:
            return cached("promtool", _unpack_promtool) / "promtool"
        except (OSError, subprocess.CalledProcessError) as error:
            detail = getattr(error, "stderr", None) or error
            reason += f", and Debian's package could not be had: {detail}"
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """A folder that is filled once, however many test processes ask at the same time."""
    CACHE.mkdir(parents=True, exist_ok=True)
    folder = CACHE / name
    complete = folder / ".complete"
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            complete.touch()
    return folder


def _from_conda_forge(packages: tuple[str, ...]) -> Path:
    digest = hashlib.sha256(repr(packages).encode()).hexdigest()[:12]
    return cached(f"conda-{digest}", partial(_install_from_conda_forge, packages)) / "bin"


def _install_from_conda_forge(packages: tuple[str, ...], prefix: Path) -> None:
    import rattler  # slow to import, and needed once per machine

    async def install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            packages,
            gateway=rattler.Gateway(cache_dir=CACHE / "repodata"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=CACHE / "packages", show_progress=False)

    # On a thread of its own, since the calling test may already run an event loop.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, install()).result()


def _unpack_promtool(folder: Path) -> None:
    """conda-forge's Prometheus lacks promtool. With its own state folders, apt needs no root."""
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        (work / "lists" / "partial").mkdir(parents=True)
        (work / "cache" / "archives" / "partial").mkdir(parents=True)
        apt = ["apt-get", "-qq", f"-oDir::State::Lists={work}/lists", f"-oDir::Cache={work}/cache"]

        def call(*command: str | Path) -> None:
            subprocess.run(command, cwd=work, check=True, capture_output=True, text=True)

        call(*apt, "update")
        # Where promtool has no package of its own, it comes with the server.
        try:
            call(*apt, "download", "promtool")
        except subprocess.CalledProcessError:
            call(*apt, "download", "prometheus")
        call("dpkg", "-x", next(work.glob("*.deb")), "unpacked")
        shutil.move(work / "unpacked/usr/bin/promtool", folder)


if __name__ == "__main__":
    print(program(sys.argv[1]))
