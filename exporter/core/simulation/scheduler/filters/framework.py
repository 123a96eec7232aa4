"""Runs the filters. Whether a pod may go on a node is decided here, and nowhere else."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice

from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, NodeValues, SimulatedNode
from exporter.core.simulation.cluster.node_sets import NodeSet
from exporter.core.simulation.scheduler.filters import (
    claim_limits,
    dynamic_resources,
    inter_pod_affinity,
    node_affinity,
    node_ports,
    node_resources_fit,
    node_unschedulable,
    node_volume_limits,
    pod_topology_spread,
    taint_toleration,
    truncated_pods,
    volume_binding,
    volume_restrictions,
    volume_zone,
)
from exporter.core.simulation.scheduler.filters.interface import (
    DomainLimit,
    Filter,
    PodRefusedError,
    Refusal,
    Room,
    SameDomain,
)
from exporter.core.simulation.scheduler.filters.node_resources_fit import NodeResourcesFit

Prepare = Callable[[Fork, PodTemplate], Filter | None]

# Both lists are in kube-scheduler's order. The first says which nodes are eligible at all.
ELIGIBILITY_FILTERS: list[Prepare] = [
    node_unschedulable.prepare,
    taint_toleration.prepare,
    node_affinity.prepare,
]
FILTERS: list[Prepare] = [
    node_ports.prepare,
    node_resources_fit.prepare,
    claim_limits.prepare,
    volume_restrictions.prepare,
    node_volume_limits.prepare,
    volume_binding.prepare,
    volume_zone.prepare,
    pod_topology_spread.prepare,
    inter_pod_affinity.prepare,
    dynamic_resources.prepare,
    truncated_pods.prepare,
]

_FEW = 64  # nodes
_CLOSED = "node(s) were cordoned, draining or not ready"  # ours, and not kube-scheduler's
_ONE_FOR_EACH_NODE = Room(1, (Refusal("one_per_node", ""),))


@lru_cache(maxsize=4096)
def _shared(room: Room) -> Room:
    return room


@lru_cache(maxsize=4096)
def _messages(refusals: tuple[Refusal, ...]) -> tuple[str, ...]:
    return tuple(each.message for each in refusals if each.message)


class PreparedPod:
    """A template with its filters. It serves any fork that has the same records of their kinds."""

    def __init__(self, fork: Fork, template: PodTemplate, refusal: Refusal | None = None) -> None:
        self.template = template
        self.resources = NodeResourcesFit(fork, template)
        self.refusal = refusal  # of the pod as a whole
        if template.rejection:
            self.refusal = Refusal("admission", template.rejection)
        self._eligibility = self._prepared(fork, ELIGIBILITY_FILTERS)
        self.filters = self._prepared(fork, FILTERS)
        self.node_filters = [each for each in self.filters if each.looks_at_nodes]
        self._only_resources = not self.refusal and len(self.node_filters) == 1
        self.reserves = any(type(each).reserve is not Filter.reserve for each in self.filters)
        self.spans_nodes = any(each.spans_nodes for each in self.filters)
        self.eligibility_key = (
            "ineligible",
            repr(template.constraints.placement),
            template.daemon,
            fork.only_ready_nodes,
        )
        self._rooms: NodeValues[Room] = NodeValues()
        self._sample: dict[str, Room] = {}
        self._changed_in_sample: dict[str, SimulatedNode] = {}  # as they were when it was taken
        self._sampled = 0
        self._sampled_from: list[str] = []
        self._marked_in_sample: set[Room] = set()

    def _prepared(self, fork: Fork, filters: list[Prepare]) -> list[Filter]:
        found = []
        for prepare in filters:
            try:
                found.append(prepare(fork, self.template))
            except PodRefusedError as error:
                self.refusal = self.refusal or error.refusal
        return [each for each in found if each]

    def unmodelled(self, fork: Fork) -> list[str]:
        own = self.template.constraints
        causes = list(own.unmodelled)
        for each in self.filters:
            causes += each.unmodelled_in(fork)
            causes += fork.report.unread_causes(*each.pod_fields)
        return list(dict.fromkeys(causes))

    def unmodelled_on_nodes(self, fork: Fork) -> list[str]:
        """What the nodes with room have against the pod: all for GPUs, else those looked at."""
        rooms = [*self._rooms.counts, *self._marked_in_sample]
        if any(each.marks_nodes for each in self.filters):
            rooms += self.open_rooms(fork).values()
        rooms += (self.room(fork, fork.node(name)) for name in self.resources.limited_nodes(fork))
        return sorted({cause for room in rooms for cause in room.unmodelled})

    def ineligible(self, fork: Fork) -> Mapping[str, tuple[Refusal, ...]]:
        """The nodes whose state, taints or labels rule the pod out, whatever room they have."""
        return self._ineligible(fork).by_node

    def _ineligible(self, fork: Fork) -> NodeValues[tuple[Refusal, ...]]:
        return fork.per_node_object(
            self.eligibility_key, lambda node: self._ineligibility(fork, node) or None
        )

    def _ineligibility(self, fork: Fork, node: SimulatedNode) -> tuple[Refusal, ...]:
        refusals: tuple[Refusal, ...] = ()
        for each in self._eligibility:
            if room := each.room(fork, node):
                refusals += room.refusals
        return refusals

    def room(self, fork: Fork, node: SimulatedNode) -> Room:
        """By the rules that look at this node alone."""
        fork.checkpoint()
        return self._room(fork, node, self._ineligibility(fork, node))

    def _room(self, fork: Fork, node: SimulatedNode, ineligible: tuple[Refusal, ...]) -> Room:
        # As in the scheduler's own message, resources are not blamed where a pod cannot go at all.
        if self.refusal:
            return _shared(Room(0, (*ineligible, self.refusal)))
        if ineligible:
            return _shared(Room(0, ineligible))
        return _shared(self.room_if_eligible(fork, node))

    def room_if_eligible(self, fork: Fork, node: SimulatedNode) -> Room:
        rooms = [room for each in self.node_filters if (room := each.room(fork, node))]
        if self.template.daemon:
            rooms.append(_ONE_FOR_EACH_NODE)
        if len(rooms) == 1:
            return rooms[0]
        copies = min(room.copies for room in rooms)
        certain = min(room.at_least for room in rooms)
        return Room(
            copies,
            tuple(each for room in rooms if room.copies == copies for each in room.refusals),
            certain if certain < copies else None,
            tuple(cause for room in rooms for cause in room.unmodelled) if copies else (),
        )

    def eligible_set(self, fork: Fork) -> NodeSet:
        """The nodes to try."""
        nodes, only = 0 if self.refusal else fork.all_nodes, self.only_nodes(fork)
        return (nodes if only is None else nodes & only) & ~self._ineligible(fork).nodes

    def only_nodes(self, fork: Fork) -> NodeSet | None:
        """Where it is held in place, as by a volume."""
        for each in self.node_filters:
            if (only := each.only_nodes(fork)) is not None:
                return only
        return None

    def eligible(self, fork: Fork) -> Sequence[str]:
        """Their names, in an order that mixes zones and pools."""
        nodes = self.eligible_set(fork)
        return fork.memo(("names", nodes), lambda: fork.numbering.names_in(nodes))

    def fits_if_eligible(self, fork: Fork, node: SimulatedNode) -> bool:
        free = node.free
        for name, request in self.resources.never_from_dra.items():  # most nodes fail here
            if free.get(name, 0) < request:
                return False
        if self._only_resources and not node.nominated:
            return True
        for each in self.node_filters:
            if (room := each.room(fork, node)) and not room.copies:
                return False
        return not self.refusal

    def rooms(self, fork: Fork) -> NodeValues[Room]:
        ineligible = self.ineligible(fork)
        return self._rooms.update(
            fork, lambda node: self._room(fork, node, ineligible.get(node.name, ()))
        )

    def open_rooms(self, fork: Fork, *, anew: bool = False) -> dict[str, Room]:
        """Of every node that has some. Ask `anew` once pods were placed on the fork."""
        if (few := self._few_nodes(fork)) is not None:
            return self.open_among(fork, few)
        if anew and self.reserves:
            self._rooms.clear()  # they may have taken what several nodes reach
        fork.limit_memory(self._rooms)
        return {name: room for name, room in self.rooms(fork).by_node.items() if room.copies}

    def open_among(self, fork: Fork, names: Iterable[str]) -> dict[str, Room]:
        return {name: room for name in names if (room := self.room(fork, fork.node(name))).copies}

    def _few_nodes(self, fork: Fork) -> Collection[str] | None:
        """All that may have room, where those are few, or all ineligible."""
        if self.refusal:
            return ()
        if self.only_nodes(fork) is None or (nodes := self.eligible_set(fork)).bit_count() > _FEW:
            return None
        return sorted(fork.numbering.names_in(nodes))

    def some_open_rooms(self, fork: Fork, wanted: int) -> dict[str, Room]:
        """Of about that many nodes, found without a look at the rest."""
        names = fork.shuffled_names()
        if names is not self._sampled_from:  # the inventory has changed
            self._sample, self._sampled, self._sampled_from = {}, 0, names
            self._changed_in_sample = {}
        if len(self._sample) < wanted and (few := self._few_nodes(fork)) is not None:
            return self.open_among(fork, few)
        while len(self._sample) < wanted and self._sampled < len(names):
            node = fork.node(names[self._sampled])
            self._sampled += 1
            if (room := self.room(fork, node)).copies:
                self._sample[node.name] = room
                if node.name in fork.changed:
                    self._changed_in_sample[node.name] = node
                if room.unmodelled:
                    self._marked_in_sample.add(room)
        found = dict(islice(self._sample.items(), wanted))
        then, now = self._changed_in_sample, fork.changed
        for name in (found.keys() & now.keys()) | (found.keys() & then.keys()):
            if now.get(name) is not then.get(name):
                del found[name]
        return found

    def limits(self, fork: Fork) -> list[DomainLimit]:
        return [limit for each in self.filters for limit in each.limits(fork)]

    def same_domains(self, fork: Fork) -> list[SameDomain]:
        return [found for each in self.filters if (found := each.same_domain(fork))]

    def within_limits(self, fork: Fork, names: Iterable[str]) -> list[str]:
        """Those of the nodes that no limit closes now."""
        found = list(names)
        for limit in self.limits(fork):
            closed = limit.refusals(found)
            found = [name for name in found if name not in closed]
        return found

    def fits_on_any(self, fork: Fork, names: Iterable[str]) -> bool:
        """Whether one of the nodes would take a copy now."""
        return next(self.takers(fork, names), None) is not None

    def takers(self, fork: Fork, names: Iterable[str]) -> Iterator[Room]:
        """The room of each of the nodes that would take a copy now, found as it is asked for."""
        if (few := self._few_nodes(fork)) is not None:
            names = sorted(set(few).intersection(names))
        rooms = (self.room(fork, fork.node(name)) for name in self.within_limits(fork, names))
        return (room for room in rooms if room.copies)

    def messages(self, fork: Fork) -> dict[str, tuple[str, ...]]:
        """For each node that refuses the pod, what the first filter to do so says."""
        left = dict(fork.nodes())
        named = node_affinity.named_nodes(self.template.constraints.placement)
        found: dict[str, tuple[str, ...]] = {}

        def refuse(name: str, said: tuple[str, ...]) -> None:
            """A rule that is only ours says nothing, and the scheduler's own go on."""
            if name in left:
                found[name] = said or (_CLOSED,)
                if said:
                    del left[name]

        for name in () if named is None else left.keys() - named:
            refuse(name, (node_affinity.NOT_NAMED,))
        for name, refusals in self.ineligible(fork).items():
            refuse(name, _messages(refusals)[:1])
        for each in self.filters:
            for name, node in list(left.items()) if each.looks_at_nodes else ():
                fork.checkpoint()
                if (room := each.room(fork, node)) and not room.copies:
                    refuse(name, _messages(room.refusals))
            for limit in each.limits(fork):
                for name, refusal in limit.refusals(left).items():
                    refuse(name, (refusal.message,))
        return found
