"""One run of the loop with the real scheduler, in a seeded order, and how it ends."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property
from random import Random
from typing import Any

from exporter.core.simulation.autoscalers.scale_up import ScaleUp
from exporter.core.simulation.bounds.expendable import is_expendable
from exporter.core.simulation.cluster.pods import SimulatedPod
from exporter.core.simulation.cluster.state import Cluster
from exporter.core.simulation.controllers.controller import Controller
from exporter.core.simulation.replay import Replay
from exporter.core.simulation.scenarios.baseline import Waiting
from exporter.core.simulation.scenarios.start import Start
from exporter.core.simulation.scheduler.scheduling import Order, Scheduler
from exporter.core.simulation.scheduler.topology_groups import scarcity

REPLAYS = 20
_POOLS_NAMED = 3


class Run:
    def __init__(
        self,
        start: Start,
        waiting: Sequence[Waiting],
        seed: int,
        nodes_to_score: int | None,
        scales_up: bool,
    ) -> None:
        """The run that illustrates a `yes` has no scale-up, as the `yes` rests on none."""
        cluster, random = Cluster(start.fork), Random(seed)
        self.fork, self.templates = cluster.fork, start.templates
        order = _order(start, seed, random)
        self._scheduler = Scheduler(cluster, start.templates, random, order, nodes_to_score)
        quotas = start.quotas_after_evictions.without(())
        cluster.watchers.append(quotas)
        replay = Replay(self._scheduler, quotas, start.templates, random if seed else None)
        start.set_up(replay)
        self.controllers = replay.controllers.copy()  # the release's
        for each in start.neighbours:
            replay.add(each.controller())
        for prepared, pods in waiting:
            for key, record in pods.items():
                pod = cluster.pod(key, record)
                if record.node:
                    replay.replace(pod)
                else:
                    pod.template = prepared.template
                    self._scheduler.add(pod)
        self.scale_up = ScaleUp(start.autoscalers, self._scheduler, start.templates, random)
        if scales_up:
            replay.actors.append(self.scale_up.act)
        self._begin(replay, random if seed else None)
        self._scheduler.take_turn()  # they were there first
        replay.run()

    def _begin(self, replay: Replay, random: Random | None) -> None:
        """Where a scenario adds its actors. They act after those that every run has."""

    @cached_property
    def unplaced(self) -> int:
        """Without the expendable pods."""
        return sum(
            not is_expendable(self.fork, pod.record.priority)
            for each in self.controllers
            for pod in each.unplaced()
        )

    @property
    def preempted(self) -> int:
        """Of the expendable pods."""
        victims = self._scheduler.preempted
        return sum(is_expendable(self.fork, pod.record.priority) for pod in victims)

    def placement(self, controller: Controller) -> Counter[str]:
        return Counter(pod.node for pod in controller.new.ready if pod.template)

    def stall(self, controller: Controller) -> str:
        return "" if controller.done else controller.stall()

    def reasons(self, controller: Controller) -> list[str]:
        """Why it has pods that do not run, in the API server's and the scheduler's words."""
        stall = self.stall(controller)
        reasons = [f"the rollout stalls: {stall}"] if stall else []
        reasons += [controller.refusal] * (controller.refusal not in stall)
        pending = list(controller.new.pending)
        return reasons + self.messages(pending) if pending else reasons

    def messages(self, pending: Sequence[SimulatedPod]) -> list[str]:
        """The scheduler's, for like pods."""
        first, reasons = pending[0], []
        assert first.template
        pod = self.templates.prepared(first.template)
        if pod.refusal:
            return [pod.refusal.explanation]
        if first.group:
            reasons.append(f"no value of {first.group.label} has room for a whole group")
        messages = pod.messages(self.fork)
        if first.only_node:
            messages = {each.only_node: messages.get(each.only_node, ()) for each in pending}
        nodes = Counter(message for said in messages.values() for message in said)
        in_order = sorted(nodes.items(), key=lambda each: (-each[1], each[0]))
        reasons += [f"{number} {message}" for message, number in in_order]
        pools = [] if first.only_node else self.scale_up.prospects(pod)[:_POOLS_NAMED]
        return reasons + [f"pool {each.pool}: {each.cause}" for each in pools]


def _order(start: Start, seed: int, random: Random) -> Order:
    """The hardest pods first, then the easiest first. Later seeds shuffle workloads or pods."""

    @cache
    def rank(pod: Any) -> tuple[float, ...]:
        if seed > 1:
            return (random.random(),)
        return tuple(-each if seed else each for each in scarcity(start.fork, pod))

    def of_template(pod: SimulatedPod) -> tuple[float, ...]:
        assert pod.template
        return (bool(seed or not pod.only_node), *rank(start.templates.prepared(pod.template)))

    return of_template if seed < 2 or seed % 2 else rank
