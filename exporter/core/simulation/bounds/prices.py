"""What it costs to close each node to a pod, at given prices of its rivals. See certainty.py.

Each function gives the cost of every node, and what all the rivals are worth at those prices.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import gcd, inf
from typing import NamedTuple

from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.bounds.copies.domains import PricedLimit
from exporter.core.simulation.bounds.rivalry import contended, taken_by
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.interface import Room

Costs = tuple[Mapping[str, float], float]

_SCALES = (0.5, 2, 1.2, 0.1, 10, 100)  # of the cluster's resources, against its room for the pod
_SEARCH_STEPS = 80
_SEARCH_WORK = 400_000  # steps times distinct nodes times rivals
_FEW_COPIES = 12


def by_resources(
    fork: Fork,
    pod: PreparedPod,
    rooms: Mapping[str, Room],
    rivals: Sequence[Batch],
    floors: Mapping[Batch, int],
    limits: Sequence[PricedLimit],
) -> Iterator[Costs]:
    """Prices a rival by its share of each free resource. It takes one pass over the nodes."""
    requests = pod.resources.requests
    free = {name: pod.resources.free_on(fork.node(name)) for name in rooms}
    supply = {each: sum([left.get(each, 0) for left in free.values()]) or 1 for each in requests}
    demand = {
        each: sum(rival.count * rival.pod.resources.requests.get(each, 0) for rival in rivals)
        for each in requests
    }
    allowed = _copies_allowed(rooms, limits)
    largest_room = max(room.at_least for room in rooms.values())
    otherwise = sum(
        rival.count
        * max(floors.get(rival, 0), min(largest_room, taken_by(fork, pod, rival.template)))
        for rival in rivals
    )
    # For each node: its room, and the shares that must go to leave none of it, or all but one.
    nodes = {}
    for name, copies in allowed.items():
        left = free[name]
        none = all_but_one = inf
        for each, request in pod.resources.requests_on(fork, fork.node(name)).items():
            if copies and (spare := left[each] - copies * request) < demand[each]:
                none = min(none, (left[each] - request) / supply[each])
                all_but_one = min(all_but_one, spare / supply[each])
        nodes[name] = copies, none, all_but_one
    shares = sum(demand[each] / supply[each] for each in requests)
    for scale in _SCALES:
        fork.checkpoint()
        price = scale * max(1, sum(copies for copies, _, _ in nodes.values()))
        values = {
            name: min(copies, price * none, copies - 1 + price * all_but_one)
            for name, (copies, none, all_but_one) in nodes.items()
        }
        yield values, price * shares + otherwise


def _copies_allowed(rooms: Mapping[str, Room], limits: Sequence[PricedLimit]) -> dict[str, int]:
    """By node. Room that a rule such as anti-affinity keeps empty would only inflate the prices."""
    allowed = {name: room.at_least for name, room in rooms.items()}
    for limit, _, counts_copies in limits:
        for name in allowed if counts_copies and not limit.balanced_domains else ():
            if (domain := limit.domain_of.get(name)) is not None:
                allowed[name] = max(
                    0, min(allowed[name], limit.max_skew - limit.pods.get(domain, 0))
                )
    return allowed


class _Use(NamedTuple):
    rival: int
    request: int
    most: int  # such pods that the node can hold


class _Resource(NamedTuple):
    """Anything of a node that the pod and its rivals use up."""

    free: int
    request: int
    uses: tuple[_Use, ...]


class _Node(NamedTuple):
    copies: int
    resources: tuple[_Resource, ...]  # only those that rivals can make too scarce


class NodeCosts:
    """Prices each rival apart, and counts in whole pods."""

    def __init__(
        self,
        fork: Fork,
        pod: PreparedPod,
        rooms: Mapping[str, Room],
        rivals: Sequence[Batch],
        floors: Mapping[Batch, int],
        limits: Sequence[PricedLimit] = (),
        most_on_one_node: Mapping[Batch, Callable[[str], int]] | None = None,
    ) -> None:
        known = most_on_one_node or {}
        self._most = [(i, known[each]) for i, each in enumerate(rivals) if each in known]
        self._fork, self._pod, self._rivals = fork, pod, rivals
        self._floors = [floors.get(each, 0) for each in rivals]
        self._taken = [
            (each, taken)
            for each in contended(pod)
            if any(taken := [each.taken_by(fork, rival.template) for rival in rivals])
        ]
        allowed = _copies_allowed(rooms, limits)
        self._nodes = {name: self._node(fork.node(name), n) for name, n in allowed.items()}

    def none_can_be_closed(self) -> bool:
        return all(
            node.copies
            and all(_all_of(each.uses) <= each.free - each.request for each in node.resources)
            for node in self._nodes.values()
        )

    def search(self, needed: int) -> Iterator[Costs]:
        """Raises the price of a rival that is used more often than it exists, and the reverse."""
        alike = Counter(self._nodes.values())
        counts = [each.count for each in self._rivals]
        prices: list[float] = list(self._floors)
        best = -inf
        for _ in range(min(_SEARCH_STEPS, _SEARCH_WORK // max(1, len(alike) * len(counts)))):
            self._fork.checkpoint()
            costs, excess = {}, [-1.0] * len(counts)
            for node, number in alike.items():
                costs[node], used = _closing(node, prices)
                for rival, pods in used:
                    excess[rival] += number * pods / counts[rival]
            spent = sum(price * count for price, count in zip(prices, counts, strict=True))
            bound = sum(costs[node] * number for node, number in alike.items()) - spent
            if bound > best:
                best = bound
                if bound > needed - 1:
                    yield {name: costs[node] for name, node in self._nodes.items()}, spent
            excess = [
                0 if over < 0 and price <= floor else over
                for over, price, floor in zip(excess, prices, self._floors, strict=True)
            ]
            if not (length := sum(over * over for over in excess)):
                return
            step = (max(needed - 0.5, best + 1) - bound) / length
            prices = [
                max(floor, price + step * over / count)
                for price, over, count, floor in zip(
                    prices, excess, counts, self._floors, strict=True
                )
            ]

    def _node(self, node: SimulatedNode, copies: int) -> _Node:
        fork, pod = self._fork, self._pod
        most = [min(each.count, each.pod.room(fork, node).copies) for each in self._rivals]
        for rival, allowed in self._most:
            most[rival] = min(most[rival], allowed(node.name))
        theirs = [each.pod.resources.requests_on(fork, node) for each in self._rivals]
        free = pod.resources.free_on(node)
        scarce = [
            (free.get(name, 0), request, [each.get(name, 0) for each in theirs])
            for name, request in pod.resources.requests_on(fork, node).items()
        ]
        for each, taken in self._taken:
            others = [rival.template for rival in self._rivals]
            if (units := each.in_units(fork, node, others)) is not None:
                scarce += ((unit.free, unit.request, list(unit.of_others)) for unit in units)
            elif room := each.room(fork, node):
                scarce.append((room.at_least, 1, [min(lost, room.at_least) for lost in taken]))
        resources = []
        for left, request, requests in scarce:
            uses = [_Use(i, each, most[i]) for i, each in enumerate(requests) if each and most[i]]
            if _all_of(uses) > left - copies * request:
                unit = gcd(request, *(use.request for use in uses))
                in_units = tuple(use._replace(request=use.request // unit) for use in uses)
                resources.append(_Resource(left // unit, request // unit, in_units))
        return _Node(copies, tuple(resources))


def _all_of(uses: Sequence[_Use]) -> int:
    return sum(use.request * use.most for use in uses)


def _closing(node: _Node, prices: Sequence[float]) -> tuple[float, list[tuple[int, float]]]:
    """The least cost of closing the node, and how many of each rival that takes."""
    best: float = node.copies
    best_used: list[tuple[int, float]] = []
    for free, request, unsorted in node.resources if node.copies else ():
        uses = sorted(unsorted, key=lambda use: prices[use.rival] / use.request)
        fewest = max(0, (free - _all_of(uses)) // request)
        choices: Sequence[int] = range(fewest, node.copies)
        whole = len(choices) <= _FEW_COPIES
        if not whole:  # the cost is convex, and least where the cheap rivals are all used
            cheap = _all_of([use for use in uses if prices[use.rival] * request < use.request])
            near = (free - cheap) // request
            choices = [min(max(near + step, fewest), node.copies - 1) for step in (-1, 0, 1)]
        for copies in choices:
            cost, used = _filling(free - (copies + 1) * request + 1, uses, prices, whole)
            if copies + cost < best:
                best, best_used = copies + cost, used
    return best, best_used


def _filling(
    amount: int, uses: Sequence[_Use], prices: Sequence[float], whole: bool
) -> tuple[float, list[tuple[int, float]]]:
    """The least that rivals cost who take at least this much. `uses` has the cheapest first."""
    if whole:
        amount += -amount % gcd(*(use.request for use in uses))
    cost, used, left = 0.0, [], amount
    for rival, request, most in uses:
        if left > 0:
            taken = min(left, request * most)
            cost += prices[rival] * taken / request
            used.append((rival, taken / request))
            left -= taken
    if whole:
        pods = -(-amount // max(use.request for use in uses))
        cheapest = min((use.rival for use in uses), key=prices.__getitem__)
        if pods * prices[cheapest] > cost:
            return pods * prices[cheapest], [(cheapest, pods)]
    return cost, used
