"""The pieces that the terminal's tables are made of. Cluster text enters only as `Text`."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from exporter.core.model.printable import printable
from exporter.views.formatting import assumption

Cell = str | int | Text
Parts = Iterator[RenderableType]
_UNBOUNDED_WIDTH = 1000


def render(parts: Parts) -> str:
    """In a pipe lines do not wrap, unless COLUMNS asks for it, so that grep sees whole rows."""
    wraps = sys.stdout.isatty() or "COLUMNS" in os.environ
    console = Console(markup=False, highlight=False, width=None if wraps else _UNBOUNDED_WIDTH)
    with console.capture() as captured:
        for place, part in enumerate(parts):
            if place:
                console.line()
            console.print(part)
    return "".join(f"{row.rstrip()}\n" for row in captured.get().splitlines())


def styled(value: Cell, style: str = "") -> Text:
    return value if isinstance(value, Text) else Text(printable(str(value)), style)


def lines(values: Iterable[Cell], style: str = "") -> Text:
    return Text("\n").join(styled(value, style) for value in values)


def table(headers: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Table:
    """A header that starts with `>` is a column of figures: right-aligned and never wrapped."""
    grid = Table(box=None, pad_edge=False, header_style="bold")
    for header in headers:
        if header.startswith(">"):
            grid.add_column(styled(header[1:]), justify="right", no_wrap=True, overflow="fold")
        else:
            grid.add_column(styled(header), overflow="fold")
    for row in rows:
        grid.add_row(*map(styled, row))
    return grid


def free_bar(used: float, width: int = 10) -> Text:
    """Filled as far as is free. Only none of it is empty, and only all of it is full."""
    share = 1 - used
    filled = round(share * width)
    if 0 < share < 1:
        filled = min(max(filled, 1), width - 1)
    full, empty = "█░" if (sys.stdout.encoding or "").lower().startswith("utf") else "#."
    colour = "red" if used >= 0.95 else "yellow" if used >= 0.8 else "green"
    return Text.assemble((full * filled, colour), (empty * (width - filled), "dim"))


def assumptions(assumes: Iterable[str]) -> Parts:
    if said := [f"It assumes that {assumption(each)}" for each in assumes]:
        yield lines(said, "dim")
