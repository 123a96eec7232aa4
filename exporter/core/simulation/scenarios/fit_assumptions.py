"""What `fit` leaves out of its count, and `check` does not."""

from collections.abc import Iterator, Sequence

from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios.baseline import Baseline
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.node_unschedulable import is_open_if_tolerated


def left_out_of_count(
    fork: Fork, pods: Sequence[PreparedPod], used: Sequence[str]
) -> Iterator[str]:
    """Each goes on from "It assumes that". `used` are the nodes that get replicas."""
    baseline = Baseline(fork)
    closed = [name for name, node in fork.nodes().items() if is_open_if_tolerated(node)]
    tolerating = (
        PreparedPod(baseline.fork, each.template) for each in pods if not each.template.daemon
    )
    if closed and any(each.fits_on_any(baseline.fork, closed) for each in tolerating):
        yield "no replica goes on a cordoned node or one under pressure, though it tolerates that"
    priority = min(each.template.priority or 0 for each in pods)
    waiting = (each.pod for each in (baseline.waiting if used else ()))
    ahead = (each for each in waiting if (each.template.priority or 0) >= priority)
    if any(each.fits_on_any(baseline.fork, used) for each in ahead):
        yield "pods that are pending, and fit on the same nodes, do not take the room first"
