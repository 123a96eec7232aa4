"""Why more nodes elsewhere would not help a pod that finds none."""

from collections.abc import Collection, Iterator

from exporter.core.model.records import Kind, Volume
from exporter.core.model.volumes import VolumeClaim
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.node_changes import HOSTNAME
from exporter.core.simulation.cluster.node_sets import NodeSet
from exporter.core.simulation.scheduler.filters.dynamic_resources import DynamicResources
from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.core.simulation.scheduler.filters.volume_zone import VolumeZone
from exporter.core.simulation.scheduler.filters.volumes.topology import reaches


def tie(fork: Fork, pod: PreparedPod, template: PodTemplate, others: NodeSet) -> str:
    """What keeps it off every other node, and off new ones like them. Empty if only room does."""
    if pod.refusal:
        return pod.refusal.explanation
    placement = template.constraints.placement
    only, volumes = pod.only_nodes(fork), _volumes(fork, template)
    if only is not None and not (others := others & only):
        return _volume_tie(volumes)
    zones = [each for each in pod.filters if isinstance(each, VolumeZone)]
    devices = [each for each in pod.filters if isinstance(each, DynamicResources)]
    # A new node has no pod yet, so it opens a limit on each host, but for pod affinity.
    hosts = fork.domains(HOSTNAME).by_node
    limits = [each for each in pod.limits(fork) if each.opened_by or each.domain_of is not hosts]
    names = fork.memo(("names", others), lambda: fork.numbering.names_in(others))
    closed = [each.refusals(names) for each in limits]

    reached = " that its volume reaches" * (only is not None)

    def ties(name: str) -> Iterator[str]:
        """By each rule in turn, with an empty one where the node passes it."""
        node = fork.node(name)
        labels = node.node.labels
        yield (
            ""
            if placement.selects(name, labels)
            else f"its selector or node affinity fits no other node{reached}"
        )
        far = {claim: v for claim, v in volumes.items() if not reaches(v.node_affinity, labels)}
        yield _volume_tie(far or volumes) if far or any(z.room(fork, node) for z in zones) else ""
        near = all(each.is_reached_from(node) for each in devices)
        yield "" if near else "its ResourceClaim has devices that no other node reaches"
        for each in closed:
            yield f"the other {each[name].message}" if name in each else ""

    furthest = -1, ""
    for name in (*set(names).difference(*closed), *names):  # first those that may pass them all
        if not (first := next(((i, why) for i, why in enumerate(ties(name)) if why), None)):
            return ""
        furthest = max(furthest, first)
        if closed and first[0] == 2 + len(closed):  # the last rule
            break
    return furthest[1]


def _volumes(fork: Fork, template: PodTemplate) -> dict[str, Volume]:
    """By the claim's name: those that lie in some place."""
    claims, volumes = fork.records(Kind.VOLUME_CLAIMS), fork.records(Kind.PERSISTENT_VOLUMES)
    return {
        name: volume
        for name in template.volume_claims
        if isinstance(claim := claims.get(f"{template.namespace}/{name}"), VolumeClaim)
        and isinstance(volume := volumes.get(claim.volume), Volume)
        and (volume.node_affinity is not None or volume.labels)
    }


def _volume_tie(volumes: Collection[str]) -> str:
    return f"no other node reaches the volume of its claim {', '.join(volumes)}".strip()
