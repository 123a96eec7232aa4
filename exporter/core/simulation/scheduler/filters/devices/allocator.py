"""How many copies of some requests a set of devices can meet, in plain numbers.

As in the scheduler, the search is depth first and takes its first solution. It goes through a
slice's devices in their order, but slices come in any order, so every order of them is tried.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, permutations
from typing import NamedTuple

from exporter.core.model.devices import MAX_DEVICES_PER_CLAIM

MAX_STEPS = 20_000  # for one count. Past it the answer is a range
MAX_DEVICES = 128  # for one pod, which bounds the depth of the search

Remaining = tuple[int, ...]  # what is left of each supply: a device, a capacity or a counter
Cost = tuple[tuple[int, int], ...]  # supply, amount


class Candidate(NamedTuple):
    """A device, as one alternative sees it."""

    device: int  # the supply that is 1 while nothing uses the device
    slice: int
    cost: Cost  # of each use: the device itself, or part of its capacities
    counters: Cost = ()  # paid on its first use
    values: tuple[tuple[int, int], ...] = ()  # constraint, the attribute's value

    @property
    def exclusive(self) -> bool:
        return self.cost == ((self.device, 1),)


class Alternative(NamedTuple):
    number: int | None  # of devices; None takes every candidate
    candidates: tuple[Candidate, ...]
    admin_access: bool = False  # it takes nothing


class Request(NamedTuple):
    alternatives: tuple[Alternative, ...]
    claim: int
    of_shared_claim: bool = False  # so only the first copy has it allocated

    @property
    def candidates(self) -> Iterator[Candidate]:
        return chain.from_iterable(each.candidates for each in self.alternatives)


class Problem(NamedTuple):
    requests: tuple[Request, ...]
    remaining: Remaining
    distinct: frozenset[int] = frozenset()  # the other constraints ask for equal values


class Copies(NamedTuple):
    certain: int
    possible: int


class Assignment(NamedTuple):
    request: int
    alternative: int
    candidate: Candidate


class _StepLimitError(Exception):
    pass


@lru_cache(maxsize=1024)
def copies_allowed(problem: Problem, limit: int) -> Copies:
    """Counts no further than `limit`."""
    return _count(problem, limit, _StepBudget())


def allocate(problem: Problem) -> list[Assignment] | None:
    """Devices for one copy, or None where the search finds none in time."""
    try:
        found = _Search(problem, problem.requests, problem.remaining, _StepBudget()).run()
    except _StepLimitError:
        return None
    return None if found is None else found[0]


class _StepBudget:
    def __init__(self) -> None:
        self._remaining = MAX_STEPS

    def take(self) -> None:
        self._remaining -= 1
        if self._remaining < 0:
            raise _StepLimitError


def _count(problem: Problem, limit: int, steps: _StepBudget) -> Copies:
    if not problem.requests:
        return Copies(limit, limit)
    if len(parts := _unrelated_requests(problem)) > 1:
        counts = [_count(part, limit, steps) for part in parts]
        return Copies(min(each.certain for each in counts), min(each.possible for each in counts))
    if len(parts := _separate_groups(problem)) > 1:
        counts = [_count(part, limit, steps) for part in parts]
        return Copies(*(min(limit, sum(column)) for column in zip(*counts, strict=True)))
    if (copies := _count_by_division(problem, limit)) is not None:
        return Copies(copies, copies)
    return _count_by_search(problem, limit, steps)


def _supplies(candidates: Iterable[Candidate]) -> set[int]:
    return {
        supply
        for each in candidates
        for supply in (each.device, *(counter for counter, _ in each.counters))
    }


def _unrelated_requests(problem: Problem) -> list[Problem]:
    """Requests that share no device, counter or constraint, as those for GPUs and for NICs."""
    groups: list[tuple[set[Hashable], list[int]]] = []
    for index, request in enumerate(problem.requests):
        ties: set[Hashable] = {*_supplies(request.candidates)}
        ties |= {("constraint", c) for each in request.candidates for c, _ in each.values}
        of_claim = [each for each in problem.requests if each.claim == request.claim]
        if sum(map(_max_devices, of_claim)) > MAX_DEVICES_PER_CLAIM:
            ties.add(("claim", request.claim))
        members = [index]
        for group in [group for group in groups if group[0] & ties]:
            groups.remove(group)
            ties |= group[0]
            members += group[1]
        groups.append((ties, members))
    return [
        problem._replace(requests=tuple(problem.requests[index] for index in sorted(members)))
        for _, members in groups
    ]


def _max_devices(request: Request) -> int:
    return max(each.number or len(each.candidates) for each in request.alternatives)


def _fixed_counts(problem: Problem) -> list[int] | None:
    """What each request takes, if that is the same for every copy."""
    if any(each.of_shared_claim or len(each.alternatives) > 1 for each in problem.requests):
        return None
    counts = [each.alternatives[0].number or 0 for each in problem.requests]
    return counts if all(counts) else None


def _separate_groups(problem: Problem) -> list[Problem]:
    """Groups of devices that share no counter, where each copy keeps within one group."""
    if not (counts := _fixed_counts(problem)):
        return []
    candidates = [each for request in problem.requests for each in request.candidates]
    common = {c for each in candidates for c, _ in each.values} - problem.distinct
    for each in candidates:
        common &= dict(each.values).keys()
    keys: list[Callable[[Candidate], Hashable]] = [
        lambda each: tuple(pair for pair in each.values if pair[0] in common)
    ]
    if counts == [1] and _count_by_division(problem, 1) is None:
        keys += [lambda each: each.device, lambda each: each.slice]
    for key in keys:
        groups: dict[Hashable, list[Candidate]] = {}
        for each in candidates:
            groups.setdefault(key(each), []).append(each)
        disjoint = sum(map(len, map(_supplies, groups.values()))) == len(_supplies(candidates))
        if disjoint and len(groups) > 1:
            return [_restricted_to(problem, set(group)) for group in groups.values()]
    return []


def _restricted_to(problem: Problem, kept: set[Candidate]) -> Problem:
    def narrow(request: Request) -> Request:
        only = request.alternatives[0]
        candidates = tuple(each for each in only.candidates if each in kept)
        return request._replace(alternatives=(only._replace(candidates=candidates),))

    return problem._replace(requests=tuple(map(narrow, problem.requests)))


def _count_by_division(problem: Problem, limit: int) -> int | None:
    """Where the devices are interchangeable."""
    if not (counts := _fixed_counts(problem)) or sum(counts) > MAX_DEVICES_PER_CLAIM:
        return None
    first = problem.requests[0].alternatives[0].candidates
    if any(each.alternatives[0].candidates != first for each in problem.requests):
        return None
    if any(each.counters or each.values != first[0].values for each in first):
        return None
    if any(constraint in problem.distinct for each in first for constraint, _ in each.values):
        return None
    if counts != [1] and not all(each.exclusive for each in first):
        return None
    return min(
        limit, sum(_max_uses(each, problem.remaining, limit) for each in first) // sum(counts)
    )


def _max_uses(candidate: Candidate, remaining: Remaining, limit: int) -> int:
    """How often it could be allocated, leaving counters aside."""
    uses = (max(0, remaining[supply]) // amount for supply, amount in candidate.cost if amount)
    return min(uses, default=limit)


def _count_by_search(problem: Problem, limit: int, steps: _StepBudget) -> Copies:
    """Follows every state that the scheduler could reach, one copy at a time."""
    states, copies, certain = {problem.remaining}, 0, limit
    requests = problem.requests
    try:
        while states and copies < limit:
            reached: set[Remaining] = set()
            for remaining in sorted(states):
                for ordered, repeats in _slice_orders(requests):
                    steps.take()
                    if found := _Search(problem, ordered, remaining, steps, repeats).run():
                        reached.add(found[1])
                    else:
                        certain = min(certain, copies)
            if reached == states and not any(each.of_shared_claim for each in requests):
                return Copies(certain, limit)  # a copy takes nothing
            states, copies = reached, copies + bool(reached)
            requests = tuple(each for each in requests if not each.of_shared_claim)
    except _StepLimitError:
        # Whether a copy fits does not depend on the order, so the first is certain once found.
        found_one = bool(reached) and not _may_repeat(requests)
        return Copies(
            min(certain, max(copies, found_one)), max(copies, _upper_bound(problem, limit))
        )
    return Copies(min(certain, copies), copies)


def _upper_bound(problem: Problem, limit: int) -> int:
    def copies_of(each: Alternative) -> int:
        uses = sum(_max_uses(c, problem.remaining, limit * MAX_DEVICES) for c in each.candidates)
        return uses // (each.number or 1)

    bounds = (
        sum(map(copies_of, each.alternatives))
        for each in problem.requests
        if not each.of_shared_claim
    )
    return min([limit, *bounds])


def _may_repeat(requests: Sequence[Request]) -> bool:
    """Versions differ on whether one request may have the same shareable device twice."""
    return any(
        (each.number or 0) > 1 and not each.admin_access and not candidate.exclusive
        for request in requests
        for each in request.alternatives
        for candidate in each.candidates
    )


def _slice_orders(requests: Sequence[Request]) -> Iterator[tuple[Sequence[Request], bool]]:
    alternatives = [each for request in requests for each in request.alternatives]
    spans = [{candidate.slice for candidate in each.candidates} for each in alternatives]
    slices = sorted({each for span in spans if len(span) > 1 for each in span})
    repeats = (False, True) if _may_repeat(requests) else (False,)
    for order in permutations(slices):
        ordered = [_in_order(each, order) for each in requests] if order else requests
        for each in repeats:
            yield ordered, each


def _in_order(request: Request, slices: tuple[int, ...]) -> Request:
    rank = {each: index for index, each in enumerate(slices)}
    alternatives = (
        each._replace(candidates=tuple(sorted(each.candidates, key=lambda c: rank.get(c.slice, 0))))
        for each in request.alternatives
    )
    return request._replace(alternatives=tuple(alternatives))


class _Search:
    """The scheduler's search for one pod."""

    def __init__(
        self,
        problem: Problem,
        requests: Sequence[Request],
        remaining: Remaining,
        steps: _StepBudget,
        repeats: bool = False,
    ) -> None:
        self._requests = requests
        self._distinct = problem.distinct
        self._remaining = list(remaining)
        self._steps = steps
        self._repeats = repeats
        self._assignments: list[Assignment] = []
        self._values: dict[int, list[int]] = {}  # by constraint
        # Devices with one signature are interchangeable: where one has failed, the others would.
        self._signatures: dict[int, list[Hashable]] = {}

    def run(self) -> tuple[list[Assignment], Remaining] | None:
        return (self._assignments, tuple(self._remaining)) if self._allocate_request(0) else None

    def _allocate_request(self, index: int) -> bool:
        if index == len(self._requests):
            return True
        request = self._requests[index]
        in_claim = sum(
            self._requests[assignment.request].claim == request.claim
            for assignment in self._assignments
        )
        for number, each in enumerate(request.alternatives):
            candidates = each.candidates
            if each.number is None:
                # A shareable device with too little left is no part of "all".
                candidates = tuple(
                    c for c in candidates if c.exclusive or self._has_capacity(c.cost)
                )
            count = each.number or len(candidates)
            if len(self._assignments) + count > MAX_DEVICES >= count:
                raise _StepLimitError
            if 0 < count <= MAX_DEVICES_PER_CLAIM - in_claim and self._allocate_devices(
                index, number, candidates, 0, count
            ):
                return True
        return False

    def _allocate_devices(
        self, index: int, number: int, candidates: Sequence[Candidate], start: int, count: int
    ) -> bool:
        if not count:
            return self._allocate_request(index + 1)
        alternative = self._requests[index].alternatives[number]
        repeats = self._repeats and alternative.number is not None and not alternative.admin_access
        failed: list[list[Hashable]] = []
        for position in range(start, len(candidates) - (0 if repeats else count - 1)):
            each = candidates[position]
            first_use = self._remaining[each.device] and not alternative.admin_access
            cost = each.cost
            if first_use:
                cost += each.counters if each.exclusive else (*each.counters, (each.device, 1))
            if not (self._has_capacity(cost) and self._meets_constraints(each)):
                continue
            if failed and self._signature(each) in failed:
                continue
            self._steps.take()
            self._take(Assignment(index, number, each), cost)
            if self._allocate_devices(
                index, number, candidates, position + (not repeats), count - 1
            ):
                return True
            self._release(cost)
            if each.exclusive:
                failed.append(self._signature(each))
        return False

    def _has_capacity(self, cost: Cost) -> bool:
        return all(self._remaining[supply] >= amount for supply, amount in cost)

    def _meets_constraints(self, candidate: Candidate) -> bool:
        for constraint, value in candidate.values:
            taken = self._values.get(constraint)
            if taken and (value in taken) == (constraint in self._distinct):
                return False
        return True

    def _take(self, assignment: Assignment, cost: Cost) -> None:
        self._assignments.append(assignment)
        for supply, amount in cost:
            self._remaining[supply] -= amount
        for constraint, value in assignment.candidate.values:
            self._values.setdefault(constraint, []).append(value)

    def _release(self, cost: Cost) -> None:
        for supply, amount in cost:
            self._remaining[supply] += amount
        for constraint, _ in self._assignments.pop().candidate.values:
            self._values[constraint].pop()

    def _signature(self, candidate: Candidate) -> list[Hashable]:
        if not self._signatures:
            alternatives = (each for request in self._requests for each in request.alternatives)
            for number, alternative in enumerate(alternatives):
                for each in alternative.candidates:
                    signature = number, each.exclusive, each.counters, each.values
                    self._signatures.setdefault(each.device, []).append(signature)
        return self._signatures[candidate.device]
