"""Why msgspec has an upper bound: its errors have no fields, so two readers go by their text.

`json_stream.py` learns from it where a value ends, and `schema.py` which key is at fault. msgspec
does not promise that text. Raise the bound once these pass with the new version.
"""

import tomllib
from typing import Annotated, Literal

import msgspec
import pytest
from packaging.requirements import Requirement

from tests.support.exporter import ROOT


class Entry(msgspec.Struct, forbid_unknown_fields=True):
    name: Annotated[str, msgspec.Meta(min_length=1)]
    mode: Literal["a"] = "a"


def test_only_the_minor_version_that_is_tested_can_be_installed():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    [wanted] = [
        each for each in map(Requirement, project["dependencies"]) if each.name == "msgspec"
    ]
    major, minor = map(int, msgspec.__version__.split(".")[:2])
    assert msgspec.__version__ in wanted.specifier
    assert f"{major}.{minor + 1}" not in wanted.specifier


def test_the_end_of_a_value_is_one_before_the_byte_that_the_error_names():
    first = b'{"a": [1]} '
    with pytest.raises(msgspec.DecodeError) as caught:
        msgspec.json.decode(first + b"{}", type=msgspec.Raw)
    assert str(caught.value) == f"JSON is malformed: trailing characters (byte {len(first) + 1})"


@pytest.mark.parametrize(
    ("entry", "text"),
    [
        ({}, "Object missing required field `name` - at `$[0]`"),
        ({"name": "n", "x": 1}, "Object contains unknown field `x` - at `$[0]`"),
        ({"name": ""}, "Expected `str` of length >= 1 - at `$[0].name`"),
        ({"name": []}, "Expected `str`, got `array` - at `$[0].name`"),
        ({"name": "n", "mode": "b"}, "Invalid enum value 'b' - at `$[0].mode`"),
    ],
)
def test_a_validation_error_names_its_cause_and_place(entry, text):
    with pytest.raises(msgspec.ValidationError) as caught:
        msgspec.convert([entry], list[Entry])
    assert str(caught.value) == text
