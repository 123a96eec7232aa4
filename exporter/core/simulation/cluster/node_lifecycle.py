"""When the node controller, with its default flags, takes dead nodes for a fault of the network."""

from collections import Counter
from collections.abc import Collection

from exporter.core.model.nodes import is_dead, location_of
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode

_UNHEALTHY_SHARE = 0.55
_SMALL_ZONE = 50


def never_evicted_from(fork: Fork, stopped: Collection[str]) -> set[str]:
    """Of the nodes that stop: those of a small zone in which most nodes are down, but not all."""
    nodes = fork.per_node("zone and health", _zone_and_health).counts
    now = {name: _zone_and_health(fork.node(name)) for name in stopped}
    more = Counter(zone for zone, dead in now.values() if not dead)

    def is_spared(zone: str) -> bool:
        size, down = nodes[zone, False] + nodes[zone, True], nodes[zone, True] + more[zone]
        return 2 < down < size <= _SMALL_ZONE and down >= _UNHEALTHY_SHARE * size

    return {name for name, (zone, dead) in now.items() if not dead and is_spared(zone)}


def _zone_and_health(node: SimulatedNode) -> tuple[str, bool]:
    return location_of(node.node.labels, ()).zone, is_dead(node.node)
