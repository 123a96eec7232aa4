"""Whether a quota admits the extra pods of a rollout in which no old pod may go first."""

from collections.abc import Iterator, Sequence
from decimal import Decimal, localcontext
from typing import NamedTuple

from exporter.core.model.policies import ResourceQuota
from exporter.core.model.quantity import EXACT, ZERO
from exporter.core.simulation.admission import quota as quotas
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.releases.rollouts import Applied


class Stall(NamedTuple):
    certain: bool  # else it depends on how far the other workloads have come
    refusal: str


class _Range(NamedTuple):
    least: Decimal
    most: Decimal


def stalls_by_quota(fork: Fork, release: Sequence[Applied]) -> dict[int, Stall]:
    """By the id of each workload whose rollout may stall."""
    found: dict[int, Stall] = {}
    for namespace in {each.workload.namespace for each in release if each.surges}:
        neighbours = [each for each in release if each.workload.namespace == namespace]
        for name, quota in quotas.quotas_of(fork, namespace):
            with localcontext(EXACT):
                for applied, stall in _stalls(fork, name, quota, neighbours):
                    known = found.get(id(applied.workload))
                    if known is None or stall.certain > known.certain:
                        found[id(applied.workload)] = stall
    return found


def _stalls(
    fork: Fork, name: str, quota: ResourceQuota, neighbours: Sequence[Applied]
) -> Iterator[tuple[Applied, Stall]]:
    new = [quotas.usage_of(fork, quota, each.new_pods) for each in neighbours]
    old = [
        {key: quotas.usage_of(fork, quota, quotas.existing([pod])) for key, pod in each.old.items()}
        for each in neighbours
    ]
    used = quotas.used_of(fork, quota)
    for key in sorted(used.keys() & quota.hard.keys()):
        fork.checkpoint()
        asked = [each.get(key, ZERO) for each in new]
        held = [{pod: uses.get(key, ZERO) for pod, uses in each.items()} for each in old]
        changes = list(map(_change, neighbours, asked, held))
        least, most = (used[key] + sum(column) for column in zip(*changes, strict=True))
        for applied, own, its_asked, its_held in zip(neighbours, changes, asked, held, strict=True):
            if not (applied.surges and its_asked):
                continue
            peak = _peak(applied, its_asked, its_held)
            at_best, at_worst = least - own.least + peak.least, most - own.most + peak.most
            if at_worst > quota.hard[key]:
                certain = at_best > quota.hard[key]
                one = _of_one_replica(applied, its_asked)
                before = (at_best if certain else at_worst) - one
                yield applied, Stall(certain, quotas.exceeded(name, quota, key, one, before))


def _change(applied: Applied, asked: Decimal, held: dict[str, Decimal]) -> _Range:
    """What a workload adds to the quota's use, at any moment at which it could stand still."""
    in_all = sum(held.values(), ZERO)
    return _Range(
        min(ZERO, asked - in_all) if applied.surges else -in_all, max(ZERO, asked - in_all)
    )


def _peak(applied: Applied, asked: Decimal, held: dict[str, Decimal]) -> _Range:
    """The use changes evenly from step to step, so it is highest at the first or the last."""
    in_all = sum(held.values(), ZERO)
    running = [held[key] for key in applied.running]
    if applied.workload.side_by_side:
        peak = asked + sum(running) - in_all
        return _Range(peak, peak)
    size = applied.workload.pods_per_replica
    one = _of_one_replica(applied, asked)

    def with_old(each: Decimal, at_first: int) -> Decimal:
        return max(one + at_first * each, asked + size * each) - in_all

    # A Deployment that is also scaled up may first make more of its old pods.
    return _Range(
        with_old(min(running), min(len(running), applied.pods)),
        with_old(max(running), applied.pods),
    )


def _of_one_replica(applied: Applied, asked: Decimal) -> Decimal:
    return asked / (applied.pods // applied.workload.pods_per_replica)
