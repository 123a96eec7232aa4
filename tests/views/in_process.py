"""The command line and the server inside the test's own process, which saves a start for each."""

import json

from exporter.core.model.health import Health
from exporter.core.model.settings import Settings
from exporter.server.live import FilesOrDemo, LiveInventory
from exporter.sources.kube.timing import Timing
from tests.core.model import SOURCES, parsed
from tests.support.exporter import run
from tests.support.objects import listing


def command(*args, stdin=b"", columns=1000):
    """On a terminal so wide that no line wraps."""
    return run(*args, stdin=stdin, columns=columns)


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
