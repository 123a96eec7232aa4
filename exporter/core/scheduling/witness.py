"""One placement of a release: the best that placing the tightest batches first gives."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from exporter.core.scheduling.batches import Batch, Groups, by_groups
from exporter.core.scheduling.filters.interface import Room
from exporter.core.scheduling.fork import Fork
from exporter.core.scheduling.framework import PreparedPod
from exporter.core.scheduling.placing import assume, choose_nodes

Samples = Mapping[PreparedPod, Mapping[str, Room]]


@dataclass
class Witness:
    fork: Fork  # with the pods placed
    nodes: dict[Batch, Counter[str]] = field(default_factory=dict)

    def unplaced(self, batch: Batch) -> int:
        return batch.count - self.nodes.get(batch, Counter()).total()

    def place(self, batch: Batch, count: int, among: Collection[str] | None = None) -> int:
        fork, pod = self.fork, batch.pod
        fork.checkpoint()
        if among is None:
            rooms = pod.open_rooms(fork, anew=True)
        else:
            rooms = {
                name: room for name in among if (room := pod.room(fork, fork.node(name))).copies
            }
        chosen = choose_nodes(fork, pod, count, rooms)
        assume(fork, pod, chosen)
        self.nodes[batch] = self.nodes.get(batch, Counter()) + chosen
        return chosen.total()

    def copy(self) -> "Witness":
        return Witness(self.fork.fork(), self.nodes.copy())


def find_witness(fork: Fork, batches: Sequence[Batch], samples: Samples) -> Witness:
    """`samples` has, for some batches, a few nodes that are known to be enough."""
    witness = Witness(fork.fork())
    for groups, members in by_groups(batches).items():
        witness = _place_groups(witness, groups, members)
    loose = sorted((each for each in batches if not each.groups), key=_Scarcity(fork))
    for batch in loose:
        witness.place(batch, batch.count, samples.get(batch.pod))
    # A later batch may be the partner that an earlier one waits for, or even out its spread.
    for batch in loose:
        constraints = batch.template.constraints
        waits = constraints.affinity or constraints.spread or batch.pod in samples
        if waits and (left := witness.unplaced(batch)):
            witness.place(batch, left)
    return witness


class _Scarcity:
    """Orders batches: those with the fewest eligible nodes first, then the largest."""

    def __init__(self, fork: Fork) -> None:
        self._fork = fork
        resources = fork.report.resources
        self._largest = {name: line.largest_available or 1 for name, line in resources.items()}

    def __call__(self, batch: Batch) -> tuple[bool, int, float]:
        template = batch.template
        size = max(
            float(n) / float(self._largest.get(name, 1)) for name, n in template.requests.items()
        )
        pinned = template.volume_claims or template.resource_claims
        return not pinned, -len(batch.pod.ineligible(self._fork)), -size


def _place_groups(witness: Witness, groups: Groups, members: Sequence[Batch]) -> Witness:
    domains = witness.fork.nodes_by_domain(groups.label)
    members = sorted(members, key=_Scarcity(witness.fork))
    left = groups.number
    for nodes in sorted(domains.values(), key=len):
        while left:
            attempt = witness.copy()
            counts = ((each, each.count // groups.number) for each in members)
            if any(attempt.place(each, count, nodes) < count for each, count in counts):
                break
            witness, left = attempt, left - 1
    return witness
