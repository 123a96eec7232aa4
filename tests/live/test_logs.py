import json
import os
import pty
import subprocess
import sys

from tests.support.exporter import ROOT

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
