"""Rules that select another workload's pods by a label that differs from pod to pod."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from exporter.core.model.placement import Requirement
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import POD_NAME, Workload


def resolved(workloads: Sequence[Workload]) -> Iterator[Workload]:
    """A StatefulSet's pod that a rule names is told apart. Any other such rule is marked."""
    differing = {
        key for each in workloads for pod_set in each.pod_sets for key in pod_set.replica_labels
    }
    stateful = {each.name for each in workloads if each.kind == "StatefulSet"}
    ambiguous = any(each.kind != "StatefulSet" and _is_named(each) for each in workloads)
    named: dict[str, set[int]] = {}
    causes: list[dict[str, None]] = []
    for workload in workloads:
        causes.append({})
        for rule in (each for each in _requirements(workload) if each.key in differing):
            if rule.key != POD_NAME or not rule.values or ambiguous:
                causes[-1][Unmodelled.REPLICA_LABELS.of(rule.key)] = None
                continue
            for name, _, ordinal in (value.rpartition("-") for value in rule.values):
                if name in stateful and ordinal.isdecimal() and len(ordinal) < 11:
                    named.setdefault(name, set()).add(int(ordinal))
    for workload, own in zip(workloads, causes, strict=True):
        ordinals = named.get(workload.name, ()) if workload.kind == "StatefulSet" else ()
        unmodelled = (*workload.unmodelled, *own)
        yield replace(workload, named_ordinals=frozenset(ordinals), unmodelled=unmodelled)


def _is_named(workload: Workload) -> bool:
    return any(POD_NAME in each.replica_labels for each in workload.pod_sets)


def _requirements(workload: Workload) -> Iterator[Requirement]:
    for each in workload.pod_sets:
        rules = each.template.constraints
        for term in (*rules.affinity, *rules.anti_affinity):
            yield from term.selector or ()
        for constraint in rules.spread:
            yield from constraint.selector or ()
