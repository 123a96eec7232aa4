"""The table of questions. A row gives a command its answer, and the API a route and its schema."""

from typing import Any

from exporter.queries.check import ReleaseCheck
from exporter.queries.classes import Classes, classes
from exporter.queries.explain_node import NodeExplanation
from exporter.queries.explain_pod import PodExplanation
from exporter.queries.fit import Fit
from exporter.queries.gpus import Gpus
from exporter.queries.losses import Losses
from exporter.queries.namespaces import Namespaces
from exporter.queries.nodes import Nodes
from exporter.queries.overview import Overview
from exporter.queries.pending import Pending
from exporter.queries.resources_block import ResourcesBlock
from exporter.queries.shapes import SelectedShape, Shapes, shapes
from exporter.queries.storage import Storage
from exporter.questions import fit, inventory, scheduling
from exporter.questions.changes import WhatIf
from exporter.questions.inventory import OfNodes, of_nodes
from exporter.questions.question import Question

API_ROOT = "/api/v1/"

QUESTIONS: list[Question[Any, Any]] = [
    OVERVIEW := Question("overview", OfNodes, Overview, inventory.ask_overview),
    NODES := Question("nodes", inventory.NodesParameters, Nodes, inventory.ask_nodes),
    NODE := Question("nodes/{name}", inventory.Named, NodeExplanation, inventory.ask_node),
    GPUS := Question("gpus", inventory.GpusParameters, Gpus, inventory.ask_gpus),
    SHAPES := Question("shapes", OfNodes, Shapes, of_nodes(shapes)),
    SHAPE := Question("shape", inventory.ShapeParameters, SelectedShape, inventory.ask_shape),
    CLASSES := Question("classes", OfNodes, Classes, of_nodes(classes)),
    NAMESPACES := Question(
        "namespaces", inventory.NamespacesParameters, Namespaces, inventory.ask_namespaces
    ),
    STORAGE := Question("storage", inventory.Sorted, Storage, inventory.ask_storage),
    REQUEST := Question(
        "request", inventory.RequestParameters, ResourcesBlock, inventory.ask_request
    ),
    Question("fit/{profile}", fit.FitParameters, Fit, fit.ask_fit, simulates=True),
    FIT := Question(
        "fit", fit.FitParameters, Fit, fit.ask_fit, simulates=True, takes_manifests=True
    ),
    CHECK := Question(
        "check", WhatIf, ReleaseCheck, scheduling.ask_check, simulates=True, takes_manifests=True
    ),
    PENDING := Question(
        "pending", scheduling.PendingParameters, Pending, scheduling.ask_pending, simulates=True
    ),
    POD := Question(
        "pods/{namespace}/{name}",
        scheduling.PodParameters,
        PodExplanation,
        scheduling.ask_pod,
        simulates=True,
    ),
    LOSSES := Question("losses", inventory.Sorted, Losses, scheduling.ask_losses, simulates=True),
]
