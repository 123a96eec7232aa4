"""The allocator's shortcuts against a plain enumeration of all that the scheduler could do."""

import random
from functools import cache
from itertools import combinations, permutations, product

from exporter.core.simulation.scheduler.filters.devices.allocator import (
    Alternative,
    Candidate,
    Problem,
    Request,
    copies_allowed,
)

LIMIT = 8


def random_problem(rng):
    size, most_slices = rng.choice([2, 4, 5, 6, 6]), rng.choice([1, 2, 3, 3])
    slices = sorted(rng.randrange(most_slices) for _ in range(size))
    counted = rng.random() < 0.3
    counters = [((size + each, rng.randint(1, 2)),) if counted else () for each in slices]
    group = [rng.randrange(2) for _ in range(size)]
    sets = [range(size), [each for each in range(size) if rng.random() < 0.6]]
    sets.append([each for each in range(size) if each not in sets[1]])
    constrained = rng.choice([0, 0, 0.5, 1])

    def request():
        tied = rng.random() < constrained
        alternatives = [
            Alternative(
                rng.choice([1, 1, 1, 1, 1, 2, 2, 3, None]),
                tuple(
                    Candidate(d, slices[d], ((d, 1),), counters[d], ((0, group[d]),) * tied)
                    for d in rng.choice(sets)
                ),
            )
            for _ in range(rng.choice([1, 1, 1, 2]))
        ]
        return Request(tuple(alternatives), 0)

    requests = tuple(request() for _ in range(rng.choice([1, 2, 2, 3])))
    return Problem(requests, (1,) * size + (3, 2, 4), frozenset({0} if rng.random() < 0.2 else ()))


def enumerated(problem):
    def first_solution(left, order):
        def ways(request):
            for each in request.alternatives:
                ordered = sorted(each.candidates, key=lambda device: order.index(device.slice))
                if ordered:
                    yield from combinations(ordered, each.number or len(ordered))

        for solution in product(*map(ways, problem.requests)):
            devices, after = [each for way in solution for each in way], list(left)
            for supply, amount in (pair for each in devices for pair in each.cost + each.counters):
                after[supply] -= amount
            values = [value for each in devices for _, value in each.values]
            agree = len(set(values)) == len(values) if problem.distinct else len(set(values)) < 2
            if min(after) >= 0 and agree:
                return tuple(after)
        return None

    @cache
    def outcomes(left):
        following = {first_solution(left, order) for order in permutations(range(3))}
        return {1 + more for each in following if each for more in outcomes(each)} or {0}

    return min(outcomes(problem.remaining)), max(outcomes(problem.remaining))


def test_counts_are_the_least_and_the_most_that_any_order_gives():
    rng, ranges = random.Random(1), 0
    for _ in range(1000):
        problem = random_problem(rng)
        least, most = enumerated(problem)
        assert copies_allowed(problem, LIMIT) == (least, most), problem
        ranges += least < most
    assert ranges > 10
