"""Why does this pod wait, and what would get it bound? Or if it is bound, what does it hold?"""

from collections import Counter
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any, Literal

from msgspec.structs import asdict

from exporter.core.inventory.report import Report
from exporter.core.model.errors import NotFoundError, did_you_mean, excerpt
from exporter.core.model.placement import Toleration
from exporter.core.model.records import EffectiveRequests, Kind, Pod
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.simulation.admission.kueue.pods import queued_pods
from exporter.core.simulation.autoscalers.prospects import Autoscalers, Outlook
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios import gaps, remedies
from exporter.core.simulation.scenarios.gangs import gang_of
from exporter.core.simulation.scenarios.moves import make_room
from exporter.core.simulation.scenarios.obstacles import POOL_STEPS, gate_obstacle, obstacles
from exporter.core.simulation.scenarios.pending import (
    PendingReason,
    awaits_victims,
    diagnose,
    diagnoses,
    seen_by,
)
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.templates import as_it_is
from exporter.queries.answer import Answer, by_resource
from exporter.queries.explain_node import PodRow, pod_row
from exporter.queries.fit import Move, move_rows
from exporter.queries.holders import shares_by_pod
from exporter.queries.parameters import Parameters
from exporter.queries.question import Context, Question

_MISSES_SHOWN = 5


class PodParameters(Parameters, frozen=True):
    namespace: str
    name: str


class NearMiss(Answer, frozen=True):
    """An eligible node, and what it lacks or which rule closes it."""

    node: str
    lacks: dict[str, Decimal]
    refusals: list[str]


class Remedy(Answer, frozen=True, omit_defaults=True):
    """One change that alone would get the pod bound."""

    kind: Literal["toleration", "request", "move", "add_nodes"]
    tolerations: list[Toleration] = []
    requests: dict[str, Decimal] = {}  # those that must shrink, and to what
    moves: list[Move] = []
    like: str = ""  # the node to add copies of
    nodes: int = 0


class PoolProspect(Answer, frozen=True):
    """Whether a pool would add a node for the pod, and if not, what stops it."""

    pool: str
    outlook: Outlook
    cause: str


class PodExplanation(PodRow, frozen=True):
    """A pod's requests, and if it has no node, why not. The smallest remedy comes first."""

    main_rows = "nearest_misses"

    node: str | None
    volume_claims: list[str]
    resource_claims: list[str]
    reason: PendingReason | None = None  # null if it is bound, or being deleted
    refusal: str | None = None  # set where the scheduler tries no node at all
    nominated: str | None = None  # the node that is kept for it
    awaits_victims: bool = False  # it fits there once the pods that it preempted have gone
    nodes: int = 0
    nodes_by_reason: dict[str, int] = {}  # as in the scheduler's FailedScheduling message
    nearest_misses: list[NearMiss] = []
    remedies: list[Remedy] = []
    workload: str | None = None  # NAMESPACE/NAME of Kueue's Workload, while that holds it back
    pools: list[PoolProspect] = []  # the most hopeful first
    unmodelled: list[str] = []
    assumes: list[str] = []
    causes: list[str] = []  # in the terms of the pod's own spec
    next_step: str | None = None  # advice. Unlike a remedy, it was not tried
    node_is_missing: bool = False


def explain_pod(
    report: Report, namespace: str, name: str, checkpoint: Callable[[], None] = lambda: None
) -> PodExplanation:
    key = f"{namespace}/{name}"
    pod = _find(report, key)
    known: dict[str, Any] = asdict(pod_row(key, pod, shares_by_pod(report, [key]))) | {
        "node": pod.node or None,
        "volume_claims": list(pod.volume_claims),
        "resource_claims": list(pod.resource_claims),
        "node_is_missing": pod.node in report.missing_nodes,
    }
    if pod.node or pod.terminating:
        return PodExplanation(**known)
    if pod.gated:
        workload = queued_pods(report).get(key)
        cause, step = gate_obstacle(pod, queued=bool(workload))
        return PodExplanation(
            **known, reason=PendingReason.GATED, workload=workload, causes=[cause], next_step=step
        )
    fork = seen_by(Fork(report, checkpoint), key, pod)
    prepared = PreparedPod(fork, as_it_is(pod))
    autoscalers = None if pod.nominated else Autoscalers(fork)
    (reason, unmodelled, *_), refusal = diagnose(fork, prepared, autoscalers), prepared.refusal
    if reason is PendingReason.FITS and gang_of(pod):
        reason, unmodelled, *_ = diagnoses(Fork(report, checkpoint), [key])[key]
    messages = {} if refusal else prepared.messages(fork)
    nodes = Counter(message for refusals in messages.values() for message in refusals)
    stuck = reason not in (PendingReason.FITS, PendingReason.GANG) and not refusal
    awaits = stuck and awaits_victims(fork, prepared, pod.nominated)
    found = list(_remedies(fork, prepared, pod.requests)) if stuck and not awaits else []
    if Kind.LIMIT_RANGES in report.unread and any(each.requests for each in found):
        unmodelled += (Unmodelled.UNREAD_KIND.of(Kind.LIMIT_RANGES),)
    full = gaps.full_node_marks(report, pod.requests.amounts) if stuck else []
    prospects = autoscalers.prospects(fork, prepared) if autoscalers and stuck else []
    held_by = obstacles(fork, pod, prepared, reason)
    step = POOL_STEPS.get(reason, held_by[0].next_step)
    return PodExplanation(
        **known,
        causes=[each.cause for each in held_by],
        next_step="Wait for its victims to end" if awaits else step,
        reason=reason,
        refusal=refusal.explanation if refusal else None,
        nominated=pod.nominated or None,
        awaits_victims=awaits,
        nodes=len(report.nodes),
        nodes_by_reason=dict(sorted(nodes.items(), key=lambda each: (-each[1], each[0]))),
        nearest_misses=_near_misses(fork, prepared, messages) if stuck else [],
        remedies=found,
        pools=[PoolProspect(*each[:3]) for each in prospects],
        unmodelled=[*gaps.marks(report), *unmodelled, *full],
        assumes=gaps.assumes(report),
    )


def _find(report: Report, key: str) -> Pod:
    everywhere = [report.pending_pods, *report.bound_pods()]
    if found := next((pods[key] for pods in everywhere if key in pods), None):
        return found
    namespace = key.partition("/")[0] + "/"
    neighbours = [each for pods in everywhere for each in pods if each.startswith(namespace)]
    hint = did_you_mean(key, neighbours[:2000])
    raise NotFoundError(f"no pod {excerpt(key)} is pending or on a node{hint}")


def _near_misses(
    fork: Fork, pod: PreparedPod, messages: dict[str, tuple[str, ...]]
) -> list[NearMiss]:
    ineligible = pod.ineligible(fork)
    with_room = [
        NearMiss(name, {}, list(refusals))
        for name, refusals in sorted(messages.items())
        if name not in ineligible and pod.resources.fits(fork, fork.node(name))
    ]
    short = remedies.nearest_misses(fork, pod, _MISSES_SHOWN)
    lacking = [NearMiss(name, by_resource(lacks), []) for name, lacks in short.items()]
    return (with_room + lacking)[:_MISSES_SHOWN]


def _remedies(fork: Fork, pod: PreparedPod, asked: EffectiveRequests) -> Iterator[Remedy]:
    if tolerations := remedies.tolerations_needed(fork, pod):
        yield Remedy("toleration", tolerations=list(tolerations))
    if requests := remedies.smaller_requests(fork, pod, asked):
        yield Remedy("request", requests=by_resource(requests))
    if moves := move_rows(make_room(fork, [(pod, 1)])):
        yield Remedy("move", moves=moves)
    if like := remedies.node_to_copy(fork, pod):
        yield Remedy("add_nodes", like=like, nodes=1)


def _ask(context: Context, given: PodParameters) -> PodExplanation:
    return explain_pod(context.report(), given.namespace, given.name, context.checkpoint)


POD = Question("pods/{namespace}/{name}", PodParameters, PodExplanation, _ask, simulates=True)
