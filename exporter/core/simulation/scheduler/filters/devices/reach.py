"""Devices that several nodes reach. Nodes that reach the same ones form a domain."""

from collections.abc import Sequence
from typing import NamedTuple

from exporter.core.dra.devices import PoolDevices
from exporter.core.model.devices import Device, NodeTerms
from exporter.core.model.placement import Requirement, Term
from exporter.core.simulation.cluster.fork import SimulatedNode
from exporter.core.simulation.scheduler.filters.devices.candidates import (
    ClaimRequest,
    requests_selecting,
)
from exporter.core.simulation.scheduler.filters.devices.supply import Pools, reaches


class Domain(NamedTuple):
    name: str
    requests: tuple[ClaimRequest, ...]  # those that its devices could meet
    pools: tuple[PoolDevices, ...]


class SharedDevices:
    def __init__(self, requests: Sequence[ClaimRequest], pools: Pools) -> None:
        self._pools = [
            pool._replace(devices=selected)
            for pool in pools
            if (
                selected := tuple(
                    each for each in pool.devices if requests_selecting(requests, each.device)
                )
            )
        ]
        self._terms: list[NodeTerms] = list(
            dict.fromkeys(each.device.reach for pool in self._pools for each in pool.devices)
        )
        self._found: dict[object, Domain | None] = {}
        self.domains: dict[str, Domain] = {}

    @property
    def pools(self) -> Pools:
        return self._pools

    def domain_of(self, node: SimulatedNode, requests: tuple[ClaimRequest, ...]) -> Domain | None:
        """None if no such device reaches the node."""
        key = requests, tuple(terms for terms in self._terms if reaches(terms, node))
        if key not in self._found:
            self._found[key] = self._domain(*key)
        return self._found[key]

    def _domain(
        self, requests: tuple[ClaimRequest, ...], terms: tuple[NodeTerms, ...]
    ) -> Domain | None:
        pools = []
        for pool in self._pools:
            reachable = (each for each in pool.devices if each.device.reach in terms)
            if selected := tuple(
                each for each in reachable if requests_selecting(requests, each.device)
            ):
                pools.append(pool._replace(devices=selected))
        if not pools:
            return None
        served = {
            request
            for p in pools
            for each in p.devices
            for request in requests_selecting(requests, each.device)
        }
        own = tuple(request for request in requests if request in served)
        devices = [(pool.pool, each.device.name) for pool in pools for each in pool.devices]
        name = repr(([request.number for request in own], devices))
        return self.domains.setdefault(name, Domain(name, own, tuple(pools)))


def domains_overlap(domains: Sequence[Domain]) -> bool:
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


def node_selector(node: SimulatedNode) -> NodeTerms:
    """The node selector that the scheduler gives a claim on a node's own devices."""
    return (Term((), (Requirement("metadata.name", "In", (node.name,)),)),)


def selector_of_devices(devices: Sequence[Device], node: SimulatedNode) -> NodeTerms:
    if any(each.node or each.type.binds_to_node for each in devices):
        return node_selector(node)
    terms = [term for each in devices for term in each.reach or ()]  # a slice has one term
    expressions = tuple(each for term in terms for each in term.expressions)
    return (Term(expressions, tuple(f for term in terms for f in term.fields)),) if terms else None


def is_independent(domain: Domain, requests: Sequence[ClaimRequest], node: SimulatedNode) -> bool:
    """Whether nothing ties the requests that shared devices meet to the node's own devices."""

    def constraints(some: Sequence[ClaimRequest]) -> set[int]:
        return {
            number
            for request in some
            for each in request.subrequests
            for number in each.constraints
        }

    others = [request for request in requests if request not in domain.requests]
    if constraints(domain.requests) & constraints(others):
        return False
    pools_with_counters = {
        p.pool for p in domain.pools if any(each.device.consumes for each in p.devices)
    }
    return not any(
        requests_selecting(
            requests if pool.pool in pools_with_counters else domain.requests, each.device
        )
        for pool in node.device_pools
        for each in pool.devices
    )
