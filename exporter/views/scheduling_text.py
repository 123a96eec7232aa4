"""Counts, verdicts, reasons and remedies in words, for the terminal and the page alike."""

from exporter.core.simulation.scenarios.check import Verdict
from exporter.core.simulation.scenarios.pending import PendingReason
from exporter.queries.check import ReleaseCheck
from exporter.queries.explain_node import PodRow
from exporter.queries.explain_pod import NearMiss, PodExplanation, Remedy
from exporter.queries.fit import FitSummary
from exporter.views import disruption_text
from exporter.views.formatting import amounts, at_least, at_most, in_gibibytes, plural

PENDING_REASONS = {
    PendingReason.GATED: "a scheduling gate holds it back",
    PendingReason.GANG: "a node would take it, but its group's minimum cannot be placed",
    PendingReason.FITS: "a node would take it now",
    PendingReason.ARRIVING: "a node that is on its way would take it",
    PendingReason.SCALABLE: "a pool could add a node for it",
    PendingReason.POOL_LIMIT: "a pool could add a node for it, but is at its limit or in backoff",
    PendingReason.NO_NODE: "no ready node passes its selector, affinity and tolerations",
    PendingReason.TOO_LARGE: "no eligible node could hold it, even when empty",
    PendingReason.CONSTRAINT: "a node has room, but ports, affinity, spread or claims rule it out",
    PendingReason.EXHAUSTED: "the eligible nodes together have too little left",
    PendingReason.FRAGMENTED: "the eligible nodes together have enough, but no single one does",
}
BEING_DELETED = "is being deleted, so the scheduler skips it"


def headline(answer: FitSummary) -> str:
    most, least = answer.possible_replicas, answer.certain_replicas
    more = f"{most} more {'fits' if most == 1 else 'fit'}"
    if least is None:
        return f"At most {more} (an upper bound)"
    return more if least == most else f"{least} to {most} more fit, by the order of placement"


def after_scale_up(answer: FitSummary) -> str:
    most, pools = answer.replicas_after_scale_up, ", ".join(answer.scalable_pools)
    return f"{'more' if most is None else f'up to {most}'}, if the cloud has nodes for {pools}"


def verdict(answer: ReleaseCheck) -> str:
    given = f", given {' and '.join(answer.given)}" if answer.given else ""
    return _outcome(answer) + given


def _outcome(answer: ReleaseCheck) -> str:
    if disruption_text.subject(answer):
        return disruption_text.verdict(answer)
    pods = plural(answer.pods, "pod")
    if answer.verdict is Verdict.YES:
        return f"Yes: {pods} would be placed" if answer.pods else "Yes: no pod needs a node"
    if answer.verdict is Verdict.NO:
        return f"No: {answer.unplaced} of {pods} would not be placed"
    if not answer.pods:
        return "Maybe: it is not known whether any pod needs a node"
    return f"Maybe: {disruption_text.unsure(answer.pods)}"


def runs(answer: ReleaseCheck) -> list[str]:
    """What the replays and preemption add to the verdict."""
    said = []
    if replays := answer.replays:
        said.append(
            f"With kube-scheduler's scoring, {replays.placed} of {replays.run} replays"
            " placed every pod."
        )
    if answer.scale_up and answer.verdict is Verdict.NO:
        nodes = (f"{plural(each.nodes, 'node')} to {each.pool}" for each in answer.scale_up)
        said.append(f"That is after a scale-up, which adds {', '.join(nodes)}.")
    if answer.preempted:
        said.append(f"{plural(answer.preempted, 'expendable pod')} would be preempted.")
    return said


def nodes_to_add(answer: ReleaseCheck) -> str:
    if answer.nodes_to_add is None:
        return f"No number of nodes like {answer.like} makes it a yes."
    if not answer.nodes_to_add:
        return "No node needs to be added."
    return f"Add {plural(answer.nodes_to_add, 'node')} like {answer.like} to make it a yes."


def near_miss(miss: NearMiss) -> str:
    lacks = " and ".join(f"{at_least(size, name)} of {name}" for name, size in miss.lacks.items())
    refusals = ", ".join(refusal(each, 1) for each in miss.refusals)
    return f"lacks {lacks}" if lacks else f"has room, but: {refusals}"


def refusal(message: str, nodes: int) -> str:
    """The scheduler's message, to go on from "1 node" or "2 nodes"."""
    if not message.startswith("node(s) "):
        return message
    verb, _, rest = message.removeprefix("node(s) ").partition(" ")
    verb = "were unavailable" if verb == "unavailable" else verb
    singular = verb.replace("were", "was").replace("exceed", "exceeds")
    return f"{singular if nodes == 1 else verb} {rest}"


def pod_requests(pod: PodRow) -> str:
    """In the unit of a remedy, so that the two can be compared."""
    return amounts(pod.requests, in_gibibytes)


def nomination(answer: PodExplanation) -> str:
    waits = ", and waits for the pods that it preempted there to end" * answer.awaits_victims
    return f"It is nominated to {answer.nominated}{waits}"


def remedies_heading(answer: PodExplanation) -> str:
    return f"Any one of these {'may' if answer.unmodelled else 'would'} get it bound"


def remedy(each: Remedy) -> str:
    match each.kind:
        case "toleration":
            return "Tolerate " + ", ".join(f"{one.key}:{one.effect}" for one in each.tolerations)
        case "request":
            return f"Ask for no more than {amounts(each.requests, at_most)}"
        case "move":
            moves = (f"{move.pod} from {move.source} to {move.to}" for move in each.moves)
            return f"Move {', '.join(moves)}"
        case "add_nodes":
            return f"Add {plural(each.nodes, 'node')} like {each.like}"
