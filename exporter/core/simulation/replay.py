"""The loop: controllers, admission, the scheduler and kubelets take turns until nothing moves."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Protocol

from exporter.core.simulation.cluster.kubelets import Kubelets
from exporter.core.simulation.cluster.pods import PodState, SimulatedPod
from exporter.core.simulation.cluster.state import Watcher
from exporter.core.simulation.controllers.controller import Controller
from exporter.core.simulation.controllers.daemon_set import DaemonSet
from exporter.core.simulation.controllers.replacing import Replacer
from exporter.core.simulation.scheduler.scheduling import Queue
from exporter.core.simulation.scheduler.templates import Templates


class Admission(Protocol):
    def refusal(self, pod: SimulatedPod) -> str:
        """Why the API server would not create it now. Empty if it would."""


class Replay(Watcher):
    def __init__(
        self,
        scheduler: Queue,
        admission: Admission,
        templates: Templates,
        random: Random | None = None,  # without it, controllers act in the order of their adding
    ) -> None:
        self.cluster = scheduler.cluster
        self.scheduler = scheduler
        self.kubelets = Kubelets(self.cluster)
        # Those that act only once all else stands still, such as a drain. Each says if it did.
        self.actors: list[Callable[[], bool]] = []
        self.controllers: list[Controller] = []
        self._admission, self._templates, self._random = admission, templates, random
        self._controller_of: dict[SimulatedPod, Controller] = {}
        self._replacers: dict[tuple[str, str, str], Replacer] = {}
        self._daemon_sets: list[DaemonSet] = []
        self._to_sync: dict[Controller, None] = {}
        self._refused: dict[str, dict[Controller, None]] = {}  # by namespace
        self.cluster.watchers.append(self)

    def add(self, controller: Controller, *, old_pods_start: bool = True) -> None:
        """With its pods. The bound ones become ready: the old ones only with `old_pods_start`."""
        self.controllers.append(controller)
        if isinstance(controller, DaemonSet):
            self._daemon_sets.append(controller)
        self._to_sync[controller] = None
        for pod in controller.pods():
            self._controller_of[pod] = controller
            if pod.state is PodState.PENDING:
                self.scheduler.add(pod)
            elif old_pods_start or not pod.outdated:
                self.kubelets.follow(pod)

    def controller_of(self, pod: SimulatedPod) -> Controller | None:
        return self._controller_of.get(pod)

    def replace(self, pod: SimulatedPod) -> None:
        """Has the owner of a deleted pod make it again, where no controller follows it yet."""
        if not (owner := pod.record.owner) or owner.kind == "Node" or pod in self._controller_of:
            return
        key = pod.record.namespace, owner.kind, owner.name
        if key not in self._replacers:
            self._replacers[key] = Replacer(pod.record.namespace, owner, self._templates)
            self.add(self._replacers[key])
        replacer = self._controller_of[pod] = self._replacers[key]
        replacer.adopt(pod)
        self._to_sync[replacer] = None

    def run(self) -> None:
        turns: Sequence[Callable[[], bool]] = (
            self._controllers_turn,
            self.scheduler.take_turn,
            self.kubelets.take_turn,
        )
        self.kubelets.take_turn()
        while sum(turn() for turn in turns) or any(act() for act in self.actors):
            self.cluster.fork.checkpoint()

    def retry_refused(self, namespace: str) -> None:
        self._to_sync |= self._refused.pop(namespace, {})

    def pod_changed(self, pod: SimulatedPod, before: PodState) -> None:
        if controller := self._controller_of.get(pod):
            controller.pod_changed(pod, before)
            self._to_sync[controller] = None
        elif pod.state is PodState.TERMINATING:
            self.replace(pod)
        if pod.state is PodState.GONE:
            self.retry_refused(pod.record.namespace)

    def nodes_changed(self) -> None:
        for controller in self._daemon_sets:
            controller.nodes_changed()
            self._to_sync[controller] = None

    def _controllers_turn(self) -> bool:
        controllers, self._to_sync = list(self._to_sync), {}
        if self._random:
            self._random.shuffle(controllers)
        for controller in controllers:
            self.cluster.fork.checkpoint()
            self._sync(controller)
        return bool(controllers)

    def _sync(self, controller: Controller) -> None:
        controller.refusal = ""
        while controller.scaled_down:
            self.cluster.delete(controller.scaled_down.pop())
        for step in controller.sync():
            for pod in step.delete:
                self.cluster.delete(pod)
            for pod in step.create:
                if refusal := self._admission.refusal(pod):
                    controller.refusal = controller.refusal or refusal
                    self._refused.setdefault(pod.record.namespace, {})[controller] = None
                    break
                self._controller_of[pod] = controller
                self.cluster.create(pod)
