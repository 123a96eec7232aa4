"""Devices that several nodes reach. Nodes that reach the same ones form a domain."""

from collections.abc import Sequence
from typing import NamedTuple

from exporter.core.dra.devices import PoolDevices
from exporter.core.model.devices import Device, NodeTerms
from exporter.core.model.placement import Requirement, Term
from exporter.core.simulation.cluster.fork import SimulatedNode
from exporter.core.simulation.scheduler.filters.devices.candidates import ClaimRequest, selecting
from exporter.core.simulation.scheduler.filters.devices.supply import Pools, reaches


class Domain(NamedTuple):
    name: str
    needs: tuple[ClaimRequest, ...]  # those that its devices could meet
    pools: tuple[PoolDevices, ...]


class Reach:
    def __init__(self, needs: Sequence[ClaimRequest], pools: Pools) -> None:
        self._pools = [
            pool._replace(devices=wanted)
            for pool in pools
            if (wanted := tuple(each for each in pool.devices if selecting(needs, each.device)))
        ]
        self._terms: list[NodeTerms] = list(
            dict.fromkeys(each.device.reach for pool in self._pools for each in pool.devices)
        )
        self._found: dict[object, Domain | None] = {}
        self.domains: dict[str, Domain] = {}

    @property
    def pools(self) -> Pools:
        return self._pools

    def domain_of(self, node: SimulatedNode, needs: tuple[ClaimRequest, ...]) -> Domain | None:
        """None if no such device reaches the node."""
        key = needs, tuple(terms for terms in self._terms if reaches(terms, node))
        if key not in self._found:
            self._found[key] = self._domain(*key)
        return self._found[key]

    def _domain(
        self, needs: tuple[ClaimRequest, ...], terms: tuple[NodeTerms, ...]
    ) -> Domain | None:
        pools = []
        for pool in self._pools:
            near = (each for each in pool.devices if each.device.reach in terms)
            if wanted := tuple(each for each in near if selecting(needs, each.device)):
                pools.append(pool._replace(devices=wanted))
        if not pools:
            return None
        met = {need for p in pools for each in p.devices for need in selecting(needs, each.device)}
        own = tuple(need for need in needs if need in met)
        devices = [(pool.pool, each.device.name) for pool in pools for each in pool.devices]
        name = repr(([need.number for need in own], devices))
        return self.domains.setdefault(name, Domain(name, own, tuple(pools)))


def overlap(domains: Sequence[Domain]) -> bool:
    """Whether a device or a counter set belongs to two of them."""
    parts = [
        {
            (pool.pool, part)
            for pool in domain.pools
            for each in pool.devices
            for part in (each.device.name, *((name,) for (name, _), _ in each.device.consumes))
        }
        for domain in domains
    ]
    return sum(map(len, parts)) > len(set().union(*parts))


def only_on(node: SimulatedNode) -> NodeTerms:
    """The node selector that the scheduler gives a claim on a node's own devices."""
    return (Term((), (Requirement("metadata.name", "In", (node.name,)),)),)


def reached_by(devices: Sequence[Device], node: SimulatedNode) -> NodeTerms:
    if any(each.node or each.type.binds_to_node for each in devices):
        return only_on(node)
    terms = [term for each in devices for term in each.reach or ()]  # a slice has one term
    expressions = tuple(each for term in terms for each in term.expressions)
    return (Term(expressions, tuple(f for term in terms for f in term.fields)),) if terms else None


def stands_apart(domain: Domain, needs: Sequence[ClaimRequest], node: SimulatedNode) -> bool:
    """Whether nothing ties the needs that shared devices meet to the node's own devices."""

    def constraints(some: Sequence[ClaimRequest]) -> set[int]:
        return {number for need in some for each in need.choices for number in each.constraints}

    others = [need for need in needs if need not in domain.needs]
    if constraints(domain.needs) & constraints(others):
        return False
    drawn_on = {p.pool for p in domain.pools if any(each.device.consumes for each in p.devices)}
    return not any(
        selecting(needs if pool.pool in drawn_on else domain.needs, each.device)
        for pool in node.device_pools
        for each in pool.devices
    )
