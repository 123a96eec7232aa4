"""The page over HTTP: its lists by URL, its links, its form's limits, and what it cannot know."""

import html
import json
import re
import shlex
from contextlib import asynccontextmanager
from urllib.parse import urljoin

import aiohttp
import anyio
import pytest
from structlog.testing import capture_logs

from exporter.core.simulation.scheduler.filters.framework import PreparedPod
from exporter.server.routes import Routes, listen, serving
from exporter.server.simulations import MAX_BODY_BYTES, Simulations
from tests.core.model import settings_of
from tests.support.objects import deleted, node, pod, volume
from tests.views.in_process import live_inventory, on
from tests.views.page_cluster import CONFIG, DEPLOYMENT, OBJECTS, SLICE, ZONE, owned

BROWSER = {"Accept": "text/html,*/*"}


@asynccontextmanager
async def browsing(objects=OBJECTS, config=CONFIG, *, api=True, background=True, at_once=1):
    live = live_inventory(objects, settings_of(config))
    routes = Routes(live, Simulations(at_once, 60) if api else None)
    with listen("127.0.0.1:0") as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        async with (
            serving(routes, listener, None),
            aiohttp.ClientSession(url, headers=BROWSER) as client,
            anyio.create_task_group() as tasks,
        ):
            if background:
                tasks.start_soon(routes.background.run)
                with anyio.fail_after(30):
                    while "being worked out" in await page(client, "/"):  # noqa: ASYNC110
                        await anyio.sleep(0.02)
                    while "being worked out" in await page(client, "/drains"):  # noqa: ASYNC110
                        await anyio.sleep(0.02)
            yield client
            tasks.cancel_scope.cancel()


async def page(client, path, status=200, **options):
    response = await client.request("POST" if "data" in options else "GET", path, **options)
    assert (response.status, response.content_type) == (status, "text/html"), path
    return await response.text()


def words(markup):
    content = markup.partition("<main")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", content)).split())


def rows(markup):
    return re.findall(r'<th scope="row">(?:<a [^>]*>)?([^< ]+)', markup)


LISTS = {
    "/nodes?q=H100+s": "cordoned idle leaving no-plugin sick starved",
    "/nodes?q=a100": "sliced",
    "/nodes?state=cordoned&utm_source=chat": "cordoned",
    "/nodes?zone=b&state=&q=": "sliced",
    f"/nodes?selector={ZONE}+in+(a,b)": "sick sliced",
    f"/nodes?resource={SLICE}": "sliced",
    "/nodes?gpu=h100_sxm&gpu-state=usable": "idle leaving",
    "/nodes?gpu=h100_sxm&gpu-state=usable&reverse=true": "leaving idle",
    "/nodes?gpu-state=in_use": "sick sliced",
    "/nodes?gpu-state=in_use&gpu-kind=card": "sick",
    "/nodes?gpu-state=terminating": "leaving",
    "/nodes?gpu-state=unschedulable": "cordoned",
    "/nodes?gpu-state=unhealthy": "sick",
    "/nodes?gpu-state=unadvertised": "no-plugin",
    "/nodes?gpu=h100_sxm&gpus-per-node=8&vram-mib=81559&free=true": "idle starved",
    "/nodes?sort=resources.memory.available&page=9": (
        "sick cordoned idle leaving no-plugin sliced starved"
    ),
    "/nodes?sort=zone&reverse=true": "sliced sick cordoned idle leaving no-plugin starved",
    "/namespaces": "training default research",
    "/namespaces?sort=pending": "research default training",
    "/namespaces?gpu=h100_sxm": "training research",
    f"/namespaces?resource={SLICE}": "default",
    "/namespaces/default?sort=memory": "cache agent ranker",
    "/namespaces/default?q=sliced": "ranker",
    "/pending?namespace=research&reason=too_large&resource=cpu&q=wid": "wide",
    "/pending?namespace=default": "",
    "/pending?reason=fits": "",
    "/profiles/train?reason=memory": "starved",
    "/losses": "a b",
    "/losses?verdict=yes": "",
    "/losses?verdict=no&q=b": "b",
    "/drains?cause=no_controller&q=s": "sick sliced starved",
    "/drains?cause=budget": "",
    "/spare?q=i&sort=node": "idle leaving no-plugin",
    "/problems?reason=not_advertised": "no-plugin",
    "/problems?sort=reason&reverse=true": "sick no-plugin",
}


@pytest.mark.parametrize("sort", ["memory", "gpu", "zone", "resources.cpu.available"])
async def test_the_page_and_the_api_sort_nodes_alike(sort):
    async with browsing() as client:
        for query in (f"sort={sort}", f"sort={sort}&reverse=true"):
            names = [
                row["node"]
                for row in (await (await client.get(f"/api/v1/nodes?{query}")).json())["nodes"]
            ]
            html = await (await client.get(f"/nodes?{query}")).text()
            assert sorted(names, key=lambda name: html.index(f'nodes/{name}"')) == names


async def test_the_form_has_a_field_for_each_parameter_of_the_api():
    async with browsing() as client:
        paths = (await (await client.get("/api/v1/openapi.json")).json())["paths"]
        html = await (await client.get("/check")).text()
    names = {each["name"] for each in paths["/api/v1/check"]["post"]["parameters"]}
    assert {"without", "add-like"} < names
    assert [name for name in names if f'name="{name}"' not in html] == []


async def test_lists_are_searched_filtered_and_sorted_by_url():
    async with browsing() as client:
        assert {path: " ".join(rows(await page(client, path))) for path in LISTS} == LISTS


async def test_a_bad_parameter_is_named():
    causes = {
        "/nodes?sort=memroy": "did you mean memory?",
        "/nodes?selector=a%3Db%3Dc": "is not key=value",
        "/nodes?page=0": "page",
        "/pending?reason=tired": "tired",
        f"/namespaces?q={'x' * 2000}": "over the limit",
    }
    async with browsing() as client:
        for path, cause in causes.items():
            assert cause in words(await page(client, path, 400))
        plain = await client.get("/nodes?page=0", headers={"Accept": "*/*"})
        assert (plain.status, plain.content_type) == (400, "text/plain")


@pytest.mark.parametrize("api", [True, False])
async def test_every_link_stays_under_a_path_prefix_and_leads_somewhere(api):
    prefix = "http://proxy.example/api/v1/proxy"
    waiting, seen = ["/"], set()
    async with browsing(api=api) as client:
        while waiting:
            path = waiting.pop()
            response = await client.get(path)
            assert response.status == 200, path
            for link in re.findall('(?:href|action)="(?!#|data:)([^"]*)"', await response.text()):
                target = urljoin(prefix + path, html.unescape(link))
                assert target.startswith(f"{prefix}/")
                # One of each combination of parameters, as their values multiply without end.
                if (kind := re.sub("=[^&]*", "", target)) not in seen and link[0] != "?":
                    seen.add(kind)
                    waiting.append(target.removeprefix(prefix))
    assert f"{prefix}/pods/research/wide" in seen
    assert (f"{prefix}/check" in seen) is api


async def test_the_policy_allows_no_script_no_inline_style_and_no_other_origin():
    async with browsing() as client:
        for path in ("/", "/nowhere"):
            policy = (await client.get(path)).headers["Content-Security-Policy"]
            assert re.fullmatch(
                "default-src 'none'; style-src 'sha256-[^']+'; img-src data:; base-uri 'none';"
                " form-action 'self'; frame-ancestors 'none'",
                policy,
            )


async def test_the_form_has_the_limits_of_a_simulation_and_logs_nothing():
    form = {"manifest": DEPLOYMENT}
    async with browsing() as client:
        with capture_logs() as logs:
            assert "20 of 20 replays" in words(await page(client, "/check", data=form))
            for foreign in ({"Origin": "http://other.example"}, {"Sec-Fetch-Site": "cross-site"}):
                refused = words(await page(client, "/check", 403, data=form, headers=foreign))
                assert "another site's page may not ask this" in refused
            large = {"manifest": "#" * (MAX_BODY_BYTES // 3 + 1)}  # each is sent as %23
            assert "over the limit of 2 MiB" in words(await page(client, "/check", 413, data=large))
            assert "needs a manifest" in words(await page(client, "/check", 400, data={"x": "y"}))
            assert "not a form" in words(await page(client, "/check", 400, data=b"manifest=%ff"))
            bad = words(await page(client, "/check", 400, data=form | {"without": "idel"}))
            assert "did you mean idle?" in bad
            assert "kind: Deployment" in bad
        assert logs == []


async def test_the_form_keeps_the_largest_manifest_when_every_slot_is_taken():
    manifest = DEPLOYMENT + "x" * (MAX_BODY_BYTES - 2000)
    async with browsing(background=False, at_once=0) as client:
        shown = await page(client, "/check", 429, data={"manifest": manifest})
    assert "too many simulations" in shown
    assert f"{manifest}</textarea>" in shown


async def test_a_pending_pod_keeps_its_reason_where_no_simulation_may_run():
    async with browsing() as client:
        foreign = {"Sec-Fetch-Site": "cross-site"}
        linked_to = words(await page(client, "/pods/research/wide", headers=foreign))
    async with browsing(api=False) as client:
        switched_off = words(await page(client, "/pods/research/wide"))
        assert "--no-api" in words(await page(client, "/check", 404, data={"without": "idle"}))
    for text, way_on in ((linked_to, "Ask from here"), (switched_off, "explain pod/")):
        assert "Too large:" in text
        assert way_on in text
        assert "Nearest misses" not in text


async def test_what_is_unknown_is_not_shown_as_zero():
    objects = [
        node("a"),
        pod("garbled", {"memory": "lots"}, node="a"),
        pod("waiting", {"cpu": 99}),
        volume("v", "block", "1Gi"),
    ]
    like = {"name": "web", "like": {"namespace": "shop", "selector": "app=web"}}
    async with browsing(objects, CONFIG | {"profiles": [like]}, background=False) as client:
        overview = words(await page(client, "/"))
        assert "1 pod pending. The reasons are being worked out." in overview
        assert "No count for web" in overview
        assert "block unknown 1 GiB unknown" in overview
        assert "being worked out" in words(await page(client, "/pending"))
        assert "Not known yet" in words(await page(client, "/losses"))
        assert "unknown of 32 GiB" in words(await page(client, "/nodes"))
        one = words(await page(client, "/nodes/a"))
        assert "default/garbled unreadable request" in one
        assert "available 8 unknown 109" in one


async def test_a_misspelt_resource_is_shown_with_the_nearest_name():
    config = {"profiles": [{"name": "slip", "requests": {"nvidia.com/gpus": 1}}]}
    async with browsing(config=config) as client:
        for path in ("/", "/profiles/slip"):
            assert "Did you mean nvidia.com/gpu?" in words(await page(client, path))


async def test_a_nodes_sum_adds_up_on_each_page_of_its_pods():
    pods = [pod(f"p{each:02}", {"cpu": "100m"}, node="a") for each in range(60)]
    async with browsing([node("a"), *pods], {}) as client:
        first, second = [words(await page(client, f"/nodes/a?page={each}")) for each in (1, 2)]
    assert "10 other pods 1.0 10 = available 2.0 32 50" in first
    assert "50 other pods 5.0 50 = available 2.0 32 50" in second


async def test_a_page_takes_up_the_scrapes_counts(monkeypatch):
    async with browsing(background=False) as client:
        await client.get("/metrics")
        judged, room = [], PreparedPod.room
        monkeypatch.setattr(
            PreparedPod,
            "room",
            lambda pod, fork, each: judged.append(each.name) or room(pod, fork, each),
        )
        for path in ("/", "/profiles", "/nodes/idle"):
            assert "train" in await page(client, path)
    assert judged == ["idle"]


async def test_a_pending_pod_whose_reason_is_not_known_is_marked():
    objects = [node("a"), pod("sure", {"cpu": 9}), pod("unsure", {"cpu": 9}, schedulerName="x")]
    async with browsing(objects, {}) as client:
        listed = words(await page(client, "/pending"))
        assert re.findall(r"(\w+) default too large uncertain", listed) == ["unsure"]
        assert "may get it bound" in words(await page(client, "/pods/default/unsure"))
    async with browsing(objects, {}, api=False) as client:
        assert "Not modelled: another scheduler" in words(
            await page(client, "/pods/default/unsure")
        )


async def test_an_unbound_pod_that_is_being_deleted_is_not_pending():
    async with browsing([node("a"), deleted(pod("p", {"cpu": 9}))], {}, api=False) as client:
        assert "Pods pending 0" in words(await page(client, "/"))
        assert "No pod is pending" in words(await page(client, "/pending"))
        assert "It is being deleted" in words(await page(client, "/pods/default/p"))


async def test_a_namespaces_gated_pods_stand_apart_from_what_is_asked_for():
    gated = [pod(name, {"cpu": 2}, schedulingGates=[{"name": "queue"}]) for name in "gh"]
    async with browsing([node("a"), pod("p", {"cpu": 9}), *gated], {}) as client:
        shown = words(await page(client, "/namespaces/default"))
    assert re.search(r"pending 1 pod , asking for [^;]*\b9\b[^;]*; 2 gated", shown)


async def test_every_displaced_pod_can_be_reached_and_the_command_gives_the_same():
    pods = [owned(pod(f"p{each:02}", {"cpu": "10m"}, node="a")) for each in range(60)]
    objects = [node("a", labels={"rack": "r1"}), node("b"), *pods, pod("bare", node="a")]
    form = {"outage": "rack in (r1)", "force": "true"}
    async with browsing(objects, {}, background=False) as client:
        first = await page(client, "/check", data=form)
        assert 'formaction="./check?page=2"' in first
        second = await page(client, "/check?page=2", data=form)
        only_lost = await page(client, "/check?fate=lost", data=form)
    listed = [
        re.findall(r'href="./pods/default/(\w+)"', each) for each in (first, second, only_lost)
    ]
    assert listed[2] == ["bare"]

    printed = html.unescape(re.search('<code id="command">(.*?)</code>', first)[1])
    program, verb, *arguments = shlex.split(printed)
    answer = json.loads(on(objects, verb, *arguments))
    assert (program, len(answer["displaced"])) == ("kube-inventory", 61)
    assert listed[0] + listed[1] == [each["pod"] for each in answer["displaced"]]


async def test_without_the_api_there_is_no_page_of_spare_nodes():
    async with browsing(api=False, background=False) as client:
        assert "--no-api" in words(await page(client, "/spare", 403))
        assert "Spare" not in await page(client, "/")
