"""Searching and reading sessions, in Chromium."""

import re
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.world import noon

SCRIPTS = [
    "<script>alert(1)</script>",
    '<img src="https://images.example/a.png" onerror="alert(2)">',
    '<svg onload="alert(3)"><iframe srcdoc="<script>alert(4)</script>">',
    "</textarea></pre><style>body{display:none}</style><base href=//elsewhere.example>",
    "[press](javascript:alert(5))",
]
REPLY = """## The plan

Round **each** line.

```python
def total(lines): return sum(lines)
```

| Lines | Tax |
|---|--:|
| 40 | 12.03 |
"""
CHORES = datetime(2024, 6, 1, 12, tzinfo=UTC)
LONG_REPLY = "A filler paragraph.\n\n" * 1500 + "It ends with a wombat."


@pytest.fixture(scope="module", autouse=True)
def history(world):
    if (world.history / "talk.jsonl").exists():
        return
    world.write(
        "talk", world.shop, noon(4),
        ("prompt", "🧾🧾 Why is the invoice late?"),
        {"kind": "tool_call", "tool": "Bash", "text": "Bash: make check"},
        {"kind": "tool_result", "text": "first line\nthe quokka failed", "exit_code": 2},
        {"kind": "reply", "subagent": "scout", "text": "The scout saw a heron."},
        ("reply", REPLY),
        ("reply", LONG_REPLY),
    )  # fmt: skip
    text = "\n\n".join(["mischief", *SCRIPTS, "![logo](https://images.example/b.png)"])
    names = {"text": text, "tool": SCRIPTS[1], "branch": SCRIPTS[1], "title": SCRIPTS[0]}
    kinds = ("prompt", "reply", "summary", "thinking", "tool_call", "tool_result", "system")
    world.write(
        "hostile", world.shop, noon(5),
        *({"kind": kind} | names for kind in kinds),
        {"kind": "reply", "subagent": SCRIPTS[0], "text": f"```{SCRIPTS[0]}\n{text}\n```"},
        ("reply", f"```html\n{text}\n```"),
        ("reply", "> " * 150 + "the bottom of the well"),
    )  # fmt: skip
    turns = [
        (kind, f"{kind} n{number}. " + "And so on. " * (number * 7 % 40))
        for number in range(5000)
        for kind in ("prompt", "reply")
    ]
    world.write("epic", world.shop, noon(6), *turns)
    for day, hour, text in (17, 20, "The otter came."), (22, 3, "The otter left."):
        world.write("otter", world.shop, datetime(2025, 5, day, hour, tzinfo=UTC), ("prompt", text))
    for number in range(60):
        at = CHORES + timedelta(minutes=number)
        world.write(f"chore-{number}", world.shop, at, ("prompt", f"Chore {number}"))
    world.recalld("sync")


def test_search_answers_as_you_type_and_its_address_can_be_shared(page, visit):
    main = visit("sessions")
    page.keyboard.press("/")
    page.get_by_role("searchbox").press_sequentially("ledger")
    expect(main.locator("mark")).to_have_text(["ledger"] * 3)
    expect(main).to_contain_text("Degraded search: embeddings are turned off")

    page.get_by_label("Project").select_option("vault")
    page.get_by_label("Kind").select_option("reply")
    expect(main.get_by_role("listitem")).to_have_count(1)
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.get_by_role("listitem")).to_contain_text(["The ledger is in"])
    expect(other.get_by_label("Project")).to_have_value("vault")


def test_matches_are_marked_after_emoji_and_a_bad_filter_says_why(page, visit):
    main = visit("search?q=invoice+late")
    expect(main.locator("mark")).to_have_text(["invoice", "late"])
    assert main.locator(".excerpt").inner_text() == "🧾🧾 Why is the invoice late?"
    page.goto("/#/search?q=invoice&since=whenever")
    expect(main).to_contain_text("Cannot read the time 'whenever'")


@pytest.mark.parametrize("word", ["quokka", "heron", "wombat", "n3210"])
def test_a_result_jumps_to_its_match_however_far_down_or_folded(page, visit, word):
    main = visit(f"search?q={word}")
    expect(main.locator("mark").first).to_have_text(word)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    match = main.locator("[aria-current=location] mark")
    expect(match).to_have_text(word)
    expect(main.locator(".skeleton")).to_have_count(0)
    expect(match).to_be_in_viewport()


def test_a_session_reads_as_a_conversation_with_the_work_folded(page, visit):
    main = visit("sessions")
    main.get_by_role("link", name="Why is the invoice late?").click()
    expect(main.get_by_role("heading", name="The plan")).to_be_visible()
    expect(main.get_by_role("cell", name="12.03")).to_be_visible()
    expect(main.locator("[data-token=keyword]")).to_have_text(["def", "return"])
    expect(main).not_to_contain_text("quokka")
    expect(main).not_to_contain_text("heron")

    main.get_by_role("button", name="Bash make check exit 2").press("Enter")
    expect(main.locator(".result pre")).to_have_text("first line\nthe quokka failed")
    main.get_by_role("button", name="Subagent scout").click()
    expect(main).to_contain_text("The scout saw a heron.")

    expect(main).not_to_contain_text("wombat")
    main.get_by_role("button", name=f"Show all {len(LONG_REPLY):,} characters").click()
    expect(main).to_contain_text("It ends with a wombat.")


def test_injected_memory_shows_where_it_arrived_or_that_it_did_not(page, visit, world):
    def inject(text):
        world.request("POST", "/v1/notes", json={"text": text, "project": "shop", "pin": True})
        asked = {"project": "shop", "session_id": "briefed"}
        return world.request("POST", "/v1/brief", json=asked).json()["text"]

    block = inject("Parcels go by rail.")
    world.write(
        "briefed", world.shop, noon(7), ("prompt", "Go."), ("system", block), ("reply", "Ok.")
    )
    world.recalld("sync")
    inject("Letters go by air.")

    turns = visit("sessions/briefed").locator(".turn:not([data-type=episode])")
    expect(turns).to_contain_text(["Go.", "Parcels go by rail.", "Ok.", "Not seen yet"])
    expect(turns.nth(1)).to_contain_text("Delivered")
    expect(turns.nth(3)).to_contain_text("Letters go by air.")
    page.goto("/#/health")
    expect(page.locator(".funnel strong").nth(3)).to_have_text("2")
    expect(page.locator(".funnel strong").nth(4)).to_have_text("1")


def test_a_session_that_has_rested_grows_in_sight_and_goes_when_forgotten(page, visit, world):
    def append(*lines):
        world.write("live", world.shop, noon(8), *lines)
        world.recalld("sync")
        page.clock.fast_forward(10_000)

    page.clock.install(time=noon())
    append(("prompt", "Are you there?"))
    main = visit("sessions/live")
    expect(main.get_by_role("article")).to_contain_text(["Are you there?"])
    append(*(("reply", f"Still here, {number}.") for number in range(30)))
    expect(main.get_by_text("Still here, 29.")).to_be_in_viewport()

    page.keyboard.press("Home")
    append(("reply", "A late word."))
    expect(main.get_by_role("button", name="New messages")).to_be_in_viewport()
    expect(main.get_by_role("article").first).to_be_in_viewport()
    main.get_by_role("button", name="New messages").click()
    expect(main.get_by_text("A late word.")).to_be_in_viewport()

    for forgotten, gone in ({"matching": "late word"}, "late word"), ({"id": "live"}, "here"):
        world.request("POST", "/v1/forget", json=forgotten | {"yes": True}).raise_for_status()
        page.clock.fast_forward(10_000)
        expect(main.get_by_text(re.compile(rf"\b{gone}[.,]"))).to_have_count(0)
    expect(main.get_by_role("heading")).to_have_text("Not found")
    assert page.title() == "recalld"


def test_a_session_is_listed_under_each_of_its_days_in_the_readers_zone(browser, world):
    with browser.new_context(base_url=world.url, locale="en-US", timezone_id="Asia/Tokyo") as tokyo:
        page = tokyo.new_page()
        page.goto("/#/sessions?during=2025-05")
        page.get_by_label("Token").fill(world.token)
        page.keyboard.press("Enter")
        days = page.get_by_role("main").locator("h2")
        expect(days).to_have_text(["Thursday, May 22, 2025", "Sunday, May 18, 2025"])
        expect(page.get_by_role("listitem").first).to_contain_text(re.compile(r"May 18\s–\s22"))
        days.last.get_by_role("link").click()
        expect(days).to_have_text(["Sunday, May 18, 2025"])
        expect(page.get_by_label("During")).to_have_value("2025-05-18")


def test_search_and_sessions_keep_to_a_time_and_drop_no_filter_silently(page, visit):
    main = visit("search?q=otter&until=2025-05-20")
    expect(main.locator(".excerpt")).to_have_text(["The otter came."])
    expect(page.get_by_label("Until")).to_have_value("2025-05-20")
    page.get_by_label("Time").select_option("A day")
    page.get_by_label("During").fill("2025-05-22")
    expect(main.locator(".excerpt")).to_have_text(["The otter left."])
    assert page.url.endswith("q=otter&during=2025-05-22")

    page.goto("/#/sessions?project=shop")
    page.get_by_label("Agent").select_option("claude-code")
    expect(main.get_by_role("link", name="Rename the basket")).to_be_visible()
    expect(main.locator(".agent:not([data-tool=claude-code])")).to_have_count(0)
    for view in ("sessions?", "search?q=otter&"):
        page.goto(f"/#/{view}befor=2025")
        expect(main.locator(".callout")).to_contain_text("befor")


def test_older_sessions_come_once_and_back_and_reload_keep_the_place(page, visit, world):
    main = visit("sessions?during=2024")
    titles = main.locator("strong.title")
    expect(titles).to_have_count(50)
    world.write("chore-new", world.shop, CHORES + timedelta(days=9), ("prompt", "Chore 99"))
    world.recalld("sync")
    main.get_by_role("button", name="Show older").click()
    expect(titles).to_have_text([f"Chore {number}" for number in (99, *range(59, -1, -1))])

    chosen = main.get_by_role("link", name=re.compile(r"^Chore 3\b"))
    chosen.click()
    expect(main.get_by_role("article")).to_contain_text("Chore 3")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(chosen).to_be_in_viewport()
        expect(chosen).to_be_focused()


def test_a_search_that_failed_during_a_restart_is_run_again(page, visit, world):
    page.clock.install(time=noon())
    main = visit("search")
    expect(page.get_by_label("Project")).to_be_visible()
    world.recalld("stop")
    try:
        page.get_by_role("searchbox").fill("otter")
        expect(main).to_contain_text("The daemon did not answer")
    finally:
        world.recalld("start")
    page.clock.fast_forward(10_000)
    expect(main.locator("mark")).to_have_text(["otter"] * 2)


def test_a_long_session_opens_with_the_requests_of_a_short_one_and_no_message(page, visit):
    main, answers = visit("nowhere"), []
    page.on("response", lambda each: "session=" in each.url and answers.append(each))
    asked = {}
    for name, query in ("otter", "?episodes=folded"), ("epic", ""):
        answers.clear()
        page.goto(f"/#/sessions/{name}{query}")
        expect(main.locator("h1")).to_contain_text("otter" if query else "n0", ignore_case=True)
        expect(main.locator(".episode .badge", has_text="No edits").first).to_be_visible()
        asked[name] = [urlsplit(answer.url).path for answer in answers]
    assert asked["epic"] == asked["otter"] == ["/v1/story", "/v1/fates"]
    assert [answer.json().get("messages") for answer in answers] == [10_000, None]
    assert main.locator("*").count() < 600


def test_ten_thousand_messages_keep_few_elements_and_do_not_jump(page, visit):
    main = visit("sessions/epic?episodes=open")
    expect(main).to_contain_text("prompt n0.")
    expect(main.get_by_role("article").first).to_be_visible()
    page.keyboard.press("End")
    expect(main.get_by_text("reply n4999.")).to_be_in_viewport()

    # Upwards, rows of unknown height appear above the reader, who must not see them settle.
    drifts = page.evaluate("""async () => {
        const frame = () => new Promise(requestAnimationFrame);
        const drifts = [];
        for (let step = 0; step < 30; step++) {
            const rows = [...document.querySelectorAll(".turn")];
            const row = rows.find((row) => row.getBoundingClientRect().top > 0);
            const before = row.getBoundingClientRect().top;
            scrollBy(0, -400);
            do { await frame(); await frame(); } while (document.querySelector(".skeleton"));
            drifts.push(Math.abs(row.getBoundingClientRect().top - before - 400));
        }
        return drifts;
    }""")
    assert max(drifts) <= 2
    assert main.locator(".turn").count() < 60
    words = main.locator("article .typed").nth(6)
    words.scroll_into_view_if_needed()
    text = words.inner_text().split(".")[0]
    page.evaluate("new Promise(requestAnimationFrame)")
    page.reload()
    expect(main.locator("article .typed", has_text=f"{text}.")).to_be_in_viewport()


def test_a_session_full_of_script_tags_runs_nothing(page, visit):
    page.set_viewport_size({"width": 1280, "height": 6000})
    main = visit("sessions/hostile?episodes=open")
    expect(main).to_contain_text("the bottom of the well")
    closed = main.locator("[aria-expanded=false]")
    while closed.count():
        closed.first.click()
    expect(main.locator(".skeleton")).to_have_count(0)
    for script in SCRIPTS:
        assert main.text_content().count(script) >= 9
    expect(main).to_contain_text("Image not loaded: logo")

    made = "script, img, iframe, style, base, svg:not(.icon), a:not([href^='#'], [href^='https:'])"
    assert main.locator(made).count() == 0
    for address in ("search?q=mischief", "sessions"):
        page.goto(f"/#/{address}")
        expect(main.get_by_role("listitem").filter(has_text=SCRIPTS[0]).first).to_be_visible()
        assert main.locator(made).count() == 0
    page.goto(f"/#/timeline?project=shop&week={noon(5):%F}")
    expect(main.get_by_role("heading", name=SCRIPTS[1])).to_be_visible()
    assert main.locator(made).count() == 0


def test_colour_codes_are_dropped_and_other_controls_are_marked(page):
    page.goto("/")
    folder = page.locator("script[type=module]").evaluate("tag => new URL('.', tag.src).href")
    draw = "async ([url, text]) => (await import(url)).h('pre', text).textContent"
    drawn = page.evaluate(draw, [f"{folder}lib/dom.js", "\x1b[1;31mFAIL\x1b[0m \u202eok"])
    assert drawn == "FAIL \ufffdok"


def test_the_browser_would_refuse_html_even_from_the_page_itself(page):
    page.goto("/")
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>text</b>'")
    expect(page.get_by_role("heading", name="Sign in to recalld")).to_be_visible()
    while not page.faults:
        page.evaluate("new Promise(requestAnimationFrame)")
    assert page.faults.pop() == "require-trusted-types-for"


def test_every_view_fits_a_phone(page, visit):
    page.set_viewport_size({"width": 360, "height": 740})
    main = visit("notes")
    views = ("health", "search?q=mischief", "sessions", "sessions/talk", "notes", "inbox", "dead")
    for address in views:
        page.goto(f"/#/{address}")
        expect(main).to_have_attribute("data-view", address.replace("?", "/").split("/")[0])
        expect(main.locator(".loading:visible, .skeleton, [aria-busy]")).to_have_count(0)
        expect(main.get_by_role("alert")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
