import io
import json
import os
from pathlib import Path

import pytest
import yaml

from exporter.core.model.records import Kind
from exporter.sources.files.dumps import read_files
from exporter.sources.files.snapshot import Snapshot
from tests.files.reading import read, refusal, save
from tests.support.exporter import metrics, run
from tests.support.objects import container, node, pod, volume

FIXTURES = Path(__file__).parent / "fixtures"
STORED = FIXTURES / "snapshot-1.json"
FULL_CONFIG = FIXTURES / "config-full.yaml"
READ = {"nodes", "pods", "gpuclasses", "persistentvolumes", "csistoragecapacities"}


def snapshot_of(*paths):
    snapshot, out = Snapshot(), io.BytesIO()
    snapshot.write(out, read_files(list(map(str, paths)), snapshot, print))
    return out.getvalue()


def test_a_stored_snapshot_and_config_keep_their_figures():
    found = metrics("--from", STORED, "--config", FULL_CONFIG)
    assert found.value("node_requested", node="a", resource="cpu") == 1.75
    assert found.value("node_requested", node="a", resource="memory") == 5 * 2**30
    ledger = {labels["state"]: n for labels, n in found.series("node_gpus", node="a") if n}
    assert ledger == {"unhealthy": 1, "in_use": 1, "terminating": 2, "usable": 4}
    assert found.value("cluster_available_unschedulable", resource="cpu") == 8
    assert found.value("node_info", pool="training", label_example_com_rack="r1") == 1
    assert found.value("fit_replicas", profile="llm") == 1
    assert found.value("storage_available_bytes", storage_class="ceph") == 30 * 2**40
    assert found.value("invalid_objects", kind="pods") == 1


def test_format_1_is_written_again_whole_and_still_lacks_pod_details():
    again = json.loads(snapshot_of(STORED))
    assert again["items"] == json.loads(STORED.read_bytes())["items"]
    assert again["kubeInventorySnapshot"]["podFields"] == []


@pytest.mark.parametrize(
    ("name", "unread"),
    [
        ("snapshot-1.json", {"pod details", "pod preferences", "pod readiness", "pod protection"}),
        ("snapshot-2.json", {"pod preferences", "pod readiness", "pod protection"}),
    ],
)
def test_what_a_format_did_not_keep_stays_unread(tmp_path, name, unread):
    assert read(FIXTURES / name).unread_fields == unread
    assert read(save(tmp_path / "again", snapshot_of(FIXTURES / name))).unread_fields == unread


def test_a_snapshot_keeps_the_time_of_its_dump_however_often_it_is_copied(tmp_path):
    dump = save(tmp_path / "dump", [node("a"), pod("p")])
    os.utime(dump, (86400, 86400))
    first = save(tmp_path / "first", snapshot_of(dump))
    second = save(tmp_path / "second", snapshot_of(first))
    header = json.loads(second.read_bytes())["kubeInventorySnapshot"]
    assert (header["format"], header["takenAt"]) == (3, "1970-01-02T00:00:00Z")
    assert read(second).health.origin.written_at == 86400
    assert not read(second).unread_fields


def test_the_demo_gives_the_same_series_from_its_snapshot_under_another_config():
    taken = run("snapshot", "--demo")
    assert taken.returncode == 0, taken.stderr
    direct = metrics("--demo", "--config", FULL_CONFIG).inventory()
    assert len(direct) > 500
    assert metrics("--from", "-", "--config", FULL_CONFIG, stdin=taken.stdout).inventory() == direct


def test_empty_and_absent_stay_apart(tmp_path):
    bare = node("a")
    bare["status"]["allocatable"] = {}
    status = {"containerStatuses": [{"name": "app", "resources": {}}]}
    original = save(tmp_path / "original", [bare, pod("p", status=status, priority=0)])
    assert read(save(tmp_path / "again", snapshot_of(original))).kinds == read(original).kinds


def test_nothing_private_is_written(tmp_path):
    private = {"example.com/note": "hunter2", "app": "hunter2"}
    app = container(
        "app",
        image="hunter2",
        command=["hunter2"],
        args=["hunter2"],
        env=[{"name": "PASSWORD", "value": "hunter2"}],
    )
    objects = [
        node("a", labels={"rack": "r1"}, annotations=private),
        pod(
            "p",
            containers=[app],
            labels={"runai-gpu-group": "g1"},
            annotations=private | {"gpu-fraction": "0.5"},
            volumes=[{"name": "hunter2", "secret": {"secretName": "hunter2"}}],
            status={"message": "hunter2"},
        ),
        pod("mistyped", containers=[app | {"name": ["hunter2"]}], priority="hunter2"),
        {"kind": "PersistentVolumeClaim", "metadata": {"name": "c", "labels": private}},
        volume("v", "fast", "1Gi", csi={"driver": "nfs", "volumeHandle": "hunter2"}),
        {"kind": "Secret", "metadata": {"name": "s"}, "stringData": private},
    ]
    written = snapshot_of(save(tmp_path / "dump", objects))
    assert b"hunter2" not in written
    assert b"PASSWORD" not in written
    by_name = {each["metadata"]["name"]: each["metadata"] for each in json.loads(written)["items"]}
    assert by_name["a"]["labels"] == {"rack": "r1"}
    assert by_name["p"]["labels"] == {"runai-gpu-group": "g1"}
    assert by_name["p"]["annotations"] == {"gpu-fraction": "0.5"}


def test_the_order_of_the_input_leaves_no_trace(tmp_path):
    objects = [node("b", labels={"x": "1", "y": "2"}), node("a"), pod("q"), pod("p")]
    mirrored = [*objects[:0:-1], node("b", labels={"y": "2", "x": "1"})]
    dumps = save(tmp_path / "1", objects), save(tmp_path / "2", mirrored)
    for dump in dumps:
        os.utime(dump, (86400, 86400))
    assert snapshot_of(dumps[0]) == snapshot_of(dumps[1])


def test_unread_kinds_stay_unknown_unless_another_file_has_them(tmp_path):
    kinds = set(read(STORED).kinds)
    assert kinds >= READ
    assert kinds.isdisjoint({"resourceclaims", "resourcequotas"})
    claim = save(tmp_path / "claim", {"kind": "ResourceClaim", "metadata": {"name": "c"}})
    assert read(STORED, claim).keys(Kind.RESOURCE_CLAIMS) == ["default/c"]


def test_a_snapshot_survives_being_turned_into_yaml(tmp_path):
    as_yaml = save(tmp_path / "s.yaml", yaml.safe_dump(json.loads(STORED.read_bytes())))
    assert read(as_yaml).kinds == read(STORED).kinds


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ({"format": 4, "unread": {"new": "shape"}}, "has format 4"),
        ({"format": 3, "takenAt": "yesterday"}, "damaged"),
        ({"format": "one"}, "damaged"),
        ({"format": 1, "unread": 3}, "damaged"),
    ],
)
def test_a_format_that_is_not_ours_is_refused(tmp_path, header, expected):
    changed = json.loads(STORED.read_bytes()) | {"kubeInventorySnapshot": header}
    assert expected in refusal(read, save(tmp_path / "s.json", changed))
