"""`recalld open`, its one-time link, and what the page shows to whom."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from recalld.api.errors import RefusedError
from recalld.api.web import files, links
from recalld.auth.access import Access
from tests.e2e.web.reviewing import fits_a_dark_phone, remember, told
from tests.support.world import SECRET, noon


def link(world, *options):
    return world.recalld.json("open", *options)["url"]


def redeem(world, url, **options):
    code = url.rpartition("/")[2]
    return world.request("POST", "/page/sign-in", token="", json={"code": code}, **options)


def test_open_starts_a_browser_or_else_prints_the_link(world, tmp_path):
    printed = world.recalld("open")
    assert printed.stdout.startswith(f"{world.url}/#/sign-in/")

    browser = tmp_path / "browser"
    browser.write_text('#!/bin/sh\necho "$1" > "$0.opened"\n')
    browser.chmod(0o755)
    opened = world.recalld("open", env={"BROWSER": browser})
    assert (tmp_path / "browser.opened").read_text() == opened.stdout != printed.stdout


def test_a_link_works_once_and_only_from_the_page_itself(world):
    url = link(world)
    assert redeem(world, url, headers={"origin": "http://elsewhere.example"}).status_code == 403
    token = redeem(world, url, headers={"origin": world.url}).json()["token"]
    assert redeem(world, url).status_code == 401

    def change(origin):
        options = {"token": token, "json": {"all": True, "reason": "none"}}
        return world.request("POST", "/v1/dead/dismiss", headers={"origin": origin}, **options)

    origins = (world.url, "http://127.0.0.1:1", "null")
    assert [change(origin).status_code for origin in origins] == [200, 403, 403]


def test_a_link_expires_but_outlasts_an_outage():
    now = datetime.now(UTC)
    issued = links.Links(lambda: now)
    (first, _), (second, _) = issued.issue(Access(read_only=True)), issued.issue(Access())
    with pytest.raises(OSError), issued.redeem(first):
        raise OSError
    with issued.redeem(first) as access:
        assert access.read_only
    now += links.LIFETIME
    with pytest.raises(RefusedError, match="expired"), issued.redeem(second):
        pass


def test_no_token_can_make_a_link_and_signing_out_spares_a_pasted_one(world):
    assert world.request("POST", "/page/links", json={}).status_code == 403
    assert world.request("POST", "/page/sign-out").json() == {"revoked": False}
    assert world.get("/v1/me")["name"] == "owner"


def test_the_files_need_no_token_and_come_under_a_strict_policy(world):
    response = world.request("GET", "/", token="")
    policy = dict(d.split(" ", 1) for d in response.headers["content-security-policy"].split("; "))
    assert (policy["default-src"], policy["trusted-types"]) == ("'none'", "'none'")
    assert set(policy.values()) == {"'none'", "'self'", "'script'"}
    unchanged = {"if-none-match": response.headers["etag"]}
    assert world.request("GET", "/", token="", headers=unchanged).status_code == 304
    assert world.request("GET", "/static/%2e%2e/links.py").status_code == 404


def test_no_script_of_the_page_turns_text_into_html():
    own = [file for path, file in files.PATHS.items() if "/vendor/" not in path]
    sinks = re.compile(r"(inner|outer|Adjacent)HTML|document\.write|DOMParser|\beval\(")
    assert own and not [file.name for file in own if sinks.search(file.read_text())]


def test_the_texts_of_one_session_cannot_be_had_through_another(world):
    hidden = [each["id"] for each in world.get("/v1/outline", session="vault-keys")["messages"]]
    assert SECRET in str(world.get("/v1/texts", session="vault-keys", id=hidden))
    assert world.get("/v1/texts", session="shop-tax", id=hidden) == {"messages": []}


def test_without_a_token_the_page_loads_and_asks_for_no_data(page):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/#/sessions/vault-keys")
    expect(page.get_by_role("heading", name="Sign in to recalld")).to_be_visible()
    assert asked and not [url for url in asked if "/v1/" in url]


def test_the_link_signs_in_and_signing_out_ends_its_token(page, world):
    url = link(world)
    page.goto(url)
    expect(page.get_by_role("heading", name="Health")).to_be_visible()
    assert "sign-in" not in page.url
    token = page.evaluate("localStorage.getItem('recalld.token')")
    assert world.request("GET", "/v1/me", token=token).status_code == 200

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in to recalld")).to_be_visible()
    assert world.request("GET", "/v1/me", token=token).status_code == 401
    page.goto(url)
    expect(page.get_by_text("This link was used already")).to_be_visible()


def test_a_limited_link_shows_only_its_projects_and_offers_no_change(page, world):
    body = {"text": "The till opens at nine.", "project": "shop"}
    note = world.request("POST", "/v1/notes", json=body).json()
    page.goto(link(world, "--read-only", "--project", "shop"))
    expect(page.get_by_text("This token sees some projects only")).to_be_visible()
    expect(page.get_by_role("link", name="Dead letters")).to_have_count(0)

    page.goto("/#/search?q=ledger")
    expect(page.get_by_role("main")).to_contain_text("round tax")
    assert SECRET not in page.content() and "vault" not in page.content()
    page.goto("/#/sessions/vault-keys")
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()
    page.goto(f"/#/notes/{note['id']}")
    expect(page.get_by_text("The till opens at nine.")).to_be_visible()
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)


def test_signing_out_needs_no_daemon_and_the_token_ends_once_it_is_back(page, world):
    page.clock.install()
    page.goto(link(world))
    expect(page.get_by_role("heading", name="Health")).to_be_visible()
    token = page.evaluate("localStorage.getItem('recalld.token')")
    try:
        world.recalld("stop")
        page.get_by_role("button", name="Sign out").press("Enter")
        expect(page.get_by_role("heading", name="Sign in to recalld")).to_be_visible()
        told(page, "recalld token revoke browser:")
        fits_a_dark_phone(page)
        assert token not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")
    finally:
        world.recalld("start")
    page.clock.fast_forward(10_000)
    told(page, "is now revoked")
    assert world.request("GET", "/v1/me", token=token).status_code == 401


def test_a_limited_link_limits_its_own_tab_alone(page, world):
    page.goto(link(world))
    expect(page.get_by_role("heading", name="Health")).to_be_visible()
    limited = page.context.new_page()
    limited.goto(link(world, "--read-only"))
    told(limited, "Your other tabs keep their own sign-in")
    limited.reload()
    expect(limited.get_by_text("Read-only")).to_be_visible()

    limited.get_by_role("button", name="Sign out").click()
    limited.reload()
    expect(limited.get_by_role("heading", name="Sign in to recalld")).to_be_visible()
    page.goto("/#/notes")
    expect(page.get_by_role("button", name="New note")).to_be_visible()


def test_a_read_only_token_is_briefed_and_stores_no_receipt(page, visit, world):
    remember(world, "The shutters come down at six.", pin=True)
    token, before = world.new_token("onlooker", "--read-only"), world.get("/v1/funnel")["recalled"]
    asked = {"token": token, "json": {"project": "shop", "session_id": "onlooker"}}
    asked["json"]["prompt"] = "When do the shutters come down?"
    answers = [world.request("POST", "/v1/brief", **asked).json()["text"] for _ in range(2)]
    assert ["at six" in answer for answer in answers] == [True, False]
    recalled = visit("health", token).get_by_role("listitem").filter(has_text="Recalled")
    expect(recalled.locator("strong")).to_have_text(str(before))


def test_a_revoked_token_clears_the_page(page, visit, world):
    page.clock.install(time=noon())
    expect(visit("sessions/vault-keys", world.new_token("brief"))).to_contain_text(SECRET)
    world.recalld("token", "revoke", "brief")
    page.clock.fast_forward(10_000)
    expect(page.get_by_role("heading", name="Sign in to recalld")).to_be_visible()
    assert SECRET not in page.content()
