"""Dead letters and health, in Chromium."""

import msgspec
import psycopg
import pytest
from playwright.sync_api import expect

from recalld.search.vectors import Progress
from tests.e2e.web.reviewing import come_back, fits_a_dark_phone, send, told
from tests.support.waiting import wait_for
from tests.support.world import noon


@pytest.fixture
def database(world):
    url = world.recalld.json("status")["database_url"]
    with psycopg.connect(url, autocommit=True) as connection:
        yield connection


def damage(world, lines):
    def letters():
        return len(world.get("/v1/dead", reason="invalid_json")["dead"])

    before = letters()
    with (world.history / "damaged.jsonl").open("a") as file:
        file.write('{"kind": "prompt", "text": "cut\n' * lines)
    wait_for(lambda: letters() == before + lines, "the dead letters")


def test_a_dead_letter_is_replayed_once_its_cause_is_mended(page, visit, world, database):
    database.execute("ALTER TABLE messages ADD CONSTRAINT picky CHECK (text <> '<b>okapi</b>')")
    world.write("refused", world.shop, noon(9), ("prompt", "<b>okapi</b>"))
    world.recalld("sync")
    group = visit("dead").get_by_role("region", name="Rejected by the database")
    group.get_by_text("refused.jsonl:1").click()
    expect(group.locator("pre")).to_contain_text("<b>okapi</b>")
    page.reload()
    group.get_by_role("button", name="Replay", exact=True).click()
    expect(group).to_contain_text("2 attempts")

    database.execute("ALTER TABLE messages DROP CONSTRAINT picky")
    group.get_by_role("button", name="Replay all").click()
    expect(page.get_by_text("Replayed: 1 resolved, 0 still dead.")).to_be_visible()
    expect(group).to_have_count(0)
    assert world.get("/v1/search", q="okapi")["results"]


def test_dismiss_all_takes_what_was_shown_and_can_be_undone(page, visit, world):
    damage(world, 1)
    group = visit("dead").get_by_role("region", name="Invalid JSON")
    group.get_by_role("button", name="Dismiss all").press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Dismiss 1 dead letter?")
    damage(world, 3)
    page.keyboard.press("Control+Enter")
    told(page, "Dismissed 1 dead letter.")
    expect(group.get_by_role("group")).to_have_count(3)
    expect(page.get_by_role("dialog")).to_have_count(0)
    fits_a_dark_phone(page)
    page.keyboard.press("u")
    told(page, "Reopened 1 dead letter.")
    expect(group.get_by_role("group")).to_have_count(4)


def test_the_letters_and_the_menus_count_follow_the_daemon(page, visit, world):
    page.clock.install()
    main, count = visit("notes"), page.get_by_role("link", name="Dead letters").locator(".count")
    before = len(world.get("/v1/dead")["dead"])
    expect(count).to_have_text(str(before))
    damage(world, 1)
    page.clock.fast_forward(10_000)
    expect(count).to_have_text(str(before + 1))

    page.keyboard.type("gd")
    expect(main.get_by_role("group")).to_have_count(before + 1)
    damage(world, 1)
    page.clock.fast_forward(10_000)
    expect(main.get_by_role("group")).to_have_count(before + 2)


def test_dismissing_one_reason_leaves_the_others(page, visit, world):
    damage(world, 25 - len(world.get("/v1/dead", reason="invalid_json")["dead"]))
    main = visit("dead")
    group = main.get_by_role("region", name="Invalid JSON")
    group.get_by_role("button", name="Show more (5 left)").click()
    expect(group.get_by_role("group")).to_have_count(25)
    page.reload()
    expect(group.get_by_role("group")).to_have_count(25)
    group.get_by_role("button", name="Dismiss all").click()
    page.get_by_role("dialog").get_by_role("button", name="Dismiss").click()
    expect(group).to_have_count(0)
    assert [letter["reason"] for letter in world.get("/v1/dead")["dead"]] == ["unexpected_shape"]
    main.get_by_role("link", name="Dismissed").click()
    expect(group).to_be_visible()


def test_health_comes_first_and_agrees_with_the_command(page, visit, world):
    health = world.recalld.json("sync")
    records, day = health["records"], health["last_24h"]
    main = visit("")
    expect(main.get_by_role("status")).to_contain_text("1 record is not captured")
    expect(main.get_by_role("status")).to_contain_text(f"{records['dead'] - 1} dismissed")
    assert "hooks_silent" in [notice["code"] for notice in health["notices"]]
    expect(main.get_by_role("region", name="Worth knowing")).to_contain_text("have never fired")
    fits_a_dark_phone(page)
    expect(main.get_by_role("status")).to_contain_text(
        f"{records['stored']:,} of {records['total']:,}"
    )
    expect(main.get_by_role("region", name="Problems")).to_contain_text(
        health["problems"][0]["fix"]
    )
    expect(main.get_by_role("row", name="Claude Code")).to_contain_text("100%")
    expect(main.get_by_role("row", name=health["machine"])).to_be_visible()
    chart = main.get_by_role("region", name="Captures and errors")
    expect(chart).to_contain_text(f"{day['ok']:,} records captured{day['errors']} error")


def test_health_says_how_long_the_embedding_will_take(page, visit, world):
    def while_embedding(route):  # This daemon has no model.
        fleet = world.get("/v1/fleet")
        progress = Progress("a model", 400, 100, None, seconds_left=170)
        fleet["machines"][0]["embeddings"] = msgspec.to_builtins(progress)
        route.fulfill(json=fleet)

    page.route("**/v1/fleet", while_embedding)
    searchable = visit("health").get_by_role("listitem").filter(has_text="Searchable")
    expect(searchable).to_contain_text("25% of prose by meaning, about 3 minutes left")


def test_records_on_their_way_do_not_turn_the_page_red(page, visit, world, database):
    letters = [letter["id"] for letter in world.get("/v1/dead")["dead"]]
    send(world, "/v1/dead/dismiss", ids=letters)
    with database.transaction():
        database.execute("LOCK TABLE messages IN EXCLUSIVE MODE")
        world.write("held-up", world.shop, noon(9), *[("prompt", f"Part {n}.") for n in range(4)])
        main = visit("health")
        verdict = main.locator(".verdict")
        expect(verdict).to_contain_text("4 records still on the way")
        expect(verdict).to_have_attribute("data-tone", "warn")
        expect(main.get_by_role("region", name="On the way")).to_be_visible()
        expect(main.get_by_role("region", name="Problems")).to_have_count(0)
    come_back(page)
    expect(verdict).to_contain_text("Everything is captured, but for")
    send(world, "/v1/dead/reopen", ids=letters)


def test_an_outage_is_said_and_a_source_lost_in_it_stays_listed(page, visit, world):
    page.clock.install()
    main = visit("health")
    verdict, banner = main.get_by_role("status"), page.get_by_role("alert")
    expect(verdict).to_contain_text("records stored")
    try:
        world.recalld("stop")
        page.clock.fast_forward(10_000)
        expect(banner).to_contain_text("Lost the connection to the daemon.")
        expect(verdict).to_contain_text("Cannot tell")
        world.write("short-lived", world.shop, noon(9), ("prompt", "Gone before capture."))
        world.recalld("health", exits=1)
        (world.history / "short-lived.jsonl").unlink()
    finally:
        world.recalld("sync")
    page.clock.fast_forward(10_000)
    expect(banner).to_have_count(0)
    expect(verdict).to_contain_text("records stored")

    page.keyboard.type("gd")
    lost = main.get_by_role("region", name="Lost sources")
    lost.get_by_role("button", name="Dismiss").press("Enter")
    expect(lost).to_have_count(0)
    main.get_by_role("link", name="Dismissed").press("Enter")
    expect(lost).to_contain_text("short-lived.jsonl")
    expect(lost.get_by_role("button", name="Reopen")).to_be_visible()
    fits_a_dark_phone(page)
