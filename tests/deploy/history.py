"""A real Prometheus that holds made-up history, and what the recording rules make of it."""

import re
import subprocess
from contextlib import contextmanager

from tests.deploy.promtool import series
from tests.support.programs import program
from tests.support.prometheus import Prometheus

STEP = 300
FLAGS = (
    "--storage.tsdb.allow-overlapping-blocks",
    "--storage.tsdb.retention.time=100y",
    # Loaded samples have no staleness markers, so none may reach into the next step.
    "--query.lookback-delta=4m",
)


def _load(folder, samples):
    """`samples` has each series' (time, value) pairs."""
    lines = (f"{name} {value} {at}\n" for name, pairs in samples.items() for at, value in pairs)
    path = folder / "history.txt"
    path.write_text("".join(lines) + "# EOF\n")
    command = ["tsdb", "create-blocks-from", "--max-block-duration=1500h", "openmetrics"]
    done = subprocess.run(
        [program("promtool"), *command, path, folder / "data"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def _in_layers(rules):
    """Each rule comes in a later layer than those that it reads."""
    depths, layers = {}, {}
    for rule in rules:
        read = re.findall(r"\w+:\w+:\w+", rule["expr"])
        depth = depths[rule["record"]] = max((depths[name] + 1 for name in read), default=0)
        layers.setdefault(depth, []).append(rule)
    return [layers[depth] for depth in sorted(layers)]


@contextmanager
def with_history(folder, samples, rules, start, end):
    """Prometheus evaluates each rule at every step, and is loaded with the results."""
    _load(folder, samples)
    span = {"start": str(start), "end": str(end), "step": str(STEP)}
    for layer in _in_layers(rules):
        with Prometheus(folder, [], flags=FLAGS) as prometheus:
            samples = {
                series(rule["record"], **_labels(found)): found["values"]
                for rule in layer
                for found in prometheus.get("query_range", query=rule["expr"], **span)["result"]
            }
        _load(folder, samples)
    with Prometheus(folder, [], flags=FLAGS) as prometheus:
        yield prometheus


def _labels(found):
    return {key: value for key, value in found["metric"].items() if key != "__name__"}
