"""What `show holders` prints."""

import time

from exporter.core.model.quantity import plain
from exporter.queries.holders import HolderRow, Holders
from exporter.views import formatting, holders_text
from exporter.views.drain_text import price
from exporter.views.terminal.widgets import Cell, Parts, assumptions, lines, styled, table


def holders(answer: Holders) -> Parts:
    rows, now = answer.holders, time.time()
    if rows:
        columns = [_cells(row, answer.by, now) for row in rows]
        headers = [name for name in columns[0] if any(each[name] != "-" for each in columns)]
        yield table(headers, ([each[name] for name in headers] for each in columns))
    else:
        yield styled(
            "No holder matches." if any(t.held for t in answer.types) else "No GPU is held."
        )
    if types := answer.types:
        yield table(
            ["TYPE", "KIND", ">HELD IN ALL", "IN THE LEDGER"],
            ([row.sku, row.kind, plain(row.held), holders_text.balance(row)] for row in types),
        )
    if legend := holders_text.legend(answer.types):
        yield lines(legend, "dim")
    if answer.unmodelled:
        yield styled(
            f"Holders may be missing or misnamed: {', '.join(answer.unmodelled)}", "yellow"
        )
    yield from assumptions(answer.assumes)


def _cells(row: HolderRow, by: str, now: float) -> dict[str, Cell]:
    """A column that has only dashes is left out."""
    return {
        by.upper(): row.holder or holders_text.NO_LABEL,
        "TYPE": row.sku,
        "KIND": row.kind,
        ">GPUS": plain(row.gpus),
        ">TERMINATING": plain(row.terminating) if row.terminating else "-",
        ">AN HOUR": price(row.hourly_price),
        ">AGE": formatting.age(now - row.created) if row.created else "-",
        **({"NODE": row.node or "-"} if by == "pod" else {">PODS": row.pods}),
    }
