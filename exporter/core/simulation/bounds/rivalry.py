"""What one new pod can take from another, other than by its requests."""

from collections.abc import Callable, Collection, Hashable, Iterable

from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.filters.contention import Contended
from exporter.core.simulation.scheduler.filters.framework import PreparedPod


def contended(pod: PreparedPod) -> list[Contended]:
    return [each for each in pod.filters if isinstance(each, Contended)]


def eligible_for_any(fork: Fork, nodes: Collection[str]) -> Callable[[PreparedPod], bool]:
    """Tells whether a pod could land on one of the nodes, and so take room there."""
    known: dict[Hashable, bool] = {}

    def is_eligible(pod: PreparedPod) -> bool:
        if (found := known.get(pod.eligibility_key)) is None:
            ineligible = pod.ineligible(fork)
            found = known[pod.eligibility_key] = any(name not in ineligible for name in nodes)
        return found

    return is_eligible


def taken_by(fork: Fork, pod: PreparedPod, other: PodTemplate) -> int:
    """The copies that one such pod can cost its node."""
    return max((each.taken_by(fork, other) for each in contended(pod)), default=0)


def disturbed_by(fork: Fork, pod: PreparedPod, others: Iterable[PodTemplate]) -> bool:
    """Whether one of them can take its room on a node that it does not run on."""
    filters = [each for each in contended(pod) if each.spans_nodes]
    return bool(filters) and any(f.disturbed_by(fork, other) for other in others for f in filters)
