"""One placement of a release: the best that placing the tightest batches first gives."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from exporter.core.simulation.bounds.batches import Batch, Groups, by_groups
from exporter.core.simulation.bounds.copies.placing import assume, choose_nodes
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.interface import Room

_SEARCHED_WHOLE = 200  # nodes

Samples = Mapping[PreparedPod, Mapping[str, Room]]


@dataclass
class Witness:
    fork: Fork  # with the pods placed
    nodes: dict[Batch, Counter[str]] = field(default_factory=dict)
    _placed: int = 0

    def unplaced(self, batch: Batch) -> int:
        return batch.count - self.nodes.get(batch, Counter()).total()

    def place(self, batch: Batch, count: int, among: Collection[str] | None = None) -> int:
        fork, pod = self.fork, batch.pod
        fork.checkpoint()
        rooms = pod.open_rooms(fork, anew=True) if among is None else pod.open_among(fork, among)
        chosen = choose_nodes(fork, pod, count, rooms)
        assume(fork, pod, chosen)
        self.nodes[batch] = self.nodes.get(batch, Counter()) + chosen
        return chosen.total()

    def place_anywhere(self, batch: Batch) -> None:
        """A large cluster is not searched whole for a batch that a part of it holds."""
        fork, pod = self.fork, batch.pod
        names = fork.shuffled_names()
        if len(names) > _SEARCHED_WHOLE and not (
            batch.template.volume_claims or pod.same_domains(fork)
        ):
            ineligible = pod.ineligible(fork)
            eligible = [name for name in names if name not in ineligible]
            start = self._placed % max(1, len(eligible))
            part = (eligible[start:] + eligible[:start])[
                : self.unplaced(batch) + _SEARCHED_WHOLE // 4
            ]
            self._placed += self.place(batch, self.unplaced(batch), part)
            if not (
                self.unplaced(batch)
                and pod.within_limits(fork, fork.nodes().keys() - ineligible.keys())
            ):
                return
        self.place(batch, self.unplaced(batch))

    def copy(self) -> "Witness":
        return Witness(self.fork.fork(), self.nodes.copy())


def find_witness(fork: Fork, batches: Sequence[Batch], samples: Samples) -> Witness:
    """`samples` has, for some batches, a few nodes that are known to be enough."""
    witness = Witness(fork.fork())
    for groups, members in by_groups(batches).items():
        witness = _place_groups(witness, groups, members)
    loose = sorted((each for each in batches if not each.groups), key=_Scarcity(fork))
    for batch in loose:
        if batch.pod in samples:
            witness.place(batch, batch.count, samples[batch.pod])
        else:
            witness.place_anywhere(batch)
    # A later batch may be the partner that an earlier one waits for, or even out its spread.
    for batch in loose:
        constraints = batch.template.constraints
        waits = constraints.affinity or constraints.spread or batch.pod in samples
        if waits and witness.unplaced(batch):
            witness.place_anywhere(batch)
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
