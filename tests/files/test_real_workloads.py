"""Public manifests give the pod sets that their SOURCES.md works out."""

import re
from collections import Counter

import pytest

from exporter.core.model.quantity import parse_quantity
from exporter.core.model.settings import Settings
from exporter.core.model.workloads import BLUE_GREEN, Release
from exporter.queries.fit import fit
from exporter.sources.files.manifests import read_release
from exporter.sources.workloads.profiles import profile_of
from tests.scheduling.asking import host, report_of
from tests.support.exporter import ROOT

FOLDER = ROOT.parent / "shared/real-workloads"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason=f"{FOLDER} is absent")

RESOURCES = {"gpu": "nvidia.com/gpu", "tpu": "google.com/tpu", "disk": "ephemeral-storage"}


def pods(count, **requests):
    amounts = {RESOURCES.get(key, key): parse_quantity(str(text)) for key, text in requests.items()}
    return count, amounts | {"pods": 1}


VLLM = pods(2, cpu=125, memory="1124Gi", gpu=8, disk="800Gi")
SMALL_SERVICES = ("email", "checkout", "payment", "productcatalog", "currency", "shipping")
EXPECTED = {
    "raycluster-multihost": {
        "head": pods(1, cpu=8, memory="40G"),
        "tpu-group": pods(4, cpu=24, memory="200G", tpu=4),
    },
    "rayjob-kueue": {
        "head": pods(1, cpu=1),
        "small-group": pods(1, cpu=1, memory="256Mi"),  # KubeRay's init container
        "submitter": pods(1, cpu="500m", memory="200Mi"),
    },
    "rayservice-gpu": {
        "head": pods(1, cpu=2, memory="8Gi"),
        "gpu-group": pods(1, cpu=3, memory="12Gi", gpu=1),
    },
    "lws-vllm": {"leader": VLLM, "worker": VLLM},
    "lws-exclusive": {"leader": pods(3, cpu="50m"), "worker": pods(9, cpu="50m")},
    "jobset-exclusive": {"workers": pods(9)},
    "pytorchjob": {"Master": pods(1, gpu=1), "Worker": pods(1, gpu=1, cpu="50m", memory="10Mi")},
    "mpijob": {"Launcher": pods(1), "Worker": pods(2, gpu=1)},
    "volcano-job": {"default-nginx": pods(6, cpu=1)},
    "rollout-bluegreen": {"rollout-bluegreen": pods(2)},
    "job-kueue-topology": {"tas-sample-required": pods(10, cpu=1, memory="200Mi")},
    "kueue-queues": {},
    "deployment-vllm": {"vllm-gemma-deployment": pods(1, cpu=2, memory="10Gi", gpu=1, disk="10Gi")},
    "statefulset-cassandra": {"cassandra": pods(3, cpu="500m", memory="1Gi")},
    "daemonset-device-plugin": {"nvidia-device-plugin-daemonset": pods(1)},
    "dra-first-available": {"pod0": pods(1), "pod1": pods(1)},
    "release-ingress-nginx": {
        "ingress-nginx-controller": pods(1, cpu="100m", memory="90Mi"),
        "ingress-nginx-admission-create": pods(1),
        "ingress-nginx-admission-patch": pods(1),
    },
    "release-online-boutique": {
        **{f"{name}service": pods(1, cpu="100m", memory="64Mi") for name in SMALL_SERVICES},
        "frontend": pods(1, cpu="100m", memory="64Mi"),
        "recommendationservice": pods(1, cpu="100m", memory="220Mi"),
        "cartservice": pods(1, cpu="200m", memory="64Mi"),
        "loadgenerator": pods(1, cpu="300m", memory="256Mi"),
        "redis-cart": pods(1, cpu="70m", memory="200Mi"),
        "adservice": pods(1, cpu="200m", memory="180Mi"),
    },
}
UNMODELLED = {
    "rayjob-kueue": {"queue"},
    "job-kueue-topology": {"queue"},
    "lws-exclusive": {"exclusive topology"},
    "jobset-exclusive": {"exclusive topology"},
    "volcano-job": {"another scheduler"},
}


def workloads(name):
    return read_release([str(FOLDER / f"{name}.yaml")], "default", Settings()).workloads


def test_every_file_is_expected():
    assert {path.stem for path in FOLDER.glob("*.yaml")} == set(EXPECTED)


@pytest.mark.parametrize("name", EXPECTED)
def test_pod_sets(name):
    counts, requests, unmodelled = Counter(), {}, set()
    for workload in workloads(name):
        for each in workload.pod_sets:
            role = re.sub(r"-[0-9]*$", "", each.name or workload.name)
            counts[role] += workload.replicas * each.count
            requests[role] = each.template.requests
            unmodelled.update(workload.unmodelled, each.template.constraints.unmodelled)
    assert {role: (counts[role], requests[role]) for role in counts} == EXPECTED[name]
    assert unmodelled == UNMODELLED.get(name, set())


def test_what_is_worth_noticing():
    def one(name):
        return workloads(name)[0]

    pool = "cloud.google.com/gke-nodepool"
    assert one("lws-exclusive").replica_within == pool
    assert [(s.count, s.within) for s in one("jobset-exclusive").pod_sets] == [(3, pool)] * 3
    assert one("job-kueue-topology").within.endswith("rack")
    assert one("rollout-bluegreen").strategy == BLUE_GREEN
    assert not one("volcano-job").gang
    [claim] = one("statefulset-cassandra").pod_sets[0].template.new_volumes
    assert (claim.storage_class, claim.size) == ("fast", 2**30)
    assert len(one("dra-first-available").pod_sets[0].template.new_claims) == 1
    ports = one("release-ingress-nginx").pod_sets[0].template.constraints.host_ports
    assert [each.port for each in ports] == [80, 443]


# On one node of 4 cores, 64Gi and 2 GPUs, with 110 slots for pods. A cause follows its count.
SINGLE_PODS = {
    "daemonset-device-plugin": [(1,)],
    "deployment-vllm": [(2,)],
    "dra-first-available": [(0, "device class gpu.example.com does not exist")] * 2,
    "job-kueue-topology": [(0, "queue")],  # the node is in no rack
    "release-ingress-nginx": [(1,), (110,), (110,)],  # the controller has host ports
    "release-online-boutique": [(13,), (20,), (20,), *[(40,)] * 8, (57,)],
    "rollout-bluegreen": [(110,)],
    "statefulset-cassandra": [(8, "immediate volume")],
}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_single_pod_gets_a_count_that_is_exact_or_names_its_cause(name):
    resources = {"memory": "64Gi", "ephemeral-storage": "1Ti", "nvidia.com/gpu": 2}
    report = report_of([host("a", 4, resources=resources, labels={"kubernetes.io/os": "linux"})])
    release = read_release([str(FOLDER / f"{name}.yaml")], "default", report.settings)
    answers = [fit(report, profile_of(Release((w,), release.records))) for w in release.workloads]
    single = sorted((a for a in answers if a.pods_per_replica == 1), key=lambda a: a.replicas)
    for found, (replicas, *causes) in zip(single, SINGLE_PODS.get(name, []), strict=True):
        assert (found.replicas, found.upper_bound) == (replicas, bool(causes))
        assert all(map(str.endswith, found.unmodelled, causes))
        assert len(found.unmodelled) == len(causes)
