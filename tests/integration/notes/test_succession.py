"""What a note takes over from the one that it supersedes, and where notes are judged."""

from msgspec.structs import replace

from recalld.notes import actions, lookup, working_copies
from tests.support.notes import AGENT

TOTAL = "symbol:src/cart.py:total"


def test_a_successor_keeps_the_pin_whoever_writes_it(desk):
    old = desk.remember("Deploy on Tuesdays.", pin=True)
    assert desk.by(AGENT).remember("Deploy on Mondays.", supersedes=old.id).pinned


def test_a_symbol_that_changed_is_anchored_afresh_and_what_is_left_behind_is_told(desk, shop):
    anchors = [TOTAL, "symbol:src/cart.py:other", "dep:jest"]
    old = desk.remember("`total` does not round.", anchors=anchors)
    shop.write("src/cart.py", "def total(items):\n    return round(sum(items))\n")
    assert [check.changed for check in desk.get(old).checks] == [True, False, False]

    new = desk.remember("`total` rounds.", supersedes=old.id)
    assert (new.anchors, new.stale) == ([TOTAL], False)
    assert "symbol:src/cart.py:other, dep:jest, and this one is not" in new.notices[0]
    assert desk.remember("The till rounds.", supersedes=new.id).anchors == []


def test_a_writer_is_told_when_a_refusal_has_not_begun_or_has_ended(desk):
    refusing = {"severity": "critical", "triggers": ["npm"], "refuse": True}
    first = desk.correct("npm", "pnpm", **refusing)
    assert not first.refuses and "refuses no command until" in first.notices[0]
    assert actions.confirm(desk.connection, desk.writer, first.id).refuses

    second = desk.correct("npm", "yarn", supersedes=first.id, confirm=True, **refusing)
    assert (second.refuses, second.notices, desk.get(first).refuses) == (True, [], False)
    third = desk.remember("Any will do.", supersedes=second.id)
    assert third.notices == ["Commands with `npm` are no longer refused."]


def test_a_note_says_which_checkout_it_was_judged_in(desk, shop):
    note = desk.remember("The cart is in src/cart.py.", anchors=["file:src/cart.py"])
    linked = shop.worktree("other")
    shop.git("switch", "-c", "feature")
    (shop.path / "src/cart.py").unlink()

    def judged(**choice):
        found = lookup.get(desk.connection, replace(desk.at(None).reader, **choice), note.id)
        return found.stale, found.checked_in

    assert judged() == judged(fallback="default-branch")
    assert judged() == (False, "the default branch, as last seen")
    assert judged(fallback="home") == (True, f"{shop.path}, on the branch feature")
    assert judged(folder=linked.path) == (False, f"{linked.path}, on the branch other")
    assert [c.branch for c in working_copies.known(desk.connection, "", None)] == [
        "feature",
        "other",
    ]
    assert working_copies.known(desk.connection, "", {"another"}) == []
