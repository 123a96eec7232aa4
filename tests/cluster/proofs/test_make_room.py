"""The moves of `fit --make-room` are made in turn, and then one more replica must be bound."""

import itertools
from collections import Counter
from collections.abc import Iterator
from random import Random

from tests.cluster.proofs.oracle import in_parallel, oracle_for, refusal_of
from tests.cluster.proofs.product import ask
from tests.cluster.proofs.releases import Release, Service, Size, minus, random_release
from tests.cluster.proofs.trials import Trial, owned_by, pod_from, seeds
from tests.support.objects import Object


def placed_at_random(release: Release, rng: Random) -> dict[str, Size]:
    """Binds each of the release's pods to some node that has room. Returns what is left free."""
    trial, free = release.trial, {each.name: each.free for each in release.machines}
    for service in release.services:
        usable = [each.name for each in release.machines if service.may_use(each)]
        for number in range(service.replicas):
            left = {name: minus(free[name], service.size) for name in usable}
            if nodes := [name for name in usable if min(left[name]) >= 0]:
                name = rng.choice(nodes)
                free[name] = left[name]
                made = pod_from(
                    service.template(trial), f"{service.name}-{number}", trial.namespace
                )
                made["metadata"] |= owned_by("ReplicaSet", service.name)
                trial.add(made)["spec"]["nodeName"] = name
                if service.rule in ("apart", "port"):
                    usable.remove(name)
    return free


def fragmented() -> Iterator[tuple[Trial, Service, Object]]:
    """Clusters where a large pod fits nowhere, and moves are named for it."""
    for seed in itertools.count(1, 2):
        release, rng = random_release(seed, "m"), Random(seed)
        trial = release.trial
        free = placed_at_random(release, rng)
        machine = rng.choice(release.machines)
        pool = [free[each.name] for each in release.machines if each.pool == machine.pool]
        cpu, gpus = max(each[0] for each in pool), max(each[2] for each in pool)
        size = (
            (1000, 1, gpus + rng.randint(1, 2))
            if machine.pool == "gpu"
            else (cpu + rng.choice([300, 1000, 2500]), 1, 0)
        )
        large = Service("large", size, 0, machine.pool, replicas=1)
        answer = ask(trial.objects, "fit", "--make-room", manifests=[large.manifest(trial)])
        assert answer["replicas"] == 0
        if answer["moves"]:
            yield trial, large, answer["moves"]


def test_one_more_is_bound_once_the_moves_are_made():
    cases = list(itertools.islice(fragmented(), len(seeds(8, 100))))
    print("moves:", Counter(len(moves) for *_, moves in cases))

    def one(trial: Trial, large: Service, moves: list[Object]) -> str | None:
        made = pod_from(large.template(trial), "large", trial.namespace)
        return oracle.make_moves(moves, stored[trial.name]) or refusal_of(oracle.submit(made))

    with oracle_for([trial for trial, *_ in cases]) as oracle:
        stored = oracle.stored()
        oracle.restart_scheduler()
        refusals = in_parallel(lambda case: one(*case), cases)
    assert not {case[0].name: why for case, why in zip(cases, refusals, strict=True) if why}
