"""Tables and text for the command line."""

from collections.abc import Callable
from functools import partial
from typing import Any

from exporter.queries.answer import Answer
from exporter.queries.check import ReleaseCheck
from exporter.queries.classes import Classes
from exporter.queries.drains import Drains
from exporter.queries.explain_node import NodeExplanation
from exporter.queries.explain_pod import PodExplanation
from exporter.queries.explain_workload import WorkloadExplanation
from exporter.queries.fit import Fit
from exporter.queries.gpus import Gpus
from exporter.queries.holders import Holders
from exporter.queries.losses import Losses
from exporter.queries.namespaces import Namespaces
from exporter.queries.nodes import Nodes
from exporter.queries.overview import Overview
from exporter.queries.pending import Pending
from exporter.queries.pools import Pools
from exporter.queries.queues import Queues
from exporter.queries.resources_block import ResourcesBlock
from exporter.queries.shapes import SelectedShape, Shapes
from exporter.queries.spare import Spare
from exporter.queries.storage import Storage
from exporter.views.terminal import (
    check,
    drains,
    explain_node,
    fit,
    holders,
    namespaces,
    pending,
    pools,
    queues,
    resources_block,
    tables,
)
from exporter.views.terminal.widgets import Parts, render

_DRAW: dict[type[Answer], Callable[[Any], Parts | str]] = {
    Overview: tables.overview,
    Nodes: tables.nodes,
    Gpus: tables.gpus,
    Holders: holders.holders,
    Shapes: tables.shapes,
    SelectedShape: tables.selected_shape,
    Pools: pools.pools,
    Classes: tables.classes,
    Storage: tables.storage,
    Namespaces: namespaces.namespaces,
    NodeExplanation: explain_node.explain_node,
    ResourcesBlock: resources_block.resources_block,
    Fit: fit.fit,
    ReleaseCheck: check.check,
    Losses: check.losses,
    Drains: drains.drains,
    Spare: drains.spare,
    Pending: pending.pending,
    PodExplanation: pending.explain_pod,
    Queues: queues.queues,
    WorkloadExplanation: queues.explain_workload,
}
_DRAW_WIDE: dict[type[Answer], Callable[[Any], Parts]] = {
    Nodes: partial(tables.nodes, wide=True),
    Pools: partial(pools.pools, wide=True),
    Queues: partial(queues.queues, wide=True),
    Losses: partial(check.losses, wide=True),
}


def drawn(answer: Answer, wide: bool = False) -> str:
    draw = (wide and _DRAW_WIDE.get(type(answer))) or _DRAW[type(answer)]
    parts = draw(answer)
    return parts if isinstance(parts, str) else render(parts)
