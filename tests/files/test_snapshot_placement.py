"""Format 2 holds what placement needs, and format 1 marks the counts that need what it lacks."""

import json

import pytest

from exporter.core.inventory.inventory import Inventory
from exporter.core.model.records import Kind
from exporter.core.model.settings import Settings
from exporter.core.simulation.scenarios.changes import Changes
from exporter.queries.fit import fit
from exporter.sources.files.dumps import read_files
from exporter.sources.store import InventoryStore
from exporter.sources.workloads.profiles import profile_of
from tests.core.test_pod_records import VARIANTS, owned
from tests.files.reading import read, save
from tests.files.test_snapshot import FIXTURES, snapshot_of
from tests.scheduling.asking import ZONE, beside, deployment, release_of, spread, term
from tests.support.objects import container, node, pod
from tests.support.volume_objects import ephemeral, mounts

FORMAT_1, FORMAT_2 = FIXTURES / "snapshot-1.json", FIXTURES / "snapshot-2.json"


def inventory_of(path):
    inventory = Inventory(Settings())
    read_files([str(path)], InventoryStore(inventory), print)
    return inventory


def ask(path, **fields):
    report = inventory_of(path).report()
    return fit(report, profile_of(release_of(report, [deployment("new", **fields)])), Changes())


@pytest.mark.parametrize(
    ("fields", "replicas"),
    [
        ({}, 4 + 4),  # a LimitRange gives it 8Gi of each node's 32
        ({"ports": [80]}, 0 + 1),
        ({"labels": {"app": "batch"}}, 0 + 4),
        ({"affinity": beside(term("db", ZONE))}, 0 + 4),
        ({"volumes": mounts("data-db-0")}, 0 + 4),
        ({"volumes": [ephemeral("d", None)]}, 0 + 2),  # one zone has capacity, and one slot is used
        ({"volumes": [ephemeral("d", "local")]}, 1 + 0),
        ({"runtimeClassName": "kata"}, 7 // 2 + 6 // 2),
    ],
)
def test_the_stored_format_2_gives_exact_counts(fields, replicas):
    answer = ask(FORMAT_2, **fields)
    assert (answer.replicas_at_least, answer.replicas) == (replicas, replicas)
    assert answer.quota_replicas == (10 - 4) // (2 if "runtimeClassName" in fields else 1)


def test_the_stored_format_2_is_written_again_whole():
    stored, again = json.loads(FORMAT_2.read_bytes()), json.loads(snapshot_of(FORMAT_2))
    assert again["items"] == stored["items"]
    assert read(FORMAT_2).server_version == "v1.34.3"
    assert again["kubeInventorySnapshot"]["serverVersion"] == "v1.34.3"


def test_a_kind_that_a_snapshots_version_did_not_know_is_unread(tmp_path):
    older = json.loads(FORMAT_2.read_bytes())
    older["kubeInventorySnapshot"]["kinds"].remove("csinodes")
    older["items"] = [each for each in older["items"] if each["kind"] != "CSINode"]
    assert inventory_of(save(tmp_path / "s", older)).report().unread == {Kind.CSI_NODES}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"ports": [80]}, "unread pod details"),
        ({"topologySpreadConstraints": [spread("new", "pool")]}, "unread pod details"),
        ({"volumes": mounts("data")}, "unread persistentvolumeclaims"),
    ],
)
def test_format_1_marks_what_it_cannot_know(tmp_path, fields, cause):
    for path in (FORMAT_1, save(tmp_path / "again", snapshot_of(FORMAT_1))):
        assert cause in ask(path, **fields).unmodelled
        assert cause not in ask(path).unmodelled


def test_every_pod_has_the_same_record_from_a_snapshot(tmp_path):
    ports = [{"containerPort": 80}]
    mount = {"name": "v", "bindMountOptions": ["noexec"]}
    scratch = ephemeral("scratch", "fast")
    note = {"volume.beta.kubernetes.io/storage-class": "slow"}
    scratch["ephemeral"]["volumeClaimTemplate"]["metadata"] = {"annotations": note}
    specs = [
        *VARIANTS,
        {"hostNetwork": True, "containers": [container("app", ports=ports)]},
        {"containers": [container("app", volumeMounts=[mount])]},
        {"volumes": [scratch, *mounts("data")]},
        {"annotations": {"kubernetes.io/config.mirror": "abc"}},
    ]
    pods = [owned(pod(f"p{n}", labels={"n": "1"}, **s), "Job", "j") for n, s in enumerate(specs)]
    dump = save(tmp_path / "dump", [node("a"), *pods])
    taken = inventory_of(save(tmp_path / "snapshot", snapshot_of(dump))).records(Kind.PODS)
    assert len(taken) == len(specs)
    assert taken == inventory_of(dump).records(Kind.PODS)


def conditions(**statuses):
    return {"conditions": [{"type": name, "status": each} for name, each in statuses.items()]}


@pytest.mark.parametrize(
    ("status", "ready", "started"),
    [
        ({}, True, True),
        (conditions(PodScheduled="True", Ready="True"), True, True),
        (conditions(ContainersReady="True", Ready="False"), False, True),
        (conditions(Ready="Unknown"), False, True),
        (conditions(PodScheduled="True") | {"phase": "Pending"}, False, False),
        ({"conditions": [{"type": "Ready", "reason": "as format 2 kept it"}]}, True, True),
    ],
)
def test_a_pod_is_ready_and_started_as_its_status_says(tmp_path, status, ready, started):
    bound, unbound, leaving = (pod(name, status=status) for name in ("bound", "unbound", "leaving"))
    bound["spec"]["nodeName"] = leaving["spec"]["nodeName"] = "a"
    leaving["metadata"]["deletionTimestamp"] = "2026-01-01T00:00:00Z"
    dump = save(tmp_path / "dump", [node("a"), bound, unbound, leaving])
    for path in (dump, save(tmp_path / "snapshot", snapshot_of(dump))):
        pods = {key.split("/")[1]: p for key, p in inventory_of(path).records(Kind.PODS).items()}
        assert (pods["bound"].ready, pods["bound"].started) == (ready, started)
        assert not pods["unbound"].ready
        assert not pods["leaving"].ready
