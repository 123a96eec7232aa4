"""The classes that a pod names: scheduling.k8s.io and node.k8s.io."""

from exporter.core.model.placement import Toleration
from exporter.sources.objects.wire.meta import Object, Quantities, Wire


class PriorityClass(Object, frozen=True):
    value: int = 0
    global_default: bool = False
    preemption_policy: str | None = None


class Overhead(Wire, frozen=True):
    pod_fixed: Quantities = {}


class RuntimeScheduling(Wire, frozen=True):
    node_selector: dict[str, str] = {}
    tolerations: tuple[Toleration, ...] = ()


class RuntimeClass(Object, frozen=True):
    overhead: Overhead = Overhead()
    scheduling: RuntimeScheduling = RuntimeScheduling()
