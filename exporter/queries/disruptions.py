"""What the answer of `check` says of a drain, an outage or a roll."""

from exporter.core.simulation.cluster.workloads import workload_name
from exporter.core.simulation.scenarios.disruptions.check import DisruptionCheck
from exporter.core.simulation.scenarios.disruptions.disruption import Fate
from exporter.queries.answer import Answer


class DisplacedPod(Answer, frozen=True):
    """A pod that must leave its node, and what becomes of it."""

    namespace: str
    pod: str
    workload: str | None  # KIND/NAME; null without a controller
    node: str
    fate: Fate
    cause: str


class DownWorkload(Answer, frozen=True):
    """A workload that is left with no running pod, if only for a moment."""

    namespace: str
    workload: str  # KIND/NAME


class Roll(Answer, frozen=True):
    """The nodes that are drained and replaced, so many in each round."""

    nodes: list[str]
    max_surge: int
    max_unavailable: int
    rounds: int
    least_surge: int | None  # with which no pod waits in any order; null if none was found
    surge_sought: bool = True  # not so for a roll of very many pods


def displaced_of(check: DisruptionCheck) -> list[DisplacedPod]:
    return [
        DisplacedPod(
            pod.namespace,
            key.removeprefix(f"{pod.namespace}/"),
            name.title if (name := workload_name(pod)) else None,
            pod.node,
            fate,
            cause,
        )
        for key, pod, fate, cause in check.displaced
    ]


def down_of(check: DisruptionCheck) -> list[DownWorkload]:
    return [DownWorkload(each.namespace, each.title) for each in check.down]


def roll_of(check: DisruptionCheck) -> Roll | None:
    given = check.disruption
    if not given.rolled:
        return None
    nodes, least = list(given.rolled), check.least_surge()
    return Roll(
        nodes, given.max_surge, given.max_unavailable, given.rounds, least, not check.is_huge
    )
