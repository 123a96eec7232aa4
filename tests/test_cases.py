"""Small clusters with known answers, in tests/cases.

A file's `# config {...}` line is its config. `# expect NAME{labels} VALUE` says that the series
with those labels add up to VALUE, or with `absent`, that there are none. A snapshot of it must
give the same figures.
"""

import re
from pathlib import Path

import pytest

from exporter.core.inventory.inventory import Inventory
from exporter.sources.files.config import load_config
from exporter.sources.files.dumps import read_files
from exporter.sources.files.snapshot import Snapshot
from exporter.sources.store import InventoryStore
from exporter.views.metrics.exposition import Exposition
from tests.support.exporter import Metrics

CASES = sorted(Path(__file__).with_name("cases").glob("*.yaml"))


def figures(path, config):
    inventory = Inventory(load_config(config))
    health = read_files([str(path)], InventoryStore(inventory), lambda notice: None)
    return Metrics(Exposition().render(inventory.report(), health).decode())


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_case(case, tmp_path):
    text = case.read_text()
    config = tmp_path / "config.json"
    config.write_text("".join(re.findall(r"^# config (.*)", text, re.MULTILINE)) or "{}")
    found = figures(case, config)

    expectations = re.findall(r"^# expect (\w+)(\{.*\})? (\S+)$", text, re.MULTILINE)
    assert len(expectations) == text.count("# expect") > 0
    for name, labels, value in expectations:
        total = found.value(name, **dict(re.findall(r'(\w+)="([^"]*)"', labels)))
        assert total == (None if value == "absent" else float(value)), name + labels

    snapshot, saved = Snapshot(), tmp_path / "snapshot.json"
    health = read_files([str(case)], snapshot, lambda notice: None)
    with saved.open("wb") as out:
        snapshot.write(out, health)
    assert figures(saved, config).inventory() == found.inventory()
