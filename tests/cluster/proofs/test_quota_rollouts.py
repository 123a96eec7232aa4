"""The real controllers roll a Deployment under a quota. Pods name their node, so none waits."""

from contextlib import suppress
from itertools import product

from tests.cluster.proofs.oracle import TIMEOUT, in_parallel
from tests.cluster.proofs.product import ask
from tests.cluster.proofs.test_controllers import READY
from tests.scheduling.asking import deployment, host, quota
from tests.support.api import ApiError
from tests.support.control_plane import ControlPlane
from tests.support.processes import eventually

# Replicas and cores of each, before and after; and the cores of the quota.
CASES = [
    *product([(3, 1)], [(3, 2)], (6, 7)),
    *product([(3, 2)], [(3, 1)], (6, 7)),
    *product([(3, 1)], [(1, 3)], (3, 4)),
]
TRIES = 5


class QuotaOverrunError(Exception):
    """The quota's controller counted from a cache that lacked a new pod, so one more got in."""


def in_namespace(item, namespace):
    return item | {"metadata": item["metadata"] | {"namespace": namespace}}


def pods_in(api, namespace):
    return api.list("v1", "Pod", fieldSelector=f"metadata.namespace={namespace}")


def cores_of(pod):
    return int(pod["spec"]["containers"][0]["resources"]["requests"]["cpu"])


def ends(api, written, limit):
    """Does the kubelet's work until all pods are new, or the quota refuses the next for good."""
    namespace, spec = written["metadata"]["namespace"], written["spec"]

    def at_rest():
        pods = pods_in(api, namespace)
        if sum(map(cores_of, pods)) > int(limit["spec"]["hard"]["requests.cpu"]):
            raise QuotaOverrunError(namespace)
        for each in pods:
            if "deletionTimestamp" in each["metadata"]:
                api.delete(each)
            elif each["status"]["phase"] != "Running":
                api.set_status(each, READY)
        new = sum(cores_of(each) == cores_of(spec["template"]) for each in pods)
        assert len(pods) == spec["replicas"]
        charged = api.get(limit)
        assert int(charged["status"]["used"]["requests.cpu"]) == sum(map(cores_of, pods))
        if new == len(pods):
            assert api.get(written)["status"].get("availableReplicas") == new
            return True
        next_pod = {"apiVersion": "v1", "kind": "Pod", "spec": spec["template"]["spec"]}
        try:
            api.dry_run(next_pod | {"metadata": {"name": "next", "namespace": namespace}})
        except ApiError as error:
            assert "exceeded quota" in str(error)
            assert api.get(limit) == charged, "the controller has just made it"
            return False
        raise AssertionError("the controller has yet to make the next pod")

    def patiently():
        try:
            return at_rest()
        except (ApiError, KeyError) as error:  # a pod has gone meanwhile, or a status is not there
            raise AssertionError(error) from error

    return eventually(lambda: [patiently()], TIMEOUT, interval=0.3)[0]


def test_a_rollout_ends_under_a_quota_if_and_only_if_the_verdict_is_yes(tmp_path):
    node = host("a", 64)

    def roll_while_enforced(number):
        """A run in which Kubernetes broke its own quota says nothing of the verdict."""
        for attempt in range(TRIES):
            with suppress(QuotaOverrunError):
                return roll(f"team-{number}-{attempt}", *CASES[number])
        raise AssertionError(f"the quota of {CASES[number]} was overrun {TRIES} times")

    def roll(namespace, before, after, hard):
        old, new = (
            in_namespace(deployment("web", *each, nodeName="a"), namespace)
            for each in (before, after)
        )
        limit = in_namespace(quota({"requests.cpu": str(hard)}), namespace)
        api.create(limit)
        eventually(lambda: "used" in api.get(limit).get("status", {}), TIMEOUT)
        api.create(old)
        assert ends(api, old, limit)
        stored = [node, api.get(limit), *pods_in(api, namespace)]
        api.replace(new)
        return stored, new, ends(api, new, limit)

    with ControlPlane(tmp_path) as plane:
        api = plane.api
        api.create(node)
        plane.start_controllers("deployment", "replicaset", "resourcequota")
        observed = in_parallel(roll_while_enforced, range(len(CASES)))
    found = [
        (ask(stored, "check", manifests=[new])["verdict"], ended) for stored, new, ended in observed
    ]
    assert found == [("no", False), ("yes", True)] * 3
