"""Proves that the pods which share a ReadWriteOnce disk never want it on two nodes at once."""

from collections.abc import Collection, Iterator, Sequence

from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.bounds.rollouts import Rollout
from exporter.core.simulation.cluster.attachments import Claim, single_node_claims, users_of
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import PodMatcher
from exporter.core.simulation.cluster.pods import record_of

_HOSTNAME = "kubernetes.io/hostname"


def doubtful_disks(
    now: Fork, at_best: Fork, rollouts: Sequence[Rollout], terminating: Collection[str]
) -> Iterator[str]:
    """The keys of the claims for which that is not proven."""
    users: dict[Claim, list[Batch]] = {}
    for batch in (batch for each in rollouts for batch in each.batches):
        if batch.template.volume_claims:
            for claim in single_node_claims(now, record_of(batch.template)):
                users.setdefault(claim, []).append(batch)
    leaving = {key for each in rollouts if users for key in each.leave_first}
    held: dict[Claim, set[str]] = {claim: set() for claim in users}
    for claim, key, pod in users_of(now, users.keys()):
        if key not in leaving and key not in terminating:
            held[claim].add(pod.node)
    for claim, held_on in sorted(held.items()):
        batches = users[claim]
        if not held_on and sum(each.count for each in batches) == 1:
            continue
        nodes = held_on.union(*(each.open_rooms(at_best) for each in batches))
        if len(nodes) > 1 and not _stay_together(now, batches, held_on):
            yield "/".join(claim)


def _stay_together(fork: Fork, batches: Sequence[Batch], held_on: set[str]) -> bool:
    """By a required pod affinity, which is the usual way to share such a disk."""
    template = batches[0].template
    terms = template.constraints.affinity
    if len(batches) > 1 or not any(each.topology_key == _HOSTNAME for each in terms):
        return False
    nodes = PodMatcher(fork, template.namespace, terms).pods_by_node().keys()
    return len(nodes) <= 1 and held_on <= nodes
