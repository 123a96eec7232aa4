"""DefaultPreemption: whom a pod that fits nowhere would evict."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

from exporter.core.simulation.cluster.fork import SimulatedNode
from exporter.core.simulation.scheduler.search import Search

_MIN_CANDIDATES = 100


class Candidate(NamedTuple):
    """The least is chosen."""

    highest_priority: int
    priority_sum: int
    victims_number: int
    oldest_age: float
    node: str
    victims: tuple[str, ...]


class Preemption:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._known: dict[str, tuple[SimulatedNode, Candidate | None]] = {}

    def best(self, names: Iterable[str]) -> Candidate | None:
        fork, pod = self._search.fork, self._search.pod
        if pod.refusal or pod.template.outranks <= fork.lowest_priority():
            return None
        candidates = filter(None, map(self._on, names))
        return min(islice(candidates, max(_MIN_CANDIDATES, len(fork.nodes()) // 10)), default=None)

    def _on(self, name: str) -> Candidate | None:
        fork, pod = self._search.fork, self._search.pod
        fork.checkpoint()
        node = fork.node(name)

        def fits_on_node(victims: set[str]) -> bool:
            return pod.fits_if_eligible(fork, node.without(victims))

        def fits_in_domain(victims: set[str]) -> bool:
            trial = fork.fork()
            trial.remove(name, victims)
            return pod.fits_on_any(trial, [name])

        if not self._search.is_open(name):
            return self._candidate(node, fits_in_domain)
        known = self._known.get(name)
        if known is None or known[0] is not node:
            known = self._known[name] = node, self._candidate(node, fits_on_node)
        return known[1]

    def _candidate(self, node: SimulatedNode, fits: Callable[[set[str]], bool]) -> Candidate | None:
        pods, outranks = node.pods, self._search.pod.template.outranks
        victims = {key for key, pod in pods.items() if pod.priority < outranks}
        if not (victims and fits(victims)):
            return None
        # Every pod that can stay does. The most important is asked first.
        ranked = sorted(victims, key=lambda key: (-pods[key].priority, pods[key].created or 0, key))
        for key in ranked:
            if fits(victims - {key}):
                victims.remove(key)
        if not (chosen := tuple(key for key in ranked if key in victims)):
            return None
        first = pods[chosen[0]]
        priorities = sum(pods[key].priority + 2**31 for key in chosen)
        age = -(first.created or 0)
        return Candidate(first.priority, priorities, len(chosen), age, node.name, chosen)
