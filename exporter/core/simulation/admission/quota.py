"""ResourceQuota: how many more pods a namespace may create."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import NamedTuple

from exporter.core.model.constraints import Constraints, VolumeRequest
from exporter.core.model.placement import Requirement
from exporter.core.model.policies import ResourceQuota
from exporter.core.model.quantity import EXACT, ONE, ZERO, is_extended, plain
from exporter.core.model.records import Amounts, Kind, Pod, Record
from exporter.core.model.volumes import VolumeClaim
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.filters.devices.claims import claims_usage, quota_usage
from exporter.core.simulation.scheduler.filters.volumes.claims import default_class
from exporter.core.simulation.scheduler.templates import as_it_is

Pods = Sequence[tuple[PodTemplate, int]]  # with the number of each


class Admitted(NamedTuple):
    times: int
    refusal: str  # of the next, in the API server's words


def admitted_by_quotas(
    fork: Fork, namespace: str, pods: Pods, ending: Iterable[Pod] = ()
) -> Admitted | None:
    """How often the namespace admits all these pods, once those `ending` are gone."""
    released = existing(ending)
    found = [
        each
        for name, quota in quotas_of(fork, namespace)
        for each in _limits(fork, name, quota, pods, released)
    ]
    return min(found, key=lambda each: each.times, default=None)


def quotas_of(fork: Fork, namespace: str) -> list[tuple[str, ResourceQuota]]:
    return [
        (key.partition("/")[2], quota)
        for key, quota in sorted(fork.records(Kind.RESOURCE_QUOTAS).items())
        if isinstance(quota, ResourceQuota) and quota.namespace == namespace
    ]


def existing(pods: Iterable[Pod]) -> Pods:
    """With the claims that end when they do."""
    return [(replace(as_it_is(pod), new_claims=pod.constraints.claim_templates), 1) for pod in pods]


def exceeded(name: str, quota: ResourceQuota, key: str, requested: Decimal, taken: Decimal) -> str:
    figures = f"requested: {key}={plain(requested)}, used: {key}={plain(taken)}"
    return f"exceeded quota: {name}, {figures}, limited: {key}={plain(quota.hard[key])}"


def _limits(
    fork: Fork, name: str, quota: ResourceQuota, pods: Pods, released: Pods
) -> Iterator[Admitted]:
    for template, _ in pods:
        missing = sorted(template.constraints.unspecified.intersection(quota.hard))
        if missing and _in_scope(quota, template.constraints):
            yield Admitted(0, f"failed quota: {name}: must specify {','.join(missing)}")
    used = used_of(fork, quota)
    for key in sorted(_of_new_claims(fork, quota, pods) & used.keys() & quota.hard.keys()):
        if used[key] > quota.hard[key]:
            figures = f"used with the input's claims: {key}={plain(used[key])}"
            yield Admitted(
                0, f"exceeded quota: {name}, {figures}, limited: {key}={plain(quota.hard[key])}"
            )
    freed = usage_of(fork, quota, released)
    for key, amount in sorted(usage_of(fork, quota, pods).items()):
        if key not in used:
            yield Admitted(0, f"status unknown for quota: {name}, resources: {key}")
            continue
        taken = max(ZERO, EXACT.subtract(used[key], freed.get(key, ZERO)))
        left = max(ZERO, EXACT.subtract(quota.hard[key], taken))
        yield Admitted(
            int(EXACT.divide_int(left, amount)), exceeded(name, quota, key, amount, taken)
        )


def _of_new_claims(fork: Fork, quota: ResourceQuota, pods: Pods) -> set[str]:
    """The keys that are charged for claims of the input, without which these pods cannot run."""
    claims = fork.records(Kind.VOLUME_CLAIMS)
    names = {name for template, number in pods if number for name in template.volume_claims}
    return {
        key
        for name in (() if quota.scopes else names)
        if isinstance(claim := claims.get(f"{quota.namespace}/{name}"), VolumeClaim)
        and not claim.stored
        for key, _ in _of_volume(fork, claim.request)
    }


def used_of(fork: Fork, quota: ResourceQuota) -> Amounts:
    """A quota or a claim in the input has no status yet, so we count as the controller will."""
    claims = [
        each.request
        for each in fork.index(_claims_by_namespace, Kind.VOLUME_CLAIMS).get(quota.namespace, ())
        if quota.used is None or not each.stored
    ]
    used = dict.fromkeys(quota.hard, ZERO) if quota.used is None else quota.used.copy()
    more = [each for claim in claims if not quota.scopes for each in _of_volume(fork, claim)]
    if not quota.scopes:
        more += claims_usage(fork, quota.namespace, new_only=quota.used is not None).items()
    if quota.used is None:
        report = fork.report
        bound = (pod for figures in report.nodes.values() for pod in figures.pods.values())
        pods = [
            pod
            for pod in (*bound, *report.pending_pods.values())
            if pod.namespace == quota.namespace
        ]
        more += usage_of(fork, quota, [(as_it_is(pod), 1) for pod in pods]).items()
    for key, amount in more:
        if key in used:
            used[key] = EXACT.add(used[key], amount)
    return used


def _claims_by_namespace(claims: Mapping[str, Record]) -> dict[str, list[VolumeClaim]]:
    found: dict[str, list[VolumeClaim]] = {}
    for claim in claims.values():
        if isinstance(claim, VolumeClaim):
            found.setdefault(claim.namespace, []).append(claim)
    return found


def usage_of(fork: Fork, quota: ResourceQuota, pods: Pods) -> Amounts:
    """What the pods add to the keys that the quota limits."""
    usage: Amounts = {}
    for template, number in pods:
        uses = list(_of_pod(template)) if _in_scope(quota, template.constraints) else []
        if not quota.scopes:  # a scope is about pods, and so leaves their claims out
            uses += (each for volume in template.new_volumes for each in _of_volume(fork, volume))
            uses += quota_usage(fork, template).items()
        for key, amount in uses:
            if key in quota.hard and amount and number:
                usage[key] = EXACT.fma(amount, number, usage.get(key, ZERO))
    return usage


def _of_pod(template: PodTemplate) -> Iterator[tuple[str, Decimal]]:
    yield "count/pods", ONE
    for name, amount in template.requests.items():
        yield f"requests.{name}", amount
        if not is_extended(name):  # the bare name of a GPU is accepted, and enforces nothing
            yield name, amount
    yield from ((f"limits.{name}", amount) for name, amount in template.constraints.limits)


def _of_volume(fork: Fork, volume: VolumeRequest) -> Iterator[tuple[str, Decimal]]:
    storage_class = default_class(fork) if volume.storage_class is None else volume.storage_class
    yield "count/persistentvolumeclaims", ONE
    for prefix in ("", f"{storage_class}.storageclass.storage.k8s.io/"):
        yield f"{prefix}persistentvolumeclaims", ONE
        yield f"{prefix}requests.storage", volume.size


def _in_scope(quota: ResourceQuota, pod: Constraints) -> bool:
    holds = {
        "BestEffort": pod.best_effort,
        "NotBestEffort": not pod.best_effort,
        "Terminating": pod.has_deadline,
        "NotTerminating": not pod.has_deadline,
        "CrossNamespacePodAffinity": pod.cross_namespace_affinity,
    }

    def matches(scope: Requirement) -> bool:
        if scope.key == "PriorityClass":
            return scope.matches(pod.priority_class or None)
        return holds.get(scope.key, False)

    return all(map(matches, quota.scopes))
