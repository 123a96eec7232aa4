"""Whether the cluster survives the loss of each failure domain."""

from collections.abc import Iterable
from typing import NamedTuple

from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.releases.replacements import Replacements
from exporter.core.simulation.scenarios.check import Check, Verdict


class Loss(NamedTuple):
    value: str
    verdict: Verdict
    nodes: int
    pods: int  # that must be placed again
    unplaced: int


def losses_by(fork: Fork, labels: Iterable[str]) -> dict[str, list[Loss]]:
    """One for each value of each node label."""
    replacements = Replacements(fork)
    return {
        label: [
            _loss(fork, value, nodes, replacements)
            for value, nodes in sorted(fork.nodes_by_domain(label).items())
        ]
        for label in labels
    }


def _loss(fork: Fork, value: str, nodes: list[str], replacements: Replacements) -> Loss:
    fork.checkpoint()
    check = Check(fork, without=nodes, replacements=replacements)
    pods = sum(each.count for each in check.batches)
    unplaced = 0
    if check.verdict is not Verdict.YES:
        unplaced = sum(check.unplaced(*each) for each in check.workloads)
    return Loss(value, check.verdict, len(nodes), pods, unplaced)
