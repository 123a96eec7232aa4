"""Does for every node what its kubelet would report to the API server."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from tests.support.api import Api, ApiError
from tests.support.objects import Object
from tests.support.watch import Watch

ChoiceOfPods = Callable[[Object], bool]


def is_ready(pod: Object) -> bool:
    conditions = pod["status"].get("conditions", [])
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


class Kubelets:
    """Makes each bound pod Running and Ready, and ends each terminating one.

    A change of the attributes applies to later events at once, and to all pods at `sync`.
    """

    dead: set[str]  # nodes on which nothing is done
    keep_pending: ChoiceOfPods  # as if in their init containers
    keep_unready: ChoiceOfPods
    keep_terminating: ChoiceOfPods
    events: list[tuple[str, Object]]  # ADDED, MODIFIED or DELETED, and the pod

    def __init__(self, api: Api) -> None:
        self._api = api
        self.reset()
        self.watch = Watch(api, "v1", "Pod", self._on_event)

    def reset(self) -> None:
        self.dead, self.events = set(), []
        self.keep_pending = self.keep_unready = self.keep_terminating = lambda pod: False

    def sync(self, pods: list[Object]) -> bool:
        """Whether any of the pods needed something done."""
        self.watch.check()
        return sum(map(self._sync, pods)) > 0

    def _on_event(self, change: str, pod: Object) -> None:
        self.events.append((change, pod))
        if change != "DELETED":
            self._sync(pod)

    def _sync(self, pod: Object) -> bool:
        if not (step := self._next_step(pod)):
            return False
        try:
            step()
        except ApiError as error:
            if error.status not in (404, 409):  # the pod has changed, so another event follows
                raise
        return True

    def _next_step(self, pod: Object) -> Callable[[], object] | None:
        metadata, phase = pod["metadata"], pod["status"]["phase"]
        node, finished = pod["spec"].get("nodeName"), phase in ("Succeeded", "Failed")
        if not node or node in self.dead:
            return None
        if "deletionTimestamp" in metadata:
            if self.keep_terminating(pod):
                return None
            # A Job's controller may wait for the last phase before it lifts its finalizer.
            if metadata.get("finalizers") and not finished:
                return partial(self._report, pod, "Failed", ready=False)
            return partial(self._remove, pod) if metadata["deletionGracePeriodSeconds"] else None
        if finished or self.keep_pending(pod):
            return None
        ready = not self.keep_unready(pod)
        if (phase, is_ready(pod)) == ("Running", ready):
            return None
        return partial(self._report, pod, "Running", ready=ready)

    def _report(self, pod: Object, phase: str, *, ready: bool) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        others = [each for each in pod["status"].get("conditions", []) if each["type"] != "Ready"]
        condition = {"type": "Ready", "status": str(ready), "lastTransitionTime": now}
        status = {"startTime": now} | pod["status"]
        status |= {"phase": phase, "conditions": [*others, condition]}
        seen = {"resourceVersion": pod["metadata"]["resourceVersion"]}
        self._api.patch(pod, {"metadata": seen, "status": status}, "status")

    def _remove(self, pod: Object) -> None:
        self._api.delete(pod, uid=pod["metadata"]["uid"])  # a StatefulSet uses the name again
