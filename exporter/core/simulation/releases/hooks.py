"""Helm waits for each hook's Job to end, so a release is placed in steps."""

from collections.abc import Sequence

from exporter.core.model.workloads import Workload


def steps(workloads: Sequence[Workload]) -> list[list[Workload]]:
    """The workloads that need room at the same time. The first step has all that are no hook."""
    rest = [each for each in workloads if not each.hooks]
    after = [[*rest, each] for each in workloads if "post" in each.hooks]
    return [*(after or [rest]), *([each] for each in workloads if "pre" in each.hooks)]
