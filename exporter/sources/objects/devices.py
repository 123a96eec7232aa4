"""What the kinds of DRA have in common. Drivers' opaque parameters are never read."""

from exporter.core.model.devices import NodeTerms
from exporter.sources.objects.caches import Cache
from exporter.sources.objects.placement import to_terms
from exporter.sources.objects.wire import NodeSelector, Wire

DRA_VERSIONS = ("resource.k8s.io/v1", "resource.k8s.io/v1beta2", "resource.k8s.io/v1beta1")

_TERMS: Cache[NodeTerms] = Cache()


class Cel(Wire, frozen=True):
    expression: str = ""


class DeviceSelector(Wire, frozen=True):
    cel: Cel = Cel()


def to_node_terms(selector: NodeSelector | None) -> NodeTerms:
    return _TERMS.shared(to_terms(selector)) if selector else None


def to_expressions(selectors: tuple[DeviceSelector, ...]) -> tuple[str, ...]:
    return tuple(selector.cel.expression for selector in selectors)
