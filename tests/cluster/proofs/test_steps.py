"""The loop's controllers create and delete the same pods as the real ones, step by step.

No pod starts or ends by itself. At each point of rest the test starts one, ends one or, under
OnDelete, deletes one. The loop is then given the same moves.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from random import Random
from typing import NamedTuple

from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.cluster.state import Cluster
from exporter.core.simulation.replay import Replay
from exporter.core.simulation.scenarios.baseline import Baseline
from exporter.core.simulation.scenarios.start import Start
from exporter.core.simulation.scheduler.scheduling import Queue
from tests.cluster.proofs import untidy
from tests.cluster.proofs.trials import Trial, by_trial, merged, name_of, seeds, workload
from tests.scheduling.asking import release_of, report_of
from tests.support.kubelets import is_ready
from tests.support.objects import Object, container

KINDS = ("Deployment", "StatefulSet", "DaemonSet")
TAINT = {"key": "example.com/reserved", "effect": "NoSchedule"}
BATCH = 90


class Seen(NamedTuple):
    place: str  # a StatefulSet pod's name, or a DaemonSet pod's node
    version: str
    state: str  # unready, ready or terminating


@dataclass
class Rollout:
    trial: Trial
    random: Random
    before: Object
    after: Object
    dead: list[str]
    tainted: list[str]
    objects: list[Object] = field(default_factory=list)  # at the moment of the change
    rests: list[Counter[Seen]] = field(default_factory=list)
    moves: list[Seen] = field(default_factory=list)

    @property
    def kind(self) -> str:
        return self.after["kind"]

    def compared(self, pods) -> Counter[Seen]:
        """A ReplicaSet that is scaled up and then down may not have made the pods between."""
        return Counter(p for p in pods if self.kind != "Deployment" or p.state != "terminating")


def deployment_strategy(random: Random) -> Object:
    surge, unavailable = random.choice(
        [
            *[(0, 1), (1, 0), (2, 1), (0, 3), (3, 0), (9, 9)],
            *[("25%", "25%"), ("50%", 0), (0, "10%"), ("100%", "40%"), (1, "100%")],
        ]
    )
    rolling = {"strategy": {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}}
    recreate = {"strategy": {"type": "Recreate"}}
    return random.choice([{}, *[rolling] * 4, recreate, recreate, {"paused": True}])


def stateful_set_strategy(random: Random) -> Object:
    partition = {"rollingUpdate": {"partition": random.randint(1, 5)}}
    update = random.choice([{}, {}, partition, partition, {"type": "OnDelete"}])
    return {"updateStrategy": update} | random.choice([{}, {}, {"ordinals": {"start": 2}}])


def daemon_set_strategy(random: Random) -> Object:
    amount = random.choice([1, 2, 3, "30%", "100%"])
    replacing = {"rollingUpdate": {"maxUnavailable": amount}}
    surging = {"rollingUpdate": {"maxUnavailable": 0, "maxSurge": amount}}
    update = random.choice([{}, replacing, replacing, surging, surging, {"type": "OnDelete"}])
    return {"updateStrategy": update}


def random_rollout(seed: int) -> Rollout:
    random, trial, kind = Random(f"steps {seed}"), Trial(f"s{seed}"), KINDS[seed % 3]
    for _ in range(random.randint(3, 6) if kind == "DaemonSet" else 3):
        trial.add_node({}, {version: "yes" for version in ("v1", "v2") if random.random() < 0.85})
    parallel = {"podManagementPolicy": random.choice(["OrderedReady", "Parallel"])}
    tolerations = random.choice([[], [{"operator": "Exists", "effect": "NoSchedule"}]])
    replicas, start = random.randint(1, 6), random.choice([0, 0, 2])

    def written(version: str, **spec: object) -> Object:
        pod = {"containers": [container("app")], "nodeSelector": trial.selector}
        if kind == "DaemonSet":
            pod = merged(pod, {"nodeSelector": {version: "yes"}, "tolerations": tolerations})
        else:
            spec["replicas"] = random.choice([replicas, replicas, random.randint(1, 7)])
        if kind == "StatefulSet":
            spec = parallel | {"ordinals": {"start": start}} | spec
        template = {"metadata": {"labels": {"app": "app", "version": version}}, "spec": pod}
        return workload(kind, "app", trial.namespace, template, **spec)

    strategy = (deployment_strategy, stateful_set_strategy, daemon_set_strategy)[seed % 3](random)
    first, second = (name_of(each) for each in trial.nodes[:2])
    dead, tainted = [first] * (random.random() < 0.3), [second] * (random.random() < 0.3)
    return Rollout(trial, random, written("v1"), written("v2", **strategy), dead, tainted)


def seen_real(kind: str, pod: Object) -> Seen:
    state = "terminating" if untidy.is_terminating(pod) else "ready" if is_ready(pod) else "unready"
    place = {"StatefulSet": name_of(pod), "DaemonSet": pod["spec"]["nodeName"]}.get(kind, "")
    return Seen(place, pod["metadata"]["labels"]["version"], state)


def seen_simulated(kind: str, pod: SimulatedPod) -> Seen:
    place = {"StatefulSet": pod.name, "DaemonSet": pod.only_node}.get(kind, "")
    return Seen(place, pod.record.labels["version"], pod.state.name.lower())


def observe(cluster, rollouts: list[Rollout]) -> None:
    api, kubelets = cluster.api, cluster.kubelets
    for each in rollouts:
        api.create(*each.trial.objects, each.before)
    pods = cluster.settle()
    dead = {name for each in rollouts for name in each.dead}
    untidy.kill(cluster, dead, pods)
    for name in (name for each in rollouts for name in each.tainted):
        api.patch(untidy.node_named(name), {"spec": {"taints": [TAINT]}})
    cluster.settle()
    untidy.evict_from_dead(cluster, dead, pods)
    running, started = by_trial(cluster.settle()), set()
    for each in rollouts:
        share = each.random.choice([1, 1, 0.6])
        own = running.get(each.trial.name, [])
        started |= {pod["metadata"]["uid"] for pod in own if each.random.random() < share}
    kubelets.keep_unready = lambda pod: pod["metadata"]["uid"] not in started
    kubelets.keep_terminating = lambda pod: True
    stored = by_trial(cluster.settle() + api.list("v1", "Node"))
    for each in rollouts:
        each.objects = stored[each.trial.name]
        api.replace(each.after)
    while rollouts:
        pods = by_trial(cluster.settle())
        rollouts = [r for r in rollouts if move(api, r, pods.get(r.trial.name, []), started)]


def move(api, rollout: Rollout, pods: list[Object], started: set[str]) -> bool:
    """Records the point of rest, and returns whether there was a move to make."""
    rollout.rests.append(rollout.compared(seen_real(rollout.kind, pod) for pod in pods))
    alive = [
        (seen_real(rollout.kind, pod), pod)
        for pod in pods
        if pod["spec"]["nodeName"] not in rollout.dead
    ]
    on_delete = rollout.after["spec"].get("updateStrategy") == {"type": "OnDelete"}
    choices = [s for s, _ in alive if s.state != "ready" or (on_delete and s.version == "v1")]
    if not choices:
        return False
    rollout.moves.append(chosen := rollout.random.choice(sorted(set(choices))))
    alike = [pod for seen, pod in alive if seen == chosen]
    if chosen.state == "terminating":
        for pod in alike:
            api.delete(pod)
    elif chosen.state == "unready":
        started.add(alike[0]["metadata"]["uid"])
    else:
        api.delete(alike[0], grace=30)
    return True


def simulated_rests(rollout: Rollout):
    report = report_of(rollout.objects)
    [written] = release_of(report, [rollout.after]).workloads
    start = Start(Baseline(Fork(report)), [written], ())
    [applied] = start.applied
    # `check` assumes that someone deletes the pods under OnDelete. Here the test does.
    applied.workload = replace(applied.workload, strategy=written.strategy)
    cluster = Cluster(start.fork)
    replay = Replay(Queue(cluster), start.quotas, start.templates)
    replay.kubelets.take_turn = lambda: False
    replay.add(controller := applied.controller(cluster))
    if rollout.kind == "DaemonSet":  # it may take the nodes in any order, so it gets the real one
        changed = (p for rest in rollout.rests for p in rest if p[1:] != ("v1", "ready"))
        controller._changed = {p.place: None for p in changed} | controller._changed
    for chosen in (*rollout.moves, None):
        replay.run()
        pods = [(seen_simulated(rollout.kind, pod), pod) for pod in controller.pods()]
        yield rollout.compared(seen for seen, _ in pods)
        alike = [pod for seen, pod in pods if seen == chosen and pod.node not in rollout.dead]
        for pod in alike if chosen and chosen.state == "terminating" else alike[:1]:
            verbs = {PodState.UNREADY: cluster.start, PodState.READY: cluster.delete}
            verbs.get(pod.state, cluster.remove)(pod)


def first_difference(rollout: Rollout) -> str | None:
    for step, (real, ours) in enumerate(zip(rollout.rests, simulated_rests(rollout), strict=True)):
        if real != ours:
            spec = {key: value for key, value in rollout.after["spec"].items() if key != "template"}
            moves = rollout.moves[:step]
            return f"{spec} after {moves}: only real {real - ours}, only simulated {ours - real}"
    return None


def test_the_controllers_take_the_same_steps_as_the_real_ones(running_cluster):
    rollouts = [random_rollout(seed) for seed in seeds(12, 360)]
    for first in range(0, len(rollouts), BATCH):
        running_cluster.wipe()
        observe(running_cluster, rollouts[first : first + BATCH])
    print(len(rollouts), "rollouts,", sum(len(each.rests) for each in rollouts), "points of rest")
    different = {each.trial.name: found for each in rollouts if (found := first_difference(each))}
    assert not different, "\n".join(map(str, different.items()))
