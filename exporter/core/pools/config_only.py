"""Which of the config's pools stand for an autoscaler that we cannot see.

A pool at zero has no node to vouch for its name, so a misspelt one looks just like it.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from exporter.core.model.pools import NODE_POOL_LABEL, AutoscalerStatus
from exporter.core.model.settings import Settings
from exporter.core.pools.sizes import Member

UNCONFIRMED = "it has no node, and only the config tells of it"


def config_only_pools(
    settings: Settings,
    reported: Collection[str],
    status: AutoscalerStatus | None,
    has_node_pools: bool,
    nodes: Sequence[Member],
) -> Iterator[str]:
    """Those with `maxNodes` that are not `reported`, unless the cluster speaks against them."""
    given = {name for name, each in settings.pools.items() if each.max_nodes is not None}
    if not (given := given.difference(reported)):
        return
    of_karpenter = {each.node.labels.get(NODE_POOL_LABEL, "") for each in nodes} - {""}
    with_nodes = {each.location.pool for each in nodes}
    spellings = set(map(_letters, (*reported, *with_nodes)))
    for name in sorted(given - of_karpenter):
        # An autoscaler lists its pools at zero too. With `group`, the pool is not Karpenter's.
        unlisted = (status and status.groups is not None) or (
            (has_node_pools or of_karpenter) and not settings.pools[name].group
        )
        if name in with_nodes or not (unlisted or _letters(name) in spellings):
            yield name


def _letters(name: str) -> str:
    return re.sub("[-_. ]", "", name.casefold())
