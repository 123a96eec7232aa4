"""Pods reach the scheduler one by one, in a chosen order."""

from collections.abc import Callable, Sequence
from random import Random

from tests.cluster.proofs.releases import Service

ORDERS = ("largest", "smallest", "shuffled")


def arrivals(services: Sequence[Service], order: str) -> list[Service]:
    """One entry for each pod."""
    pods = [each for each in services for _ in range(each.replicas)]
    if order == "shuffled":
        return Random(len(pods)).sample(pods, len(pods))
    return sorted(pods, key=lambda each: each.size[::-1], reverse=order == "largest")


def left_unplaced(pods: Sequence[Service], place: Callable[[Service], bool]) -> int:
    """As in the scheduler's queue, a refused pod is tried again once another has been bound."""
    refused: set[Service] = set()
    while not refused.issuperset(pods):
        waiting = []
        for each in pods:
            if each not in refused and place(each):
                refused.clear()
            else:
                refused.add(each)
                waiting.append(each)
        pods = waiting
    return len(pods)


def contradicts(verdict: str, unplaced: Sequence[int]) -> bool:
    return {"yes": any(unplaced), "no": not all(unplaced), "maybe": False}[verdict]


def judge_replays(observed: Sequence[tuple[dict, Sequence[int]]]) -> tuple[float, float]:
    """Of answers, each with the pods that its real runs left unplaced.

    Returns the share that neither proofs nor replays decide. And where all replays end the same
    way, the share of the real runs that do so too.
    """
    undecided, agreeing = 0, []
    for answer, unplaced in observed:
        replays = answer["replays"]
        if replays and replays["placed"] in (0, replays["run"]):
            agreeing += [bool(replays["placed"]) == (not left) for left in unplaced]
        else:
            undecided += answer["verdict"] == "maybe"
    print(f"undecided: {undecided} of {len(observed)};", end=" ")
    print(f"real runs as all replays: {sum(agreeing)} of {len(agreeing)}")
    return undecided / len(observed), sum(agreeing) / len(agreeing) if agreeing else 1
