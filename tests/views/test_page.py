"""The page in Chromium: narrow and wide, light and dark, by pointer and by keyboard."""

import pytest

from tests.support.exporter import eventually, serve
from tests.support.gpu_objects import gpu_node
from tests.support.objects import GPU, node, pod
from tests.support.pools import eks_name, node_group, node_pool, status_map
from tests.support.processes import loopback
from tests.views import hostile
from tests.views.page_cluster import CONFIG, DEPLOYMENT, OBJECTS
from tests.views.reader import VIEWS, Reader, serving


@pytest.fixture(params=VIEWS, ids=lambda view: f"{view[0]}-{view[1]}{'-keyboard' * view[2]}")
def reader(request, browser):
    return Reader(browser, *request.param)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with serving(tmp_path_factory, OBJECTS, CONFIG) as url:
        yield url


@pytest.fixture(scope="module")
def only_nodes(tmp_path_factory):
    nodes = [gpu_node(f"node-{each:04}") for each in range(1213)]
    with serving(tmp_path_factory, nodes, age=3 * 86400 + 60) as url:
        yield url


@pytest.fixture(scope="module")
def clamped(tmp_path_factory):
    nodes = [gpu_node(f"node-{each:03}") for each in range(300)]
    pods = [pod(f"p{each}", {GPU: 9}, node=f"node-{each:03}") for each in range(300)]
    with serving(tmp_path_factory, nodes + pods) as url:
        yield url


@pytest.fixture(scope="module")
def hostile_names(tmp_path_factory):
    text = hostile.TEXT
    waiting = pod(f"{text}2", {text: 1}, namespace=text, tolerations=[{"operator": "Exists"}])
    config = {
        "profiles": [{"name": text, "requests": {"cpu": 1}}],
        "failureDomains": ["karpenter.sh/nodepool"],
    }
    with serving(tmp_path_factory, [*hostile.OBJECTS, *hostile.QUEUES, waiting], config) as url:
        eventually(lambda: b"worked out" not in loopback.request("GET", f"{url}/queues").data)
        yield url


@pytest.fixture(scope="module")
def with_pools(tmp_path_factory):
    pool = node_pool("h100", limits={GPU: "8", "memory": "8Ti"}, held={GPU: 24, "memory": "6Ti"})
    group = node_group(eks_name("spot"), 0, 4, backoff=f"no stock {hostile.TEXT}")
    objects = [node("a"), pod("train", {GPU: 8}), pool, status_map(group)]
    with serving(tmp_path_factory, objects) as url:
        yield url


def test_pools_are_one_click_from_the_overview_and_a_pod_tells_what_stops_each(reader, with_pools):
    reader.open(with_pools)
    assert "The pool spot adds no node: no stock" in reader.text("#wrong")
    reader.follow("Pools", "nav")
    h100, spot = reader.texts("#pools tbody tr")
    assert "at limit" in h100
    assert f"24 of 8 {GPU} 16 over" in h100
    assert "0 of 4 nodes" in spot
    reader.open(f"{with_pools}/pods/default/train")
    assert f"h100 its limit of 8 {GPU} leaves 0" in reader.text("#pools")


def test_one_of_1213_nodes_is_found_by_name(reader, only_nodes):
    reader.open(only_nodes)
    reader.search("NODE-1207", "header")
    assert reader.rows() == ["node-1207"]
    reader.follow("node-1207")
    assert reader.text("h1") == "node-1207 ready"


def test_each_state_of_the_h100s_is_explained_and_leads_to_its_nodes(reader, small):
    reader.open(small)
    assert reader.texts("#gpus td.n")[0].replace(" usable", "") == "14 of 48 cards"
    assert reader.texts("#gpus .states")[0] == (
        "7 in use (by whom) 2 terminating 8 stranded 8 unschedulable 1 unhealthy 8 unadvertised"
    )
    meanings = dict(zip(reader.texts("#gpus dt"), reader.texts("#gpus dd"), strict=True))
    assert len(meanings) == 7
    assert "too little CPU or memory" in meanings["stranded"]
    reader.follow("8 stranded")
    assert reader.text("#meaning") == (
        f"8 cards of h100_sxm stranded, on 1 node. {meanings['stranded']}"
    )
    assert reader.rows() == ["starved"]
    assert "0 of 32 GiB" in reader.text("tbody")


@pytest.mark.parametrize("view", [VIEWS[1], VIEWS[2]], ids=str)
def test_every_figure_is_readable_on_every_page(browser, small, view):
    """The other two views reach most of these pages in the other tests."""
    reader = Reader(browser, *view)
    paths = "gpus namespaces namespaces/research pending profiles problems source"
    for path in paths.split():
        reader.open(f"{small}/{path}")
        assert reader.texts("tbody tr, .fit")


def test_an_unknown_node_or_page_has_a_way_on(reader, small):
    reader.open(f"{small}/nodes/starvd")
    assert reader.text("h1") == "Not found"
    reader.follow("Open starved")
    assert reader.text("h1") == "starved ready"
    reader.open(f"{small}/no/such/page")
    reader.follow("the overview")
    assert reader.browser.current_url == f"{small}/"


def test_a_dump_without_pods_shows_its_source_its_age_and_nothing_green(reader, only_nodes):
    reader.open(only_nodes)
    assert reader.text("#source").startswith("incomplete ")
    assert reader.text("#source").endswith("dump.json, file modified 3 days ago")
    assert "Pods are not in the input" in reader.text(".banner")
    assert "CPU available ≤ 9,704 of 9,704 cores" in reader.texts(".tiles a")
    assert "Pods pending unknown" in reader.text(".tiles")
    assert "Not known" in reader.text("#wrong")
    assert not reader.sees_green()


def test_a_401_shows_at_once_and_a_page_asked_for_before_the_sync_follows_it(browser, cluster):
    cluster.api.create(node("a"))
    token = cluster.folder / "page-token"
    token.write_text("expired")
    kubeconfig = cluster.write_kubeconfig({"tokenFile": str(token)})
    flags = "--kubeconfig", kubeconfig, "--watch-timeout", 1, "--stale-after", 3600
    with serve(*flags, wait_for="/healthz") as server:
        server.await_log("401 Unauthorized")
        for view in VIEWS:
            reader = Reader(browser, *view)
            reader.open(f"{server.url}/nodes/a")
            assert reader.text("h1") == "No figures yet"
            assert "401 Unauthorized" in reader.text("#failure")
            assert reader.texts("a")[1] == "kube-inventory"
        token.write_text(cluster.admin_token)
        eventually(lambda: reader.text("h1") == "a ready")  # it reloads by itself
        eventually(lambda: b'id="sync">synced' in server.get("/").data)
        reader.open(server.url)
        assert reader.sees_green()

        token.write_text("expired")
        eventually(lambda: b'id="failure"' in server.get("/").data)
        for view in VIEWS:
            reader = Reader(browser, *view)
            reader.open(server.url)
            assert reader.text("#sync") == "failing"
            assert "401 Unauthorized" in reader.text("#failure")
            assert not reader.sees_green()
            reader.follow("See each kind")
            assert "401 Unauthorized" in reader.text("tbody")
        assert server.metrics().value("stale") == 0


def test_cards_and_slices_are_each_in_their_own_unit(reader, small):
    reader.open(small)
    assert "GPUs usable 16 of 50 cards" in reader.texts(".tiles a")
    assert "nvidia.com" not in reader.text("#left")
    reader.follow("7 slices")
    assert reader.texts("td.gpus .line") == ["3 of 7 slices a100_sxm_mig_1g.10gb"]
    reader.follow("sliced")
    figures = [each.replace(" usable", "") for each in reader.texts("#gpus td.n")]
    assert figures == ["2 of 2 cards", "3 of 7 slices"]


def test_a_nodes_sum_has_one_unit_for_each_resource_and_marks_the_pod_behind_a_clamp(reader, small):
    reader.open(small)
    reader.follow("sick", "#wrong")
    assert reader.texts("#arithmetic tbody tr") == [
        "capacity 8.00 2,016.00 110 8",
        "−reserved or unhealthy 4.00 1",  # noqa: RUF001
        "=allocatable 8.00 2,012.00 110 7",
        "−training/llm overcommitted 4.00 1,600.00 1 8",  # noqa: RUF001
        "−default/agent 0.05 0.09 1",  # noqa: RUF001
        "+clamped at zero 1",
        "=available 3.95 411.90 108 0",
    ]
    assert reader.texts(".marked") == ["8"]
    shown = """const cell = document.querySelector(".sum .total td:nth-of-type(2)");
        const head = document.querySelector(".sum thead th:nth-of-type(3)");
        return head.innerText + getComputedStyle(cell, "::before").content"""
    assert "GiB" in reader.browser.execute_script(shown)


def test_many_clamps_are_one_line_and_the_figures_stay_in_sight(reader, clamped):
    reader.open(clamped)
    assert reader.texts("#wrong li") == ["300 clamps and problems: 300 overcommitted."]
    assert reader.bottom(".tiles") < reader.bottom("#left tbody tr") < reader.HEIGHT
    reader.follow("300 overcommitted")
    assert reader.text("#count") == "1 to 50 of 300 problems"
    assert "pods hold 1 more nvidia.com/gpu than is allocatable" in reader.texts("tbody tr")[0]


def test_a_profiles_reasons_are_a_sentence_about_nodes_and_lead_to_them(reader, small):
    reader.open(small)
    assert reader.text(".fit .count") == "1"
    assert reader.text(".reasons") == (
        "The next is stopped on 4 nodes by too little nvidia.com/gpu, on 1 node by too little"
        " memory, on 1 node by its node selector, and by 1 other cause."
    )
    reader.follow("4 nodes")
    assert reader.rows() == ["idle", "leaving", "no-plugin", "sick"]


@pytest.mark.parametrize("view", [VIEWS[0], VIEWS[2]], ids=str)
def test_a_pending_pod_a_loss_and_a_pasted_manifest_lead_to_their_causes(browser, small, view):
    reader = Reader(browser, *view)
    reader.open(small)
    reader.follow("1 too large for any node")
    reader.follow("wide")
    assert reader.text("#reason").startswith("Too large:")
    assert "Ask for no more than cpu 8" in reader.texts("#remedies li")

    reader.follow("Losses", "header")
    reader.follow("Which pods?")
    assert reader.text(".verdict").startswith("No: in the outage of sick, 1 pod would be lost")
    assert reader.rows("#displaced") == ["agent", "llm"]
    reader.follow("1 no room")
    assert reader.rows("#displaced") == ["llm"]

    reader.paste("outage", "")
    reader.paste("manifest", DEPLOYMENT)
    reader.follow("Check")
    assert reader.text(".verdict").startswith("Maybe")
    assert "terminating pods" in reader.text("#answer")
    reader.paste("add-like", "idle")
    reader.follow("Check")  # the manifest is still there
    assert "Add 1 node like idle to make it a yes." in reader.text("#answer")


@pytest.mark.parametrize("view", [VIEWS[1]], ids=str)
def test_what_stops_a_drain_is_one_click_away_and_a_node_can_be_drained_or_lost(
    browser, small, view
):
    reader = Reader(browser, *view)
    reader.open(small)
    reader.follow("Drains", "header")
    assert reader.rows("#blockers") == ["sick", "sliced", "starved"]
    for question, what in (("What if it is drained?", "drain"), ("What if it is lost?", "outage")):
        reader.open(f"{small}/nodes/starved")
        reader.follow(question)
        assert reader.text(".verdict") == f"No: in the {what} of starved, 1 pod would be lost"


@pytest.mark.parametrize("view", [VIEWS[1], VIEWS[2]], ids=str)
def test_the_queues_are_one_click_away_and_lead_to_a_remedy(browser, small, view):
    reader = Reader(browser, *view)
    eventually(lambda: b"job-sweep" in loopback.request("GET", f"{small}/queues").data)
    reader.open(small)
    reader.follow("Workloads queued 1 not admitted")
    assert reader.texts("#quota td.n b") == ["4", "4"]  # the same 4, of 12 in the cohort
    reader.follow("job-sweep")
    assert reader.text("#reason").startswith("Quota:")
    assert reader.texts("#remedies li") == [
        f"Raise the quota of research by 2 {GPU} in h100",
        "Let training/job-llm end: see job-llm",
    ]


def test_a_list_keeps_its_search_while_it_is_sorted_and_paged(browser, only_nodes):
    reader = Reader(browser, *VIEWS[3])
    reader.open(f"{only_nodes}/nodes")
    reader.search("node-11")
    reader.follow("Node")
    reader.follow("Next")
    assert browser.current_url == f"{only_nodes}/nodes?sort=name&reverse=true&q=node-11&page=2"
    assert reader.text("#count") == "51 to 100 of 100 nodes"
    assert reader.rows() == [f"node-{each}" for each in range(1149, 1099, -1)]


def test_hostile_names_stay_text_on_every_page(browser, hostile_names):
    reader = Reader(browser, *VIEWS[0])
    pages = "return [...document.links].map(each => each.origin + each.pathname)"
    waiting, headings = [f"{hostile_names}/"], {}
    while waiting:
        url = waiting.pop()
        if url not in headings and not url.endswith(("/metrics", ".json")):
            assert url.startswith(hostile_names)
            reader.open(url)
            headings[url] = reader.text("h1")
            waiting += browser.execute_script(pages)
    named = {text.removeprefix(hostile.SHOWN) for text in headings.values() if "script" in text}
    assert named == {" ready", " namespace", " profile", " bound", "2 pending", " queued"}
    assert "Not found" not in headings.values()

    reader.search(hostile.SHOWN.split()[0], "header")
    assert len(reader.rows()) == 1
    reader.open(f"{hostile_names}/check")
    manifest = f"\n</textarea>{hostile.SHOWN}\n"
    reader.paste("manifest", manifest)
    reader.paste("namespace", hostile.SHOWN)
    reader.follow("Check")
    assert reader.text("#refusal").startswith("Not checked:")
    values = "return [...document.forms.check.elements].slice(0, 2).map(each => each.value)"
    assert browser.execute_script(values) == [manifest, hostile.SHOWN]
