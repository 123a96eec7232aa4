"""Reads the files of tests/cases, and runs their commands in this process.

    # config {...}               the content of --config
    # run ARGS                   the command that the lines after it are about; default: metrics
    # expect NAME{labels} VALUE  for metrics: the series with these labels add up to VALUE
    # expect PATH VALUE          for other commands: `exit`, or a field of -o json. `a[k=v].b`
                                 picks rows of a list, and `a.length` counts them
    # names TEXT, # omits TEXT   both the JSON and the table hold this text, or neither does
    --- # manifest               what follows is standard input, and no part of the cluster

A VALUE of `absent` says that there is none, and `x|y` allows either.
"""

import io
import json
import re
import shlex
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import cache
from unittest.mock import patch

import typer

from exporter.cli.commands import app

ABSENT = "absent"


@dataclass
class Run:
    args: list[str]
    expect: list[tuple[str, str]] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    omits: list[str] = field(default_factory=list)


class Case:
    def __init__(self, text):
        self.cluster, _, self.manifest = text.partition("\n--- # manifest\n")
        self.config = "{}"
        self.runs = []
        for word, rest in re.findall(r"^# (config|run|expect|names|omits) (.*)", text, re.M):
            if word == "config":
                self.config = rest
            elif word == "run":
                self.runs.append(Run(shlex.split(rest)))
            else:
                self.runs = self.runs or [Run(["metrics"])]
                given = expectation(rest) if word == "expect" else rest
                getattr(self.runs[-1], word).append(given)


def expectation(line):
    return re.fullmatch(r"((?:\{.*\}|\[.*?\]|\S)+) (.+)", line).groups()


@cache
def _command():
    return typer.main.get_command(app)


def invoke(*args, stdin=""):
    """The exit code and the output. Bad input raises, as it does inside the command."""
    out = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    given = io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin.encode())), "utf-8")
    with redirect_stdout(out), patch("sys.stdin", given):
        code = _command().main(list(map(str, args)), "kube-inventory", standalone_mode=False)
    return code or 0, out.buffer.getvalue().decode()


def values_at(document, path):
    """As text, one for each row that the path picks. A field that does not exist raises."""
    found = [document]
    for name, key, value in re.findall(r"(\w+)(?:\[(\w+)=([^\]]*)\])?", path):
        found = [
            len(each) if name == "length" else each[name] for each in found if each is not None
        ]
        if key:
            found = [row for rows in found for row in rows or () if _text(row[key]) == value]
    return [_text(each) for each in found] or [ABSENT]


def _text(value):
    return value if isinstance(value, str) else json.dumps(value)
