"""ResourceQuota: how many more pods a namespace may create."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from itertools import chain, filterfalse
from typing import NamedTuple

from exporter.core.model.constraints import Constraints, VolumeRequest
from exporter.core.model.nodes import is_dead
from exporter.core.model.placement import Requirement
from exporter.core.model.policies import ResourceQuota
from exporter.core.model.quantity import EXACT, ONE, ZERO, is_extended, plain
from exporter.core.model.records import Amounts, Kind, Pod, Record
from exporter.core.model.volumes import VolumeClaim
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.cluster.state import Watcher
from exporter.core.simulation.cluster.storage_classes import default_class
from exporter.core.simulation.scheduler.filters.devices.claims import claims_usage, quota_usage
from exporter.core.simulation.scheduler.templates import as_it_is

Pods = Sequence[tuple[PodTemplate, int]]  # with the number of each


class Admitted(NamedTuple):
    times: int
    refusal: str  # of the next, in the API server's words


def existing(pod: Pod) -> PodTemplate:
    """With the claims that end when it does."""
    return replace(as_it_is(pod), new_claims=pod.constraints.claim_templates)


@dataclass
class QuotaUse:
    """One quota, and what counts against it now."""

    fork: Fork
    name: str
    quota: ResourceQuota
    used: Amounts  # a key is missing while the quota's status lacks it
    _usages: dict[int, tuple[PodTemplate, Amounts]] = field(default_factory=dict)

    def usage(self, template: PodTemplate) -> Amounts:
        """What one such pod adds to the keys that the quota limits."""
        if template.is_admitted:
            return {}
        if (known := self._usages.get(id(template))) is None:
            known = self._usages[id(template)] = template, _usage(self.fork, self.quota, template)
        return known[1]

    def add(self, usage: Amounts, sign: int) -> None:
        for key in usage.keys() & self.used.keys():
            self.used[key] = max(ZERO, EXACT.fma(usage[key], sign, self.used[key]))

    def refusal_at_any_use(self, template: PodTemplate) -> str:
        """What no other pod's ending would mend."""
        if template.is_admitted:
            return ""
        name, quota, used = self.name, self.quota, self.used
        missing = sorted(template.constraints.unspecified.intersection(quota.hard))
        if missing and _in_scope(quota, template.constraints):
            return f"failed quota: {name}: must specify {','.join(missing)}"
        for key in sorted(_of_new_claims(self.fork, quota, template) & used.keys()):
            if key in quota.hard and used[key] > quota.hard[key]:
                figures = f"used with the input's claims: {key}={plain(used[key])}"
                return f"exceeded quota: {name}, {figures}, limited: {key}={plain(quota.hard[key])}"
        unknown = min(self.usage(template).keys() - used.keys(), default="")
        return unknown and f"status unknown for quota: {name}, resources: {unknown}"

    def admits(self, pods: Pods) -> Iterator[Admitted]:
        """By each of its keys: how often all these pods."""
        if refusal := next(filter(None, (self.refusal_at_any_use(t) for t, _ in pods)), ""):
            yield Admitted(0, refusal)
            return
        asked: Amounts = {}
        for template, number in pods:
            for key, amount in self.usage(template).items() if number else ():
                asked[key] = EXACT.fma(amount, number, asked.get(key, ZERO))
        for key, amount in sorted(asked.items()):
            hard, used = self.quota.hard[key], self.used[key]
            figures = f"requested: {key}={plain(amount)}, used: {key}={plain(used)}"
            yield Admitted(
                int(EXACT.divide_int(max(ZERO, EXACT.subtract(hard, used)), amount)),
                f"exceeded quota: {self.name}, {figures}, limited: {key}={plain(hard)}",
            )


class Quotas(Watcher):
    """Every namespace's. As a watcher, it charges each new pod and releases each that has gone."""

    def __init__(
        self, fork: Fork, source: "Quotas | None" = None, gone: Iterable[Pod] = ()
    ) -> None:
        self._fork, self._source = fork, source
        self._uses: dict[str, list[QuotaUse]] = {}
        self._gone: dict[str, list[Pod]] = {}
        for pod in gone if fork.records(Kind.RESOURCE_QUOTAS) else ():
            self._gone.setdefault(pod.namespace, []).append(pod)
        if source is None and fork.records(Kind.RESOURCE_QUOTAS):
            for node in fork.changed.values():
                if node.added:
                    self.node_added(node)

    def at_rest(self) -> "Quotas":
        """A copy that counts the terminating pods which will end, and none of those that will not.

        A status has dropped each that is past its grace period, whether or not it has ended.
        """
        return _AtRest(self._fork, self)

    def without(self, gone: Iterable[Pod]) -> "Quotas":
        """A copy, once these pods are gone."""
        return Quotas(self._fork, self, gone)

    def of(self, namespace: str) -> list[QuotaUse]:
        if namespace in self._uses:
            return self._uses[namespace]
        fork = self._fork
        if self._source:
            uses = [replace(each, used=each.used.copy()) for each in self._source.of(namespace)]
        else:
            quotas = fork.index(_quotas_by_namespace, Kind.RESOURCE_QUOTAS).get(namespace, {})
            uses = [QuotaUse(fork, name, each, _used(fork, each)) for name, each in quotas.items()]
        self._uses[namespace] = uses
        if uses:
            self._adjust(namespace)
        return uses

    def _adjust(self, namespace: str) -> None:
        for pod in self._gone.get(namespace, ()):
            if not self._is_stuck(pod):
                self._release(pod)

    def _is_stuck(self, pod: Pod) -> bool:
        return pod.terminating and self._is_on_dead_node(pod)

    def _is_on_dead_node(self, pod: Pod) -> bool:
        return self._fork.has_node(pod.node) and is_dead(self._fork.node(pod.node).node)

    def admits(self, namespace: str, pods: Pods) -> Admitted | None:
        """How often the namespace admits all these pods. None if nothing limits them."""
        found = (each for use in self.of(namespace) for each in use.admits(pods))
        return min(found, key=lambda each: each.times, default=None)

    def refusal(self, pod: SimulatedPod) -> str:
        assert pod.template
        found = self.admits(pod.record.namespace, [(pod.template, 1)])
        return found.refusal if found and not found.times else ""

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        if before is PodState.NEW and pod.template:
            for use in self.of(pod.record.namespace):
                use.add(use.usage(pod.template), 1)
        elif pod.state is (PodState.TERMINATING if self._is_stuck(pod.record) else PodState.GONE):
            self._release(pod.record)
        elif pod.state is PodState.GONE:  # its dead Node was deleted
            for use in self.of(pod.record.namespace):
                usage = _usage(self._fork, use.quota, existing(pod.record))
                use.add({"count/pods": usage.get("count/pods", ZERO)}, -1)

    def node_added(self, node: SimulatedNode) -> None:
        """No status counts the pods that come with it."""
        for pod in node.pods.values():
            for use in self.of(pod.namespace):
                use.add(_usage(self._fork, use.quota, as_it_is(pod)), 1)

    def _release(self, pod: Pod) -> None:
        for use in self.of(pod.namespace):
            usage = _usage(self._fork, use.quota, existing(pod))
            if self._is_on_dead_node(pod):
                usage.pop("count/pods", None)  # its object stays
            use.add(usage, -1)


class _AtRest(Quotas):
    @cached_property
    def _pods(self) -> dict[str, list[Pod]]:
        report, found = self._fork.report, defaultdict(list)
        bound = (pod for figures in report.nodes.values() for pod in figures.pods.values())
        for pod in chain(bound, report.pending_pods.values()):
            found[pod.namespace].append(pod)
        return found

    def _adjust(self, namespace: str) -> None:
        pods = self._pods[namespace]
        if not any(pod.terminating for pod in pods):
            return
        for pod in filter(self._is_stuck, pods):
            self._release(pod)
        for use in self.of(namespace):
            self._fork.checkpoint()
            counted = replace(use, used=dict.fromkeys(use.used, ZERO))
            for pod in filterfalse(self._is_stuck, pods):
                counted.add(_usage(self._fork, use.quota, as_it_is(pod)), 1)
            use.used = {key: max(amount, counted.used[key]) for key, amount in use.used.items()}


def _quotas_by_namespace(records: Mapping[str, Record]) -> dict[str, dict[str, ResourceQuota]]:
    found: dict[str, dict[str, ResourceQuota]] = {}
    for key, quota in sorted(records.items()):
        if isinstance(quota, ResourceQuota):
            found.setdefault(quota.namespace, {})[key.partition("/")[2]] = quota
    return found


def _of_new_claims(fork: Fork, quota: ResourceQuota, template: PodTemplate) -> set[str]:
    """The keys that are charged for claims of the input, without which the pod cannot run."""
    claims = fork.records(Kind.VOLUME_CLAIMS)
    return {
        key
        for name in (() if quota.scopes else template.volume_claims)
        if isinstance(claim := claims.get(f"{quota.namespace}/{name}"), VolumeClaim)
        and not claim.stored
        for key, _ in _of_volume(fork, claim.request)
    }


def _used(fork: Fork, quota: ResourceQuota) -> Amounts:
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
        for pod in (*bound, *report.pending_pods.values()):
            if pod.namespace == quota.namespace:
                more += _usage(fork, quota, as_it_is(pod)).items()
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


def _usage(fork: Fork, quota: ResourceQuota, template: PodTemplate) -> Amounts:
    uses = list(_of_pod(template)) if _in_scope(quota, template.constraints) else []
    if not quota.scopes:  # a scope is about pods, and so leaves their claims out
        uses += (each for volume in template.new_volumes for each in _of_volume(fork, volume))
        uses += quota_usage(fork, template).items()
    usage: Amounts = {}
    for key, amount in uses:
        if key in quota.hard and amount:
            usage[key] = EXACT.add(usage.get(key, ZERO), amount)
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
