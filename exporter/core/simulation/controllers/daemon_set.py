"""DaemonSet: one pod on each node that its template selects and tolerates."""

from collections.abc import Iterator, Sequence
from itertools import islice

from exporter.core.model.constraints import Owner
from exporter.core.model.nodes import is_dead
from exporter.core.model.placement import tolerated
from exporter.core.model.workloads import PodTemplate, RollingUpdate, Workload
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.controllers.controller import Controller, Step
from exporter.core.simulation.scheduler.filters.node_affinity import named_nodes


class DaemonSet(Controller):
    deletes_in_order = True

    def __init__(self, workload: Workload, template: PodTemplate, fork: Fork) -> None:
        super().__init__(workload, Owner("DaemonSet", workload.name))
        self._template, self._fork = template, fork
        self._on: dict[str, list[SimulatedPod]] = {}
        self._unsettled: dict[str, None] = {}  # all nodes but those with one ready pod
        self._to_update: dict[str, SimulatedPod] = {}  # the others, where that pod is old
        self.nodes_changed()

    def nodes_changed(self) -> bool:
        placement, nodes = self._template.constraints.placement, self._fork.nodes()

        def should_run(each: SimulatedNode) -> bool | None:
            selected = placement.selects(each.name, each.node.labels)
            return (selected and tolerated(each.node.taints, placement.tolerations)) or None

        found = self._fork.per_node(("daemon nodes", repr(placement)), should_run)
        self._wanted = dict.fromkeys(sorted(found.by_node))
        self._dead = {name for name, each in nodes.items() if is_dead(each.node)}
        self._unsettled |= self._wanted
        return True

    def adopt(self, pod: SimulatedPod) -> None:
        pod.outdated |= pod.node in self._dead  # so that it is never waited for
        named = named_nodes(pod.record.constraints.placement) or {""}
        pod.only_node = pod.node or min(named)
        super().adopt(pod)

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        super().pod_changed(pod, before)
        pods = self._on.setdefault(pod.only_node, [])
        if before is PodState.NEW:
            pods.append(pod)
        elif pod.state is PodState.GONE:
            pods.remove(pod)
        self._unsettled[pod.only_node] = None

    def sync(self) -> Sequence[Step]:
        update = self.workload.strategy
        rolls = isinstance(update, RollingUpdate)
        surge = unavailable = 0
        if isinstance(update, RollingUpdate):
            surge = update.max_surge.of(len(self._wanted), up=True)
            unavailable = update.max_unavailable.of(len(self._wanted), up=True) or 1
        create, delete, under_way = [], [], 0
        for name in list(self._unsettled):
            self._to_update.pop(name, None)
            pods = self._on.get(name, [])
            old = next((pod for pod in pods if pod.is_live and pod.outdated), None)
            new = next((pod for pod in pods if pod.is_live and not pod.outdated), None)
            wanted = name in self._wanted
            if name in self._dead:  # no pod there is ever available
                under_way += bool(wanted and old) if surge else bool(wanted or pods)
            elif not wanted:
                delete += [old] if old else []
                del self._unsettled[name]
            elif len(pods) == 1 and pods[0].state is PodState.READY:
                del self._unsettled[name]
                if old and rolls:
                    self._to_update[name] = old
            elif not surge:
                under_way += 1
                create += [] if pods else [name]
                delete += [old] if old and rolls else []
            elif old and new:
                replaced = old.state is not PodState.READY or new.state is PodState.READY
                delete += [old] if replaced else []
                under_way += not replaced
            elif not new and (old or not pods):
                create.append(name)
        for name in list(islice(self._to_update, max(0, (surge or unavailable) - under_way))):
            if surge:
                create.append(name)
            else:
                delete.append(self._to_update[name])
        return [Step(map(self._made, create), delete)]

    def _made(self, node: str) -> SimulatedPod:
        pod = self._pod(self._template)
        pod.only_node = node
        return pod

    def missing(self) -> Iterator[SimulatedPod]:
        rolls = isinstance(self.workload.strategy, RollingUpdate)
        for name in self._wanted:
            kept = (p for p in self._on.get(name, ()) if p.is_live and not (p.outdated and rolls))
            if name not in self._dead and not any(kept):
                yield self._made(name)

    def waits_for(self) -> str:
        update = self.workload.strategy
        if not (isinstance(update, RollingUpdate) and self.old.ready):
            return ""
        field = "maxSurge" if update.max_surge.number else "maxUnavailable"
        if self.refusal or self.new.pending:
            cause = self.refusal or "has no room, or needs a port or a disk that the old one holds"
            return f"a new pod that cannot run uses up {field}: {cause}"
        dead = min(self._dead.intersection(self._unsettled), default="")
        return f"the dead node {dead} uses up {field}: delete that Node, or raise {field}"
