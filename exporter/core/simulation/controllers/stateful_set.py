"""StatefulSet: one pod for each ordinal, made from the lowest up and updated from the top down."""

from collections.abc import Iterator, Sequence
from itertools import chain

from exporter.core.model.constraints import Owner
from exporter.core.model.workloads import Update, Workload
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.controllers.controller import (
    Controller,
    Step,
    TemplateOf,
    stuck_terminating,
)


class StatefulSet(Controller):
    deletes_in_order = True

    def __init__(self, workload: Workload, template_of: TemplateOf) -> None:
        super().__init__(workload, Owner("StatefulSet", workload.name))
        ordinals = workload.ordinals
        self._ordered = not ordinals.parallel
        self._template_of = template_of
        self._wanted = range(ordinals.start, ordinals.start + workload.replicas)
        self._updated = self._wanted[ordinals.partition :]
        if workload.strategy is Update.ON_DELETE:
            self._updated = range(0)
        self._pods: dict[int, SimulatedPod] = {}
        self._condemned: list[SimulatedPod] = []
        # All below the first are ready, and all above the second are ready and new.
        self._lowest_unready, self._highest_unsettled = self._wanted.start, self._wanted.stop - 1
        self._blocker: SimulatedPod | None = None

    def adopt(self, pod: SimulatedPod) -> None:
        ordinal = pod.name.rpartition("-")[2]
        pod.slot = int(ordinal) if ordinal.isdecimal() else -1
        if pod.slot not in self._wanted:
            self._condemned.append(pod)
        super().adopt(pod)

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        super().pod_changed(pod, before)
        if pod.slot not in self._wanted:
            return
        if pod.state is PodState.GONE:
            del self._pods[pod.slot]
        else:
            self._pods[pod.slot] = pod
        self._lowest_unready = min(self._lowest_unready, pod.slot)
        self._highest_unsettled = max(self._highest_unsettled, pod.slot)

    def sync(self) -> Sequence[Step]:
        self._blocker = None
        while self._is_ready(self._lowest_unready):
            self._lowest_unready += 1
        unready = range(self._lowest_unready, self._wanted.stop)
        condemned = [pod for pod in self._condemned if pod.state is not PodState.GONE]
        self._condemned = condemned = sorted(condemned, key=lambda pod: -pod.slot)
        if not self._ordered:
            if len(self._pods) < len(self._wanted):  # a refusal ends the sync
                return [Step(self._made(n) for n in unready if n not in self._pods)]
            return [Step(delete=condemned), self._update()]
        if unready:
            self._blocker = self._pods.get(unready[0])
            return [] if self._blocker else [Step([self._made(unready[0])])]
        return [self._scale_down(condemned) if condemned else self._update()]

    def _scale_down(self, condemned: list[SimulatedPod]) -> Step:
        highest = condemned[0]
        unready = [pod for pod in condemned if pod.state is not PodState.READY]
        if highest.is_live and (highest.state is PodState.READY or highest is unready[-1]):
            return Step(delete=[highest])
        self._blocker = unready[-1] if highest.is_live else highest
        return Step()

    def _update(self) -> Step:
        while self._highest_unsettled in self._updated:
            pod = self._pods[self._highest_unsettled]
            if pod.outdated and pod.is_live:
                return Step(delete=[pod])
            if pod.state is not PodState.READY:
                self._blocker = pod
                break
            self._highest_unsettled -= 1
        return Step()

    def _is_ready(self, ordinal: int) -> bool:
        return ordinal in self._pods and self._pods[ordinal].state is PodState.READY

    def _made(self, ordinal: int) -> SimulatedPod:
        workload = self.workload
        template = self._template_of(0, ordinal - self._wanted.start)
        pod = self._pod(template, f"{workload.name}-{ordinal}", workload.selector)
        pod.slot, pod.group = ordinal, self._group(0, ordinal)
        return pod

    def missing(self) -> Iterator[SimulatedPod]:
        for ordinal in self._wanted:
            pod = self._pods.get(ordinal)
            if not (pod and pod.is_live) or (pod.outdated and ordinal in self._updated):
                yield self._made(ordinal)

    def unplaced(self) -> Iterator[SimulatedPod]:
        return chain(super().unplaced(), self._kept_pending())

    def _to_replace(self) -> Iterator[SimulatedPod]:
        return (pod for pod in self.old.live() if pod.slot in self._updated)

    def _is_needed(self, pod: SimulatedPod) -> bool:
        return pod.slot in self._wanted

    def _kept_pending(self) -> Iterator[SimulatedPod]:
        """Old pods that no update will replace."""
        kept = (pod for pod in self.old.pending if pod.slot not in self._updated)
        return filter(self._is_needed, kept)

    def waits_for(self) -> str:
        ending = (pod for pod in self._pods.values() if not pod.is_live)
        if not (pod := self._blocker or next(chain(ending, self._kept_pending()), None)):
            return f"the next pod is refused: {self.refusal}" * bool(
                self.refusal and self.old.replicas
            )
        if not pod.is_live:
            return stuck_terminating(pod)
        state = "is Pending" if pod.state is PodState.PENDING else "is not Ready"
        if pod.outdated and pod.slot in self._wanted[: self.workload.ordinals.partition]:
            return f"{pod.name} {state}, and keeps its old template: lower the partition"
        if pod.outdated:
            return f"it replaces no pod while {pod.name} {state}: delete {pod.name}"
        return f"it takes no further step while {pod.name} {state}" * any(self.missing())
