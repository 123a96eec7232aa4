"""One pool's slices and claims, indexed so that a change costs the same in a pool of any size."""

from collections import Counter
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from exporter.core.model.devices import CounterId, Device, ResourceClaim, ResourceSlice
from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.model.sums import Sign, count, update_index

SHARED = ""  # stands for the node of a device that several nodes reach


class PoolState(NamedTuple):
    """What holds for all of a pool's devices."""

    generation: int
    complete: bool
    valid: bool


class Generation:
    """The slices that have one generation number."""

    def __init__(self) -> None:
        self.slices_by_node: dict[str, dict[str, ResourceSlice]] = {}
        self._slice_counts: Counter[int] = Counter()  # slices, by the pool size that they state
        self._devices: dict[str, tuple[Device, ...]] = {}  # by name; two make the pool invalid
        self._listed = 0
        # Most pools have no counters, and there is a pool for each node.
        self._counters: _Counters | None = None

    def add(self, key: str, piece: ResourceSlice, sign: Sign) -> set[str]:
        """Returns the nodes that it touches."""
        count(self._slice_counts, piece.slice_count, sign)
        self._listed += sign * len(piece.devices)
        nodes = {device.node for device in piece.devices}
        for node in nodes:
            update_index(self.slices_by_node, node, key, piece, sign)
        for device in piece.devices:
            named = list(self._devices.pop(device.name, ()))
            if sign > 0:
                named.append(device)
            else:
                named.remove(device)
            if named:
                self._devices[device.name] = tuple(named)
        if piece.counters or any(device.consumes for device in piece.devices):
            self._counters = self._counters or _Counters()
            nodes |= self._counters.add(key, piece, sign)
        return nodes

    @property
    def empty(self) -> bool:
        return not self._slice_counts

    @property
    def complete(self) -> bool:
        return self._slice_counts.keys() <= {0, self._slice_counts.total()}

    @property
    def valid(self) -> bool:
        undefined = self._counters and self._counters.undefined
        return self._listed == len(self._devices) and not undefined

    def nodes_near(self, name: str) -> set[str]:
        """The device's node, and those of the devices that draw on the same counters."""
        devices = self._devices.get(name, ())
        nodes = {device.node for device in devices}
        if self._counters:
            for counter_set in {each for device in devices for (each, _), _ in device.consumes}:
                nodes.update(self._counters.users[counter_set])
        return nodes

    def counters_left(
        self, node: str, devices: Iterable[Device], claimed: "dict[str, Claims]"
    ) -> dict[CounterId, Decimal]:
        """Of those that the devices draw on, once the claimed devices of other nodes have."""
        if self._counters is None:
            return {}
        used = {counter for device in devices for counter, _ in device.consumes}
        left = {counter: self._counters.value(counter) for counter in used}
        for counter_set in {counter_set for counter_set, _ in used}:
            for other, users in self._counters.users[counter_set].items():
                for device in users.values() if other != node else ():
                    for counter, amount in device.consumes if device.name in claimed else ():
                        if counter[0] == counter_set and counter in left:
                            left[counter] = EXACT.subtract(left[counter], amount)
        return left


class _Counters:
    def __init__(self) -> None:
        self.users: dict[str, dict[str, dict[str, Device]]] = {}  # by counter set and node
        self.undefined: set[CounterId] = set()  # used, though no slice defines it
        self._values: dict[CounterId, dict[str, Decimal]] = {}  # by the slice that defines it
        self._uses: Counter[CounterId] = Counter()

    def add(self, key: str, piece: ResourceSlice, sign: Sign) -> set[str]:
        changed = set()
        for counter, value in dict(piece.counters).items():
            update_index(self._values, counter, key, value, sign)
            changed.add(counter)
        for index, device in enumerate(piece.devices):
            for counter, _ in device.consumes:
                count(self._uses, counter, sign)
                changed.add(counter)
            for counter_set in {each for (each, _), _ in device.consumes}:
                by_node = self.users.setdefault(counter_set, {})
                update_index(by_node, device.node, f"{key}/{index}", device, sign)
                if not by_node:
                    del self.users[counter_set]
        self.undefined -= changed
        self.undefined |= {c for c in changed if c in self._uses and c not in self._values}
        return {node for each in {each for each, _ in changed} for node in self.users.get(each, ())}

    def value(self, counter: CounterId) -> Decimal:
        return min(self._values.get(counter, {}).values(), default=ZERO)


Claims = dict[str, ResourceClaim]  # by key


class Pool:
    def __init__(self) -> None:
        self.generations: dict[int, Generation] = {}
        self.claims: dict[str, Claims] = {}  # by device name

    @property
    def newest(self) -> Generation | None:
        """The only one that counts."""
        return self.generations[max(self.generations)] if self.generations else None

    @property
    def state(self) -> PoolState | None:
        newest = self.newest
        return PoolState(max(self.generations), newest.complete, newest.valid) if newest else None

    @property
    def nodes(self) -> set[str]:
        return {node for each in self.generations.values() for node in each.slices_by_node}

    def add_slice(self, key: str, piece: ResourceSlice, sign: Sign) -> set[str]:
        generation = self.generations.setdefault(piece.generation, Generation())
        nodes = generation.add(key, piece, sign)
        if generation.empty:
            del self.generations[piece.generation]
        return nodes
