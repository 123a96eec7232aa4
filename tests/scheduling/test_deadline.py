"""A simulation asks often whether its time is up, whatever part of its input is large.

Work is counted in calls of functions, so the machine's speed does not matter.
"""

import sys

import pytest
import yaml

from exporter.core.simulation.scenarios.changes import Changes
from exporter.queries.check import check
from exporter.queries.losses import losses
from exporter.sources.files.manifests import read_release
from tests.scheduling.asking import (
    REQUIRED,
    ZONE,
    apart,
    ask_check,
    deployment,
    host,
    report_of,
    running,
    term,
)


def longest_stretch(work):
    """The most calls that `work(checkpoint)` makes between two checkpoints, and all its calls."""
    calls = longest = since = 0

    def count(frame, event, arg):
        nonlocal calls, since
        calls, since = calls + 1, since + 1

    def checkpoint():
        nonlocal longest, since
        longest, since = max(longest, since), 0

    sys.setprofile(count)
    try:
        work(checkpoint)
    finally:
        sys.setprofile(None)
    return max(longest, since), calls


def wide_affinity(expressions):
    wide = [{"key": f"k{n}", "operator": "DoesNotExist"} for n in range(expressions)]
    return {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": wide}]}}}


INPUTS = {
    "many documents": ([deployment(f"web{n}", cpu=0) for n in range(60)], ()),
    "one long document": ([{"kind": "ConfigMap", "data": {f"k{n}": "v" for n in range(3000)}}], ()),
    "many pods": ([deployment("web", 600, cpu="10m")], ()),
    "a wide affinity": ([deployment("web", 3, affinity=wide_affinity(100))], ()),
    "a wide DaemonSet": ([deployment("agent", kind="DaemonSet", affinity=wide_affinity(100))], ()),
    "a wide selector": ([deployment("web")], (",".join(f"!k{n}" for n in range(300)),)),
}


@pytest.mark.parametrize("name", INPUTS)
def test_no_large_share_of_the_work_passes_without_a_checkpoint(name):
    manifests, without = INPUTS[name]
    report = report_of([host(f"n{n}") for n in range(300)])
    body = yaml.dump_all(manifests, Dumper=yaml.CSafeDumper).encode()

    def work(checkpoint):
        release = read_release(body, "default", report.settings, checkpoint)
        check(report, release, Changes(without=without), checkpoint)

    ask_check([host("a")], deployment("web"))  # what is set up once is no part of it
    longest, calls = longest_stretch(work)
    assert longest < calls / 10


WIDE = {"affinity": apart(*(term(f"other{n}", ZONE) for n in range(10)))}
LOSSES = {
    "pending pods with room": (150, [running(f"p{n}", None, f"{n + 1}m") for n in range(40)]),
    "pending pods without": (150, [running(f"p{n}", None, 100 + n) for n in range(40)]),
    "many terms": (
        9,
        [running(f"p{n}", "n0", f"{n + 1}m", **(WIDE if n < 5 else {})) for n in range(60)],
    ),
}


@pytest.mark.parametrize("name", LOSSES)
def test_nor_of_the_losses(name):
    nodes, pods = LOSSES[name]
    hosts = [host(f"n{n}", 64, "xyz"[n % 3]) for n in range(nodes)]
    report = report_of([*hosts, *pods, running("web-0", "n0")])
    longest, calls = longest_stretch(lambda checkpoint: losses(report, [ZONE], checkpoint))
    assert longest < calls / 10
