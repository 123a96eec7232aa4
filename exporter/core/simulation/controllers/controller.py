"""What every controller is. It has no plan: it looks at its pods, and takes one step."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from exporter.core.model.constraints import Owner
from exporter.core.model.placement import PodSelector
from exporter.core.model.records import Pod
from exporter.core.model.workloads import PodTemplate, Workload
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod, TopologyGroup, record_of

TemplateOf = Callable[[int, int], PodTemplate]  # by pod set, and the pod's number in it

_KEPT = (PodState.PENDING, PodState.UNREADY, PodState.READY, PodState.TERMINATING)


class Step(NamedTuple):
    create: Iterable[SimulatedPod] = ()  # read only as far as admission accepts them
    delete: Sequence[SimulatedPod] = ()


class Revision:
    """The pods of one template, by state."""

    def __init__(self) -> None:
        self._by_state: dict[PodState, dict[SimulatedPod, None]] = {each: {} for each in _KEPT}
        self.pending, self.unready, self.ready, self.terminating = self._by_state.values()

    def move(self, pod: SimulatedPod, before: PodState) -> None:
        if before in self._by_state:
            del self._by_state[before][pod]
        if pod.state in self._by_state:
            self._by_state[pod.state][pod] = None

    @property
    def replicas(self) -> int:
        return len(self.pending) + len(self.unready) + len(self.ready)

    def live(self) -> Iterator[SimulatedPod]:
        """In the order in which a scale-down deletes them."""
        return chain(reversed(self.pending), reversed(self.unready), reversed(self.ready))


class Controller:
    # Whether it is known which pods it deletes first. A ReplicaSet goes by age, and by chance.
    deletes_in_order = False

    def __init__(self, workload: Workload, owner: Owner) -> None:
        self.workload = workload
        self.new, self.old = Revision(), Revision()
        self.refusal = ""  # admission's, of a pod that it wants now
        self.scaled_down: list[SimulatedPod] = []  # they go before it takes its first step
        self._owner = owner
        self._records: dict[int, tuple[PodTemplate, Pod]] = {}
        self._groups: dict[tuple[str, int], TopologyGroup] = {}

    def adopt(self, pod: SimulatedPod) -> None:
        """Takes on a pod that exists. Those that came first are deleted last."""
        self.pod_changed(pod, PodState.NEW)

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        (self.old if pod.outdated else self.new).move(pod, before)

    def choose_favourably(self) -> bool:
        """From now on, where chance decides, it frees all that it can. Returns if that matters."""
        if self.workload.dips_to is None:
            return False
        # The rollout may be over before its autoscaler has raised the replicas again.
        self.scaled_down = list(dict.fromkeys((*self.scaled_down, *self._to_replace())))
        return bool(self.scaled_down)

    def _to_replace(self) -> Iterator[SimulatedPod]:
        return self.old.live()

    def pods(self) -> Iterator[SimulatedPod]:
        return chain(self.new.live(), self.old.live(), self.new.terminating, self.old.terminating)

    def sync(self) -> Sequence[Step]:
        raise NotImplementedError

    def missing(self) -> Iterator[SimulatedPod]:
        """The pods that it has yet to create before it is done, in their order."""
        raise NotImplementedError

    def unplaced(self) -> Iterator[SimulatedPod]:
        return filter(self._is_needed, chain(self.new.pending, self.new.unready, self.missing()))

    def _is_needed(self, pod: SimulatedPod) -> bool:
        return True

    @property
    def done(self) -> bool:
        return next(self.unplaced(), None) is None

    def stall(self) -> str:
        """Once the loop has stopped: what it waits for, or what a bound pod of it does."""
        held = (pod.waits_for for pod in self.new.unready if pod.waits_for and self._is_needed(pod))
        return next(held, "") or self.waits_for()

    def waits_for(self) -> str:
        """Once the loop has stopped: what keeps it from its next step, if it holds one back."""
        return ""

    def fill_groups(self) -> None:
        """Call it once, when it has adopted its pods."""
        for pod in self.missing() if self.workload.topologies else ():
            if pod.group and pod.template:
                pod.group.pods.append(pod.template)

    def _pod(
        self, template: PodTemplate, name: str = "", siblings: PodSelector | None = None
    ) -> SimulatedPod:
        if (known := self._records.get(id(template))) is None:
            known = self._records[id(template)] = template, record_of(template, self._owner)
        key = f"{template.namespace}/{name or self.workload.name}"
        return SimulatedPod(key, known[1], template=template, siblings=siblings)

    def _group(self, pod_set: int, replica: int) -> TopologyGroup | None:
        workload = self.workload
        if label := workload.within:
            key = "", 0
        elif label := workload.replica_within:
            key = "", replica
        elif label := workload.pod_sets[pod_set].within:
            key = str(pod_set), replica
        else:
            return None
        if key not in self._groups:
            self._groups[key] = TopologyGroup(label, key[0])
        return self._groups[key]


def stuck_terminating(pod: SimulatedPod) -> str:
    return (
        f"{pod.name} stays terminating on the dead node {pod.node}:"
        " delete that Node, or taint it out-of-service"
    )
