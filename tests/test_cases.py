"""Small clusters with known answers, in tests/cases.

A file's `# config {...}` line is its config. `# expect NAME{labels} VALUE` says that the series
with those labels add up to VALUE, or with `absent`, that there are none.
"""

import re
from pathlib import Path

import pytest

from tests.support.exporter import metrics

CASES = sorted(Path(__file__).with_name("cases").glob("*.yaml"))


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_case(case, tmp_path):
    text = case.read_text()
    config = tmp_path / "config.json"
    config.write_text("".join(re.findall(r"^# config (.*)", text, re.MULTILINE)) or "{}")
    found = metrics("--from", case, "--config", config)

    expectations = re.findall(r"^# expect (\w+)(\{.*\})? (\S+)$", text, re.MULTILINE)
    assert len(expectations) == text.count("# expect") > 0
    for name, labels, value in expectations:
        total = found.value(name, **dict(re.findall(r'(\w+)="([^"]*)"', labels)))
        assert total == (None if value == "absent" else float(value)), name + labels
