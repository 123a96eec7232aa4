"""Whether a running Job outlives the eviction of some of its pods."""

from typing import NamedTuple

from exporter.core.model.records import Pod
from exporter.core.simulation.cluster.fork import Fork
from exporter.core.simulation.scheduler.owners import owner_of

_FAILING = frozenset({"FailJob", "FailIndex"})


class JobFailure(NamedTuple):
    cause: str
    is_certain: bool
    ends_other_pods: bool  # else only the index of the evicted pod fails


def job_failure(fork: Fork, pod: Pod, evictions: int = 1) -> JobFailure | None:
    """None if it lives on, or if the pod is of no Job that the input has."""
    owner = owner_of(fork, pod) if pod.owner and pod.owner.kind == "Job" else None
    if owner is None or (job := owner.record.job) is None:
        return None
    fails, action = f"the Job {owner.key} fails", job.on_disruption
    per_index, counts = job.backoff_limit_per_index, action == "Count"
    # An earlier rule on exit codes may match the signal that ends the pod.
    is_certain = "Ignore" not in job.on_exit_codes
    if action in _FAILING:
        is_certain &= job.on_exit_codes <= _FAILING
        cause = f"{fails}: its podFailurePolicy says {action} for an eviction"
        return JobFailure(cause, is_certain, action == "FailJob")
    if counts and job.failed + evictions > job.backoff_limit:
        cause = f"{fails}: an eviction counts as a failure, and backoffLimit is {job.backoff_limit}"
        return JobFailure(cause + f" with {job.failed} used" * bool(job.failed), is_certain, True)
    if counts and per_index is not None and job.failed >= per_index:
        cause = f"{fails}: an eviction counts as a failure, and backoffLimitPerIndex is {per_index}"
        return JobFailure(cause, is_certain and not per_index, False)
    if job.on_exit_codes & _FAILING:
        return JobFailure(f"{fails} if its podFailurePolicy matches the exit code", False, False)
    return None
