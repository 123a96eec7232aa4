"""How many more replicas of a profile fit on one node, and what stops the next."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from decimal import Decimal, localcontext
from typing import NamedTuple
from weakref import WeakKeyDictionary

from exporter.core.gpu.classes import ClassOffer
from exporter.core.inventory.figures import NodeFigures
from exporter.core.inventory.report import Report
from exporter.core.model.errors import InputError
from exporter.core.model.node_info import Line
from exporter.core.model.placement import Placement, Toleration, tolerated, untolerated
from exporter.core.model.quantity import EXACT, ONE, ZERO, as_scheduled, is_extended
from exporter.core.model.records import EVERY_RESOURCE, Amounts, Node, NodeState, Pod
from exporter.core.model.settings import Profile, Settings
from exporter.core.model.workloads import PodTemplate


class Plan(NamedTuple):
    """A profile with its GPU classes resolved: the pod that the scheduler would see."""

    profile: Profile
    requests: Amounts
    placement: Placement
    missing_classes: tuple[str, ...]
    unmodelled: tuple[str, ...]
    template: PodTemplate


class NodeFit(NamedTuple):
    replicas: int
    after_preemption: int
    limited_by: tuple[str, ...]
    unmodelled: tuple[str, ...] = ()  # what this node has that makes the count an upper bound
    blocking_taints: tuple[str, ...] = ()  # set where there is room, and only taints are in the way


class FitLine(NamedTuple):
    plan: Plan
    replicas: int
    after_preemption: int | None  # None for a profile without a priority
    limited_nodes: dict[str, int]
    unmodelled: tuple[str, ...]
    blocking_taints: dict[str, int]  # nodes, by the taint's key
    nodes: dict[str, NodeFit]

    @property
    def upper_bound(self) -> bool:
        return bool(self.unmodelled)


def plan_of(profile: Profile, classes: Mapping[str, ClassOffer], settings: Settings) -> Plan:
    workload = profile.workload
    if workload is None or [each.count for each in workload.pod_sets] != [1]:
        raise InputError(f"{profile.name}: only a workload whose replica is one pod is counted")
    template = workload.pod_sets[0].template
    rules = template.constraints
    if profile.priority is None:
        profile = replace(profile, priority=template.priority)
    requests = dict(template.requests)
    placement = rules.placement.tolerating(profile.tolerations)
    present = {
        "pod affinity": rules.affinity,
        "pod anti-affinity": rules.anti_affinity,
        "topology spread": rules.spread or workload.within,
        "host ports": rules.host_ports,
        "volumes": rules.disks or template.volume_claims or template.new_volumes,
        "resource claims": template.resource_claims or template.new_claims,
    }
    causes = (*(name for name in present if present[name]), *rules.unmodelled, *workload.unmodelled)
    missing = []
    for name, count in profile.class_counts.items():
        offer = classes.get(name)
        if offer is None or not offer.active:
            missing.append(name)
            continue
        requests[offer.spec.resource] = requests.get(offer.spec.resource, ZERO) + count
        placement = placement.tolerating(offer.spec.tolerations)
    if profile.extended_resource_toleration:
        placement = placement.tolerating(
            Toleration(name, "Exists", effect="NoSchedule")
            for name in requests
            if is_extended(name)
        )
    counted = {
        name: as_scheduled(name, amount)
        for name, amount in requests.items()
        if amount > 0 and not settings.scheduler_ignores(name)
    }
    ignored = [
        f"ignored resource {name}" for name in sorted(requests) if settings.scheduler_ignores(name)
    ]
    unmodelled = tuple(dict.fromkeys((*causes, *ignored)))
    return Plan(profile, counted | {"pods": ONE}, placement, tuple(missing), unmodelled, template)


def count_profiles(report: Report) -> dict[str, FitLine]:
    return {profile.name: count_profile(report, profile) for profile in report.settings.profiles}


def count_profile(report: Report, profile: Profile) -> FitLine:
    with localcontext(EXACT):
        classes = {name: line.offer for name, line in report.classes.items()}
        plan = plan_of(profile, classes, report.settings)
        nodes = {name: _cached_fit(figures, plan) for name, figures in report.nodes.items()}
    fits = nodes.values()
    after_preemption = sum(fit.after_preemption for fit in fits)
    return FitLine(
        plan,
        sum(fit.replicas for fit in fits),
        None if plan.profile.priority is None else after_preemption,
        _most_first(reason for fit in fits for reason in fit.limited_by),
        (*plan.unmodelled, *sorted({cause for fit in fits for cause in fit.unmodelled})),
        _most_first(key for fit in fits for key in fit.blocking_taints),
        nodes,
    )


def _most_first(names: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(names).items(), key=lambda each: (-each[1], each[0])))


_fits: WeakKeyDictionary[NodeFigures, dict[str, tuple[Plan, NodeFit]]] = WeakKeyDictionary()


def _cached_fit(figures: NodeFigures, plan: Plan) -> NodeFit:
    by_profile = _fits.setdefault(figures, {})
    cached = by_profile.get(plan.profile.name)
    if cached is None or cached[0] != plan:
        cached = by_profile[plan.profile.name] = plan, _fit_on(figures, plan)
    return cached[1]


def _fit_on(figures: NodeFigures, plan: Plan) -> NodeFit:
    fit = _count(figures, plan)
    # Anti-affinity can reach across a zone, so it matters even where nothing fits.
    unmodelled = ["anti-affinity of running pods"] * any(
        all(each.matches(plan.template.labels.get(each.key)) for each in term.selector)
        for pod in figures.pods.values()
        for term in pod.constraints.anti_affinity
        if term.selector is not None
    )
    if fit.replicas or fit.after_preemption:
        unmodelled += figures.hidden_gpu_limits(plan.requests)
    return fit._replace(unmodelled=tuple(unmodelled))


def taints_in_the_way(figures: NodeFigures, tolerations: tuple[Toleration, ...]) -> set[str]:
    return untolerated(figures.node.taints, tolerations)


def _count(figures: NodeFigures, plan: Plan) -> NodeFit:
    lines = figures.lines
    free = {name: lines.get(name, Line()).available for name in plan.requests}
    # As in the scheduler's own message, resources are not blamed where a pod cannot go at all.
    if barriers := _barriers(figures.name, figures.node, plan):
        only_taints = barriers == ("taint",) and all(_copies(plan, free, []).values())
        taints = taints_in_the_way(figures, plan.placement.tolerations) if only_taints else ()
        return NodeFit(0, 0, barriers, blocking_taints=tuple(taints))
    priority = plan.profile.priority
    # The scheduler keeps a nominated pod's room from every pod that does not outrank it.
    ahead = [
        pod for pod in figures.nominated.values() if priority is None or pod.priority >= priority
    ]
    limits = _copies(plan, free, ahead)
    replicas = min(limits.values())
    limited_by = tuple(sorted(name for name, limit in limits.items() if limit == replicas))
    if priority is None or not plan.template.constraints.preempts:
        return NodeFit(replicas, replicas, limited_by)

    whole = {name: lines[name].allocatable if name in lines else ZERO for name in plan.requests}
    staying = [pod for pod in figures.pods.values() if pod.priority >= priority]
    return NodeFit(replicas, min(_copies(plan, whole, staying + ahead).values()), limited_by)


def _copies(plan: Plan, room: Amounts, occupants: list[Pod]) -> dict[str, int]:
    """For each resource, the replicas that it would allow if it were the only one."""
    copies = {}
    for name, request in plan.requests.items():
        left: Decimal = room[name]
        for pod in occupants:
            unreadable = pod.requests.unreadable
            unknown = unreadable and (name in unreadable or EVERY_RESOURCE in unreadable)
            left -= room[name] if unknown else pod.requests.amounts.get(name, ZERO)
        copies[name] = max(0, int(left // request))
    return copies


def _barriers(name: str, node: Node, plan: Plan) -> tuple[str, ...]:
    barriers = []
    if node.state is not NodeState.READY:
        barriers.append("unschedulable")
    # A taint that gives the node its state is already reported, as `unschedulable`.
    taints = [taint for taint in node.taints if taint.key not in node.state_taints]
    if not tolerated(taints, plan.placement.tolerations):
        barriers.append("taint")
    if not plan.placement.selects(name, node.labels):
        barriers.append("selector")
    if plan.missing_classes:
        barriers.append("gpu_class")
    return tuple(barriers)
