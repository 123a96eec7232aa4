"""A claim that a LimitRange refuses is never made, so its pod goes on no node."""

from collections.abc import Mapping

from exporter.core.model.policies import Limit, LimitRange
from exporter.core.model.quantity import plain
from exporter.core.model.records import Kind, Record
from exporter.core.model.workloads import PodTemplate
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.filters.interface import Filter, PodRefusedError, Refusal
from exporter.core.simulation.scheduler.filters.volumes.claims import claims_of


class ClaimLimits(Filter):
    kinds = (Kind.LIMIT_RANGES, Kind.VOLUME_CLAIMS)


def _by_namespace(ranges: Mapping[str, Record]) -> dict[str, list[Limit]]:
    found: dict[str, list[Limit]] = {}
    for _, each in sorted(ranges.items()):
        if isinstance(each, LimitRange):
            limits = (one for one in each.limits if one.type == "PersistentVolumeClaim")
            found.setdefault(each.namespace, []).extend(limits)
    return found


def prepare(fork: Fork, pod: PodTemplate) -> Filter | None:
    if not (pod.volume_claims or pod.new_volumes):
        return None
    sizes = [each.request.size for each in claims_of(fork, pod) if not each.record.stored]
    if not sizes:
        return None
    for limit in fork.index(_by_namespace, Kind.LIMIT_RANGES).get(pod.namespace, ()):
        least, most = limit.min.get("storage", min(sizes)), limit.max.get("storage", max(sizes))
        if not least <= min(sizes) <= max(sizes) <= most:
            bound = f"at least {plain(least)}" if min(sizes) < least else f"at most {plain(most)}"
            message = f"a claim: a LimitRange wants a storage request of {bound}"
            raise PodRefusedError(Refusal("admission", message))
    return ClaimLimits()
