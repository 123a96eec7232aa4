"""Public Helm charts are checked, installed on a roomy cluster, and checked again.

CHARTS names a folder of unpacked charts. One with a `ci-values.yaml` is installed with those.
"""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.scheduling.asking import host
from tests.support.exporter import run
from tests.support.objects import GPU, volume
from tests.support.programs import program

FOLDER = os.environ.get("CHARTS")
CHARTS = sorted(each.parent for each in Path(FOLDER).glob("*/Chart.yaml")) if FOLDER else []
DEFINITIONS_IN = {"cnpg-cluster": "cloudnative-pg"}
BUILT_IN = {
    "Deployment": "replicas",
    "StatefulSet": "replicas",
    "DaemonSet": "desiredNumberScheduled",
}
DISKS = {
    "apiVersion": "storage.k8s.io/v1",
    "kind": "StorageClass",
    "metadata": {
        "name": "disks",
        "annotations": {"storageclass.kubernetes.io/is-default-class": "true"},
    },
    "provisioner": "disks.example.com",
    "volumeBindingMode": "WaitForFirstConsumer",
}


def helm(cluster, *args):
    home = {key: str(cluster.plane.folder) for key in ("HOME", "XDG_CACHE_HOME")}
    command = [program("helm"), f"--kubeconfig={cluster.plane.kubeconfig}", *map(str, args)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | home)
    assert done.returncode == 0, done.stderr
    return done.stdout


def checked(cluster, namespace, manifests, *flags):
    given = "-f", "-", "-n", namespace, "-o", "json", "--kubeconfig", cluster.plane.kubeconfig
    done = run("check", *given, *flags, stdin=manifests)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def end_jobs(cluster):
    for each in cluster.pods(labelSelector="job-name", fieldSelector="status.phase=Running"):
        cluster.api.set_status(each, {"phase": "Succeeded"})


def provision(cluster):
    """Whether a claim was waiting for its volume."""
    claims = cluster.api.list("v1", "PersistentVolumeClaim")
    waiting = [each for each in claims if "volumeName" not in each["spec"]]
    waiting = [each for each in waiting if "selected-node" in json.dumps(each["metadata"])]
    made = {each["metadata"]["name"] for each in cluster.api.list("v1", "PersistentVolume")}
    for metadata, spec in ((each["metadata"], each["spec"]) for each in waiting):
        if metadata["uid"] not in made:
            claim = {key: metadata[key] for key in ("namespace", "name", "uid")}
            size, modes = spec["resources"]["requests"]["storage"], spec["accessModes"]
            disk = volume(metadata["uid"], "disks", size, claimRef=claim, accessModes=modes)
            cluster.api.create(disk | {"status": None})
    return bool(waiting)


def install(cluster, *args):
    """Returns the pods. Helm waits for its hooks, and the scheduler for volumes."""
    with ThreadPoolExecutor(1) as thread:
        installed = thread.submit(helm, cluster, "install", "--server-side=false", *args)
        while provision(cluster) or not installed.done():
            end_jobs(cluster)
            time.sleep(0.2)
    installed.result()
    cluster.plane.await_idle()
    while provision(cluster):
        cluster.plane.await_idle()
    return cluster.settle()


@pytest.mark.skipif(not CHARTS, reason="CHARTS names no folder of Helm charts")
@pytest.mark.parametrize("chart", CHARTS, ids=lambda chart: chart.name)
def test_a_chart_gets_a_yes_and_runs_and_is_then_unchanged(running_cluster, chart):
    cluster, name, values = running_cluster, chart.name, chart / "ci-values.yaml"
    linux = {"kubernetes.io/os": "linux"}
    roomy = {"memory": "128Gi", GPU: 2}
    cluster.api.create(DISKS, *(host(each, 32, each, roomy, linux) for each in "abc"))
    cluster.api.create_namespace(name)
    if other := DEFINITIONS_IN.get(name):
        definitions = helm(cluster, "template", chart.parent / other, "-s", "templates/crds/*")
        assert cluster.kubectl("create", "-f", "-", stdin=definitions).returncode == 0
    cluster.settle()
    given = name, chart, "-n", name, *(("-f", values) if values.exists() else ())
    rendered = helm(cluster, "template", *given, "--kube-version", "1.34.3")
    before, modelled = (checked(cluster, name, rendered, *f) for f in ((), ["--no-dry-run"]))
    assert (modelled["verdict"], modelled["pods"]) == (before["verdict"], before["pods"]), name

    pods = [
        each for each in install(cluster, *given) if "job-name" not in each["metadata"]["labels"]
    ]
    assert before["verdict"] != "no" and all("nodeName" in each["spec"] for each in pods), name
    made = {
        (kind, each["metadata"]["name"]): each["status"].get(count, 0)
        for kind, count in BUILT_IN.items()
        for each in cluster.api.list("apps/v1", kind)
    }
    told = {(w["kind"], w["name"]): w["pods"] for w in before["workloads"] if w["kind"] in BUILT_IN}
    assert told == made and len(pods) == sum(made.values()), name

    # As Helm applied it: some charts render a new random secret each time.
    after = checked(cluster, name, helm(cluster, "get", "manifest", name, "-n", name))
    assert after["verdict"] != "no", after
    assert {each["change"] for each in after["workloads"]} == {"unchanged"}, after
    assert not any(each["pods"] for each in after["workloads"] if each["kind"] in BUILT_IN), after
    assert {each["admission"] for each in before["workloads"]} == {"dry_run"}
    assert (before["verdict"], after["verdict"]) == ("yes", "yes"), (before, after)
