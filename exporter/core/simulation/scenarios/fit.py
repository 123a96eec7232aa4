"""How many more replicas of a profile fit, and what stops the next."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from exporter.core.inventory.report import Report
from exporter.core.model.quantity import EXACT
from exporter.core.model.records import Amounts, Kind
from exporter.core.model.settings import Profile
from exporter.core.model.sums import adjust
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.simulation.admission.quota import Admitted, Quotas
from exporter.core.simulation.autoscalers.prospects import Autoscalers
from exporter.core.simulation.bounds.batches import Batch, batches_of, by_groups, largest
from exporter.core.simulation.bounds.certainty import Certainty
from exporter.core.simulation.bounds.copies.counting import Count, count_copies
from exporter.core.simulation.bounds.copies.domains import at_most
from exporter.core.simulation.bounds.copies.like_nodes import LikeNodes
from exporter.core.simulation.bounds.shortage import is_short
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios.profiles import Resolved, resolve
from exporter.core.simulation.scenarios.scaled_fit import ScaledFit, grown
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.interface import Refusal
from exporter.core.simulation.scheduler.filters.taint_toleration import taints_in_the_way
from exporter.core.simulation.scheduler.search import fill
from exporter.core.simulation.scheduler.topology_groups import choose_domain, scarcity

_NO_CLASS = Refusal("gpu_class", "no such GPU class is on offer")


@dataclass(frozen=True)
class FitLine:
    profile: Profile
    requests: Amounts  # of one replica
    replicas: int  # the most that the scheduler could place
    at_least: int | None  # None where something is not modelled
    after_preemption: int | None  # None without a priority
    quota: Admitted | None
    limited_nodes: dict[str, int]
    unmodelled: tuple[str, ...]
    missing_classes: tuple[str, ...]
    after_scale_up: int | None  # None without pools, or if unbounded or unknown
    scalable_pools: tuple[str, ...]
    assumes: tuple[str, ...] = ()

    @property
    def upper_bound(self) -> bool:
        return self.at_least != self.replicas

    @property
    def quota_replicas(self) -> int | None:
        return self.quota.times if self.quota else None


class NodeFit(NamedTuple):
    pods: int
    limited_by: tuple[str, ...]


class PreparedProfile:
    """A profile, prepared. `rivals` are pods that must be placed too, as those of a lost node."""

    def __init__(
        self,
        fork: Fork,
        profile: Profile,
        resolved: Resolved,
        within: str = "",
        rivals: Sequence[Batch] = (),
    ) -> None:
        self._profile, self._resolved, self._rivals = profile, resolved, rivals
        self._workload = resolved.workload.kept_within(within)
        self._within = self._workload.within
        self.pods = self._prepare(fork)
        self._preempting = self._prepare(fork)  # apart, so that each keeps its rooms cached
        self._scaling: list[PreparedPod] = []
        self._like = defaultdict[PreparedPod, LikeNodes](LikeNodes)
        workload = self._workload
        is_plain = workload.pods_per_replica == 1 and not (workload.topologies or rivals)
        self._scaled = ScaledFit(self.pods, self._like[self.pods[0]] if is_plain else None)
        self._records = self._read_from(fork)

    def serves(self, fork: Fork, resolved: Resolved) -> bool:
        """Whether it still holds for a later fork. If so, it takes up its queue's quota."""
        self._resolved = self._resolved._replace(queue_quota=resolved.queue_quota)
        same = resolved == self._resolved and self._read_from(fork) == self._records
        return same and not any(each.is_outdated(fork) for pod in self.pods for each in pod.filters)

    def count(self, fork: Fork, autoscalers: Autoscalers | None = None) -> FitLine:
        """`autoscalers` are those of a like fork, and know the new nodes of other profiles."""
        workload = self._workload
        most, least, tightest = self._count(fork, self.pods)
        causes = [*workload.unmodelled, *(cause for each in tightest for cause in each.unmodelled)]
        after_preemption = None
        priorities = [each.template.priority for each in workload.pod_sets]
        if None not in priorities:
            after_preemption = most
            outranks = min((each.template.outranks for each in self.batches(1)), default=0)
            if outranks > fork.lowest_priority():
                evicted = fork.after_preemption(outranks)
                after_preemption, _, then = self._count(evicted, self._preempting, certain=False)
                after_preemption = max(most, after_preemption)
                causes += (cause for each in then for cause in each.unmodelled)
        for pod in self.pods:
            if pod.refusal and pod.refusal is not _NO_CLASS:
                causes.append(Unmodelled.REFUSED.of(pod.refusal.explanation))
        requests: Amounts = {}
        for each in workload.pod_sets:
            adjust(
                requests,
                {name: EXACT.multiply(n, each.count) for name, n in each.template.requests.items()},
                1,
            )
        quota = None
        if workload.namespace:
            one_replica = [(each.template, each.count) for each in workload.pod_sets]
            quota = Quotas(fork).admits(workload.namespace, one_replica)
            if Kind.RESOURCE_QUOTAS in fork.unread:
                causes.append(Unmodelled.UNREAD_KIND.of(Kind.RESOURCE_QUOTAS))
        quotas = filter(None, (quota, self._resolved.queue_quota))
        quota = min(quotas, key=lambda each: each.times, default=None)
        return FitLine(
            self._profile,
            requests,
            most,
            None if causes else least,
            after_preemption,
            quota,
            _most_first(tightest[0].limited_nodes),
            tuple(dict.fromkeys(map(str, causes))),
            self._resolved.missing_classes,
            *self._after_scale_up(fork, autoscalers or Autoscalers(fork), tightest, most),
            self._resolved.assumes,
        )

    def _after_scale_up(
        self, fork: Fork, autoscalers: Autoscalers, counts: Iterable[Count], now: int
    ) -> tuple[int | None, tuple[str, ...]]:
        limits = {each.pod: each.limits for each in counts}
        pools, nodes, replicas = self._scaled.count(fork, autoscalers, limits, now)
        if replicas is not None or nodes is None:
            return replicas, pools
        if not (larger := grown(fork, nodes)):
            return None, pools
        self._scaling = self._scaling or self._prepare(fork)
        return max(now, self._count(larger, self._scaling, certain=False)[0]), pools

    def batches(self, replicas: int, pods: Sequence[PreparedPod] = ()) -> list[Batch]:
        return batches_of(self._workload, pods or self.pods, replicas)

    def by_node(self, fork: Fork, replicas: int) -> dict[str, NodeFit]:
        """One way to place that many replicas, and what then stops the next on each node."""
        pod = self._counts_alone(fork, self.pods)[0].pod
        tightest = count_copies(fork, pod, self._within)
        placed = _one_placement(fork.fork(), self.batches(replicas), self._rivals, tightest.stopped)
        return {
            name: NodeFit(
                placed[name],
                _reasons([tightest.stopped[name]] if name in tightest.stopped else room.refusals),
            )
            for name, room in pod.rooms(fork).by_node.items()
        }

    def on_node(self, fork: Fork, name: str) -> NodeFit:
        """The pods of its first set that one node would take, if none went anywhere else."""
        pod = self.pods[0]
        room = pod.room(fork, fork.node(name))
        most = at_most({name: room.copies}, pod.limits(fork), pod.template)
        stopped = most.stopped.get(name) if room.copies else None
        return NodeFit(most.copies, _reasons([stopped] if stopped else room.refusals))

    def blocking_taints(self, fork: Fork) -> dict[str, int]:
        """By key: the nodes that have room for a pod, and that only taints close."""
        keys: Counter[str] = Counter()
        for pod in self.pods:
            tolerations = pod.template.constraints.placement.tolerations
            for name, refusals in () if pod.refusal else pod.ineligible(fork).items():
                node = fork.node(name)
                if _reasons(refusals) == ("taint",) and pod.room_if_eligible(fork, node).copies:
                    keys.update(taints_in_the_way(node.node, tolerations))
            if keys:
                break
        return _most_first(keys)

    def _prepare(self, fork: Fork) -> list[PreparedPod]:
        refusal = _NO_CLASS if self._resolved.missing_classes else None
        return [PreparedPod(fork, each.template, refusal) for each in self._workload.pod_sets]

    def _read_from(self, fork: Fork) -> list[object]:
        kinds = {kind for pod in self.pods for each in pod.filters for kind in each.kinds}
        if any(pod.refusal for pod in self.pods):  # any object may be the one that it lacks
            kinds = set(Kind)
        return [
            fork.unread,
            fork.report.listed,
            fork.report.version,
            *(_ByIdentity(fork.records(kind)) for kind in sorted(kinds)),
        ]

    @property
    def _is_grouped(self) -> bool:
        return any(each.groups and each.groups.number > 1 for each in self.batches(2))

    def _counts_alone(self, fork: Fork, pods: Sequence[PreparedPod]) -> list[Count]:
        """Of each pod set alone, that which allows the fewest replicas first."""
        sizes = {pod: each.count for pod, each in zip(pods, self._workload.pod_sets, strict=True)}
        found = (count_copies(fork, pod, self._within, self._like[pod]) for pod in pods)
        return sorted(found, key=lambda each: each.at_most // sizes[each.pod])

    def _count(
        self, fork: Fork, pods: Sequence[PreparedPod], *, certain: bool = True
    ) -> tuple[int, int, list[Count]]:
        alone = self._counts_alone(fork, pods)
        size = self._workload.pod_sets[pods.index(alone[0].pod)].count
        most = alone[0].at_most // size
        if len(pods) == 1 and not (self._is_grouped or self._rivals):
            return most, alone[0].at_least // size, alone

        # One set may be another's partner, or even out its spread, so alone it is no bound.
        if any(
            pod.template.constraints.affinity or pod.template.constraints.spread for pod in pods
        ):
            rooms = zip(pods, self._workload.pod_sets, strict=True)
            most = min(
                sum(r.copies for r in pod.open_rooms(fork).values()) // s.count for pod, s in rooms
            )
        rivals = [each for each in self._rivals if not is_short(fork, [each], self._rivals)]
        if is_short(fork, rivals, self._rivals):
            rivals = []  # which of them are left out is not known

        def may_fit(replicas: int) -> bool:
            own = self.batches(replicas, pods)
            return not is_short(fork, [*own, *rivals], [*own, *self._rivals])

        def must_fit(replicas: int) -> bool:
            own = self.batches(replicas, pods)
            return not any(Certainty(fork).doubtful(own, self._rivals))

        most = largest(most, may_fit)
        return most, largest(most, must_fit) if certain else 0, alone


def _one_placement(
    fork: Fork, batches: Sequence[Batch], rivals: Sequence[Batch], stopped: Mapping[str, Refusal]
) -> Counter[str]:
    """The batches' pods by node. The first may choose the domain, so `stopped` nodes go last."""
    placed = Counter[str]()
    for groups, members in by_groups(batches).items():
        pods = {each.pod: each.count // groups.number for each in members}
        for _ in range(groups.number):
            _, planned = choose_domain(fork, groups.label, pods) or ((), {})
            for pod, nodes in planned.items():
                for name, copies in nodes.items():
                    placed += fill(fork, pod, copies, [name])
    nodes_in_order = sorted(fork.nodes(), key=lambda name: (name in stopped, name))
    loose = [each for each in (*rivals, *batches) if not each.groups]
    left = {each: each.count for each in sorted(loose, key=lambda b: scarcity(fork, b.pod))}
    for batch in (*left, *left):  # a later one may be the partner that an earlier one waits for
        chosen = fill(fork, batch.pod, left[batch], nodes_in_order)
        left[batch] -= chosen.total()
        placed.update(chosen if batch in batches else ())
    return placed


class _ByIdentity:
    """Compares by identity, since records are replaced whole and can be many."""

    def __init__(self, value: object) -> None:
        self._value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByIdentity) and other._value is self._value


def _reasons(refusals: Iterable[Refusal]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each.reason for each in refusals))


def _most_first(counts: Mapping[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda each: (-each[1], each[0])))


def prepare_profile(
    fork: Fork, profile: Profile, within: str = "", rivals: Sequence[Batch] = ()
) -> PreparedProfile | None:
    """Adds the objects of the profile's manifest to the fork. None as for `resolve`."""
    fork.add_records(profile.records)
    resolved = resolve(fork, profile)
    return resolved and PreparedProfile(fork, profile, resolved, within, rivals)


class ProfileCounter:
    """Counts the config's profiles again and again, each time only on the nodes that changed."""

    def __init__(self) -> None:
        self._fork: Fork | None = None
        self._fits: dict[str, PreparedProfile] = {}
        self._autoscalers: dict[str | None, Autoscalers] = {}

    def count(self, report: Report) -> dict[str, FitLine]:
        lines, autoscalers = {}, dict[str | None, Autoscalers]()
        for profile, fit, fork in self._prepared(report):
            own = profile.name if profile.records else None  # they may change what a pool adds
            if own not in autoscalers:
                autoscalers[own] = Autoscalers(fork)
                autoscalers[own].follow(self._autoscalers.get(own))
            lines[profile.name] = fit.count(fork, autoscalers[own])
        self._autoscalers = autoscalers
        if self._fork:
            self._fork.drop_unused()
        return lines

    def on_node(self, report: Report, node: str) -> dict[str, NodeFit]:
        return {each.name: fit.on_node(fork, node) for each, fit, fork in self._prepared(report)}

    def _prepared(self, report: Report) -> Iterator[tuple[Profile, PreparedProfile, Fork]]:
        if self._fork and self._fork.settings is not report.settings:
            self._fork, self._fits, self._autoscalers = None, {}, {}
        if not report.settings.profiles:
            return
        self._fork = Fork(report, previous=self._fork)
        for profile in report.settings.profiles:
            fork = self._fork.with_only(profile.records) if profile.records else self._fork
            if resolved := resolve(fork, profile):
                fit = self._fits.get(profile.name)
                if fit is None or not fit.serves(fork, resolved):
                    fit = self._fits[profile.name] = PreparedProfile(fork, profile, resolved)
                yield profile, fit, fork
