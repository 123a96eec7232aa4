"""How the CPU time and memory of `metrics --from` grow with the file."""

import json
import os
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import median_low

import yaml

from tests.benchmark import objects
from tests.benchmark.report import MB, Figure
from tests.support.exporter import COMMAND, THIS_TREE, Metrics
from tests.support.objects import Object

# Linux starts a child's peak memory at its parent's, so a small process in between reads it.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * 1024, file=sys.stderr)
"""


@dataclass(frozen=True)
class Format:
    """A List as kubectl prints it."""

    name: str
    head: str
    item: Callable[[Object], str]
    separator: str
    tail: str


JSON = Format(
    "JSON",
    '{\n    "apiVersion": "v1",\n    "items": [\n',
    lambda item: textwrap.indent(json.dumps(item, indent=4), " " * 8),
    ",\n",
    '\n    ],\n    "kind": "List"\n}\n',
)
YAML = Format(
    "YAML",
    "apiVersion: v1\nitems:\n",
    # By way of JSON, so that shared parts are written out and not as aliases.
    lambda item: yaml.dump([json.loads(json.dumps(item))], Dumper=yaml.CSafeDumper),
    "",
    "kind: List\n",
)


def dump(folder: Path, form: Format, megabytes: float, rounds: int) -> Iterator[Figure]:
    bytes_per_node = len(form.item(objects.pod(0, 1))) * (objects.PODS_PER_NODE + 1)
    small = max(2, round(megabytes * MB / bytes_per_node / 10))
    paths = {nodes: _written(folder, form, nodes) for nodes in (1, small, small * 10)}
    (start_up, _), (tenth, _), (whole, peak) = (
        median_low(_read(path, nodes) for _ in range(rounds)) for nodes, path in paths.items()
    )
    size = paths[small * 10].stat().st_size
    # The file of one node stands for start-up, so each run is net of one node.
    growth = (whole - start_up) / (tenth - start_up) * (small - 1) / (small - 0.1)
    yield Figure(f"{form.name} dump", size / MB, "MB")
    yield Figure(f"{form.name}: CPU", whole, "s")
    yield Figure(f"{form.name}: CPU for a tenth of it", tenth, "s")
    yield Figure(f"{form.name}: CPU for one node, which is start-up", start_up, "s")
    yield Figure(f"{form.name}: CPU for ten times the input, net of start-up", growth, "x", "10 x")
    yield Figure(f"{form.name}: peak memory", peak / MB, "MB")
    goal = "2 x at 1 GB" if form is JSON else ""
    yield Figure(f"{form.name}: peak memory, against the file", peak / size, "x", goal)


def _written(folder: Path, form: Format, nodes: int) -> Path:
    path = folder / f"dump-{nodes}.{form.name.lower()}"
    if not path.exists():
        pods = (objects.pod(index, nodes) for index in range(nodes * objects.PODS_PER_NODE))
        partial = path.with_suffix(".partial")
        with partial.open("w") as file:
            for index, item in enumerate(chain(map(objects.node, range(nodes)), pods)):
                file.write((form.separator if index else form.head) + form.item(item))
            file.write(form.tail)
        partial.rename(path)
    return path


def _read(path: Path, nodes: int) -> tuple[float, float]:
    """CPU seconds and peak memory."""
    command = [sys.executable, "-c", METER, *COMMAND, "metrics", "--from", path]
    done = subprocess.run(command, env=os.environ | THIS_TREE, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    pods = Metrics(done.stdout).value("cluster_requested", resource="pods")
    assert pods == nodes * objects.PODS_PER_NODE, pods
    seconds, peak = map(float, done.stderr.splitlines()[-1].split())
    return seconds, peak
