"""The sections that need no API server: starts on the demo and on files, small and large."""

import json
import textwrap
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec
import yaml

from tests.benchmark import objects, workloads
from tests.benchmark.checkouts import Checkout, Finished, value
from tests.benchmark.report import MB, Figure, medians
from tests.benchmark.run import Run
from tests.support import gpu_objects
from tests.support.objects import Object, listing, node

SMALLEST = 50  # nodes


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


def launch(run: Run) -> Iterator[Figure]:
    """What a person waits for on a small input, which is mostly imports."""

    def until_ready(checkout: Checkout) -> float:
        start = time.perf_counter()
        with checkout.serve("--demo"):
            return time.perf_counter() - start

    small = _written(run.scratch / "small.json", JSON, [node("a")])
    actions = {
        "`serve --demo`, until ready": until_ready,
        "`show --demo`": lambda checkout: checkout.run("show", "--demo").seconds,
        "`metrics --demo`": lambda checkout: checkout.run("metrics", "--demo").seconds,
        "`show --from`, one node": lambda checkout: checkout.run("show", "--from", small).seconds,
    }
    for label, action in actions.items():
        # Noise only ever adds to so short a time.
        yield Figure(label, "ms", *map(min, run.by_turns(action, times=2)), goal="ratio 1")


def dumps(run: Run) -> Iterator[Figure]:
    """How the CPU time and memory of `metrics --from` grow with the file."""
    yield from _dump(run, JSON, run.dump_megabytes, "400 MB at 1 GB")
    yield from _dump(run, YAML, run.dump_megabytes / 10, "")


def _dump(run: Run, form: Format, megabytes: float, goal: str) -> Iterator[Figure]:
    typical = form.item(objects.pod(*workloads.placements(SMALLEST)[-1]))
    nodes = max(SMALLEST, round(megabytes * MB / len(typical) / (workloads.PODS_PER_NODE + 1)))
    path = _written(run.scratch / f"dump.{form.name.lower()}", form, objects.cluster(nodes))

    def read(checkout: Checkout) -> Finished:
        done = checkout.run("metrics", "--from", path)
        pods = value(done.stdout.encode(), "cluster_requested", resource="pods")
        assert pods == nodes * workloads.PODS_PER_NODE, pods
        return done

    _, cpu, peak, _ = run.fields_by_turns(read)
    yield Figure(f"{form.name} dump", "MB", path.stat().st_size)
    yield medians(f"{form.name} dump: CPU", "s", cpu)
    yield medians(f"{form.name} dump: peak memory", "MB", peak, goal=goal)
    path.unlink()


def pool(run: Run) -> Iterator[Figure]:
    """One DRA pool with eight devices on each of many nodes, half of them claimed."""
    for nodes in (1, 100, 200, 400):
        spanning = {"name": "all", "generation": 1, "resourceSliceCount": nodes}
        items = []
        for name in (f"n{index}" for index in range(nodes)):
            cards = [f"{name}-gpu-{index}" for index in range(8)]
            devices = [*map(gpu_objects.device, cards)]
            items += node(name), gpu_objects.resource_slice(name, name, devices, pool=spanning)
            items += (gpu_objects.claim(card, "all", card) for card in cards[:4])
        path = _written(run.scratch / "pool.json", JSON, items)

        def read(checkout: Checkout, path: Path = path, nodes: int = nodes) -> float:
            done = checkout.run("metrics", "--from", path)
            assert value(done.stdout.encode(), "gpus", state="usable") == nodes * 4
            return done.cpu

        label = f"CPU to read a DRA pool, nodes: {nodes}"
        yield medians(label, "s", run.by_turns(read), goal="linear, net of the first")


def write_slim(folder: Path, nodes: int) -> None:
    """The cluster and its pending pods as dumps for a profiler, without the fields never read."""
    parts = {"dump": objects.cluster(nodes), "pending": objects.unbound(workloads.pending(nodes))}
    for name, items in parts.items():
        content = listing([*map(objects.slim, items)])
        (folder / f"{name}-{nodes}.json").write_bytes(msgspec.json.encode(content))
    for count in (3, 10):
        config = {"profiles": workloads.profiles(count)}
        (folder / f"profiles-{count}.yaml").write_text(json.dumps(config))


def _written(path: Path, form: Format, items: Iterable[Object]) -> Path:
    with path.open("w") as file:
        for index, item in enumerate(items):
            file.write((form.separator if index else form.head) + form.item(item))
        file.write(form.tail)
    return path
