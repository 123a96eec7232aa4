"""NodePorts."""

from exporter.core.model.constraints import HostPort
from exporter.core.model.records import PodField
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork, SimulatedNode
from exporter.core.simulation.scheduler.filters.contention import Contended
from exporter.core.simulation.scheduler.filters.interface import UNLIMITED, Filter, Refusal, Room

_REFUSALS = (Refusal("host_port", "node(s) didn't have free ports for the requested pod ports"),)
_TAKEN, _FREE = Room(0, _REFUSALS), Room(1, _REFUSALS)  # a pod clashes with its own copy
_EVERY_ADDRESS = "0.0.0.0"


class NodePorts(Contended):
    pod_fields = (PodField.DETAILS,)

    def __init__(self, ports: tuple[HostPort, ...]) -> None:
        self._addresses: dict[tuple[int, str], set[str]] = {}
        for each in ports:
            self._addresses.setdefault((each.port, each.protocol), set()).add(each.ip)

    def room(self, fork: Fork, node: SimulatedNode) -> Room:
        held = (port for pod in node.ruled_pods for port in pod.constraints.host_ports)
        return _TAKEN if any(map(self._clashes, held)) else _FREE

    def taken_by(self, fork: Fork, other: PodTemplate) -> int:
        return UNLIMITED if any(map(self._clashes, other.constraints.host_ports)) else 0

    def _clashes(self, held: HostPort) -> bool:
        wanted = self._addresses.get((held.port, held.protocol), ())
        return any(ip == held.ip or _EVERY_ADDRESS in (ip, held.ip) for ip in wanted)


def prepare(fork: Fork, pod: PodTemplate) -> Filter | None:
    return NodePorts(pod.constraints.host_ports) if pod.constraints.host_ports else None
