"""A `no` must hold even if all that is unread or not modelled turns out in the pods' favour."""

from collections.abc import Collection
from dataclasses import replace

from msgspec import structs

from exporter.core.model.constraints import AffinityTerm, Constraints
from exporter.core.model.placement import Placement, Toleration
from exporter.core.model.quantity import ONE, is_extended
from exporter.core.model.records import Kind, Pod, PodField
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import RollingUpdate
from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import PodMatcher
from exporter.core.simulation.scheduler.filters.framework import PreparedPod

_unread = Unmodelled.UNREAD_KIND.of

# Without their owners, any running pod may be the workload's own, and so make way.
_MAY_EVICT = (
    Unmodelled.SCHEDULER,
    _unread(PodField.DETAILS),
    _unread(Kind.PRIORITY_CLASSES),
)
_MAY_TOLERATE = (
    Unmodelled.SERVING_RUNTIME,
    Unmodelled.GATES,
    _unread(Kind.RUNTIME_CLASSES),
)
_MAY_SELECT_OTHER_PODS = (
    Unmodelled.SCHEDULER,
    _unread(PodField.DETAILS),
    Unmodelled.REPLICA_LABELS,
    Unmodelled.UNREADABLE_POD,
    Unmodelled.TRUNCATED,
    Unmodelled.TRUNCATED_POD.of("metadata.labels"),
    _unread(Kind.NAMESPACES),
)
_MAY_GET_DEVICES = (_unread(Kind.DEVICE_CLASSES),)


def best_case(fork: Fork, batch: Batch) -> Batch:
    """The batch without the demands that are in doubt; itself if none is."""
    batch = _while_old_pods_count(fork, batch)
    if not batch.workload.pod_sets:  # a replacement is as admission left the pod before it
        return batch
    causes = [*batch.workload.unmodelled, *batch.pod.unmodelled(fork)]
    causes += fork.report.unread_causes(PodField.DETAILS)
    template = batch.template
    if _any_of(causes, _MAY_EVICT):
        preempting = structs.replace(template.constraints, preempts=True)
        template = replace(template, priority=2**31 - 1, constraints=preempting)
    if _any_of(causes, _MAY_TOLERATE):
        template = template.tolerating([Toleration("", "Exists")])
    if _any_of(causes, _MAY_SELECT_OTHER_PODS):
        free = structs.replace(template.constraints, affinity=(), anti_affinity=(), spread=())
        template = replace(template, constraints=free)
    if _any_of(causes, (Unmodelled.QUEUE,)):  # it may start later, or on nodes that come for it
        anywhere = Constraints(Placement(tolerations=(Toleration("", "Exists"),)))
        template = replace(
            template, requests={"pods": ONE}, constraints=anywhere, priority=2**31 - 1
        )
        batch = replace(batch, count=1, groups=None)
    if _any_of(causes, _MAY_GET_DEVICES):
        requests = {name: n for name, n in template.requests.items() if not is_extended(name)}
        template = replace(template, requests=requests)
    if _any_of(causes, (Unmodelled.IDLE_CLAIM,)):
        template = replace(template, resource_claims=())
    if Unmodelled.RUNTIME_REQUESTS in causes:
        requests = {k: n for k, n in template.requests.items() if k not in ("cpu", "memory")}
        template = replace(template, requests=requests)
    return batch if template is batch.template else replace(batch, pod=PreparedPod(fork, template))


def _while_old_pods_count(fork: Fork, batch: Batch) -> Batch:
    """Old pods leave one by one. Until then they open domains: as partners, and in a spread.

    An evicted pod stops counting before its replacement comes, and the last of those needs a domain
    within the skew. So they can raise the emptiest domain by less than that. In a rollout the new
    pod comes first, and no such bound holds.
    """
    template, rules = batch.template, batch.template.constraints

    def selects_old_pods(terms: tuple[AffinityTerm, ...]) -> bool:
        return any(map(PodMatcher(fork, template.namespace, terms).selects, _removed(fork)))

    affinity = () if rules.affinity and selects_old_pods(rules.affinity) else rules.affinity
    spread = rules.spread
    if not batch.workload.pod_sets:
        spread = tuple(structs.replace(each, max_skew=2 * each.max_skew - 1) for each in spread)
    elif isinstance(batch.workload.strategy, RollingUpdate):
        spread = tuple(c for c in spread if not selects_old_pods((AffinityTerm(c.selector, ""),)))
    if (affinity, spread) == (rules.affinity, rules.spread):
        return batch
    loosened = template.constrained(affinity=affinity, spread=spread)
    return replace(batch, pod=PreparedPod(fork, loosened))


def _removed(fork: Fork) -> list[Pod]:
    def find() -> list[Pod]:
        nodes = fork.report.nodes
        names = (name for name in nodes if name in fork.changed or not fork.has_node(name))
        return [pod for n in names for key, pod in nodes[n].pods.items() if key in fork.removed]

    return fork.memo(("removed pods", len(fork.removed)), find) if fork.removed else []


def _any_of(causes: Collection[str], wanted: tuple[str, ...]) -> bool:
    return any(cause.startswith(wanted) for cause in causes)
