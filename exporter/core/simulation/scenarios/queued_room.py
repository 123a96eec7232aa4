"""Would nodes take a waiting Workload's pods now, if it had the quota?"""

from collections.abc import Mapping

from exporter.core.model.constraints import Constraints
from exporter.core.model.placement import Toleration
from exporter.core.model.quantity import is_extended
from exporter.core.model.queues import QueuedPodSet, QueuedWorkload
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.admission.kueue.waiting import Kueue
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.search import fill
from exporter.core.simulation.scheduler.topology_groups import choose_domain, scarcity


def nodes_have_room(fork: Fork, kueue: Kueue, workload: QueuedWorkload) -> bool:
    """Whether a placement was found in some flavor of its queue, by requests, labels and taints."""
    flavors = kueue.queues.flavors
    for given in kueue.possible(workload):
        pods = {
            PreparedPod(fork, flavors.applied(_template(each), names)): each
            for each, names in zip(workload.pod_sets, given.flavors, strict=True)
        }
        if _are_placed(fork, pods):
            return True
    return False


def _template(pod_set: QueuedPodSet) -> PodTemplate:
    """The API server may yet add a toleration for each extended resource."""
    added = (Toleration(name, "Exists") for name in pod_set.requests if is_extended(name))
    return PodTemplate(pod_set.requests, Constraints(pod_set.placement.tolerating(added)))


def _are_placed(fork: Fork, pods: Mapping[PreparedPod, QueuedPodSet]) -> bool:
    trial = fork.fork()
    for pod in sorted(pods, key=lambda each: scarcity(fork, each)):
        count, topology = pods[pod].count, pods[pod].topology
        nodes = [each.name for each in pod.resources.with_room(trial, trial.nodes().values())]
        if nodes and topology and topology.required:
            found = choose_domain(trial, topology.level, {pod: count})
            nodes = list(found[1][pod]) if found else []
        if fill(trial, pod, count, nodes).total() < count:
            return False
    return True
