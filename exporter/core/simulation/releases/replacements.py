"""The pods that controllers make again once a node is lost."""

from collections import Counter
from collections.abc import Hashable, Mapping
from functools import cached_property

from exporter.core.model.records import Pod
from exporter.core.model.workloads import Workload
from exporter.core.simulation.bounds.batches import Batch
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.templates import Likeness, replacement, with_own_claims

_MOST_KEPT = 4096


class Replacements:
    """Turns pods that are made again into batches. One serves many losses of the same cluster."""

    def __init__(self, fork: Fork) -> None:
        self._fork = fork
        self._prepared: dict[Hashable, PreparedPod] = {}

    @cached_property
    def _likeness(self) -> Likeness:
        nodes = self._fork.report.nodes.values()
        return Likeness(
            self._fork, (pod.constraints for node in nodes for pod in node.pods.values())
        )

    def batches(self, fork: Fork, pods: Mapping[str, Pod]) -> list[Batch]:
        counts: Counter[tuple[PreparedPod, str, str]] = Counter()
        sharing: dict[Hashable, PreparedPod] = {}  # their claims depend on which pods are lost
        if len(self._prepared) > _MOST_KEPT:
            self._prepared.clear()
        for key, pod in sorted(pods.items()):
            assert pod.owner
            template, volumes = replacement(key, pod), None
            if template.volume_claims:
                template, volumes = with_own_claims(fork, key, template)
            shares = template.resource_claims or template.volume_claims != template.own_claims
            known = sharing if shares else self._prepared
            if (prepared := known.get(likeness := (self._likeness.key(template), volumes))) is None:
                fork.checkpoint()
                prepared = known[likeness] = PreparedPod(fork, template)
            counts[prepared, pod.owner.kind, pod.owner.name] += 1
        return [
            Batch(pod, count, Workload(kind, pod.template.namespace, name, (), count))
            for (pod, kind, name), count in counts.items()
        ]
