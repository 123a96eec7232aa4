"""A version of the exporter, run only as a process: by its command line and over HTTP."""

import compileall
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from tests.benchmark import workloads
from tests.benchmark.loading import START_TIMEOUT
from tests.support.exporter import ROOT, Metrics, Server
from tests.support.objects import Object
from tests.support.processes import loopback

# -P keeps the working directory's own `exporter` off the path.
_COMMAND = (sys.executable, "-P", "-m", "exporter")
# Linux starts a child's peak memory at its parent's, so a small process in between reads it.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
code = subprocess.run(sys.argv[1:]).returncode
used = resource.getrusage(resource.RUSAGE_CHILDREN)
cpu = used.ru_utime + used.ru_stime
print(time.perf_counter() - start, cpu, used.ru_maxrss * 1024, file=sys.stderr)
sys.exit(code)
"""


class Finished(NamedTuple):
    seconds: float
    cpu: float
    peak_memory: float
    stdout: str


class Exporter(Server):
    def wait_for(self, path: str) -> None:
        self.wait_until(lambda: self.get(path).status == 200, START_TIMEOUT)

    def scrape(self, encoding: str = "identity") -> bytes:
        reply = self.get("/metrics", {"Accept-Encoding": encoding})
        assert reply.status == 200, reply.data
        return reply.data

    def post(self, route: str, manifest: Object) -> tuple[int, Any]:
        reply = loopback.request("POST", f"{self.url}/api/v1/{route}", json=manifest, timeout=600)
        assert "json" in reply.headers["Content-Type"], (reply.status, reply.data)
        return reply.status, reply.json()

    def cpu(self) -> float:
        """Seconds of all threads, from the kernel's clock of the process: /proc has only ticks."""
        return time.clock_gettime(~self.pid << 3 | 2)

    def peak_memory(self) -> int:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024

    def wait_until_idle(self) -> None:
        def idle() -> bool:
            before = self.cpu()
            time.sleep(0.3)
            return self.cpu() - before < 0.003

        self.wait_until(idle, START_TIMEOUT)

    @contextmanager
    def probed(self) -> Iterator[list[float]]:
        """Asks for /healthz all the while, and collects how long each answer took."""
        seconds, over = [], Event()

        def probe() -> None:
            while not over.wait(0.05):
                seconds.append(timed(lambda: self.get("/healthz"))[0])

        with ThreadPoolExecutor(1) as thread:
            probing = thread.submit(probe)
            try:
                yield seconds
            finally:
                over.set()
            probing.result()


@dataclass(frozen=True)
class Checkout:
    folder: Path
    profiles: int

    def config(self, **more: object) -> Path:
        with tempfile.NamedTemporaryFile(
            "w", dir=self.folder, suffix=".yaml", delete=False
        ) as file:
            json.dump({"profiles": workloads.profiles(self.profiles)} | more, file)
        return Path(file.name)

    def run(self, *args: object, code: int = 0) -> Finished:
        command = [sys.executable, "-c", _METER, *_COMMAND, *map(str, args)]
        env = os.environ | {"PYTHONPATH": str(self.folder)}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return Finished(*map(float, done.stderr.splitlines()[-1].split()), done.stdout)

    @contextmanager
    def serve(self, *args: object, wait_for: str = "/readyz") -> Iterator[Exporter]:
        exporter = Exporter([*_COMMAND, "serve", *args], {"PYTHONPATH": str(self.folder)})
        try:
            exporter.wait_for(wait_for)
            yield exporter
        finally:
            exporter.kill()

    def watch(self, kubeconfig: Path, wait_for: str = "/readyz", **config: object):
        """`serve` on a live cluster, with this checkout's profiles."""
        flags = "--kubeconfig", kubeconfig, "--config", self.config(**config)
        return self.serve(*flags, wait_for=wait_for)


def copy_of(source: str, folder: Path, profiles: int) -> Checkout:
    """The package from a folder or a git ref, compiled as an installed one is.

    Every version runs on the libraries of the present environment.
    """
    if Path(source, "exporter").is_dir():
        shutil.copytree(Path(source, "exporter"), folder / "exporter")
    else:
        archive = subprocess.check_output(["git", "archive", source, "exporter"], cwd=ROOT)
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder)
    compileall.compile_dir(folder, quiet=1)
    return Checkout(folder, profiles)


def timed(action: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def value(exposition: bytes, name: str, **labels: str) -> float | None:
    """Parses only the lines that can match: parsing all would take seconds from the exporter."""
    wanted = re.escape(next(iter(labels.values()), ""))
    lines = re.findall(rf"\nkube_inventory_{name}{{.*{wanted}.*".encode(), exposition)
    return Metrics(b"".join(lines).decode()).value(name, **labels)
