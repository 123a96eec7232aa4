"""DaemonSet: one pod on each node that its template selects and tolerates."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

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
        self._changed: dict[str, None] = {}
        # Nodes, by what they need. Only those that have changed are looked at again.
        self._empty: dict[str, None] = {}
        self._unavailable: dict[str, None] = {}  # with no available pod, or with two pods
        self._surging: dict[str, None] = {}
        self._old_unavailable: dict[str, SimulatedPod] = {}
        self._old_available: dict[str, SimulatedPod] = {}
        self._unwanted: dict[str, SimulatedPod] = {}  # available, and would not be made again
        self._skips_dead_nodes = False
        self.nodes_changed()

    def nodes_changed(self) -> None:
        # The controller goes by the template as written, whatever admission then adds to a pod.
        written = self.workload.pod_sets[0].template
        placement, nodes = written.constraints.placement, self._fork.nodes()

        def should_run(each: SimulatedNode) -> bool | None:
            """False where a pod may stay, though none is made. None where it may not."""
            evicting = (taint for taint in each.node.taints if taint.effect == "NoExecute")
            selected = placement.selects(each.name, each.node.labels)
            if not (selected and tolerated(evicting, placement.tolerations)):
                return None
            return tolerated(each.node.taints, placement.tolerations)

        found = self._fork.per_node(("daemon nodes", repr(placement)), should_run).by_node
        self._allowed = set(found)
        self._dead = {name for name, each in nodes.items() if is_dead(each.node)}
        wanted = (name for name in found if found[name])
        self._wanted = dict.fromkeys(sorted(wanted, key=lambda n: (n not in self._dead, n)))
        self._changed |= self._wanted | dict.fromkeys(self._on)

    def choose_favourably(self) -> bool:
        """It takes nodes in any order, and a pod that is of no use holds quota like any other."""
        unwanted = dict.fromkeys(name for name in self._on if name not in self._wanted)
        self._changed, self._skips_dead_nodes = unwanted | self._changed, True
        return bool(unwanted) or not self._dead.isdisjoint(self._wanted)

    def adopt(self, pod: SimulatedPod) -> None:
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
        self._changed[pod.only_node] = None

    def sync(self) -> Sequence[Step]:
        update, surge, unavailable = self.workload.strategy, 0, 0
        if isinstance(update, RollingUpdate):
            surge = update.max_surge.of(len(self._wanted), up=True)
            unavailable = update.max_unavailable.of(len(self._wanted), up=True) or 1
        changed, self._changed = self._changed, {}
        excess = [pod for name in changed for pod in self._excess(name, surges=bool(surge))]
        for name in changed:
            self._classify(name, surges=bool(surge))
        # Nothing is updated in a sync that was refused a pod.
        if self._empty or excess or not isinstance(update, RollingUpdate):
            return [Step(map(self._made, self._empty), excess)]
        return [self._surge(surge) if surge else self._replace(unavailable)]

    def _excess(self, name: str, *, surges: bool) -> list[SimulatedPod]:
        live = self._live_on(name)
        if name not in self._allowed:
            return live
        old, new = (next((p for p in live if p.outdated is each), None) for each in (True, False))
        if not (surges and old and new):
            return live[1:]
        replaced = self._is_available(new) or not self._is_available(old)
        return [pod for pod in live if pod is not new and (replaced or pod is not old)]

    def _classify(self, name: str, *, surges: bool) -> None:
        for nodes in self._empty, self._unavailable, self._surging:
            nodes.pop(name, None)
        for pods in self._old_unavailable, self._old_available, self._unwanted:
            pods.pop(name, None)
        live, wanted = self._live_on(name), name in self._wanted
        if len(live) == 1 and self._is_available(live[0]):
            if live[0].outdated:
                self._old_available[name] = live[0]
            if not wanted:
                self._unwanted[name] = live[0]
        elif wanted or self._on.get(name):
            self._unavailable[name] = None
            if len(live) > 1:
                self._surging[name] = None
            elif live and live[0].outdated:
                self._old_unavailable[name] = live[0]
            elif self._gets_a_pod(name) and not (live if surges else self._on.get(name)):
                self._empty[name] = None

    def _replace(self, max_unavailable: int) -> Step:
        allowed = max(0, max_unavailable - len(self._unavailable))
        available = islice(self._old_available.values(), allowed)
        return Step(delete=[*self._old_unavailable.values(), *available])

    def _surge(self, max_surge: int) -> Step:
        """An old pod that is not available is replaced at once, and uses up nothing."""
        broken = self._old_unavailable
        allowed = max(0, max_surge - len(self._surging))
        next_nodes = islice(filter(self._gets_a_pod, self._old_available), allowed)
        create = map(self._made, chain(filter(self._gets_a_pod, broken), next_nodes))
        delete = [pod for name, pod in broken.items() if not self._gets_a_pod(name)]
        if old := [pod for pod in self._unwanted.values() if pod.outdated]:
            lacking = (self._unavailable.keys() & self._wanted).difference(self._surging)
            delete += old[: max(0, len(self._unwanted) - len(lacking))]
        return Step(create, delete)

    def _live_on(self, node: str) -> list[SimulatedPod]:
        return [pod for pod in self._on.get(node, ()) if pod.is_live]

    def _is_available(self, pod: SimulatedPod) -> bool:
        return pod.state is PodState.READY and pod.only_node not in self._dead

    def _gets_a_pod(self, node: str) -> bool:
        return node in self._wanted and not (self._skips_dead_nodes and node in self._dead)

    def _is_needed(self, pod: SimulatedPod) -> bool:
        return pod.only_node in self._wanted and pod.only_node not in self._dead

    def _made(self, node: str) -> SimulatedPod:
        pod = self._pod(self._template)
        pod.only_node = node
        return pod

    def missing(self) -> Iterator[SimulatedPod]:
        rolls = isinstance(self.workload.strategy, RollingUpdate)
        for name in self._wanted:
            kept = (pod for pod in self._live_on(name) if not (pod.outdated and rolls))
            if name not in self._dead and not any(kept):
                yield self._made(name)

    def waits_for(self) -> str:
        update = self.workload.strategy
        if not (isinstance(update, RollingUpdate) and self.old.ready):
            return ""
        limit = "maxSurge" if update.max_surge.number else "maxUnavailable"
        dead = min(self._dead.intersection(self._unavailable), default="")
        if self.refusal or any(map(self._is_needed, self.new.pending)) or not dead:
            cause = self.refusal or (
                "it has no room, or needs a port that the old one holds."
                " Make room, or let old pods go first"
            )
            return f"a new pod that cannot run uses up {limit}: {cause}"
        return f"the dead node {dead} uses up {limit}: delete that Node, or raise {limit}"
