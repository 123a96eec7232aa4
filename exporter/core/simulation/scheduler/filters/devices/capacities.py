"""What one request takes of a device's capacities, by their request policies."""

from decimal import Decimal
from fractions import Fraction
from math import ceil

from exporter.core.model.devices import Capacity, DeviceType, Share
from exporter.core.model.quantity import EXACT


def share_of(device: DeviceType, asked: Share) -> Share | None:
    """None if the device could not give that much even while unused."""
    amounts = dict(asked)
    if not amounts.keys() <= {each.name for each in device.capacity}:
        return None
    share = []
    for each in device.capacity:
        amount = _rounded_up(each, amounts.get(each.name))
        if amount is None or amount > each.value:
            return None
        share.append((each.name, amount))
    return tuple(share)


def _rounded_up(capacity: Capacity, asked: Decimal | None) -> Decimal | None:
    if asked is None:
        return capacity.value if capacity.default is None else capacity.default
    if capacity.min is not None:
        amount = max(asked, capacity.min)
        if capacity.step:
            steps = ceil((Fraction(amount) - Fraction(capacity.min)) / Fraction(capacity.step))
            amount = EXACT.fma(capacity.step, steps, capacity.min)
        return amount if capacity.max is None or amount <= capacity.max else None
    if capacity.valid_values:
        return next((value for value in capacity.valid_values if value >= asked), None)
    return asked
