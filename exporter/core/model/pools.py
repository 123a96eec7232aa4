"""What the core keeps of Karpenter's objects and of cluster-autoscaler's status."""

from msgspec import Struct

from exporter.core.model.placement import Requirement, Taint
from exporter.core.model.records import Amounts, Kind, Node, Record

NODES = "nodes"  # a resource, in a pool's limits
NODE_POOL_LABEL = "karpenter.sh/nodepool"
POOL_KINDS = (Kind.NODE_POOLS, Kind.NODE_CLAIMS, Kind.AUTOSCALER_STATUS)


class NodePool(Record, frozen=True):
    labels: dict[str, str] = {}
    requirements: tuple[Requirement, ...] = ()
    min_values: dict[str, int] = {}  # by label
    taints: tuple[Taint, ...] = ()
    provider: str = ""  # the API group of its NodeClass
    limits: Amounts = {}
    weight: int = 0
    replicas: int | None = None  # set for a static pool
    ready: bool | None = None  # None until Karpenter has told
    problem: str = ""  # why it is not ready, or why its launches fail
    resources: Amounts | None = None  # what counts against the limits


class NodeClaim(Record, frozen=True):
    pool: str
    node: Node | None  # as Karpenter expects it; None until it is launched
    node_name: str = ""
    initialized: bool = False
    failure: str = ""  # why it cannot be launched


class NodeGroup(Struct, frozen=True):
    name: str
    min_size: int
    max_size: int
    target: int
    registered: int
    arriving: int
    healthy: bool
    backoff: str  # its cause, while it lasts


class AutoscalerStatus(Record, frozen=True):
    groups: tuple[NodeGroup, ...] | None  # None while it starts, or if the text is unreadable
    healthy: bool = True
    overdue_at: float | None = None  # Unix time by which a running autoscaler has written another


class PoolSettings(Struct, frozen=True):
    group: str = ""  # a glob
    max_nodes: int | None = None
    node: Node | None = None
