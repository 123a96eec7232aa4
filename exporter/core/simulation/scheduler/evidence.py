"""What running pods have beyond their own template, which admission will give new pods too."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from heapq import nlargest

from msgspec import structs

from exporter.core.model.placement import Toleration, tolerated
from exporter.core.model.policies import Namespace
from exporter.core.model.quantity import EXACT, ZERO, is_extended
from exporter.core.model.records import Amounts, Kind, Pod
from exporter.core.model.requests import total
from exporter.core.model.settings import without_hami_parameters
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodSet, PodTemplate, Workload
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.owners import owner_of, workload_of

MOST_EXAMINED = 50  # of the newest pods, since each costs the conversion of its template
_QUEUED = "kueue.x-k8s.io/managed"  # such a pod has its flavor's selector and tolerations


def by_plugins(fork: Fork, pod_set: PodSet) -> PodTemplate:
    """After the admission plugins that every cluster has."""
    if pod_set.admit is None:
        return pod_set.template
    return pod_set.admit(fork.records, fork.unread, fork.report.absent, fork.report.version)


@dataclass(frozen=True)
class Evidence:
    """A pod beside the template that it was made from."""

    pod: Pod
    pod_set: PodSet
    expected: PodTemplate  # by the plugins alone
    current: bool  # else its template is gone, and this is its workload's present one

    @classmethod
    def of(cls, fork: Fork, pod: Pod) -> "Evidence | None":
        owner = owner_of(fork, pod)
        if pod.invalid or not (owner and (workload := workload_of(fork, owner))):
            return None
        pod_set = workload.pod_sets[0]
        return cls(pod, pod_set, by_plugins(fork, pod_set), owner.has_updated(pod))

    @property
    def has_sidecars(self) -> bool:
        return self.pod.requests.containers > self.pod_set.containers

    @property
    def predates_defaults(self) -> bool:
        """A LimitRange has come since."""
        written = self.pod_set.template.constraints.unspecified
        return bool(
            self.pod.constraints.unspecified & written - self.expected.constraints.unspecified
        )

    @property
    def requests(self) -> Amounts:
        return self._beyond(
            without_hami_parameters(self.pod.requests.amounts),
            self.pod_set.template.requests,
            self.expected.requests,
        )

    @property
    def limits(self) -> Amounts:
        templates = self.pod, self.pod_set.template, self.expected
        return self._beyond(*(dict(each.constraints.limits) for each in templates))

    def _beyond(self, has: Amounts, written: Amounts, expected: Amounts) -> Amounts:
        base = written if self.predates_defaults else expected
        return {
            name: EXACT.subtract(amount, base.get(name, ZERO))
            for name, amount in has.items()
            if amount > base.get(name, ZERO)
            # Without a sidecar, a LimitRange's earlier default explains it.
            and (self.has_sidecars or written.get(name) == expected.get(name))
        }

    @property
    def tolerations(self) -> list[Toleration]:
        had = self.expected.constraints.placement.tolerations
        has = () if _QUEUED in self.pod.labels else self.pod.constraints.placement.tolerations
        return [each for each in has if each not in had]

    @property
    def node_selector(self) -> dict[str, str]:
        had = self.expected.constraints.placement.node_selector
        has = {} if _QUEUED in self.pod.labels else self.pod.constraints.placement.node_selector
        return {key: value for key, value in has.items() if key not in had}

    @property
    def has_node_affinity(self) -> bool:
        has, had = (each.constraints.placement.terms for each in (self.pod, self.expected))
        return has not in (None, had) and not self.expected.daemon

    @property
    def has_scheduler(self) -> bool:
        has, had = (each.constraints.unmodelled for each in (self.pod, self.expected))
        return Unmodelled.SCHEDULER in has and Unmodelled.SCHEDULER not in had


def with_evidence(fork: Fork, pod_set: PodSet, template: PodTemplate) -> PodTemplate:
    """For the pods of a manifest or a profile."""
    if pod_set.admit is None:
        return template
    newest, gainers = fork.memo(
        ("evidence", template.namespace), lambda: _in_namespace(fork, template.namespace)
    )
    own_pod = newest.get(pod_set.owner) if pod_set.owner else None
    own = Evidence.of(fork, own_pod) if own_pod else None
    template = as_its_pod(fork, pod_set, template, own)
    for title, other in gainers:
        # What came before its own newest pod has left that one alone.
        is_news = not (own and own.current) or (other.pod.created or -1) >= (own.pod.created or 0)
        if other.pod is not own_pod and is_news:
            template = _as_another(fork, template, own, title, other)
    if _exceeds(pod_set.quota_request, template):
        return template.marked([Unmodelled.INJECTION.of("that a quota's refusal shows")])
    return template


def as_its_pod(
    fork: Fork, pod_set: PodSet, template: PodTemplate, own: Evidence | None
) -> PodTemplate:
    """With what that pod of the same workload gained."""
    for_all = namespace_of(fork, template).injectors
    asked = _asked(for_all | dict(pod_set.injectors))
    unseen = [f"by {name}" for name in sorted(asked)]
    if not (own and own.current):
        unseen += ["that its old pods may show"] if own and own.has_sidecars else []
        return template.marked(map(Unmodelled.INJECTION.of, unseen))
    asked_before = _asked(for_all | dict(own.pod_set.injectors))
    # The namespace may have asked only after the pod was made.
    seen = asked_before if own.has_sidecars else _asked(own.pod_set.injectors)
    unseen = [f"by {name}" for name in sorted(asked - seen)]
    # A request that admission overwrites, or that an init container hides, does not add up.
    hidden = any("init" in rule for rule in own.pod.requests.rules)
    changed = pod_set.template.requests != own.pod_set.template.requests
    if changed and ((own.requests and not own.has_sidecars) or (own.has_sidecars and hidden)):
        unseen.append("for other requests than its pods have")
    elif own.has_sidecars and asked_before - asked:
        unseen.append("once the template no longer asks for it")
    else:
        template = _with_amounts(template, own)
    if own.has_sidecars and own.predates_defaults:
        unseen.append("under a newer LimitRange")
    placement = template.constraints.placement.tolerating(own.tolerations)
    terms = placement.terms
    if own.has_node_affinity and terms == own.expected.constraints.placement.terms:
        terms = own.pod.constraints.placement.terms
    elif own.has_node_affinity:
        unseen.append("of node affinity")
    placement = structs.replace(
        placement, node_selector=own.node_selector | placement.node_selector, terms=terms
    )
    causes = [*map(Unmodelled.INJECTION.of, unseen), *[Unmodelled.SCHEDULER] * own.has_scheduler]
    return template.constrained(placement=placement).marked(causes)


def has_unexplained_sidecars(fork: Fork, workload: Workload, pods: Collection[Pod]) -> bool:
    """For pods whose template we lack: whether they have more containers than the manifest."""
    modelled = [each for each in workload.pod_sets if not each.dry_run]
    most = max((each.containers for each in workload.pod_sets), default=0)
    larger = (pod for pod in pods if modelled and pod.requests.containers > most)
    return any(not (modelled[0].owner and owner_of(fork, pod)) for pod in larger)


def namespace_of(fork: Fork, pod: Pod | PodTemplate) -> Namespace:
    found = fork.records(Kind.NAMESPACES).get(pod.namespace)
    return found if isinstance(found, Namespace) else Namespace({})


def _asked(injectors: Mapping[str, bool]) -> set[str]:
    return {name for name, asks in injectors.items() if asks}


def _with_amounts(template: PodTemplate, own: Evidence) -> PodTemplate:
    requests, limits = own.requests, own.limits
    if not (requests or limits or own.has_sidecars):
        return template
    new, has, had = template.constraints, own.pod.constraints, own.expected.constraints
    unspecified = new.unspecified - (had.unspecified - has.unspecified)
    if own.has_sidecars and not own.predates_defaults:
        unspecified |= has.unspecified - had.unspecified
    ports = (each for each in has.host_ports if each not in had.host_ports)
    return replace(template, requests=total(template.requests, requests)).constrained(
        limits=tuple(total(dict(new.limits), limits).items()),
        unspecified=unspecified,
        best_effort=new.best_effort and (has.best_effort or not had.best_effort),
        host_ports=tuple(dict.fromkeys((*new.host_ports, *ports))),
    )


def _as_another(
    fork: Fork, template: PodTemplate, own: Evidence | None, title: str, other: Evidence
) -> PodTemplate:
    """It may gain what that one did. Tolerations are granted, so that a `no` holds either way."""
    placement = template.constraints.placement
    namespace = namespace_of(fork, template)
    explained = namespace.node_selector | namespace.project_selector
    narrows = other.node_selector.keys() - explained.keys() - placement.node_selector.keys()
    # A well-known injection goes only to the pods that it is asked for.
    grows = other.requests and not _asked(namespace.injectors | dict(other.pod_set.injectors))
    grows = grows and not (own and own.current and own.requests)
    tolerations = [each for each in other.tolerations if not _is_for_a_request(each, other.pod)]
    opens = opens_a_node(fork, template, tolerations)
    if not (grows or narrows or opens or other.has_scheduler or other.has_node_affinity):
        return template
    if opens:
        template = template.tolerating(tolerations)
    is_marked = any(
        each.startswith(Unmodelled.INJECTION) for each in template.constraints.unmodelled
    )
    return template if is_marked else template.marked([Unmodelled.INJECTION.of(f"as in {title}")])


def _is_for_a_request(toleration: Toleration, pod: Pod) -> bool:
    return is_extended(toleration.key) and toleration.key in pod.requests.amounts


def opens_a_node(fork: Fork, template: PodTemplate, more: Iterable[Toleration]) -> bool:
    """Whether these tolerations lift a taint that stops the pod."""
    if not (more := tuple(more)):
        return False
    has = template.constraints.placement.tolerations
    taints = fork.per_node("taints", lambda node: frozenset(node.node.taints) or None).counts
    return any(tolerated([each], more) and not tolerated([each], has) for each in taints)


def _exceeds(quota_request: Mapping[str, Decimal], template: PodTemplate) -> bool:
    limits = {f"limits.{name}": amount for name, amount in template.constraints.limits}
    counted = template.requests | limits
    return any(
        amount > counted.get(key.removeprefix("requests."), ZERO)
        for key, amount in quota_request.items()
    )


def newest_pods(fork: Fork, pods: Iterable[Pod]) -> dict[tuple[str, str], Pod]:
    """Of each watched workload, by its kind and key. One of the present template if it has any."""
    ranked: dict[tuple[str, str], tuple[tuple[object, ...], Pod]] = {}
    for pod in _newest_of_alike(pods):
        fork.checkpoint()
        if owner := owner_of(fork, pod):
            size = pod.requests.containers, sorted(pod.requests.amounts.items())
            key, rank = (owner.kind, owner.key), (owner.has_updated(pod), pod.created or 0, size)
            if key not in ranked or rank > ranked[key][0]:
                ranked[key] = rank, pod
    return {key: pod for key, (_, pod) in ranked.items()}


def _newest_of_alike(pods: Iterable[Pod]) -> Iterable[Pod]:
    """Replicas share their records, which spares most of them a closer look."""
    alike: dict[Hashable, Pod] = {}
    for pod in pods:
        same = id(pod.owner), id(pod.labels), id(pod.requests), pod.namespace, pod.terminating
        if same not in alike or (pod.created or 0) > (alike[same].created or 0):
            alike[same] = pod
    return alike.values()


@dataclass(frozen=True, slots=True)
class _PodsOnNode:
    node: str
    pods: list[Pod] = field(hash=False)


def _newest_on(nodes: Iterable[_PodsOnNode]) -> Iterable[Pod]:
    return _newest_of_alike(pod for each in nodes for pod in each.pods)


def _in_namespace(
    fork: Fork, namespace: str
) -> tuple[dict[tuple[str, str], Pod], list[tuple[str, Evidence]]]:
    """Each workload's newest pod, as `newest_pods` gives it; and what the newest of those show."""

    def on(node: SimulatedNode) -> _PodsOnNode | None:
        if node.added or not (namespace in node.namespaces or node.name in fork.changed):
            return None
        own = [pod for pod in node.origin.pods.values() if pod.namespace == namespace]
        return _PodsOnNode(node.name, own) if own else None

    pods = [*fork.derived(fork.per_node(("pods of", namespace), on), _newest_on)]
    pods += (pod for pod in fork.report.pending_pods.values() if pod.namespace == namespace)
    newest = newest_pods(fork, pods)
    latest = nlargest(MOST_EXAMINED, newest, key=lambda key: (newest[key].created or 0, key))
    shown = (
        (f"{key[0]}/{key[1].partition('/')[2]}", Evidence.of(fork, newest[key])) for key in latest
    )
    return newest, [
        (title, each) for title, each in shown if each and each.current and _gained(each)
    ]


def _gained(each: Evidence) -> bool:
    placed = each.tolerations or each.node_selector or each.has_node_affinity
    return bool(each.requests or placed or each.has_scheduler)
