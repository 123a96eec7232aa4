"""From a profile to the pods that the scheduler would see."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.model.records import Kind, Pod, PodField
from exporter.core.model.settings import Profile
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import Change, Like, PodSet, PodTemplate, Workload
from exporter.core.simulation.admission.object_counts import limits_objects, within_object_quotas
from exporter.core.simulation.admission.quota import Admitted
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.matching import labels_match
from exporter.core.simulation.controllers.applied import running_pods
from exporter.core.simulation.scenarios.comparison import compared
from exporter.core.simulation.scenarios.queued import admit_profile
from exporter.core.simulation.scheduler.optional_plugins import extended_resource_tolerations
from exporter.core.simulation.scheduler.templates import (
    Likeness,
    admitted,
    one_more,
)

_ANY_NUMBER = 2**63  # no name has it


class Resolved(NamedTuple):
    workload: Workload  # with admitted templates, and like pod sets joined
    missing_classes: tuple[str, ...]
    queue_quota: Admitted | None = None
    assumes: tuple[str, ...] = ()


def resolve(fork: Fork, profile: Profile) -> Resolved | None:
    """None for a `like` that matches no pod."""
    workload = _like(fork, profile.like) if profile.like else profile.workload
    if workload is None:
        return None
    if profile.objects and limits_objects(fork, workload.namespace):
        # The count is of more replicas, which a workload that exists makes no object for.
        is_new = (known := compared(fork, workload)).change is Change.NEW
        change = Change.NEW if is_new else Change.UNCHANGED
        workload = replace(workload, change=change, counterpart=known.counterpart)
        [workload] = within_object_quotas(fork, [workload], profile.objects)
    classes = {name: line.offer for name, line in fork.report.classes.items() if line.offer.active}

    def with_additions(template: PodTemplate) -> PodTemplate:
        for name, count in profile.class_counts.items():
            if name in classes:
                spec = classes[name].spec
                template = _asking(fork, template, spec.resource, count).tolerating(
                    spec.tolerations
                )
        if profile.extended_resource_toleration:
            template = template.tolerating(extended_resource_tolerations(template.requests))
        if profile.priority is not None:
            template = replace(template, priority=profile.priority)
        return template.tolerating(profile.tolerations)

    pod_sets = []
    for pod_set in workload.pod_sets:
        template = admitted(fork, pod_set.amended(with_additions))
        if _has_leftover_claims(fork, workload, pod_set):
            template = template.marked([Unmodelled.LEFTOVER_CLAIMS])
        pod_sets.append(replace(pod_set, template=template, admit=None))
    missing = tuple(name for name in profile.class_counts if name not in classes)
    workload, quota, assumes = admit_profile(fork, replace(workload, pod_sets=tuple(pod_sets)))
    if len(workload.pod_sets) > 1:
        workload = replace(workload, pod_sets=_joined(fork, workload.pod_sets))
    return Resolved(workload, missing, quota, assumes)


def _asking(fork: Fork, template: PodTemplate, resource: str, count: int) -> PodTemplate:
    if fork.settings.scheduler_ignores(resource):
        return template.marked([Unmodelled.IGNORED_RESOURCE.of(resource)])
    amount = EXACT.add(template.requests.get(resource, ZERO), count)
    return replace(template, requests=template.requests | {resource: amount})


def _like(fork: Fork, like: Like) -> Workload | None:
    def newest(pods: Mapping[str, Pod]) -> tuple[float, str] | None:
        found = (
            (pod.created or 0, key)
            for key, pod in pods.items()
            if pod.namespace == like.namespace
            and (
                key == f"{like.namespace}/{like.name}"
                if like.name
                else labels_match(like.selector, pod.labels)
            )
        )
        return max(found, default=None)

    def on(node: SimulatedNode) -> tuple[float, str] | None:
        return None if node.added else newest(node.origin.pods)

    report = fork.report
    found = [
        (each, report.nodes[name].pods) for name, each in fork.per_node(like, on).by_node.items()
    ]
    if pending := newest(report.pending_pods):
        found.append((pending, report.pending_pods))
    if not found:
        return None
    (_, key), pods = max(found, key=lambda each: each[0])
    template = one_more(fork, key, pods[key])
    if causes := report.unread_causes(PodField.DETAILS):
        template = template.marked(causes)
    return Workload("Pod", like.namespace, "", (PodSet("", template),))


def _has_leftover_claims(fork: Fork, workload: Workload, pod_set: PodSet) -> bool:
    if not pod_set.claim_names:
        return False
    names = pod_set.claims_of(workload.name, _ANY_NUMBER, _ANY_NUMBER)
    keys = "|".join(re.escape(f"{workload.namespace}/{each}") for each in names)
    pattern = re.compile(keys.replace(str(_ANY_NUMBER), "[0-9]+"))
    own = set(filter(pattern.fullmatch, fork.records(Kind.VOLUME_CLAIMS)))
    running = running_pods(fork, workload).values() if own else ()
    return bool(own - {f"{pod.namespace}/{name}" for pod in running for name in pod.volume_claims})


def _joined(fork: Fork, pod_sets: Sequence[PodSet]) -> tuple[PodSet, ...]:
    """A leader that schedules like its workers is one more of them, which makes the count exact."""
    likeness = Likeness(fork, (each.template.constraints for each in pod_sets))
    alike: dict[Hashable, PodSet] = {}
    for each in filter(lambda pod_set: pod_set.count, pod_sets):
        key = likeness.key(each.template), each.template.new_volumes, each.within and each.name
        alike[key] = replace(each, count=each.count + (alike[key].count if key in alike else 0))
    return tuple(alike.values())
