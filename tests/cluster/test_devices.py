"""With DRA's gates on, the real scheduler must bind what fit predicts, on the same nodes."""

import json
import os
from collections import Counter

import pytest

from tests.cluster.random_devices import random_devices
from tests.cluster.scheduling import fresh_scheduler, probe, submit
from tests.support.control_plane import ControlPlane
from tests.support.dra_objects import API, using
from tests.support.exporter import run

CLUSTERS = int(os.environ.get("DRA_CLUSTERS", "1"))
GATES = "--feature-gates=DRAExtendedResource=true,DRADeviceTaints=true"


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    flags = [GATES, "--runtime-config=resource.k8s.io/v1alpha3=true"]
    with ControlPlane(tmp_path_factory.mktemp("gated"), flags, [GATES]) as control_plane:
        yield control_plane


def resource(kind, name, spec):
    metadata = {"name": name, "namespace": "probes", "labels": {"probe": ""}}
    return {"apiVersion": API, "kind": kind, "metadata": metadata, "spec": spec}


def delete_claims(api, namespace):
    """No controller runs that would lift their finalizers."""
    for claim in api.list(API, "ResourceClaim"):
        if claim["metadata"]["namespace"] == namespace:
            claim |= {"apiVersion": API, "kind": "ResourceClaim"}
            api.patch(claim, {"metadata": {"finalizers": None}})
            api.delete(claim)


def predict(cluster, spec, claim, manifest):
    items = [probe("probe", spec | (using("own") if claim else {}))]
    items += [resource("ResourceClaimTemplate", "own", {"spec": claim})] if claim else []
    manifest.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    done = run("fit", "--kubeconfig", cluster.kubeconfig, "-f", manifest, "-o", "json")
    assert done.stdout, done.stderr
    answer = json.loads(done.stdout)
    assert answer["replicas_at_least"] == answer["replicas"], answer
    return +Counter({entry["node"]: entry["replicas"] for entry in answer["nodes"]})


def schedule(cluster, spec, claim, count):
    """Each pod's claim is made here, as the controller would make it from the template."""
    names = [f"probe-{number}" for number in range(count + 2)]
    if claim:
        cluster.api.create(*(resource("ResourceClaim", name, claim) for name in names))
    *first, last = (probe(n, spec | (using(claims=[n]) if claim else {})) for n in names)
    with fresh_scheduler(cluster):
        submit(cluster.api, first)
        bound = submit(cluster.api, [last])
    delete_claims(cluster.api, "probes")
    return bound


@pytest.mark.parametrize("seed", range(CLUSTERS))
def test_extended_resources_and_device_taints(gated, tmp_path, seed, record_property):
    delete_claims(gated.api, "probes")
    gated.reset()
    generated = random_devices(seed)
    gated.api.create(*generated.objects)
    for spec, claim in generated.probes:
        predicted = predict(gated, spec, claim, tmp_path / "manifest.json")
        assert schedule(gated, spec, claim, predicted.total()) == predicted, (spec, claim)
        record_property("bound", predicted.total())
