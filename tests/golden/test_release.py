"""What the last release gave its users is still given. Additions pass; removals and changes fail.

These tests guard against change. They do not show that a value is right.
"""

import re

import pytest

from tests.golden import observe
from tests.golden.compare import losses
from tests.support.exporter import ROOT

_OF_A_SERVER = re.compile(r"process_|python_|kube_inventory_(config_last_reload|log_lines)")


def assert_kept(name, given):
    assert list(losses(observe.expected(name), given)) == []


def assert_series_kept(exposition):
    promised = observe.expected("metrics")
    promised = {name: family for name, family in promised.items() if not _OF_A_SERVER.match(name)}
    assert list(losses(promised, observe.series(exposition))) == []


@pytest.mark.parametrize("by_variables", [False, True], ids=["flags", "variables"])
def test_json_and_exit_codes(by_variables):
    assert_kept("commands", observe.commands(ROOT, by_variables))


def test_flags():
    assert_kept("flags", observe.flags(ROOT))


def test_routes_and_served_metrics():
    routes, exposition = observe.served(ROOT)
    assert_kept("routes", routes)
    assert_kept("metrics", observe.series(exposition))


def test_snapshots_of_the_release_and_of_today_print_the_same_metrics(tmp_path):
    today = tmp_path / "snapshot.json"
    today.write_text(observe.snapshot(ROOT))
    for path in (observe.EXPECTED / "snapshot.json", today):
        assert_series_kept(observe.printed(ROOT, f"--from={path} --config=config.yaml"))


def test_chart_values():
    assert_kept("chart-values", observe.chart_values(ROOT))


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ({"rows": [{"pods": 1, "new": 2}], "new": 3}, []),
        ({}, ["/rows is gone"]),
        ({"rows": [{}]}, ["/rows/0/pods is gone"]),
        ({"rows": []}, ["/rows was [{'pods': 1}], and is []"]),
        ({"rows": [{"pods": 2}]}, ["/rows/0/pods was 1, and is 2"]),
        ({"rows": [{"pods": True}]}, ["/rows/0/pods was 1, and is True"]),
    ],
)
def test_only_additions_pass_the_comparison(given, found):
    assert list(losses({"rows": [{"pods": 1}]}, given)) == found


def test_a_removed_series_or_label_fails_the_comparison():
    promised = observe.series('free{node="a"} 1\nfree{node="b"} 2\n')
    for changed in ('free{node="a"} 1\n', 'free{node="a"} 1\nfree 2\n'):
        assert list(losses(promised, observe.series(changed))) == ["/free/node=b is gone"]
