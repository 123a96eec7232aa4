"""Places copies of a pod on a fork, each where the scheduler could have put it."""

from collections import Counter, deque
from collections.abc import Mapping, Sequence

from exporter.core.model.records import EffectiveRequests, Pod
from exporter.core.simulation.bounds.copies.counting import split_by_all
from exporter.core.simulation.bounds.copies.domains import at_most
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.interface import DomainLimit, Room


def choose_nodes(
    fork: Fork, pod: PreparedPod, count: int, rooms: Mapping[str, Room]
) -> Counter[str]:
    """Nodes for up to `count` copies. The fullest go first, which keeps room for larger pods."""
    limits = pod.limits(fork)
    copies = {
        name: rooms[name].copies for name in sorted(rooms, key=lambda n: (rooms[n].copies, n))
    }
    if same_domains := pod.same_domains(fork):
        sized = [
            (at_most(each, limits, pod.template).copies, each)
            for each in split_by_all(copies, same_domains)
        ]
        best = min(sized, key=lambda each: (-min(each[0], count), each[0]), default=(0, {}))
        copies = dict(best[1])
    growing = [limit for limit in limits if limit.counts(pod.template)]
    for limit in limits:
        fixed = not (limit in growing and limit.balanced_domains)
        for name, refusal in limit.refusals(list(copies)).items():
            if fixed or refusal is limit.without_domain:
                del copies[name]
    if growing:
        return _one_by_one(copies, count, growing)
    chosen: Counter[str] = Counter()
    for name, room in copies.items():
        if not count:
            break
        chosen[name] = min(room, count)
        count -= chosen[name]
    return chosen


def assume(fork: Fork, pod: PreparedPod, nodes: Mapping[str, int]) -> None:
    template = pod.template
    bound = Pod(
        namespace=template.namespace,
        node="",
        requests=EffectiveRequests(template.requests),
        priority=template.priority or 0,
        constraints=template.constraints,
        labels=dict(template.labels),
        volume_claims=tuple(c for c in template.volume_claims if c not in template.own_claims),
        resource_claims=template.resource_claims,
    )
    # No real pod's key has a space.
    keys = [f"new {id(bound)} {number}" for number in range(max(nodes.values(), default=0))]
    if not pod.reserves:
        fork.put(*(fork.node(name).with_copies(keys[:n], bound) for name, n in nodes.items()))
        return
    for name, copies in nodes.items():
        node = fork.node(name)
        for each in pod.filters:
            each.reserve(fork, node, copies)
        fork.put(fork.node(name).with_copies(keys[:copies], bound))


class _Counts:
    """A limit's counts as copies arrive."""

    def __init__(self, limit: DomainLimit) -> None:
        self.domain_of = limit.domain_of
        self._limit = limit
        self._have = dict(limit.have)
        self._lowest = limit.lowest()
        self._domains_by_count = Counter(self._have.values())
        self._domains_by_count[0] += max(0, limit.balanced_domains - len(self._have))

    def is_open(self, node: str) -> bool:
        domain = self.domain_of.get(node)
        return domain is None or self._have.get(domain, 0) - self._lowest < self._limit.most

    def add(self, node: str) -> None:
        if (domain := self.domain_of.get(node)) is None:
            return
        before = self._have.get(domain, 0)
        self._have[domain] = before + 1
        if self._limit.balanced_domains:
            self._domains_by_count[before] -= 1
            self._domains_by_count[before + 1] += 1
            self._lowest += not self._domains_by_count[self._lowest]


def _one_by_one(rooms: dict[str, int], count: int, limits: Sequence[DomainLimit]) -> Counter[str]:
    """Takes the widest limit's domains in turn, and the nodes within each in turn."""
    counts = [_Counts(limit) for limit in limits]
    widest = min(counts, key=lambda each: len({each.domain_of.get(n, n) for n in rooms}))
    queues: dict[str | None, deque[str]] = {}
    for name in rooms:
        queues.setdefault(widest.domain_of.get(name), deque()).append(name)
    chosen: Counter[str] = Counter()
    turns, before = list(queues.values()), -1
    while count and count != before:
        before = count
        for queue in turns:
            if not (count and widest.is_open(queue[0])):
                continue
            for _ in range(len(queue)):
                name = queue[0]
                queue.rotate(-1)
                if all(each.is_open(name) for each in counts):
                    count -= 1
                    chosen[name] += 1
                    for each in counts:
                        each.add(name)
                    if chosen[name] == rooms[name]:
                        queue.pop()
                    break
        turns = [queue for queue in turns if queue]
    return chosen
