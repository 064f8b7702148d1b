"""One daemon and one Chromium for the package. Each test writes what it changes."""

import os

import pytest
from playwright.sync_api import expect

from tests.e2e.web.mill import build
from tests.support.browser import chromium, find_chromium, lacking
from tests.support.world import running_world

PATIENCE = 60_000

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="package")
def world(tmp_path_factory):
    with running_world(tmp_path_factory.mktemp("web")) as running:
        yield running


@pytest.fixture(scope="package")
def mill(world):
    built = build(world.recalld.home)
    world.recalld("sync")
    return built


@pytest.fixture(scope="package")
def browser():
    if find_chromium() is None:
        lacking("chromium")
    with chromium(dict(os.environ)) as running:
        yield running


@pytest.fixture
def page(browser, world):
    """Not signed in. It fails the test if the page throws, breaks its policy or asks elsewhere."""
    context = browser.new_context(base_url=world.url, locale="en-US", timezone_id="UTC")
    context.set_default_timeout(PATIENCE)
    faults = []
    context.on("weberror", lambda error: faults.append(error.error.stack))
    context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    context.on("request", lambda r: r.url.startswith(f"{world.url}/") or faults.append(r.url))
    context.expose_function("violated", lambda directive: faults.append(directive))
    context.add_init_script(
        "addEventListener('securitypolicyviolation', (event) => violated(event.violatedDirective))"
    )
    page = context.new_page()
    page.faults = faults
    yield page
    context.close()
    assert faults == []


@pytest.fixture
def visit(page, world):
    """Sign in with a token, and go to what follows `#/` in the address."""

    def go(address, token=world.token):
        page.goto(f"/#/{address}")
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_role("navigation", name="Main")).to_be_visible()
        return page.get_by_role("main")

    return go
