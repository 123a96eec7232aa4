"""DRA devices: which of them are separate GPUs, and which claims hold them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from exporter.core.model.records import Counters, Device, PoolId, ResourceClaim, ResourceSlice
from exporter.core.model.sums import Sign, count, update_index


@dataclass
class Unit:
    """One GPU. A card that is also offered in partitions is one unit with all of them."""

    driver: str
    devices: list[Device]  # the first stands for the unit
    claims: list[ResourceClaim] = field(default_factory=list)
    healthy: bool = True


class Pools:
    """Slices and claims, indexed so that a change to either names the nodes that it touches."""

    def __init__(self) -> None:
        self._slices: dict[PoolId, dict[str, ResourceSlice]] = {}
        self._claims: dict[PoolId, dict[str, ResourceClaim]] = {}
        self._pools_by_node: dict[str, Counter[PoolId]] = {}
        self.claims_by_pod: dict[str, dict[str, ResourceClaim]] = {}

    def add_slice(self, key: str, piece: ResourceSlice, sign: Sign) -> set[str]:
        update_index(self._slices, piece.pool, key, piece, sign)
        own_nodes = {device.node for device in piece.devices}
        for node in own_nodes:
            count(self._pools_by_node.setdefault(node, Counter()), piece.pool, sign)
            if not self._pools_by_node[node]:
                del self._pools_by_node[node]
        return own_nodes | self.nodes_of([piece.pool])

    def add_claim(self, key: str, claim: ResourceClaim, sign: Sign) -> set[str]:
        for pool in claim.devices:
            update_index(self._claims, pool, key, claim, sign)
        for pod in claim.pods:
            update_index(self.claims_by_pod, pod, key, claim, sign)
        return self.nodes_of(claim.devices)

    def nodes_of(self, pools: Iterable[PoolId]) -> set[str]:
        return {
            device.node
            for pool in pools
            for piece in self._slices.get(pool, {}).values()
            for device in piece.devices
        }

    @property
    def nodes(self) -> Iterable[str]:
        return self._pools_by_node.keys()

    def units_on(self, node: str) -> list[Unit]:
        pools = sorted(self._pools_by_node.get(node, ()))
        return [unit for pool in pools for unit in self._units(pool, node)]

    def _units(self, pool: PoolId, node: str) -> list[Unit]:
        newest = max(piece.generation for piece in self._slices[pool].values())
        slices = [
            piece for _, piece in sorted(self._slices[pool].items()) if piece.generation == newest
        ]
        listed = [device for piece in slices for device in piece.devices]
        devices = {device.name: device for device in listed}
        units = _as_cards(
            pool[0], (each for _, each in sorted(devices.items()) if each.node == node)
        )

        left = {name: amount for piece in slices for name, amount in piece.counters.items()}
        for unit in units:
            for device in unit.devices:
                claims = [
                    claim
                    for _, claim in sorted(self._claims.get(pool, {}).items())
                    if device.name in claim.devices[pool]
                ]
                unit.claims += claims
                if claims:
                    _consume(left, device.consumes)

        kept = []
        for unit in sorted(units, key=lambda unit: -(unit.devices[0].vram_mib or 0)):
            device = unit.devices[0]
            # The scheduler takes nothing from a pool that names a device twice.
            unit.healthy = not device.tainted and (bool(unit.claims) or len(listed) == len(devices))
            if not unit.claims:
                if all(left.get(name, 0) >= amount for name, amount in device.consumes.items()):
                    _consume(left, device.consumes)
                elif device.partition:
                    continue  # it overlaps partitions that are already counted
                else:
                    unit.healthy = False
            kept.append(unit)
        return kept


def _consume(left: Counters, consumed: Counters) -> None:
    for name, amount in consumed.items():
        if name in left:
            left[name] -= amount


def _as_cards(driver: str, devices: Iterable[Device]) -> list[Unit]:
    units: list[Unit] = []
    cards: dict[str, Unit] = {}  # whole cards, by their hardware ids and their counter sets
    for device in sorted(devices, key=lambda device: bool(device.partition)):
        counter_sets = [f"counters/{name}" for name, _ in device.consumes]
        # Whole cards may draw on one counter set and still be separate cards.
        ids = [*device.card_ids, *(counter_sets if device.partition else ())]
        if card := next((cards[each] for each in ids if each in cards), None):
            card.devices.append(device)
            continue
        units.append(Unit(driver, [device]))
        if not device.partition:
            for each in (*device.card_ids, *counter_sets):
                cards.setdefault(each, units[-1])
    return units
