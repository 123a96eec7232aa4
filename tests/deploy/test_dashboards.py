"""What Grafana would need of the dashboards. Their queries run in test_queries.py."""

import json
import re

import pytest

from tests.deploy.boards import BOARDS, panels, variables

DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
BUILT_IN = {"__rate_interval", "__value", "__url_time_range", "__range", "__range_s"}


@pytest.fixture(params=BOARDS)
def board(request):
    return BOARDS[request.param]


def test_each_panel_is_described_and_follows_the_variables(board):
    for panel in panels(board):
        assert panel["title"] and panel["description"] and panel["fieldConfig"]["defaults"]["unit"]
        assert panel["datasource"] == DATASOURCE
        assert len({target["refId"] for target in panel["targets"]}) == len(panel["targets"]) > 0
        for target in panel["targets"]:
            assert target["instant"] == (panel["type"] != "timeseries") != target["range"]
            pattern = r"(?:kube_inventory|process)_\w+(:\w+)?(\{.*?\})?"
            selectors = re.findall(pattern, target["expr"])
            assert selectors
            for is_recorded, matchers in selectors:
                assert 'cluster="$cluster"' in matchers
                assert is_recorded or 'job=~"$job"' in matchers


def test_variables_are_defined_and_used(board):
    used = set(re.findall(r"\$\{?([a-z_]+)", json.dumps(board["panels"]))) - BUILT_IN
    assert used == set(variables(board))


def test_panels_fill_the_grid_without_overlap(board):
    assert len({panel["id"] for panel in board["panels"]}) == len(board["panels"])
    cells = [
        (x, y)
        for box in (panel["gridPos"] for panel in board["panels"])
        for x in range(box["x"], box["x"] + box["w"])
        for y in range(box["y"], box["y"] + box["h"])
    ]
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(len(cells) // 24)]


def test_the_first_panel_says_whether_figures_are_fresh(board):
    assert "kube_inventory_stale" in panels(board)[0]["targets"][0]["expr"]
    assert panels(board)[0]["fieldConfig"]["defaults"]["noValue"] == "Down"


def test_links_lead_to_the_other_dashboards(board):
    [link] = board["links"]
    assert link["keepTime"] and link["includeVars"]
    assert all(other["tags"] == link["tags"] for other in BOARDS.values())
    uids = {other["uid"] for other in BOARDS.values()}
    assert len(uids) == len(BOARDS)
    assert set(re.findall(r'"/d/([\w-]+)', json.dumps(board))) <= uids
