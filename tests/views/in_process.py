"""The command line and the server inside the test's own process, which saves a start for each."""

import contextlib
import io
import json
import logging
import os
import sys
from types import SimpleNamespace
from unittest import mock

import structlog

from exporter.cli import main
from exporter.core.model.health import Health
from exporter.core.model.settings import Settings
from exporter.server.live import FilesOrDemo, LiveInventory
from exporter.sources.kube.timing import Timing
from tests.core.model import SOURCES, parsed
from tests.support.objects import listing


def command(*args, stdin=b"", columns="1000"):
    """As `tests.support.exporter.run`, without its process."""
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in "12")
    streams = {"stdin": io.TextIOWrapper(io.BytesIO(stdin)), "stdout": out, "stderr": err}
    with (
        mock.patch.multiple(sys, argv=["kube-inventory", *map(str, args)], **streams),
        mock.patch.dict(os.environ, {"COLUMNS": columns}),
        mock.patch.object(logging, "basicConfig"),
        contextlib.ExitStack() as undo,
    ):
        undo.callback(structlog.reset_defaults)
        try:
            main()
        except SystemExit as ended:
            code = ended.code
    stdout, stderr = (each.buffer.getvalue().decode() for each in (out, err))
    return SimpleNamespace(returncode=code, stdout=stdout, stderr=stderr)


def on(objects, line, *more):
    done = command(*line.split(), *more, "--from", "-", stdin=json.dumps(listing(objects)).encode())
    assert done.returncode == 0, done.stderr
    return done.stdout


def live_inventory(objects, settings=None, ready=True, rereadable=True):
    def read(store, notify):
        for kind, source in SOURCES.items():
            content = store.listing(source)
            content.add(parsed(item)[1] for item in objects if item["kind"] == kind)
            content.commit()
        return Health(ready)

    source = FilesOrDemo(read, rereadable=rereadable)
    return LiveInventory(settings or Settings(), source, Timing(), lambda notice: None)
