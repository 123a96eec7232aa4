"""Asks the real kube-scheduler where pods go."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from tests.support.api import Api, ApiError
from tests.support.control_plane import ControlPlane
from tests.support.objects import Object, node, pod
from tests.support.processes import eventually

PROBES = {"labelSelector": "probe"}
PRIORITIES = (-10, 0, 100, 1000)
OVERHEADS = {"kata": {"cpu": "250m", "memory": "120Mi"}, "gvisor": {"memory": "33554433"}}


def priority_class(value: int, *, preempts: bool = False) -> str:
    return f"{'preempts' if preempts else 'waits'}-{value}"


def install_classes(api: Api) -> None:
    """Creates the priority and runtime classes that generated pods name."""
    for name, overhead in OVERHEADS.items():
        runtime = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "handler": name}
        api.create(runtime | {"metadata": {"name": name}, "overhead": {"podFixed": overhead}})
    for value in PRIORITIES:
        for preempts in (False, True):
            name = priority_class(value, preempts=preempts)
            api.create(
                {
                    "apiVersion": "scheduling.k8s.io/v1",
                    "kind": "PriorityClass",
                    "metadata": {"name": name},
                    "value": value,
                    "preemptionPolicy": "PreemptLowerPriority" if preempts else "Never",
                }
            )

    def admitted() -> None:  # admission learns of priority classes through a watch
        spec = {"priorityClassName": name, "containers": [{"name": "a", "image": "a"}]}
        trial = {"metadata": {"name": "trial"}, "spec": spec}
        try:
            api.request("POST", "/api/v1/namespaces/default/pods?dryRun=All", trial)
        except ApiError as error:
            raise AssertionError(error) from error

    eventually(admitted)


def probe(name: str, spec: Object) -> Object:
    metadata = {"name": name, "namespace": "probes", "labels": {"probe": ""}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


@contextmanager
def fresh_scheduler(cluster: ControlPlane) -> Iterator[None]:
    """A scheduler that starts now, so that its cache cannot lag. The probes go when it stops."""
    cluster.start_scheduler()
    try:
        yield
    finally:
        cluster.stop_scheduler()
        cluster.api.delete_all("v1", "Pod", **PROBES)


@contextmanager
def probes_removed_afterwards(api: Api) -> Iterator[None]:
    """Ends once the scheduler's cache has lost the probes too.

    A sentinel node holds one pod, which is deleted after the probes. So the next is bound only
    when the scheduler has seen all of that.
    """
    mark = {"sentinel": "true"}
    taint = {"key": "sentinel", "effect": "NoSchedule"}
    tolerations = [{"key": "sentinel", "operator": "Exists"}]
    sentinel = pod("sentinel", nodeSelector=mark, tolerations=tolerations)

    def bind_sentinel() -> None:
        api.create(sentinel)
        eventually(lambda: "nodeName" in api.get(sentinel)["spec"])

    if not api.list("v1", "Node", labelSelector="sentinel"):
        api.create(node("sentinel", {"pods": 1}, labels=mark, taints=[taint]))
        bind_sentinel()
    yield
    api.delete_all("v1", "Pod", **PROBES)
    api.delete(sentinel)
    bind_sentinel()


def submit(
    api: Api, probes: Sequence[Object], meanwhile: Callable[[], None] = lambda: None
) -> Counter[str]:
    """Waits until every probe is bound or given up on. Returns the bound ones per node."""

    def settled() -> list[Object]:
        meanwhile()
        pods = api.list("v1", "Pod", **PROBES)
        undecided = [each["metadata"]["name"] for each in pods if not _decided(each)]
        assert not undecided
        return pods

    api.create(*probes)
    pods = eventually(settled, interval=0.02 if len(probes) == 1 else 0.1)
    return Counter(each["spec"]["nodeName"] for each in pods if "nodeName" in each["spec"])


def _decided(probe: Object) -> bool:
    status = probe["status"]
    refused = any(found.get("reason") == "Unschedulable" for found in status.get("conditions", []))
    return "nodeName" in probe["spec"] or (refused and "nominatedNodeName" not in status)
