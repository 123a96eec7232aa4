"""Which of the pods that a drain, an outage or a roll displaces match?"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from exporter.core.simulation.scenarios.disruptions.disruption import Fate
from exporter.queries.disruptions import DisplacedPod
from exporter.queries.lists.paging import ListParameters, Paged, paged


class FateFilter(ListParameters, frozen=True):
    fate: Fate | None = None


@dataclass(frozen=True)
class DisplacedList:
    fates: Counter[Fate]  # of all the pods, the worst first
    fate: Fate | None
    pods: Paged[DisplacedPod]


def displaced_list(pods: Sequence[DisplacedPod], given: FateFilter) -> DisplacedList:
    found = [each for each in pods if given.fate in (None, each.fate)]
    return DisplacedList(
        Counter(each.fate for each in pods), given.fate, paged(found, given, {}, "")
    )
