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


PANELS = {f"{name}: {p['title']}": p for name, board in BOARDS.items() for p in panels(board)}
