"""How many more replicas of a profile fit on one node, and what stops the next."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import NamedTuple

from exporter.core.gpu.classes import ClassOffer
from exporter.core.gpu.offers import Offer, hami_cards_behind
from exporter.core.model.account import Account, Lines
from exporter.core.model.nodes import STATE_TAINTS
from exporter.core.model.placement import Placement, Toleration, tolerated
from exporter.core.model.quantity import ONE, ZERO, as_scheduled, is_extended
from exporter.core.model.records import EVERY_RESOURCE, Amounts, Node, NodeState, Pod
from exporter.core.model.settings import Profile, Settings


class Plan(NamedTuple):
    """A profile with its GPU classes resolved: the pod that the scheduler would see."""

    profile: Profile
    requests: Amounts
    placement: Placement
    missing_classes: tuple[str, ...]
    unmodelled: tuple[str, ...]


class NodeFit(NamedTuple):
    replicas: int
    after_preemption: int
    limited_by: tuple[str, ...]
    unmodelled: tuple[str, ...] = ()  # what this node has that makes the count an upper bound


def plan_of(profile: Profile, classes: Mapping[str, ClassOffer], settings: Settings) -> Plan:
    requests = dict(profile.requests)
    placement = profile.placement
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
        if amount > 0 and not settings.ignores(name)
    }
    ignored = [f"ignored resource {name}" for name in sorted(requests) if settings.ignores(name)]
    unmodelled = tuple(dict.fromkeys((*profile.unmodelled, *ignored)))
    return Plan(profile, counted | {"pods": ONE}, placement, tuple(missing), unmodelled)


def fit_on(account: Account, node: Node, lines: Lines, offers: list[Offer], plan: Plan) -> NodeFit:
    fit = _count(account, node, lines, plan)
    # Anti-affinity can reach across a zone, so it matters even where nothing fits.
    unmodelled = ["anti-affinity of running pods"] * _is_repelled(account, plan.profile.labels)
    if fit.replicas or fit.after_preemption:
        unmodelled += _hidden_gpu_limits(node, lines, offers, plan)
    return fit._replace(unmodelled=tuple(unmodelled)) if unmodelled else fit


def _is_repelled(account: Account, labels: Mapping[str, str]) -> bool:
    return any(
        all(each.matches(labels.get(each.key)) for each in selector)
        for pod in account.pods.values()
        for selector in pod.repels
    )


def _hidden_gpu_limits(
    node: Node, lines: Lines, offers: Iterable[Offer], plan: Plan
) -> Iterator[str]:
    """Reasons for which a pod that the scheduler binds may still not get its GPUs."""
    if any(hami_cards_behind(node, resource) for resource in plan.requests):
        yield "HAMi cards"
    if any(
        offer.resource in plan.requests and offer.available < lines[offer.resource].available
        for offer in offers
        if offer.resource in lines
    ):
        yield "GPUs held under another name"


def _count(account: Account, node: Node, lines: Lines, plan: Plan) -> NodeFit:
    # As in the scheduler's own message, resources are not blamed where a pod cannot go at all.
    if barriers := _barriers(account.name, node, plan):
        return NodeFit(0, 0, barriers)
    priority = plan.profile.priority
    # The scheduler keeps a nominated pod's room from every pod that does not outrank it.
    ahead = [
        pod for pod in account.nominated.values() if priority is None or pod.priority >= priority
    ]
    free = {name: lines[name].available if name in lines else ZERO for name in plan.requests}
    limits = _copies(plan, free, ahead)
    replicas = min(limits.values())
    limited_by = tuple(sorted(name for name, limit in limits.items() if limit == replicas))
    if priority is None or not plan.profile.preempts:
        return NodeFit(replicas, replicas, limited_by)

    whole = {name: lines[name].allocatable if name in lines else ZERO for name in plan.requests}
    staying = [pod for pod in account.pods.values() if pod.priority >= priority]
    return NodeFit(replicas, min(_copies(plan, whole, staying + ahead).values()), limited_by)


def _copies(plan: Plan, room: Amounts, occupants: list[Pod]) -> dict[str, int]:
    """For each resource, the replicas that it would allow if it were the only one."""
    copies = {}
    for name, request in plan.requests.items():
        left: Decimal = room[name]
        for pod in occupants:
            unreadable = pod.demand.unreadable
            unknown = unreadable and (name in unreadable or EVERY_RESOURCE in unreadable)
            left -= room[name] if unknown else pod.demand.amounts.get(name, ZERO)
        copies[name] = max(0, int(left // request))
    return copies


def _barriers(name: str, node: Node, plan: Plan) -> tuple[str, ...]:
    barriers = []
    if node.state is not NodeState.READY:
        barriers.append("unschedulable")
    # A taint that gives the node its state is already reported, as `unschedulable`.
    taints = [
        taint
        for taint in node.taints
        if node.state is NodeState.READY or taint.key not in STATE_TAINTS
    ]
    if not tolerated(taints, plan.placement.tolerations):
        barriers.append("taint")
    if not plan.placement.selects(name, node.labels):
        barriers.append("selector")
    if plan.missing_classes:
        barriers.append("gpu_class")
    return tuple(barriers)
