"""Runs the benchmark, and prints its figures as Markdown tables. It needs Linux."""

import argparse
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from tests.benchmark import (
    dumps,
    events,
    jobs,
    queues,
    report,
    serving,
    simulating,
    soaking,
    starting,
)
from tests.benchmark.checkouts import copy_of
from tests.benchmark.loading import database, loaded_cluster, remove_scratch_pods
from tests.benchmark.report import Figure
from tests.benchmark.run import Run
from tests.benchmark.workloads import PODS_PER_NODE
from tests.support.exporter import ROOT

Section = Callable[[Run], Iterator[Figure]]

LIVE: list[Section] = [
    starting.start,
    starting.client,
    starting.remote,
    serving.scrape,
    events.events,
    serving.losses,
    serving.relist,
    simulating.fit,
    simulating.check,
    jobs.jobs,
]
OFFLINE: list[Section] = [
    dumps.launch,
    dumps.pool,
    dumps.dumps,
    jobs.jobs_from_a_dump,
    queues.queues,
]
FAULTY: list[Section] = [soaking.soak]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.benchmark", description=__doc__)
    add, names = parser.add_argument, [section.__name__ for section in (*LIVE, *OFFLINE, *FAULTY)]
    add("--nodes", type=int, nargs="+", default=[1000, 5000], help="sizes; each node has 30 pods")
    add("--only", nargs="+", choices=names, default=names, help="the sections to run")
    add("--baseline", metavar="REF|PATH", help="a git ref or a checkout to measure beside this one")
    add("--profiles", type=int, choices=[3, 10], default=10, help="in each config")
    add("--rounds", type=int, default=3, help="runs of which a timing is the median")
    add("--dump-mb", type=float, default=1000, help="size of the JSON dump; YAML is a tenth of it")
    add("--keep", type=Path, metavar="DIR", help="keep etcd's databases here, and reuse them")
    add("--prepare", action="store_true", help="only fill --keep, with dumps for a profiler too")
    add("--hold", action="store_true", help="only serve the first size, for a profiler, until ^C")
    options = parser.parse_args()
    if min(options.nodes) < dumps.SMALLEST:
        parser.error(f"--nodes: the workloads need at least {dumps.SMALLEST}")
    if options.prepare and not options.keep:
        parser.error("--prepare needs --keep")
    return options


def measure(sections: list[Section], run: Run, failed: list[str]) -> list[Figure]:
    """Prints each figure as it comes. A section that fails does not cost the others' results."""
    figures = []
    for section in sections:
        began = time.monotonic()
        try:
            for figure in section(run):
                print(figure, flush=True)
                figures.append(figure)
        except Exception:
            traceback.print_exc()
            failed.append(section.__name__)
        if run.cluster:
            remove_scratch_pods(run.cluster)
        print(f"{section.__name__} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return figures


def benchmark(options: argparse.Namespace, keep: Path, scratch: Path) -> None:
    checkouts = [copy_of(str(ROOT), scratch / "this", options.profiles)]
    if options.baseline:
        checkouts.append(copy_of(options.baseline, scratch / "baseline", options.profiles))
    run = Run(checkouts, options.rounds, scratch, options.dump_mb)
    live, offline, faulty = (
        [section for section in sections if section.__name__ in options.only]
        for sections in (LIVE, OFFLINE, FAULTY)
    )
    print(f"A real kube-apiserver, etcd and the exporter share {report.machine()}.", flush=True)
    failed, smallest = [], []
    for nodes in sorted(options.nodes) if live else ():
        title = f"{nodes:,} nodes, {nodes * PODS_PER_NODE:,} pods"
        print(report.heading(title, options.baseline), flush=True)
        with loaded_cluster(keep, nodes) as cluster:
            figures = measure(live, replace(run, nodes=nodes, cluster=cluster), failed)
        for figure in report.growth(smallest, figures):
            print(figure)
        smallest = smallest or figures
    if offline:
        print(report.heading("no API server", options.baseline))
        measure(offline, run, failed)
    if faulty:
        print(report.heading("a small cluster behind faults", None))
        measure(faulty, run, failed)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


def main() -> None:
    options = parse_options()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(1))  # unwinds, which stops the servers
    with tempfile.TemporaryDirectory() as scratch:
        keep = (options.keep or Path(scratch)).resolve()
        if options.prepare:
            for nodes in options.nodes:
                database(keep, nodes)
                dumps.write_slim(keep, nodes)
        elif options.hold:
            with loaded_cluster(keep, options.nodes[0]) as cluster:
                print(f"--kubeconfig {cluster.kubeconfig}", flush=True)
                signal.pause()
        else:
            benchmark(options, keep, Path(scratch))


if __name__ == "__main__":
    main()
