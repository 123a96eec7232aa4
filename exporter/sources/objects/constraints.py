"""What a pod asks of the scheduler: one conversion for running pods, manifests and profiles."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from exporter.core.model.constraints import (
    AffinityTerm,
    Constraints,
    HostPort,
    Scoring,
    SpreadConstraint,
)
from exporter.core.model.placement import Placement, PodSelector, Requirement
from exporter.core.model.settings import Settings
from exporter.core.model.unmodelled import Unmodelled
from exporter.sources.objects import quota_facts, sharing, wire
from exporter.sources.objects.caches import Cache, cache_key
from exporter.sources.objects.placement import is_valid, to_placement, to_selector, to_term
from exporter.sources.objects.requests import to_scoring_adjustments
from exporter.sources.objects.truncation import TRUNCATED, truncated_paths
from exporter.sources.objects.values import Reader
from exporter.sources.objects.volumes import disks_of, to_volume_request

# A path of lenient decoding with one of these in it is part of a rule.
_RULE_FIELDS = frozenset(
    {
        "affinity",
        "hostNetwork",
        "labels",
        "nodeSelector",
        "ports",
        "resourceClaims",
        "resourceClaimStatuses",
        "schedulerName",
        "schedulingGates",
        "tolerations",
        "topologySpreadConstraints",
        "volumes",
    }
)
_NO_AFFINITY = wire.Affinity()
_PACKING_SCHEDULER = "gke.io/optimize-utilization-scheduler"  # kube-scheduler with MostAllocated

_constraints: Cache[Constraints] = Cache()
_placements: Cache[Placement] = Cache()
_scorings: Cache[Scoring] = Cache()


def to_constraints(item: wire.Pod, settings: Settings) -> Constraints:
    """For a template, which the API server has not merged matchLabelKeys into."""
    return _convert(item, settings, stored=False)


def without_pin(item: wire.Pod) -> wire.Pod:
    """For a bound pod. That a DaemonSet has pinned it to its node then says nothing new."""
    affinity = item.spec.affinity or _NO_AFFINITY
    required = affinity.node_affinity.required
    terms = required.node_selector_terms if required else ()
    if len(terms) != 1 or terms[0].match_expressions:
        return item
    if [each.kind for each in item.metadata.owner_references if each.controller] != ["DaemonSet"]:
        return item
    affinity = replace(affinity, node_affinity=replace(affinity.node_affinity, required=None))
    return replace(item, spec=replace(item.spec, affinity=affinity))


def stored_constraints(item: wire.Pod, settings: Settings, *, shares_gpu: bool) -> Constraints:
    """For a pod of the cluster. The key holds all that `_convert` reads, and no more."""
    spec = item.spec
    affinity = spec.affinity or _NO_AFFINITY
    spread = spec.topology_spread_constraints
    key = cache_key(
        (
            spec.containers,
            spec.init_containers,
            spec.resources,
            spec.overhead,
            spec.node_selector,
            spec.tolerations,
            affinity,
            spread,
            spread and [item.metadata.labels.get(k) for c in spread for k in c.match_label_keys],
            [each for each in spec.volumes if each.ephemeral or names_a_disk(each)],
            spec.resource_claims,
            spec.host_network,
            spec.host_users,
            spec.scheduler_name,
            spec.scheduling_gates,
            spec.priority_class_name,
            spec.preemption_policy,
            spec.active_deadline_seconds is None,
            spec.workload_ref is None and spec.scheduling_group is None,
            shares_gpu and _asks_for_fractions(item),
            item.unreadable,
            settings.ignored_resources,
        )
    )
    if (known := _constraints.get(hash(key))) is not None:
        return known
    return _constraints.add(key, _convert(item, settings, stored=True))


def names_a_disk(volume: wire.PodVolume) -> object:
    return (
        volume.aws_elastic_block_store
        or volume.azure_disk
        or volume.cinder
        or volume.gce_persistent_disk
        or volume.portworx_volume
        or volume.iscsi
        or volume.rbd
    )


def _convert(item: wire.Pod, settings: Settings, *, stored: bool) -> Constraints:
    spec, labels = item.spec, item.metadata.labels
    affinity = spec.affinity or _NO_AFFINITY
    # A stored term has the values that the labels had when the pod was made.
    unmerged = {} if stored else labels
    reader = Reader()
    affinity_terms = tuple(_term(each, unmerged) for each in affinity.pod_affinity.required)
    anti_affinity_terms = tuple(
        _term(each, unmerged) for each in affinity.pod_anti_affinity.required
    )
    spread = tuple(
        _spread(each, labels)
        for each in spec.topology_spread_constraints
        if each.when_unsatisfiable != "ScheduleAnyway"
    )
    ephemeral = tuple(
        (each.name, to_volume_request(each.ephemeral.volume_claim_template, reader))
        for each in spec.volumes
        if each.ephemeral
    )
    damaged = (
        bool(reader.invalid)
        or any(_is_rule(path) for path in item.unreadable if not path.endswith(TRUNCATED))
        or not all(is_valid(c.selector) and c.topology_key and c.max_skew > 0 for c in spread)
        or not all(
            # A stored term lacks its topologyKey only where that is unread.
            is_valid(t.selector) and is_valid(t.namespace_selector) and (stored or t.topology_key)
            for t in affinity_terms + anti_affinity_terms
        )
    )
    claims = spec.resource_claims
    return Constraints(
        placement=_placements.shared(to_placement(spec)),
        host_ports=tuple(dict.fromkeys(_host_ports(spec))),
        affinity=affinity_terms,
        anti_affinity=anti_affinity_terms,
        spread=spread,
        disks=tuple(disk for each in spec.volumes for disk in disks_of(each)),
        ephemeral_volumes=ephemeral,
        claim_templates=tuple(filter(None, (each.resource_claim_template_name for each in claims))),
        shared_claims=tuple(filter(None, (each.resource_claim_name for each in claims))),
        init_resources=tuple(
            name
            for each in spec.init_containers
            for name in each.resources.limits
            if "/" in name and each.restart_policy != "Always"
        ),
        preempts=spec.preemption_policy != "Never",
        scoring=_scorings.shared(_scoring(item, settings, unmerged)),
        unmodelled=tuple(_unmodelled(item, settings, damaged)),
        priority_class=spec.priority_class_name,
        has_deadline=spec.active_deadline_seconds is not None,
        best_effort=quota_facts.is_best_effort(spec),
        cross_namespace_affinity=quota_facts.crosses_namespaces(affinity),
        limits=quota_facts.limits_of(spec),
        unspecified=quota_facts.unspecified(spec),
    )


def _scoring(item: wire.Pod, settings: Settings, unmerged: Mapping[str, str]) -> Scoring:
    spec = item.spec
    affinity = spec.affinity or _NO_AFFINITY
    pending_adjustment, bound_adjustment = to_scoring_adjustments(spec, settings)
    return Scoring(
        node_affinity=tuple(
            (each.weight, to_term(each.preference)) for each in affinity.node_affinity.preferred
        ),
        pod_affinity=tuple(
            (sign * each.weight, _term(each.pod_affinity_term, unmerged))
            for sign, rules in ((1, affinity.pod_affinity), (-1, affinity.pod_anti_affinity))
            for each in rules.preferred
            if each.weight
        ),
        spread=tuple(
            _spread(each, item.metadata.labels)
            for each in spec.topology_spread_constraints
            if each.when_unsatisfiable == "ScheduleAnyway"
        ),
        pending_adjustment=pending_adjustment,
        bound_adjustment=bound_adjustment,
        packs=spec.scheduler_name == _PACKING_SCHEDULER,
    )


def _is_rule(path: str) -> bool:
    return path in ("object", "metadata", "spec") or not _RULE_FIELDS.isdisjoint(path.split("."))


def _merged(
    selector: wire.LabelSelector | None,
    labels: Mapping[str, str],
    same: tuple[str, ...],
    other: tuple[str, ...] = (),
) -> PodSelector | None:
    requirements = to_selector(selector)
    if requirements is None:
        return None
    added = (
        Requirement(key, operator, (labels[key],))
        for operator, keys in (("In", same), ("NotIn", other))
        for key in keys
        if key in labels
    )
    return tuple(dict.fromkeys((*requirements, *added)))


def _term(term: wire.AffinityTerm, labels: Mapping[str, str]) -> AffinityTerm:
    return AffinityTerm(
        _merged(term.label_selector, labels, term.match_label_keys, term.mismatch_label_keys),
        term.topology_key,
        term.namespaces,
        to_selector(term.namespace_selector),
    )


def _spread(constraint: wire.SpreadConstraint, labels: Mapping[str, str]) -> SpreadConstraint:
    """Merged for stored pods too: before 1.34 the API server left that to the scheduler."""
    return SpreadConstraint(
        _merged(constraint.label_selector, labels, constraint.match_label_keys),
        constraint.topology_key,
        constraint.max_skew,
        constraint.min_domains or 1,
        honors_affinity=constraint.node_affinity_policy != "Ignore",
        honors_taints=constraint.node_taints_policy == "Honor",
    )


def _host_ports(spec: wire.PodSpec) -> Iterator[HostPort]:
    sidecars = (each for each in spec.init_containers if each.restart_policy == "Always")
    for container in (*sidecars, *spec.containers):
        for port in container.ports:
            number = port.host_port or (port.container_port if spec.host_network else 0)
            if number > 0:
                yield HostPort(number, port.protocol or "TCP", port.host_ip or "0.0.0.0")


def _asks_for_fractions(item: wire.Pod) -> bool:
    return any(map(sharing.is_kai_request, item.metadata.annotations))


def _unmodelled(item: wire.Pod, settings: Settings, damaged: bool) -> Iterator[str]:
    spec = item.spec
    containers = spec.containers + spec.init_containers
    present = {
        Unmodelled.SCHEDULER: spec.scheduler_name
        not in ("", "default-scheduler", _PACKING_SCHEDULER),
        Unmodelled.GATES: spec.scheduling_gates,
        Unmodelled.GANG: spec.workload_ref or spec.scheduling_group,
        Unmodelled.DECLARED_FEATURES: (spec.host_network and spec.host_users is False)
        or any(map(_needs_a_feature, containers)),
        Unmodelled.GPU_FRACTIONS: _asks_for_fractions(item),
        Unmodelled.UNREADABLE_POD: damaged,
    }
    yield from (cause.value for cause, found in present.items() if found)
    yield from map(Unmodelled.TRUNCATED.of, truncated_paths(item))
    asked = {
        name for each in quota_facts.resources_of(spec) for name in each.requests | each.limits
    }
    for name in sorted(filter(settings.scheduler_ignores, asked)):
        yield Unmodelled.IGNORED_RESOURCE.of(name)


def _needs_a_feature(container: wire.Container) -> bool:
    return any(
        rule.action == "RestartAllContainers" for rule in container.restart_policy_rules
    ) or any(mount.bind_mount_options for mount in container.volume_mounts)
