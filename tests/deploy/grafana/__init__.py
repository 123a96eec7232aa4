"""Grafana's own data library, in Chromium. It is fetched from npm into the user's cache.

After a change to package.json, run `npm install --package-lock-only` here.
"""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.support.programs import cached, program

HERE = Path(__file__).parent
LOCK = HERE / "package-lock.json"


class Cell(NamedTuple):
    text: str
    colour: str | None  # by Grafana's name


class Table(NamedTuple):
    columns: list[str]
    links: list[str]  # the columns that link somewhere
    rows: list[dict[str, Cell]]

    def texts(self):
        return [[cell.text for cell in row.values()] for row in self.rows]

    def row(self, *first):
        [found] = [
            row
            for row, texts in zip(self.rows, self.texts(), strict=True)
            if tuple(texts[: len(first)]) == first
        ]
        return found


class Grafana:
    def __init__(self, browser, folder):
        library = cached(f"grafana-{hashlib.sha256(LOCK.read_bytes()).hexdigest()[:12]}", _bundle)
        scripts = (library / "grafana.js", HERE / "show.js")
        page = folder / "grafana.html"
        page.write_text(
            '<meta charset="utf-8">'
            + "".join(f'<script src="{each.as_uri()}"></script>' for each in scripts)
        )
        browser.get(page.as_uri())
        self._browser = browser
        names = ["text", "red", "dark-red", "orange", "yellow", "green", "blue", "light-blue"]
        codes = browser.execute_script("return arguments[0].map(colour)", names)
        self._colours = dict(zip(codes, names, strict=True))

    def show(self, panel, replies):
        """A Table, or for any other panel a Cell for each figure or line, by its name."""
        shown = self._browser.execute_script("return show(...arguments)", panel, replies)
        if panel["type"] != "table":
            assert len({each["name"] for each in shown}) == len(shown), "two have the same name"
            return {each["name"]: self._cell(each) for each in shown}
        [table] = shown  # with several, a person would get a menu to choose from
        columns = table["columns"]
        rows = [dict(zip(columns, map(self._cell, row), strict=True)) for row in table["rows"]]
        return Table(columns, table["links"], rows)

    def _cell(self, shown):
        code = shown["colour"]
        return Cell(shown["text"], code and self._colours.get(code, code))


def _bundle(folder):
    npm = program("npm")
    env = os.environ | {"PATH": f"{npm.parent}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as work:
        for name in ("package.json", LOCK.name):
            shutil.copy(HERE / name, work)
        Path(work, "entry.js").write_text('export * from "@grafana/data";')
        options = ["--bundle", "--global-name=grafana", f"--outfile={folder}/grafana.js"]
        for command in (
            [npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund"],
            ["node_modules/.bin/esbuild", "entry.js", "--define:process.env={}", *options],
        ):
            done = subprocess.run(command, cwd=work, env=env, capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
