"""Reads the committed dashboards."""

import json
from string import Template

from deploy.render import ROOT

BOARDS = {p.stem: json.loads(p.read_text()) for p in sorted((ROOT / "dashboards").glob("*.json"))}


def panels(board):
    return [panel for panel in board["panels"] if panel["type"] != "row"]


def variables(board):
    return {variable["name"]: variable for variable in board["templating"]["list"]}


def filled(expression, **chosen):
    """As Grafana would send it, with these variables chosen."""
    defaults = {"cluster": "", "job": ".*", "pool": ".*", "node": ".*", "__rate_interval": "1m"}
    defaults |= {"kind": "card", "resource": "nvidia.com/gpu"}
    return Template(expression).substitute(defaults | chosen)


# These need no history. The Review's do, and are tested in test_review.py.
PANELS = {
    f"{name}: {panel['title']}": panel
    for name, board in BOARDS.items()
    for panel in panels(board)
    if name != "review"
}
REVIEW_PANELS = {panel["title"]: panel for panel in panels(BOARDS["review"])}
