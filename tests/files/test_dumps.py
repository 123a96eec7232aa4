import gzip
import io
import json
import sys
from itertools import permutations

import pytest
import yaml

from exporter.core.model.records import Kind
from exporter.sources.files.dumps import read_files
from tests.files.reading import Recorder, read, refusal, save
from tests.support.objects import listing, node, pod

NODE = node("a", annotations={"note": "café ✓"})
PODS = [pod("p", {"cpu": "1500m"}, node="a"), pod("p", {"cpu": "2"}, node="a", namespace="other")]
OBJECTS = [NODE, *PODS]
JSON = json.dumps(listing(OBJECTS), indent=4, sort_keys=True, ensure_ascii=False) + "\n"
YAML = yaml.safe_dump(listing(OBJECTS), allow_unicode=True)


def without(item, *keys):
    return {key: value for key, value in item.items() if key not in keys}


def untyped(items):
    return [without(each, "kind", "apiVersion") for each in items]


def typed(kind, items, api_version="v1"):
    return {"apiVersion": api_version, "kind": f"{kind}List", "items": untyped(items)}


def logs(text, container="app"):
    marker = f"logs for container {container} of pod default/p ====\n"
    return f"==== START {marker}{text}==== END {marker}"


LOGS = (
    logs(json.dumps(node("only-logged")) + "\n" + logs("quoted\n", "inner") + "\0\x1b[31m{{{\n")
    + logs("a last line without its end", "second")
    + logs("", "third")
)
EVENTS = typed("Event", [{"metadata": {"name": "e"}}])
FORMS = {
    "json list": JSON,
    "yaml list": YAML,
    "yaml documents": "---\n" + yaml.safe_dump_all([NODE, None, *PODS]) + "---\n",
    "yaml lists joined without a separator": (
        yaml.safe_dump(listing([NODE])) + yaml.safe_dump(listing(PODS))
    ),
    "yaml objects joined without a separator": "".join(map(yaml.safe_dump, OBJECTS)),
    "yaml in flow style": yaml.safe_dump(listing(OBJECTS), default_flow_style=True),
    "json documents": "\n".join(json.dumps(each, indent=2) for each in OBJECTS),
    "json documents that touch": "".join(map(json.dumps, OBJECTS)),
    "json documents between dashes": "\n---\n".join(map(json.dumps, OBJECTS)),
    "json with a comment": JSON + "# saved before the upgrade\n",
    "typed json lists": json.dumps(typed("Node", [NODE])) + json.dumps(typed("Pod", PODS)),
    "typed yaml lists": yaml.safe_dump_all([typed("Node", [NODE]), typed("Pod", PODS)]),
    "typed json lists with sorted keys": "".join(
        json.dumps(each, sort_keys=True) for each in (typed("Node", [NODE]), typed("Pod", PODS))
    ),
    "json array": json.dumps(OBJECTS),
    "yaml array": yaml.safe_dump(OBJECTS),
    "array without kinds": json.dumps(untyped(OBJECTS)),
    "list of lists": json.dumps(listing([typed("Node", [NODE]), listing(PODS)])),
    "cluster-info dump": "\n".join(
        [*map(json.dumps, [typed("Node", [NODE]), typed("Pod", PODS)]), LOGS + json.dumps(EVENTS)]
    ),
    "cluster-info dump in yaml": (
        yaml.safe_dump_all([typed("Node", [NODE]), typed("Pod", PODS)])
        + f"{LOGS}---\n{yaml.safe_dump(EVENTS)}"
    ),
}
SAVED = {
    "utf-8": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without bom": lambda text: text.encode("utf-16-be"),
    "code page": lambda text: text.encode("cp1252", "replace"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "joined gzip": lambda text: b"".join(gzip.compress(x.encode()) for x in (text[:99], text[99:])),
}


@pytest.fixture(params=["whole", "in pages"])
def paging(request, monkeypatch):
    """With tiny chunks and pages, a small file is read as a very large one is."""
    if request.param == "in pages":
        monkeypatch.setattr("exporter.sources.formats.reading.CHUNK", 7)
        monkeypatch.setattr("exporter.sources.formats.json_stream.PAGE_BYTES", 1)


def assert_whole(found):
    assert found.keys(Kind.NODES) == ["a"]
    assert found.kinds[Kind.NODES]["a"].status.allocatable["memory"] == "32Gi"
    pods = found.kinds[Kind.PODS].items()
    assert {key: each.spec.containers[0].resources.requests for key, each in pods} == {
        "default/p": {"cpu": "1500m"},
        "other/p": {"cpu": "2"},
    }


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_gives_the_same_objects(tmp_path, form, saved, paging):
    found = read(save(tmp_path / "dump", SAVED[saved](FORMS[form])))
    assert_whole(found)
    assert found.notices == []


def test_files_with_byte_order_marks_can_be_joined(tmp_path):
    joined = b"".join(json.dumps(each).encode("utf-8-sig") for each in OBJECTS)
    assert_whole(read(save(tmp_path / "dump", joined)))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(JSON.encode()))))
    assert_whole(read("-"))


def test_a_folder_is_read_to_any_depth_without_logs_or_hidden_files(tmp_path):
    save(tmp_path / "nodes.JSON", typed("Node", [NODE]))
    save(tmp_path / "default/pods.yml", yaml.safe_dump(PODS[0]))
    save(tmp_path / "x/y/pods.json.gz", gzip.compress(json.dumps(PODS[1]).encode()))
    save(tmp_path / "default/p/logs.txt", node("only-logged"))
    save(tmp_path / ".backup/nodes.json", node("hidden"))
    save(tmp_path / "._nodes.json", b"\0\5\x16\7")
    (tmp_path / "x/loop").symlink_to(tmp_path)
    found = read(tmp_path)
    assert_whole(found)
    assert found.notices == []


@pytest.mark.parametrize(
    "text",
    [
        '{"kind": "Node", "metadata": {"name": "a"}, "spec": {"unschedulable": true},'
        ' "status": {"capacity": {"cpu": 0.10000000000000000001, "memory": 9007199254740993}}}',
        "kind: Node\nmetadata: {name: a}\nspec: {unschedulable: true}\n"
        "status: {capacity: {cpu: 0.10000000000000000001, memory: 9007199254740993}}",
    ],
)
def test_unquoted_numbers_stay_exact(tmp_path, text):
    found = read(save(tmp_path / "dump", text)).kinds[Kind.NODES]["a"]
    assert found.status.capacity == {"cpu": "0.10000000000000000001", "memory": "9007199254740993"}
    assert found.spec.unschedulable is True
    assert found.unreadable == ()


def test_a_yaml_item_may_build_on_an_earlier_one(tmp_path):
    text = (
        "kind: List\nitems:\n- &a {kind: Node, metadata: {name: a}, status: {capacity: {cpu: 4}}}\n"
    )
    found = read(save(tmp_path / "dump", text + "- {<<: *a, metadata: {name: b}}\n"))
    assert found.kinds[Kind.NODES]["b"].status.capacity == {"cpu": "4"}


def test_other_kinds_and_other_groups_are_passed_over(tmp_path):
    others = [
        node("disk") | {"apiVersion": "longhorn.io/v1beta2"},
        typed("Node", [node("disk-2")], "longhorn.io/v1beta2"),
        {"apiVersion": "v1", "kind": "Service", "metadata": {}, "items": 3},
    ]
    found = read(save(tmp_path / "dump", [*OBJECTS, *others]))
    assert_whole(found)
    assert found.notices == []


def test_every_kind_is_committed_and_those_present_have_health(tmp_path):
    claim = {"apiVersion": "resource.k8s.io/v1beta1", "kind": "ResourceClaim"}
    objects = [*OBJECTS, claim | {"metadata": {"name": "c"}}, typed("PersistentVolume", [])]
    found = read(save(tmp_path / "dump", objects))
    assert set(found.kinds) == set(Kind)
    assert found.keys(Kind.RESOURCE_CLAIMS) == ["default/c"]
    assert found.health.ready
    assert set(found.health.kinds) == {"nodes", "pods", "resourceclaims", "persistentvolumes"}
    assert all(each.synced for each in found.health.kinds.values())


def version(cpu, resource_version):
    item = node("a", {"cpu": cpu})
    item["metadata"]["resourceVersion"] = resource_version
    return item


def test_the_newest_copy_counts_in_any_order(tmp_path):
    paths = [save(tmp_path / f"{n}.json", [version(n, str(n)), *PODS]) for n in (9, 100, 20)]
    for order in permutations(paths):
        found = read(*order)
        assert found.kinds[Kind.NODES]["a"].status.capacity["cpu"] == "100"
        assert found.notices == []


def test_of_copies_without_a_version_the_last_counts_with_a_warning(tmp_path):
    found = read(save(tmp_path / "dump", [version(1, ""), version(2, ""), *PODS]))
    assert found.kinds[Kind.NODES]["a"].status.capacity["cpu"] == "2"
    [notice] = found.notices
    assert notice.fields["first"] == f"Node a in {tmp_path}/dump, item 2"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("page.json", typed("Pod", PODS) | {"metadata": {"continue": "abc"}}, "continue token"),
        ("other.json", {"metadata": {"name": "p"}}, "no valid kind"),
        ("errors.json", ["pods is forbidden"], "no valid kind"),
        ("odd.json", {"kind": "Pod."}, "no valid kind"),
        ("pods.json", "", "empty"),
        ("pods.txt", JSON, "not named as JSON or YAML"),
    ],
)
def test_what_is_passed_over_gets_a_warning(tmp_path, name, content, cause):
    save(tmp_path / "cluster.json", JSON)
    save(tmp_path / name, content)
    found = read(tmp_path)
    assert_whole(found)
    [notice] = found.notices
    assert (notice.level, cause in notice.event) == ("warning", True)
    assert name in notice.fields["first"]


def test_nodes_without_pods_get_a_warning(tmp_path):
    [notice] = read(save(tmp_path / "dump", NODE)).notices
    assert "everything looks free" in notice.event


def test_devices_without_claims_get_a_warning(tmp_path):
    objects = [*OBJECTS, {"kind": "ResourceSlice", "metadata": {"name": "s"}}]
    [notice] = read(save(tmp_path / "dump", objects)).notices
    assert "no ResourceClaims" in notice.event
    no_claims = typed("ResourceClaim", [], "resource.k8s.io/v1")
    assert read(save(tmp_path / "dump", [*objects, no_claims])).notices == []


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (PODS, "no node in"),
        ("", "a file is empty"),
        ([NODE, without(PODS[0], "metadata")], "item 2: this Pod has no metadata.name"),
        ('{\n"kind": "List",\n"items": [1 2}', "line 3: not valid JSON"),
        ('{"kind": "List", "items": {}}', "items is not a list"),
        ("NAME   STATUS\nnode-1   Ready\n", "line 1: plain text"),
        ({"kind": "Status", "status": "Failure", "reason": "Forbidden"}, "'Forbidden'"),
        (JSON + LOGS[:80], "cut short in these logs"),
        (gzip.compress(JSON.encode())[:-20], "gzip data is damaged"),
        (b"PK\3\4\x14\0\0\0" + JSON.encode(), "not a text file"),
        ("kind: Node\nspec: {}\nspec: {}\n", "line 3: the key 'spec' is given twice"),
    ],
)
def test_bad_input_is_refused_with_its_place_and_nothing_is_committed(tmp_path, content, expected):
    path, store = save(tmp_path / "dump", content), Recorder()
    message = refusal(read_files, [str(path)], store, print)
    assert str(path) in message
    assert expected in message
    assert store.kinds == {}


@pytest.mark.parametrize("text", [JSON, YAML], ids=["json", "yaml"])
def test_a_list_that_is_cut_anywhere_is_refused(tmp_path, text):
    for length in range(len(text.rstrip())):
        refusal(read, save(tmp_path / "dump", text[:length]))


def test_a_missing_path_is_named(tmp_path):
    assert refusal(read, tmp_path / "x") == f"cannot read {tmp_path}/x: No such file or directory"


def test_progress_counts_up_to_the_total(tmp_path):
    path = save(tmp_path / "dump", [NODE, *(pod(f"p{n}") for n in range(1200))])
    calls = []
    read_files([str(path)], Recorder(), print, lambda kind, count: calls.append((kind, count)))
    assert [count for kind, count in calls if kind is Kind.PODS] == [500, 1000, 1200]
