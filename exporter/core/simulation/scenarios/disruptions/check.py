"""The check of a drain, an outage or a roll, with or without a release.

The proofs of `Check` begin where every pod has left. The runs begin before any has.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import cast

from exporter.core.model.printable import NAMES_SHOWN, some_of
from exporter.core.model.records import PodField
from exporter.core.model.workloads import Workload
from exporter.core.simulation.bounds.batches import Batch, largest
from exporter.core.simulation.cluster.state import Cluster
from exporter.core.simulation.cluster.workloads import WorkloadName, workload_name
from exporter.core.simulation.controllers.controller import Controller
from exporter.core.simulation.scenarios.baseline import Baseline
from exporter.core.simulation.scenarios.check import Check, Verdict
from exporter.core.simulation.scenarios.disruptions.budget_proof import BudgetProof
from exporter.core.simulation.scenarios.disruptions.departures import Departures
from exporter.core.simulation.scenarios.disruptions.disruption import Disruption, Fate
from exporter.core.simulation.scenarios.disruptions.fates import Displaced, Fates
from exporter.core.simulation.scenarios.disruptions.nodes import Nodes
from exporter.core.simulation.scenarios.disruptions.roll_proof import RollProof
from exporter.core.simulation.scenarios.disruptions.run import DisruptionRun
from exporter.core.simulation.scenarios.start import Evicted, Start


def check_of(
    baseline: Baseline, workloads: Sequence[Workload], disruption: Disruption, within: str
) -> Check:
    if disruption.nodes:
        return DisruptionCheck(Departures(baseline, disruption), workloads, within)
    return Check(baseline, workloads, within=within)


def check_before_pods_leave(
    baseline: Baseline, workloads: Sequence[Workload], disruption: Disruption, within: str
) -> Check:
    nodes = Nodes(Departures(baseline, disruption), workloads)

    def close(cluster: Cluster) -> Evicted:
        return nodes.at_beginning(cluster)._replace(to_replace={})

    return Check(baseline, workloads, close, within)


class DisruptionCheck(Check):
    def __init__(
        self,
        departures: Departures,
        workloads: Sequence[Workload] = (),
        within: str = "",
        unplayed: Collection[str] = (),  # pods of dead nodes that its runs leave out
    ) -> None:
        self.departures, self.disruption = departures, departures.disruption
        self._within, self._unplayed = within, unplayed
        self._nodes = Nodes(departures, workloads)
        super().__init__(departures.baseline, workloads, self._nodes.at_end, within)

    @cached_property
    def verdict(self) -> Verdict:
        departures = self.departures
        if self.budgets.blocked or (departures.lost and not self.disruption.force):
            return Verdict.NO
        if self.is_yes:
            return Verdict.YES
        if self.is_huge and self.disruption.rolled and not self.first_run.unplaced:
            return Verdict.MAYBE  # that run is needed anyway, and shows that there is no `no`
        return Verdict.NO if self._is_short() or self._roll_exhausts_a_budget() else Verdict.MAYBE

    def _is_short(self) -> bool:
        may_be = bool(
            self.departures.stuck
            or self._is_refused
            or (self._first_doubtful and self._lacks_room())
        )
        return may_be and (not self.departures.dead or self._fenced.verdict is Verdict.NO)

    @property
    def is_yes(self) -> bool:
        departures, budgets = self.departures, self.budgets
        undecided = (departures.lost or departures.jobs_in_doubt) and not self.disruption.force
        if undecided or budgets.blocked or budgets.doubtful or self._doubts_beyond_order:
            return False
        return super().is_yes

    @cached_property
    def budgets(self) -> BudgetProof:
        return BudgetProof(self.departures, self.start.applied)

    @cached_property
    def unmodelled(self) -> list[str]:
        departures = self.departures
        causes = [*super().unmodelled, *departures.unmodelled, *departures.unread_owners()]
        return list(dict.fromkeys((*causes, *self.budgets.unmodelled)))

    @property
    def assumes(self) -> list[str]:
        found, fork = super().assumes, self.start.fork
        if like := self._nodes.surge_like:
            found.append(
                f"nodes are added for the surge: {len(like)} like {some_of(sorted(set(like)))}"
            )
        if self.departures.evicted and fork.report.unread_causes(PodField.PROTECTION):
            found.append("no pod is marked do-not-disrupt, which the snapshot does not tell")
        for budget in self.budgets.paced if self.budgets.blocked else ():
            if budget.current_healthy < budget.expected_pods:
                found.append(f"the pods under {budget.key} that are not Ready stay so")
        return found

    @property
    def ended(self) -> Check:
        """Its `start` and `batches` are those once every pod has left, from a dead node too."""
        return self._fenced if self.departures.dead else self

    def assumes_that_it_ends(self) -> list[str]:
        """For one who goes on from `ended`."""
        stops = (self.departures.stuck | self.departures.lost | self.budgets.blocked).items()
        return [f"{key} goes, though {cause}" for key, cause in sorted(stops)[:NAMES_SHOWN]]

    @property
    def _can_be_replayed(self) -> bool:
        jobs = self.departures.jobs_in_doubt and not (
            self.disruption.rolled or self.disruption.force
        )
        return super()._can_be_replayed and not (jobs or self._doubts_beyond_order)

    def _run(self, seed: int, nodes_to_score: int | None = None) -> DisruptionRun:
        given = self._beginning, self._in_runs, seed, nodes_to_score, self._scales_up
        return DisruptionRun(self.departures, self._nodes, self._unplayed, *given)

    @cached_property
    def _beginning(self) -> Start:
        workloads = [each.kept_within(self._within) for each in self.workloads]
        start = Start(self.start.baseline, workloads, self._nodes.at_beginning)
        # Shared claims are judged once, as they are when the old pods have let go of them.
        start.templates = self.ended.start.templates
        return start

    @cached_property
    def displaced(self) -> list[Displaced]:
        run = cast(DisruptionRun, self.shown)
        return Fates(
            self.departures, run, all_find_room=self.verdict is Verdict.YES, is_short=self._is_short
        ).of(self.departures.pods)

    def fates_at_little_cost(self) -> Fates:
        """With one run at most, and without the scheduler's words."""
        departures, run = self.departures, None
        proven = not (departures.evicted or self._is_refused or self._quotas.doubtful)
        if not (proven and super().is_yes and (not departures.stuck or self._fenced.is_yes)):
            run = cast(DisruptionRun, self.first_run)
        return Fates(departures, run, explain=False, is_short=self._is_short)

    @cached_property
    def down(self) -> list[WorkloadName]:
        """Those that are left with no running pod, if only for a moment."""
        run = cast(DisruptionRun, self.shown)
        names = {workload_name(each.pod) for each in self.displaced}
        names -= {workload_name(each.pod) for each in self.displaced if each.fate is Fate.BLOCKED}
        return sorted(
            name
            for name in names
            if name and (name in run.down or self.departures.stop_all_of(name))
        )

    def outcomes(self) -> Iterator[tuple[Controller, int, int]]:
        yield from super().outcomes()
        run = cast(DisruptionRun, self.shown)
        in_release = {key for each in self.start.applied for key in each.running}
        pods, unplaced = Counter[str](), Counter[str]()
        for key, pod, fate, _ in self.displaced:
            if pod.owner and key in self.departures.replaced and key not in in_release:
                title = f"{pod.owner.kind}/{pod.namespace}/{pod.owner.name}"
                pods[title] += fate is not Fate.BLOCKED or title in run.replacers
                unplaced[title] += fate.has_no_node
        for title, number in sorted(pods.items()):
            if controller := run.replacers.get(title):
                yield controller, number, unplaced[title]

    def depends_on(self) -> Iterator[str]:
        if self.verdict is not Verdict.MAYBE:
            return
        yield from self._doubts_beyond_order
        if not self.disruption.force:
            yield from (f"its Job: {each}" for each in self.departures.jobs_in_doubt)
        if budgets := list(dict.fromkeys(self.budgets.doubtful)):
            yield f"order: the disruption budget {some_of(budgets)} may run out before its last pod"
        yield from super().depends_on()

    def _room_doubts(self) -> Iterator[str]:
        fates = {each.fate for each in self.displaced}
        if self.disruption.rolled:
            if Fate.WAITS in fates:
                yield "the replaced nodes: pods are pending until one is back"
            else:
                yield "order and scoring: in some rounds a pod may have to wait for a replaced node"
        elif Fate.AWAITS_FENCING in fates and self._fenced.is_yes:
            yield from () if self.departures.stuck else [self._fencing]
        else:
            yield from super()._room_doubts()

    @property
    def _fencing(self) -> str:
        dead = some_of(list(self.departures.dead))
        return f"fencing: whether {dead} is deleted, or tainted out-of-service"

    @cached_property
    def _doubts_beyond_order(self) -> list[str]:
        departures, found = self.departures, []
        drained = departures.dead.keys() - self.disruption.stopped
        pods = (departures.pods | departures.unlisted).values()
        if departures.stuck or any(pod.node in drained for pod in pods):  # kubectl waits for them
            found.append(self._fencing)
        for what, keys in (
            ("StatefulSet pods that are not Ready, for which these wait", departures.out_of_turn),
            ("scoring, as these tolerate the cordon", departures.returning),
            ("whether these may be evicted", {} if self.disruption.force else departures.protected),
            *(self._roll.doubts() if self.disruption.rolled else ()),
        ):
            found += [f"{what}: {some_of(list(keys))}"] if keys else []
        return found

    def _variant(self, *, fenced: bool = False, cordoned: Sequence[str] = ()) -> Check:
        """Only for its proofs."""
        at_end = partial(self._nodes.at_end, fenced=fenced, cordoned=set(cordoned))
        return Check(self.start.baseline, self.workloads, at_end, self._within)

    @cached_property
    def _fenced(self) -> Check:
        return self._variant(fenced=True)

    @cached_property
    def _roll(self) -> RollProof:
        return RollProof(self.departures, self.start, self.batches, self._nodes)

    @cached_property
    def _first_doubtful(self) -> Batch | None:
        if not (self.disruption.rolled and self.batches):
            return super()._first_doubtful
        if not (self._rivals or self.start.neighbours) and self._roll.empty_node_takes_any_other():
            return None
        worst = list(self._roll.worst_rounds())
        # Where nodes are many, one proof without them all often spares the others. It would hide
        # a bad choice of domain from pods that follow each other.
        following = (
            b for b in self.batches if b.template.constraints.affinity or b.pod.spans_nodes
        )
        follow = next(following, None)
        if follow and not self._roll.tries_each_round:
            return follow
        everyone = list(dict.fromkeys(chain(*worst)))
        if not follow and len(worst) > 2 and 10 * len(everyone) < len(self.disruption.rolled):
            worst = worst if self._variant(cordoned=everyone)._first_doubtful else []
        rounds = (self._variant(cordoned=each) for each in worst)
        # A release begins among its old pods, which the rounds take to have gone.
        first = Check(self.start.baseline, self.workloads, self._nodes.with_surge, self._within)
        return next(filter(None, (each._first_doubtful for each in chain([first], rounds))), None)

    def _roll_exhausts_a_budget(self) -> bool:
        paced = self.budgets.paced.items() if self.disruption.rolled else ()
        exhausts = any(self._roll.exhausts(budget, pods) for budget, pods in paced)
        return exhausts and not self._growth.helps(self.batches)

    def least_surge(self) -> int | None:
        """With which it is proven that no pod waits. None if none was found, or sought."""

        def waits(surge: int) -> bool:
            other = replace(self.disruption, max_surge=surge)
            if other == self.disruption:
                return bool(self._first_doubtful)
            departures = Departures(self.start.baseline, other)
            return bool(DisruptionCheck(departures, self.workloads, self._within)._first_doubtful)

        if self.is_huge:  # each try is a proof of the whole roll
            return None
        most = 2 * len(self.disruption.rolled) + 1
        if (few := next((n for n in (0, 1) if not waits(n)), None)) is not None:
            return few
        too_few = 1 + largest(most - 1, lambda more: waits(1 + more))
        return too_few + 1 if too_few < most else None
