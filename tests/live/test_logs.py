import json
import os
import pty
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.support.exporter import COMMAND, ROOT, THIS_TREE, Server, eventually
from tests.support.objects import listing, node, pod

HOSTILE = "node\x1b[2J\nforged line"
SCRIPT = f"""
import logging
from exporter import logs
from exporter.core.model.notices import Notice

logs.configure("warning")
logs.log_notice(Notice("info", "too quiet", {{}}))
logs.log_notice(Notice("warning", "clamped", {{"node": {HOSTILE!r}}}))
logging.getLogger("asyncio").error("from a %s", "library")
"""


def log_to(stderr: int) -> bytes:
    command = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=stderr, check=True)
    assert done.stdout == b""
    return done.stderr


def test_a_pipe_gets_json_lines_from_the_level_up():
    ours, theirs = map(json.loads, log_to(subprocess.PIPE).splitlines())
    assert (ours["level"], ours["event"], ours["node"]) == ("warning", "clamped", HOSTILE)
    assert (theirs["level"], theirs["event"]) == ("error", "from a library")


def test_on_a_terminal_text_from_the_cluster_stays_text():
    screen, terminal = pty.openpty()
    try:
        log_to(terminal)
        shown = os.read(screen, 2**16).decode()
    finally:
        os.close(screen)
        os.close(terminal)
    assert "forged line" in shown.splitlines()[0]
    assert "\x1b[2J" not in shown
    assert not shown.startswith("{")


@pytest.mark.parametrize("redirect", ["2>&-", "2>/dev/full", "unread pipe"])
def test_serve_goes_on_and_counts_the_lines_that_stderr_does_not_take(tmp_path, redirect):
    # Each of these pods is logged, which is more than a pipe and the queue hold together.
    count = 8000 if redirect == "unread pipe" else 10
    pods = [pod(f"p{number}", {"cpu": "lots"}, node="a") for number in range(count)]
    (tmp_path / "dump.json").write_text(json.dumps(listing([node("a"), *pods])))
    with ExitStack() as stack:
        if redirect == "unread pipe":
            os.mkfifo(tmp_path / "pipe")
            stack.callback(os.close, os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK))
            redirect = f"2>{tmp_path}/pipe"
        shell = ["sh", "-c", f'exec "$@" {redirect}', "-", *COMMAND]
        server = Server([*shell, "serve", "--from", tmp_path / "dump.json"], THIS_TREE)
        stack.callback(server.kill)
        server.wait_until(lambda: server.get("/readyz").status == 200)
        assert server.metrics().value("invalid_objects", kind="pods") == count
        eventually(lambda: server.metrics().value("log_lines_dropped_total") >= 10)
        assert server.terminate() == 0


@pytest.mark.parametrize("redirect", ["2>&-", "2>/dev/full"])
def test_a_command_keeps_its_output_and_exit_code_without_stderr(redirect):
    def without_stderr(*args: str):
        shell = ["sh", "-c", f'exec "$@" {redirect}', "-", *COMMAND]
        return subprocess.run([*shell, *args], cwd=ROOT, capture_output=True, text=True)

    done = without_stderr("metrics", "--demo")
    assert (done.returncode, done.stdout[:6]) == (0, "# HELP")
    done = without_stderr("metrics", "--from", "absent.json")
    assert (done.returncode, done.stdout) == (2, "")
