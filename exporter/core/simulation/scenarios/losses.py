"""Whether the cluster survives the loss of each failure domain."""

from collections.abc import Iterable
from typing import NamedTuple

from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios.baseline import Baseline
from exporter.core.simulation.scenarios.check import Check, Verdict


class Loss(NamedTuple):
    value: str
    verdict: Verdict
    nodes: int
    pods: int  # that must be placed again
    unplaced: int


def losses_by(fork: Fork, labels: Iterable[str]) -> dict[str, list[Loss]]:
    """One for each value of each node label."""
    baseline = Baseline(fork)
    return {
        label: [
            _loss(baseline, value, nodes)
            for value, nodes in sorted(fork.nodes_by_domain(label).items())
        ]
        for label in labels
    }


def _loss(baseline: Baseline, value: str, nodes: list[str]) -> Loss:
    baseline.fork.checkpoint()
    check = Check(baseline, without=nodes)
    pods = sum(each.count for each in check.batches)
    unplaced = 0 if check.verdict is Verdict.YES else check.first_run.unplaced
    return Loss(value, check.verdict, len(nodes), pods, unplaced)
