"""HorizontalPodAutoscalers, and KEDA's ScaledObjects."""

from exporter.core.model.owners import Autoscaler
from exporter.core.model.records import Kind, Record
from exporter.core.model.settings import Settings
from exporter.sources.kinds.source_kind import SourceKind, one_of
from exporter.sources.objects.values import Reader
from exporter.sources.objects.wire import Object, Wire

_PAUSED = "autoscaling.keda.sh/paused"
_PAUSED_REPLICAS = "autoscaling.keda.sh/paused-replicas"


class Target(Wire, frozen=True):
    kind: str = ""
    name: str = ""


class HorizontalSpec(Wire, frozen=True):
    scale_target_ref: Target = Target()
    min_replicas: int = 1
    max_replicas: int = 0


class HorizontalPodAutoscaler(Object, frozen=True):
    spec: HorizontalSpec = HorizontalSpec()


class ScaledObjectSpec(Wire, frozen=True):
    scale_target_ref: Target = Target()
    idle_replica_count: int | None = None
    min_replica_count: int = 0
    max_replica_count: int = 100


class ScaledObject(Object, frozen=True):
    spec: ScaledObjectSpec = ScaledObjectSpec()


def _horizontal(item: HorizontalPodAutoscaler, settings: Settings) -> Record | None:
    spec, reader = item.spec, Reader(item)
    if not 0 <= spec.min_replicas <= spec.max_replicas:
        reader.reject("spec.maxReplicas")
    return Autoscaler(
        _target(item, spec.scale_target_ref),
        spec.min_replicas,
        spec.max_replicas,
        made_by=next((each.kind for each in item.metadata.owner_references), ""),
        invalid=reader.invalid,
    )


def _scaled_object(item: ScaledObject, settings: Settings) -> Record | None:
    spec, reader, annotations = item.spec, Reader(item), item.metadata.annotations
    least, most = spec.min_replica_count, spec.max_replica_count
    if not 0 <= least <= most:
        reader.reject("spec.maxReplicaCount")
    wakes = spec.idle_replica_count is None
    paused = annotations.get(_PAUSED, "false").lower() not in ("false", "f", "0")
    if (held := reader.whole(annotations.get(_PAUSED_REPLICAS), _PAUSED_REPLICAS)) is not None:
        least, most, wakes, paused = held, held, True, False
    target = _target(item, spec.scale_target_ref)
    return Autoscaler(target, least, most, wakes, paused, invalid=reader.invalid)


def _target(item: Object, target: Target) -> tuple[str, str, str]:
    return item.metadata.namespace or "default", target.kind or "Deployment", target.name


KINDS = (
    SourceKind(
        Kind.AUTOSCALERS,
        "HorizontalPodAutoscaler",
        ("autoscaling/v2",),
        HorizontalPodAutoscaler,
        _horizontal,
        gives="the replicas of an autoscaled workload",
        namespaced=True,
        owners=True,
    ),
    SourceKind(
        Kind.SCALED_OBJECTS,
        "ScaledObject",
        ("keda.sh/v1alpha1",),
        ScaledObject,
        _scaled_object,
        gives="the replicas of a workload that KEDA scales",
        namespaced=True,
        annotations=one_of(_PAUSED, _PAUSED_REPLICAS),
    ),
)
