"""DefaultPreemption: whom a pod that fits nowhere would evict."""

from collections import Counter
from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

from exporter.core.model.disruption import Budget
from exporter.core.simulation.cluster.budgets import Budgets
from exporter.core.simulation.cluster.fork import SimulatedNode
from exporter.core.simulation.cluster.node_sets import NodeSet
from exporter.core.simulation.scheduler.search import Search

_MIN_CANDIDATES = 100
_FEW_CANDIDATES = 10  # in a run too large to score
_Fits = Callable[[set[str], SimulatedNode], bool]  # given the victims, and the node without them


class Candidate(NamedTuple):
    """The least is chosen."""

    budget_violations: int
    highest_priority: int
    priority_sum: int
    victims_number: int
    oldest_age: float
    node: str
    victims: tuple[str, ...]


class Preemption:
    def __init__(self, search: Search, budgets: Budgets) -> None:
        self._search, self._budgets = search, budgets
        self._known: dict[str, tuple[SimulatedNode, Candidate | None, dict[Budget, int]]] = {}

    def best(self, nodes: NodeSet, start: int, *, scored: bool = True) -> Candidate | None:
        """Among these eligible nodes, which are tried from that number on."""
        fork, pod = self._search.fork, self._search.pod
        if not nodes or pod.refusal or pod.template.outranks <= fork.lowest_priority():
            return None
        if not self._search.evictions_may_open_a_domain():
            nodes &= self._search.open_nodes()
        candidates = filter(None, map(self._on, fork.numbering.in_turn(nodes, start)))
        most = max(_MIN_CANDIDATES, fork.all_nodes.bit_count() // 10) if scored else _FEW_CANDIDATES
        return min(islice(candidates, most), default=None)

    def _on(self, name: str) -> Candidate | None:
        fork, pod = self._search.fork, self._search.pod
        fork.checkpoint()
        node = fork.node(name)

        def fits_on_node(victims: set[str], rest: SimulatedNode) -> bool:
            return pod.fits_if_eligible(fork, rest)

        def fits_in_domain(victims: set[str], rest: SimulatedNode) -> bool:
            trial = fork.fork()
            trial.remove(name, victims)
            return pod.fits_on_any(trial, [name])

        if not self._search.is_open(name):
            return self._candidate(node, fits_in_domain)
        known = self._known.get(name)
        current = known and all(b.disruptions_allowed == was for b, was in known[2].items())
        if known is None or known[0] is not node or not current:
            budgets = (b for each in node.pods.values() for b in self._budgets.of(each))
            allowed = {each: each.disruptions_allowed for each in budgets}
            known = self._known[name] = node, self._candidate(node, fits_on_node), allowed
        return known[1]

    def _candidate(self, node: SimulatedNode, fits: _Fits) -> Candidate | None:
        pods, outranks = node.pods, self._search.pod.template.outranks
        victims = {key for key, pod in pods.items() if pod.priority < outranks}
        if not (victims and fits(victims, rest := node.without(victims))):
            return None
        # Every pod that can stay does. Those that a budget holds are asked first, by importance.
        ranked = sorted(victims, key=lambda key: (-pods[key].priority, pods[key].created or 0, key))
        violating = self._violating(node, ranked)
        for key in sorted(ranked, key=lambda key: key not in violating):
            others, pod = victims - {key}, pods[key]
            trial = (
                node.without(others) if pod.requests.unreadable else rest.with_copies([key], pod)
            )
            if fits(others, trial):
                victims, rest = others, trial
        if not (chosen := tuple(key for key in ranked if key in victims)):
            return None
        first = pods[chosen[0]]
        priorities = sum(pods[key].priority + 2**31 for key in chosen)
        age = -(first.created or 0)
        broken = len(victims & violating)
        return Candidate(broken, first.priority, priorities, len(chosen), age, node.name, chosen)

    def _violating(self, node: SimulatedNode, ranked: list[str]) -> set[str]:
        """The scheduler takes a budget with an empty selector to hold no pod."""
        spent, found = Counter[Budget](), set()
        for key in ranked:
            pod = node.pods[key]
            for budget in self._budgets.of(pod):
                spent[budget] += bool(budget.record.selector and pod.labels)
                if spent[budget] > budget.disruptions_allowed:
                    found.add(key)
        return found
