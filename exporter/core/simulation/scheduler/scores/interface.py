"""What every score plugin implements. Nodes with the same score are handled as one set."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TypeVar

from exporter.core.model.quantity import ZERO
from exporter.core.model.records import Pod
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.node_sets import EVERY_NODE, NodeSet, move
from exporter.core.simulation.cluster.nodes import CpuAndMemory, millis
from exporter.core.simulation.cluster.pod_index import Needs

N = TypeVar("N", int, float)
Scores = dict[int, NodeSet]  # each node is in one set, and no set is empty

MAX_SCORE = 100


class ScorePlugin:
    """Prepared for one pod on one fork. Its class has the name that kube-scheduler logs."""

    weight: int
    needs: Sequence[Needs] = ()  # of each kind of pod that the pod's own rules count

    def scores(self, nodes: NodeSet) -> Scores:
        """From 0 to 100, normalised among these nodes."""
        raise NotImplementedError

    def add_pod(self, node: str, pod: Pod, sign: int) -> None:
        """The fork has gained (+1) or lost (-1) this pod."""


class ResourceScore:
    """A plugin of weight 1 that is not normalised, so its score holds until the node changes."""

    def __init__(self, fork: Fork, pod: PodTemplate) -> None:
        self._fork = fork
        self._cpu = millis(pod.requests.get("cpu", ZERO))
        self._memory = int(pod.requests.get("memory", ZERO))

    def score(self, node: CpuAndMemory) -> int:
        raise NotImplementedError


class DomainSums:
    """A sum for each domain, and the nodes by that of theirs. It is 0 for one that is in none."""

    def __init__(self) -> None:
        self.by_sum = {0: EVERY_NODE}
        self._sums: dict[str, int] = {}

    def add(self, domain: str, nodes: NodeSet, amount: int) -> None:
        before = self._sums.get(domain, 0)
        self._sums[domain] = before + amount
        if nodes:
            move(self.by_sum, nodes, before, before + amount)


def added(sums: Mapping[N, NodeSet], terms: Collection[tuple[N, NodeSet]]) -> dict[N, NodeSet]:
    """Each node's sum, with the one term that it has."""
    found: dict[N, NodeSet] = {}
    for before, nodes in sums.items():
        for term, others in terms:
            if both := nodes & others:
                found[before + term] = found.get(before + term, 0) | both
    return found


def among(nodes: NodeSet, scores: Collection[tuple[int, NodeSet]]) -> Scores:
    return added({0: nodes}, scores)


def rescored(raw: Mapping[N, NodeSet], score: Callable[[N], int]) -> Scores:
    found: Scores = {}
    for each, nodes in raw.items():
        new = score(each)
        found[new] = found.get(new, 0) | nodes
    return found
