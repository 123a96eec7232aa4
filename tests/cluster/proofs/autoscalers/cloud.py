"""What both comparisons share: the start of a new node, and the wait until nothing more happens."""

from contextlib import suppress

from tests.cluster.proofs.autoscalers.trials import LATER, TRIAL, pod_of
from tests.scheduling.asking import HOST
from tests.support.api import ApiError
from tests.support.processes import eventually
from tests.support.watch import Watch

STARTING = {"key": "startup-taint.cluster-autoscaler.kubernetes.io/test", "effect": "NoSchedule"}
READY = {"type": "Ready", "status": "True", "lastTransitionTime": "2025-01-01T00:00:00Z"}
PATIENCE = 1800  # seconds


class Cloud:
    """A node gets its DaemonSet's pod and an agent's label, and only then takes other pods."""

    kinds = (("v1", "Node"), ("v1", "Pod"), ("apps/v1", "DaemonSet"))

    def __init__(self, plane, trials):
        self.plane, self.api, self.trials = plane, plane.api, trials
        self._daemon_sets = {
            each.name: self.api.create(each.daemon_set()) for each in trials if each.daemon_cpu
        }
        self.process = None
        self._watch = Watch(self.api, "v1", "Node", self._start_node)

    def close(self):
        self._watch.close()
        if self.process:
            self.process.kill()

    def require_running(self):
        self._watch.check()
        if self.process and self.process.popen.poll() is not None:
            raise RuntimeError(f"the autoscaler has ended:\n{self.process.logs[-4000:]}")

    def objects(self):
        return [each for kind in self.kinds for each in self.api.list(*kind)]

    def passes(self):
        """How often the autoscaler has looked at the pending pods, or a value that shows it."""
        raise NotImplementedError

    def is_launching(self):
        return any(
            STARTING in each["spec"].get("taints", ()) for each in self.api.list("v1", "Node")
        )

    def settle(self):
        """Until three whole passes of the autoscaler have changed nothing."""
        before = None
        while before != (before := self._progress()):
            eventually(lambda: self.require_running() or not self.is_launching(), PATIENCE, 0.5)
            for _ in range(4):
                last = self.passes()
                eventually(lambda last=last: self.passes() != last, PATIENCE, 0.3)

    def _progress(self):
        pods = self.api.list("v1", "Pod", fieldSelector="spec.nodeName=")
        tried = sum("conditions" in each["status"] for each in pods)
        return len(pods), tried, len(self.api.list("v1", "Node")), self.is_launching()

    def _start_node(self, change, node):
        metadata, taints = node["metadata"], node["spec"].get("taints", [])
        if change == "DELETED" or STARTING not in taints:
            return
        name = metadata["name"]
        if daemon_set := self._daemon_sets.get(metadata["labels"][TRIAL]):
            owner = {key: daemon_set["metadata"][key] for key in ("name", "uid")}
            owner |= {"apiVersion": "apps/v1", "kind": "DaemonSet"}
            agent = pod_of(daemon_set, f"agent-{name}", owner, nodeName=name)
            with suppress(ApiError):  # an earlier event has made it
                self.api.create(agent)
        stored = self.api.set_status(node, {"conditions": [READY]})
        labels = {HOST: name[-63:].lstrip("-"), LATER: "hopper"}
        seen = {"resourceVersion": stored["metadata"]["resourceVersion"], "labels": labels}
        others = [each for each in stored["spec"].get("taints", []) if each != STARTING]
        with suppress(ApiError):  # it has changed meanwhile, so another event follows
            self.api.patch(node, {"metadata": seen, "spec": {"taints": others}})
