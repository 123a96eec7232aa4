"""What a pod asks of the labels of a node that does not exist yet."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

from exporter.core.model.nodes import NODE_NAME_LABEL
from exporter.core.model.placement import Requirement, Term
from exporter.core.model.records import Kind, Volume
from exporter.core.model.volumes import VolumeClaim
from exporter.core.model.workloads import PodTemplate
from exporter.core.pools.instance_types import ZONE
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.cluster.node_changes import HOSTNAME

Demand = tuple[Requirement, ...]  # all must hold

_MOST = 64  # any tenant decides how many terms there are
_OPPOSITES = {"In": "NotIn", "NotIn": "In", "Exists": "DoesNotExist", "DoesNotExist": "Exists"}


def demands(fork: Fork, pod: PodTemplate, lost: Sequence[Term]) -> tuple[Demand, ...]:
    """One of them must be met. No node that matches a term of `lost` can be had."""
    rules, placement = pod.constraints, pod.constraints.placement
    always = [Requirement(key, "In", (value,)) for key, value in placement.node_selector.items()]
    always += (Requirement(each.topology_key, "Exists") for each in rules.spread)
    choices = [
        [_of_volume(term) for term in each.node_affinity or ()] for each in volumes(fork, pod)
    ]
    if placement.terms is not None:
        choices.insert(0, [_of_pod(term) for term in placement.terms if term != Term()])
    for term in lost:
        if all(each.operator in _OPPOSITES for each in term.expressions):
            choices.append(
                [(Requirement(e.key, _OPPOSITES[e.operator], e.values),) for e in term.expressions]
            )
    found = [sum(each, tuple(always)) for each in islice(product(*choices), _MOST + 1)]
    return tuple(found) if len(found) <= _MOST else (tuple(always),)


def volumes(fork: Fork, pod: PodTemplate) -> Iterator[Volume]:
    """Those that it has already, and that only some nodes reach."""
    for name in pod.volume_claims:
        claim = fork.records(Kind.VOLUME_CLAIMS).get(f"{pod.namespace}/{name}")
        if isinstance(claim, VolumeClaim):
            volume = fork.records(Kind.PERSISTENT_VOLUMES).get(claim.volume)
            if isinstance(volume, Volume) and volume.node_affinity and not volume.invalid:
                yield volume


def is_zone(label: str) -> bool:
    """Each CSI driver has a label of its own for it."""
    return label.endswith("/zone")


def _of_pod(term: Term) -> Demand:
    by_name = (Requirement(HOSTNAME, each.operator, each.values) for each in term.fields)
    return *term.expressions, *by_name


def _of_volume(term: Term) -> Demand:
    return tuple(
        Requirement(ZONE if is_zone(each.key) else HOSTNAME, each.operator, each.values)
        for each in term.expressions
        if is_zone(each.key) or NODE_NAME_LABEL.fullmatch(each.key)
    )
