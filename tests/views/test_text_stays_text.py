import json
import os
import pty
import subprocess

import pytest

from tests.support.exporter import COMMAND, metrics, run
from tests.support.objects import listing
from tests.views.hostile import OBJECTS, QUEUES, SHOWN, TEXT

DUMP = json.dumps(listing(OBJECTS))


@pytest.mark.parametrize(
    "command",
    [
        *(
            ["show", *topic.split()]
            for topic in ("", "nodes", "gpus", "holders", "classes", "storage", "namespaces")
        ),
        ["explain", TEXT],
    ],
    ids=lambda command: " ".join(command)[:12],
)
def test_in_tables(command):
    done = run(*command, "--from", "-", stdin=DUMP)
    assert SHOWN in done.stdout
    assert all(line.isprintable() for line in (done.stdout + done.stderr).split("\n"))


@pytest.mark.parametrize("command", ["show queues", "explain workload/default/x"])
def test_in_the_tables_of_queues(command):
    done = run(*command.split(), "--from", "-", stdin=json.dumps(listing([*OBJECTS, *QUEUES])))
    assert SHOWN in done.stdout
    assert all(line.isprintable() for line in done.stdout.split("\n"))


def test_in_json():
    done = run("show", "nodes", "-o", "json", "--from", "-", stdin=DUMP)
    assert json.loads(done.stdout)["nodes"][0]["node"] == TEXT
    assert "\x1b" not in done.stdout


def test_in_metrics():
    found = metrics("--from", "-", stdin=DUMP)
    assert found.value("node_info", node=TEXT, pool=TEXT) == 1
    assert found.value("namespace_requested", namespace=TEXT, resource=TEXT) == 2


def test_in_metrics_and_logs_on_a_terminal(tmp_path):
    dump = tmp_path / "dump.json"
    dump.write_text(DUMP)
    ours, theirs = pty.openpty()
    with subprocess.Popen([*COMMAND, "metrics", "--from", dump], stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError, match="Input/output"):  # how a terminal says that it is closed
            while True:
                shown += os.read(ours, 65536)
    os.close(ours)
    assert b"value clamped" in shown
    assert b"kube_inventory_node_info" in shown
    assert b"\x1b[2J" not in shown
    assert "\x9b" not in shown.decode()
