"""Several verdicts at once, and taking them back."""

from datetime import UTC, datetime, timedelta

import pytest

from recalld.core.errors import ConflictError, NotFoundError
from recalld.distil import review
from recalld.distil.acceptance import Terms
from recalld.service import distil
from tests.support.distilling import EARLIER, LATER

CENTS = "We store prices as integer cents, and we never use floats because they round."
AMEND = "Never amend a pushed commit, because it breaks the review workflow."


@pytest.fixture
def ids(shop):
    for prompt in (EARLIER, CENTS, AMEND):
        shop.session(prompt)
    shop.distil()
    found = waiting(shop)
    assert len(found) == 3
    return found


def waiting(shop):
    return sorted(candidate.id for candidate in shop.inbox())


def undo(shop, *prefixes, projects=None):
    return sorted(review.undo(shop.connection, shop.writer, projects, prefixes))


def test_several_are_rejected_together_or_not_at_all(shop, ids):
    with pytest.raises(NotFoundError):
        review.reject(shop.connection, shop.writer, [ids[0], "nothing"])
    assert waiting(shop) == ids

    assert review.reject(shop.connection, shop.writer, [ids[0][:8], ids[1], ids[0]]) == ids[:2]
    assert waiting(shop) == ids[2:]
    assert sorted(c.id for c in review.rejected(shop.connection, None)) == ids[:2]


def test_undo_takes_back_the_latest_verdicts_or_the_named_one_and_outlasts_a_rebuild(shop, ids):
    review.reject(shop.connection, shop.writer, ids[:1])
    assert sorted(review.reject_rest(shop.connection, shop.writer, None)) == ids[1:]
    assert waiting(shop) == []
    with pytest.raises(NotFoundError):
        undo(shop, ids[0], projects={"another"})

    assert undo(shop) == waiting(shop) == ids[1:]
    assert undo(shop, ids[0][:8]) == ids[:1]
    shop.rebuild()

    assert (waiting(shop), shop.figures().rejected) == (ids, 0)
    with pytest.raises(NotFoundError):
        undo(shop)


def test_accepting_supersedes_no_note_that_was_not_shown_and_keeps_its_pin(shop):
    shop.session(LATER)
    shop.distil()
    [shown] = shop.inbox()
    newer = shop.remember(EARLIER, pin=True)
    for terms in (Terms(), Terms(revision=shown.revision, supersede=True)):
        with pytest.raises(ConflictError, match=f"pinned note {newer.id[:12]}"):
            distil.accept(shop.connection, shop.writer, shown.id, terms)
    assert [note.id for note in shop.notes()] == [newer.id]

    terms = Terms(revision=shop.inbox()[0].revision, anchors=["file:package.json"])
    distil.accept(shop.connection, shop.writer, shown.id, terms)
    assert [(n.pinned, n.anchors) for n in shop.notes()] == [(True, ["file:package.json"])]


def test_the_rest_is_not_rejected_if_it_has_grown_since_it_was_shown(shop, ids):
    with pytest.raises(ConflictError, match="1 candidate more"):
        review.reject_rest(shop.connection, shop.writer, None, ids[:2])
    assert waiting(shop) == ids


def test_undoing_an_acceptance_withdraws_its_note_and_reinstates_the_one_it_replaced(shop):
    old = shop.remember(EARLIER, kind="decision")
    shop.session().say(LATER, timestamp=(datetime.now(UTC) + timedelta(minutes=1)).isoformat())
    shop.distil()
    [id] = waiting(shop)
    new = distil.accept(shop.connection, shop.writer, id)
    assert [note.id for note in shop.notes()] == [new.id]

    undo(shop)

    assert ([note.id for note in shop.notes()], waiting(shop)) == ([old.id], [id])
    again = distil.accept(shop.connection, shop.writer, id)
    assert [note.id for note in shop.notes()] == [again.id]
