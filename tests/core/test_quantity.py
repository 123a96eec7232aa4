"""Expected values follow apimachinery's grammar."""

from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exporter.core.model.quantity import QuantityError, parse_quantity

NANO = Fraction(1, 10**9)


@pytest.mark.parametrize(
    ("text", "value"),
    {
        "1n": NANO,
        "1u": Fraction(1, 10**6),
        "100m": Fraction(1, 10),
        "1k": 1000,
        "1M": 10**6,
        "1E": 10**18,
        "1e3": 1000,
        "1E3": 1000,
        "1e+3": 1000,
        "1e-3": Fraction(1, 1000),
        "1.5e2": 150,
        "1Ki": 1024,
        "1Ei": 2**60,
        "1.5Gi": 3 * 2**29,
        "0.1Ki": Fraction(1024, 10),
        " 1Gi ": 2**30,
        "+1": 1,
        "-1": -1,
        "-0": 0,
        "007": 7,
        ".5": Fraction(1, 2),
        "5.": 5,
        "5.Ki": 5120,
        "0.1n": NANO,
        "1e-10": NANO,
        "1e-999999999": NANO,
        "-0.1n": -NANO,
        "1.0000000001": 1 + NANO,
        "8Ei": 2**63 - 1,
        "-100Ei": 1 - 2**63,
        "10E": 10**19,
        "1e30": 10**30,
        "9223372036854775808": 2**63,
        "0e999999999": 0,
        **dict.fromkeys([".", "+", "-", "m", "Ki", "Ti", "E", "e3"], 0),
    }.items(),
)
def test_value(text, value):
    assert Fraction(parse_quantity(text)) == value


@pytest.mark.parametrize(
    "text",
    [
        *["1K", "1ki", "1mi", "1KiB", "1e", "1e1.5", "1e3k", "1Ki3", "1 Gi", "", " ", "1_000"],
        *["0x10", "1,5", "1.2.3", "--1", "NaN", "Inf", "\u0663", "Pi", "Ei"],
        *["1e40", "1e999999999", "1" * 65],
    ],
)
def test_refused(text):
    with pytest.raises(QuantityError):
        parse_quantity(text)


SCALES = {
    "": 1,
    "m": Fraction(1, 1000),
    "k": 10**3,
    "G": 10**9,
    "Ki": 2**10,
    "Gi": 2**30,
    "e2": 100,
}


@given(st.decimals(0, 10**9, places=6), st.sampled_from(sorted(SCALES)))
def test_no_digit_is_lost(number: Decimal, suffix):
    assert Fraction(parse_quantity(f"{number:f}{suffix}")) == Fraction(number) * SCALES[suffix]
