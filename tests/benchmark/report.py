"""Measured figures, and the Markdown table that sets them beside their goals."""

import os
import platform
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

import psutil

MB = 1e6
_UNITS = {"MB": MB, "ms": 1e-3, "µs": 1e-6}


@dataclass(frozen=True)
class Figure:
    label: str
    unit: str
    value: float
    baseline: float | None = None
    goal: str = ""
    growth_goal: str = ""  # for a larger cluster's value over the smallest one's

    def __str__(self) -> str:
        cells = [_written(self.value, self.unit), "", ""]
        if self.baseline is not None:
            ratio = self.value / self.baseline
            cells[1:] = _written(self.baseline, self.unit), _written(ratio, "x")
        return _row(self.label, *cells, self.goal)


def medians(label: str, unit: str, samples: Sequence[Sequence[float]], **goals: str) -> Figure:
    """From this checkout's seconds, bytes or ratios, and then the baseline's if there is one."""
    return Figure(label, unit, *map(median, samples), **goals)


def _written(value: float, unit: str) -> str:
    if unit == "share":
        return f"1/{1 / value:,.1f}"
    value /= _UNITS.get(unit, 1)
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def _row(*cells: str) -> str:
    return f"| {' | '.join(cell.strip() for cell in cells)} |"


def heading(title: str, baseline: str | None) -> str:
    titles = title, "this checkout", baseline or "no baseline", "ratio", "goal"
    return f"\n{_row(*titles)}\n{_row(*['---'] * 5)}"


def growth(smallest: Sequence[Figure], larger: Sequence[Figure]) -> Iterator[Figure]:
    first = {figure.label: figure for figure in smallest}
    for figure in larger:
        if figure.growth_goal and (base := first.get(figure.label)):
            label = f"{figure.label}, against the smallest cluster"
            baseline = figure.baseline and figure.baseline / base.baseline
            yield Figure(label, "x", figure.value / base.value, baseline, figure.growth_goal)


def machine() -> str:
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{os.cpu_count()} cores ({platform.machine()}), {memory:.0f} GiB, "
        f"Python {platform.python_version()}, load {os.getloadavg()[0]:.1f} at the start"
    )
