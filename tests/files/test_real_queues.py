"""The queues that Kueue's and GKE's guides publish, in both API versions."""

import json

import pytest
import yaml

from tests.core.model import by
from tests.support.exporter import metrics, run
from tests.support.kueue import GPU, REAL_POLICIES, flavor, needs_real_policies, pod_set, workload
from tests.support.objects import listing, node, pod

pytestmark = needs_real_policies
RENAMED = {"cohort": "cohortName"}, {"cohortName": "cohort"}
BORROWING = [f"borrowing-{each}" for each in ("team-a", "team-b", "spot", "flavors")]


@pytest.fixture(params=["as published", "in the other version"])
def read(request):
    def other(item):
        was_old = item["apiVersion"].endswith("v1beta1")
        spec = {RENAMED[not was_old].get(k, k): each for k, each in item.get("spec", {}).items()}
        return item | {"apiVersion": f"kueue.x-k8s.io/v1beta{1 + was_old}", "spec": spec}

    def read(names, *more):
        texts = ((REAL_POLICIES / "examples" / f"queues-{each}.yaml").read_text() for each in names)
        objects = [item for text in texts for item in yaml.safe_load_all(text) if item]
        objects = objects if request.param == "as published" else list(map(other, objects))
        return json.dumps(listing([*objects, pod("any", node="n"), *(more or [node("n")])]))

    return read


def ask(dump, *args):
    return json.loads(run(*args, "--from", "-", "-o", "json", stdin=dump).stdout)


def test_every_file_is_tried_here_and_reads_as_it_is_without_a_fault():
    paths = sorted((REAL_POLICIES / "examples").glob("queues-*"))
    tried = [*BORROWING, "preemption", "cohort-tree", "gpu-topology", "provisioning"]
    assert {path.stem.removeprefix("queues-") for path in paths} == set(tried)
    found = metrics(
        *(each for path in paths for each in ("--from", path)),
        "--from",
        "-",
        stdin=json.dumps(node("n")),
    )
    assert found.value("invalid_objects") == 0
    assert len(by(found, "queue_quota", "queue")) == 8


def test_borrowing_limits_and_a_queue_that_only_lends(read):
    asks = pod_set({"cpu": 16, "memory": "1Gi"})
    waiting = [workload("w", "lq-team-a", asks, namespace="team-a"), node("n")]
    found = metrics("--from", "-", stdin=read(BORROWING))
    for queue in ("cq-team-a", "cq-team-b"):
        available = by(found, "queue_available", "flavor", queue=queue, resource="cpu")
        assert available == {"on-demand": 15, "spot": 40}  # 10 and its limit of 5; all that is lent
    memory = found.value("queue_available", queue="cq-team-a", flavor="on-demand", unit="byte")
    assert memory == 20 * 2**30  # its limit would allow 25Gi, and the cohort has 20Gi
    answer = ask(read(BORROWING, *waiting), "explain", "workload/team-a/w")
    assert (answer["reason"], answer["flavors"]) == ("admissible", ["spot"])


def test_two_resource_groups_and_a_queue_without_any(read):
    asks = workload("w", "q", pod_set({"cpu": "1600m", "gpu": 1}))
    local = asks | {"kind": "LocalQueue", "metadata": {"name": "q"}}
    local["spec"] = {"clusterQueue": "emergency-cluster-queue"}
    more = node("n"), flavor("default-flavor", {}), flavor("gpu", {}), local, asks
    dump = read(["preemption", "cohort-tree"], *more)
    found = metrics("--from", "-", stdin=dump)
    assert set(by(found, "queue_available", "queue", resource="cpu").values()) == {1.6}
    assert found.value("queue_available", resource="gpu") == 2**30
    assert found.value("queue_quota", queue="unused-cluster-queue") is None
    assert ask(dump, "explain", "workload/default/w")["flavors"] == ["default-flavor", "gpu"]


def checked(dump, queue, tmp_path):
    template = pod_set({"cpu": 1, GPU: 8}, restartPolicy="Never")["template"]
    metadata = {"name": "train", "labels": {"kueue.x-k8s.io/queue-name": queue}}
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata}
    (tmp_path / "job.json").write_text(json.dumps(job | {"spec": {"template": template}}))
    return ask(dump, "check", "-f", tmp_path / "job.json")


@pytest.mark.parametrize(("levels", "verdict"), [(3, "yes"), (2, "no")])
def test_a_flavor_with_a_label_a_toleration_and_a_topology(read, tmp_path, levels, verdict):
    place = [f"cloud.provider.com/topology-{each}" for each in ("block", "rack")]
    labels = dict.fromkeys(["kubernetes.io/hostname", *place][:levels], "n")
    labels["cloud.provider.com/node-group"] = "tas-group"
    tainted = node("n", {GPU: 8}, labels=labels, taints=[{"key": GPU, "effect": "NoSchedule"}])
    assert (
        checked(read(["gpu-topology"], tainted), "tas-user-queue", tmp_path)["verdict"] == verdict
    )


def test_an_admission_check_and_a_flavor_without_a_spec(read, tmp_path):
    answer = checked(read(["provisioning"]), "user-queue", tmp_path)
    assert answer["verdict"] == "maybe"
    assert answer["unmodelled"] == ["queue admission check sample-prov"]
