"""Proves that no pod waits in a roll, or that it cannot end, in any order of its nodes.

In the fork every node has been replaced by an empty one, and the pods that move are batches.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from math import comb, gcd

from exporter.core.model.disruption import Budget
from exporter.core.model.records import Kind, Pod
from exporter.core.model.volumes import VolumeClaim
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.admission.quota import existing
from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.bounds.headroom import Headroom
from exporter.core.simulation.bounds.room import Shortage
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.node_changes import HOSTNAME, cordon, template_like
from exporter.core.simulation.cluster.nodes import in_millis
from exporter.core.simulation.scenarios.disruptions.departures import Departures
from exporter.core.simulation.scenarios.disruptions.nodes import Nodes
from exporter.core.simulation.scenarios.start import Start
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.inter_pod_affinity import held_terms

_MOST_CHOICES = 24


class RollProof:
    def __init__(
        self,
        departures: Departures,
        start: Start,
        batches: Sequence[Batch],
        nodes: Nodes,
    ) -> None:
        self._departures, self._disruption = departures, departures.disruption
        self._start, self._fork = start, start.fork
        self.tries_each_round = True  # `worst_rounds` may take many rounds as one
        self._batches, self._nodes, self._replacements = batches, nodes, nodes.replacements

    def doubts(self) -> Iterator[tuple[str, list[str]]]:
        """What the proofs of room leave open, and for which workloads or namespaces."""
        new = [each for each in self._batches if each.workload.pod_sets]  # the release's
        held = dict.fromkeys(each.workload.title for each in new if self._cannot_move_again(each))
        yield "whether the roll reaches these once they run", list(held)
        yield "quota, of which the surge nodes' DaemonSets take some, in", self._short_of_quota(new)

    def _cannot_move_again(self, batch: Batch) -> bool:
        """The proofs take a new pod to move freely, as often as it must."""
        workload, limit = batch.workload, batch.workload.backoff_limit
        if workload.hooks or not batch.count:
            return False
        fails = limit is not None and batch.count * self._disruption.rounds > limit
        lost = (workload.kind == "Pod" or fails) and not self._disruption.force
        keeps_claims = any(each.claim_names for each in workload.pod_sets)
        mounted = (f"{workload.namespace}/{name}" for name in batch.template.volume_claims)
        claims = map(self._fork.records(Kind.VOLUME_CLAIMS).get, mounted)
        unbound = any(isinstance(each, VolumeClaim) and not each.volume for each in claims)
        return (
            lost or unbound or bool(batch.groups or (keeps_claims and batch.template.new_volumes))
        )

    def _short_of_quota(self, new: Sequence[Batch]) -> list[str]:
        """The namespaces that may refuse a pod while the surge nodes have theirs."""
        baseline, wanted = self._start.baseline, dict[str, list[tuple[PodTemplate, int]]]()
        moving = {each.workload.namespace for each in self._batches}
        for name, nodes in Counter(self._nodes.surge_like).items():
            for pod in template_like(baseline.fork, name).pods.values():
                if pod.namespace in moving:
                    wanted.setdefault(pod.namespace, []).append((existing(pod), nodes))
        for each in new:
            wanted.get(each.workload.namespace, []).append((each.template, each.count))
        admitted = {name: baseline.quotas.admits(name, pods) for name, pods in wanted.items()}
        return [name for name, found in admitted.items() if found and not found.times]

    def worst_rounds(self) -> Iterator[Sequence[str]]:
        """Sets of nodes. If all pods find room without each, in any order, then no pod waits.

        Wherever earlier rounds have put the pods, that is one of the orders.
        """
        at_once, fork = self._disruption.max_unavailable, self._departures.baseline.fork
        # A node that takes no pod now is of no use until its own round, which may be the last.
        closed = [name for name in self._disruption.rolled if fork.node(name).node.state != "ready"]
        before_their_round = self._fork.fork()
        self._nodes.keep_room_of_old_pods(before_their_round)
        names = list(self._largest(before_their_round, at_once, closed))
        at_once = min(at_once, len(names))
        if comb(len(names), at_once) > _MOST_CHOICES:
            at_once, self.tries_each_round = len(names), False
        return ([*closed, *each] for each in combinations(names, at_once))

    def _largest(self, fork: Fork, number: int, but: Sequence[str] = ()) -> Iterator[str]:
        """All but those for which so many others of their kind have as much of everything."""
        sizes = self._sizes(fork)
        for names in self._kinds:
            kept: list[tuple[int, ...]] = []
            for name in sorted(names, key=sizes.__getitem__, reverse=True):
                size = sizes[name]
                larger = sum(all(map(int.__ge__, other, size)) for other in kept)
                if larger < number and name not in but:
                    kept.append(size)
                    yield name

    def empty_node_takes_any_other(self) -> bool:
        """One at a time, with a surge, an empty node is always there: the last one replaced."""
        departures, disruption = self._departures, self._disruption
        alone = disruption.nodes == disruption.rolled and not departures.with_others
        if not (alone and disruption.max_surge and disruption.max_unavailable == 1):
            return False
        if self._start.applied or len(set(self._sizes(self._fork).values())) > 1:
            return False
        held: dict[str, Counter[str]] = {}
        for key, pod in departures.replaced.items():
            if not self._moves_freely(key, pod):
                return False
            held.setdefault(pod.node, Counter()).update(
                in_millis(departures.templates[key].requests)
            )
        for name, amounts in held.items():
            free = self._fork.node(self._replacements[name]).free
            if any(amount > free.get(resource, 0) for resource, amount in amounts.items()):
                return False
        examples = [self._replacements[names[0]] for names in self._kinds]
        return all(
            len({batch.pod.room(self._fork, self._fork.node(n)).copies for n in examples}) == 1
            and all(batch.pod.fits_on_any(self._fork, [name]) for name in examples)
            for batch in self._batches
        )

    def _moves_freely(self, key: str, pod: Pod) -> bool:
        """Whether its replacement fits beside any pods that it has been beside."""
        new, had = self._departures.templates[key], pod.constraints
        rules = new.constraints
        return (
            not (rules.affinity or rules.spread or new.new_volumes)
            and not (new.new_claims or new.resource_claims)
            and all(each.topology_key == HOSTNAME for each in rules.anti_affinity)
            and (rules.anti_affinity, rules.host_ports) == (had.anti_affinity, had.host_ports)
            and all(pod.requests.amounts.get(name, 0) >= n for name, n in new.requests.items())
        )

    def exhausts(self, budget: Budget, pods: Mapping[str, Pod]) -> bool:
        """Whether, with one node out, too few of its pods could run for that node ever to empty."""
        departures, templates = self._departures, self._start.templates
        moved = [templates.replacement(k, p) for k, p in pods.items() if k in departures.replaced]
        prepared = {templates.prepared(each) for each in moved}
        batch = next((each for each in self._batches if {each.pod} == prepared), None)
        # At best, all its other pods are healthy.
        needed = budget.desired_healthy - (budget.expected_pods - len(pods))
        if batch is None or needed < 1 or self._start.applied or departures.returning:
            return False

        # These rules hold for a new pod, and those that have yet to move need not meet them.
        free = PreparedPod(self._fork, batch.template.constrained(spread=(), affinity=()))
        if self._headroom.keeps_open(free, len(pods) + 1):
            return False

        def lacks_room(name: str) -> bool:
            fork = self._fork.fork()
            fork.remove_pods(self._start.terminating)
            cordon(fork, self._replacements[name])
            return Shortage(
                fork, [replace(batch, pod=free, count=min(needed, len(pods)))], []
            ).is_certain

        return any(map(lacks_room, self._hardest_to_spare))

    @cached_property
    def _headroom(self) -> Headroom:
        return Headroom(self._fork, [])

    @cached_property
    def _hardest_to_spare(self) -> list[str]:
        return list(self._largest(self._fork, 1))[:_MOST_CHOICES]

    @cached_property
    def _kinds(self) -> list[list[str]]:
        """The rolled nodes, grouped by all that tells them apart to the pods, but their size."""
        fork, pods = self._fork, list(dict.fromkeys(each.pod for each in self._batches))
        terms = [term for pod in pods for term in pod.template.constraints.terms()]
        terms += (term for _, term in held_terms(fork).counts)
        labels = {each.topology_key for each in terms} - {HOSTNAME}
        labels.update(each.groups.label for each in self._batches if each.groups)
        by_eligibility = {pod.eligibility_key: pod for pod in pods}.values()
        ineligible = [set(pod.ineligible(fork)) for pod in by_eligibility]
        with_claims = (pod for pod in pods if pod.reserves or pod.template.volume_claims)
        rooms = [pod.open_among(fork, pod.eligible(fork)) for pod in with_claims]
        lost: dict[str, set[tuple[int, int]]] = {}  # each may have a part in a rule, until it goes
        for old in map(self._departures.pods.__getitem__, self._departures.lost):
            lost.setdefault(old.node, set()).add((id(old.labels), id(old.constraints)))
        kinds: dict[Hashable, list[str]] = {}
        for name, new in self._replacements.items():
            node = fork.node(new)
            kind = (
                tuple(map(node.node.labels.get, labels)),
                frozenset(lost.get(name, ())),
                tuple([new in each for each in ineligible]),
                tuple([new in each and each[new].copies for each in rooms]),
                frozenset(
                    port for pod in node.pods.values() for port in pod.constraints.host_ports
                ),
            )
            kinds.setdefault(kind, []).append(name)
        return list(kinds.values())

    def _sizes(self, fork: Fork) -> dict[str, tuple[int, ...]]:
        """Of each node's room, as far as the pods can tell: like machines differ by some bytes."""
        total, step = Counter[str](), Counter[str]()
        for batch in self._batches:
            for name, amount in in_millis(batch.template.requests).items():
                total[name] += amount * batch.count
                step[name] = gcd(step[name], amount)
        return {
            old: tuple(
                min(fork.node(new).free.get(name, 0), total[name]) // step[name] for name in +total
            )
            for old, new in self._replacements.items()
        }
