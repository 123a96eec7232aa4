"""Does to many trials at once what each scenario says, and notes what happens to the pods."""

import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import count

from tests.cluster.proofs.disruptions.clusters import SOON_EVICTED, UNREACHABLE, Scenario
from tests.cluster.proofs.trials import HOST, ZONE, by_trial, merged, name_of, of_kind
from tests.support.api import ApiError
from tests.support.objects import Object
from tests.support.running_cluster import RunningCluster

CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
_DUMPED = {
    "v1": ("Node", "Pod", "PersistentVolume", "PersistentVolumeClaim", "ResourceQuota"),
    "apps/v1": ("Deployment", "StatefulSet", "DaemonSet"),
    "batch/v1": ("Job",),
    "policy/v1": ("PodDisruptionBudget",),
    "scheduling.k8s.io/v1": ("PriorityClass",),
}


def uid(pod: Object) -> str:
    return pod["metadata"]["uid"]


def app(pod: Object) -> str:
    return pod["metadata"]["labels"]["app"]


def node_of(pod: Object) -> str:
    return pod["spec"].get("nodeName", "")


def is_live(pod: Object) -> bool:
    return "deletionTimestamp" not in pod["metadata"] and pod["status"]["phase"] != "Failed"


@dataclass
class Observed:
    """Counters are by the pods' label `app`."""

    scenario: Scenario
    before: list[Object]
    evictions: dict[str, int]  # the status of each pod's dry run
    pods: list[Object]  # as they are now
    kubectl_refused: bool = False  # for a pod without a controller
    blocked: Counter = field(default_factory=Counter)
    waited: Counter = field(default_factory=Counter)  # for fencing, or for a replaced node
    returned: Counter = field(default_factory=Counter)
    failed_job: bool = False
    pending: Counter = field(default_factory=Counter)  # in the end, as is the next
    missing: Counter = field(default_factory=Counter)
    pending_with_more_nodes: Counter = field(default_factory=Counter)

    def on(self, nodes: Sequence[str], pods: Sequence[Object] | None = None) -> list[Object]:
        """Those that a drain would evict."""
        found = self.pods if pods is None else pods
        return [p for p in found if node_of(p) in nodes and is_live(p) and app(p) != "agent"]

    def new(self) -> list[Object]:
        old = set(map(uid, of_kind(self.before, "Pod")))
        return [p for p in self.pods if uid(p) not in old and is_live(p) and app(p) != "agent"]

    def now_pending(self) -> Counter:
        return Counter(app(pod) for pod in self.new() if not node_of(pod))

    def now_missing(self) -> Counter:
        """Pods that have no successor. One that is left on a dead node needs one too."""
        dead = self.scenario.nodes if self.scenario.kind == "outage" else ()
        had = (p for p in of_kind(self.before, "Pod") if is_live(p) and app(p) != "agent")
        has = (p for p in self.pods if is_live(p) and node_of(p) not in dead)
        return Counter(map(app, had)) - Counter(map(app, has))


class Observer:
    def __init__(self, cluster: RunningCluster, scenarios: Sequence[Scenario]) -> None:
        self._cluster, self._api, self._numbers = cluster, cluster.api, count()
        self._set_up(scenarios)
        kinds = ((version, kind) for version, kinds in _DUMPED.items() for kind in kinds)
        stored = by_trial(item for kind in kinds for item in self._api.list(*kind))
        self.observed = []
        for each in scenarios:
            pods = of_kind(objects := stored[each.trial.name], "Pod")
            evictions = {name_of(pod): self._eviction_status(pod) for pod in pods}
            self.observed.append(Observed(each, objects, evictions, pods))
        cluster.kubelets.keep_terminating = lambda pod: False

    def _set_up(self, scenarios: Sequence[Scenario]) -> None:
        cluster, api = self._cluster, self._api
        api.create(*(item for each in scenarios for item in each.trial.objects))
        pods = by_trial(cluster.settle())
        unready, starting, ending = set(), set(), set()
        cluster.kubelets.keep_unready = lambda pod: uid(pod) in unready
        cluster.kubelets.keep_pending = lambda pod: uid(pod) in starting
        cluster.kubelets.keep_terminating = lambda pod: uid(pod) in ending
        for each in scenarios:
            for item in each.later:
                if item["kind"] == "Node":
                    self._cordon(item)
                else:
                    api.create(item)
            for pod in filter(node_of, pods[each.trial.name]):
                chance = each.rng.random()
                if chance < 0.05:
                    unready.add(uid(pod))
                elif chance < 0.07:
                    starting.add(uid(pod))
                    api.set_status(pod, {"phase": "Pending", "conditions": [_NOT_READY]})
                elif chance < 0.09 and _owner(pod) == "ReplicaSet":
                    ending.add(uid(pod))
                    api.delete(pod, grace=600)
        cluster.settle()

    def _eviction_status(self, pod: Object) -> int:
        try:
            self._api.evict(pod, dry_run=True)
        except ApiError as error:
            return error.status
        return 201

    def _settle(self, until=lambda: True) -> None:
        def look() -> bool:
            pods = by_trial(self._cluster.pods())
            for each in self.observed:
                each.pods = pods.get(each.scenario.trial.name, [])
            if not (done := until()):
                time.sleep(1)
            return done

        self._cluster.settle(look)

    def _cordon(self, node: Object) -> None:
        self._api.patch(node, {"spec": {"unschedulable": True, "taints": [CORDON]}})

    def _nodes(self, each: Observed, names: Sequence[str]) -> list[Object]:
        return [node for node in each.scenario.trial.nodes if name_of(node) in names]

    def _add_like(self, node: Object, cpu: str = "") -> None:
        name = f"{name_of(node)}-new{next(self._numbers)}"
        size = {"cpu": cpu, "nvidia.com/gpu": "64"} if cpu else {}
        own = {"metadata": {"name": name, "labels": {HOST: name}}, "status": {"allocatable": size}}
        self._api.create(merged(node, own))

    def _remove(self, each: Observed, names: Sequence[str]) -> None:
        for node in self._nodes(each, names):
            self._api.delete(node)
        for pod in each.pods:
            if node_of(pod) in names:  # as the pod garbage collector would
                with suppress(ApiError):  # its controller may be quicker
                    self._api.set_status(pod, {"phase": "Failed"})
                    self._api.delete(pod, uid=uid(pod))

    def drain(self, nodes: dict[str, Sequence[str]]) -> None:
        """By trial. It ends once the API server refuses each pod that is left."""
        targets = [(each, nodes.get(each.scenario.trial.name, ())) for each in self.observed]
        asked = {uid(pod) for each, names in targets for pod in each.on(names)}
        for each, names in targets:
            for node in self._nodes(each, names):
                self._cordon(node)

        def left(each: Observed, names: Sequence[str]) -> list[Object]:
            return [pod for pod in each.on(names) if uid(pod) in asked]

        def stands_still() -> bool:
            revision = self._api.revision()
            pods = (pod for target in targets for pod in left(*target))
            refused = all(self._eviction_status(pod) != 201 for pod in pods)
            return refused and self._jobs_have_acted() and self._api.revision() == revision

        with ExitStack() as stack:
            for each, names in targets:
                for name in names:
                    self._start_kubectl(stack, each, name)
            self._settle(stands_still)
        self._settle(stands_still)
        for each, names in targets:
            each.blocked += Counter(map(app, left(each, names)))
            each.returned += Counter(app(p) for p in each.on(names) if uid(p) not in asked)

    def _start_kubectl(self, stack: ExitStack, each: Observed, node: str) -> None:
        drain = "drain", node, "--ignore-daemonsets", "--delete-emptydir-data"
        if any(not _owner(pod) for pod in each.on([node])):
            if not each.scenario.force:
                done = self._cluster.kubectl(*drain, "--timeout=1s")
                each.kubectl_refused |= "declare no controller" in done.stderr
            drain += ("--force",)
        command = self._cluster.plane.kubectl_command(*drain)
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        stack.enter_context(process)
        stack.callback(process.kill)

    def _jobs_have_acted(self) -> bool:
        """A Job waits 10 s before it replaces a pod."""
        jobs = by_trial(self._api.list("batch/v1", "Job"))
        for each in self.observed:
            for job in jobs.get(each.scenario.trial.name, ()):
                ends = {one["type"] for one in job["status"].get("conditions", ())}
                each.failed_job = "FailureTarget" in ends
                refused = any(one["kind"] == "ResourceQuota" for one in each.before)
                has_pod = any(app(pod) == "job" and is_live(pod) for pod in each.pods)
                if not (each.failed_job or has_pod or refused):
                    return False
        return True

    def without(self) -> None:
        self.drain({each.scenario.trial.name: each.scenario.nodes for each in self.observed})

    def outage(self) -> None:
        """The test does the node controller's part."""
        taints = [UNREACHABLE, UNREACHABLE | {"effect": "NoSchedule"}]
        for each in self.observed:
            self._cluster.kubelets.dead |= set(each.scenario.nodes)
            for node in self._nodes(each, each.scenario.nodes):
                self._api.patch(node, {"spec": {"taints": taints[1:]}})
        self._settle()
        for each in self.observed:
            for node in self._nodes(each, each.scenario.nodes):
                self._api.patch(node, {"spec": {"taints": taints}})

        def left_on_dead_nodes() -> Iterator[Object]:
            return (pod for each in self.observed for pod in each.on(each.scenario.nodes))

        def are_deleted() -> bool:
            due = any(SOON_EVICTED in pod["spec"]["tolerations"] for pod in left_on_dead_nodes())
            return not due and self._jobs_have_acted()

        self._settle(are_deleted)
        past_their_grace = time.monotonic() + 2  # only then does a quota stop counting them
        self._settle(lambda: time.monotonic() > past_their_grace)
        self._settle()
        for each in self.observed:
            each.waited = each.now_pending() + each.now_missing()
            self._remove(each, each.scenario.nodes)
        self._settle(self._jobs_have_acted)

    def roll(self) -> None:
        """In a shuffled order. Pods that are blocked go with their node."""
        orders = {}
        for each in self.observed:
            scenario = each.scenario
            zones = {n["metadata"]["labels"][ZONE]: n for n in scenario.trial.nodes[:3][::-1]}
            firsts = sorted(zones.values(), key=name_of)
            for number in range(scenario.surge):
                self._add_like(firsts[number % len(firsts)])
            orders[scenario.trial.name] = scenario.rng.sample(scenario.nodes, 3)
        self._settle()
        for turn in range(3):
            nodes = {}
            for each in self.observed:
                name, size = each.scenario.trial.name, each.scenario.unavailable
                nodes[name] = orders[name][turn * size :][:size]
            self.drain(nodes)
            for each in self.observed:
                names = nodes[each.scenario.trial.name]
                each.waited |= each.now_pending() if names else Counter()
                self._remove(each, names)
                for node in self._nodes(each, names):
                    self._add_like(node)
            self._settle(self._jobs_have_acted)

    def finish(self) -> list[Observed]:
        """Then large nodes are added beside the others, to tell a tie from a lack of room."""
        for each in self.observed:
            each.pending, each.missing = each.now_pending(), each.now_missing()
            stay = each.scenario.kind == "roll"
            for node in each.scenario.trial.nodes if each.pending else ():
                for _ in range(2 if stay or name_of(node) not in each.scenario.nodes else 0):
                    self._add_like(node, cpu="32")
        self._settle()
        for each in self.observed:
            each.pending_with_more_nodes = each.now_pending()
        return self.observed


_NOT_READY = {"type": "Ready", "status": "False"}


def _owner(pod: Object) -> str:
    return next((each["kind"] for each in pod["metadata"].get("ownerReferences", ())), "")
