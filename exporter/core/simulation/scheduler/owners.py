"""The watched object that owns a running pod, and the pod that it would make in its place."""

from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from exporter.core.model.owners import WATCHED_WORKLOADS, WorkloadObject
from exporter.core.model.records import Pod
from exporter.core.model.workloads import PodSet, PodTemplate, Workload
from exporter.core.simulation.cluster.fork import Fork

_MOST_CONVERTED = 4096


class PodOwner(NamedTuple):
    kind: str
    key: str  # NAMESPACE/NAME
    record: WorkloadObject

    def has_updated(self, pod: Pod) -> bool:
        """Whether the pod is known to have its present template."""
        progress = self.record.progress
        if progress is None:
            return True
        return bool(progress.updated) and pod.labels.get(progress.label) == progress.value


def owner_of(fork: Fork, pod: Pod) -> PodOwner | None:
    """A ReplicaSet's pod counts as its Deployment's. None where the input lacks the object."""
    if pod.owner is None:
        return None
    kind, name = pod.owner.kind, pod.owner.name
    if kind == "ReplicaSet" and name.endswith(f"-{pod.labels.get('pod-template-hash')}"):
        kind, name = "Deployment", name.rpartition("-")[0]
    if kind not in WATCHED_WORKLOADS:
        return None
    key = f"{pod.namespace}/{name}"
    record = fork.records(WATCHED_WORKLOADS[kind]).get(key)
    return PodOwner(kind, key, record) if isinstance(record, WorkloadObject) else None


def workload_of(fork: Fork, owner: PodOwner) -> Workload | None:
    """With its strategy, selector and present template. None if that is unreadable."""
    known, key = fork.index(_converted), (owner.kind, owner.key)
    if key not in known or known[key][0] is not owner.record:
        if len(known) >= _MOST_CONVERTED:
            known.clear()
        known[key] = owner.record, owner.record.read() if owner.record.read else None
    return known[key][1]


def _converted() -> dict[tuple[str, str], tuple[WorkloadObject, Workload | None]]:
    return {}


def present_template(fork: Fork, key: str, pod: Pod) -> tuple[PodOwner, PodSet] | None:
    """What its owner makes in its place, before admission. None if the pod is its own template.

    That is so where the input lacks the object, and where an earlier revision makes the pod again.
    """
    if not ((owner := owner_of(fork, pod)) and (workload := workload_of(fork, owner))):
        return None
    if not owner.has_updated(pod):
        partition = workload.ordinals.start + workload.ordinals.partition
        if owner.kind == "Deployment" or (owner.kind == "StatefulSet" and ordinal(key) < partition):
            return None
    return owner, workload.pod_sets[0]


def ordinal(key: str) -> int:
    """Of a StatefulSet's pod. -1 if its name has none."""
    digits = key.partition(" ")[0].rpartition("-")[2]
    return int(digits) if digits.isdecimal() and len(digits) < 11 else -1


def in_place_of(
    key: str, pod: Pod, owner: PodOwner, pod_set: PodSet, template: PodTemplate
) -> PodTemplate:
    """`template` with what the controller gives this one pod: its claims and labels."""
    if pod_set.claim_names:
        claims = pod_set.claims_of(owner.key.partition("/")[2], ordinal(key))
        template = replace(
            template,
            volume_claims=(*claims, *template.volume_claims),
            new_volumes=template.new_volumes[len(claims) :],
        )
    if not owner.has_updated(pod):
        own = {name: pod.labels[name] for name in pod_set.replica_labels if name in pod.labels}
        return replace(template, labels={**template.labels, **own})
    # Its rules name its revision, which the template does not know.
    had = pod.constraints
    constraints = structs.replace(
        template.constraints,
        affinity=had.affinity,
        anti_affinity=had.anti_affinity,
        spread=had.spread,
        scoring=had.scoring,
    )
    return replace(template, constraints=constraints, labels=pod.labels)
