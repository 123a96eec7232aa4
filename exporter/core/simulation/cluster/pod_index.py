"""Finds the few nodes that may have a certain pod, without a look at the others."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Sized
from typing import TypeVar

from exporter.core.model.constraints import AffinityTerm, Constraints
from exporter.core.model.placement import PodSelector
from exporter.core.model.records import Pod
from exporter.core.simulation.cluster.node_sets import EVERY_NODE, NodeSet, Numbering
from exporter.core.simulation.cluster.nodes import SimulatedNode

H = TypeVar("H", bound=Hashable)
Label = tuple[str, str]
# What a pod needs to be selected: one of each. Each is a label, a namespace or a term that it has.
Needs = Sequence[Sequence[Hashable]]


def needed_labels(selector: PodSelector | None) -> list[list[Label]]:
    """A pod that it selects has one label of each list."""
    return [
        [(each.key, value) for value in dict.fromkeys(each.values)]
        for each in selector or ()
        if each.operator == "In"
    ]


def least_used(index: Mapping[H | None, Sized], needs: Iterable[Sequence[H]]) -> Sequence[H | None]:
    """The keys of the need that has the fewest entries there. Without a need, the key None."""
    return min(needs, key=lambda keys: sum([len(index.get(k, ())) for k in keys]), default=[None])


def affinity_terms(rules: Constraints) -> tuple[AffinityTerm, ...]:
    """Those by which a bound pod bears on where others go."""
    preferred = [term for _, term in rules.scoring.pod_affinity]
    return *rules.anti_affinity, *rules.affinity, *preferred


class PodIndex:
    """It forgets no pod, so it serves every fork that it was shown."""

    def __init__(self, numbering: Numbering) -> None:
        self._numbering = numbering
        self._nodes: dict[Hashable, NodeSet] = {}
        self._shown: dict[str, Mapping[str, Pod]] = {}

    def add(self, nodes: Iterable[SimulatedNode], checkpoint: Callable[[], None]) -> None:
        alike: dict[Hashable, tuple[Pod, list[str]]] = {}  # replicas share their records
        for node in nodes:
            checkpoint()
            shown, self._shown[node.name] = self._shown.get(node.name, {}), node.pods
            for pod in [pod for key, pod in node.pods.items() if shown.get(key) is not pod]:
                same = pod.namespace, id(pod.labels), id(pod.constraints)
                alike.setdefault(same, (pod, []))[1].append(node.name)
        for pod, names in alike.values():
            checkpoint()
            found = self._numbering.set_of(names)
            for key in (pod.namespace, *pod.labels.items(), *affinity_terms(pod.constraints)):
                had = self._nodes.get(key)  # a pod's own labels share one set, which may be large
                self._nodes[key] = had | found if had else found

    def nodes(self, needs: Needs) -> NodeSet:
        found = EVERY_NODE
        for keys in needs:
            some = 0
            for key in keys:
                some |= self._nodes.get(key, 0)
            found &= some
        return found
