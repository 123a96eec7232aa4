"""Quotas on the number of a release's own objects, such as `count/deployments.apps`."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from exporter.core.model.owners import WATCHED_WORKLOADS
from exporter.core.model.quantity import EXACT, plain
from exporter.core.model.records import Kind
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import AppliedObject, Change, Workload
from exporter.core.simulation.admission.quota import Quotas, QuotaUse
from exporter.core.simulation.cluster.fork import Fork

_REPLICA_SETS = "count/replicasets.apps"
_SHORT_KEYS = ("configmaps", "replicationcontrollers", "resourcequotas", "secrets", "services")
_COUNTED_WITH_PODS = ("Pod", "PersistentVolumeClaim", "ResourceClaim")
_MAKES = {"Deployment": _REPLICA_SETS, "Rollout": _REPLICA_SETS, "CronJob": "count/jobs.batch"}


def limits_objects(fork: Fork, namespace: str) -> bool:
    keys = (key for each in Quotas(fork).of(namespace) for key in each.quota.hard)
    return any(key.startswith(("count/", *_SHORT_KEYS)) for key in keys)


def within_object_quotas(
    fork: Fork, workloads: Sequence[Workload], objects: Sequence[AppliedObject]
) -> list[Workload]:
    """A workload that a quota surely refuses makes no pod. One that it may refuse is marked."""
    found, quotas = list(workloads), Quotas(fork)
    if not fork.records(Kind.RESOURCE_QUOTAS):
        return found
    by_namespace: dict[str, list[AppliedObject]] = {}
    for each in objects:
        by_namespace.setdefault(each.namespace, []).append(each)
    places: dict[str, dict[tuple[str, str], int]] = {}
    for index, workload in enumerate(found):
        shown = workload.maker or workload
        places.setdefault(workload.namespace, {})[shown.kind, shown.name] = index
    for namespace, indexes in places.items():
        own = {key: workloads[index] for key, index in indexes.items()}
        for use in (each for each in quotas.of(namespace) if not each.quota.scopes):
            for key, refusal, cause in _judge(fork, use, by_namespace.get(namespace, ()), own):
                workload = found[indexes[key]]
                refused = partial(replace, rejection=refusal)
                found[indexes[key]] = (
                    workload.amended(refused) if refusal else workload.marked(cause)
                )
    return found


def _judge(
    fork: Fork,
    use: QuotaUse,
    objects: Sequence[AppliedObject],
    workloads: Mapping[tuple[str, str], Workload],
) -> Iterator[tuple[tuple[str, str], str, str]]:
    """Workloads by kind and name, each with a refusal or else a mark."""
    surely, at_most = Counter[str](), Counter[str]()
    exceeded: dict[str, None] = {}
    for each in objects:
        workload = workloads.get((each.kind, each.name))
        for key, number, is_sure in _new_use(fork, each, workload):
            if not (number and key in use.quota.hard and key in use.used):
                continue
            hard, used = use.quota.hard[key], EXACT.add(use.used[key], surely[key])
            at_most[key] += number
            surely[key] += number * is_sure
            if is_sure and EXACT.add(used, number) > hard:
                figures = f"requested: {key}={number}, used: {key}={plain(used)}"
                refusal = f"exceeded quota: {use.name}, {figures}, limited: {key}={plain(hard)}"
                yield (each.kind, each.name), refusal, ""
            elif EXACT.add(use.used[key], at_most[key]) > hard:
                exceeded[key] = None
    for key in exceeded:
        cause = Unmodelled.OBJECT_QUOTA.of(f"{use.name} ({key})")
        yield from ((each, "", cause) for each in workloads)


def _new_use(
    fork: Fork, applied: AppliedObject, workload: Workload | None
) -> Iterator[tuple[str, int, bool]]:
    """What applying it may add to each key, and whether it surely does and so costs pods."""
    if applied.kind in _COUNTED_WITH_PODS:
        return
    is_new, is_sure = True, False
    if workload:
        is_new, is_sure = workload.change is Change.NEW, _is_known(fork, workload)
        if applied.kind in _MAKES and (is_new or workload.change is Change.ROLLOUT):
            # A rollout may go back to a ReplicaSet that exists.
            yield _MAKES[applied.kind], 1, is_new and is_sure
    if is_new:
        resource = _plural(applied.kind.lower())
        yield f"count/{resource}.{applied.group}".removesuffix("."), 1, is_sure
        if not applied.group and resource in _SHORT_KEYS:
            yield resource, 1, is_sure
        yield from ((key, number, False) for key, number in applied.quota_use.items())


def _is_known(fork: Fork, workload: Workload) -> bool:
    """Whether we would know if its object existed. A hook's is deleted before it is made."""
    if workload.hooks or not workload.replicas:
        return False
    kind = WATCHED_WORKLOADS.get(workload.kind) if workload.digest else None
    return bool(workload.counterpart or (kind and kind not in fork.unread and not workload.maker))


def _plural(kind: str) -> str:
    if kind == "endpoints":
        return kind
    return re.sub(r"(?<![aeiou])y$", "ie", kind) + ("es" if kind.endswith("s") else "s")
