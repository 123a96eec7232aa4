"""Runs a command in this process: a new one for each of thousands would take most of the time."""

import io
import json
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path

import typer.main

from exporter.cli.commands import app
from tests.support.objects import Object, listing

_command = cache(lambda: typer.main.get_command(app))


def ask(objects: Sequence[Object], *args: str, manifests: Sequence[Object] = ()) -> Object:
    """The JSON answer for a cluster that holds these objects. Not for use from threads."""
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-o", "json"]
        for flag, items in ("--from", objects), ("-f", manifests):
            if items:
                path = Path(folder, f"{flag.strip('-')}.json")
                path.write_text(json.dumps(listing(items)))
                flags += [flag, str(path)]
        out = io.TextIOWrapper(io.BytesIO(), write_through=True)
        with redirect_stdout(out), redirect_stderr(io.StringIO()):
            _command()([*args, *flags], standalone_mode=False)
    return json.loads(out.buffer.getvalue())
