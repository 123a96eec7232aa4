"""Writes the table of what is not modelled into docs/unmodelled.md."""

import re

from exporter.core.model.unmodelled import Unmodelled
from tests.support.exporter import ROOT

PAGE = ROOT / "docs" / "unmodelled.md"


def with_table(page):
    rows = "".join(f"| `{cause}` | {cause.meaning} |\n" for cause in Unmodelled)
    before, after = re.split(r"(?<=\| cause \| meaning \|\n\|---\|---\|\n)(?:\|.*\n)*", page)
    return before + rows + after


if __name__ == "__main__":
    PAGE.write_text(with_table(PAGE.read_text()))
