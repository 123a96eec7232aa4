"""The gang that a pod is in, and the Workload under which Kueue admits it."""

from exporter.core.model.records import Kind, Membership
from exporter.sources.objects import wire
from exporter.sources.objects.caches import Cache

_GANGS = {
    "scheduling.k8s.io/group-name": Kind.VOLCANO_POD_GROUPS,
    "pod-group-name": Kind.KAI_POD_GROUPS,
}
_POD_GROUP = "kueue.x-k8s.io/pod-group-name"  # a label or an annotation
_WORKLOAD = "kueue.x-k8s.io/workload"
GROUP_ANNOTATIONS = frozenset({*_GANGS, _POD_GROUP, _WORKLOAD})

_memberships: Cache[Membership] = Cache()


def to_membership(item: wire.Pod) -> Membership | None:
    labels, annotations = item.metadata.labels, item.metadata.annotations
    own = item.spec.scheduling_group
    if GROUP_ANNOTATIONS.isdisjoint(annotations) and not own and _POD_GROUP not in labels:
        return None
    gangs = [(kind, annotations[key]) for key, kind in _GANGS.items() if key in annotations]
    if own and own.pod_group_name:
        gangs.append((Kind.POD_GROUPS, own.pod_group_name))
    workload = annotations.get(_WORKLOAD) or annotations.get(_POD_GROUP) or labels.get(_POD_GROUP)
    return _memberships.shared(Membership(gangs[0] if gangs else None, workload or ""))
