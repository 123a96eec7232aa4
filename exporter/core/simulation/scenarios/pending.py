"""Why each pending pod waits."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import replace
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from msgspec import structs

from exporter.core.inventory.report import Report
from exporter.core.model.devices import ResourceClaim
from exporter.core.model.records import Kind, Pod, Record, Volume
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.simulation.admission.kueue.pods import queued_pods
from exporter.core.simulation.autoscalers.prospects import Autoscalers
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.node_changes import stays_with_node
from exporter.core.simulation.scenarios import gaps
from exporter.core.simulation.scenarios.gangs import Gang, gang_of, members_needed, place_together
from exporter.core.simulation.scenarios.pending_pools import lacking, scale_up_for
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.interface import Room
from exporter.core.simulation.scheduler.filters.node_resources_fit import NodeResourcesFit
from exporter.core.simulation.scheduler.filters.volume_restrictions import claim_users
from exporter.core.simulation.scheduler.templates import Likeness, as_it_is

_TAKERS_ASKED = 8
_CLAIM_NAME = re.compile(r"(?<=resourceclaim )[\w.-]+")


class PendingReason(StrEnum):
    """A pod has the first that applies."""

    GATED = "gated"
    GANG = "gang"
    FITS = "fits"
    ARRIVING = "arriving"
    SCALABLE = "scalable"
    POOL_LIMIT = "pool_limit"
    NO_NODE = "no_node"
    TOO_LARGE = "too_large"
    CONSTRAINT = "constraint"
    EXHAUSTED = "exhausted"
    FRAGMENTED = "fragmented"


_HAVE_ROOM = (PendingReason.FITS, PendingReason.CONSTRAINT)  # a rule may ask for another member


class Diagnosis(NamedTuple):
    reason: PendingReason
    unmodelled: tuple[str, ...] = ()  # what puts the reason in doubt
    resource: str = ""  # this and the pool are where room lacks, if that can be told
    pool: str = ""


def waiting_pods(report: Report) -> dict[str, Pod]:
    """By key. Without those that are being deleted, and those that count as a queued Workload."""
    queued, pods = queued_pods(report), sorted(report.pending_pods.items())
    return {key: pod for key, pod in pods if not (pod.terminating or key in queued)}


def diagnoses(fork: Fork, only: Collection[str] | None = None) -> dict[str, Diagnosis]:
    """By the pod's key. Pods that schedule alike are judged once."""
    pods = waiting_pods(fork.report)
    if only is not None:
        gangs = {gang_of(pods[key]) for key in only if key in pods} - {None}
        pods = {key: pod for key, pod in pods.items() if key in only or gang_of(pod) in gangs}
    likeness = Likeness(fork, (pod.constraints for pod in pods.values()))
    judged: dict[Hashable, tuple[Pod, Diagnosis]] = {}
    autoscalers = Autoscalers(fork)
    found = {}
    for key, pod in pods.items():
        fork.checkpoint()
        if pod.gated:
            found[key] = Diagnosis(PendingReason.GATED)
            continue
        alike = key if pod.nominated else likeness_of(fork, likeness, key, pod)
        if alike not in judged:
            own = seen_by(fork, key, pod)
            prepared = PreparedPod(own, as_it_is(pod))
            judged[alike] = pod, diagnose(own, prepared, None if pod.nominated else autoscalers)
        found[key] = _with_own_claim_names(pod, *judged[alike])
    return found | _of_gangs(fork, likeness, pods, found)


def _of_gangs(
    fork: Fork, likeness: Likeness, pods: Mapping[str, Pod], alone: Mapping[str, Diagnosis]
) -> dict[str, Diagnosis]:
    """For the pods that would fit alone, where their group's minimum does not."""
    members: dict[Gang, list[str]] = {}
    for key, pod in pods.items():
        if (gang := gang_of(pod)) and alone[key].reason in _HAVE_ROOM:
            members.setdefault(gang, []).append(key)
    found, judged = {}, dict[Hashable, bool | None]()
    for gang, keys in members.items():
        fitting = [key for key in keys if alone[key].reason is PendingReason.FITS]
        own, alike, needed = fork, dict[Hashable, list[Pod]](), members_needed(fork, gang)
        for key in keys if fitting and needed > 1 else ():
            pod, own = pods[key], seen_by(own, key, pods[key])
            apart = pod.nominated or pod.volume_claims or pod.resource_claims
            alike.setdefault(key if apart else likeness.key(as_it_is(pod)), []).append(pod)
        same = needed, *((each, len(them)) for each, them in alike.items())
        if same not in judged:
            sizes = [(them[0], len(them)) for them in alike.values()]
            judged[same] = place_together(own, sizes, needed) if sizes else True
        marks = [Unmodelled.GANG.value] if judged[same] is None else []
        marks += gaps.unread_marks(fork.report, gang[:1])
        reason = PendingReason.FITS if judged[same] else PendingReason.GANG
        for key in fitting:
            causes = tuple(dict.fromkeys((*alone[key].unmodelled, *marks)))
            found[key] = alone[key]._replace(reason=reason, unmodelled=causes)
    return found


def _with_own_claim_names(pod: Pod, judged: Pod, found: Diagnosis) -> Diagnosis:
    """A cause may name a ResourceClaim, of which each replica has its own."""
    if not found.unmodelled or pod.resource_claims == judged.resource_claims:
        return found
    own = dict(zip(judged.resource_claims, pod.resource_claims, strict=True))
    causes = (_CLAIM_NAME.sub(lambda name: own.get(name[0], name[0]), c) for c in found.unmodelled)
    return found._replace(unmodelled=tuple(causes))


def seen_by(fork: Fork, key: str, pod: Pod) -> Fork:
    """The room that is kept for a nominated pod is its own."""
    if pod.nominated not in fork.report.nodes:
        return fork
    own, node = fork.fork(), fork.node(pod.nominated)
    own.put(replace(node, nominated={k: each for k, each in node.nominated.items() if k != key}))
    return own


def awaits_victims(fork: Fork, pod: PreparedPod, nominated: str) -> bool:
    """Whether its nominated node takes it once the pods that preemption ends there have gone."""
    if nominated not in fork.report.nodes:
        return False
    pods, priority = fork.node(nominated).pods, pod.template.priority or 0
    after = fork.fork()
    after.remove(nominated, {k for k, p in pods.items() if p.terminating and p.priority < priority})
    return PreparedPod(after, pod.template).fits_on_any(after, [nominated])


def diagnose(fork: Fork, pod: PreparedPod, autoscalers: Autoscalers | None = None) -> Diagnosis:
    ineligible = pod.ineligible(fork)
    eligible = [node for name, node in fork.nodes().items() if name not in ineligible]
    with_room = [node.name for node in pod.resources.with_room(fork, eligible)]
    on_nodes = _doubts_on_nodes(pod.takers(fork, with_room)) if with_room else None
    if on_nodes is not None:
        reason = PendingReason.FITS
    elif with_room:
        reason = PendingReason.CONSTRAINT
    else:
        reason = _lack(fork, pod.resources, eligible) if eligible else PendingReason.NO_NODE
    causes = map(str, (*pod.unmodelled(fork), *(on_nodes or ())))
    found = Diagnosis(reason, tuple(dict.fromkeys(causes)))
    if on_nodes is None and autoscalers and (hope := scale_up_for(fork, pod, autoscalers)):
        marks = () if hope.sized else (Unmodelled.POOL_SIZE.of(hope.pool),)
        reason = PendingReason(hope.outlook)
        return Diagnosis(reason, (*found.unmodelled, *marks), hope.resource, hope.pool)
    if reason is PendingReason.EXHAUSTED:
        return Diagnosis(reason, found.unmodelled, *lacking(fork, pod, eligible))
    return found


def _doubts_on_nodes(takers: Iterable[Room]) -> list[str] | None:
    """None if no node takes the pod, and empty if one of the first few surely does."""
    causes: set[str] = set()
    for room in islice(takers, _TAKERS_ASKED):
        if not room.unmodelled:
            return []
        causes.update(room.unmodelled)
    return sorted(causes) or None


def _lack(fork: Fork, resources: NodeResourcesFit, eligible: list[SimulatedNode]) -> PendingReason:
    emptied = fork.per_node("emptied", _emptied).by_node
    if not resources.with_room(fork, (emptied[node.name] for node in eligible)):
        return PendingReason.TOO_LARGE
    free = [resources.free_on(node) for node in eligible]
    for name, request in resources.never_from_dra.items():
        if sum([each.get(name, 0) for each in free]) < request:
            return PendingReason.EXHAUSTED
    return PendingReason.FRAGMENTED


def _emptied(node: SimulatedNode) -> SimulatedNode:
    leaving = {key for key, pod in node.pods.items() if not stays_with_node(pod)}
    return replace(node.without(leaving), nominated={})


def likeness_of(fork: Fork, likeness: Likeness, key: str, pod: Pod) -> Hashable:
    """Replicas have claims of their own, which count by what they say and not by their names."""
    template, name = as_it_is(pod), key.partition("/")[2]

    def described(
        content: Callable[[Fork, str], str | None], claims: tuple[str, ...]
    ) -> tuple[str, ...]:
        return tuple(
            (name in claim and content(fork, f"{pod.namespace}/{claim}")) or claim
            for claim in claims
        )

    if pod.volume_claims or pod.resource_claims:
        template = replace(
            template,
            volume_claims=described(_volume_claim, pod.volume_claims),
            resource_claims=described(_resource_claim, pod.resource_claims),
        )
    return likeness.key(template)


def _volume_claim(fork: Fork, key: str) -> str | None:
    """None where its name matters: a volume or a bound pod names it, or it is damaged."""
    claim = fork.records(Kind.VOLUME_CLAIMS).get(key)
    named = key in fork.index(_promised, Kind.PERSISTENT_VOLUMES) or key in claim_users(fork)
    return None if claim and (named or claim.invalid) else repr(claim)


def _promised(volumes: Mapping[str, Record]) -> set[str]:
    return {each.claim for each in volumes.values() if isinstance(each, Volume)}


def _resource_claim(fork: Fork, key: str) -> str:
    """Its devices and the pods that use it are in the record itself."""
    claim = fork.records(Kind.RESOURCE_CLAIMS).get(key)
    return repr(structs.replace(claim, name="") if isinstance(claim, ResourceClaim) else claim)
