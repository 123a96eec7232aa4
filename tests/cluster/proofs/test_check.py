"""Each release is submitted in three orders, each on a copy of its cluster."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pytest

from tests.cluster.proofs.adversary import can_strand_a_pod
from tests.cluster.proofs.oracle import Oracle, in_batches, in_parallel, node_of, oracle_for
from tests.cluster.proofs.orders import ORDERS, arrivals, contradicts, judge_replays, left_unplaced
from tests.cluster.proofs.product import ask
from tests.cluster.proofs.releases import Release, Service, random_release
from tests.cluster.proofs.trials import FULL, add_copy_of_node, copy_of, owned_by, pod_from, seeds
from tests.support.objects import Object


@dataclass
class Observed:
    release: Release
    objects: list[Object]
    unplaced: list[int]  # in each order

    @cached_property
    def answer(self) -> Object:
        return ask(self.objects, "check", manifests=self.release.manifests())


def observe(releases: Sequence[Release]) -> list[Observed]:
    runs = [
        (replace(each, trial=copy_of(each.trial, order)), order)
        for each in releases
        for order in ORDERS
    ]
    with oracle_for([release.trial for release, _ in runs]) as oracle:
        stored = oracle.stored()
        oracle.restart_scheduler()
        unplaced = in_parallel(lambda run: submit(oracle, *run), runs)
    return [
        Observed(release, stored[release.trial.name], unplaced[at : at + len(ORDERS)])
        for at, (release, order) in enumerate(runs)
        if order == ORDERS[0]
    ]


def submit(oracle: Oracle, release: Release, order: str) -> int:
    trial, numbers = release.trial, itertools.count()
    # The scheduler prefers to spread the pods of one owner, so the owners must exist.
    owners = {
        each.name: replace(each, kind="ReplicaSet").manifest(trial) for each in release.services
    }
    oracle.api.create(*owners.values())

    def place(service: Service) -> bool:
        made = pod_from(service.template(trial), f"{service.name}-{next(numbers)}", trial.namespace)
        made["metadata"] |= owned_by("ReplicaSet", service.name)
        if not (node := node_of(oracle.submit(made))):
            oracle.api.delete(made)
        return bool(node)

    return left_unplaced(arrivals(release.services, order), place)


def with_nodes(release: Release, like: str, number: int) -> Release:
    trial = copy_of(release.trial, "")
    for _ in range(number):
        add_copy_of_node(trial, like)
    return replace(release, trial=trial)


def short_releases():
    """Those that more nodes of one pool would make a `yes`, with that node and how many."""
    for seed in itertools.count():
        release = random_release(seed, "a")
        for like in dict.fromkeys(release.machines[at].name for at in (0, -1)):
            question = "check", "--add-like", like
            answer = ask(release.trial.objects, *question, manifests=release.manifests())
            if answer["nodes_to_add"]:
                yield release, like, answer["nodes_to_add"]
                break


@pytest.fixture(scope="module")
def verdicts() -> list[tuple[Observed, str]]:
    observed = in_batches(observe, [random_release(seed) for seed in seeds(16, 300)], 50)
    return [(each, each.answer["verdict"]) for each in observed]


def test_no_order_contradicts_a_yes_or_a_no(verdicts):
    wrong = {
        each.release.trial.name: (verdict, each.unplaced)
        for each, verdict in verdicts
        if contradicts(verdict, each.unplaced)
    }
    assert not wrong
    assert {"yes", "no"} <= {verdict for _, verdict in verdicts}


def test_no_choice_of_nodes_contradicts_a_yes_or_a_no(verdicts):
    """The real scheduler shows few of the outcomes that its filters allow."""
    for each, verdict in verdicts:
        release = each.release
        if verdict == "yes":
            assert not can_strand_a_pod(release.machines, release.services, 30), release.trial.name
        if verdict == "no":
            assert release.pods > release.room, release.trial.name


def test_a_maybe_is_given_almost_only_where_both_outcomes_are_possible(verdicts):
    def can_go_either_way(each: Observed) -> bool:
        release = each.release
        placed = 0 in each.unplaced or release.pods <= release.room
        return placed and (
            any(each.unplaced) or can_strand_a_pod(release.machines, release.services, 1000)
        )

    maybe = [each for each, verdict in verdicts if verdict == "maybe"]
    unexplained = [each.release for each in maybe if not can_go_either_way(each)]
    print(Counter(v for _, v in verdicts), sum(each.release.pods for each, _ in verdicts), "pods")
    print("near the room:", Counter(v for each, v in verdicts if each.release.is_near_the_room))
    print("twice the room:", Counter(v for each, v in verdicts if each.release.has_twice_the_room))
    print("maybe, by orders that placed all:", Counter(each.unplaced.count(0) for each in maybe))
    print("maybe, with only one outcome found:", [each.trial.name for each in unexplained])
    assert not any(each.has_twice_the_room for each in unexplained)
    assert len(unexplained) <= 0.02 * len(verdicts)


def test_replays_decide_most_maybes_as_the_real_scheduler_does(verdicts):
    undecided, agreeing = judge_replays([(each.answer, each.unplaced) for each, _ in verdicts])
    assert undecided <= (0.15 if FULL else 0.25)
    assert agreeing >= 0.98 or not FULL  # the scheduler's ties are random, so it takes many runs


def test_nodes_to_add_are_enough_and_one_fewer_is_no_yes():
    short = list(itertools.islice(short_releases(), len(seeds(4, 50))))
    for release, like, number in short:
        fewer = with_nodes(release, like, number - 1)
        assert ask(fewer.trial.objects, "check", manifests=fewer.manifests())["verdict"] != "yes"
    print("nodes added:", Counter(number for *_, number in short))
    for each in in_batches(observe, [with_nodes(*each) for each in short], 50):
        assert (each.answer["verdict"], each.unplaced) == ("yes", [0, 0, 0]), (
            each.release.trial.name
        )
