"""Headless Chromium, which talks to nothing but the pages that it is sent to."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from selenium import webdriver

from tests.support.programs import program

_QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --no-proxy-server"
)
# What these turn off would start a renderer for each page, or draw the browser's own pages.
_LEAN = (
    "--disable-site-isolation-trials --disable-smooth-scrolling --disable-extensions "
    "--disable-features=BackForwardCache,RenderDocument,SpareRendererForSitePerProcess,"
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup"
)


@contextmanager
def chromium(folder: Path) -> Iterator[webdriver.Chrome]:
    options = webdriver.ChromeOptions()
    options.binary_location = str(program("chromium"))
    for argument in (*_QUIET.split(), *_LEAN.split(), f"--user-data-dir={folder}"):
        options.add_argument(argument)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(str(program("chromedriver")))) as chrome:
        yield chrome
