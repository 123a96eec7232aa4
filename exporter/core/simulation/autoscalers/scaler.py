"""What both autoscalers do for one group: find the nodes that it could add for a pod."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

from msgspec import structs

from exporter.core.model.placement import Requirement, Taint, Term, untolerated
from exporter.core.model.records import Amounts
from exporter.core.model.workloads import PodTemplate
from exporter.core.pools.groups import Arrival, Group, NodeSize
from exporter.core.pools.instance_types import ALIASES, ZONE, allows, on_key, some_values
from exporter.core.simulation.autoscalers.demands import Demand, demands
from exporter.core.simulation.autoscalers.new_nodes import NewNodes
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.node_changes import HOSTNAME
from exporter.core.simulation.cluster.nodes import NodeTemplate, SimulatedNode
from exporter.core.simulation.scheduler.filters.framework import PreparedPod

Labels = dict[str, str]

OTHER_POOL = "the pod asks for another pool"
_MOST_VARIANTS = 32
_MOST_OPTIONS = 256  # a profile that is `like` a pod asks for others as that pod is replaced
_OS = "kubernetes.io/os"  # most DaemonSets select by it


class Values(NamedTuple):
    """What a new node may have for one label. None is its absence."""

    known: Sequence[str | None]
    open: bool = False  # it may have others


class Candidate(NamedTuple):
    """A node of a size that we know."""

    template: NodeTemplate
    empty: SimulatedNode
    size: NodeSize
    guessed: bool  # it has a label that nothing shows the cloud to offer

    @classmethod
    def of(cls, template: NodeTemplate, size: NodeSize, guessed: bool = False) -> "Candidate":
        node = SimulatedNode(
            template.name, template.node, template.pods, {}, template.lines, template
        )
        return cls(template, node, size, guessed)


class Options(NamedTuple):
    """The nodes whose labels and taints suit a pod, whatever their size and the limits."""

    candidates: list[Candidate]
    demands: list[Demand]  # that a node of another size may meet
    refusal: str  # why there is none


class Scaler:
    requirements: Sequence[Requirement] = ()  # that each of its nodes meets

    def __init__(self, group: Group, fork: Fork, new_nodes: NewNodes, lost: Sequence[Term]) -> None:
        self.group, self.fork = group, fork
        self._new_nodes, self._lost = new_nodes, lost
        self._copies: dict[tuple[int, PreparedPod], int] = {}
        self._arriving: dict[int, Candidate | None] = {}
        self._options: dict[object, Options] = {}
        self._by_pod: dict[tuple[PreparedPod, bool], Options] = {}
        self.name = group.autoscaler, group.pool, group.name
        self.version = object()
        self._inputs: tuple[object, object] | None = None  # of its options, and of the rest

    def follow(self, earlier: "Scaler | None") -> None:
        """Takes over what still holds from the scaler of an earlier report with the same settings.

        Its options hold while it makes the same nodes, whatever its size and its state. Its
        `version` holds while those are the same too.
        """
        group, new_nodes = self.group, self._new_nodes
        spec = group.node_pool and structs.replace(group.node_pool, resources=None)
        self._inputs = (
            (group.labels, spec, new_nodes.inputs(group.sizes, group.arrivals)),
            (vars(group), self.halt(self.fork), new_nodes.offered),
        )
        if earlier and earlier._inputs and earlier._inputs[0] == self._inputs[0]:
            if len(earlier._options) < _MOST_OPTIONS:
                self._options = earlier._options
            if earlier._inputs[1] == self._inputs[1]:
                self.version = earlier.version

    def values(self, label: str, size: NodeSize | None, later: bool) -> Values:
        """Without a size, on any of its nodes. `later` is once its agents have labelled it."""
        raise NotImplementedError

    def taints(self, size: NodeSize | None) -> tuple[Taint, ...]:
        raise NotImplementedError

    def label_refusal(self, label: str) -> str:
        return f"its nodes do not have the {label} that the pod needs"

    def ignores(self, pod: PodTemplate) -> str:
        """Why it does not act for this pod, unless a flag that we cannot read says so."""
        raise NotImplementedError

    def may_add_unseen(self, pod: PreparedPod, left: Amounts, later: bool = False) -> bool:
        """Whether a node of a size that we do not know may hold the pod, and be within `left`."""
        raise NotImplementedError

    def rank(self, candidate: Candidate, pod: PreparedPod, pods: int) -> tuple[float, ...]:
        """For so many of the pod, it adds the least."""
        raise NotImplementedError

    def halt(self, fork: Fork) -> str:
        """Why it would stop growing, with the nodes as they are in this fork."""
        return ""

    def surely_left(self) -> Amounts:
        """Of the limits that it never passes."""
        return self.group.left

    def copies(self, candidate: Candidate, pod: PreparedPod) -> int:
        """By resources alone."""
        key = id(candidate.template.lines), pod  # a size's nodes share them in every zone
        if key not in self._copies:
            self._copies[key] = pod.resources.room(self.fork, candidate.empty).copies
        return self._copies[key]

    def would_add(self, candidate: Candidate, pod: PreparedPod) -> bool:
        """Whether it takes such a node to be large enough."""
        return self.copies(candidate, pod) > 0

    def plain_node(self, size: NodeSize) -> NodeTemplate:
        """As it comes when no pod asks for any label."""
        labels, _ = next(self._labels((), size, frozenset(), False), ({}, False))
        return self._new_nodes.template(self.group.pool, size, labels, self.taints(size))

    def arriving(self, arrival: Arrival) -> Candidate | None:
        if not (size := arrival.size):
            return None
        if id(size) not in self._arriving:
            template = self.plain_node(size)
            is_lost = any(term.matches("", template.node.labels) for term in self._lost)
            self._arriving[id(size)] = None if is_lost else Candidate.of(template, size)
        return self._arriving[id(size)]

    def options(self, pod: PreparedPod, later: bool = False) -> Options:
        if (known := self._by_pod.get((pod, later))) is None:
            rules = pod.template.constraints
            varied = frozenset({ZONE, *(term.topology_key for term in rules.terms())})
            asked = demands(self.fork, pod.template, self._lost)
            key = asked, varied, rules.placement.tolerations, later
            if key not in self._options:
                self._options[key] = self._find(pod.template, asked, varied, later)
            known = self._options[key]
            if pod.refusal:
                known = Options([], [], "the scheduler tries no node")
            self._by_pod[pod, later] = known
        return known

    def _find(
        self, pod: PodTemplate, asked: Sequence[Demand], varied: frozenset[str], later: bool
    ) -> Options:
        self.fork.checkpoint()
        unmet = {each: self._unmet(each, later) for each in asked}
        met = [each for each, label in unmet.items() if not label]
        if not met:
            label = next(iter(unmet.values()), "labels")
            pinned = "a node's name holds the pod, or its volume, elsewhere"
            plain = {HOSTNAME: pinned} | dict.fromkeys(self.fork.settings.pool_labels, OTHER_POOL)
            return Options([], [], plain.get(label) or self.label_refusal(label))
        tolerations = pod.constraints.placement.tolerations
        sizes = [s for s in self.group.sizes if not untolerated(self.taints(s), tolerations)]
        if not sizes:
            taints = self.taints(next(iter(self.group.sizes), None))
            if keys := untolerated(taints, tolerations):
                return Options([], [], f"the pod does not tolerate its taint {min(keys)}")
        found: dict[NodeTemplate, Candidate] = {}
        for demand, size in product(met, sizes):
            for labels, guessed in islice(
                self._labels(demand, size, varied, later), _MOST_VARIANTS
            ):
                template = self._new_nodes.template(
                    self.group.pool, size, labels, self.taints(size)
                )
                found.setdefault(template, Candidate.of(template, size, guessed))
        return Options(list(found.values()), met, "")

    def _unmet(self, demand: Demand, later: bool) -> str:
        unmet = [key for key, values, _ in self._choices(demand, None, later) if not values]
        return max(unmet, key=self.fork.settings.pool_labels.__contains__, default="")

    def _choices(
        self, demand: Demand, size: NodeSize | None, later: bool
    ) -> Iterator[tuple[str, Sequence[str | None], bool]]:
        """Each label that matters, the values that it could have, and whether those are a guess."""
        requirements = [*demand, *self.requirements]
        for key in dict.fromkeys([*(ALIASES.get(e.key, e.key) for e in requirements), ZONE, _OS]):
            own = on_key(requirements, key)
            known, is_open = (
                Values(["a new name"]) if key == HOSTNAME else self.values(key, size, later)
            )
            values = [each for each in dict.fromkeys(known) if allows(own, each)]
            if values or not is_open:
                yield key, values, False
            else:
                yield key, some_values(own)[:1], bool(own)

    def _labels(
        self, demand: Demand, size: NodeSize, varied: frozenset[str], later: bool
    ) -> Iterator[tuple[Labels, bool]]:
        choices = list(self._choices(demand, size, later))
        guessed = any(guess for _, _, guess in choices)
        old_names = [each.key for each in demand if each.key in ALIASES]
        for values in product(
            *(found if key in varied else found[:1] for key, found, _ in choices)
        ):
            labels = dict(zip((key for key, _, _ in choices), values, strict=True))
            labels |= {name: labels[ALIASES[name]] for name in old_names}
            yield self.group.labels | {k: v for k, v in labels.items() if v is not None}, guessed
