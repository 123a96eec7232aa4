"""Runs the benchmark, and prints its figures as Markdown tables. It needs Linux."""

import argparse
import signal
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from tests.benchmark import dumps, report
from tests.benchmark.events import events
from tests.benchmark.loading import loaded_cluster
from tests.benchmark.objects import PODS_PER_NODE
from tests.benchmark.protobuf_lists import protobuf
from tests.benchmark.report import Figure
from tests.benchmark.serving import ready, relist, scrape

# In the order in which they run: a relist leaves a node and a pod behind.
LIVE_PARTS = {part.__name__: part for part in (ready, protobuf, scrape, relist)}
PARTS = ["events", *LIVE_PARTS, "dumps"]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.benchmark", description=__doc__)
    add = parser.add_argument
    add("--nodes", type=int, nargs="+", default=[1000, 5000], help="sizes; each node has 30 pods")
    add("--only", nargs="+", choices=PARTS, default=PARTS, help="the parts to run")
    add("--rounds", type=int, default=3, help="runs of which a timing is the median")
    add("--dump-mb", type=float, default=1000, help="size of the JSON dump; YAML is a tenth of it")
    add("--data", type=Path, help="keep etcd's data and the dumps here, and reuse them")
    add("--hold", action="store_true", help="only serve the first size, for a profiler, until ^C")
    return parser.parse_args()


def measure_size(options: argparse.Namespace, folder: Path, nodes: int) -> Iterator[Figure]:
    if live := [part for name, part in LIVE_PARTS.items() if name in options.only]:
        with loaded_cluster(folder / f"cluster-{nodes}", nodes) as cluster:
            for part in live:
                yield from part(cluster, nodes, options.rounds)


def measure_dumps(options: argparse.Namespace, folder: Path) -> Iterator[Figure]:
    yield from dumps.dump(folder, dumps.JSON, options.dump_mb, options.rounds)
    yield from dumps.dump(folder, dumps.YAML, options.dump_mb / 10, options.rounds)


def with_progress(figures: Iterable[Figure]) -> Iterator[Figure]:
    for figure in figures:
        print(f"  {figure.label}: {figure}", file=sys.stderr)
        yield figure


def benchmark(options: argparse.Namespace, folder: Path) -> None:
    print(f"A real kube-apiserver, etcd and the exporter share {report.machine()}.\n", flush=True)
    runs = {}
    per_event = events(options.nodes, options.rounds) if "events" in options.only else {}
    for nodes in sorted(options.nodes):
        figures = chain(per_event.get(nodes, ()), measure_size(options, folder, nodes))
        runs[f"{nodes:,} nodes, {nodes * PODS_PER_NODE:,} pods"] = list(with_progress(figures))
    if any(runs.values()):
        print(report.table(runs), end="\n\n", flush=True)
    if "dumps" in options.only:
        print(report.table({"`--from`": list(with_progress(measure_dumps(options, folder)))}))


def hold(folder: Path, nodes: int) -> None:
    with loaded_cluster(folder / f"cluster-{nodes}", nodes) as cluster:
        print(f"--kubeconfig {cluster.kubeconfig}", flush=True)
        signal.pause()


def main() -> None:
    options = parse_options()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(1))  # unwinds, which stops the servers
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.data or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        if options.hold:
            hold(folder, options.nodes[0])
        else:
            benchmark(options, folder)


if __name__ == "__main__":
    main()
