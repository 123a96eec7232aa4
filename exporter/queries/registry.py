"""Every question. Each has a route in the API, and each topic is also a `show TOPIC`."""

from typing import Any

from exporter.queries.check import CHECK
from exporter.queries.classes import CLASSES
from exporter.queries.drains import DRAINS
from exporter.queries.explain_node import NODE
from exporter.queries.explain_pod import POD
from exporter.queries.explain_workload import WORKLOAD
from exporter.queries.fit import FIT, FIT_PROFILE
from exporter.queries.gpus import GPUS
from exporter.queries.holders import HOLDERS
from exporter.queries.losses import LOSSES
from exporter.queries.namespaces import NAMESPACES
from exporter.queries.nodes import NODES
from exporter.queries.overview import OVERVIEW
from exporter.queries.pending import PENDING
from exporter.queries.pools import POOLS
from exporter.queries.question import Question
from exporter.queries.queues import QUEUES
from exporter.queries.resources_block import REQUEST
from exporter.queries.shapes import SHAPE, SHAPES
from exporter.queries.spare import SPARE
from exporter.queries.storage import STORAGE

TOPICS: list[Question[Any, Any]] = [
    NODES,
    GPUS,
    HOLDERS,
    SHAPES,
    POOLS,
    CLASSES,
    STORAGE,
    PENDING,
    QUEUES,
    LOSSES,
    DRAINS,
    SPARE,
    NAMESPACES,
]
QUESTIONS: list[Question[Any, Any]] = [
    OVERVIEW,
    *TOPICS,
    NODE,
    POD,
    WORKLOAD,
    SHAPE,
    REQUEST,
    FIT_PROFILE,
    FIT,
    CHECK,
]
