"""Which of a workload's running pods have its present template."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from msgspec import structs

from exporter.core.model.constraints import AffinityTerm, SpreadConstraint
from exporter.core.model.owners import Progress
from exporter.core.model.placement import PodSelector, Requirement
from exporter.core.model.records import Pod
from exporter.core.model.workloads import PodTemplate

Rule = TypeVar("Rule", AffinityTerm, SpreadConstraint)

_REVISION_LABELS = {
    "Deployment": "pod-template-hash",
    "StatefulSet": "controller-revision-hash",
    "DaemonSet": "controller-revision-hash",
    "Rollout": "rollouts-pod-template-hash",
}


def revision_of(kind: str, pod: Pod) -> PodSelector:
    """Selects the pods that have the same template as this one."""
    if not (label := _REVISION_LABELS.get(kind)):
        return ()
    if label not in pod.labels:
        return (Requirement(label, "DoesNotExist"),)
    return (Requirement(label, "In", (pod.labels[label],)),)


def present_revision(
    kind: str, progress: Progress | None, live: Iterable[Pod]
) -> PodSelector | None:
    """None unless its pods bear out what its status says."""
    sizes, named = Counter[PodSelector](), set[PodSelector]()
    for pod in live:
        sizes[revision_of(kind, pod)] += 1
        if progress and pod.labels.get(progress.label) == progress.value:
            named.add(revision_of(kind, pod))
    if progress is None:
        found = list(sizes)
    elif named and kind != "Deployment":  # whose revision only a message names, which may be old
        found = list(named)
    else:
        found = [each for each, size in sizes.items() if size == progress.updated]
        found = [each for each in found if each in named] or found
    return found[0] if len(found) == 1 else None


def at_revision(template: PodTemplate, stand_in: str, labels: Mapping[str, str]) -> PodTemplate:
    """With the hashes and UIDs of a running pod, where it has `stand_in` for them."""
    real = {
        key: labels[key]
        for key, value in template.labels.items()
        if value == stand_in and key in labels
    }

    def requirement(each: Requirement) -> Requirement:
        named = each.key in real and each.values == (stand_in,)
        return structs.replace(each, values=(real[each.key],)) if named else each

    def rule(each: Rule) -> Rule:
        selector = tuple(map(requirement, each.selector)) if each.selector else each.selector
        return structs.replace(each, selector=selector)

    given = template.constraints
    scoring = structs.replace(
        given.scoring,
        pod_affinity=tuple((weight, rule(each)) for weight, each in given.scoring.pod_affinity),
        spread=tuple(map(rule, given.scoring.spread)),
    )
    constraints = structs.replace(
        given,
        affinity=tuple(map(rule, given.affinity)),
        anti_affinity=tuple(map(rule, given.anti_affinity)),
        spread=tuple(map(rule, given.spread)),
        scoring=scoring,
    )
    return replace(template, labels={**template.labels, **real}, constraints=constraints)
