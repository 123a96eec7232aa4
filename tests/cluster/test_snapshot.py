"""A snapshot of a live cluster holds all that the figures need, and nothing private."""

import json
import os
import re
import subprocess

from tests.cluster.random_clusters import random_cluster
from tests.cluster.scheduling import install_classes
from tests.support import kinds
from tests.support.exporter import ROOT, metrics, run
from tests.support.gpu_objects import (
    A10,
    BIND_REQUESTS,
    GPU_CLASSES,
    claim,
    devices,
    gpu_class,
    next_share,
    resource_slice,
    shared_card,
)
from tests.support.objects import container, node, pod, volume
from tests.support.programs import program

PRIVATE = "hunter2"


def test_a_snapshot_gives_the_series_of_the_live_cluster(cluster, tmp_path):
    generated = random_cluster(seed=0)
    install_classes(cluster.api)
    generated.create(cluster.api)
    talkative = container(
        "app",
        {"cpu": 1},
        image=PRIVATE,
        command=[PRIVATE],
        args=[PRIVATE],
        env=[{"name": "PASSWORD", "value": PRIVATE}],
    )
    note = {"note": PRIVATE}
    cluster.api.create(
        BIND_REQUESTS,
        GPU_CLASSES,
        *shared_card(),
        next_share(),
        node("vm", {A10: 4}, annotations=note),
        gpu_class("a10", A10),
        node("dra"),
        resource_slice("dra", "dra", devices(8)),
        claim("train", "dra", "gpu-0"),
        volume("data", "fast", "70Gi", csi={"driver": "csi.example.com", "volumeHandle": PRIVATE}),
        pod("talkative", node="vm", containers=[talkative], annotations=note),
    )
    config = tmp_path / "config.yaml"
    config.write_text(
        json.dumps({"profiles": generated.profiles, "storageClasses": {"fast": "1Ti"}})
    )

    live = metrics("--kubeconfig", cluster.kubeconfig, "--config", config)
    snapshot = run("snapshot", "--kubeconfig", cluster.kubeconfig)
    assert snapshot.returncode == 0, snapshot.stderr
    replayed = metrics("--from", "-", "--config", config, stdin=snapshot.stdout)

    assert live.value("gpus", kind="dra", state="in_use") == 1
    assert live.value("gpu_group_requested_gpus", mode="sm-sharing") == 0.6
    assert live.value("gpu_class_available") == 4
    assert live.value("storage_available_bytes") == (1024 - 70) * 2**30
    assert replayed.inventory() == live.inventory()
    assert PRIVATE not in snapshot.stdout + live.text


def test_the_kubectl_command_of_the_docs_dumps_every_kind_that_is_served(cluster, tmp_path):
    page = (ROOT / "docs" / "files.md").read_text()
    [command] = re.findall(r"with kubectl alone:\n\n```sh\n(.*?)```", page, re.DOTALL)
    for kind in (*kinds.BUILT_IN, *kinds.GATED, *kinds.CUSTOM):
        assert re.search(rf" {kind}[ .]", command), kind
    cluster.api.create(
        GPU_CLASSES,  # and no other custom kind is installed
        gpu_class("a10", A10),
        node("vm", {A10: 4}),
        pod("guest", {A10: 1}, node="vm"),
        node("dra"),
        resource_slice("dra", "dra", devices(8)),
        claim("train", "dra", "gpu-0"),
        volume("data", "fast", "70Gi"),
    )
    (tmp_path / "kubectl").symlink_to(program("kubectl"))
    env = {
        "PATH": f"{tmp_path}:{os.defpath}",
        "HOME": str(tmp_path),
        "KUBECONFIG": str(cluster.kubeconfig),
    }
    subprocess.run(["sh", "-ec", command], cwd=tmp_path, env=env, check=True)

    dumped = metrics("--from", tmp_path / "cluster.json")
    assert dumped.value("gpu_class_available") == 3
    assert dumped.value("gpus", kind="dra", state="in_use") == 1
    assert dumped.inventory() == metrics("--kubeconfig", cluster.kubeconfig).inventory()
