"""The kinds of parameter that a question may declare."""

from typing import Annotated, Literal

import pytest

from exporter.core.model.errors import InputError
from exporter.queries.parameters import (
    Flag,
    Parameters,
    Positive,
    declared,
    merged,
    parse,
    parse_form,
)


class Roll(Parameters, frozen=True):
    pools: Annotated[tuple[str, ...], Flag("Pools.")] = ()
    max_surge: Annotated[Positive | None, Flag("Extra nodes.")] = None
    force: bool = False
    reason: Literal["quota", "never"] | None = None


class Other(Parameters, frozen=True):
    reason: Literal["gated"] | None = None


def test_each_kind_is_told_from_its_type():
    assert [
        (each.name, each.repeated, each.minimum, each.is_switch, each.choices, each.flag.help)
        for each in declared(Roll)
    ] == [
        ("pools", True, None, False, [], "Pools."),
        ("max-surge", False, 1, False, [], "Extra nodes."),
        ("force", False, None, True, [], ""),
        ("reason", False, None, False, ["quota", "never"], ""),
    ]


def test_a_form_is_read_by_those_types():
    form = {"pools": "a=b,c=d; e;", "max-surge": " 2", "force": "true", "reason": "", "utm": "x"}
    assert parse_form(Roll, form) == Roll(("a=b,c=d", "e"), 2, True)
    with pytest.raises(InputError, match="max-surge"):
        parse_form(Roll, {"max-surge": "0"})


def test_two_topics_may_give_one_flag_different_choices():
    assert parse(merged([Roll, Other]), {"reason": "gated"}).reason == "gated"
    with pytest.raises(InputError, match="reason"):
        parse(Roll, {"reason": "gated"})
