"""With DRA's gates on, the real scheduler must bind what fit predicts."""

import os
from collections import Counter

import pytest

from exporter.core.inventory.inventory import Inventory
from exporter.core.model.settings import Settings
from exporter.core.simulation.scenarios.changes import Changes
from exporter.queries.fit import fit
from exporter.sources.files.dumps import read_files
from exporter.sources.store import InventoryStore
from exporter.sources.workloads.profiles import profile_of
from tests.cluster.random_devices import SHARING, random_allocations, random_devices
from tests.cluster.scheduling import fresh_scheduler, probe, submit
from tests.scheduling.asking import release_of
from tests.support.control_plane import ControlPlane
from tests.support.dra_objects import API, using
from tests.support.exporter import run

# In the usual run's one cluster, classes, slices' taints and taint rules each decide some counts.
SEEDS = range(int(os.environ.get("DRA_CLUSTERS", "0"))) or [6]
GATES = "--feature-gates=DRAExtendedResource=true,DRADeviceTaints=true,DRAPartitionableDevices=true"
WITH_SHARES = f"{GATES},DRAConsumableCapacity=true"


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    flags = [WITH_SHARES, "--runtime-config=resource.k8s.io/v1alpha3=true"]
    with ControlPlane(tmp_path_factory.mktemp("gated"), flags) as control_plane:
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


def created(cluster, objects, path):
    """The report of the cluster, once it has only these objects. The command reads them."""
    delete_claims(cluster.api, "probes")
    cluster.reset()
    cluster.api.create(*objects)
    done = run("snapshot", "--kubeconfig", cluster.kubeconfig)
    assert done.returncode == 0, done.stderr
    path.write_text(done.stdout)
    inventory = Inventory(Settings())
    read_files([str(path)], InventoryStore(inventory), lambda notice: None)
    return inventory.report()


def predict(report, spec, claim):
    items = [probe("probe", spec | (using("own") if claim else {}))]
    items += [resource("ResourceClaimTemplate", "own", {"spec": claim})] if claim else []
    answer = fit(report, profile_of(release_of(report, items)), Changes())
    assert not answer.unmodelled
    return answer


def schedule(cluster, spec, claim, count):
    """Each pod's claim is made here, as the controller would make it from the template."""
    names = [f"probe-{number}" for number in range(count + 2)]
    if claim:
        cluster.api.create(*(resource("ResourceClaim", name, claim) for name in names))
    # With that gate, 1.34.3 panics on a request for more devices than one of its slices has.
    cluster.scheduler_flags = [WITH_SHARES if SHARING in str(claim) else GATES]
    with fresh_scheduler(cluster):
        # One at a time: a race in 1.34.3 can give pods in quick succession the same device.
        for name in names:
            bound = submit(
                cluster.api, [probe(name, spec | (using(claims=[name]) if claim else {}))]
            )
    delete_claims(cluster.api, "probes")
    return bound


@pytest.mark.parametrize("seed", SEEDS)
def test_extended_resources_and_device_taints(gated, tmp_path, seed, record_property):
    objects, probes = random_devices(seed)
    report = created(gated, objects, tmp_path / "snapshot.json")
    for spec, claim in probes:
        answer = predict(report, spec, claim)
        assert answer.replicas_at_least == answer.replicas
        by_node = +Counter({each.node: each.replicas for each in answer.nodes})
        assert schedule(gated, spec, claim, answer.replicas) == by_node, (spec, claim)
        record_property("bound", answer.replicas)


@pytest.mark.parametrize("seed", SEEDS)
def test_overlapping_requests_counters_shares_and_racks(gated, tmp_path, seed, record_property):
    objects, probes = random_allocations(seed)
    report = created(gated, objects, tmp_path / "snapshot.json")
    for spec, claim in probes:
        answer = predict(report, spec, claim)
        bound = schedule(gated, spec, claim, answer.replicas).total()
        assert answer.replicas_at_least <= bound <= answer.replicas, claim
        record_property("bound", bound)
        record_property("exact", int(not answer.upper_bound))
