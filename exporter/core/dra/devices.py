"""The devices of all pools, as the scheduler sees them: with their taints and their claims."""

from collections import Counter
from collections.abc import Iterable, Mapping
from decimal import Decimal
from itertools import product
from typing import NamedTuple

from exporter.core.dra.classes import extended_resources, left_to_dra, selects
from exporter.core.dra.pool import SHARED, Claims, Pool, PoolState
from exporter.core.model.devices import (
    CounterId,
    Device,
    DeviceClass,
    DeviceTaintRule,
    PoolId,
    ResourceClaim,
    ResourceSlice,
)
from exporter.core.model.node_info import NodeInfo
from exporter.core.model.placement import Taint
from exporter.core.model.records import Record
from exporter.core.model.sums import Sign, count, keep, update_index
from exporter.core.model.version import Version


class ListedDevice(NamedTuple):
    device: Device
    slice: int  # which of the pool's slices lists it. Within one, the scheduler goes in order
    taints: tuple[Taint, ...]  # those of DeviceTaintRules too
    claims: tuple[ResourceClaim, ...]


class PoolDevices(NamedTuple):
    """What one pool offers to one node. Nothing in it changes."""

    pool: PoolId
    devices: tuple[ListedDevice, ...]
    counters: Mapping[CounterId, Decimal]  # before any of these devices draws on them
    open: bool  # the scheduler allocates from it
    complete: bool
    damaged: bool  # a slice has an unreadable value


class Devices:
    """`add` takes one record in or out. After each change, `touched` names the nodes to redo."""

    def __init__(self) -> None:
        self._pools: dict[PoolId, Pool] = {}
        self._pools_by_node: dict[str, Counter[PoolId]] = {}
        self._classes: dict[str, DeviceClass] = {}
        self._served: tuple[Version, dict[str, str]] | None = None
        self._rules: dict[tuple[str, ...], dict[str, DeviceTaintRule]] = {}  # by target
        self._touched: set[str] = set()
        self._states: dict[PoolId, PoolState | None] = {}  # as before the change
        self._extended_claims: Counter[str] = Counter()  # by pod
        self.claims_by_pod: dict[str, Claims] = {}

    @property
    def nodes(self) -> Iterable[str]:
        """Those that have devices of their own."""
        return self._pools_by_node.keys() - {SHARED}

    def has_devices(self, node: str) -> bool:
        return node in self._pools_by_node

    def add(self, key: str, record: Record, sign: Sign) -> None:
        match record:
            case ResourceSlice():
                self._add_slice(key, record, sign)
            case ResourceClaim():
                self._add_claim(key, record, sign)
            case DeviceClass():
                keep(self._classes, key, record, sign)
                self._served = None
                self._touched.update(self._pools_by_node)
            case DeviceTaintRule():
                update_index(self._rules, record.target, key, record, sign)
                self._touched.update(self._nodes_under(*record.target))

    def touched(self) -> set[str]:
        """An update takes a slice out and puts it back: only the net change reaches its pool."""
        nodes, self._touched = self._touched, set()
        for pool_id, before in self._states.items():
            pool = self._pools[pool_id]
            if pool.state != before:
                nodes |= pool.nodes
            if not (pool.generations or pool.claims):
                del self._pools[pool_id]
        self._states = {}
        return nodes - {SHARED}

    def _changing(self, pool_id: PoolId) -> Pool:
        if (pool := self._pools.get(pool_id)) is None:
            pool = self._pools[pool_id] = Pool()
        if pool_id not in self._states:
            self._states[pool_id] = pool.state
        return pool

    def _add_slice(self, key: str, piece: ResourceSlice, sign: Sign) -> None:
        self._touched |= self._changing(piece.pool).add_slice(key, piece, sign)
        for node in {device.node for device in piece.devices}:
            count(self._pools_by_node.setdefault(node, Counter()), piece.pool, sign)
            if not self._pools_by_node[node]:
                del self._pools_by_node[node]

    def _add_claim(self, key: str, claim: ResourceClaim, sign: Sign) -> None:
        for pool_id, name in {(each.pool, each.device) for each in claim.devices}:
            update_index(self._changing(pool_id).claims, name, key, claim, sign)
        for pod in claim.pods:
            update_index(self.claims_by_pod, pod, key, claim, sign)
            if claim.for_extended_resources:
                count(self._extended_claims, pod, sign)
        self._touched |= self.nodes_of(claim)

    def nodes_of(self, claim: ResourceClaim) -> set[str]:
        nodes: set[str] = set()
        for each in claim.devices:
            if newest := self._pools[each.pool].newest:
                nodes |= newest.nodes_near(each.device)
        return nodes - {SHARED}

    def _nodes_under(self, driver: str, pool_name: str, device: str) -> Iterable[str]:
        if not (driver and pool_name):
            return self._pools_by_node
        pool = self._pools.get((driver, pool_name))
        if pool is None or pool.newest is None:
            return ()
        return pool.newest.nodes_near(device) if device else pool.nodes

    def on(self, node: str, version: Version) -> tuple[PoolDevices, ...]:
        found = []
        for pool_id in sorted(self._pools_by_node.get(node, ())):
            pool = self._pools[pool_id]
            if not (newest := pool.newest) or node not in newest.slices_by_node:
                continue
            slices = [piece for _, piece in sorted(newest.slices_by_node[node].items())]
            devices = tuple(
                ListedDevice(
                    device,
                    slice_index,
                    self._taints(pool_id, device),
                    tuple(claim for _, claim in sorted(pool.claims.get(device.name, {}).items())),
                )
                for slice_index, piece in enumerate(slices)
                for device in piece.devices
                if device.node == node
            )
            counters = newest.counters_left(node, (each.device for each in devices), pool.claims)
            complete = newest.complete
            is_open = newest.valid and (complete or version < (1, 35))
            damaged = any(piece.invalid for piece in slices)
            found.append(PoolDevices(pool_id, devices, counters, is_open, complete, damaged))
        return tuple(found)

    def _taints(self, pool: PoolId, device: Device) -> tuple[Taint, ...]:
        if not self._rules:
            return device.taints
        added = [
            rule.taint
            for target in product((pool[0], ""), (pool[1], ""), (device.name, ""))
            for _, rule in sorted(self._rules.get(target, {}).items())
            if selects(rule.selectors, device)
            and (not rule.device_class or self._in_class(rule.device_class, device))
        ]
        return (*device.taints, *added)

    def _in_class(self, name: str, device: Device) -> bool:
        return name in self._classes and selects(self._classes[name].selectors, device)

    def _class_serving(self, version: Version) -> dict[str, str]:
        if self._served is None or self._served[0] != version:
            self._served = version, extended_resources(self._classes, version)
        return self._served[1]

    def serves(self, resource: str, version: Version, nodes: Iterable[str] | None = None) -> bool:
        """Whether a class for this extended resource has a device, on these nodes or at all."""
        if (name := self._class_serving(version).get(resource)) is None:
            return False
        return any(
            self._in_class(name, device)
            for node in (self._pools_by_node if nodes is None else nodes)
            for pool in self._pools_by_node.get(node, ())
            if (newest := self._pools[pool].newest)
            for piece in newest.slices_by_node.get(node, {}).values()
            for device in piece.devices
            if device.node == node
        )

    def served_on(self, info: NodeInfo, version: Version) -> frozenset[str]:
        """The extended resources that stand for DRA's devices on this node, not for its own."""
        node = info.node
        if node is None or not (self._classes or self._extended_claims):
            return frozenset()
        served = {
            resource
            for resource in self._class_serving(version).keys() & [*info.requested, *node.capacity]
            if left_to_dra(resource, node, version) and self.serves(resource, version, (info.name,))
        }
        # A claim that the scheduler made tells the same, though the class be gone or unread.
        for key in info.pods.keys() & self._extended_claims.keys():
            names = info.pods[key].requests.amounts
            served.update(n for n in names if "/" in n and node.allocatable.get(n, 0) <= 0)
        return frozenset(served)
