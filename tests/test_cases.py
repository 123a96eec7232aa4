"""Small clusters with known answers, in the format of tests/support/cases.py.

A snapshot of each must give the same answers. CASES=PATH runs another folder, or one file.
"""

import json
import os
import re
from pathlib import Path

import pytest

from tests.support.cases import ABSENT, Case, invoke, values_at
from tests.support.exporter import Metrics

ROOT = Path(os.environ.get("CASES") or Path(__file__).with_name("cases"))
CASES = [ROOT] if ROOT.is_file() else sorted(ROOT.rglob("*.yaml"))
ABSENT_KINDS = re.compile(r"not in the input: [\w.]+(, [\w.]+)*")  # would name any kind
assert CASES, f"no case in {ROOT}"


def check_metrics(run, ask, cluster, snapshot):
    assert not (run.names or run.omits), "metrics have neither JSON nor a table"
    found = Metrics(ask(cluster)[1])
    for series, allowed in run.expect:
        name, _, labels = series.partition("{")
        total = found.value(name, **dict(re.findall(r'(\w+)="([^"]*)"', labels)))
        assert total in [None if each == ABSENT else float(each) for each in allowed.split("|")], (
            series
        )
    assert Metrics(ask(snapshot)[1]).inventory() == found.inventory(), "the snapshot differs"


def check_answer(run, ask, cluster, snapshot):
    code, text = ask(cluster, "-o", "json")
    answer = json.loads(text)
    for path, allowed in run.expect:
        found = set(values_at(answer | {"exit": code}, path))
        assert found <= set(allowed.split("|")), f"{' '.join(run.args)}: {path}\n{text}"
    table_code, table = ask(cluster)
    assert table_code == code
    for view in (ABSENT_KINDS.sub("", " ".join(each.split())) for each in (text, table)):
        assert not [each for each in run.names if each.casefold() not in view.casefold()], view
        assert not [each for each in run.omits if each.casefold() in view.casefold()], view
    saved_code, saved = ask(snapshot, "-o", "json")
    assert (saved_code, json.loads(saved)) == (code, answer), "the snapshot differs"


@pytest.mark.parametrize(
    "path", CASES, ids=lambda path: str(path.relative_to(ROOT)).removesuffix(".yaml")
)
def test_case(path, tmp_path):
    case = Case(path.read_text())
    cluster, config, snapshot = (tmp_path / name for name in ("a.yaml", "config.yaml", "b.json"))
    cluster.write_text(case.cluster + "\n")
    config.write_text(case.config)
    snapshot.write_text(invoke("snapshot", "--from", cluster, "--config", config)[1])

    assert case.runs
    for run in case.runs:
        assert run.expect or run.names or run.omits

        def ask(source, *more, args=run.args):
            return invoke(*args, "--from", source, "--config", config, *more, stdin=case.manifest)

        (check_metrics if run.args[0] == "metrics" else check_answer)(run, ask, cluster, snapshot)
