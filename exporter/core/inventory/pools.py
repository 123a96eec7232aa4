"""Keeps the pools, and their clamps and warnings, current."""

from collections.abc import Iterable, Mapping
from itertools import chain

from msgspec import structs

from exporter.core.inventory.figures import NodeFigures
from exporter.core.model.clamps import ClampLog
from exporter.core.model.notices import Notify
from exporter.core.model.pools import AutoscalerStatus, NodePool
from exporter.core.model.records import Kind, Pod, Record
from exporter.core.model.settings import Settings
from exporter.core.pools.groups import left_of
from exporter.core.pools.ledger import Pool, clamps_of, pools_of, status_in, unjoined_warnings
from exporter.core.pools.sizes import Member


def pools_in(
    records: Mapping[Kind, Mapping[str, Record]],
    nodes: Mapping[str, NodeFigures],
    pending: Iterable[Pod],
    settings: Settings,
) -> dict[str, Pool]:
    members = members_of(nodes)
    return pools_of(records, members, _is_overdue(records, members, pending), settings)


def members_of(nodes: Mapping[str, NodeFigures]) -> list[Member]:
    return [_member(each) for _, each in sorted(nodes.items())]


def _member(figures: NodeFigures) -> Member:
    shapes = tuple(figures.shapes)
    return Member(figures.name, figures.node, figures.location, shapes, figures.problems)


def _is_overdue(
    records: Mapping[Kind, Mapping[str, Record]], members: Iterable[Member], pending: Iterable[Pod]
) -> bool:
    """Whether a node or a pending pod was created after the next status was due."""
    if not ((status := status_in(records)) and status.overdue_at):
        return False
    created = chain((each.node.created for each in members), (each.created for each in pending))
    return status.overdue_at < max(filter(None, created), default=0)


def overshoots(record: Record | None) -> set[str]:
    """The resources or groups that the record itself shows to be past their limit."""
    if isinstance(record, NodePool):
        return {name for name, n in left_of(record.limits, record.resources or {}).items() if n < 0}
    if isinstance(record, AutoscalerStatus):
        return {each.name for each in record.groups or () if each.target > each.max_size}
    return set()


class Pools:
    """They are joined again only after a change to their own objects or to a node's."""

    def __init__(self, clamps: ClampLog, notify: Notify) -> None:
        self._clamps, self._notify = clamps, notify
        self._members: dict[str, Member] = {}
        self._inputs: object = None
        self._pools: dict[str, Pool] = {}
        self._unjoined: set[str] = set()

    def put_node(self, name: str, figures: NodeFigures | None) -> None:
        member = _member(figures) if figures else None
        if member != self._members.get(name):
            self._inputs = None
            if member:
                self._members[name] = member
            else:
                del self._members[name]

    def current(
        self,
        records: Mapping[Kind, Mapping[str, Record]],
        pending: Iterable[Pod],
        settings: Settings,
    ) -> dict[str, Pool]:
        """`records` must not change in place."""
        status, overdue = status_in(records), _is_overdue(records, self._members.values(), pending)
        inputs = (
            records[Kind.NODE_POOLS],
            records[Kind.NODE_CLAIMS],
            status and structs.replace(status, overdue_at=None),  # it is written every 10 s
            overdue,
            settings,
        )
        if inputs != self._inputs:
            members = [self._members[name] for name in sorted(self._members)]
            pools = pools_of(records, members, overdue, settings)
            self._log(pools)
            self._pools = pools
        self._inputs = inputs
        return self._pools

    def _log(self, pools: Mapping[str, Pool]) -> None:
        for name in sorted({*self._pools, *pools}):
            self._clamps.update(("pool", name), clamps_of(pools[name]) if name in pools else ())
        self._unjoined &= {group.name for pool in pools.values() for group in pool.groups}
        for warning in unjoined_warnings(pools.values()):
            if warning.fields["group"] not in self._unjoined:
                self._unjoined.add(warning.fields["group"])
                self._notify(warning)
