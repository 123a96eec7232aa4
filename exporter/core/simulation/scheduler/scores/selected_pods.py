"""Finds the pods that a term selects, without looking at every pod of the cluster."""

from collections.abc import Iterable, Iterator

from exporter.core.model.records import Pod
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.matching import PodMatcher

_BITS = 4096


def _bloom_filter(labels: Iterable[tuple[str, str]]) -> int:
    """Half a kilobyte, where a set of the labels of a node's pods would take ten."""
    return sum({1 << hash(label) % _BITS for label in labels})


def _pod_labels(node: SimulatedNode) -> int:
    return _bloom_filter({label for pod in node.pods.values() for label in pod.labels.items()})


def selected_pods(fork: Fork, matcher: PodMatcher) -> Iterator[tuple[str, Pod]]:
    """Each with the name of its node."""
    fork.checkpoint()
    labels = fork.per_node("pod labels", _pod_labels).by_node
    names = list(labels)
    for requirement in (each for term in matcher.terms for each in term.selector or ()):
        if requirement.operator == "In":
            wanted = _bloom_filter((requirement.key, value) for value in requirement.values)
            names = [name for name in names if labels[name] & wanted]
    for name in names:
        yield from ((name, pod) for pod in fork.node(name).pods.values() if matcher.selects(pod))
