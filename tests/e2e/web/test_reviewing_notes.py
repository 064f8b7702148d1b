"""Notes and corrections, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.e2e.web.reviewing import come_back, fits_a_dark_phone, remember, send, told
from tests.support.notes import Repo

TOTAL = "symbol:cart.py:total"


@pytest.fixture(scope="module")
def depot(world):
    files = {"cart.py": "def total(items):\n    return sum(items)\n", "vans.md": "", "racks.md": ""}
    return Repo.create(world.recalld.home / "depot", files=files)


def test_a_note_is_confirmed_and_pinned(page, visit, world):
    id = remember(world, "Deploys happen on Tuesdays.")
    main = visit("notes")
    main.get_by_role("link", name="Deploys happen on Tuesdays.").click()
    note = main.get_by_role("article")
    expect(note).to_contain_text("Unverified")
    note.get_by_role("button", name="Confirm").click()
    expect(note).to_contain_text("signed off by owner")
    page.keyboard.press("p")
    expect(note.get_by_role("button", name="Unpin")).to_be_visible()
    stored = world.get(f"/v1/notes/{id}")
    assert (stored["trust"], stored["pinned"]) == ("confirmed", True)


def test_a_stale_note_is_superseded_and_each_names_the_other(page, visit, world):
    (world.shop / "jest.json").write_text("{}")
    id = remember(world, "Tests run with Jest.", anchors=["file:jest.json"])
    (world.shop / "jest.json").unlink()
    main = visit(f"notes/{id}")
    expect(main.get_by_role("article")).to_contain_text("Stale")
    expect(main.get_by_role("region", name="Anchors")).to_contain_text("Broken")

    page.keyboard.press("s")
    page.get_by_label("Text").fill("Tests run with Vitest.")
    expect(page.get_by_role("dialog")).to_contain_text("file:jest.json is left out")
    page.get_by_label("Anchors, one to a line").fill("nonsense")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("nonsense")
    page.get_by_label("Anchors, one to a line").fill("")
    page.get_by_role("button", name="Save").click()
    main.get_by_role("region", name="Supersedes").get_by_text("Tests run with Jest.").click()
    expect(main.get_by_role("region", name="Superseded by")).to_contain_text("with Vitest.")


def test_forgetting_says_beforehand_and_afterwards_what_it_leaves(page, visit, world):
    first = remember(world, "There is a strongbox somewhere.")
    second = remember(world, "The safe is behind the clock.", supersedes=first)
    third = remember(world, "The safe is behind the clock.", supersedes=second, kind="lesson")
    main, dialog = visit(f"notes/{third}"), page.get_by_role("dialog")
    main.get_by_role("button", name="Forget").click()
    expect(dialog).to_contain_text("This erases 2 notes, earlier versions included, for good")
    expect(dialog).to_contain_text(f"the earlier version {first[:8]}: “There is a strongbox")
    fits_a_dark_phone(page)
    page.keyboard.press("Space")  # The focus starts on the offer to erase that one too.
    expect(dialog).to_contain_text("This erases 3 notes")
    page.keyboard.press("Escape")
    expect(dialog).to_have_count(0)
    assert "behind the clock" in str(world.get("/v1/notes"))

    page.keyboard.press("f")
    page.get_by_role("button", name="Forget for good").click()
    report = page.get_by_role("dialog", name="Erased, but not everywhere")
    expect(report).to_contain_text("exports, and backups", timeout=60_000)
    expect(main.get_by_role("heading", name="Notes", exact=True)).to_be_visible()
    both = [world.get("/v1/notes", superseded=superseded) for superseded in (False, True)]
    assert "behind the clock" not in str(both)

    page.goto(f"/#/notes/{first}")
    expect(main).to_contain_text("The note that superseded this one was forgotten.")
    assert second not in page.content()


def test_forgetting_erases_every_version_if_asked_to(page, visit, world):
    first = remember(world, "The spare key is under the mat.")
    main = visit(f"notes/{remember(world, 'Ask the porter to let you in.', supersedes=first)}")
    main.get_by_role("button", name="Forget").click()
    page.get_by_label("Also erase 1 earlier version").check()
    page.get_by_role("button", name="Forget for good").click()
    report = page.get_by_role("dialog", name="Erased, but not everywhere")
    expect(report).to_contain_text("Erased 2 notes.")
    expect(report).not_to_contain_text("under the mat")
    assert world.request("GET", f"/v1/notes/{first}").status_code == 404


def test_a_correction_is_written_and_says_when_it_refuses_commands(page, visit, world):
    def refused():
        return send(world, "/v1/brief", project="shop", command="git push --force")["refused"]

    main = visit("notes?project=shop")
    expect(main.get_by_role("button", name="New correction")).to_be_visible()
    page.keyboard.press("w")
    for words in ("Forcing a push.", "Push a new commit.", "push --force"):
        page.keyboard.insert_text(words)
        page.keyboard.press("Tab")
    page.get_by_label("Refuse commands").press("Space")
    fits_a_dark_phone(page)
    page.keyboard.press("Control+Enter")
    note = main.get_by_role("article")
    expect(note).to_contain_text("will refuse commands with push --force as soon as you sign")
    assert not refused()

    page.keyboard.press("c")
    told(page, "It now refuses commands with push --force")
    expect(note).to_contain_text("It refuses commands with push --force")
    fits_a_dark_phone(page)
    assert refused()

    page.keyboard.press("s")
    expect(page.get_by_role("dialog")).to_contain_text("Saving ends the refusal")
    page.get_by_label("Right").fill("Push a further commit.")
    page.keyboard.press("Control+Enter")
    told(page, "Commands with push --force are no longer refused")
    assert not refused()


def test_the_reader_is_told_which_checkout_was_judged_and_chooses(page, visit, world, depot):
    id = remember(world, "See vans.md.", project=str(depot.path), anchors=["file:vans.md"])
    linked = depot.worktree("review")
    depot.git("switch", "-c", "feature")
    (depot.path / "vans.md").unlink()
    main = visit("inbox")
    row = main.get_by_role("link", name="See vans.md.")
    for address in ("notes?project=depot", "search?q=vans&kind=note"):
        page.goto(f"/#/{address}")
        expect(row).to_contain_text("Stale")
        expect(row).to_contain_text(f"Judged in {depot.path}, on the branch feature")
        main.get_by_label("Judge in").select_option(str(linked.path))
        expect(row).to_contain_text("the code it names is still there")
        fits_a_dark_phone(page)
    row.press("Enter")
    anchors = main.get_by_role("region", name="Anchors")
    expect(anchors).to_contain_text("on the branch review")
    anchors.get_by_label("Judge in").select_option("default-branch")
    expect(anchors).to_contain_text("Judged in the default branch, as last seen")
    anchors.get_by_label("Judge in").select_option("")
    expect(main.get_by_role("article")).to_contain_text("Stale")
    main.get_by_role("button", name="Confirm").press("Enter")
    told(page, "the note stays stale")
    fits_a_dark_phone(page)

    (depot.path / "vans.md").touch()
    page.keyboard.press("c")
    told(page, "Signed off.")
    unknown = world.request("GET", f"/v1/notes/{id}", params={"checkout": str(world.vault)})
    assert unknown.status_code == 404


def test_the_code_a_command_and_a_person_are_three_grounds_of_trust(page, visit, world, depot):
    id = remember(world, "racks.md is empty.", project=str(depot.path), anchors=["file:racks.md"])
    main = visit(f"notes/{id}")
    note, checked = main.get_by_role("article"), main.get_by_role("region", name="What was checked")
    expect(note).to_contain_text("Text unchecked")
    expect(checked.get_by_role("listitem")).to_contain_text(
        ["No person has signed", "No command has", "The code it names is still there"]
    )
    world.recalld("verify", id, "--", "true", cwd=depot.path)
    come_back(page)
    expect(note).to_contain_text("Checked by a command")
    expect(checked).to_contain_text("A command passed")
    page.keyboard.press("c")
    expect(note).to_contain_text("Checked by a person")
    expect(checked).to_contain_text("A person signed it off")


def test_superseding_keeps_the_anchor_of_a_symbol_that_changed(page, visit, world, depot):
    id = remember(world, "`total` sums.", project=str(depot.path), anchors=[TOTAL], pin=True)
    depot.write("cart.py", "def total(items):\n    return round(sum(items))\n")
    main = visit(f"notes/{id}")
    expect(main.get_by_role("article")).to_contain_text("Stale")
    page.keyboard.press("s")
    page.get_by_label("Text").fill("`total` rounds.")
    page.keyboard.press("Control+Enter")
    told(page, "Saved.")
    expect(main.get_by_role("region", name="Anchors")).to_contain_text(f"Holds{TOTAL}")
    expect(main.get_by_role("button", name="Unpin")).to_be_visible()


def test_similar_notes_are_shown_after_a_save_and_can_be_superseded(page, visit, world):
    old = remember(world, "Parcels leave the warehouse at noon.")
    main = visit("notes?project=shop")
    main.get_by_role("button", name="New note").press("Enter")
    page.keyboard.insert_text("Parcels leave the warehouse at dusk.")
    page.keyboard.press("Control+Enter")
    similar = page.get_by_role("dialog", name="Saved, beside similar notes")
    expect(similar).to_contain_text("at noon.")
    fits_a_dark_phone(page)
    similar.get_by_role("button", name="Supersede it").press("Enter")
    expect(similar).to_contain_text("Superseded by the new note")
    page.keyboard.press("Enter")
    expect(main.get_by_role("region", name="Supersedes")).to_contain_text("at noon.")
    assert world.get(f"/v1/notes/{old}")["superseded_by"] in page.url
