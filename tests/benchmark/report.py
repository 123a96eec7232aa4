"""Measured figures, and the Markdown table that sets them beside their goals."""

import os
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import psutil

MB = 1e6


@dataclass(frozen=True)
class Figure:
    label: str
    value: float
    unit: str
    goal: str = ""
    growth_goal: str = ""  # for the largest run's value over the smallest run's

    def __str__(self) -> str:
        if self.unit == "share":
            return f"1/{1 / self.value:.1f}"
        digits = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        return f"{digits} {self.unit}".strip()


def machine() -> str:
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{os.cpu_count()} cores ({platform.machine()}), {memory:.0f} GiB, "
        f"Python {platform.python_version()}, load {os.getloadavg()[0]:.1f} at the start"
    )


def table(runs: Mapping[str, Sequence[Figure]]) -> str:
    """One column per run, smallest first. Every run holds the same figures in the same order."""
    rows = [["", *runs, "goal"], ["---"] * (len(runs) + 2)]
    for figures in zip(*runs.values(), strict=True):
        first, last = figures[0], figures[-1]
        rows.append([first.label, *map(str, figures), first.goal])
        if first.growth_goal and len(figures) > 1:
            growth = [f"{figure.value / first.value:.2f} x" for figure in figures[1:]]
            rows.append([f"{last.label}, against the first run", "", *growth, first.growth_goal])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
