"""Proves that quotas admit every pod of some rollouts, or that they cannot, in any order."""

from collections.abc import Iterator, Sequence
from decimal import Decimal, localcontext
from itertools import accumulate
from typing import NamedTuple

from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.model.records import Amounts
from exporter.core.simulation.admission.quota import Quotas, QuotaUse, existing
from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.bounds.rollouts import Rollout, Trace


class QuotaProof(NamedTuple):
    refuses: bool
    doubtful: list[Rollout]  # whether they get their next pod depends on the others' progress


class _Change(NamedTuple):
    """What a rollout adds to one figure of a quota, at one moment."""

    least: Decimal
    most: Decimal
    wants: Decimal  # for its next pod


def prove_quotas(
    at_best: Quotas, at_worst: Quotas, rollouts: Sequence[Rollout], rivals: Sequence[Batch]
) -> QuotaProof:
    """`rivals` may take some of the quota, but need not be admitted."""
    by_namespace: dict[str, list[Rollout]] = {}
    for each in rollouts:
        if at_best.of(each.workload.namespace):
            by_namespace.setdefault(each.workload.namespace, []).append(each)
    doubtful: dict[Rollout, None] = {}
    for namespace, together in by_namespace.items():
        others = [each for each in rivals if each.template.namespace == namespace]
        for best, worst in zip(at_best.of(namespace), at_worst.of(namespace), strict=True):
            templates = (batch.template for each in together for batch in each.batches)
            if any(map(best.refusal_at_any_use, templates)):
                return QuotaProof(True, [])
            with localcontext(EXACT):
                for refuses, rollout in _shortfalls(best, worst, together, others):
                    if refuses:
                        return QuotaProof(True, [])
                    doubtful[rollout] = None
    return QuotaProof(False, list(doubtful))


def _shortfalls(
    best: QuotaUse, worst: QuotaUse, rollouts: Sequence[Rollout], rivals: Sequence[Batch]
) -> Iterator[tuple[bool, Rollout]]:
    """Each rollout that may be refused a pod, and whether that is certain."""
    old = [[best.usage(existing(pod)) for pod in each.live.values()] for each in rollouts]
    for key in sorted(best.used.keys() & best.quota.hard.keys()):
        best.fork.checkpoint()
        least, most = (each.used[key] - each.quota.hard[key] for each in (best, worst))
        changes = [
            [_changes(best, key, trace, held) for trace in each.traces]
            for each, held in zip(rollouts, old, strict=True)
        ]
        lows = [min(one.least for trace in each for one in trace) for each in changes]
        highs = [max(one.most for trace in each for one in trace) for each in changes]
        at_end = least + sum(min(trace[-1].least for trace in each) for each in changes)
        least, most = least + sum(lows), most + sum(highs)
        for rival in rivals:
            wants = best.usage(rival.template).get(key, ZERO)
            most += rival.count * wants if least + wants <= 0 else ZERO
        for rollout, traces, low, high in zip(rollouts, changes, lows, highs, strict=True):
            asking = [[one for one in trace if one.wants] for trace in traces]
            if any(most - high + one.most + one.wants > 0 for each in asking for one in each):
                stalls = (any(least - low + c.least + c.wants > 0 for c in each) for each in asking)
                yield at_end > 0 or all(stalls), rollout


def _changes(use: QuotaUse, key: str, trace: Trace, old: Sequence[Amounts]) -> list[_Change]:
    """At each pause, and at the end. It is not known which of the old pods are left."""
    sizes = sorted(each.get(key, ZERO) for each in old) or [ZERO]
    smallest = [ZERO, *accumulate(sizes)]
    largest = [ZERO, *accumulate(reversed(sizes))]
    wants = [use.usage(each).get(key, ZERO) for each in trace.created]
    created = [ZERO, *accumulate(wants)]

    def change(new: int, left: int, wanted: Decimal) -> _Change:
        first, more = min(left, len(sizes)), max(0, left - len(sizes))
        added = created[new] - smallest[-1]
        return _Change(
            added + smallest[first] + more * sizes[0],
            added + largest[first] + more * sizes[-1],
            wanted,
        )

    pauses = [change(each.created, each.old, wants[each.created]) for each in trace.pauses]
    return [*pauses, change(len(wants), trace.old_at_end, ZERO)]
