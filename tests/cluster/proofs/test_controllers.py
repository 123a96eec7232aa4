"""Losses, DaemonSets and rollouts, where the real controllers make the pods.

Every template has a scheduling gate, so that the test chooses the order in which pods arrive.
"""

from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from math import ceil
from random import Random

from tests.cluster.proofs.oracle import (
    Oracle,
    in_batches,
    in_parallel,
    node_of,
    oracle_for,
)
from tests.cluster.proofs.orders import ORDERS, arrivals, contradicts, judge_replays, left_unplaced
from tests.cluster.proofs.product import ask
from tests.cluster.proofs.releases import Release, Service, random_release
from tests.cluster.proofs.trials import FULL, ZONE, merged, name_of, of_kind, seeds
from tests.cluster.proofs.untidy import CORDON
from tests.support.objects import Object
from tests.support.processes import eventually

GATED = {"spec": {"template": {"spec": {"schedulingGates": [{"name": "example.com/turn"}]}}}}
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


@dataclass
class Observed:
    release: Release
    objects: list[Object]  # before the change
    flags: list[str]
    manifests: list[Object]
    pods: int  # that had to be placed
    unplaced: list[int]  # in each order

    def answer(self) -> Object:
        return ask(
            [*map(without_gate, self.objects)], "check", *self.flags, manifests=self.manifests
        )


def without_gate(item: Object) -> Object:
    """The gate is the test's own, and the pods of a template that has it would be a `maybe`."""
    item = deepcopy(item)
    item.get("spec", {}).get("template", {}).get("spec", {}).pop("schedulingGates", None)
    return item


def pods_of(service: Service, pods: dict[str, Object]) -> list[Object]:
    return [
        each
        for each in pods.values()
        if each["metadata"].get("labels", {}).get("app") == service.name
        and "deletionTimestamp" not in each["metadata"]
    ]


def is_gated(item: Object) -> bool:
    return bool(item["spec"].get("schedulingGates"))


def let_in(oracle: Oracle, gated: Object) -> Object | None:
    """The pod if it is bound. Else it is deleted, and its controller makes another."""
    decided = oracle.decision(oracle.api.patch(gated, {"spec": {"schedulingGates": None}}))
    if node_of(decided):
        return decided
    remove(oracle, decided)
    return None


def remove(oracle: Oracle, item: Object) -> None:
    oracle.api.delete(item)
    uid = item["metadata"]["uid"]
    oracle.pods.until(
        item["metadata"]["namespace"],
        lambda pods: all(each["metadata"]["uid"] != uid for each in pods.values()),
    )


def place_all(oracle: Oracle, release: Release, services: Sequence[Service], order: str):
    """The pods that were bound, and how many were not."""
    bound = []

    def place(service: Service) -> bool:
        gated = oracle.pods.until(
            release.trial.namespace, lambda pods: [*filter(is_gated, pods_of(service, pods))]
        )
        if placed := let_in(oracle, gated[0]):
            bound.append(placed)
        return bool(placed)

    return bound, left_unplaced(arrivals(services, order), place)


def install(oracle: Oracle, releases: Sequence[Release]) -> list[list[Object]]:
    """Runs as much of each release as the scheduler binds. Returns those pods."""
    oracle.plane.start_controllers("deployment", "replicaset", "statefulset", "daemonset")
    oracle.restart_scheduler()

    def one(release: Release) -> list[Object]:
        for each in release.manifests():
            oracle.api.create(merged(each, GATED))
        return place_all(oracle, release, release.services, "largest")[0]

    return in_parallel(one, releases)


def observe_losses(releases: Sequence[Release]) -> list[Observed]:
    with oracle_for([each.trial for each in releases]) as oracle:
        running = install(oracle, releases)
        stored = oracle.stored()
        observed = in_parallel(lambda each: drain(oracle, each, stored[each.trial.name]), releases)
        leaving = [
            [each for each in pods if node_of(each) in release.lost]
            for release, pods in zip(releases, running, strict=True)
        ]
        again = [made_again(*each) for each in zip(releases, leaving, strict=True)]
        for order in ORDERS:
            in_parallel(lambda pods: [remove(oracle, each) for each in pods], leaving)
            oracle.restart_scheduler()
            results = in_parallel(
                lambda run, order=order: place_all(oracle, *run, order),
                list(zip(releases, again, strict=True)),
            )
            leaving = [bound for bound, _ in results]
            for each, (bound, unplaced) in zip(observed, results, strict=True):
                each.pods = len(bound) + unplaced
                each.unplaced.append(unplaced)
    return observed


def made_again(release: Release, pods: Sequence[Object]) -> list[Service]:
    counts = Counter(each["metadata"]["labels"]["app"] for each in pods)
    return [replace(each, replicas=counts[each.name]) for each in release.services]


def drain(oracle: Oracle, release: Release, before: list[Object]) -> Observed:
    """Cordons the lost nodes, and deletes their pods that have no controller."""
    for node in release.trial.nodes:
        if name_of(node) in release.lost:
            taints = [*node["spec"]["taints"], CORDON]
            oracle.api.patch(node, {"spec": {"unschedulable": True, "taints": taints}})
    for each in of_kind(release.trial.objects, "Pod"):
        if node_of(each) in release.lost and "ownerReferences" not in each["metadata"]:
            oracle.api.delete(each)
    zone = next(each.zone for each in release.machines if each.name in release.lost)
    without = release.lost[0] if len(release.lost) == 1 else f"{ZONE}={zone}"
    return Observed(release, before, ["--without", without, "--force"], [], 0, [])


def observe_daemon_sets(releases: Sequence[Release]) -> list[Observed]:
    """A DaemonSet is added to a cluster that runs a release."""
    with oracle_for([each.trial for each in releases]) as oracle:
        install(oracle, releases)
        stored = oracle.stored()
        return in_parallel(lambda each: add_daemon(oracle, each, stored[each.trial.name]), releases)


def add_daemon(oracle: Oracle, release: Release, before: list[Object]) -> Observed:
    rng = Random(release.trial.name)
    size = rng.choice([(100, 1, 0), (500, 2, 0), (1500, 4, 0), (3000, 8, 0)])
    pool, rule = rng.choice(["", "", "general", "gpu"]), rng.choice(["", "port"])
    service = Service("logs", size, 0, pool, rule, "DaemonSet")
    tolerations = rng.choice([[], [{"operator": "Exists"}]])
    written = merged(
        service.manifest(release.trial),
        {"spec": {"template": {"spec": {"tolerations": tolerations}}}},
    )
    oracle.api.create(merged(written, GATED))

    def desired() -> int:
        status = oracle.api.get(written)["status"]
        assert status.get("observedGeneration")
        return status["desiredNumberScheduled"]

    count = eventually(desired, interval=0.2)
    [pods] = oracle.pods.until(
        release.trial.namespace,
        lambda pods: len(found := pods_of(service, pods)) == count and [found],
    )
    unplaced = sum(not let_in(oracle, each) for each in pods)
    return Observed(release, before, [], [written], count, [unplaced])


def observe_rollouts(releases: Sequence[Release]) -> list[Observed]:
    """One Deployment of a running release gets a new template."""
    with oracle_for([each.trial for each in releases]) as oracle:
        runs = list(zip(releases, install(oracle, releases), strict=True))
        services = in_parallel(lambda run: make_ready(oracle, *run), runs)
        stored = oracle.stored()
        return in_parallel(
            lambda run: roll(oracle, *run, stored[run[0].trial.name]),
            list(zip(releases, services, strict=True)),
        )


def make_ready(oracle: Oracle, release: Release, running: list[Object]) -> Service:
    """Scales one Deployment to the pods that it runs, and does their kubelets' work."""
    deployments = [each for each in made_again(release, running) if each.kind == "Deployment"]
    service = Random(release.trial.name).choice([each for each in deployments if each.replicas])
    written = service.manifest(release.trial)
    for each in running:
        if each["metadata"]["labels"]["app"] == service.name:
            oracle.api.set_status(each, READY)
    oracle.api.patch(written, {"spec": {"replicas": service.replicas}})

    def available() -> bool:
        status = oracle.api.get(written)["status"]
        return status.get("replicas") == status.get("availableReplicas") == service.replicas

    eventually(available, interval=0.2)
    return service


def roll(oracle: Oracle, release: Release, service: Service, before: list[Object]) -> Observed:
    rng, replicas = Random(f"roll {release.trial.name}"), service.replicas
    strategy, surge, unavailable = rng.choice(
        [
            ({}, ceil(replicas / 4), replicas // 4),
            ({}, ceil(replicas / 4), replicas // 4),
            ({"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}, 1, 0),
            ({"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}, 0, 1),
            ({"type": "Recreate"}, 0, replicas),
        ]
    )
    factor = rng.choice([0.5, 1, 1, 1, 2, 4])
    cpu, memory, gpus = service.size
    resized = replace(service, size=(int(cpu * factor), ceil(memory * factor), gpus))
    change = {"strategy": strategy, "template": {"metadata": {"labels": {"version": "2"}}}}
    written = merged(resized.manifest(release.trial), {"spec": change})
    oracle.api.replace(merged(written, GATED))

    def at_rest(pods: dict[str, Object]) -> list[Object] | None:
        """The gated pods, once the controller has done all that its strategy allows."""
        own = pods_of(service, pods)
        new = [each for each in own if "version" in each["metadata"]["labels"]]
        old, bound = len(own) - len(new), sum(bool(node_of(each)) for each in new)
        ending = any("deletionTimestamp" in each["metadata"] for each in pods.values())
        rests = old <= max(0, replicas - unavailable - bound) and not ending
        return (
            rests and len(new) == min(replicas, replicas + surge - old) and [*filter(is_gated, new)]
        )

    left = replicas
    while left:
        gated = oracle.pods.until(release.trial.namespace, at_rest)
        if not (placed := let_in(oracle, gated[0])):
            break
        oracle.api.set_status(placed, READY)
        left -= 1
    return Observed(release, before, [], [written], replicas, [left])


def judge(observed: Sequence[Observed]) -> list[tuple[Observed, Object]]:
    answers = [(each, each.answer()) for each in observed]
    verdicts = Counter(answer["verdict"] for _, answer in answers)
    print(dict(verdicts), sum(each.pods for each in observed), "pods to place")
    maybe = [each for each, answer in answers if answer["verdict"] == "maybe"]
    print("maybe, by orders that placed all:", Counter(each.unplaced.count(0) for each in maybe))
    wrong = {
        each.release.trial.name: (answer["verdict"], answer["pods"], each.pods, each.unplaced)
        for each, answer in answers
        if contradicts(answer["verdict"], each.unplaced) or answer["pods"] != each.pods
    }
    assert not wrong
    assert verdicts["yes"] and verdicts["no"]
    assert len(maybe) <= 0.2 * len(answers)
    undecided, agreeing = judge_replays([(answer, each.unplaced) for each, answer in answers])
    assert (undecided <= 0.15 and agreeing >= 0.98) or not FULL  # ties are random
    return answers


def random_loss(seed: int) -> Release:
    return random_release(seed, "l", loses="zone" if seed % 4 < 2 else "node")


def test_no_order_contradicts_the_verdict_on_a_loss():
    answers = judge(in_batches(observe_losses, [random_loss(seed) for seed in seeds(8, 100)], 100))
    roomy = Counter(
        answer["verdict"] for each, answer in answers if each.release.has_twice_the_room
    )
    print("twice the room:", roomy)
    assert not roomy["maybe"]


def test_a_daemon_set_makes_the_pods_that_check_counts_and_the_same_ones_wait():
    releases = [random_release(seed, "d") for seed in seeds(8, 50)]
    for each, answer in judge(in_batches(observe_daemon_sets, releases, 100)):
        assert [answer["unplaced"]] == each.unplaced, each.release.trial.name


def test_a_rollout_ends_if_the_verdict_is_yes_and_stalls_if_it_is_no():
    releases = [random_release(seed, "u") for seed in seeds(8, 60)]
    judge(in_batches(observe_rollouts, releases, 100))
