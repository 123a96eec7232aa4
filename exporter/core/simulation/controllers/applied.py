"""A workload of a release, the pods that it has already, and the controller that gets them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import islice

from exporter.core.model.constraints import AffinityTerm, Owner
from exporter.core.model.nodes import is_dead
from exporter.core.model.records import Kind, Pod
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import (
    POD_NAME,
    Change,
    PodTemplate,
    Portion,
    RollingUpdate,
    Update,
    Workload,
    new_revision,
)
from exporter.core.simulation.cluster.dead_nodes import tolerates_for_ever
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import PodMatcher, labels_match
from exporter.core.simulation.cluster.state import Cluster
from exporter.core.simulation.controllers.controller import Controller
from exporter.core.simulation.controllers.daemon_set import DaemonSet
from exporter.core.simulation.controllers.deployment import Deployment
from exporter.core.simulation.controllers.job import Job
from exporter.core.simulation.controllers.replica_set import ReplicaSet
from exporter.core.simulation.controllers.revisions import at_revision
from exporter.core.simulation.controllers.stateful_set import StatefulSet
from exporter.core.simulation.scheduler.owners import ordinal
from exporter.core.simulation.scheduler.templates import admitted, as_it_is, replacement

_OWNS_THROUGH = {"Deployment": "ReplicaSet", "Rollout": "ReplicaSet", "RayService": "RayCluster"}
_OWNS_DIRECTLY = ("StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController")


class Applied:
    def __init__(self, fork: Fork, workload: Workload) -> None:
        fork.checkpoint()
        self.given = workload
        self.running = running_pods(fork, workload)
        self.pods = self.running  # without those that have gone, once it is settled
        self.templates = [admitted(fork, each) for each in workload.pod_sets]
        self.assumes: list[str] = []
        self._claims = fork.records(Kind.VOLUME_CLAIMS)
        self._by_ordinal: dict[tuple[int, int], PodTemplate] = {}
        self._scaled_down: set[str] = set()
        self._is_daemon = any(each.daemon for each in self.templates)
        live = {key: pod for key, pod in self.pods.items() if not pod.terminating}
        self._keeps_pods = workload.strategy is Update.PAUSED or (
            workload.strategy is Update.ON_DELETE
            and workload.kind not in ("StatefulSet", "DaemonSet")
        )
        old = [key for key, pod in live.items() if not self._is_current(pod)]
        kept = (pod for pod in live.values() if labels_match(workload.current_pods, pod.labels))
        if sibling := next(kept, None):
            workload = self._at_revision_of(sibling, workload)
        newest = max(old or live, key=lambda key: (live[key].created or 0, key), default=None)
        running = replacement(newest, live[newest]) if newest else None
        scales_first = old and _OWNS_THROUGH.get(workload.kind) == "ReplicaSet"
        self._old_template = running if scales_first else None
        earlier = [key for key, pod in self.pods.items() if not self._is_current(pod)]
        lowest = min(earlier, key=ordinal, default=None) if workload.ordinals.partition else None
        self._below_partition = self._like(lowest) if lowest else None
        if workload.strategy is Update.PAUSED:  # it only scales the template that runs
            workload = workload if running else replace(workload, replicas=0)
            self.templates = [running] if running else self.templates
        elif workload.strategy is Update.ON_DELETE and old:
            nodes = (fork.node(pod.node) for pod in self.pods.values() if fork.has_node(pod.node))
            skipped = sum(is_dead(each.node) for each in nodes)
            workload = replace(workload, strategy=RollingUpdate(Portion(1 + skipped), Portion(0)))
            self.assumes.append(f"someone deletes the pods of {workload.title}, one at a time")
        stays = len(old) < len(live) or (live and workload.ordinals.partition)
        if stays and workload.topologies:
            workload = workload.marked(Unmodelled.SECOND_TOPOLOGY)
        self.workload = workload

    def _like(self, key: str) -> PodTemplate:
        """A StatefulSet's template at the revision of this pod. Its claims cannot have changed."""
        old, new = replacement(key, self.pods[key]), self.templates[0]
        own = self.given.pod_sets[0].replica_labels
        labels = {name: value for name, value in old.labels.items() if name not in own}
        like = replace(new, requests=old.requests, labels=labels, priority=old.priority)
        return replace(like, constraints=old.constraints).marked(new.constraints.unmodelled)

    def _at_revision_of(self, pod: Pod, workload: Workload) -> Workload:
        """A rule with matchLabelKeys then counts the pods that run."""
        revised = partial(at_revision, stand_in=new_revision(workload.name), labels=pod.labels)
        self.templates = list(map(revised, self.templates))
        pod_sets = (replace(each, template=revised(each.template)) for each in workload.pod_sets)
        return replace(workload, pod_sets=tuple(pod_sets))

    def _is_current(self, pod: Pod) -> bool:
        return self._keeps_pods or labels_match(self.given.current_pods, pod.labels)

    def settle(self, cluster: Cluster) -> dict[str, Pod]:
        """Ends the pods that go whatever is applied, and returns those that quotas stop counting.

        A pending pod of the present template goes too, to be made and judged like the rest.
        """
        ended, staying = {}, {}
        for key, record in self.pods.items():
            pod = cluster.pod(key, record)
            if record.node and not cluster.fork.has_pod(key, record.node):
                continue  # it was evicted
            if cluster.is_dead(record.node):
                if not (self._is_daemon or tolerates_for_ever(cluster.fork, record)):
                    cluster.delete(pod)  # as it will be, once its toleration has run out
                    ended[key] = record
            elif record.terminating:
                cluster.remove(pod)
                ended[key] = record
                continue
            staying[key] = pod.record
        self.pods = dict(sorted(staying.items(), key=lambda each: (each[1].created or 0, each[0])))
        self._scaled_down = self._beyond(self.workload.dips_to)
        ended |= self._take_out_pending(cluster)
        workload = self.workload
        live = sum(not pod.terminating for pod in self.pods.values()) - len(self._scaled_down)
        complete = 0 < workload.replicas * workload.pods_per_replica <= live and not self._is_daemon
        if complete and workload.change is Change.UNCHANGED:
            self.workload = workload.without_marks_of_new_pods()
        return ended

    def _beyond(self, replicas: int | None) -> set[str]:
        """The pods that a scale-down to so many deletes."""
        if replicas is None:
            return set()
        workload, pods = self.workload, self.pods
        live = [key for key, pod in pods.items() if not pod.terminating]
        if workload.kind == "StatefulSet":
            first = workload.ordinals.start + max(replicas, workload.ordinals.partition)
            return {key for key in live if ordinal(key) >= first}
        live.sort(key=lambda key: (not pods[key].node, not pods[key].ready))
        return set(live[replicas * workload.pods_per_replica :])

    def _take_out_pending(self, cluster: Cluster) -> dict[str, Pod]:
        """Where its controller needs no other pod, admission has no say in these any more."""
        pending = {
            key: pod for key, pod in self.pods.items() if not pod.node and self._is_current(pod)
        }
        if not pending:
            return {}
        has_all = not any(self.controller(Cluster(cluster.fork)).missing())
        for key, record in pending.items():
            cluster.remove(cluster.pod(key, record))
            del self.pods[key]
        self._scaled_down -= pending.keys()
        if not has_all:
            return pending
        self.templates = [replace(t, rejection="", is_admitted=True) for t in self.templates]
        if len(self.templates) == 1:
            requests = as_it_is(next(iter(pending.values()))).requests
            self.templates = [replace(self.templates[0], requests=requests)]
        self._by_ordinal.clear()
        needed = sum(1 for _ in self.controller(Cluster(cluster.fork)).missing())
        return dict(islice(pending.items(), needed, None))

    def outdated(self) -> dict[str, Pod]:
        return {
            key: pod
            for key, pod in self.running.items()
            if not self._is_current(pod) or key in self._scaled_down
        }

    def controller(self, cluster: Cluster) -> Controller:
        controller = self._empty_controller(cluster.fork)
        for key, record in self.pods.items():
            pod = cluster.pod(key, record)
            pod.outdated = not self._is_current(record) or key in self._scaled_down
            pod.template = None if record.node else as_it_is(record)
            controller.adopt(pod)
            if key in self._scaled_down:
                controller.scaled_down.append(pod)
        controller.fill_groups()
        return controller

    def _empty_controller(self, fork: Fork) -> Controller:
        workload = self.workload
        through = _OWNS_THROUGH.get(workload.kind)
        owner = Owner(through or workload.kind, workload.name + "-new" * bool(through))
        if self._is_daemon:
            return DaemonSet(workload, self.templates[0], fork)
        if workload.kind == "StatefulSet":
            return StatefulSet(workload, self._template_of)
        if workload.strategy is None:
            return Job(workload, owner, self._template_of)
        if self._keeps_pods:
            return ReplicaSet(workload, owner, self._template_of)
        return Deployment(workload, owner, self._template_of, self._old_template)

    def _template_of(self, slot: int, index: int) -> PodTemplate:
        """Of that pod of a pod set. It differs if a rule names it, or if its claims exist already.

        A StatefulSet's claims outlive its pods, and hold each ordinal to its old volumes.
        """
        template, workload = self.templates[slot], self.workload
        pod_set = workload.pod_sets[slot]
        if self._below_partition and index < workload.ordinals.partition:
            template = self._below_partition
        # The proofs need every group of pods that share a domain to be alike.
        in_groups = workload.topologies and not workload.within and workload.replicas > 1
        if in_groups or not (pod_set.claim_names or workload.named_ordinals):
            return template
        if (known := self._by_ordinal.get((slot, index))) is not None:
            return known
        replica, member = divmod(index, pod_set.count)
        number = workload.ordinals.start + replica
        existing = {
            position: name
            for position, name in enumerate(pod_set.claims_of(workload.name, number, member + 1))
            if f"{template.namespace}/{name}" in self._claims
        }
        if existing:
            new = (each for n, each in enumerate(template.new_volumes) if n not in existing)
            claims = (*template.volume_claims, *existing.values())
            template = replace(template, volume_claims=claims, new_volumes=tuple(new))
        if number in workload.named_ordinals:
            name = f"{workload.name}-{number}"
            template = replace(template, labels={**template.labels, POD_NAME: name})
        self._by_ordinal[slot, index] = template
        return template


def running_pods(fork: Fork, workload: Workload) -> dict[str, Pod]:
    """Bound or pending."""
    pending: Mapping[str, Pod] = fork.report.pending_pods
    if workload.kind == "Pod":
        key = f"{workload.namespace}/{workload.name}"
        everywhere = (pending, *(node.pods for node in fork.nodes().values()))
        return next(({key: pods[key]} for pods in everywhere if key in pods), {})
    if not workload.selector:
        return {}
    matcher = PodMatcher(fork, workload.namespace, (AffinityTerm(workload.selector, ""),))
    pods = list(matcher.pods())
    pods += ((key, pod) for key, pod in pending.items() if matcher.selects(pod))
    # A controller leaves alone the pods of another kind that its selector happens to match.
    return {key: pod for key, pod in pods if _may_own(workload, pod)}


def _may_own(workload: Workload, pod: Pod) -> bool:
    if pod.owner is None:
        return False
    if between := _OWNS_THROUGH.get(workload.kind):
        return pod.owner.kind == between and pod.owner.name.rpartition("-")[0] == workload.name
    own = (pod.owner.kind, pod.owner.name) == (workload.kind, workload.name)
    return own or workload.kind not in _OWNS_DIRECTLY
