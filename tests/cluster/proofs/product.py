"""Asks the command about a cluster that a test holds as objects."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tests.support.exporter import run
from tests.support.objects import Object, listing


def ask(objects: Sequence[Object], *args: str, manifests: Sequence[Object] = ()) -> Object:
    """The JSON answer for a cluster that holds these objects."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-o", "json"]
        for flag, items in ("--from", objects), ("-f", manifests):
            if items:
                path = Path(folder, f"{flag.strip('-')}.json")
                path.write_text(json.dumps(listing(items)))
                flags += [flag, str(path)]
        done = run(*args, *flags)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)
