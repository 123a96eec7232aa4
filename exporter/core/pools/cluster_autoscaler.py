"""cluster-autoscaler's groups, joined to their nodes. Its status has only their names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import NamedTuple

from exporter.core.model.pools import (
    NODE_POOL_LABEL,
    NODES,
    AutoscalerStatus,
    NodeGroup,
    PoolSettings,
)
from exporter.core.model.records import NodeState
from exporter.core.model.settings import Settings
from exporter.core.pools.config_only import UNCONFIRMED, config_only_pools
from exporter.core.pools.groups import Arrival, Autoscaler, Group, PoolState
from exporter.core.pools.instance_types import ZONE
from exporter.core.pools.sizes import Member, accelerators_in, described_size, live_sizes

_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# By the node label whose value a group's name holds.
_NAMED_AFTER = {
    "eks.amazonaws.com/nodegroup": re.compile(rf"eks-(.+)-{_UUID}"),
    "kubernetes.azure.com/agentpool": re.compile(r"aks-(.+)-[0-9]+-vmss"),
}
# Each zone of a pool has a group. Its name, less `-grp`, starts the names of its nodes.
_GKE = re.compile(r".*/zones/([^/]+)/instanceGroups/((.+)-[0-9a-f]{8})-grp")


class _Joined(NamedTuple):
    pool: str
    members: list[Member]
    alike: list[Member]  # nodes of the same size, in case it has none
    labels: dict[str, str]


class _Nodes:
    def __init__(self, nodes: Sequence[Member], settings: Settings) -> None:
        self._settings = settings
        self._by: dict[tuple[str, str], list[Member]] = {}
        for each in nodes:
            labels, group = each.node.labels, each.name.rpartition("-")[0]
            if NODE_POOL_LABEL in labels:
                continue
            keys = [(key, labels[key]) for key in _NAMED_AFTER if key in labels]
            keys += ("pool", each.location.pool), ("group", group)
            keys.append(("groups", group.rpartition("-")[0]))
            for key in keys:
                self._by.setdefault(key, []).append(each)

    def of_pool(self, name: str) -> _Joined:
        members = self._by.get(("pool", name), []) if name else []
        return _Joined(name, members, [], {})

    def of_group(self, name: str) -> _Joined:
        found = self._by_name(name)
        short = name.rpartition("/")[2]
        for pool, given in self._settings.pools.items():
            if fnmatchcase(name, given.group) or fnmatchcase(short, given.group):
                own = self.of_pool(pool).members
                if found.labels.keys() == {ZONE}:
                    return found._replace(pool=pool, alike=found.alike or own)
                return _Joined(
                    pool, own or found.members, [], found.labels if found.members else {}
                )
        like = found.members or found.alike
        return found._replace(pool=(like and like[0].location.pool) or found.pool)

    def _by_name(self, name: str) -> _Joined:
        for label, pattern in _NAMED_AFTER.items():
            if found := pattern.fullmatch(name):
                return _Joined(found[1], self._by.get((label, found[1]), []), [], {label: found[1]})
        if found := _GKE.fullmatch(name):
            zone, group, groups = found.groups()
            members = [
                m for m in self._by.get(("group", group), ()) if m.location.zone in (zone, "")
            ]
            return _Joined(groups, members, self._by.get(("groups", groups), []), {ZONE: zone})
        joined = self.of_pool(name.rpartition("/")[2])  # Cluster API's are KIND/NAMESPACE/NAME
        return joined if joined.members else self.of_pool(name)


def autoscaler_groups(
    status: AutoscalerStatus | None,
    nodes: Sequence[Member],
    overdue: bool,
    taken: set[str],
    settings: Settings,
) -> Iterator[Group]:
    """`overdue` is whether the next status is late, and `taken` are pools' names."""
    if not (status or any(each.max_nodes is not None for each in settings.pools.values())):
        return
    known, listed = _Nodes(nodes, settings), set(taken)
    halted = ""
    if overdue:
        halted = "its status is no longer written, so cluster-autoscaler does not run"
    elif status and not status.healthy:
        halted = "too many of the cluster's nodes are not ready"
    if status and status.groups is None and not halted:
        cause = "it is unreadable" if status.invalid else "cluster-autoscaler is starting"
        name, autoscaler = "cluster-autoscaler-status", Autoscaler.CLUSTER_AUTOSCALER
        yield Group(name, name, autoscaler, PoolState.UNKNOWN, f"no group is known, as {cause}")
    for group in (status and status.groups) or ():
        joined = known.of_group(group.name)
        if joined.pool in taken:
            joined = joined._replace(pool=f"{joined.pool} (cluster-autoscaler)")
        listed.add(joined.pool)
        yield _group(group, joined, halted, settings)
    for name in config_only_pools(settings, listed, status, bool(taken), nodes):
        joined = known.of_pool(name)
        size = sum(each.node.state is not NodeState.DRAINING for each in joined.members)
        group = NodeGroup(name, 0, settings.pools[name].max_nodes or 0, size, size, 0, True, "")
        made = _group(group, joined, "", settings)
        if not joined.members:
            state = PoolState.UNKNOWN if made.state is PoolState.CAN_GROW else made.state
            made = replace(made, state=state, cause=UNCONFIRMED)
        yield made


def _group(group: NodeGroup, joined: _Joined, halted: str, settings: Settings) -> Group:
    given = settings.pools.get(joined.pool, PoolSettings())
    sizes = live_sizes(joined.members) or live_sizes(joined.alike)[:1]
    if given.node and not sizes:
        sizes = [described_size(given.node, settings)]
    most = group.max_size if given.max_nodes is None else min(group.max_size, given.max_nodes)
    if halted or not group.healthy:
        state, cause = PoolState.NOT_READY, halted or "too many of its nodes are not ready"
    elif group.backoff:
        state, cause = PoolState.BACKOFF, group.backoff
    else:
        state, cause = PoolState.CAN_GROW if group.target < most else PoolState.AT_LIMIT, ""
    unjoined = group.registered > 0 and not joined.members
    arriving = 0 if halted else group.arriving
    return Group(
        group.name,
        joined.pool,
        Autoscaler.CLUSTER_AUTOSCALER,
        state,
        cause,
        {NODES: Decimal(most)},
        {NODES: Decimal(group.target)},
        group.min_size,
        tuple(each.name for each in joined.members),
        tuple(sizes),
        (Arrival(arriving, sizes[0] if sizes else None),) if arriving else (),
        {} if unjoined else joined.labels,  # a long name may have been cut
        accelerators_in(sizes, settings),
        unjoined=unjoined,
    )
