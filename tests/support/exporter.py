"""Drives the exporter as its users do: by its command line and over HTTP."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import urllib3
from prometheus_client.parser import text_string_to_metric_families

from tests.support.processes import Process, eventually, free_port, loopback

__all__ = ["ROOT", "Metrics", "Server", "eventually", "metrics", "run", "serve"]

ROOT = Path(__file__).resolve().parents[2]
PREFIX = "kube_inventory_"
COMMAND = (sys.executable, "-m", "exporter")
# The code under test is that of this tree, wherever the installed package points.
THIS_TREE = {"PYTHONPATH": str(ROOT)}
HEALTH = {
    "synced",
    "stale",
    "forbidden",
    "log_lines_dropped_total",
    "invalid_objects",
    "build_info",
    "clamps_total",
    "family_errors_total",
    "pending_checked_timestamp_seconds",
    "loss_checked_timestamp_seconds",
}

Series = tuple[str, tuple[tuple[str, str], ...]]


class Metrics:
    """A parsed exposition. Names are given without `kube_inventory_`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.samples: dict[Series, float] = {}
        for family in text_string_to_metric_families(text):
            for sample in family.samples:
                series = sample.name.removeprefix(PREFIX), tuple(sorted(sample.labels.items()))
                assert series not in self.samples, f"{series} appears twice"
                self.samples[series] = sample.value

    def series(self, name: str, /, **labels: str) -> list[tuple[dict[str, str], float]]:
        """The labels and value of each series that has these labels."""
        wanted = set(labels.items())
        return [
            (dict(pairs), value)
            for (family, pairs), value in self.samples.items()
            if family == name and wanted.issubset(pairs)
        ]

    def value(self, name: str, /, **labels: str) -> float | None:
        """The sum of the series that have these labels, or None when there is none."""
        values = [value for _, value in self.series(name, **labels)]
        return sum(values) if values else None

    def inventory(self) -> dict[Series, float]:
        """The series that describe the cluster, not the exporter's process or its past."""
        return {
            (name, labels): value
            for (name, labels), value in self.samples.items()
            if name not in HEALTH
            and not name.startswith(("watch_", "config_", "process_", "python_"))
        }


def run(
    *args: object,
    stdin: str | bytes | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float = 120,
) -> subprocess.CompletedProcess[str]:
    """Runs a one-shot command to its end. The caller checks `returncode`."""
    inherited = {name: value for name, value in os.environ.items() if name != "COLUMNS"}
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
        env=inherited | THIS_TREE | dict(env or {}),
        capture_output=True,
        timeout=timeout,
    )
    return subprocess.CompletedProcess(
        done.args, done.returncode, done.stdout.decode(), done.stderr.decode()
    )


def metrics(*args: object, stdin: str | bytes | None = None) -> Metrics:
    """What the `metrics` command prints, which must succeed."""
    done = run("metrics", *args, stdin=stdin)
    assert done.returncode == 0, done.stderr
    return Metrics(done.stdout)


class Server(Process):
    """A running `serve`, with its `pid` and `logs`."""

    def __init__(self, command: Sequence[object], env: Mapping[str, str]) -> None:
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"
        super().__init__([*command, "--listen", self.address], env)

    def get(self, path: str, headers: Mapping[str, str] | None = None) -> urllib3.BaseHTTPResponse:
        return loopback.request("GET", self.url + path, headers=headers)

    def metrics(self) -> Metrics:
        response = self.get("/metrics")
        assert response.status == 200, response.data
        return Metrics(response.data.decode())

    def await_log(self, text: str) -> list[dict[str, object]]:
        """The entries that hold this text. A thread writes them, so they may trail the figures."""
        eventually(lambda: text in self.logs)
        return [json.loads(line) for line in self.logs.splitlines() if text in line]

    def settled(self) -> Metrics:
        """A scrape whose pending reasons, which are worked out in the background, are current."""
        now, checked = time.time(), "pending_checked_timestamp_seconds"
        eventually(lambda: (self.metrics().value(checked) or 0) > now)
        return self.metrics()


@contextmanager
def serve(
    *args: object, env: Mapping[str, str] | None = None, wait_for: str | None = "/readyz"
) -> Iterator[Server]:
    """Runs `serve` on a free port, from the moment that the path `wait_for` answers 200."""
    server = Server([*COMMAND, "serve", *args], THIS_TREE | dict(env or {}))
    try:
        if wait_for:
            server.wait_until(lambda: server.get(wait_for).status == 200, timeout=60)
        yield server
    finally:
        server.kill()
        print(server.logs, file=sys.stderr)  # pytest shows it when the test fails
