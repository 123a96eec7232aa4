"""A quick guess at whether a drain of one more node could still be proven. It decides no answer.

The proof in certainty.py looks at every node for every batch, which is too slow to repeat for
each node of a large cluster. This keeps its main inequality as running sums, a little to the safe
side: the pods that move must be too few to close every node on which one of them depends.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping
from functools import cached_property

from exporter.core.simulation.bounds.rivalry import eligible_for_any
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.nodes import Millis
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.node_ports import NodePorts
from exporter.core.simulation.scheduler.filters.node_resources_fit import NodeResourcesFit

Pods = Mapping[PreparedPod, int]
Demand = dict[PreparedPod, Counter[str]]  # requests, under one of the pods with the same nodes

_SAFETY = 1.1
_FEW_DOMAINS = 16  # a rule may hold a pod to any one of so few, as to a zone


class _Supply:
    """Nodes of which one must stay open to pods of about one size."""

    def __init__(self, fork: Fork, names: Collection[str], requests: Millis) -> None:
        fork.checkpoint()
        free = {name: fork.node(name).free for name in names}
        # All that they have free of one resource is worth 1.
        self._prices = {r: 1 / max(1, sum([f.get(r, 0) for f in free.values()])) for r in requests}
        terms = [(resource, requests[resource], price) for resource, price in self._prices.items()]
        self._closing_costs = {
            name: cost
            for name, left in free.items()
            if (cost := min([(left.get(r, 0) - asked) * price for r, asked, price in terms])) >= 0
        }
        self.names = self._closing_costs.keys()
        self._reaches = eligible_for_any(fork, self._closing_costs)
        self._cost, self._nodes = sum(self._closing_costs.values()), len(self._closing_costs)
        self._spent, self._pods = 0.0, 0

    def take_out(self, nodes: Collection[str], demand: Demand) -> None:
        self._cost, self._nodes, self._spent, self._pods = self._after(nodes, demand)

    def suffices(self, node: str, demand: Demand, closed: int, if_changed: bool = False) -> bool:
        """Though a rule such as anti-affinity closes so many of them."""
        cost, nodes, spent, pods = self._after([node], demand)
        if if_changed and (nodes, pods) == (self._nodes, self._pods):
            return True
        if nodes - closed >= pods > 0:  # a pod closes at most one
            return True
        return cost * (nodes - 2 * closed) > _SAFETY * spent * nodes

    def _after(self, nodes: Collection[str], demand: Demand) -> tuple[float, int, float, int]:
        lost = [self._closing_costs[name] for name in nodes if name in self._closing_costs]
        spent, pods = self._spent, self._pods
        for pod, requests in demand.items():
            if self._reaches(pod):
                spent += sum([price * requests[name] for name, price in self._prices.items()])
                pods += requests["pods"] // 1000
        return self._cost - sum(lost), self._nodes - len(lost), spent, pods


class Estimate:
    def __init__(self, fork: Fork) -> None:
        self._fork = fork
        self._out: list[str] = []
        self._moving: Demand = {}
        self._first: dict[Hashable, PreparedPod] = {}  # by the nodes that it is eligible for
        self._alike: dict[Hashable, list[_Supply]] = {}
        self._by_place: dict[Hashable, list[str]] = {}
        self._of_pod: dict[PreparedPod, dict[_Supply, int]] = {}
        # With the most nodes that are closed to a pod that moves. The last to refuse is last.
        self._needed: dict[_Supply, int] = {}

    def allows(self, node: str, pods: Pods) -> bool:
        """Whether the node can go too, with these pods to move."""
        self._fork.checkpoint()
        demand = self._demand(pods)
        for each, closed in reversed(self._needed.items()):
            # What the node does not bear on may have been proven by more than this knows.
            if not each.suffices(node, demand, closed, if_changed=True):
                self._needed[each] = self._needed.pop(each)
                return False
        return all(each.suffices(node, demand, closed) for each, closed in self._new(pods))

    def take_out(self, node: str, pods: Pods) -> None:
        demand = self._demand(pods)
        for each, closed in self._new(pods):
            self._needed[each] = closed
        for supplies in self._alike.values():
            for each in supplies:
                each.take_out([node], demand)
        self._out.append(node)
        for pod, requests in demand.items():
            self._moving.setdefault(pod, Counter()).update(requests)

    def _new(self, pods: Pods) -> Iterator[tuple[_Supply, int]]:
        """What they need beyond those that move already."""
        needs = (each for pod in pods for each in self._supplies(pod).items())
        return ((each, closed) for each, closed in needs if closed > self._needed.get(each, -1))

    def _demand(self, pods: Pods) -> Demand:
        demand: Demand = {}
        for pod, count in pods.items():
            first = self._first.setdefault(pod.eligibility_key, pod)
            total = demand.setdefault(first, Counter())
            for name, amount in pod.resources.never_from_dra.items():
                total[name] += count * amount
        return demand

    def _supplies(self, pod: PreparedPod) -> dict[_Supply, int]:
        """Each with the number of its nodes that rules close to the pod."""
        if pod in self._of_pod:
            return self._of_pod[pod]
        fork, template, requests = self._fork, pod.template, pod.resources.never_from_dra
        limits = [(len(set(e.domain_of.values())) <= _FEW_DOMAINS, e) for e in pod.limits(fork)]
        wide = next((each.domain_of for few, each in limits if few), {})
        # Where claims decide, no other pod has just its nodes. Volumes in one place are alike.
        shared = set(template.volume_claims).difference(template.own_claims)
        special = any((shared, template.new_volumes, template.resource_claims, template.new_claims))
        sizes = tuple((name, amount.bit_length()) for name, amount in requests.items())
        place = pod if special else (pod.eligible_set(fork), len(template.own_claims))
        if (same := (place, sizes, id(wide or None))) not in self._alike:
            domains: dict[str | None, list[str]] = {}
            for name in pod.open_rooms(fork) if special else self._nodes_of(pod, place):
                domains.setdefault(wide.get(name), []).append(name)
            self._alike[same] = [_Supply(fork, each, requests) for each in domains.values() or [[]]]
            for supply in self._alike[same]:
                supply.take_out(self._out, self._moving)
        ports = template.constraints.host_ports
        closed = {name for each in ports for name in self._nodes_by_port.get(each.port, ())}
        for limit in (each for few, each in limits if not few):
            closed.update(name for name, host in limit.domain_of.items() if host in limit.pods)
        self._of_pod[pod] = {each: len(each.names & closed) for each in self._alike[same]}
        return self._of_pod[pod]

    def _nodes_of(self, pod: PreparedPod, place: Hashable) -> list[str]:
        """That its volumes allow."""
        if place not in self._by_place:
            fork, own = self._fork, (NodeResourcesFit, NodePorts)
            filters = [each for each in pod.node_filters if not isinstance(each, own)]
            self._by_place[place] = [
                name
                for name in pod.eligible(fork)
                if all(room.copies for f in filters if (room := f.room(fork, fork.node(name))))
            ]
        return self._by_place[place]

    @cached_property
    def _nodes_by_port(self) -> dict[int, list[str]]:
        found: dict[int, list[str]] = {}
        for name, node in self._fork.nodes().items():
            for each in (port for pod in node.ruled_pods for port in pod.constraints.host_ports):
                found.setdefault(each.port, []).append(name)
        return found
