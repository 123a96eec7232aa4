"""Someone who reads the page in Chromium. Every page that they reach is checked for legibility."""

import json
import os
import time
from contextlib import contextmanager

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from tests.support.exporter import serve
from tests.support.objects import listing
from tests.support.processes import eventually

# Width, colour scheme, and whether there is only a keyboard.
VIEWS = [(390, "light", False), (390, "dark", True), (1280, "light", True), (1280, "dark", False)]

_FAULTS = """
const [dark] = arguments, faults = [], width = document.documentElement.clientWidth;
const luminance = colour => {
  const [r, g, b] = colour.match(/[\\d.]+/g).map(each => ((each / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
};
const behind = element => {
  const colour = getComputedStyle(element).backgroundColor;
  return colour == "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
};
if (luminance(behind(document.body)) < 0.5 != dark) faults.push("the wrong colour scheme");
if (document.documentElement.scrollWidth > width) faults.push("it scrolls sideways");
if (document.scripts.length) faults.push("a script");
if (performance.getEntriesByType("resource").length) faults.push("it loads something");
const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
while (texts.nextNode()) {
  const text = texts.currentNode, element = text.parentElement, range = new Range();
  if (!text.data.trim() || !element.checkVisibility()) continue;
  if (element.closest(".skip, .hidden, textarea, select")) continue;
  range.selectNode(text);
  const own = range.getBoundingClientRect();
  const box = element.closest("td, th, section, .tiles a, body").getBoundingClientRect();
  if (own.left < box.left - 1 || own.right > box.right + 1) faults.push(`cut off: ${text.data}`);
  const style = getComputedStyle(element);
  const ratio = luminance(style.color) / luminance(behind(element));
  if (Math.max(ratio, 1 / ratio) < 4.5) faults.push(`faint: ${text.data}`);  // WCAG AA
  if (parseFloat(style.fontSize) < 11) faults.push(`tiny: ${text.data}`);
}
return faults;
"""
_TABS_TO = """
const stops = [...document.querySelectorAll("a, input, select, textarea, button, summary")]
  .filter(each => each.tabIndex >= 0 && each.checkVisibility());
return stops.indexOf(arguments[0]) - stops.indexOf(document.activeElement);
"""
_GREEN = """
const green = colour => {
  const [r, g, b] = (colour.match(/[\\d.]+/g) || []).map(Number);
  return g > r + 40 && g > b + 20;
};
return [...document.querySelectorAll("body *")].filter(each => {
  const style = getComputedStyle(each), marker = getComputedStyle(each, "::before");
  return [style.color, style.fill, style.backgroundColor, marker.backgroundColor].some(green);
}).length;
"""


@contextmanager
def serving(tmp_path_factory, objects, config=None, age=0):
    folder = tmp_path_factory.mktemp("dump")
    dump, settings = folder / "dump.json", folder / "config.json"
    dump.write_text(json.dumps(listing(objects)))
    os.utime(dump, (time.time() - age,) * 2)
    settings.write_text(json.dumps(config or {}))
    with serve("--from", dump, "--config", settings) as server:
        for path in ("/", "/drains"):
            eventually(lambda path=path: b"being worked out" not in server.get(path).data)
        yield server.url


class Reader:
    HEIGHT = 800

    def __init__(self, browser, width, scheme, keyboard):
        self.browser, self._dark, self._keyboard = browser, scheme == "dark", keyboard
        size = {"width": width, "height": self.HEIGHT, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def open(self, url):
        self.browser.get(url)
        self._check()

    def follow(self, text, within="main"):
        """The first link or button with this text."""
        find = """return [...document.querySelectorAll(`${arguments[1]} :is(a, button)`)]
            .find(each => each.innerText.replace(/\\s+/g, " ").trim() == arguments[0])"""
        element = self.browser.execute_script(find, text, within)
        assert element, f"no link {text!r} in: {self.text(within)}"
        self._reach(element, Keys.ENTER, leaves=True)

    def back(self):
        self._leave(self.browser.back)

    def search(self, text, within="main"):
        field = self.browser.find_element(By.CSS_SELECTOR, f"{within} [name=q]")
        self._reach(field, "")
        self._leave(lambda: field.send_keys(Keys.CONTROL, "a", Keys.NULL, text, Keys.ENTER))

    def paste(self, name, text):
        field = self.browser.find_element(By.NAME, name)
        self._reach(field, "")
        field.send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE)
        self.browser.execute_cdp_cmd("Input.insertText", {"text": text})

    def texts(self, selector):
        find = "return [...document.querySelectorAll(arguments[0])].map(each => each.innerText)"
        return [" ".join(each.split()) for each in self.browser.execute_script(find, selector)]

    def text(self, selector="main"):
        return " ".join(self.texts(selector))

    def rows(self, within="main"):
        """What each row of a table is of."""
        return self.texts(f"{within} tbody th > a:first-of-type")

    def bottom(self, selector):
        find = "return document.querySelector(arguments[0]).getBoundingClientRect().bottom"
        return self.browser.execute_script(find, selector)

    def sees_green(self):
        return self.browser.execute_script(_GREEN) > 0

    def _reach(self, element, key, leaves=False):
        act = element.click
        if self._keyboard:
            tabs = self.browser.execute_script(_TABS_TO, element)
            keys = ActionChains(self.browser, duration=0)
            if tabs < 0:
                keys.key_down(Keys.SHIFT)
            keys.send_keys(Keys.TAB * abs(tabs)).key_up(Keys.SHIFT).perform()
            assert self.browser.switch_to.active_element == element
            assert element.value_of_css_property("outline-style") == "solid"
            act = ActionChains(self.browser, duration=0).send_keys(key).perform
        self._leave(act) if leaves else act()

    def _leave(self, act):
        self.browser.execute_script("window.isOld = true")
        act()
        arrived = "return !window.isOld && document.readyState == 'complete'"
        eventually(lambda: self.browser.execute_script(arrived), interval=0.01)
        self._check()

    def _check(self):
        assert self.browser.title.endswith("· kube-inventory")
        assert self.browser.execute_script(_FAULTS, self._dark) == [], self.browser.current_url
        refused = [each for each in self.browser.get_log("browser") if each["source"] == "security"]
        assert refused == []
