"""Proves that a batch is placed whatever the order, and whichever node each pod goes to.

A pod waits for good only once every node is closed to it. Give each rival pod a price, in copies of
that pod. Closing a node then has a least cost, in copies and rivals together. If closing all nodes
costs more than all the rivals are worth, copies must make up the difference. Any prices give a true
bound, so we try the cheap guesses first, and search for good ones only on a small problem.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import filterfalse
from math import inf

from exporter.core.simulation.bounds.batches import Batch, Groups, by_groups, largest
from exporter.core.simulation.bounds.copies.counting import split, split_by_all
from exporter.core.simulation.bounds.copies.domains import MostOnOneNode, PricedLimit, at_least
from exporter.core.simulation.bounds.headroom import Headroom
from exporter.core.simulation.bounds.prices import NodeCosts, by_resources
from exporter.core.simulation.bounds.rivalry import disturbed_by, eligible_for_any
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import PodMatcher
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.interface import DomainLimit, Room, SameDomain

Rooms = Mapping[str, Room]

_SAMPLE_PER_POD = 5  # nodes; enough for each of a few zones to have more than there are rivals
_LARGEST_SAMPLE = 600
_LARGEST_SEARCH = 20_000  # nodes times rivals


class Certainty:
    def __init__(self, fork: Fork) -> None:
        self._fork = fork
        self._limits: dict[PreparedPod, list[DomainLimit]] = {}
        self._whole: set[Batch] = set()  # unlike the part of a batch that lies in one domain
        self._everything: Sequence[Batch] = ()

    def doubtful(self, batches: Sequence[Batch], rivals: Sequence[Batch] = ()) -> Iterator[Batch]:
        """The batches that may be left with a pod unplaced, as far as we can prove."""
        everything = self._everything = [*batches, *rivals]
        self._whole.update(batches)
        headroom = Headroom.where_it_pays(self._fork, everything)
        for batch in filterfalse(headroom.suffices, batches) if headroom else batches:
            self._fork.checkpoint()
            rivals = _others(everything, [batch])
            disturbed = disturbed_by(self._fork, batch.pod, (each.template for each in rivals))
            if disturbed or not (batch.groups or self._is_certain(batch, rivals)):
                yield batch
        for groups, members in by_groups(batches).items():
            if not self._groups_are_certain(groups, members, _others(everything, members)):
                yield from members

    def keeps_room(self, batch: Batch, rivals: Sequence[Batch], nodes: Sequence[str]) -> bool:
        """Whether each of the nodes has room for one copy, whatever the rivals do."""
        rooms = batch.pod.open_rooms(self._fork)
        if any(self._counted(batch, rivals)) or not rooms.keys() >= set(nodes):
            return False
        costs = NodeCosts(self._fork, batch.pod, {name: rooms[name] for name in nodes}, rivals, {})
        return costs.none_can_be_closed()

    def _is_certain(self, batch: Batch, rivals: Sequence[Batch]) -> bool:
        fork, pod = self._fork, batch.pod
        pods = batch.count + batch.spare + sum(each.count for each in rivals)
        limits = self._limits_of(pod)
        spreads = any(each.balanced_domains for each in limits)
        size = pods * (_SAMPLE_PER_POD if spreads else 2 if limits else 1) + 2
        if pods <= _LARGEST_SAMPLE and not self._same_domains(batch):
            sample = pod.some_open_rooms(fork, size)
            if self._by_nodes(batch, sample, self._priced(batch, rivals), rivals):
                return True
        return self._is_certain_on(batch, pod.open_rooms(fork), rivals)

    def _is_certain_on(self, batch: Batch, rooms: Rooms, rivals: Sequence[Batch]) -> bool:
        fork = self._fork
        limits, rules = self._priced(batch, rivals), self._same_domains(batch)
        affinity = [each.limit for each in limits if each.limit.opened_by]
        opens = affinity[0].opened_by if affinity else None
        partners = [each for each in rivals if opens and opens(each.template)]

        def holds_in_each(choices: Sequence[Rooms], limits: list[PricedLimit]) -> bool:
            return bool(choices) and all(self._holds(batch, c, limits, rivals) for c in choices)

        own_choices = split_by_all(rooms, rules)
        if not partners:
            return holds_in_each(own_choices, limits)
        if not rules and holds_in_each(own_choices, limits):  # beside partners that run already
            return True
        # It must follow a partner from this release, to whichever domain that goes.
        unbound = [each for each in limits if not each.limit.opened_by]
        choices = split_by_all(
            rooms, [*rules, *(SameDomain(a.refusal, a.domain_of) for a in affinity)]
        )

        def can_follow(partner: Batch) -> bool:
            def domains(nodes: Rooms) -> set[tuple[str | None, ...]]:
                return {tuple(each.domain_of.get(node) for each in affinity) for node in nodes}

            theirs = domains(partner.pod.open_rooms(fork))
            followed = [each for each in choices if domains(each) <= theirs]
            return theirs <= domains(rooms) and holds_in_each(followed, unbound)

        if rules:  # the first of them all chooses
            return holds_in_each(choices, unbound) and all(map(can_follow, partners))
        return any(can_follow(each) for each in partners if not each.template.constraints.affinity)

    def _groups_are_certain(
        self, groups: Groups, members: Sequence[Batch], rivals: Sequence[Batch]
    ) -> bool:
        fork = self._fork
        domain_of = fork.domains(groups.label).by_node
        rooms = [
            {domain_of[next(iter(each))]: each for each in split(m.pod.open_rooms(fork), domain_of)}
            for m in members
        ]
        domains = sorted(set(rooms[0]).intersection(*rooms))

        def certain_groups(domain: str, rivals: Sequence[Batch]) -> int:
            def holds(number: int) -> bool:
                own = [each.for_groups(number) for each in members]
                return all(
                    self._is_certain_on(each, by_domain[domain], [*_others(own, [each]), *rivals])
                    for each, by_domain in zip(own, rooms, strict=True)
                )

            fork.checkpoint()
            return largest(groups.number, holds)

        def enough(rivals: Sequence[Batch], lost_domains: int) -> bool:
            found: list[int] = []
            for domain in domains:
                found = sorted(
                    [*found, *filter(None, [certain_groups(domain, rivals)])], reverse=True
                )
                if sum(found[lost_domains:]) >= groups.number:
                    return True
            return False

        # A rival group by the same label lies in one domain, so it can spoil no more than that.
        alike = {
            each.groups for each in rivals if each.groups and each.groups.label == groups.label
        }
        loose = [each for each in rivals if each.groups not in alike]
        if alike and enough(loose, sum(each.number for each in alike)):
            return True
        return enough(rivals, 0)

    def _holds(
        self, batch: Batch, rooms: Rooms, limits: list[PricedLimit], rivals: Sequence[Batch]
    ) -> bool:
        needed = batch.count + batch.spare
        if at_least({name: room.at_least for name, room in rooms.items()}, limits) < needed:
            return False
        if not rivals or self._by_nodes(batch, rooms, limits, rivals):
            return True
        fork, pod = self._fork, batch.pod
        counted = set(self._counted(batch, rivals))
        reaches = eligible_for_any(fork, rooms)
        rivals = [each for each in rivals if each in counted or reaches(each.pod)]
        # One such rival can close a whole domain, so a price above one copy may prove more.
        closes_domains = any(each.price < inf and not each.counts_copies for each in limits)
        most = max(room.at_least for room in rooms.values())
        for floor in sorted({1, min(most, needed), needed}) if closes_domains else [1]:
            priced = [
                each._replace(price=floor) if each.price < inf and not each.counts_copies else each
                for each in limits
            ]
            floors = dict.fromkeys(counted, floor)
            for values, spent in by_resources(fork, pod, rooms, rivals, floors, limits):
                if at_least(values, priced, spent) >= needed:
                    return True
            if len(rooms) * len(rivals) <= _LARGEST_SEARCH:
                costs = NodeCosts(fork, pod, rooms, rivals, floors, limits, self._most_on_one_node)
                for values, spent in costs.search(needed):
                    if at_least(values, priced, spent) >= needed:
                        return True
        return False

    def _by_nodes(
        self, batch: Batch, rooms: Rooms, limits: list[PricedLimit], rivals: Sequence[Batch]
    ) -> bool:
        """Every pod has the price 1: it can close no more than the node that it lands on."""
        nodes = [name for name, room in rooms.items() if room.certain != 0]
        spent = sum([each.count for each in rivals])
        least = at_least(dict.fromkeys(nodes, 1), limits, spent) if limits else len(nodes) - spent
        return least >= batch.count + batch.spare

    def _same_domains(self, batch: Batch) -> list[SameDomain]:
        single = batch.count + batch.spare == 1 and batch in self._whole
        rules = batch.pod.same_domains(self._fork)
        return [each for each in rules if not (single and each.own_copies_only)]

    @cached_property
    def _most_on_one_node(self) -> dict[Batch, MostOnOneNode]:
        def is_alone(batch: Batch, limit: DomainLimit) -> bool:
            # The pods that a rollout or a drain removes may have raised the emptiest domain.
            others = _others(self._everything, [batch])
            return not (self._fork.removed or any(limit.counts(e.template) for e in others))

        return {
            each: MostOnOneNode(each.template, each.count, limits, partial(is_alone, each))
            for each in self._everything
            if (limits := self._limits_of(each.pod))
        }

    def _limits_of(self, pod: PreparedPod) -> list[DomainLimit]:
        if (limits := self._limits.get(pod)) is None:
            limits = self._limits[pod] = pod.limits(self._fork)
        return limits

    def _imposed(self, batch: Batch, rival: Batch) -> Iterator[DomainLimit]:
        """The rival's anti-affinity against the batch."""
        namespace, terms = rival.template.namespace, rival.template.constraints.anti_affinity
        # Its limits take a pass over the cluster, and seldom bear on this batch.
        if any(PodMatcher(self._fork, namespace, (t,)).selects(batch.template) for t in terms):
            for limit in self._limits_of(rival.pod):
                if limit.mutual and limit.counts(batch.template):
                    yield limit

    def _counted(self, batch: Batch, rivals: Sequence[Batch]) -> Iterator[Batch]:
        """The rivals that can close a domain to the batch."""
        own = self._limits_of(batch.pod)
        for rival in rivals:
            if any(limit.counts(rival.template) for limit in own) or any(
                self._imposed(batch, rival)
            ):
                yield rival

    def _priced(self, batch: Batch, rivals: Sequence[Batch]) -> list[PricedLimit]:
        priced = []
        for limit in self._limits_of(batch.pod):
            copies = limit.counts(batch.template)
            counts = copies or any(limit.counts(each.template) for each in rivals)
            priced.append(PricedLimit(limit, 1 if counts else inf, copies))
        for rival in (each for each in rivals if each.pod.template.constraints.anti_affinity):
            priced += (
                PricedLimit(replace(limit, pods={}), 1, False)
                for limit in self._imposed(batch, rival)
            )
        return priced


def _others(batches: Sequence[Batch], own: Sequence[Batch]) -> list[Batch]:
    return [each for each in batches if each not in own]
