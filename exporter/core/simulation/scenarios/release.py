"""A release: Helm waits for each hook's Job to end, so it is checked in steps."""

from collections.abc import Callable, Sequence

from exporter.core.model.errors import InputError
from exporter.core.model.workloads import Workload
from exporter.core.simulation.bounds.batches import largest
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scenarios.baseline import Baseline
from exporter.core.simulation.scenarios.changes import MAX_ADDED_NODES, add_like
from exporter.core.simulation.scenarios.check import Check

MAX_PODS = 150_000  # as many as the largest supported cluster has


def check_steps(
    fork: Fork, workloads: Sequence[Workload], without: Sequence[str], within: str
) -> list[Check]:
    """One for the workloads that need room at the same time. The first has all that are no hook."""
    pods = sum(each.replicas * each.pods_per_replica for each in workloads)
    if pods > MAX_PODS:
        raise InputError(f"the input makes {pods:,} pods, past the limit of {MAX_PODS:,}")
    rest = [each for each in workloads if not each.hooks]
    after = [[*rest, each] for each in workloads if "post" in each.hooks]
    before = [[each] for each in workloads if "pre" in each.hooks]
    baseline = Baseline(fork)
    return [Check(baseline, each, without, within) for each in (*(after or [rest]), *before)]


def nodes_to_add(
    fork: Fork, like: str, first: Sequence[Check], checks: Callable[[Fork], list[Check]]
) -> int | None:
    """The fewest copies of a node that make every check a yes. `first` is `checks(fork)`."""

    def are_enough(number: int) -> bool:
        grown = fork.fork()
        add_like(grown, like, number)
        return all(each.is_yes for each in checks(grown))

    if all(each.is_yes for each in first):
        return 0
    # A node for each pod is all that can help, and twice that covers every order.
    most = min(
        MAX_ADDED_NODES - sum(node.added for node in fork.nodes().values()),
        2 * sum(each.count + 1 for step in first for each in step.batches),
    )
    if most < 1:
        return None
    enough = 1
    while not are_enough(enough):
        if enough >= most:
            return None
        enough = min(most, 2 * enough)
    too_few = enough // 2
    return too_few + 1 + largest(enough - too_few - 1, lambda n: not are_enough(too_few + n))
