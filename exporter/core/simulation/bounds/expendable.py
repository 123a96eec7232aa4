"""The room of pods that are there to be preempted, such as placeholders."""

from collections.abc import Sequence

from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.cluster.budgets import Budgets
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import PodMatcher


def is_expendable(fork: Fork, priority: int | None) -> bool:
    return (priority or 0) < fork.settings.expendable_below_priority


def remove_expendable(fork: Fork, batches: Sequence[Batch]) -> None:
    """Those that every batch would preempt. The scheduler takes the lowest victims that it can.

    It evicts only on the node that it wants, so a pod that counts in a wider rule stays.
    """
    outranked = (each.template.outranks for each in batches)
    below = min([fork.settings.expendable_below_priority, *outranked])
    if not batches or below <= fork.lowest_priority():
        return
    rules = {
        (each.template.namespace, term): None
        for each in batches
        for term in each.template.constraints.terms()
    }
    matchers = [PodMatcher(fork, namespace, (term,)) for namespace, term in rules]
    # Sooner than break a budget, it takes a victim that is not expendable.
    budgets, has_choice = Budgets(fork), any(each.template.outranks > below for each in batches)
    fork.remove_pods(
        {
            key: pod
            for node in fork.nodes().values()
            for key, pod in node.pods.items()
            if pod.priority < below
            and not (has_choice and budgets.of(pod))
            and all(
                t.topology_key == "kubernetes.io/hostname" for t in pod.constraints.anti_affinity
            )
            and not any(each.selects(pod) for each in matchers)
        }
    )
