"""Which resource and which pool a pending pod waits for."""

from collections.abc import Iterable, Sequence

from exporter.core.gpu.vendors import accelerator_of
from exporter.core.simulation.autoscalers.prospects import Autoscalers, Outlook, Prospect
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.filters.framework import PreparedPod


def scale_up_for(fork: Fork, pod: PreparedPod, autoscalers: Autoscalers) -> Prospect | None:
    best = next(iter(autoscalers.prospects(fork, pod)), None)
    if best is None or best.outlook is Outlook.REFUSED:
        return None
    return best._replace(resource=_accelerator(fork, pod.template.requests) or best.resource)


def lacking(fork: Fork, pod: PreparedPod, eligible: Sequence[SimulatedNode]) -> tuple[str, str]:
    """The resource of which the nodes have too little, and their pool if they have only one."""
    requests, free = pod.resources.never_from_dra, list(map(pod.resources.free_on, eligible))
    short = [name for name in requests if sum(each.get(name, 0) for each in free) < requests[name]]
    resource = _accelerator(fork, short) or short[0]
    having = (each.name for each in eligible if each.node.allocatable.get(resource))
    pools = {fork.report.nodes[name].location.pool for name in having}
    return resource, pools.pop() if len(pools) == 1 else ""


def _accelerator(fork: Fork, resources: Iterable[str]) -> str:
    return min((name for name in resources if accelerator_of(name, fork.settings)), default="")
