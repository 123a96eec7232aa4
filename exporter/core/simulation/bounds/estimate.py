"""A quick guess at whether a drain of one more node could still be proven. It decides no answer.

The proof in certainty.py looks at every node for every batch, which is too slow to repeat for
each node of a large cluster. This keeps its main inequality as running sums, a little to the safe
side: the pods that move must be too few to close every node on which one of them depends.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping

from exporter.core.simulation.bounds.rivalry import eligible_for_any
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.nodes import Millis
from exporter.core.simulation.scheduler.filters.framework import PreparedPod

Pods = Mapping[PreparedPod, int]
Demand = dict[PreparedPod, Counter[str]]  # requests, under one of the pods with the same nodes

_SAFETY = 1.1
_FEW_DOMAINS = 16  # a rule may hold a pod to any one of so few, as to a zone


class _Supply:
    """Nodes of which one must stay open to pods of about one size."""

    def __init__(self, fork: Fork, names: Collection[str], requests: Millis, reserved: int) -> None:
        """A rule such as anti-affinity closes `reserved` of them."""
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
        self._reaches = eligible_for_any(fork, self._closing_costs)
        self._reserved = reserved
        self._cost, self._nodes = sum(self._closing_costs.values()), len(self._closing_costs)
        self._spent, self._pods = 0.0, 0

    def take_out(self, nodes: Collection[str], demand: Demand) -> None:
        self._cost, self._nodes, self._spent, self._pods = self._after(nodes, demand)

    def suffices(self, node: str, demand: Demand, if_changed: bool = False) -> bool:
        cost, nodes, spent, pods = self._after([node], demand)
        if if_changed and (nodes, pods) == (self._nodes, self._pods):
            return True
        if nodes - self._reserved >= pods > 0:  # a pod closes at most one
            return True
        return cost * (nodes - 2 * self._reserved) > _SAFETY * spent * nodes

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
        self._of_pod: dict[PreparedPod, list[_Supply]] = {}
        self._needed: dict[_Supply, None] = {}  # by a pod that moves. The last to refuse is last

    def allows(self, node: str, pods: Pods) -> bool:
        """Whether the node can go too, with these pods to move."""
        self._fork.checkpoint()
        demand = self._demand(pods)
        for each in reversed(self._needed):
            # What the node does not bear on may have been proven by more than this knows.
            if not each.suffices(node, demand, if_changed=True):
                self._needed[each] = self._needed.pop(each)
                return False
        new = (each for pod in pods for each in self._supplies(pod) if each not in self._needed)
        return all(each.suffices(node, demand) for each in new)

    def take_out(self, node: str, pods: Pods) -> None:
        demand = self._demand(pods)
        self._needed.update((each, None) for pod in pods for each in self._supplies(pod))
        for supplies in self._alike.values():
            for each in supplies:
                each.take_out([node], demand)
        self._out.append(node)
        for pod, requests in demand.items():
            self._moving.setdefault(pod, Counter()).update(requests)

    def _demand(self, pods: Pods) -> Demand:
        demand: Demand = {}
        for pod, count in pods.items():
            first = self._first.setdefault(pod.eligibility_key, pod)
            total = demand.setdefault(first, Counter())
            for name, amount in pod.resources.never_from_dra.items():
                total[name] += count * amount
        return demand

    def _supplies(self, pod: PreparedPod) -> list[_Supply]:
        if pod in self._of_pod:
            return self._of_pod[pod]
        fork, template, requests = self._fork, pod.template, pod.resources.never_from_dra
        limits = [(len(set(each.domain_of.values())), each) for each in pod.limits(fork)]
        wide = next((each.domain_of for n, each in limits if n <= _FEW_DOMAINS), {})
        closed = [each for n, each in limits if n > _FEW_DOMAINS]
        reserved = max((len(each.pods) for each in closed), default=0)
        # Where more than labels and resources decide, no other pod has just its nodes.
        claims = template.volume_claims, template.new_volumes, template.resource_claims
        special = any((*claims, template.new_claims, template.constraints.host_ports))
        sizes = tuple((name, amount.bit_length()) for name, amount in requests.items())
        same = pod if special else (pod.eligibility_key, sizes, id(wide or None), reserved)
        if same not in self._alike:
            domains: dict[str | None, list[str]] = {}
            for name in pod.open_rooms(fork) if special else pod.eligible(fork):
                domains.setdefault(wide.get(name), []).append(name)
            self._alike[same] = []
            for names in domains.values() or [[]]:
                if special:
                    reserved = max((len(each.refusals(names)) for each in closed), default=0)
                self._alike[same].append(supply := _Supply(fork, names, requests, reserved))
                supply.take_out(self._out, self._moving)
        self._of_pod[pod] = self._alike[same]
        return self._alike[same]
