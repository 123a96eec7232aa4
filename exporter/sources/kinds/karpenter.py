"""Karpenter's NodePools and NodeClaims."""

from exporter.core.model import pools as model
from exporter.core.model.placement import Requirement, Taint
from exporter.core.model.quantity import as_scheduled
from exporter.core.model.records import Amounts, Kind, Node, NodeState
from exporter.core.model.settings import Settings
from exporter.sources.kinds.source_kind import SourceKind
from exporter.sources.objects.gpu_labels import read_gpu_labels
from exporter.sources.objects.values import Reader
from exporter.sources.objects.wire import Expression, Object, Quantities, Wire

_VERSIONS = ("karpenter.sh/v1", "karpenter.sh/v1beta1")
_GIVES = "what Karpenter may add"


class Condition(Wire, frozen=True):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""


class PoolRequirement(Expression, frozen=True):
    min_values: int = 0


class NodeClassReference(Wire, frozen=True):
    group: str = ""
    api_version: str = ""  # in v1beta1
    kind: str = ""
    name: str = ""


class TemplateSpec(Wire, frozen=True):
    taints: tuple[Taint, ...] = ()
    requirements: tuple[PoolRequirement, ...] = ()
    node_class_ref: NodeClassReference = NodeClassReference()


class TemplateMetadata(Wire, frozen=True):
    labels: dict[str, str] = {}


class Template(Wire, frozen=True):
    metadata: TemplateMetadata = TemplateMetadata()
    spec: TemplateSpec = TemplateSpec()


class PoolSpec(Wire, frozen=True):
    template: Template = Template()
    limits: Quantities = {}
    weight: int = 0
    replicas: int | None = None


class PoolStatus(Wire, frozen=True):
    conditions: tuple[Condition, ...] = ()
    resources: Quantities | None = None


class NodePool(Object, frozen=True):
    spec: PoolSpec = PoolSpec()
    status: PoolStatus = PoolStatus()


class ClaimStatus(Wire, frozen=True):
    conditions: tuple[Condition, ...] = ()
    node_name: str = ""
    capacity: Quantities = {}
    allocatable: Quantities = {}


class NodeClaim(Object, frozen=True):
    status: ClaimStatus = ClaimStatus()


def to_node_pool(item: NodePool, settings: Settings) -> model.NodePool:
    reader, spec, template = Reader(item), item.spec, item.spec.template.spec
    conditions = {each.type: each for each in item.status.conditions}
    ready = {"True": True, "False": False}.get(conditions.get("Ready", Condition()).status)
    failed = (
        each.message or each.reason or f"{name} is False"
        for name in ("ValidationSucceeded", "NodeClassReady", "Ready", "NodeRegistrationHealthy")
        if (each := conditions.get(name)) and each.status == "False"
    )
    problem = next(failed, "")
    if item.metadata.deletion_timestamp:
        ready, problem = False, "it is being deleted"
    node_class = template.node_class_ref
    provider = node_class.group or node_class.api_version.partition("/")[0]
    labels = item.spec.template.metadata.labels | {
        model.NODE_POOL_LABEL: item.metadata.name,
        f"{provider}/{node_class.kind.lower()}": node_class.name,
        "karpenter.sh/registered": "true",
        "karpenter.sh/initialized": "true",
    }
    resources = item.status.resources
    return model.NodePool(
        labels=labels,
        requirements=tuple(_requirement(each, reader) for each in template.requirements),
        min_values={each.key: each.min_values for each in template.requirements if each.min_values},
        taints=template.taints,
        provider=provider,
        limits=_amounts(spec.limits, "spec.limits", reader),
        weight=spec.weight,
        replicas=spec.replicas,
        ready=ready,
        problem=problem,
        resources=None if resources is None else _amounts(resources, "status.resources", reader),
        invalid=reader.invalid,
    )


def _requirement(given: PoolRequirement, reader: Reader) -> Requirement:
    if given.operator not in ("Gte", "Lte"):
        return Requirement(given.key, given.operator, given.values)
    bound = reader.whole(" ".join(given.values) or "none", "spec.template.spec.requirements")
    if bound is not None and given.operator == "Lte":
        return Requirement(given.key, "Lt", (str(bound + 1),))
    if not bound:
        return Requirement(given.key, "Exists")
    return Requirement(given.key, "Gt", (str(bound - 1),))


def _amounts(given: Quantities, place: str, reader: Reader) -> Amounts:
    sizes = ((name, reader.size(text, f"{place}[{name}]")) for name, text in given.items())
    return {name: as_scheduled(name, size) for name, size in sizes if size is not None}


def to_node_claim(item: NodeClaim, settings: Settings) -> model.NodeClaim:
    reader, status, labels = Reader(item), item.status, item.metadata.labels
    if item.metadata.deletion_timestamp:  # it counts for no pool any more
        return model.NodeClaim("", None, invalid=reader.invalid)
    conditions = {each.type: each for each in status.conditions}
    node, failure = None, ""
    if capacity := _amounts(status.capacity, "status.capacity", reader):
        node = Node(
            NodeState.READY,
            capacity,
            _amounts(status.allocatable, "status.allocatable", reader) or capacity,
            labels=labels,
            gpu_labels=read_gpu_labels(labels, capacity, reader),
        )
    elif (launch := conditions.get("Launched")) and launch.reason != "AwaitingReconciliation":
        failure = launch.message or launch.reason
    return model.NodeClaim(
        labels.get(model.NODE_POOL_LABEL, ""),
        node,
        status.node_name,
        conditions.get("Initialized", Condition()).status == "True",
        failure,
        invalid=reader.invalid,
    )


KINDS = (
    SourceKind(
        Kind.NODE_POOLS,
        "NodePool",
        _VERSIONS,
        NodePool,
        to_node_pool,
        gives=_GIVES,
        switch="karpenter",
        fallback=lambda item: model.NodePool(),
    ),
    SourceKind(
        Kind.NODE_CLAIMS,
        "NodeClaim",
        _VERSIONS,
        NodeClaim,
        to_node_claim,
        gives=_GIVES,
        switch="karpenter",
        labels=True,
    ),
)
