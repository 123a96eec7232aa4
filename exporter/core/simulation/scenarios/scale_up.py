"""What an answer says of the autoscalers."""

from collections.abc import Iterator

from exporter.core.model.pools import POOL_KINDS
from exporter.core.model.printable import some_of
from exporter.core.pools.groups import PoolState
from exporter.core.simulation.autoscalers.prospects import pools_of
from exporter.core.simulation.autoscalers.scale_up import ScaleUp
from exporter.core.simulation.cluster.fork import Fork


def scale_up_doubts(run: ScaleUp) -> Iterator[str]:
    """Each goes on from "It depends on"."""
    if added := run.added():
        nodes = some_of([f"{number} to {pool}" for pool, number in added.items()])
        yield f"a scale-up, for which a cloud may have no stock: nodes must be added, {nodes}"
    if arriving := run.awaited():
        yield f"nodes that are on their way, in {some_of(arriving)}"


def scale_up_assumes(fork: Fork, run: ScaleUp, has_nodes_out: bool) -> Iterator[str]:
    """For pods that today's nodes may not take. Each goes on from "It assumes that"."""
    if not fork.scales_up:
        return
    if unread := [kind for kind in POOL_KINDS if kind in fork.unread]:
        yield f"no autoscaler adds nodes by what could not be read: {', '.join(unread)}"
    pools = pools_of(fork)
    if unknown := [name for name in run.added() if pools[name].state is PoolState.UNKNOWN]:
        yield f"these pools, whose state is not known, can grow: {some_of(unknown)}"
    if has_nodes_out and any(group.limits for pool in pools.values() for group in pool.groups):
        yield "no autoscaler removes a node, so those that are out still count against its limits"
