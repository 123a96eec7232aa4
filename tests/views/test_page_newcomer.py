"""The page in Chromium, for someone who makes a newcomer's moves and mistakes."""

import re
import threading
import time
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest
from anyio.to_thread import run_sync

from tests.live.proxy import Proxy, reply
from tests.support.exporter import eventually, serve
from tests.support.gpu_objects import H100, gpu_node
from tests.support.objects import GPU, node, pod
from tests.views.page_cluster import DEPLOYMENT, ZONE, owned
from tests.views.reader import VIEWS, Reader, serving

OBJECTS = [
    gpu_node("h100"),
    pod("cache", {"memory": "29Gi"}, node="h100"),
    *(gpu_node(f"other-{each}", 1, f"Model-{each}") for each in range(14)),
    *(node(f"general-{each}", labels={ZONE: "north-1a"}) for each in (1, 2)),
    owned(pod("web", {"cpu": 1}, node="general-1")),
    node("crowded"),
    *(pod(f"small-{each}", {"memory": "10Mi"}, node="crowded") for each in range(70)),
    pod("the-large-one", {"memory": "60Gi"}, node="crowded"),
    node("closed", unschedulable=True),
    pod("orphan", {GPU: 8}, node="gone", namespace="ml"),
    pod("arm", {"cpu": 1}, nodeSelector={ZONE: "south-1a"}),
]
SMALL = DEPLOYMENT.replace("nvidia.com/gpu: 8", "cpu: 1")
BOX = "return document.forms.check.manifest.value"
LEFT_OPEN = """document.getAnimations().forEach(each => each.finish());
    return getComputedStyle(document.querySelector("#sync"), "::after").content"""


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with serving(tmp_path_factory, OBJECTS) as url:
        yield url


@pytest.fixture
def reader(browser):
    return Reader(browser, *VIEWS[0])


def check(reader, **fields):
    for name, text in fields.items():
        reader.paste(name.replace("_", "-"), text)
    reader.follow("Check")
    return reader.text(".verdict, #refusal")


def test_a_large_manifest_stays_in_the_form_and_back_shows_its_answer(reader, url):
    manifest = SMALL + ("# " + '"<&>" ' * 13 + "\n") * 620  # 50 KB, and four times that as HTML
    reader.open(f"{url}/check")
    assert check(reader, manifest=manifest) == "Yes: 2 pods would be placed"
    assert check(reader, without="nowhere").startswith("Not checked:")
    verdict = check(reader, without="general-1", add_like="general-2=2")
    assert verdict == (
        "Yes: in the drain of general-1, 3 pods would be placed, given 2 more nodes like general-2"
    )
    reader.follow("web")
    reader.back()
    assert reader.text(".verdict") == verdict
    assert reader.browser.execute_script(BOX) == manifest


def test_a_field_is_understood_or_its_mistake_is_named_in_the_forms_words(reader, url):
    reader.open(f"{url}/check")
    assert check(reader) == (
        "Not checked: check needs a manifest, or nodes"
        " (“Without these nodes”, “Lose these nodes” or “Roll these nodes”)"
    )
    both = "in the drain of 2 nodes (general-1, general-2)"
    assert both in check(reader, without="general-1, general-2")
    assert check(reader, without="north-1a") == (
        "Not checked: “Without these nodes”: no node has the name or labels 'north-1a';"
        f" did you mean {ZONE}=north-1a?"
    )
    assert both in check(reader, without=f"{ZONE}=north-1a")
    assert "did you mean apps/v1?" in check(reader, manifest=SMALL.replace("apps/", "app/"))
    assert "did you mean Pod?" in check(reader, manifest="apiVersion: v1\nkind: pod")
    assert "“Namespace, where none is named”: 'Not A Namespace!' is no" in check(
        reader, manifest=SMALL, namespace="Not A Namespace!"
    )


def test_a_pending_pod_has_its_selector_and_a_next_step(reader, url):
    reader.open(f"{url}/pods/default/arm")
    assert reader.texts("#causes li") == [f"No node matches its nodeSelector ({ZONE}=south-1a)"]
    assert reader.text("#next").endswith(f"Nodes have {ZONE} set to north-1a")
    assert "1 node was unschedulable" in reader.text("#refusals")
    assert len(reader.text(".assumes")) < 200


def test_the_largest_pod_behind_a_clamp_comes_first(reader, url):
    reader.open(f"{url}/nodes/crowded")
    assert reader.rows("#arithmetic")[0] == "default/the-large-one"


def test_stranded_gpus_say_which_resource_and_what_threshold(reader, url):
    said = "GPUs are stranded, as 3Gi of memory is free and each needs 1Gi (strandedBelow)"
    reader.open(f"{url}/nodes?gpu-state=stranded")
    assert reader.texts("td .warn") == [said]
    reader.follow("h100")
    assert reader.texts("#wrong li") == [f"{said}."]


def test_a_pod_on_a_missing_node_is_listed_and_the_node_is_a_problem(reader, url):
    reader.open(f"{url}/namespaces/ml")
    reader.follow("orphan")
    reader.follow("missing node")
    assert reader.text("tbody").startswith("gone missing node there is no such node")
    assert "ml/orphan" in reader.text("tbody")


def test_a_bad_filter_leaves_the_form_and_names_what_is_allowed(reader, url):
    reader.open(f"{url}/nodes?gpu-state=in-use&q=general&selector=a=b=c")
    state, selector = reader.texts(".mistake")
    assert "'in-use' is not one of in_use, terminating, usable, stranded," in state
    assert "is not key=value" in selector
    assert reader.rows() == ["general-1", "general-2"]
    typed = "return document.querySelector('[name=selector]').value"
    assert reader.browser.execute_script(typed) == "a=b=c"


def test_a_closing_slash_a_vendors_name_and_a_list_that_is_cut(reader, url):
    reader.open(f"{url}/nodes/?state=ready")
    assert reader.browser.current_url == f"{url}/nodes?state=ready"
    reader.search(H100)
    assert reader.rows() == ["h100"]
    reader.open(url)
    reader.follow("3 more", "#gpus")
    assert reader.text("#count") == "15 types"
    reader.search(H100)
    assert reader.text("#count") == "1 type"


def test_on_a_dark_phone_the_navigation_fits_and_each_page_is_one_click_away(browser):
    reader = Reader(browser, 390, "dark", False)
    with serve("--demo") as server:
        for path in ("/queues", "/drains"):
            eventually(lambda path=path: b"being worked out" not in server.get(path).data)
        for name in ("Pools", "Queues", "Drains", "Holders"):
            reader.open(server.url)
            assert reader.bottom("header") < reader.HEIGHT / 4
            reader.follow(name, "header")
            assert reader.text("h1") == name
            assert reader.texts("tbody tr")


def test_an_open_tab_has_a_clock_time_through_syncing_failing_and_stale(reader, cluster):
    def shown(sign):
        eventually(lambda: reader.open(server.url) or sign in reader.browser.page_source)

    async def held_back(exchange):
        await run_sync(may_list.wait, 180)
        return await exchange.forward()

    def confirmed_at():
        text = re.search("confirmed at (.*) UTC", reader.text("#source"))[1]
        return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()

    cluster.api.create(node("a"))
    may_list = threading.Event()
    started, verbs = int(time.time()), ("list", "probe", "watch")
    with Proxy(cluster).running() as proxy:
        kubeconfig = cluster.write_kubeconfig({"token": cluster.admin_token}, proxy.url)
        flags = "--kubeconfig", kubeconfig, "--stale-after", 5
        with ExitStack() as stack:
            with proxy.answering(held_back, "pods", ("list",)):
                server = stack.enter_context(serve(*flags, wait_for="/healthz"))
                shown('id="sync">syncing')
                assert reader.text("h1") == "No figures yet"
            may_list.set()

            shown('id="sync">synced')
            assert started <= confirmed_at() <= time.time()
            assert reader.browser.execute_script(LEFT_OPEN) == '" when loaded"'

            with proxy.answering(reply(503), "nodes", verbs):
                shown('id="sync">failing')
                assert "503" in reader.text("#failure")
                failed_by = time.time()
                shown("may be out of date")
                assert confirmed_at() <= failed_by
                assert not reader.sees_green()
