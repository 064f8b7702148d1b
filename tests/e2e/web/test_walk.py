"""The main walk, by keyboard alone: in Firefox, and in Chromium as a phone in the dark."""

import pytest

from tests.e2e.web.mill import PROMPT
from tests.support.browser import find_firefox, firefox, lacking
from tests.support.waiting import wait_for

pytestmark = pytest.mark.usefixtures("mill")

MOST_TABS = 40
TEXTS = "(css) => [...document.querySelectorAll(css)].map((found) => found.textContent).join(' ')"
FOCUSED = "a:focus, button:focus"
FITS = "() => document.documentElement.scrollWidth <= document.documentElement.clientWidth"
NOTE_FAULTS = """() => {
    window.faults = [];
    for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"])
        addEventListener(kind, (event) => faults.push(`${kind} ${event.message ?? event.reason}`));
}"""


class Reader:
    """A person at a keyboard. `run` calls a JavaScript function, and `press` presses one key."""

    def __init__(self, run, press, reload):
        self.run, self._press, self.reload = run, press, reload

    def press(self, *keys):
        for key in keys:
            self._press(key)

    def sees(self, text, where="main"):
        wait_for(lambda: text in self.run(TEXTS, where), f"{text!r} in {where}")
        assert self.run(FITS), f"{text!r} does not fit the window"

    def chooses(self, label, key="Enter"):
        for _ in range(MOST_TABS):
            self.press("Tab")
            if label in self.run(TEXTS, FOCUSED):
                return self.press(key)
        pytest.fail(f"Tab does not lead to {label!r}")


def walk(reader):
    reader.sees("Dropped", ".task")
    reader.run(NOTE_FAULTS)
    reader.press("j", "j", "j", "Enter")
    reader.sees(PROMPT, ".typed")
    reader.sees("Standing", ".episode")
    reader.sees("return round(", "ins")
    reader.chooses("Survey the divisions")
    reader.sees("Only the hopper divides.")
    reader.chooses("3 tool calls")
    reader.sees("make check", ".preview")
    reader.chooses("make check")
    reader.sees("the check broke", ".result")

    assert reader.run("() => window.faults") == []
    reader.reload()
    reader.sees("the check broke", ".result")
    reader.run(NOTE_FAULTS)
    reader.press("m")
    reader.sees("Copied.", "#toasts")
    reader.press("r")
    reader.sees("claude --resume grind", "dialog")
    reader.press("Escape")
    wait_for(lambda: not reader.run(TEXTS, "dialog"), "the dialog to close")
    reader.press("Home")
    reader.chooses("__init__.py")
    reader.sees("1 of 5 lines traced")
    reader.press("j", "Enter")
    reader.sees(PROMPT, ".why-lines")

    reader.press("/")
    reader.sees("One per session")
    reader.press(*"sieve")
    reader.chooses("Episodes", " ")
    reader.sees("not calibrated yet", ".outcome")
    for key, sign in zip(
        "sbnidh", ("grams", "Blame", "Notes", "Inbox", "Dead", "Health"), strict=True
    ):
        reader.press("g", key)
        reader.sees(sign, "main :is(h1, .title)")
    assert reader.run("() => window.faults") == []


def test_the_walk_on_a_phone_in_the_dark(page, visit):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.context.grant_permissions(["clipboard-write"])  # The headless shell has no default.
    visit("timeline?project=mill&week=2026-03-02")
    walk(Reader(page.evaluate, page.keyboard.press, page.reload))
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(14, 15, 18)"


def test_the_walk_in_firefox(world, tmp_path):
    if find_firefox() is None:
        lacking("firefox-esr")
    named = {"Tab": "\ue004", "Enter": "\ue006", "Escape": "\ue00c", "Home": "\ue011"}
    with firefox(tmp_path, world.recalld.env) as driver:

        def run(function, *arguments):
            script = f"return ({function})(...arguments)"
            return driver.execute_script(script, arguments, sandbox=None)

        def press(key):
            keys = driver.actions.sequence("key", "keyboard")
            keys.key_down(named.get(key, key)).key_up(named.get(key, key)).perform()

        reader = Reader(run, press, driver.refresh)
        driver.navigate(world.recalld.json("open")["url"])
        reader.sees("Health", "h1")
        driver.navigate(f"{world.url}/#/timeline?project=mill&week=2026-03-02")
        walk(reader)
