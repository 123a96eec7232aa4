"""The pod that the scheduler would see: from a manifest, or like a pod that exists."""

from collections.abc import Hashable, Iterable
from copy import copy
from dataclasses import replace
from functools import cache

from msgspec import structs

from exporter.core.model.constraints import Constraints
from exporter.core.model.placement import PodSelector
from exporter.core.model.quantity import ONE
from exporter.core.model.records import Amounts, Kind, Pod, Volume
from exporter.core.model.settings import without_hami_parameters
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.volumes import VolumeClaim
from exporter.core.model.workloads import PodSet, PodTemplate
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.node_changes import stays_with_node
from exporter.core.simulation.cluster.workloads import LWS_GROUP, LWS_NAME, restart_group
from exporter.core.simulation.scheduler.evidence import (
    Evidence,
    as_its_pod,
    by_plugins,
    newest_pods,
    with_evidence,
)
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.inter_pod_affinity import held_terms
from exporter.core.simulation.scheduler.optional_plugins import (
    extended_resource_toleration,
    pod_node_selector,
)
from exporter.core.simulation.scheduler.owners import in_place_of, present_template

_QUEUED_BY_ITSELF = "kueue.x-k8s.io/managed"  # not so a Job's pod, whose Job keeps the quota


def is_made_again(pod: Pod) -> bool:
    """Whether a controller would replace it on another node. A terminating one has been."""
    return pod.owner is not None and not stays_with_node(pod) and not pod.terminating


def admitted(fork: Fork, pod_set: PodSet) -> PodTemplate:
    template = by_plugins(fork, pod_set)
    if pod_set.dry_run:
        return template
    return _by_optional_plugins(fork, with_evidence(fork, pod_set, template))


def _by_optional_plugins(fork: Fork, template: PodTemplate) -> PodTemplate:
    return extended_resource_toleration(fork, pod_node_selector(fork, template))


def _requests(pod: Pod) -> Amounts:
    """Names past the limit on made-up resources are not kept, but no node offers them either."""
    amounts = without_hami_parameters(pod.requests.amounts)
    return amounts | {"made-up resources": ONE} if pod.requests.uncounted else amounts


def _constraints(pod: Pod) -> Constraints:
    """Marked where it may ask for more than we could read."""
    if not pod.requests.unreadable:
        return pod.constraints
    causes = (*pod.constraints.unmodelled, Unmodelled.UNREADABLE_REQUESTS)
    return structs.replace(pod.constraints, unmodelled=causes)


def as_it_is(pod: Pod) -> PodTemplate:
    """A pending pod, with the claims that it has already."""
    constraints = _constraints(pod)
    made = len(pod.resource_claims) - len(constraints.shared_claims)
    return PodTemplate(
        _requests(pod),
        constraints,
        pod.namespace,
        pod.labels,
        pod.priority,
        volume_claims=pod.volume_claims,
        resource_claims=pod.resource_claims,
        new_claims=constraints.claim_templates[made:],
    )


def replacement(key: str, pod: Pod) -> PodTemplate:
    """What its controller makes in its place. Claims that die with a pod are made anew."""
    constraints, name = _constraints(pod), key.partition("/")[2]
    ephemeral = {f"{name}-{volume}" for volume, _ in constraints.ephemeral_volumes}
    return PodTemplate(
        _requests(pod),
        constraints,
        pod.namespace,
        pod.labels,
        pod.priority,
        volume_claims=tuple(claim for claim in pod.volume_claims if claim not in ephemeral),
        new_volumes=tuple(request for _, request in constraints.ephemeral_volumes),
        resource_claims=constraints.shared_claims,
        new_claims=constraints.claim_templates,
    )


def _free_of_its_leader(pod: Pod, template: PodTemplate) -> PodTemplate:
    """A LeaderWorkerSet adds a selector to its workers, for the domain that their leader got."""
    rules = template.constraints
    if pod.owner and pod.owner.name == pod.labels[LWS_NAME]:
        return template
    added = {t.topology_key for t in rules.affinity for e in t.selector or () if e.key == LWS_GROUP}
    selector = {
        key: value for key, value in rules.placement.node_selector.items() if key not in added
    }
    placement = structs.replace(rules.placement, node_selector=selector)
    return replace(template, constraints=structs.replace(rules, placement=placement))


def with_own_claims(fork: Fork, key: str, template: PodTemplate) -> tuple[PodTemplate, Hashable]:
    """Marks a StatefulSet pod's bound claims as its own, and says what matters of their volumes.

    Pods whose volumes lie in the same place then schedule alike.
    """
    suffix = "-" + key.partition("/")[2]
    claims, volumes = fork.records(Kind.VOLUME_CLAIMS), fork.records(Kind.PERSISTENT_VOLUMES)
    own: dict[str, Hashable] = {}
    for name in template.volume_claims:
        claim = claims.get(f"{template.namespace}/{name}") if name.endswith(suffix) else None
        if not isinstance(claim, VolumeClaim) or "ReadWriteOncePod" in claim.request.access_modes:
            continue
        volume = volumes.get(claim.volume)
        sound = claim.bound and not (claim.terminating or claim.lost or claim.invalid)
        if sound and isinstance(volume, Volume) and not volume.invalid:
            own[name] = volume.driver, volume.node_affinity, frozenset(volume.labels.items())
    return replace(template, own_claims=tuple(own)), tuple(own.values())


def one_more(fork: Fork, key: str, pod: Pod) -> PodTemplate:
    """A further replica, which for a StatefulSet gets claims of its own."""
    template, suffix = replacement(key, pod), "-" + key.partition("/")[2]
    claims = fork.records(Kind.VOLUME_CLAIMS)
    own = {
        name: claim.request
        for name in template.volume_claims
        if name.endswith(suffix)
        and isinstance(claim := claims.get(f"{pod.namespace}/{name}"), VolumeClaim)
    }
    return replace(
        template,
        volume_claims=tuple(name for name in template.volume_claims if name not in own),
        new_volumes=(*own.values(), *template.new_volumes),
    )


class Likeness:
    """Tells which pods schedule alike. A label that no rule selects by makes no difference."""

    def __init__(self, fork: Fork, constraints: Iterable[Constraints]) -> None:
        selectors: list[PodSelector | None] = [term.selector for _, term in held_terms(fork).counts]
        for each in {id(each): each for each in constraints}.values():
            selectors += (term.selector for term in each.terms())
        # Values that no rule names are alike too, or one tenant's rule could part all replicas.
        self._named: dict[str, set[str]] = {}
        for selector in selectors:
            for needed in selector or ():
                self._named.setdefault(needed.key, set()).update(needed.values)
        self._numbers: dict[str, int] = {}
        self._by_id: dict[int, tuple[object, int]] = {}

    def key(self, template: PodTemplate) -> Hashable:
        labels = template.labels
        return (
            template.namespace,
            template.priority,
            self._number(template.requests),
            self._number(template.constraints),
            frozenset(
                (key, value if value in self._named[key] else None)
                for key, value in labels.items()
                if key in self._named
            ),
            tuple([name for name in template.volume_claims if name not in template.own_claims]),
            template.resource_claims,
            template.new_claims,
        )

    def _number(self, shared: object) -> int:
        """Equal records are nearly always one object, which spares comparing them."""
        if (known := self._by_id.get(id(shared))) is None:
            number = self._numbers.setdefault(repr(shared), len(self._numbers))
            known = self._by_id[id(shared)] = shared, number
        return known[1]


class _Known:
    """Each entry holds the objects whose ids are in its key."""

    def __init__(self) -> None:
        self.prepared: dict[int, tuple[PodTemplate, PreparedPod]] = {}
        self.replacements: dict[Hashable, tuple[PodTemplate, Pod]] = {}
        self.alike: dict[Hashable, PreparedPod] = {}


class Templates:
    """Prepares each template once for all the runs of a check, and like replacements together."""

    def __init__(self, fork: Fork) -> None:
        nodes = fork.report.nodes.values()
        self._likeness = cache(
            lambda: Likeness(fork, (pod.constraints for n in nodes for pod in n.pods.values()))
        )
        everywhere = (*(node.pods for node in nodes), fork.report.pending_pods)
        self._newest = cache(lambda: newest_pods(fork, (p for e in everywhere for p in e.values())))
        self._for_any_check = _Known()
        self._admitted: dict[tuple[str, str], PodTemplate] = {}  # by owner
        self._begin(fork)

    def on(self, fork: Fork) -> "Templates":
        """For a check that starts from this fork."""
        other = copy(self)
        other._begin(fork)
        return other

    def _begin(self, fork: Fork) -> None:
        self._fork = fork
        self._own = _Known()  # with the pods that share claims: they depend on who has gone

    def prepared(self, template: PodTemplate) -> PreparedPod:
        same = id(template)
        if not (known := self._for_any_check.prepared.get(same) or self._own.prepared.get(same)):
            self._fork.checkpoint()
            known = self._own.prepared[same] = template, PreparedPod(self._fork, template)
        return known[1]

    def replacement(self, key: str, pod: Pod) -> PodTemplate:
        """One object for the pods that share their records, as replicas do."""
        shared = id(pod.requests), id(pod.constraints), id(pod.labels), pod.namespace, pod.priority
        same = shared, pod.owner, pod.volume_claims
        if found := self._for_any_check.replacements.get(same) or self._own.replacements.get(same):
            return found[0]
        template, volumes = self._from_owner(key, pod) or replacement(key, pod), None
        if restart_group(pod):
            template = _free_of_its_leader(pod, template)
        if _QUEUED_BY_ITSELF in pod.labels:
            template = template.marked([Unmodelled.QUEUE_WAIT.of("a replacement is queued anew")])
        if template.volume_claims:
            template, volumes = with_own_claims(self._fork, key, template)
        shares = template.resource_claims or template.volume_claims != template.own_claims
        known = self._own if shares else self._for_any_check
        alike = self._likeness().key(template), volumes, template.rejection
        if alike not in known.alike:
            known.alike[alike] = self.prepared(template)
        known.prepared[id(template)] = template, known.alike[alike]
        known.replacements[same] = template, pod
        return template

    def _from_owner(self, key: str, pod: Pod) -> PodTemplate | None:
        if not (found := present_template(self._fork, key, pod)):
            return None
        owner, pod_set = found
        if (template := self._admitted.get(name := (owner.kind, owner.key))) is None:
            fork = self._fork
            own = Evidence.of(fork, self._newest().get(name, pod))
            template = own.expected if own else by_plugins(fork, pod_set)
            template = as_its_pod(fork, pod_set, template, own)
            template = self._admitted[name] = _by_optional_plugins(fork, template)
        return in_place_of(key, pod, owner, pod_set, template)
