"""The PodGroups of Volcano, of KAI and of Kubernetes itself."""

from functools import partial

from exporter.core.model import queues as model
from exporter.core.model.records import Kind, Record
from exporter.core.model.settings import Settings
from exporter.sources.kinds.source_kind import SourceKind
from exporter.sources.objects.values import Reader
from exporter.sources.objects.wire import Object, Wire


class Gang(Wire, frozen=True):
    min_count: int = 0


class SchedulingPolicy(Wire, frozen=True):
    gang: Gang = Gang()


class Spec(Wire, frozen=True):
    min_member: int = 0
    scheduling_policy: SchedulingPolicy = SchedulingPolicy()  # Kubernetes' form of it


class PodGroup(Object, frozen=True):
    spec: Spec = Spec()


def _to_record(item: PodGroup, settings: Settings) -> Record | None:
    """Volcano and KAI make a group for every single pod too."""
    least, reader = item.spec.min_member or item.spec.scheduling_policy.gang.min_count, Reader(item)
    return model.PodGroup(least, invalid=reader.invalid) if least > 1 else reader.only_invalid()


_source = partial(
    SourceKind,
    object_kind="PodGroup",
    shape=PodGroup,
    convert=_to_record,
    gives="the minimum of a gang",
    switch="podgroups",
    namespaced=True,
)
KINDS = (
    _source(Kind.POD_GROUPS, api_versions=("scheduling.k8s.io/v1alpha2",)),
    _source(Kind.VOLCANO_POD_GROUPS, api_versions=("scheduling.volcano.sh/v1beta1",)),
    _source(Kind.KAI_POD_GROUPS, api_versions=("scheduling.run.ai/v2alpha2",)),
)
