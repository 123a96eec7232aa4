"""A pod that takes its record from the replica before it gets the one that it would have alone."""

import json
from random import Random

import pytest

from exporter.sources.objects.pods import to_pod
from exporter.sources.objects.replicas import Replicas
from tests.core.model import parsed, settings_of
from tests.support.costs import calls
from tests.support.objects import GPU, container, pod
from tests.support.volume_objects import ephemeral, mounts

SETTINGS = [
    settings_of({}),
    settings_of({"countMemoryEmptyDirs": True, "excludeNodes": ["b"], "ignoredResources": ["cpu"]}),
]
VALUES = ["", "b", "false", "-1", "Failed", "DaemonSet", "x" * 40_000, 7, None, [], {}, [{}] * 200]
ANNOTATIONS = {
    "cni.projectcalico.org/podIP": "10.0.0.1/32",
    "gpu-fraction": "0.5",
    "hami.io/vgpu-devices-allocated": "GPU-0,NVIDIA,1000,10:;",
    "karpenter.sh/do-not-disrupt": "true",
    "kubernetes.io/config.mirror": "1",
    "kueue.x-k8s.io/workload": "job-web",
}
VOLUMES = [
    *mounts("data"),
    {"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": "1Gi"}},
    {"name": "disk", "gcePersistentDisk": {"pdName": "one"}},
    ephemeral("scratch", "fast"),
]


def replica(number, volumes=(), annotations=None):
    asks = {"requests": {"cpu": "1", "memory": "1Gi", GPU: "1"}}
    made = pod(
        f"web-{number}",
        node="abc"[number % 3],
        labels={"app": "web", "runai-gpu-group": "g"},
        containers=[container("main", resources=asks, ports=[{"hostPort": 80}])],
        volumes=[{"name": f"kube-api-access-{number}", "projected": {}}, *volumes],
        tolerations=[{"key": "spot", "operator": "Exists"}],
        priority=1,
    )
    made["metadata"] |= {
        "annotations": annotations or {},
        "creationTimestamp": f"2026-01-01T00:00:{number % 60:02}Z",
        "deletionTimestamp": None,
        "ownerReferences": [{"kind": "ReplicaSet", "name": "web", "controller": True}],
        "resourceVersion": str(number),
    }
    made["status"] = {
        "phase": "Running",
        "conditions": [{"type": "Ready", "status": "True"}],
        "containerStatuses": [{"name": "main", "resources": asks}],
    }
    return json.loads(json.dumps(made))


def places(parent):
    for key in parent if isinstance(parent, dict) else range(len(parent)):
        yield parent, key
        if isinstance(parent[key], dict | list):
            yield from places(parent[key])


@pytest.mark.parametrize("seed", range(8))
def test_whatever_differs_between_two_replicas(seed):
    chance, replicas = Random(seed), Replicas()
    for _ in range(30):
        volumes = [each for each in VOLUMES if chance.random() < 0.25]
        settings = chance.choice(SETTINGS)
        for number in range(10):
            annotations = dict(each for each in ANNOTATIONS.items() if chance.random() < 0.04)
            item = replica(number, volumes, annotations)
            if chance.random() < 0.5:
                parts = [item["metadata"], item["spec"], item["status"]]
                parent, key = chance.choice([each for part in parts for each in places(part)])
                parent[key] = chance.choice(VALUES)
            if chance.random() < 0.1:
                settings = chance.choice(SETTINGS)
            _, decoded = parsed(item)
            assert replicas.to_pod(decoded, settings) == to_pod(decoded, settings), item


def test_a_replica_with_its_own_token_volume_and_address_is_spared_the_work():
    first, second = (
        parsed(replica(number, annotations={"cni.projectcalico.org/podIP": str(number)}))[1]
        for number in range(2)
    )
    replicas, settings = Replicas(), SETTINGS[0]
    replicas.to_pod(first, settings)
    short = calls(lambda: replicas.to_pod(second, settings))
    assert short < calls(lambda: to_pod(second, settings)) / 2
