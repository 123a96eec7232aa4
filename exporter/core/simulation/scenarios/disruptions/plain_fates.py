"""What becomes of the other pods of a lost zone, where whole batches tell it without a run."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import islice

from exporter.core.simulation.autoscalers.scaler import Candidate, Scaler
from exporter.core.simulation.bounds.expendable import is_expendable
from exporter.core.simulation.scenarios.disruptions.departures import Departures
from exporter.core.simulation.scenarios.disruptions.disruption import Fate
from exporter.core.simulation.scenarios.disruptions.plain_outages import PlainOutages
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.search import Search, fill
from exporter.core.simulation.scheduler.topology_groups import scarcity


class PlainFates:
    def __init__(self, plain: PlainOutages, departures: Departures, label: str, value: str) -> None:
        """Every node with that value of the label is dead."""
        self._plain, self._fork, self._departures = plain, plain.fork, departures
        self._label, self._value = label, value
        self._alive = plain.fork.all_nodes & ~plain.fork.numbering.set_of(departures.dead)

    @cached_property
    def _scalers(self) -> list[Scaler]:
        departures = self._departures
        return departures.baseline.autoscalers(departures.disruption.outages).scalers

    def beside(self, placed: Collection[str]) -> dict[str, Fate] | None:
        """Of the pods that are pinned or await fencing. None if it takes a check to tell."""
        departures, batches = self._departures, dict[PreparedPod, list[str]]()
        for key, pod in departures.prepared.items():
            if key not in placed:
                batches.setdefault(pod, []).append(key)
        if departures.are_in_doubt or not all(map(self._is_ordinary, batches)):
            return None
        if batches and self._plain.may_refuse(self._plain.headroom_of(departures)[0]):
            return None
        found, others = dict[str, Fate](), Counter[PreparedPod]()
        for pod, keys in batches.items():
            if self._is_pinned(pod):
                found |= dict.fromkeys(keys, Fate.PINNED)
            elif not (pod.template.constraints.spread or pod.template.constraints.affinity):
                others[pod] = len(keys)
            elif (at_once := self._placed_before_fencing(pod, keys)) is not None:
                found |= dict.fromkeys(keys[at_once:], Fate.AWAITS_FENCING)
            else:
                return None
        # One placement proves no verdict, but will do where that is a `no` already.
        is_no = departures.lost or Fate.PINNED in found.values()
        return found if not others or (is_no and self._can_be_placed(others)) else None

    def _is_ordinary(self, pod: PreparedPod) -> bool:
        expendable = is_expendable(self._fork, pod.template.priority)
        return not (pod.refusal or expendable) and self._plain.is_modelled(pod)

    def _is_pinned(self, pod: PreparedPod) -> bool:
        only = pod.only_nodes(self._fork)
        if only is None or only & self._alive:
            return False
        return all(each.options(pod, later=True).refusal for each in self._scalers)

    def _placed_before_fencing(self, pod: PreparedPod, keys: list[str]) -> int | None:
        """Of pods that are spread over the label, and all find room once the dead Nodes are gone.

        Until then the lost domain is the emptiest, so no other may have more than the skew.
        """
        fork, departures, rule = self._fork, self._departures, pod.template.constraints.spread
        if len(rule) != 1 or rule[0].topology_key != self._label or rule[0].honors_taints:
            return None
        limit = next((each for each in pod.limits(fork) if each.balanced_domains), None)
        if limit is None or (domains := limit.balanced_domains - 1) < max(1, rule[0].min_domains):
            return None
        staying, baseline = dict(limit.pods), departures.baseline
        waiting = (*(e.pod for e in baseline.waiting), *(e.pod for e in baseline.neighbours))
        displaced, headroom = self._plain.headroom_of(departures)
        if (
            staying.pop(self._value, 0) == len(keys)
            and [each for each in (*displaced, *waiting) if limit.counts(each.template)] == [pod]
            and len({key in departures.stuck for key in keys}) == 1
            and all(
                e.template.node.labels.get(self._label) in staying for e in self._new_nodes(pod)
            )
            and not Search(fork, pod).evictions_may_open_a_domain()
            and headroom.keeps_open(pod, 1, lost_domains=1)
        ):
            return domains * limit.max_skew - sum(min(n, limit.max_skew) for n in staying.values())
        return None

    def _new_nodes(self, pod: PreparedPod) -> Iterator[Candidate]:
        for each in self._scalers:
            yield from each.options(pod).candidates
            yield from filter(None, map(each.arriving, each.group.arrivals))

    def _can_be_placed(self, pods: Counter[PreparedPod]) -> bool:
        """After those that wait already, and the hardest first."""
        fork, (rivals, taken) = self._fork.fork(), self._plain.rivals
        usable = self._alive & ~fork.numbering.set_of(taken)

        def place(pod: PreparedPod, count: int) -> bool:
            nodes = pod.eligible_set(fork) & usable & Search(fork, pod).open_nodes()
            names = fork.memo(("names", nodes), lambda: fork.numbering.names_in(nodes))
            with_room = (name for name in names if pod.fits_if_eligible(fork, fork.node(name)))
            enough = None if pod.template.constraints.terms() else count
            return fill(fork, pod, count, islice(with_room, enough)).total() == count

        for each in rivals:
            place(each.pod, each.count)
        return all(place(pod, pods[pod]) for pod in sorted(pods, key=lambda p: scarcity(fork, p)))
