"""A session's outline, a project's timeline, a file's blame and injections, in Chromium."""

import json
import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.e2e.web.mill import PROMPT, TASK
from tests.e2e.web.reviewing import fits_a_dark_phone
from tests.support.transcripts import Transcript
from tests.support.working import START, Workshop

pytestmark = pytest.mark.usefixtures("mill")


def test_a_session_opens_on_its_episodes_which_unfold_to_what_was_typed(page, visit, mill):
    main = visit("sessions/grind")
    first, second = main.locator(".episode").nth(0), main.locator(".episode").nth(1)
    expect(first).to_contain_text("because the scales show no less")
    expect(first.locator(".badge")).to_have_text("Standing")
    expect(first.get_by_role("list", name="Files")).to_have_text("__init__.py")
    commit = mill.git("rev-parse", "--short=7", "HEAD")
    expect(first.get_by_role("list", name="Commits")).to_have_text(
        f"{commit}Round weights to whole grams"
    )
    expect(second.get_by_role("list", name="Left to do")).to_have_text("Calibrate the mesh")
    expect(main.get_by_role("article")).to_have_count(0)

    first.get_by_role("heading").get_by_role("button").click()
    expect(main.get_by_role("article").first.locator(".typed")).to_have_text(PROMPT)
    reply = main.get_by_role("article").filter(has_text="needs").locator(".prose")
    expect(reply).to_have_text(
        "So 2*3*4 in src/__init__.py needs rounding, as in a/*.py and b/*.py."
    )
    expect(reply.locator("strong, em")).to_have_text(["rounding"])
    expect(main.get_by_role("article").first.locator("time")).to_contain_text("Mar 2")
    expect(main).not_to_contain_text("Use a")

    expect(main.get_by_role("deletion")).to_have_text(
        ["return sum(sack.kilograms for sack in sacks)"]
    )
    expect(main.get_by_role("insertion")).to_contain_text(["return round("])
    main.get_by_role("button", name="Subagent Survey the divisions").click()
    expect(main.locator("[data-depth='1'] article")).to_contain_text([TASK, "hopper divides"])


def test_an_episode_has_the_commit_that_was_made_of_it_by_hand(visit, world):
    kiln = Workshop(world.recalld.home, world.recalld.home / "kiln")
    kiln.replace("README", "", "The kiln")
    kiln.commit("Start the kiln")
    work = kiln.session("kiln", "Dry the malt at a lower heat")
    work.edit("heat.py", "", "DRYING_CELSIUS = 55\n").say("The malt now dries at 55 degrees.")
    commit = kiln.commit("Lower the heat")
    world.recalld("sync")
    commits = visit("sessions/kiln").get_by_role("list", name="Commits")
    expect(commits).to_have_text(f"{commit[:7]}Lower the heatlikely")


def test_each_result_is_with_its_call_and_each_failure_is_marked(page, visit):
    page.set_viewport_size({"width": 1280, "height": 2000})
    main = visit("sessions/grind?episodes=open")
    main.get_by_role("button", name="3 tool calls Read, Bash, Grep 2 failed").click()
    for line, outcome in (
        ("Read hopper.py failed", "FailedFile does not exist."),
        ("Bash make check exit 2", "FailedExit code 2 the check broke"),
        ("Grep grams", "Resultthree matches"),
    ):
        call = page.get_by_role("button", name=line, exact=True)
        call.click()
        expect(main.locator(".turn", has=call).locator(".result")).to_have_text([outcome])
    page.reload()
    expect(main.locator(".result")).to_have_count(3)


def test_a_patch_is_named_by_its_file(visit, world):
    patch = "apply_patch: *** Begin Patch\n*** Add File: hopper.py\n+SIZE = 2\n*** End Patch"
    call = {"kind": "tool_call", "tool": "apply_patch", "text": patch}
    world.write("patched", world.shop, START, ("prompt", "Size the hopper."), call)
    world.recalld("sync")
    expect(visit("sessions/patched").locator(".preview")).to_have_text("hopper.py")


def test_a_session_is_copied_as_markdown_and_resumed_where_it_moved_to(page, visit, world):
    moved = Transcript(world.recalld.home, "moved", world.shop).say("Let us work elsewhere.")
    moved.write(json.dumps({"type": "relocated", "relocatedCwd": "/new home"}).encode() + b"\n")
    world.recalld("sync")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    main = visit("sessions/moved")
    main.get_by_role("button", name="Copy as Markdown").click()
    expect(page.locator("#toasts")).to_contain_text("Copied.")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith("# ") and "> Let us work elsewhere." in copied

    main.get_by_role("button", name="Resume").click()
    page.get_by_role("dialog").get_by_label("Agent").select_option("opencode")
    expect(page.get_by_role("dialog").locator("code")).to_have_text(
        [
            "cd '/new home' && claude --resume moved",
            "recalld resume moved",
            "recalld resume --in opencode moved",
        ]
    )


def test_a_timeline_has_a_week_by_day_and_branch_with_its_tokens(page, visit):
    main = visit("timeline?project=mill")
    days = main.locator(".day")
    expect(days.locator("h3")).to_have_text([re.compile("Mar 5"), re.compile("Mar 2")])
    expect(days.locator("h4")).to_have_text(["sieve", "main"])
    expect(days.locator(".badge")).to_have_text(["Left open", "Dropped", "Done"])
    expect(days.first).to_contain_text("Calibrate the mesh")
    tokens = main.get_by_role("region", name="Tokens by week")
    expect(tokens.locator("strong")).to_have_text(["1.2K", "3.4K", "0", "56K"])

    main.get_by_role("button", name="Dropped 1").click()
    page.reload()
    expect(days.get_by_role("listitem")).to_contain_text(["Memoise the totals"])
    tokens.get_by_role("link", name="Week of Feb 9").click()
    expect(days.locator(".badge")).to_have_text(["Decided"])
    days.get_by_role("link").click()
    expect(main.get_by_role("article").last).to_contain_text("water comes from above")


def test_search_answers_in_episodes_each_with_its_fate(page, visit):
    main = visit("search?q=memoise+totals")
    main.get_by_role("button", name="Episodes").click()
    found = main.get_by_role("link", name="Never committed")
    expect(found).to_contain_text("Memoise the totals")
    found.click()
    expect(main.locator("[aria-current] .episode")).to_contain_text("stale totals")


def test_a_file_has_the_episode_behind_each_line_and_what_was_dropped(page, visit):
    main = visit("blame?project=mill")
    main.get_by_role("searchbox").fill("INIT")
    main.get_by_role("link", name="src/__init__.py").click()
    expect(main.locator(".origin")).to_contain_text(["Start the mill", "grams"])
    traced = main.locator("[data-hue] [data-number]")
    expect(traced).to_contain_text(["return round("])
    expect(traced).to_have_attribute("data-number", "5")
    expect(main.locator("[data-number='2']")).to_contain_text("[REDACTED")

    main.get_by_text("Tried here and dropped: 1 attempt").click()
    page.wait_for_url("**open=dropped")
    page.reload()
    expect(main.locator(".attempts .account").get_by_text("stale totals")).to_be_visible()
    main.locator("[data-hue] .origin").click()
    why = main.locator(".why-lines")
    expect(why).to_contain_text(PROMPT)
    why.get_by_role("link", name="Open the conversation").click()
    expect(main.locator("[aria-current] ins")).to_be_in_viewport()


@pytest.mark.parametrize("path", [".env", "link.txt", "../.gitconfig", ".git/config", "src"])
def test_blame_gives_the_text_of_no_file_that_git_does_not_track(world, path):
    answer = world.request("GET", "/v1/project/blame", params={"project": "mill", "path": path})
    assert answer.status_code == 404 and "track" in answer.json()["error"]


def test_blame_gives_no_text_from_a_folder_that_is_excluded(world):
    def status(path):
        return world.request("GET", f"/v1/project/blame?project=mill&path={path}").status_code

    world.recalld.configure('[capture]\nexclude = ["mill/src"]')
    try:
        assert [status("src/__init__.py"), status("key.txt")] == [404, 200]
    finally:
        world.recalld.configure("[capture]\nexclude = []")


def test_blame_hides_every_line_of_a_key_and_keeps_the_numbers(world):
    lines = world.request("GET", "/v1/project/blame?project=mill&path=key.txt").json()["lines"]
    assert (lines[0], lines[6:]) == ("Before", ["After"])
    assert "TWlsbA" not in str(lines)


def test_an_injection_says_why_and_what_is_voted_down_stays_out(page, visit, world, mill):
    def brief(**more):
        asked = {"project": "mill", "prompt": "Why did we round flour weights to whole grams?"}
        return world.request("POST", "/v1/brief", json=asked | more).json()

    def episodes():
        return {item["episode"] for item in brief()["items"]} - {None}

    correction = {"wrong": "Ounces.", "right": "Metric.", "triggers": ["flour"], "project": "mill"}
    note = world.request("POST", "/v1/corrections", json=correction).json()["id"]
    given = brief(session_id="told")
    world.write(
        "told", mill.top, START - timedelta(days=40), ("prompt", "Why?"), ("system", given["text"])
    )
    world.recalld("sync")
    main = visit("sessions/told?episodes=folded")
    main.get_by_role("button", name="1 injection").click()
    of_note = main.locator(".entry", has_text="Ounces.")
    of_episode = main.locator(".entry", has_text="the scales show no less")
    expect(of_note.locator(".why")).to_have_text("Why: The prompt has its trigger.")
    cited = next(item for item in given["items"] if "show no less" in item["text"])
    expect(of_episode.locator(".why")).to_contain_text(cited["why"], ignore_case=True)

    for entry in (of_note, of_episode):
        entry.get_by_role("button", name="Vote down").press("Enter")
        expect(entry.get_by_role("button", name="Undo")).to_be_focused()
    again = {"session": "told", "item": f"note:{note}"}
    world.request("POST", f"/v1/injections/{given['marker']}/vote", json=again).raise_for_status()
    assert world.get(f"/v1/notes/{note}")["unhelpful"] == 1
    assert cited["episode"] not in episodes()
    fits_a_dark_phone(page)
    of_note.get_by_role("button", name="Undo").click()
    expect(of_note.get_by_role("button", name="Vote down")).to_be_visible()
    assert [world.get(f"/v1/notes/{note}")[votes] for votes in ("helpful", "unhelpful")] == [0, 0]
    of_episode.get_by_role("button", name="Undo").click()
    expect(of_episode.get_by_role("button", name="Vote down")).to_be_visible()
    assert cited["episode"] in episodes()
    of_episode.get_by_role("link").click()
    expect(main.locator("[aria-current] .episode")).to_contain_text("Round weights")
