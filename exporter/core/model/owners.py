"""What the core keeps of the objects that make pods, and of their autoscalers."""

from collections.abc import Callable

from msgspec import Struct

from exporter.core.model.records import Kind, Record
from exporter.core.model.workloads import Workload

WATCHED_WORKLOADS = {
    "Deployment": Kind.DEPLOYMENTS,
    "StatefulSet": Kind.STATEFUL_SETS,
    "DaemonSet": Kind.DAEMON_SETS,
    "Job": Kind.JOBS,
}
AUTOSCALERS = (Kind.AUTOSCALERS, Kind.SCALED_OBJECTS)


class JobState(Struct, frozen=True, gc=False):
    backoff_limit: int = 6
    failed: int = 0  # pods, so far
    backoff_limit_per_index: int | None = None
    # podFailurePolicy's action for a pod that is evicted: Count, Ignore, FailJob or FailIndex.
    on_disruption: str = "Count"
    on_exit_codes: frozenset[str] = frozenset()  # the actions of earlier rules, which may match too
    replaces_terminating: bool = True  # else it waits until the pod has ended


class Progress(Struct, frozen=True, gc=False):
    """Of a rollout that has not ended. With no field set, its controller has yet to tell."""

    updated: int | None = None  # pods of the present template
    label: str = ""  # with `value`, a label that only such pods have
    value: str = ""


class WorkloadObject(Record, frozen=True):
    """A Deployment, StatefulSet, DaemonSet or Job as the cluster has it."""

    digest: str  # of its template; empty if unknown
    replicas: int = 1  # a Job's: the pods that it still wants at once
    progress: Progress | None = None  # None once all its pods have the present template
    job: JobState | None = None
    finished: bool = False  # a Job that makes no more pods
    # Converts it as a manifest would be, which is slow. None if it has no readable template.
    read: Callable[[], Workload | None] | None = None


class Autoscaler(Record, frozen=True):
    """A HorizontalPodAutoscaler, or a ScaledObject of KEDA."""

    target: tuple[str, str, str]  # namespace, kind and name
    least: int
    most: int
    scales_from_zero: bool = False  # else a workload at zero stays there
    paused: bool = False
    made_by: str = ""  # the kind of its controller
