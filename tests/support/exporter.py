"""Drives the exporter as its users do: by its command line and over HTTP."""

import io
import json
import logging
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from unittest import mock

import structlog
import urllib3
from prometheus_client.parser import text_string_to_metric_families

from exporter.cli import main
from tests.support.forked import ForkedCommand
from tests.support.processes import TIMEOUT, Process, eventually, free_port, loopback

__all__ = ["ROOT", "Metrics", "Server", "eventually", "metrics", "run", "run_process", "serve"]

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
    "queue_checked_timestamp_seconds",
    "pending_checked_timestamp_seconds",
    "loss_checked_timestamp_seconds",
    "drain_checked_timestamp_seconds",
}
_one_command_at_a_time = threading.Lock()  # it takes over the standard streams

Series = tuple[str, tuple[tuple[str, str], ...]]


@lru_cache(maxsize=500)  # the parser is slow, and from one scrape to the next few families change
def _samples(text: str) -> list[tuple[Series, float]]:
    return [
        ((sample.name.removeprefix(PREFIX), tuple(sorted(sample.labels.items()))), sample.value)
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    ]


class Metrics:
    """A parsed exposition. Names are given without `kube_inventory_`."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.samples: dict[Series, float] = {}
        for family in re.split(r"(?m)^(?=# HELP )", text):
            for series, value in _samples(family):
                assert series not in self.samples, f"{series} appears twice"
                self.samples[series] = value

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
    columns: int | None = None,
) -> subprocess.CompletedProcess[str]:
    """Runs a one-shot command to its end. The caller checks `returncode`.

    It runs in this process, which saves a second, unless it is to have variables of its own.
    """
    width = {"COLUMNS": str(columns)} if columns else {}
    if env:
        return run_process(*args, stdin=stdin, env=width | dict(env))
    argv = ["kube-inventory", *map(str, args)]
    given = io.BytesIO(stdin.encode() if isinstance(stdin, str) else stdin or b"")
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace") for _ in "12")
    streams = {"stdin": io.TextIOWrapper(given), "stdout": out, "stderr": err}
    with _one_command_at_a_time, ExitStack() as undo:
        undo.enter_context(mock.patch.multiple(sys, argv=argv, **streams))
        undo.enter_context(mock.patch.dict(os.environ, width))
        undo.enter_context(mock.patch.object(logging.root, "handlers", []))
        undo.enter_context(mock.patch("gc.freeze", lambda: None))
        undo.callback(logging.captureWarnings, False)
        undo.callback(structlog.reset_defaults)
        with ThreadPoolExecutor(1) as thread:  # the test may already run an event loop
            ended = thread.submit(main).exception()
    if not isinstance(ended, SystemExit):
        raise ended
    stdout, stderr = (each.detach().getvalue().decode() for each in (out, err))
    return subprocess.CompletedProcess(argv, ended.code, stdout, stderr)


def run_process(
    *args: object, stdin: str | bytes | None = None, env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """As `run`, for where the process is what is tested."""
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
        env=os.environ | THIS_TREE | dict(env or {}),
        capture_output=True,
        timeout=TIMEOUT,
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

    def __init__(self, command: Sequence[object], env: Mapping[str, str], **start) -> None:
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.address}"
        super().__init__([*command, "--listen", self.address], env, **start)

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
        """A scrape whose pending reasons and drain blockers, of the background, are current."""
        now = time.time()
        for checked in ("pending_checked_timestamp_seconds", "drain_checked_timestamp_seconds"):
            eventually(lambda checked=checked: (self.metrics().value(checked) or 0) > now)
        return self.metrics()


@contextmanager
def serve(
    *args: object, env: Mapping[str, str] | None = None, wait_for: str | None = "/readyz"
) -> Iterator[Server]:
    """Runs `serve` on a free port, from the moment that the path `wait_for` answers 200.

    With `env`, even an empty one, it has an interpreter of its own, from its start to its exit.
    """
    if env is None:
        server = Server(["serve", *args], {}, start=ForkedCommand)
    else:
        server = Server([*COMMAND, "serve", *args], THIS_TREE | dict(env))
    try:
        if wait_for:
            server.wait_until(lambda: server.get(wait_for).status == 200)
        yield server
    finally:
        server.kill()
        print(server.logs, file=sys.stderr)  # pytest shows it when the test fails
