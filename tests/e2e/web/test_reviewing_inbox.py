"""The inbox, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.e2e.web.reviewing import come_back, fits_a_dark_phone, remember, send, told
from tests.support.distilling import EARLIER, LATER
from tests.support.notes import Repo
from tests.support.world import noon

RULES = [
    "From now on, always run the migrations with make migrate, because the script has no lock.",
    "From now on, never log card numbers, because the logs leave the building.",
    "From now on, always store money as integer cents, because floats drift.",
]
COMMITS = [
    "Poll for changes\n\nWe tried inotify for the watcher and dropped it because it misses events"
    " on network drives.",
    "Fix the double charge\n\nThe root cause was that the retry loop reused the idempotency key"
    " after a timeout, so the gateway charged twice.",
]


@pytest.fixture(scope="module")
def yard(world):
    repo = Repo.create(world.recalld.home / "yard", files={"rules.md": ""})
    for number, message in enumerate(COMMITS):
        repo.write(f"part{number}.py", f"number_of_this_part = {number}\n")
        repo.git("add", "--all")
        repo.git("commit", "--message", message)
    for number, rule in enumerate([*RULES, LATER]):
        world.write(f"rule-{number}", repo.path, noon(8), ("prompt", rule), ("reply", "Noted."))
    world.recalld("distil", cwd=repo.path)


@pytest.fixture
def candidates(world, yard):
    """Those that wait. The verdicts of a test are undone after it."""
    found = waiting(world)
    assert len(found) == 6
    yield found
    while world.request("POST", "/v1/inbox/undo", json={"project": "yard"}).is_success:
        pass


def waiting(world):
    return world.get("/v1/inbox", project="yard")["candidates"]


def notes(world):
    return {note["text"]: note for note in world.get("/v1/notes", project="yard")["notes"]}


def show(visit, candidate):
    main = visit(f"inbox?project=yard&at={candidate['id']}")
    expect(main.get_by_role("article")).to_contain_text(candidate["text"])
    return main, main.get_by_role("article")


def test_rejections_are_named_listed_and_undone_by_keyboard(page, visit, world, candidates):
    first, second, third, *_ = candidates
    main, sheet = show(visit, first)
    for rejected, following in ((first, second), (second, third)):
        page.keyboard.press("r")
        told(page, f"Rejected “{rejected['text'][:40]}")
        expect(sheet).to_contain_text(following["text"])
    decided = main.get_by_role("region", name="Just decided").get_by_role("listitem")
    expect(decided).to_contain_text([second["text"], first["text"]])
    fits_a_dark_phone(page)

    page.keyboard.press("u")
    told(page, "Undid the verdict")
    expect(sheet).to_contain_text(second["text"])
    main.get_by_role("link", name="Rejected").press("Enter")
    expect(main.get_by_role("listitem")).to_contain_text([first["text"]])
    fits_a_dark_phone(page)
    main.get_by_role("button", name="Put back in the inbox").press("Enter")
    expect(main).to_contain_text("Nothing was rejected")
    assert waiting(world) == candidates


def test_several_are_accepted_and_the_rest_rejected_at_once(page, visit, world, candidates):
    main, _ = show(visit, candidates[0])
    for key in "xjxA":
        page.keyboard.press(key)
    expect(page.get_by_role("dialog")).to_contain_text("Accept 2 candidates?")
    page.keyboard.press("Control+Enter")
    told(page, "Accepted 2 candidates")
    assert notes(world).keys() >= {each["text"] for each in candidates[:2]}

    expect(page.get_by_role("dialog")).to_have_count(0)
    page.keyboard.press("R")
    expect(page.get_by_role("dialog")).to_contain_text("Reject 4 candidates?")
    page.keyboard.press("Control+Enter")
    expect(main).to_contain_text("The inbox is clear")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert waiting(world) == []
    page.keyboard.press("u")
    told(page, "Undid the verdict on 4 candidates")
    assert len(waiting(world)) == 4


def test_an_edit_changes_the_words_and_the_anchors(page, visit, world, candidates):
    show(visit, candidates[0])
    page.keyboard.press("e")
    page.get_by_label("Text").fill("Reworded by the reader.")
    page.get_by_label("Anchors, one to a line").fill("file:rules.md")
    page.keyboard.press("Control+Enter")
    told(page, "Accepted")
    assert notes(world)["Reworded by the reader."]["anchors"] == ["file:rules.md"]


def test_one_that_was_decided_elsewhere_leaves_the_screen(page, visit, world, candidates):
    first, second, third, *_ = candidates
    _, sheet = show(visit, first)
    send(world, "/v1/inbox/reject", ids=[first["id"]])
    page.keyboard.press("a")
    told(page, "decided elsewhere, so nothing was done")
    expect(sheet).to_contain_text(second["text"])

    send(world, "/v1/inbox/reject", ids=[second["id"]])
    come_back(page)
    expect(sheet).to_contain_text(third["text"])
    told(page, second["text"][:40])
    assert len(waiting(world)) == 4


def test_dropped_approaches_and_root_causes_come_with_their_evidence(page, visit, candidates):
    by_kind = {each["kind"]: each for each in candidates}
    main, sheet = show(visit, candidates[0])
    for kind, label, heading in (
        ("dropped_approach", "Dropped approach", "tried and dropped"),
        ("root_cause", "Root cause", "the cause and its fix"),
    ):
        main.get_by_role("button", name=label).press("Enter")
        [evidence] = by_kind[kind]["evidence"]
        for words in (label, heading, evidence["quote"], evidence["commit"][:8]):
            expect(sheet).to_contain_text(words)
    fits_a_dark_phone(page)


def test_accept_does_only_what_its_card_showed_and_keeps_a_pin(page, visit, world, candidates):
    page.clock.install()
    _, sheet = show(visit, next(each for each in candidates if "Redis" in each["text"]))
    old = remember(world, EARLIER, project="yard", pin=True)
    page.keyboard.press("a")
    told(page, "has changed since it was shown, and was not accepted")
    expect(sheet).to_contain_text("Would supersede a pinned note")
    fits_a_dark_phone(page)
    assert world.get(f"/v1/notes/{old}")["superseded_by"] is None

    page.clock.fast_forward(1000)
    page.keyboard.press("a")
    told(page, "Accepted")
    successor = world.get(f"/v1/notes/{old}")["superseded_by"]
    assert world.get(f"/v1/notes/{successor}")["pinned"]
