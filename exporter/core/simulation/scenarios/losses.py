"""Whether the cluster survives the outage of each failure domain."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from exporter.core.model.placement import Requirement, Term
from exporter.core.model.records import Pod
from exporter.core.model.settings import Settings
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.matching import labels_match
from exporter.core.simulation.cluster.workloads import workload_name
from exporter.core.simulation.scenarios.baseline import Baseline
from exporter.core.simulation.scenarios.check import Verdict
from exporter.core.simulation.scenarios.disruptions.check import DisruptionCheck
from exporter.core.simulation.scenarios.disruptions.departures import Departures
from exporter.core.simulation.scenarios.disruptions.disruption import Disruption, Fate
from exporter.core.simulation.scenarios.disruptions.fates import Displaced, Fates
from exporter.core.simulation.scenarios.disruptions.plain_outages import PlainOutages


class Loss(NamedTuple):
    value: str
    verdict: Verdict
    nodes: int
    pods: int  # that must be placed again
    unplaced: int
    fates: dict[Fate, int]  # this and the next leave out what is exempt
    down: int


def losses_by(fork: Fork, labels: Iterable[str]) -> dict[str, list[Loss]]:
    """One for each value of each node label."""
    baseline = Baseline(fork)
    plain = PlainOutages(baseline)
    return {
        label: [
            _loss(baseline, plain, label, value, nodes)
            for value, nodes in sorted(fork.nodes_by_domain(label).items())
        ]
        for label in labels
    }


def _loss(
    baseline: Baseline, plain: PlainOutages, label: str, value: str, nodes: list[str]
) -> Loss:
    baseline.fork.checkpoint()
    place = Term((Requirement(label, "In", (value,)),))
    departures = Departures(baseline, Disruption(stopped=tuple(nodes), outages=(place,)))
    if plain.all_find_room(departures):
        displaced = Fates(departures, None, is_short=lambda: False).of_all()
        verdict = displaced[0].fate.verdict() if displaced else Verdict.YES
    else:
        check = DisruptionCheck(baseline, departures.disruption)
        displaced, verdict = check.fates_at_little_cost(), check.verdict
    troubled = [each for each in displaced if each.fate not in (Fate.PLACED, Fate.EXPENDABLE)]
    counted = [each for each in troubled if not _is_exempt(baseline.fork.settings, each.pod)]
    return Loss(
        value,
        verdict,
        len(nodes),
        len(departures.replaced),
        sum(each.fate.has_no_node for each in troubled),
        dict(Counter(each.fate for each in counted)),
        _down(departures, displaced, counted),
    )


def _is_exempt(settings: Settings, pod: Pod) -> bool:
    return any(
        each.namespace in ("", pod.namespace) and labels_match(each.selector, pod.labels)
        for each in settings.loss_exempt
    )


def _down(departures: Departures, displaced: Sequence[Displaced], counted: list[Displaced]) -> int:
    """Workloads of two or more replicas with none running, and none placed again."""
    names = {workload_name(each.pod) for each in counted}
    names -= {workload_name(each.pod) for each in displaced if names and each.fate is Fate.PLACED}
    workloads = departures.baseline.workloads
    return sum(
        0 < workloads.running[name] <= departures.stop_running[name]
        and workloads.replicas(name) > 1
        for name in names
        if name
    )
