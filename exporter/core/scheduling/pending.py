"""Why each pending pod waits."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from enum import StrEnum

from msgspec import structs

from exporter.core.model.devices import ResourceClaim
from exporter.core.model.records import Kind, Pod, Record, Volume
from exporter.core.scheduling.cluster.fork import Fork, SimulatedNode
from exporter.core.scheduling.copies.templates import Likeness, as_it_is, stays_with_node
from exporter.core.scheduling.filters.framework import PreparedPod
from exporter.core.scheduling.filters.volume_restrictions import claim_users


class PendingReason(StrEnum):
    """A pod has the first that applies."""

    GATED = "gated"
    FITS = "fits"
    NO_NODE = "no_node"
    TOO_LARGE = "too_large"
    CONSTRAINT = "constraint"
    EXHAUSTED = "exhausted"
    FRAGMENTED = "fragmented"


def pending_reasons(fork: Fork) -> dict[str, PendingReason]:
    """By the pod's key. Pods that schedule alike are judged once."""
    pods = fork.report.pending_pods
    likeness = Likeness(fork, (pod.constraints for pod in pods.values()))
    judged: dict[Hashable, PendingReason] = {}
    found = {}
    for key, pod in pods.items():
        fork.checkpoint()
        alike = key if pod.nominated else _likeness_of(fork, likeness, key, pod)
        if pod.gated:
            found[key] = PendingReason.GATED
        elif (reason := judged.get(alike)) is not None:
            found[key] = reason
        else:
            own = seen_by(fork, key, pod)
            found[key] = judged[alike] = pending_reason(own, PreparedPod(own, as_it_is(pod)))
    return found


def seen_by(fork: Fork, key: str, pod: Pod) -> Fork:
    """The room that is kept for a nominated pod is its own."""
    if pod.nominated not in fork.report.nodes:
        return fork
    own, node = fork.fork(), fork.node(pod.nominated)
    own.put(replace(node, nominated={k: each for k, each in node.nominated.items() if k != key}))
    return own


def pending_reason(fork: Fork, pod: PreparedPod) -> PendingReason:
    ineligible, resources = pod.ineligible(fork), pod.resources
    eligible = [node for name, node in fork.nodes().items() if name not in ineligible]
    if not eligible:
        return PendingReason.NO_NODE
    if with_room := [node.name for node in resources.with_room(fork, eligible)]:
        return PendingReason.FITS if pod.fits_on_any(fork, with_room) else PendingReason.CONSTRAINT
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


def _likeness_of(fork: Fork, likeness: Likeness, key: str, pod: Pod) -> Hashable:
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
