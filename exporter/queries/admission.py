"""What `check` and `fit` say of admission: how it was judged, and what that takes for granted."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import StrEnum
from itertools import product

from exporter.core.inventory.report import Report
from exporter.core.model.placement import Toleration
from exporter.core.model.printable import some_of
from exporter.core.model.unmodelled import Unmodelled
from exporter.core.model.workloads import Release, Workload

_PLUGINS = {
    Unmodelled.RESOURCE_TOLERATION.value: "extended_resource_toleration",
    Unmodelled.NODE_SELECTOR.value: "pod_node_selector",
}


class Admission(StrEnum):
    DRY_RUN = "dry_run"
    MODELLED = "modelled"


def admission_of(workload: Workload) -> Admission:
    asked = workload.pod_sets and all(each.dry_run for each in workload.pod_sets)
    return Admission.DRY_RUN if asked else Admission.MODELLED


def assumed_admission(workloads: Iterable[Workload]) -> list[str]:
    """It goes on from "It assumes that"."""
    given = [one for one in workloads if any(each.admit for each in one.pod_sets)]
    modelled = [each.title for each in given if admission_of(each) is Admission.MODELLED]
    pods = "the new pods" if len(modelled) == len(given) else f"the pods of {some_of(modelled)}"
    assumed = f"no webhook or policy refuses {pods}, or adds more than running pods show"
    return [assumed] if modelled else []


def tolerating(release: Release, tolerations: Sequence[Toleration]) -> Release:
    if not tolerations:
        return release
    changed = (one.amended(lambda each: each.tolerating(tolerations)) for one in release.workloads)
    return replace(release, workloads=tuple(changed))


def with_plugins_on_and_off(report: Report, unmodelled: Iterable[str]) -> Iterator[Report]:
    """Every way to settle the plugins that an answer is marked with. None if there are none."""
    names = [_PLUGINS[each] for each in unmodelled if each in _PLUGINS]
    for states in product((True, False), repeat=len(names)) if names else ():
        plugins = replace(report.settings.admission, **dict(zip(names, states, strict=True)))
        yield replace(report, settings=replace(report.settings, admission=plugins))
