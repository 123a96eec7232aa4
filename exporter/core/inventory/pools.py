"""Keeps the pools' clamps and warnings current."""

from collections.abc import Iterable, Mapping
from itertools import chain

from exporter.core.inventory.figures import NodeFigures
from exporter.core.model.clamps import ClampLog
from exporter.core.model.notices import Notify
from exporter.core.model.pools import AutoscalerStatus, NodePool
from exporter.core.model.records import Kind, Pod, Record
from exporter.core.model.settings import Settings
from exporter.core.pools.groups import left_of
from exporter.core.pools.ledger import Pool, clamps_of, pools_of, unjoined_warnings
from exporter.core.pools.sizes import Member


def pools_in(
    records: Mapping[Kind, Mapping[str, Record]],
    nodes: Mapping[str, NodeFigures],
    pending: Iterable[Pod],
    settings: Settings,
) -> dict[str, Pool]:
    if not (records[Kind.NODE_POOLS] or records[Kind.AUTOSCALER_STATUS] or settings.pools):
        return {}
    members = members_of(nodes)
    created = chain((each.node.created for each in members), (each.created for each in pending))
    return pools_of(records, members, max(filter(None, created), default=0), settings)


def members_of(nodes: Mapping[str, NodeFigures]) -> list[Member]:
    return [
        Member(name, each.node, each.location, tuple(each.shapes), each.problems)
        for name, each in sorted(nodes.items())
    ]


def overshoots(record: Record | None) -> set[str]:
    """The resources or groups that the record itself shows to be past their limit."""
    if isinstance(record, NodePool):
        return {name for name, n in left_of(record.limits, record.resources or {}).items() if n < 0}
    if isinstance(record, AutoscalerStatus):
        return {each.name for each in record.groups or () if each.target > each.max_size}
    return set()


class PoolLog:
    def __init__(self, clamps: ClampLog, notify: Notify) -> None:
        self._clamps, self._notify = clamps, notify
        self._names: set[str] = set()
        self._unjoined: set[str] = set()

    def update(self, pools: Mapping[str, Pool]) -> None:
        for name in sorted({*self._names, *pools}):
            self._clamps.update(("pool", name), clamps_of(pools[name]) if name in pools else ())
        self._names = set(pools)
        self._unjoined &= {group.name for pool in pools.values() for group in pool.groups}
        for warning in unjoined_warnings(pools.values()):
            if warning.fields["group"] not in self._unjoined:
                self._unjoined.add(warning.fields["group"])
                self._notify(warning)
