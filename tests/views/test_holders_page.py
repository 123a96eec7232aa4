"""The Holders page in Chromium, which checks that each page it reaches is legible."""

from tests.support.exporter import serve
from tests.views.reader import VIEWS, Reader


def test_the_holders_are_one_click_from_the_overview(browser):
    with serve("--demo") as server:
        for view in (VIEWS[1], VIEWS[2]):  # narrow and dark; wide and light
            reader = Reader(browser, *view)
            reader.open(server.url)
            reader.follow("Holders", "header")
            assert reader.rows("#holders")[0] == "training"
            assert "1.35 cards held = 2 in use - 0.65 unassigned" in reader.text("#balance")
            reader.follow("training")
            assert reader.rows("#holders") == ["training/llm-0", "training/llm-1"]
            reader.open(f"{server.url}/holders?by=label:team&gpu=l4")
            assert reader.texts("#holders tbody th") == ["serving"]
            reader.open(f"{server.url}/nodes/a100-kai-1")
            assert "0.25 cards a100_sxm" in reader.text("#holders")
