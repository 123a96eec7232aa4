"""A day on which GPU nodes scale from zero and back, as the exporter itself reports each step."""

import json
import re
from collections import defaultdict
from itertools import groupby

import pytest

from deploy.render import ROOT
from tests.deploy.promtool import check, ever_fired, held, replica
from tests.support.exporter import metrics
from tests.support.objects import GPU, listing, node, pod

RULES = ROOT / "deploy" / "prometheus" / "rules.yaml"
DAY = 24 * 60
NODES = [f"gpu-CYCLE-{number}" for number in range(4)]
LABELS = {f"{GPU}.count": "8", f"{GPU}.product": "NVIDIA-H100-80GB-HBM3", f"{GPU}.memory": "81559"}
DRAINING = [{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]


def nodes(resources=None, **fields):
    return [node(name, resources, labels=LABELS, **fields) for name in NODES]


def pods(bound):
    return [pod(f"job-{n}", {GPU: 8}, node=name if bound else None) for n, name in enumerate(NODES)]


STEPS = {
    "pods wait at zero": (4, pods(bound=False)),
    "nodes boot": (3, nodes(ready=False) + pods(bound=False)),
    "the driver installs": (18, nodes() + pods(bound=False)),
    "the plugin registers": (2, nodes({GPU: 0}, capacity={GPU: 8}) + pods(bound=False)),
    "jobs run": (15, nodes({GPU: 8}) + pods(bound=True)),
    "the plugin is drained before the jobs": (
        35,
        nodes({GPU: 0}, capacity={GPU: 8}, taints=DRAINING) + pods(bound=True),
    ),
    "nodes shut down": (3, nodes({GPU: 0}, ready=False)),
    "back at zero": (10, []),
}


@pytest.fixture(scope="module")
def reported():
    """What the exporter prints during each step."""
    return {
        step: metrics("--from", "-", stdin=json.dumps(listing([node("system"), *objects])))
        for step, (_, objects) in STEPS.items()
    }


def timeline(reported, lengths, minutes):
    """The steps over and over, under new node names each time, as promtool series."""
    wanted = set(re.findall(r"\w+", RULES.read_text()))
    samples = defaultdict(dict)
    minute = cycle = clamps = 0
    while minute < minutes:
        cycle += 1
        for step, length in lengths.items():
            clamps += reported[step].value("clamped_values", reason="overcommitted")
            figures = reported[step].inventory()
            figures["clamps_total", (("reason", "overcommitted"),)] = clamps
            for (name, labels), value in figures.items():
                if f"kube_inventory_{name}" in wanted:
                    matchers = ",".join(f'{key}="{text}"' for key, text in labels)
                    series = f"{name}{{{matchers}}}".replace("CYCLE", str(cycle))
                    samples[series] |= dict.fromkeys(range(minute, minute + length), value)
            minute += length
    return replica({name: _spans(values, minute) for name, values in samples.items()}, minute)


def _spans(values, minutes):
    runs = groupby(values.get(minute) for minute in range(minutes))
    return held(*((len(list(run)), value) for value, run in runs))


def test_a_day_of_routine_autoscaling_fires_nothing(reported, tmp_path):
    lengths = {step: length for step, (length, _) in STEPS.items()}
    inputs = timeline(reported, lengths, DAY)
    check(RULES, tmp_path, {"input_series": inputs, "promql_expr_test": [ever_fired(DAY)]})


def test_quick_drains_are_not_taken_for_flapping(reported, tmp_path):
    inputs = timeline(reported, dict.fromkeys(STEPS, 1), 90)
    check(RULES, tmp_path, {"input_series": inputs, "promql_expr_test": [ever_fired(90)]})


@pytest.mark.parametrize(
    ("stuck", "alert"),
    [
        ("pods wait at zero", "GpuRequestUnserved"),
        ("the driver installs", "GpuNotAdvertised"),
        ("the plugin registers", "GpuUnhealthy"),
    ],
)
def test_a_scale_up_that_gets_stuck_does_fire(reported, tmp_path, stuck, alert):
    inputs = timeline(reported, {stuck: 61}, 61)
    check(RULES, tmp_path, {"input_series": inputs, "promql_expr_test": [ever_fired(60, alert)]})
