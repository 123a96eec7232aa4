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
from exporter.core.simulation.scenarios.disruptions.plain_fates import PlainFates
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
    placed = plain.placed_anyway(departures)
    # Those may still have to wait until their owner makes them.
    keys = (departures.pods.keys() - placed).union(departures.stuck, departures.out_of_turn)
    if (known := PlainFates(plain, departures, label, value).beside(placed)) is None:
        check = DisruptionCheck(departures, unplayed=placed)
        displaced, verdict = check.fates_at_little_cost().of(keys), check.verdict
    else:
        displaced = Fates(departures, None, is_short=lambda: False, known=known).of(keys)
        verdict = displaced[0].fate.verdict() if displaced else Verdict.YES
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
    workloads, names = departures.baseline.workloads, {workload_name(each.pod) for each in counted}
    unplaced = {each.key for each in displaced if each.fate is not Fate.PLACED}
    return sum(
        departures.stop_all_of(name)
        and workloads.replicas(name) > 1
        and all(k in unplaced for k, p in departures.pods.items() if workload_name(p) == name)
        for name in names
        if name
    )
