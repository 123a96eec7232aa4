"""What `show pools` prints."""

from rich.text import Text

from exporter.core.pools.groups import PoolState
from exporter.queries.pools import PoolResource, PoolRow, Pools
from exporter.views import pools_text
from exporter.views.formatting import human
from exporter.views.terminal.widgets import Cell, Parts, free_bar, lines, styled, table

_CALM = (PoolState.CAN_GROW, PoolState.STATIC)


def pools(answer: Pools, wide: bool = False) -> Parts:
    if answer.pools:
        headers = ["POOL", "STATE", ">NODES", ">ARRIVING", "LEFT OF ITS LIMITS", "MAY ADD GPUS"]
        headers += ["AUTOSCALER", "NEW NODES"] * wide
        yield table(headers, (_cells(row)[: len(headers)] for row in answer.pools))
    else:
        yield styled(pools_text.NO_POOLS)
    notes = [f"{row.pool}: {note}" for row in answer.pools for note in pools_text.notes(row)]
    notes += [f"Not read: {', '.join(answer.unread)}"] * bool(answer.unread)
    if notes:
        yield lines(notes, "yellow")


def _limit(name: str, line: PoolResource) -> Text:
    over = f" ({human(line.clamped, name)} over)" * bool(line.clamped)
    left = f" {human(line.available, name)} of {human(line.limit, name)} {name}{over}"
    return Text.assemble(free_bar(line.used, 5), styled(left))


def _cells(row: PoolRow) -> list[Cell]:
    return [
        row.pool,
        styled(row.state, "" if row.state in _CALM else "yellow"),
        row.nodes,
        row.arriving_nodes,
        lines([_limit(*each) for each in row.limited.items()] or ["no limit"]),
        lines([*map(pools_text.gpus, row.scalable_gpus)] or ["-" if row.sizes else "?"]),
        row.autoscaler,
        lines([*map(pools_text.size, row.sizes)] or ["unknown"]),
    ]
