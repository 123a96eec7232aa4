"""Kubernetes quantities as exact decimals."""

import re
from decimal import ROUND_UP, Context, Decimal, DivisionByZero, Inexact, InvalidOperation, Overflow
from fractions import Fraction
from functools import lru_cache
from math import ceil, floor

from exporter.core.model.errors import excerpt

MAX_LENGTH = 64
MAX_EXPONENT = 40

# Wide enough for any sum of quantities within the limits above, so a trap means a fault of ours.
EXACT = Context(prec=160, traps=[Inexact, InvalidOperation, DivisionByZero, Overflow])
_ROUND_UP = Context(prec=160, rounding=ROUND_UP)

ZERO = Decimal(0)
ONE = Decimal(1)
MIB = 1 << 20
_MILLI = Decimal("0.001")
_NANO = Decimal("1e-9")
_INT64_MAX = Decimal(2**63 - 1)

_POWER_OF_TEN = {"n": -9, "u": -6, "m": -3, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_POWER_OF_TWO = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
_GRAMMAR = re.compile(
    r"(?P<sign>[+-]?)(?P<whole>[0-9]*)(?:\.(?P<part>[0-9]*))?"
    r"(?:(?P<binary>[KMGTPE]i)|[eE](?P<exponent>[+-]?[0-9]+)|(?P<decimal>[numkMGTPE]))?"
)


class QuantityError(ValueError):
    """Text that is not a quantity, or is past the limits."""


def parse_quantity(text: str) -> Decimal:
    """The value that the API server gives this text."""
    if len(text) > MAX_LENGTH:
        raise QuantityError(f"{excerpt(text)} is longer than {MAX_LENGTH} characters")
    return _parse(text)


def parse_request(text: str, resource: str = "") -> Decimal:
    """A quantity that a person typed. The API server reads a bare suffix as 0: that is a slip."""
    value = parse_quantity(text)
    if not re.match(r"[+-]?\.?[0-9]", text.strip()):
        raise QuantityError(f"{excerpt(text)} has no number")
    if value < 0:
        raise QuantityError(f"{excerpt(text)} is negative")
    if is_extended(resource) and value != value.to_integral_value():
        raise QuantityError(f"{excerpt(text)} is not a whole number, as {resource} must be")
    return value


def is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


@lru_cache(maxsize=4096)
def _parse(text: str) -> Decimal:
    match = _GRAMMAR.fullmatch(text.strip())
    if match is None or match[0] in ("", "Pi", "Ei"):
        raise QuantityError(f"{excerpt(text)} is not a quantity such as 2, 500m or 16Gi")
    value = Decimal(f"{match['whole'] or 0}.{match['part'] or 0}")
    if match["binary"]:
        value = min(EXACT.multiply(value, 1 << _POWER_OF_TWO[match["binary"]]), _INT64_MAX)
    elif value:
        exponent = int(match["exponent"] or _POWER_OF_TEN.get(match["decimal"], 0))
        magnitude = value.adjusted() + exponent
        if magnitude >= MAX_EXPONENT:
            raise QuantityError(f"{excerpt(text)} is too large: the limit is 1e{MAX_EXPONENT}")
        value = _NANO if magnitude < -9 else value.scaleb(exponent, EXACT)
    value = _round_up(value, _NANO)
    return value.copy_negate() if match["sign"] == "-" and value else value


def _round_up(value: Decimal, step: Decimal) -> Decimal:
    return value.quantize(step, context=_ROUND_UP)


def as_stored(value: Decimal) -> Decimal:
    """One value of a resource list, as the API server rounds it."""
    return _round_up(value, _MILLI)


@lru_cache(maxsize=4096)  # so that like nodes share their figures
def as_scheduled(resource: str, value: Decimal) -> Decimal:
    """A pod's total or a node's figure, as the scheduler rounds it."""
    return _round_up(value, _MILLI if resource == "cpu" else ONE)


def from_fraction(value: Fraction, *, up: bool) -> Decimal:
    """A share of a card, to nine places: a third has no exact decimal."""
    return EXACT.multiply((ceil if up else floor)(value * 10**9), _NANO)


def plain(value: Decimal | int) -> str:
    """Exact digits, with no exponent and no trailing zeros."""
    return format(EXACT.normalize(value), "f")


def unit_of(resource: str) -> str:
    if resource == "cpu":
        return "core"
    if resource in ("memory", "storage", "ephemeral-storage") or resource.startswith("hugepages-"):
        return "byte"
    return "integer"
