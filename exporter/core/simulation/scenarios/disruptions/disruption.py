"""What is done to the nodes, and what can become of a pod."""

from dataclasses import dataclass
from enum import StrEnum

from exporter.core.model.errors import InputError
from exporter.core.model.placement import Term
from exporter.core.model.selector import parse_selector
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.node_changes import MAX_ADDED_NODES
from exporter.core.simulation.scenarios.changes import Changes, names_in, nodes_named
from exporter.core.simulation.scenarios.check import Verdict


@dataclass(frozen=True)
class Disruption:
    """No node is in two of the lists."""

    drained: tuple[str, ...] = ()
    stopped: tuple[str, ...] = ()
    rolled: tuple[str, ...] = ()
    max_surge: int = 0
    max_unavailable: int = 1
    force: bool = False
    outages: tuple[Term, ...] = ()  # the selectors of the stopped nodes

    @property
    def nodes(self) -> tuple[str, ...]:
        return *self.drained, *self.stopped, *self.rolled

    @property
    def rounds(self) -> int:
        return -(-len(self.rolled) // self.max_unavailable)


def disruption_of(fork: Fork, changes: Changes) -> Disruption:
    if not changes.roll and (changes.max_surge or changes.max_unavailable != 1):
        raise InputError("--max-surge and --max-unavailable need --roll")
    if changes.max_surge > MAX_ADDED_NODES:
        raise InputError(f"--max-surge: {changes.max_surge} is past the limit of {MAX_ADDED_NODES}")
    stopped = nodes_named(fork, changes.outage, "--outage")
    drained = sorted(set(nodes_named(fork, changes.without, "--without")).difference(stopped))
    rolled = sorted(set(nodes_named(fork, changes.roll, "--roll")).difference(stopped, drained))
    selectors = (each for each in changes.outage if not names_in(fork, each))
    return Disruption(
        tuple(drained),
        tuple(stopped),
        tuple(rolled),
        changes.max_surge,
        changes.max_unavailable,
        changes.force,
        tuple(map(parse_selector, selectors)),
    )


class Fate(StrEnum):
    """A pod's is the first that applies."""

    BLOCKED = "blocked"
    EXPENDABLE = "expendable"
    LOST = "lost"
    REFUSED = "refused"
    WAITS = "waits"
    PINNED = "pinned"
    NO_ROOM = "no_room"
    AWAITS_FENCING = "awaits_fencing"
    RETURNS = "returns"
    PROTECTED = "protected"
    PLACED = "placed"

    def verdict(self, force: bool = False) -> Verdict:
        if self in (Fate.PLACED, Fate.EXPENDABLE) or (
            force and self in (Fate.LOST, Fate.PROTECTED)
        ):
            return Verdict.YES
        if self in (Fate.WAITS, Fate.AWAITS_FENCING, Fate.RETURNS, Fate.PROTECTED):
            return Verdict.MAYBE
        return Verdict.NO

    @property
    def has_no_node(self) -> bool:
        """Whether a replacement is wanted, and does not run."""
        return self not in (Fate.BLOCKED, Fate.LOST, Fate.RETURNS, Fate.PROTECTED, Fate.PLACED)

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {fate: rank for rank, fate in enumerate(Fate)}
