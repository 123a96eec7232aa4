"""The pods that must leave, and what is known of each before any is placed again."""

from collections.abc import Iterator
from functools import cached_property

from exporter.core.model.nodes import CORDON, is_dead
from exporter.core.model.owners import WATCHED_WORKLOADS
from exporter.core.model.placement import tolerated
from exporter.core.model.records import Kind, Pod, PodField
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.dead_nodes import tolerates_for_ever
from exporter.core.simulation.cluster.node_changes import is_evicted, stays_with_node
from exporter.core.simulation.cluster.node_lifecycle import never_evicted_from
from exporter.core.simulation.cluster.workloads import WorkloadName, restart_group, workload_name
from exporter.core.simulation.controllers.job_failures import job_failure
from exporter.core.simulation.scenarios.baseline import Baseline
from exporter.core.simulation.scenarios.disruptions.disruption import Disruption
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.owners import ordinal, owner_of, workload_of

UNTIL_FENCED = "until that Node is deleted, or tainted out-of-service"


class Departures:
    """Each mapping to text is by the pod's key, and gives the cause."""

    def __init__(self, baseline: Baseline, disruption: Disruption) -> None:
        self.baseline, self.disruption = baseline, disruption
        self._fork = fork = baseline.fork
        dead_already = (name for name in disruption.drained if is_dead(fork.node(name).node))
        self.dead = dict.fromkeys((*disruption.stopped, *dead_already))
        self.pods: dict[str, Pod] = {}
        self.unlisted: dict[str, Pod] = {}  # replaced already, or of an owner that is not known
        self.unmodelled: list[str] = fork.report.unread_causes(PodField.DETAILS)
        for name in disruption.nodes:
            fork.checkpoint()
            for key, pod in sorted(fork.node(name).pods.items()):
                self._add(key, pod)
        self.evicted = {key: pod for key, pod in self.pods.items() if pod.node not in self.dead}
        self.lost = {key: "it has no controller" for key, pod in self.pods.items() if not pod.owner}
        for key in () if disruption.force else self.lost.keys() & self.evicted.keys():
            self.lost[key] += ", so kubectl drain refuses the node without --force"
        self.with_others: dict[str, str] = {}  # on other nodes, and deleted by their controller
        self.jobs_in_doubt: list[str] = []
        self._fail_jobs()
        self._restart_groups()
        self.pods = dict(sorted(self.pods.items()))

    def _add(self, key: str, pod: Pod) -> None:
        if stays_with_node(pod) and (pod.node in self.dead or not is_evicted(pod)):
            return
        unknown = not pod.owner and (
            pod.invalid or PodField.DETAILS in self._fork.report.unread_fields
        )
        if unknown and pod.invalid:
            self.unmodelled.append(Unmodelled.UNREADABLE_POD)
        if unknown or (pod.terminating and not _is_of(pod, "StatefulSet")):
            self.unlisted[key] = pod
        else:
            self.pods[key] = pod

    def _fail_jobs(self) -> None:
        by_job: dict[WorkloadName | None, dict[str, Pod]] = {}
        for key, pod in self.pods.items():
            if _is_of(pod, "Job"):
                by_job.setdefault(workload_name(pod), {})[key] = pod
        for name, pods in by_job.items():
            assert name
            pod, times = next(iter(pods.values())), self.disruption.rounds + bool(self.dead)
            if (failure := job_failure(self._fork, pod, len(pods))) and failure.is_certain:
                others = self.baseline.workloads.pods[name] if failure.ends_other_pods else {}
                self._delete_too(others, failure.cause)
                self.lost |= dict.fromkeys(
                    (*pods, *others.keys() & self.pods.keys()), failure.cause
                )
            elif failure:
                self.jobs_in_doubt.append(failure.cause)
            elif times > 1 and job_failure(self._fork, pod, len(pods) * times):
                self.jobs_in_doubt.append(
                    f"the Job {name.namespace}/{name.name} fails if its pods are evicted too often"
                )

    def _restart_groups(self) -> None:
        groups = {restart_group(pod): key for key, pod in reversed(self.pods.items())}
        for group, key in groups.items():
            if group:
                others = self.baseline.workloads.groups.get(group, {})
                self._delete_too(others, f"its group restarts with {key.partition('/')[2]}")

    def _delete_too(self, pods: dict[str, Pod], cause: str) -> None:
        for key, pod in pods.items():
            if pod.node and key not in self.pods:
                self.pods[key], self.with_others[key] = pod, cause

    @cached_property
    def replaced(self) -> dict[str, Pod]:
        """Those for which another node is sought."""
        pods = self.pods.items()
        return {key: pod for key, pod in pods if key not in self.lost and not stays_with_node(pod)}

    @cached_property
    def stuck(self) -> dict[str, str]:
        """Those that are not made again while they are on a dead node."""
        on_dead = {key: pod for key, pod in self.replaced.items() if pod.node in self.dead}
        found = {
            key: f"{why} on {pod.node}, {UNTIL_FENCED}"
            for key, pod in on_dead.items()
            if (why := self._why_stuck(pod))
        }
        nodes = {restart_group(pod): pod.node for pod in on_dead.values()}
        for key, pod in self.replaced.items():
            if (group := restart_group(pod)) and group in nodes:
                found[key] = f"its group waits for a pod on {nodes[group]}, {UNTIL_FENCED}"
        return found

    def _why_stuck(self, pod: Pod) -> str:
        if pod.node in self._never_evicted_from and not pod.terminating:
            return "Kubernetes evicts nothing while most of a small zone is down, so it stays"
        if tolerates_for_ever(self._fork, pod):
            return "it tolerates an unreachable node for ever, and stays"
        if _is_of(pod, "StatefulSet"):
            return "its StatefulSet waits while it stays terminating"
        owner = owner_of(self._fork, pod) if _is_of(pod, "Job") else None
        if owner and owner.record.job and not owner.record.job.replaces_terminating:
            return "its Job waits while it stays terminating"
        return ""

    @cached_property
    def _never_evicted_from(self) -> set[str]:
        return never_evicted_from(self._fork, self.disruption.stopped)

    @cached_property
    def out_of_turn(self) -> dict[str, str]:
        """A StatefulSet makes a pod only once those of lower ordinals are Ready."""
        found = {}
        for key, pod in self.replaced.items():
            name = workload_name(pod) if _is_of(pod, "StatefulSet") else None
            if not name or name.kind != "StatefulSet":
                continue
            others = self.baseline.workloads.not_running.get(name, ())
            # In a roll, such a pod's own node may come later.
            staying = (each for each in others if self.disruption.rolled or each not in self.pods)
            first = min(sorted(staying), key=ordinal, default=key)
            if ordinal(first) < ordinal(key) and not self._is_parallel(pod):
                found[key] = f"its StatefulSet makes it only once {first} is Ready"
        return found

    def _is_parallel(self, pod: Pod) -> bool:
        owner = owner_of(self._fork, pod)
        workload = workload_of(self._fork, owner) if owner else None
        return workload is not None and workload.ordinals.parallel

    @cached_property
    def returning(self) -> dict[str, str]:
        found, may_return = {}, dict[PreparedPod, bool]()
        for key, pod in self.evicted.items():
            if stays_with_node(pod):
                found[key] = "kubectl evicts it, and its controller makes another on the same node"
            elif new := self.prepared.get(key):
                if new not in may_return:
                    may_return[new] = self.may_return(new.template)
                if may_return[new]:
                    found[key] = "it tolerates the cordon, and may land on a drained node"
        return found

    def may_return(self, template: PodTemplate) -> bool:
        placement = template.constraints.placement
        if not tolerated([CORDON], placement.tolerations):
            return False
        nodes = map(self._fork.node, (*self.disruption.drained, *self.disruption.rolled))
        return any(
            placement.selects(each.name, each.node.labels)
            and tolerated(each.node.taints, placement.tolerations)
            for each in nodes
        )

    @cached_property
    def templates(self) -> dict[str, PodTemplate]:
        """Of the replacements."""
        replacement = self.baseline.templates.replacement
        return {key: replacement(key, pod) for key, pod in self.replaced.items()}

    @cached_property
    def prepared(self) -> dict[str, PreparedPod]:
        prepared = self.baseline.templates.prepared
        return {key: prepared(template) for key, template in self.templates.items()}

    @cached_property
    def protected(self) -> dict[str, str]:
        live = {key: pod for key, pod in self.evicted.items() if not pod.terminating}
        return {k: f"it is marked {p.protected_by}" for k, p in live.items() if p.protected_by}

    def stop_all_of(self, name: WorkloadName) -> bool:
        """Whether it has pods that run, and each stops with its node or along with another."""
        workloads = self.baseline.workloads
        not_running = workloads.not_running.get(name, ())
        return workloads.running[name] > 0 and all(
            pod.node in self.dead or key in self.stuck or key in self.with_others
            for key, pod in workloads.pods[name].items()
            if key not in not_running
        )

    @property
    def are_in_doubt(self) -> bool:
        """Whether more than room and quota bears on the verdict."""
        doubts = self.unmodelled or self.jobs_in_doubt or self.with_others
        return bool(doubts) or any(self.unread_owners())

    def unread_owners(self) -> Iterator[str]:
        """Their templates may have changed, and a Job may fail."""
        fork = self._fork
        damaged = fork.report.invalid.keys() | fork.unread
        pods = self.replaced.values() if damaged.intersection(WATCHED_WORKLOADS.values()) else ()
        for name, pod in {workload_name(pod): pod for pod in pods}.items():
            kind: Kind | None = WATCHED_WORKLOADS.get(name.kind) if name else None
            if kind and kind in fork.unread:
                yield Unmodelled.UNREAD_KIND.of(kind)
            elif (owner := owner_of(fork, pod)) and owner.record.invalid:
                yield Unmodelled.DAMAGED.of(f"{owner.kind} {owner.key}")


def _is_of(pod: Pod, kind: str) -> bool:
    return pod.owner is not None and pod.owner.kind == kind
