"""What a person or a model is told that a note's anchor proves."""

import sys

import pytest

from recalld.briefs import start
from recalld.briefs.items import Section, of_note
from recalld.notes import actions
from tests.support.notes import verify

TOTAL = """def net_total(cart, currency):
    lines = [round_half_even(line.net * line.count, currency) for line in cart]
    if not lines:
        raise EmptyCartError(cart.owner)
    return sum(lines) - best_discount(cart, "spring")
"""
REWRITTEN = """def net_total(cart, currency):
    with pricing.session(timeout=3) as service:
        return service.quote(cart.id).amount
"""


@pytest.fixture
def billing(desk):
    path = desk.repo.path / "billing.py"
    path.write_text(TOTAL)
    desk.repo.commit()
    return path


def test_an_anchor_a_command_and_a_person_are_told_apart(desk, billing):
    note = desk.remember("net_total never rounds", anchors=["symbol:billing.py:net_total"])
    shown = [note]
    shown.append(verify(desk.connection, desk.writer, note.id, [sys.executable, "-c", ""])[0])
    shown.append(actions.confirm(desk.connection, desk.writer, note.id))

    labels = [of_note(note, "").label for note in shown]

    assert [note.trust for note in shown] == ["confirmed"] * 3
    assert "text unchecked: the code it names is still there" in labels[0]
    assert "checked by a command" in labels[1]
    assert "checked by a person" in labels[2]
    assert not any("confirmed" in label for label in labels)


def test_a_rewritten_symbol_is_told_from_an_edited_one(desk, billing):
    note = desk.remember("net_total rounds each line", anchors=["symbol:billing.py:net_total"])

    billing.write_text(TOTAL.replace("spring", "summer"))
    assert desk.get(note).trust_reason.endswith("net_total has changed in billing.py")
    billing.write_text(REWRITTEN)
    assert "most of its code is different" in desk.get(note).trust_reason
    assert len(start.just_stale(desk.connection, desk.reader)) == 1


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("symbol:billing.py:nett_total", "symbol:billing.py:net_total"),
        ("symbol:src/biling.py:net_total", "symbol:billing.py:net_total"),
        ("file:biling.py", "file:billing.py"),
        ("dep:jets", "dep:jest"),
    ],
)
def test_an_anchor_that_never_resolved_is_told_at_once_and_never_as_broken_since(
    desk, billing, typed, meant
):
    note = desk.remember("It rounds each line", anchors=[typed])

    assert meant in note.notices[0]
    assert f"{typed} never resolved" in desk.get(note).trust_reason
    assert f"the nearest is {meant}" in desk.get(note).trust_reason
    assert of_note(note, "").section != Section.STALE
    assert start.just_stale(desk.connection, desk.reader) == []


def test_an_anchor_that_came_to_hold_can_then_go_stale(desk):
    note, path = desk.remember("See plan.md", anchors=["file:plan.md"]), desk.repo.path / "plan.md"
    path.touch()
    desk.repo.commit()
    assert desk.get(note).earned_by == "anchor"

    path.unlink()

    assert desk.get(note).trust_label == "unverified, stale"
