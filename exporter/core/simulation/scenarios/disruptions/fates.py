"""Each displaced pod's fate and its cause, from what is known beforehand and from one run."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from exporter.core.model.records import Kind, Pod
from exporter.core.simulation.bounds.expendable import is_expendable
from exporter.core.simulation.cluster.node_sets import NodeSet
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.controllers.controller import Controller
from exporter.core.simulation.scenarios.disruptions.departures import UNTIL_FENCED, Departures
from exporter.core.simulation.scenarios.disruptions.disruption import Fate
from exporter.core.simulation.scenarios.disruptions.run import DisruptionRun
from exporter.core.simulation.scenarios.disruptions.ties import tie

_EXPLAINED = 200  # kinds of pod: the scheduler's words take a look at every node


class Displaced(NamedTuple):
    key: str
    pod: Pod
    fate: Fate
    cause: str


class Fates:
    def __init__(
        self,
        departures: Departures,
        run: DisruptionRun | None,  # None where all find a node, but for those that are `known`
        *,
        all_find_room: bool = False,  # so that a run which fails to find it does not count
        explain: bool = True,
        is_short: Callable[[], bool],  # for certain, whatever the pools add
        known: Mapping[str, Fate] = {},  # to be pinned or to await fencing, without a cause
    ) -> None:
        self._departures, self._run, self._given = departures, run, known
        self._all_find_room, self._explain = all_find_room, explain
        self._is_short = cache(is_short)
        self._known: dict[Hashable, tuple[Fate, str]] = {}

    def of(self, keys: Iterable[str]) -> list[Displaced]:
        """The worst first."""
        pods = self._departures.pods
        found = [Displaced(key, pods[key], *next(self._apply(key, pods[key]))) for key in keys]
        force = self._departures.disruption.force
        order = {
            fate: (-fate.verdict(force).severity, fate.rank) for fate in {e.fate for e in found}
        }
        return sorted(found, key=lambda each: order[each.fate])

    def _apply(self, key: str, pod: Pod) -> Iterator[tuple[Fate, str]]:
        departures, run = self._departures, self._run
        expendable = is_expendable(departures.baseline.fork, pod.priority)
        if self._all_find_room and not expendable:
            run = None
        if run and key in run.blocked:
            yield Fate.BLOCKED, run.blocked[key]
        if cause := departures.lost.get(key) or (run and run.job_failure(key)):
            yield Fate.LOST, cause
        if self._given.get(key) is Fate.PINNED:
            yield Fate.PINNED, ""
        scaled = f"only if pool {run.scaled[key]} adds a node" if run and key in run.scaled else ""
        if run and key in run.without_node:
            if (pools := _unsized_pools(run, run.without_node[key][1])) and not self._is_short():
                scaled = f"only if pool {pools[0]} adds a node, of a size that we have not seen"
            else:
                yield self._without_node(run, *run.without_node[key])
        if scaled and self._all_find_room:  # a yes rests on no new node
            yield Fate.EXPENDABLE, f"it finds a node {scaled}"
        if run and key in run.waited and not expendable:
            yield Fate.WAITS, "no node has room for it until a replaced one is back"
        if cause := departures.out_of_turn.get(key):
            yield Fate.WAITS, cause
        if cause := departures.stuck.get(key):
            yield Fate.AWAITS_FENCING, cause
        if key in self._given:
            yield Fate.AWAITS_FENCING, ""
        if run and key in run.awaited_fencing and not (expendable or key in run.without_node):
            why = "the dead node and its pods still count for spread, anti-affinity and claims"
            yield Fate.AWAITS_FENCING, f"{why}, {UNTIL_FENCED}"
        if cause := departures.returning.get(key):
            yield Fate.RETURNS, cause
        if cause := departures.protected.get(key):
            yield Fate.PROTECTED, cause
        notes = (
            scaled,
            departures.with_others.get(key, ""),
            "its emptyDir is lost" * pod.has_empty_dir,
            "its Job starts it over" * bool(pod.owner and pod.owner.kind == "Job"),
        )
        yield Fate.PLACED, "; ".join(filter(None, notes))

    @cached_property
    def _other_nodes(self) -> NodeSet:
        assert self._run
        fork = self._run.fork
        return fork.all_nodes & ~fork.numbering.set_of(self._departures.disruption.nodes)

    def _without_node(
        self, run: DisruptionRun, controller: Controller, pod: SimulatedPod
    ) -> tuple[Fate, str]:
        assert pod.template
        if refusal := pod.template.rejection or (pod.state is PodState.NEW and controller.refusal):
            return Fate.REFUSED, refusal
        if is_expendable(run.fork, pod.record.priority):
            return Fate.EXPENDABLE, "it finds no node, and is below expendableBelowPriority"
        if pod.state is not PodState.PENDING:
            return Fate.NO_ROOM, run.stall(controller)
        # Like pods share their filters, but each has claims of its own to name.
        prepared = run.templates.prepared(pod.template)
        if (alike := (prepared, pod.template.own_claims)) not in self._known:
            if cause := tie(run.fork, prepared, pod.template, self._other_nodes):
                self._known[alike] = Fate.PINNED, cause
            else:
                explains = self._explain and len(self._known) < _EXPLAINED
                said = run.messages([pod]) if explains else []
                self._known[alike] = Fate.NO_ROOM, ", ".join(said) or "no node has room"
        return self._known[alike]


def _unsized_pools(run: DisruptionRun, pod: SimulatedPod) -> list[str]:
    """Only NodePools count. Of a node group with no size, not even the taints are known."""
    if not pod.template or pod.state is not PodState.PENDING:
        return []
    pools = run.scale_up.unsized_pools(run.templates.prepared(pod.template))
    return [name for name in pools if name in run.fork.records(Kind.NODE_POOLS)]
