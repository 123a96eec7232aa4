"""`show holders`, and who holds GPUs on the page."""

import csv
import json
import re
from collections import Counter
from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exporter.core.model.errors import InputError
from exporter.core.model.records import Kind
from exporter.queries.holders import holders
from tests.core import strategies
from tests.core.model import Model, figures, settings_of
from tests.support.gpu_objects import claim, devices, gfd, gpu_node, resource_slice, shared_card
from tests.support.objects import GPU, deleted, node, pod
from tests.views.in_process import command, on
from tests.views.test_page_routes import browsing, page, rows, words

DEFAULTS = settings_of({})


def namespace(name, **labels):
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def since(day, item):
    return item | {
        "metadata": item["metadata"] | {"creationTimestamp": f"1970-01-0{day}T00:00:00Z"}
    }


CLUSTER = [
    namespace("ml", team="vision"),
    gpu_node("a", 16),
    node("sick", {GPU: 7}, capacity={GPU: 8}, labels=gfd()),
    since(3, pod("train", {GPU: 8}, node="sick", namespace="ml")),
    since(2, pod("tune", {GPU: 4}, node="a", namespace="ml")),
    pod("guest", {GPU: 6}, node="a", namespace="ml", labels={"team": "speech"}),
    deleted(pod("old", {GPU: 2}, node="a", namespace="web")),
    pod("waits", {GPU: 8}, namespace="web"),
    *shared_card(),
    node("dra"),
    resource_slice("dra", "dra", devices(4)),
    pod("left", node="dra"),
    pod("right", node="dra"),
    claim("both", "dra", "gpu-0", pods=["left", "right"]),
    claim("kept", "dra", "gpu-1", "gpu-2"),
]


def shown(flags=""):
    return json.loads(on(CLUSTER, f"show holders -o json {flags}"))


def amounts(flags):
    return [(row["holder"], row["kind"], row["gpus"]) for row in shown(flags)["holders"]]


def everyone(report, by):
    return holders(report, by, lambda _: True)


def test_cards_fractions_and_devices_each_have_their_pod():
    assert amounts("") == [
        ("ml/train", "card", "8"),
        ("ml/guest", "card", "6"),
        ("ml/tune", "card", "4"),
        ("default/resourceclaim/kept", "dra", "2"),
        ("web/old", "card", "2"),
        ("default/half", "card", "0.5"),
        ("default/left", "dra", "0.5"),
        ("default/right", "dra", "0.5"),
    ]
    assert amounts("-n ml -l kubernetes.io/hostname=nowhere") == []
    assert [name for name, *_ in amounts("-n ml --sort age")] == ["ml/tune", "ml/train", "ml/guest"]


def test_a_pods_label_goes_before_its_namespaces_and_the_csv_is_flat():
    table = list(csv.DictReader(on(CLUSTER, "show holders --by label:team -o csv").splitlines()))
    assert [list(row.values()) for row in table] == [
        ["vision", "h100_sxm", "card", "12", "0", "", "2", "86400.0", "ml", "", ""],
        ["speech", "h100_sxm", "card", "6", "0", "", "1", "", "ml", "", "a"],
        ["", "h100_sxm", "dra", "3", "0", "", "2", "", "default", "", "dra"],
        ["", "h100_sxm", "card", "2", "2", "", "1", "", "web", "", "a"],
        ["", "a100_sxm", "card", "0.5", "0", "", "1", "", "default", "", "kai"],
    ]


@pytest.mark.parametrize("by", ["team", "label:", "node"])
def test_another_grouping_is_refused(by):
    done = command("show", "holders", "--demo", "--by", by)
    assert done.returncode == 2
    assert f"'{by}' is not pod, namespace or label:KEY" in done.stderr


def test_unread_namespaces_are_named_only_where_they_could_change_a_holder():
    report = replace(Model(*CLUSTER).inventory.report(), unread=frozenset({Kind.NAMESPACES}))
    assert everyone(report, "label:team").unmodelled == ["unread namespaces"]
    assert everyone(report, "namespace").unmodelled == []


def test_a_slot_does_not_have_its_cards_price():
    sliced = node("s", {GPU: 8}, labels=gfd(count=2, replicas=4))
    objects = [sliced, gpu_node("a"), *(pod(each, {GPU: 2}, node=each) for each in "as")]
    report = Model(*objects, gpuPrices={"h100_sxm": 3.5}).inventory.report()
    assert [row.hourly_price for row in everyone(report, "pod").holders] == [7, None]


def test_the_series_of_the_review():
    found = figures(*CLUSTER, namespace("bare"), namespaceLabels=["team", "a.b/c"])
    assert found.value("namespace_info", namespace="ml", label_team="vision", label_a_b_c="") == 1
    assert found.value("namespace_info", namespace="bare", label_team="") == 1
    assert found.value("node_held_gpus", node="a", namespace="ml") == 10
    assert figures(*CLUSTER).series("namespace_info") == []
    with pytest.raises(InputError, match=r"namespaceLabels\[1\].*would both be exported"):
        settings_of({"namespaceLabels": ["a.b", "a/b"]})


async def test_by_whom_shows_the_difference_from_in_use():
    async with browsing(CLUSTER, {}, background=False) as client:
        [link] = re.findall(r'17 in use</a> <small>\(<a href="\./([^"]*)', await page(client, "/"))
        found = await page(client, "/" + link.replace("&amp;", "&"))
    assert rows(found) == ["ml", "web"]
    assert "ml h100_sxm 18 cards" in words(found)
    assert "web 2 terminating h100_sxm 2 cards" in words(found)
    assert "20 cards held = 17 in use + 2 terminating + 1 clamped" in words(found)
    assert re.search(
        r"^a100_sxm +card +0.5 +1 in use - 0.5 unassigned$", on(CLUSTER, "show holders"), re.M
    )


async def test_a_namespace_a_node_and_a_pod_show_each_pods_share():
    async with browsing(CLUSTER, {}, background=False) as client:
        for name, host, share in (("half", "kai", "cards a100"), ("left", "dra", "devices h100")):
            for path in ("/namespaces/default", f"/nodes/{host}", f"/pods/default/{name}"):
                text = words(await page(client, f"{path}?q={name}"))
                assert f"0.5 {share}_sxm" in text.rpartition("GPUs held")[2], path
    assert "GPUs held: 0.5 h100_sxm dra" in on(CLUSTER, "explain pod/default/left")
    assert re.search(r"^default/half +0.5 a100_sxm card$", on(CLUSTER, "explain kai"), re.M)


async def test_namespaces_lead_with_their_largest_type_and_are_found_by_it():
    counts = {"NVIDIA-A10": 1, "NVIDIA-A30": 2, "NVIDIA-A40": 3, "NVIDIA-H100-80GB-HBM3": 8}
    objects = [node("cpu"), pod("site", node="cpu", namespace="web")]
    for product, count in counts.items():
        name = product.lower()
        objects += [gpu_node(name, 8, product), pod(name, {GPU: count}, node=name, namespace="ml")]
    async with browsing(objects, {}, background=False) as client:
        listed = await page(client, "/namespaces")
        assert "8 cards h100_sxm 3 cards a40 2 cards a30 and 1 other type" in words(listed)
        assert '<option value="h100_sxm">h100_sxm<' in listed
        for query, types in (("q=h100", "8 cards h100_sxm"), ("gpu=a10", "1 card a10")):
            found = await page(client, f"/namespaces?{query}")
            assert rows(found) == ["ml"]
            assert words(found).partition("1 namespace")[0].endswith(f" {types} ")


@settings(max_examples=60)
@given(
    st.dictionaries(st.sampled_from("abc"), st.integers(0, 8)),
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 5), st.booleans()), max_size=6),
    st.lists(st.integers(0, 3), max_size=4),
    st.lists(st.sampled_from(["0.1", "0.25", "0.6"]), max_size=3),
)
def test_holders_add_up_to_the_ledger(healthy, cards, claims, fractions):
    """Some nodes are gone, some have lost GPUs, claims have up to three pods, and one is shared."""
    objects = [node(name, {GPU: n}, capacity={GPU: 8}, labels=gfd()) for name, n in healthy.items()]
    asked = Counter()
    for index, (name, count, leaving) in enumerate(cards):
        made = pod(f"p{index}", {GPU: count}, node=name, namespace=f"n{index % 2}")
        objects.append(deleted(made) if leaving else made)
        asked[name] += count
    objects += [node("dra"), resource_slice("dra", "dra", devices(4))]
    for index, users in enumerate(claims):
        names = [f"user{each}" for each in range(users)]
        objects += [pod(each, node="dra") for each in names]
        objects.append(claim(f"c{index}", "dra", f"gpu-{index}", pods=names))
    objects += shared_card()[:2]
    for index, portion in enumerate(fractions):
        group, share = {"runai-gpu-group": "g1"}, {"gpu-fraction": portion}
        objects.append(pod(f"f{index}", node="kai", labels=group, annotations=share))
    unique = {(each["kind"], each["metadata"]["name"]): each for each in objects}
    report = Model(*unique.values(), settings=DEFAULTS).inventory.report()

    shared = sum(map(Fraction, fractions))
    gone = sum(count for name, count in asked.items() if name not in healthy)
    excess = sum(max(0, asked[name] - count) for name, count in healthy.items())
    expected = {  # held, clamped and unassigned
        ("h100_sxm", "card"): (asked.total() - gone, excess, 0),
        (GPU, "card"): (gone, gone, 0),
        ("h100_sxm", "dra"): (len(claims), 0, 0),
        ("a100_sxm", "card"): (shared, max(0, shared - 1), max(0, 1 - shared)),
    }
    types = everyone(report, "pod").types
    assert {(t.sku, t.kind): (t.held, t.clamped, t.unassigned) for t in types} == {
        key: row for key, row in expected.items() if any(row)
    }
    assert_adds_up(report)


@settings(max_examples=60)
@given(strategies.nodes, st.lists(strategies.objects, max_size=8))
def test_they_add_up_whatever_the_objects_are(first, others):
    assert_adds_up(Model(first, *others, settings=DEFAULTS).inventory.report())


def assert_adds_up(report):
    ledger, by_namespace = Counter(), Counter()
    for key, states in report.gpus.items():
        ledger[key.sku, key.kind] += states.in_use + states.terminating
    for holder, amount in report.holdings.items():
        by_namespace[holder.sku, holder.kind] += amount
    for by in ("pod", "namespace", "label:runai-gpu-group"):
        answer, held = everyone(report, by), Counter()
        for row in answer.holders:
            held[row.sku, row.kind] += row.gpus
        assert all(abs(held[k] - by_namespace[k]) < 1e-7 for k in held + by_namespace)  # thirds
        for row in answer.types:
            held[row.sku, row.kind] += row.unassigned - row.clamped
        for key in {*held, *ledger}:
            assert float(held[key]) == pytest.approx(ledger[key], abs=1e-7)
