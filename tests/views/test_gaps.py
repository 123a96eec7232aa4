"""No gate passes on a dump that lacks something, and every view says what it lacks."""

import html
import json
import os
import re
import shutil
import time

import pytest

from tests.scheduling.asking import ZONE, deployment, host, running
from tests.support.cases import invoke
from tests.support.dra_objects import ask, claim_template, device_class, offered, parts, using
from tests.support.exporter import Metrics, serve
from tests.support.gpu_objects import devices, resource_slice
from tests.support.objects import listing, pod

NODES = [host("a", zone="x"), host("b", zone="y")]  # of 4 cores
PODS = [running("web-0", "a", 1), running("dns-0", "b", 1, namespace="kube-system")]
NEXT_PAGE = {"metadata": {"continue": "abc"}}
DAY = 86400


def typed(kind, items):
    return {"apiVersion": "v1", "kind": f"{kind}List", "items": items}


def saved(folder, *files):
    folder.mkdir()
    for number, content in enumerate(files):
        text = content if isinstance(content, str) else json.dumps(content)
        (folder / f"{number}.json").write_text(text)
    return folder


def snapshot_of(dump):
    path = dump.with_name("snapshot.json")
    path.write_text(invoke("snapshot", "--from", dump)[1])
    return path


def asked(dump, line, manifest=None):
    """The exit code, the JSON and the text."""
    args, stdin = (*line.split(), "--from", dump), json.dumps(manifest)
    code, text = invoke(*args, "-o", "json", stdin=stdin)
    return code, json.loads(text), " ".join(invoke(*args, stdin=stdin)[1].split())


def words(server, path):
    markup = server.get(path).data.decode().partition("<body")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "config.yaml"
    profile = {"name": "one", "requests": {"cpu": 1}}
    path.write_text(json.dumps({"failureDomains": [ZONE], "profiles": [profile]}))
    return path


LACKING = {
    "no pods": ([listing(NODES)], ["no pods in the input"]),
    "an empty list": ([listing(NODES), typed("Pod", [])], ["no pods in the input"]),
    "an empty pod file": (
        [listing(NODES), ""],
        ["no pods in the input", "an empty file in the input"],
    ),
    "an empty file beside pods": ([listing(NODES + PODS), ""], ["an empty file in the input"]),
    "a page of pods": (
        [listing(NODES), typed("Pod", PODS) | NEXT_PAGE],
        ["only some of the pods"],
    ),
    "a page of an untyped list": (
        [listing(NODES), listing(PODS) | NEXT_PAGE],
        ["only some of the pods"],
    ),
    "a page of nodes": (
        [typed("Node", NODES) | NEXT_PAGE, listing(PODS)],
        ["only some of the nodes"],
    ),
}


@pytest.mark.parametrize("through", [lambda dump: dump, snapshot_of], ids=["dump", "snapshot"])
@pytest.mark.parametrize(("files", "marks"), LACKING.values(), ids=LACKING)
def test_a_yes_becomes_maybe_and_a_no_stays(tmp_path, config, files, marks, through):
    dump = through(saved(tmp_path / "dump", *files))
    for line, expected in [
        ("check -f -", 3),
        ("check --without a", 3),
        ("fit -f - --replicas 1", 3),
        ("fit -f - --replicas 9", 1),
        (f"show losses --config {config}", 0),
    ]:
        code, answer, text = asked(dump, line, deployment("new"))
        assert (code, answer["unmodelled"]) == (expected, marks), line
        assert all(each in text for each in marks), text
    assert answer["verdicts"] == {ZONE: {"yes": 0, "maybe": 2, "no": 0}}
    assert asked(dump, "check -f -", deployment("large", cpu=5))[0] == 1
    synced = Metrics(invoke("metrics", "--from", dump)[1]).series("synced")
    assert [labels["kind"] for labels, value in synced if not value] == [
        "nodes" if "nodes" in marks[0] else "pods"
    ]


def test_a_whole_dump_passes_and_says_what_it_assumes(tmp_path, config):
    waiting = pod("waiting", {"cpu": 9})
    dump = saved(tmp_path / "dump", listing([*NODES, *PODS, waiting]), typed("LimitRange", []))
    for line in (
        "check -f -",
        "fit -f - --replicas 6",
        f"show losses --config {config}",
        "show pending",
        "explain pod/default/waiting",
    ):
        code, answer, text = asked(dump, line, deployment("new"))
        assumed = answer["assumes"][-1]
        absent = set(assumed.partition(": ")[2].split(", "))
        assert (code, answer.get("unmodelled", [])) == (0, []), line
        assert {"resourcequotas", "persistentvolumeclaims"} <= absent
        assert absent.isdisjoint({"nodes", "pods", "limitranges"})
        said = "not in the input: persistentvolumeclaims, resourcequotas, poddisruptionbudgets and"
        assert f"{said} {len(absent) - 3} other kinds" in text


@pytest.mark.parametrize("through", [lambda dump: dump, snapshot_of], ids=["dump", "snapshot"])
def test_pods_of_one_namespace_are_an_assumption(tmp_path, through):
    dump = through(saved(tmp_path / "dump", listing([*NODES, PODS[1]])))
    code, answer, _ = asked(dump, "check -f -", deployment("new"))
    assert (code, answer["assumes"][-2]) == (
        0,
        "only the namespace kube-system has pods, as in the input",
    )


def test_a_source_that_has_every_kind_assumes_nothing():
    answer = json.loads(invoke("fit", "--demo", "--request", "cpu=1", "-o", "json")[1])
    assert not [each for each in answer["assumes"] if "input" in each]


def test_a_page_of_another_kind_marks_only_what_needs_it(tmp_path):
    quotas = typed("ResourceQuota", []) | NEXT_PAGE
    dump = saved(tmp_path / "dump", listing(NODES + PODS), quotas)
    code, answer, _ = asked(dump, "check -f -", deployment("new"))
    assert (code, answer["unmodelled"]) == (3, ["unread resourcequotas"])
    assert asked(dump, "fit --request cpu=1 --replicas 6")[0] == 0


@pytest.mark.parametrize(("holds", "code"), [({}, 0), (using("gpu"), 3)])
def test_claims_are_known_to_be_missing_where_a_pod_holds_one(tmp_path, holds, code):
    dra = [offered("a", parts(2)), device_class("gpu.amd.com"), claim_template("gpu", ask())]
    dump = saved(tmp_path / "dump", listing([*NODES, *dra, running("old-0", "a", **holds)]))
    assert asked(dump, "check -f -", deployment("new", **using("gpu")))[0] == code
    assert asked(dump, "check -f -", deployment("plain"))[0] == 0


def test_a_count_that_order_may_lower_passes_only_as_far_as_it_is_certain(tmp_path):
    # The lost pod takes 2 cores of b or of c: so 3-core replicas fit on one node, or on two.
    objects = [host("a"), host("b"), host("c", 5), running("lost-0", "a", 2)]
    dump = saved(tmp_path / "dump", listing(objects))
    line = "fit --request cpu=3 --without a --replicas"
    assert [asked(dump, f"{line} {replicas}")[0] for replicas in (1, 2, 3)] == [0, 3, 1]


def test_a_node_that_counts_as_full_is_named(tmp_path):
    odd = pod("odd", {"cpu": "plenty"}, node="a")
    dump = saved(tmp_path / "dump", listing([*NODES, PODS[1], odd]))
    mark = "unreadable pod on a"

    code, answer, text = asked(dump, "fit --request cpu=1 --replicas 3")
    assert (code, answer["replicas"], answer["unmodelled"]) == (0, 3, [mark])
    assert mark in text
    assert asked(dump, "fit --request memory=1Gi")[1]["unmodelled"] == []
    code, answer, text = asked(dump, "check -f -", deployment("new", 4))
    assert (code, answer["unmodelled"], mark in text) == (1, [mark], True)
    code, answer, _ = asked(dump, "check -f -", deployment("new", 3))
    assert (code, answer["unmodelled"]) == (0, [])


PAGES = ["/", "/nodes", "/nodes/a", "/gpus", "/namespaces", "/pending", "/profiles", "/source"]
GPUS = resource_slice("a", "a", devices(16))


@pytest.mark.parametrize(
    ("objects", "kind"),
    [(NODES, "pods"), ([*NODES, *PODS], "resourceclaims")],
    ids=["pods", "claims"],
)
def test_every_page_says_at_most_and_what_is_not_in_the_input(tmp_path, config, objects, kind):
    dump = saved(tmp_path / "dump", listing([*objects, GPUS]))
    with serve("--from", dump, "--config", config) as server:
        shown = {path: words(server, path) for path in [*PAGES, "/profiles/one"]}
    for path, text in shown.items():
        assert ("not in the input" in text, "at most" in text) == (True, True), path
    for path in ("/", "/nodes", "/nodes/a", "/gpus"):
        figures = re.findall(r"(≤ )?\b\d+ (?:usable )?of 16\b", shown[path])
        assert set(figures) == {"≤ "}, shown[path]
    assert f" {kind} not in the input" in shown["/source"]
    assert " nodes read" in shown["/source"]
    assert "It assumes that the cluster has none" in shown["/profiles/one"]


def test_a_copied_snapshot_keeps_its_age(tmp_path):
    dump = saved(tmp_path / "dump", listing(NODES + PODS))
    os.utime(dump / "0.json", (time.time() - 3.5 * DAY,) * 2)
    copy = shutil.copy(snapshot_of(dump), tmp_path / "copy.json")
    for source, age in [(copy, "taken 3 days ago"), (dump, "file modified 3 days ago")]:
        with serve("--from", source) as server:
            assert age in words(server, "/")
