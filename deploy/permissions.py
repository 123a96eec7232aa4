"""The chart's permissions, their switches and the docs' lists of kinds, from the watched kinds."""

import re
import textwrap
from itertools import groupby
from pathlib import Path

import yaml

from exporter.sources.kinds import KINDS, SourceKind

ROOT = Path(__file__).resolve().parents[1]
CHART = ROOT / "deploy" / "chart"
HEADER = "# Generated from exporter/sources/kinds by `python -m deploy.render`. Change it there.\n"


def permission_files() -> dict[Path, str]:
    optional = [source for source in KINDS.values() if not source.kind.required]
    switches = list(dict.fromkeys(map(_switch, optional)))
    rules = yaml.safe_dump(
        list(map(permission, optional)), sort_keys=False, default_flow_style=None
    )
    return {
        CHART / "kinds.yaml": HEADER + rules,
        **_with_lines(
            CHART / "values.yaml",
            r"(  optionalKinds:\n)(?:    .*\n)*",
            "".join(f"    {name}: true\n" for name in switches),
        ),
        **_with_lines(
            CHART / "values.schema.json",
            r'("optionalKinds": [^}]*?"properties": {\n)(?: {12}.*\n)*',
            ",\n".join(f'{"":12}"{name}": {{"type": "boolean"}}' for name in switches) + "\n",
        ),
        **_with_lines(
            ROOT / "docs" / "deploy.md",
            r"(\| kind \| gives \|\n\|---\|---\|\n)(?:\|.*\n)*",
            _table(),
        ),
        **_with_lines(
            ROOT / "docs" / "files.md", r"(with kubectl alone:\n\n```sh\n)(?:[^`].*\n)*", _dump()
        ),
    }


def _switch(source: SourceKind) -> str:
    return source.switch or source.kind.value


def permission(source: SourceKind) -> dict[str, object]:
    rule = {"apiGroups": [source.group], "resources": [source.resource]}
    if source.only:
        rule["resourceNames"] = [source.only[1]]
    rule["verbs"] = ["list", "watch"]
    place = {"namespace": source.only[0]} if source.only else {}
    return {"kind": source.kind.value, "switch": _switch(source), **place, "rule": rule}


def _table() -> str:
    rows = ""
    for (gives, switch), sources in groupby(KINDS.values(), lambda each: (each.gives, each.switch)):
        names = ", ".join(f"`{source.kind}`" for source in sources)
        rows += f"| {names}{f' (switch: `{switch}`)' if switch else ''} | {gives} |\n"
    return rows


def _dump() -> str:
    """kubectl fails on a kind that is not installed, so the list is cut down to those that are."""
    sources = KINDS.values()
    names = (f"{each.resource}.{each.group}".rstrip(".") for each in sources if not each.only)
    rows = textwrap.wrap(" ".join(names), 96, break_on_hyphens=False)
    commands = [
        """kinds=$(kubectl api-resources -o name | grep -xF "$(printf '%s\\n' \\""",
        *(f"  {row} \\" for row in rows),
        ')" | paste -sd, -) && {',
        '  kubectl get "$kinds" -A -o json',
        *(
            f"  kubectl get {each.resource} -n {' '.join(each.only)} --ignore-not-found -o json"
            for each in sources
            if each.only
        ),
        "} > cluster.json",
    ]
    return "\n".join(commands) + "\n"


def _with_lines(path: Path, pattern: str, lines: str) -> dict[Path, str]:
    """The file, with `lines` in place of what the pattern matches after its one group."""
    before, opening, after = re.split(pattern, path.read_text())
    return {path: before + opening + lines + after}
