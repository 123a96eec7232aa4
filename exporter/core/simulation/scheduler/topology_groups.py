"""Chooses the domain for pods that must share one, as Kueue or their operator would."""

from collections import Counter
from collections.abc import Mapping

from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.search import fill


def choose_domain(
    fork: Fork, label: str, pods: Mapping[PreparedPod, int]
) -> tuple[str, dict[PreparedPod, Counter[str]]] | None:
    """The smallest domain that holds them all, and where each pod goes."""
    in_order = sorted(pods, key=lambda pod: scarcity(fork, pod))
    for domain, nodes in sorted(fork.nodes_by_domain(label).items(), key=lambda e: len(e[1])):
        trial, placed = fork.fork(), {}
        for pod in in_order:
            placed[pod] = fill(trial, pod, pods[pod], nodes)
            if placed[pod].total() < pods[pod]:
                break
        else:
            return domain, placed
    return None


def scarcity(fork: Fork, pod: PreparedPod) -> tuple[bool, int, float]:
    """Sorts the pods that are hardest to place first: held by claims, with few nodes, large."""
    template, resources = pod.template, fork.report.resources
    size = max(
        float(amount) / float((name in resources and resources[name].largest_available) or 1)
        for name, amount in template.requests.items()
    )
    return (
        not (template.volume_claims or template.resource_claims),
        -fork.memo(("number", pod.eligibility_key), lambda: len(pod.ineligible(fork))),
        -size,
    )
