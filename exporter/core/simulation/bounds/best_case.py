"""A `no` must hold even if all that is unread or not modelled turns out in the pods' favour."""

from collections.abc import Collection
from dataclasses import replace

from msgspec import structs

from exporter.core.model.constraints import Constraints
from exporter.core.model.placement import Placement, Toleration
from exporter.core.model.quantity import ONE, is_extended
from exporter.core.model.records import Kind, PodField
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.cluster.fork import Fork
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
    if not batch.workload.pod_sets:  # a replacement is as admission left the pod before it
        return _while_old_pods_count(fork, batch)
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
    """Old pods leave one by one, and until then they raise the emptiest domain of a spread.

    The last new one needs a domain within the skew, so they can raise it by less than that.
    """
    rules = batch.template.constraints
    if all(each.max_skew == 1 for each in rules.spread):
        return batch
    spread = tuple(structs.replace(each, max_skew=2 * each.max_skew - 1) for each in rules.spread)
    template = replace(batch.template, constraints=structs.replace(rules, spread=spread))
    return replace(batch, pod=PreparedPod(fork, template))


def _any_of(causes: Collection[str], wanted: tuple[str, ...]) -> bool:
    return any(cause.startswith(wanted) for cause in causes)
