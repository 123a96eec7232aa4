"""The nodes as a disruption begins, and as it has ended."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache, partial
from itertools import count, cycle, islice

from msgspec import structs

from exporter.core.model.nodes import location_of
from exporter.core.model.workloads import Workload
from exporter.core.simulation.bounds.rollouts import hold_excess
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.node_changes import (
    add_node,
    cordon,
    fence,
    kill,
    template_like,
    terminate,
)
from exporter.core.simulation.cluster.state import Cluster
from exporter.core.simulation.scenarios.disruptions.departures import Departures
from exporter.core.simulation.scenarios.start import Evicted


class Nodes:
    def __init__(self, departures: Departures, workloads: Sequence[Workload]) -> None:
        self._departures, self._disruption = departures, departures.disruption
        self._daemon_sets = {(w.namespace, w.name) for w in workloads if w.kind == "DaemonSet"}
        self.surge_like = _spread_over_kinds(
            departures.baseline.fork, self._disruption.rolled, self._disruption.max_surge
        )
        self._templates = cache(partial(template_like, departures.baseline.fork))
        self.replacements: dict[str, str] = {}  # by the rolled node, once `at_end` has made them

    def with_surge(self, cluster: Cluster) -> Evicted:
        for name in self.surge_like:
            self.add_like(cluster.fork, name)
        return Evicted(frees_room=bool(self.surge_like))

    def at_beginning(self, cluster: Cluster) -> Evicted:
        """No pod has gone yet."""
        for name in self._disruption.drained:
            cordon(cluster.fork, name)
        for name in self._disruption.stopped:
            kill(cluster.fork, name)
        self.with_surge(cluster)
        return Evicted(to_replace=self._departures.replaced, outages=self._disruption.outages)

    def at_end(
        self, cluster: Cluster, *, fenced: bool = False, cordoned: Collection[str] = ()
    ) -> Evicted:
        """Every pod has gone that will. `cordoned` are rolled nodes whose place stays closed."""
        fork, departures = cluster.fork, self._departures
        self.at_beginning(cluster)
        stuck = {} if fenced else departures.stuck
        ended = {k: p for k, p in (departures.pods | departures.unlisted).items() if k not in stuck}
        going = {*departures.dead, *self._disruption.rolled}
        fork.remove_pods({key: pod for key, pod in ended.items() if pod.node not in going})
        if fenced:
            for name in departures.dead:
                fence(fork, name)
        else:
            terminate(fork, {key: pod for key, pod in ended.items() if pod.node in departures.dead})
        for name in self._disruption.rolled:
            self.replacements[name] = self.add_like(fork, name)
            if name in cordoned:
                cordon(fork, self.replacements[name])
        if cordoned:
            self.keep_room_of_old_pods(fork)
        if self._disruption.rolled:
            fork.remove_nodes(self._disruption.rolled)
        return Evicted(
            ended,
            {key: pod for key, pod in departures.replaced.items() if key not in stuck},
            departures.may_return,
            frees_room=bool(self._disruption.rolled or departures.with_others),
            outages=self._disruption.outages,
        )

    def keep_room_of_old_pods(self, fork: Fork) -> None:
        """Until its round, a pod takes its room, though its replacement is smaller or is none."""
        departures = self._departures
        for key, pod in departures.pods.items():
            if (name := self.replacements.get(pod.node)) and key in departures.replaced:
                if pod.requests.amounts != departures.templates[key].requests:
                    hold_excess(fork, name, key, pod, departures.templates[key])
            elif name and key in departures.lost:
                fork.put(
                    fork.node(name).with_copies([f"old {key}"], structs.replace(pod, node=name))
                )

    def add_like(self, fork: Fork, name: str) -> str:
        """Without the pods of the release's DaemonSets, which their controllers make."""
        number = next(n for n in count(1) if not fork.has_node(f"{name} (new {n})"))
        added = add_node(fork, self._templates(name), number)
        if self._daemon_sets:
            pods = fork.node(added).pods.items()
            ours = self._daemon_sets
            fork.remove(
                added, [k for k, p in pods if p.owner and (p.namespace, p.owner.name) in ours]
            )
        return added


def _spread_over_kinds(fork: Fork, names: Sequence[str], number: int) -> list[str]:
    """So many of the nodes, taken in turn from each pool, zone and instance type."""
    seen, turn = Counter[object](), {}
    for name in names if number else ():
        kind = location_of(fork.node(name).node.labels, fork.settings.pool_labels)
        seen[kind] += 1
        turn[name] = seen[kind]
    return list(islice(cycle(sorted(turn, key=turn.__getitem__)), number))
