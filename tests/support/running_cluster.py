"""A control plane whose scheduler, controllers and kubelets all run."""

import itertools
import re
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tests.support.control_plane import ControlPlane
from tests.support.kubelets import Kubelets
from tests.support.objects import Object
from tests.support.processes import TIMEOUT, eventually

CONTROLLERS = (
    "daemonset",
    "deployment",
    "disruption",
    "ephemeral-volume",
    "garbagecollector",
    "job",
    "persistentvolume-binder",
    "pv-protection",
    "pvc-protection",
    "replicaset",
    "replicationcontroller",
    "resource-claim-controller",
    "statefulset",
    "taint-eviction-controller",
)
_QUOTA_CONTROLLER = "quota-controller"
_POD_OWNERS = (
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("batch/v1", "Job"),
)
_JOB_BATCH_SECONDS = 1.1  # the Job controller looks at a change a second after it
_SCHEDULER_HAS_WORK = re.compile(
    r'^scheduler_(pending_pods\{queue="(active|backoff)"|goroutines\{operation="binding")\} [1-9]',
    re.MULTILINE,
)


class RunningCluster:
    """A trial is `api.create(...)`, `settle()`, a change, `settle()`, and `wipe()`.

    Quotas are counted only within `settle`, so settle after creating one and before its pods.
    """

    def __init__(self, plane: ControlPlane) -> None:
        self.plane, self.api, self.kubectl = plane, plane.api, plane.kubectl
        self._retries = itertools.count()
        plane.reset()
        plane.start_controllers(*CONTROLLERS)
        # Its races can leave a pod that preempts waiting for five minutes.
        plane.scheduler_flags = ["--feature-gates=SchedulerAsyncPreemption=false"]
        plane.start_scheduler()
        self.kubelets = Kubelets(self.api)
        plane.on_reset.callback(self.kubelets.watch.close)
        self._started = dict(plane.processes)
        self._await_garbage_collector()

    @property
    def is_as_started(self) -> bool:
        return self._started.items() <= self.plane.processes.items()

    def pods(self, **query: str) -> list[Object]:
        return self.api.list("v1", "Pod", **query)

    def settle(self, until: Callable[[], object] = lambda: True) -> list[Object]:
        """Waits until nothing more would happen, and returns the pods.

        What waits on a clock needs `until`: `minReadySeconds`, `tolerationSeconds`, and the 10 s
        before a Job replaces a failed pod.
        """
        deadline = time.monotonic() + TIMEOUT
        self._signal(_QUOTA_CONTROLLER, signal.SIGSTOP)
        while True:
            revision = self._await_idle()
            pods = self.pods()
            waiting_for = (
                (self.kubelets.sync(pods) and "kubelets")
                or self._scheduler_work(pods)
                or self._controller_work(revision)
                or (self.api.revision() != revision and "writes to end")
                or (self._recount_quotas() and "quotas")
                or (not until() and "the test's condition")
            )
            if not waiting_for:
                return pods
            assert time.monotonic() < deadline, f"still waiting for {waiting_for}"

    def wipe(self) -> None:
        """Removes every object, and what the kubelets were told. All keeps running."""
        self._signal(_QUOTA_CONTROLLER, signal.SIGCONT)
        self.plane.wipe(self.kubelets.watch.thread)
        self.kubelets.reset()

    def _await_idle(self) -> str:
        return self.plane.await_idle(self.kubelets.watch.thread)

    def _scheduler_work(self, pods: list[Object]) -> str | None:
        waiting = [
            each
            for each in pods
            if "nodeName" not in each["spec"]
            and each["spec"]["schedulerName"] == "default-scheduler"
            and "deletionTimestamp" not in each["metadata"]
        ]
        if not waiting or "kube-scheduler" not in self.plane.processes:
            return None
        for each in waiting:
            if not each["status"].get("conditions"):
                return f"a decision on {each['metadata']['name']}"
        found = _SCHEDULER_HAS_WORK.search(self.plane.scheduler.request("GET", "/metrics"))
        return found and found[0]

    def _controller_work(self, revision: str) -> str | None:
        """All others act as soon as they see a change, so being idle they have nothing to do."""
        jobs = self.api.list("batch/v1", "Job")
        if any("completionTime" not in each["status"] for each in jobs):
            time.sleep(_JOB_BATCH_SECONDS)
            if self._await_idle() != revision:
                return "Jobs"
        return None

    def _recount_quotas(self) -> bool:
        """Whether a status changed. If so, the controllers that were refused try again.

        Admission charges for a pod before the pod is stored. A recount in between misses it and
        lets one too many in, so the quota controller runs only while the others are paused.
        """
        if not (quotas := self.api.list("v1", "ResourceQuota")):
            self._signal(_QUOTA_CONTROLLER, signal.SIGCONT)
            return False
        if _QUOTA_CONTROLLER not in self.plane.processes:
            self.plane.start_controllers("resourcequota", process=_QUOTA_CONTROLLER)
        with self._quota_controller_alone():
            self._await_idle()
            for limit in ("1", None):  # only a change of its limits has a quota counted at once
                for each in quotas:
                    self.api.patch(each, {"spec": {"hard": {"count/podtemplates": limit}}})
                counted = eventually(self._counted_quotas, interval=0.01)
        changed = [
            old["metadata"]["namespace"]
            for old, new in zip(quotas, counted, strict=True)
            if old["status"] != new["status"]
        ]
        mark = {"metadata": {"annotations": {"example.com/retry": str(next(self._retries))}}}
        for kind in _POD_OWNERS if changed else ():
            for each in self.api.list(*kind):
                if each["metadata"]["namespace"] in changed:
                    self.api.patch(each, mark)
        return bool(changed)

    def _counted_quotas(self) -> list[Object]:
        quotas = self.api.list("v1", "ResourceQuota")
        for each in quotas:
            assert each["status"].get("hard") == each["spec"].get("hard"), each
        return quotas

    @contextmanager
    def _quota_controller_alone(self) -> Iterator[None]:
        self._signal("kube-controller-manager", signal.SIGSTOP)
        self._signal(_QUOTA_CONTROLLER, signal.SIGCONT)
        try:
            yield
        finally:
            self._signal(_QUOTA_CONTROLLER, signal.SIGSTOP)
            self._signal("kube-controller-manager", signal.SIGCONT)

    def _signal(self, name: str, number: int) -> None:
        if process := self.plane.processes.get(name):
            process.popen.send_signal(number)

    def _await_garbage_collector(self) -> None:
        """It needs every kind in its cache, so it is the last controller to be ready."""
        owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "gone"}
        metadata = {"name": "orphan", "ownerReferences": [owner]}
        self.api.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata})
        orphan = "metadata.name=orphan"
        eventually(lambda: not self.api.list("v1", "ConfigMap", fieldSelector=orphan))


_shared: dict[ControlPlane, RunningCluster] = {}


def running_on(plane: ControlPlane) -> RunningCluster:
    """An empty cluster. What still runs from the last call is kept."""
    if (found := _shared.get(plane)) and found.is_as_started:
        found.wipe()
    else:
        _shared[plane] = RunningCluster(plane)
    return _shared[plane]
