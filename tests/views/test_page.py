"""The status page, in Chromium."""

import json
import os

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from exporter.core.model.health import Health, KindHealth
from exporter.core.model.records import Kind
from exporter.views.page import pages as page
from tests.core.model import Model
from tests.support.exporter import serve
from tests.support.gpu_objects import gpu_node
from tests.support.objects import GPU, listing, pod
from tests.support.programs import program
from tests.views.hostile import OBJECTS, SHOWN

QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --no-proxy-server"
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = str(program("chromium"))
    for argument in (*QUIET.split(), f"--user-data-dir={tmp_path_factory.mktemp('chromium')}"):
        options.add_argument(argument)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(str(program("chromedriver")))) as chrome:
        yield chrome


def body(browser):
    return browser.find_element(By.TAG_NAME, "body")


def test_the_demo_page_leads_to_a_node_and_back(browser):
    with serve("--demo") as server:
        browser.get(server.url)
        assert browser.find_element(By.ID, "sync").text == "synced"
        for expected in ("Where every GPU is", "1 unhealthy", "selected", "llm-70b", "Fullest"):
            assert expected in body(browser).text
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []

        backgrounds = set()
        for scheme in ("light", "dark"):
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            backgrounds.add(body(browser).value_of_css_property("background-color"))
        assert len(backgrounds) == 2

        browser.find_element(By.LINK_TEXT, "h100-2").click()
        assert browser.find_element(By.TAG_NAME, "h1").text == "h100-2 ready"
        assert "+ clamped at zero 1" in body(browser).text
        browser.find_element(By.LINK_TEXT, "kube-inventory").click()
        assert browser.current_url == f"{server.url}/"
        assert server.get("/nodes/absent").status == 404


def test_names_stay_text(browser, tmp_path):
    dump = tmp_path / "dump.json"
    dump.write_text(json.dumps(listing(OBJECTS)))
    with serve("--from", dump) as server:
        browser.get(server.url)
        assert browser.find_elements(By.TAG_NAME, "script") == []
        link = browser.find_element(By.CSS_SELECTOR, "li a")
        assert link.text == SHOWN
        link.click()
        assert browser.find_elements(By.TAG_NAME, "script") == []
        assert browser.find_element(By.TAG_NAME, "h1").text == f"{SHOWN} ready"


def test_the_page_says_when_it_has_no_figures_or_old_ones():
    waiting = Health(False, {Kind.PODS: KindHealth(error="403: may not <list> pods")})
    html = page.overview_page(None, waiting)
    assert "no figures until" in html
    assert "may not &lt;list&gt; pods" in html

    model = Model(gpu_node("a"))
    assert "out of date" not in page.overview_page(model.inventory.report(), model.health)
    model.health.kinds[Kind.PODS].stale = True
    assert "out of date" in page.overview_page(model.inventory.report(), model.health)
    assert "out of date" in page.node_page(model.inventory.report(), "a", model.health)


def test_the_page_stays_small_at_5000_troubled_nodes():
    nodes = [gpu_node(f"node-{each}", product=f"Model-{each % 200}") for each in range(5000)]
    pods = [pod(f"p{each}", {GPU: 9}, node=f"node-{each}") for each in range(5000)]
    model = Model(*nodes, *pods)
    html = page.overview_page(model.inventory.report(), model.health)
    assert len(html) < 60_000
    assert "and 4975 more" in html
