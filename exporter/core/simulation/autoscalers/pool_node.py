"""The node that `--add-like pool/NAME` adds."""

from exporter.core.inventory.pools import members_of
from exporter.core.model.errors import InputError, did_you_mean, excerpt
from exporter.core.pools.groups import Autoscaler, Group, NodeSize, PoolState
from exporter.core.pools.sizes import described_size, live_sizes
from exporter.core.simulation.autoscalers.new_nodes import POOL_PREFIX, NewNodes
from exporter.core.simulation.autoscalers.prospects import pools_of, scaler_of
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.nodes import NodeTemplate


def pool_node(fork: Fork, text: str) -> NodeTemplate:
    """The largest that the pool is known to make. It needs no autoscaler."""
    name, pools = text.removeprefix(POOL_PREFIX), pools_of(fork)
    groups = pools[name].groups if name in pools else _without_autoscaler(fork, name)
    sizes = [(group, size) for group in groups for size in group.sizes]
    if not sizes:
        raise InputError(
            f"--add-like: nothing tells the size of a node of pool {excerpt(name)}:"
            " give it in the config, as pools.NAME.node.allocatable"
        )
    group, size = max(sizes, key=lambda each: _size(each[1]))
    return scaler_of(group, fork, NewNodes(fork), ()).plain_node(size)


def _without_autoscaler(fork: Fork, name: str) -> tuple[Group, ...]:
    settings, members = fork.settings, members_of(fork.report.nodes)
    known = {*pools_of(fork), *settings.pools, *(each.location.pool for each in members)} - {""}
    if name not in known:
        raise InputError(f"--add-like: no pool {excerpt(name)}{did_you_mean(name, sorted(known))}")
    sizes = live_sizes(each for each in members if each.location.pool == name)
    if not sizes and name in settings.pools and (node := settings.pools[name].node):
        sizes = [described_size(node, settings)]
    return (Group(name, name, Autoscaler.CLUSTER_AUTOSCALER, PoolState.STATIC, sizes=tuple(sizes)),)


def _size(size: NodeSize) -> tuple[object, ...]:
    return sum(each.gpus_per_node for each in size.shapes), size.node.capacity.get("cpu", 0)
