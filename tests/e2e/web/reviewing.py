"""What the tests of notes, the inbox and health share."""

from playwright.sync_api import expect


def send(world, path, **body):
    response = world.request("POST", path, json=body)
    assert response.status_code == 200, response.text
    return response.json()


def remember(world, text, **fields):
    return send(world, "/v1/notes", **{"text": text, "project": "shop", **fields})["id"]


def told(page, words):
    """There is one toast, and it says this."""
    expect(page.locator(".toast")).to_contain_text([words])
    expect(page.locator(".toast")).to_have_count(1)


def come_back(page):
    """As when the reader returns from another tab."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def fits_a_dark_phone(page):
    """Nothing that is shown now, in a view or a dialog, needs scrolling sideways."""
    wide = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    sticking_out = """[...document.querySelectorAll("html, dialog")]
        .filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.tagName)"""
    assert page.evaluate(sticking_out) == []
    page.set_viewport_size(wide)
    page.emulate_media(color_scheme="light")
