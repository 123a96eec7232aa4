"""What holds a pending pod, in the terms of its own spec, and what to do next."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from exporter.core.model.constraints import AffinityTerm
from exporter.core.model.errors import did_you_mean
from exporter.core.model.placement import Placement, PodSelector, untolerated
from exporter.core.model.printable import some_of
from exporter.core.model.records import Pod
from exporter.core.model.selector import selector_text
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.matching import PodMatcher
from exporter.core.simulation.scenarios.gangs import gang_of, members_needed
from exporter.core.simulation.scenarios.pending import PendingReason
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.interface import Refusal

_MOST_OBSTACLES = 5


class Obstacle(NamedTuple):
    cause: str
    next_step: str


_NONE = Obstacle(
    "No rule of its spec holds it",
    "Wait. If it stays, check that the scheduler in its schedulerName is running",
)
POOL_STEPS = {
    PendingReason.ARRIVING: "Wait for the node that is on its way",
    PendingReason.SCALABLE: "Wait for the pool to add a node. If none comes, read the log of its"
    " autoscaler",
    PendingReason.POOL_LIMIT: "Raise the pool's limit, or mend what put it in backoff",
}


def gate_obstacle(pod: Pod, queued: bool) -> Obstacle:
    step = "Have whatever set the gate lift it, or remove it from the pod's spec yourself"
    return Obstacle(
        f"Its schedulingGates has {some_of(pod.gates)}",
        "Get its Workload admitted: Kueue then lifts its gate" if queued else step,
    )


def obstacles(fork: Fork, pod: Pod, prepared: PreparedPod, reason: PendingReason) -> list[Obstacle]:
    """Never empty. They are of the last stage that some node reaches: labels, room, other rules."""
    if reason is PendingReason.GANG and (gang := gang_of(pod)):
        needed = members_needed(fork, gang)
        cause = f"Its PodGroup {gang[1]} needs {needed} more pods to be placed together"
        return [Obstacle(cause, "Make room for them all, or lower the group's minimum")]
    if reason is PendingReason.FITS:
        return [_NONE]
    if prepared.refusal:
        return [_of_refusal(pod, prepared.refusal)]
    ineligible = prepared.ineligible(fork)
    eligible = [node for name, node in fork.nodes().items() if name not in ineligible]
    if not eligible:
        found = _of_labels_and_taints(fork, pod.constraints.placement)
    elif with_room := prepared.resources.with_room(fork, eligible):
        found = _of_rules(fork, pod, prepared, with_room)
    else:
        found = _of_requests(fork, prepared, eligible)
    return list(dict.fromkeys(found))[:_MOST_OBSTACLES] or [_NONE]


def _selection(placement: Placement) -> str:
    """Empty if it selects every node."""
    pairs = [f"{key}={value}" for key, value in placement.node_selector.items()]
    terms = [selector_text((*each.expressions, *each.fields)) for each in placement.terms or ()]
    parts = [f"nodeSelector ({some_of(pairs)})"] * bool(pairs)
    parts += [f"nodeAffinity ({some_of(terms, ' or ')})"] * (placement.terms is not None)
    return " and ".join(parts)


def _of_labels_and_taints(fork: Fork, placement: Placement) -> Iterator[Obstacle]:
    nodes = {name: each.node for name, each in fork.nodes().items()}
    selection = _selection(placement)
    selected = {name: node for name, node in nodes.items() if placement.selects(name, node.labels)}
    if not selected:
        cause = f"No node matches its {selection}" if selection else "The cluster has no node"
        yield Obstacle(cause, _step_for_labels([each.labels for each in nodes.values()], placement))
        return
    node = f"node that matches its {selection}" if selection else "node"
    taints = {
        key
        for each in selected.values()
        if each.state == "ready"
        for key in untolerated(each.taints, placement.tolerations)
    }
    if taints:
        yield Obstacle(
            f"Each ready {node} has a taint that its tolerations lack: {some_of(sorted(taints))}",
            "Add a toleration, or a node without the taint",
        )
    else:
        yield Obstacle(
            f"Each {node} is cordoned, draining or not ready: {some_of(sorted(selected))}",
            "Bring one of them back, or add such a node",
        )


def _step_for_labels(labels: Sequence[dict[str, str]], placement: Placement) -> str:
    for key, value in list(placement.node_selector.items())[:_MOST_OBSTACLES]:
        values = sorted({each[key] for each in labels if key in each})
        if value not in values:
            keys = sorted({name for each in labels for name in each})
            known = f"Nodes have {key} set to {some_of(values)}"
            unknown = f"No node has the label {key}{did_you_mean(key, keys)}"
            return f"Add a node with {key}={value}, or correct that. {known if values else unknown}"
    return "Add a node that it selects, or loosen what it asks for"


def _of_requests(
    fork: Fork, pod: PreparedPod, eligible: Sequence[SimulatedNode]
) -> Iterator[Obstacle]:
    selection = _selection(pod.template.constraints.placement)
    node = f"ready node that passes its {f'{selection} and ' if selection else ''}tolerations"
    requests, free = pod.resources.never_from_dra, list(map(pod.resources.free_on, eligible))
    short = [name for name in requests if all(n.get(name, 0) < requests[name] for n in free)]
    offered = fork.report.offered_resources()
    if unknown := [name for name in short if name not in offered]:
        yield Obstacle(
            f"No node has {some_of(unknown)}, which it requests{did_you_mean(unknown[0], offered)}",
            "Add a node that has it, with its device plugin running, or correct the request",
        )
        return
    what = some_of(["pod slots" if name == "pods" else name for name in short], " or ")
    yield Obstacle(
        f"No {node} has {f'enough {what} free' if short else 'all its requests free at once'}",
        "Lower its requests, free room on such a node, or add one with enough",
    )


def _of_rules(
    fork: Fork, pod: Pod, prepared: PreparedPod, with_room: Sequence[SimulatedNode]
) -> Iterator[Obstacle]:
    for room in dict.fromkeys(prepared.room(fork, node) for node in with_room):
        yield from (_of_refusal(pod, each) for each in room.refusals if not room.copies)
    # The filters give a limit for each of the pod's own terms, in their order, before any other.
    anti_affinity, spread = iter(pod.constraints.anti_affinity), iter(pod.constraints.spread)
    names = [node.name for node in with_room]
    for limit in prepared.limits(fork):
        reason, closes = limit.refusal.reason, limit.refusals(names)
        if reason == "pod_anti_affinity":
            found = _of_anti_affinity(next(anti_affinity, None))
        elif reason == "topology_spread" and (rule := next(spread, None)):
            found = Obstacle(
                f"Its topologySpreadConstraints allow {_pods(rule.selector)} a skew of"
                f" {rule.max_skew} over {rule.topology_key}, which rules out the nodes with room",
                f"Make room in the {rule.topology_key} that has the fewest, or loosen the rule",
            )
        elif reason == "pod_affinity":
            found = _of_affinity(fork, pod)
        else:
            found = _of_refusal(pod, limit.refusal)
        if closes:
            yield found


def _of_affinity(fork: Fork, pod: Pod) -> Obstacle:
    terms = pod.constraints.affinity
    cause = f"Its podAffinity needs {some_of(list(map(_term, terms)), ' and ')}"
    if PodMatcher(fork, pod.namespace, terms).pods_by_node():
        step = "Make room beside such a pod, or loosen the rule"
        return Obstacle(f"{cause}, and no node with room has one", step)
    return Obstacle(f"{cause}, and none runs", "Start such a pod, or correct the rule")


def _of_anti_affinity(own: AffinityTerm | None) -> Obstacle:
    if own is None:
        return Obstacle(
            "The podAntiAffinity of running pods selects its labels, on nodes that have room",
            "Add a node without those pods, or change its labels",
        )
    return Obstacle(
        f"Its podAntiAffinity forbids {_term(own)}, which rules out nodes that have room",
        f"Add a node in another {own.topology_key}, or make the rule preferred",
    )


def _of_refusal(pod: Pod, refusal: Refusal) -> Obstacle:
    said = refusal.explanation or refusal.reason
    if refusal.reason == "host_port":
        ports = some_of([f"{each.port}/{each.protocol}" for each in pod.constraints.host_ports])
        return Obstacle(
            f"Its hostPort {ports} is taken on nodes that have room",
            "Use another hostPort, or add a node",
        )
    if refusal.reason == "volume":
        step = "See the events of its PersistentVolumeClaims, or make room where its volumes can be"
        return Obstacle(f"{_named('volumes', pod.volume_claims)}: {said}", step)
    if refusal.reason == "device":
        step = "Free or add a device that its ResourceClaims select, or correct them"
        return Obstacle(f"{_named('resourceClaims', pod.resource_claims)}: {said}", step)
    return Obstacle(f"It is refused: {said}", "Change that in its spec")


def _named(field: str, names: Collection[str]) -> str:
    return f"Its {field} ({some_of(list(names))})" if names else f"Its {field}"


def _term(term: AffinityTerm) -> str:
    return f"{_pods(term.selector)} in the same {term.topology_key}"


def _pods(selector: PodSelector | None) -> str:
    if selector is None:
        return "pods by no labelSelector"
    return f"pods with {selector_text(selector)}" if selector else "any pods"
