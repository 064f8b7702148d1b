from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from recalld.api import distilling_backlog
from recalld.consumers import erasure_plan
from recalld.core import own_calls
from recalld.core.errors import NotFoundError, UnavailableError
from recalld.daemon import background_distil
from recalld.daemon.background_distil import BackgroundDistiller
from recalld.distil import review
from recalld.distil.acceptance import Terms
from recalld.notes.events import Author
from recalld.service import distil, forget, overview
from tests.support.distilling import EARLIER, LATER, long_session
from tests.support.pipeline import dump
from tests.support.transcripts import Transcript

CENTS = "We store prices as integer cents, and we never use floats because they round."


def soon():
    return (datetime.now(UTC) + timedelta(minutes=1)).isoformat()


def test_a_reversal_500_turns_later_leaves_only_the_later_decision(shop, either_judge):
    session = long_session(shop.session())
    shop.distil()
    [candidate] = shop.inbox()
    assert [(e.session_id, e.quote) for e in candidate.evidence] == [(session.session, LATER)]
    assert shop.figures().dropped["reversed"] == 1


def test_a_session_that_grows_takes_back_what_was_waiting(shop, either_judge):
    session = shop.session(EARLIER)
    shop.distil()
    assert shop.quotes() == [EARLIER]
    session.say(LATER)
    assert (shop.distil().folded, shop.quotes(), shop.distil().folded) == (1, [LATER], 0)


def test_a_later_session_reverses_an_earlier_one_and_a_third_can_go_back(shop):
    shop.session(EARLIER), shop.session(LATER)
    shop.distil()
    assert shop.quotes() == [LATER]
    shop.session(EARLIER)
    shop.distil()
    assert shop.quotes() == [EARLIER]


def test_a_session_with_nothing_in_it_yields_nothing(shop, either_judge):
    shop.session("hi", "run the tests", "thanks")
    assert (shop.distil().dead_letters, shop.inbox(), shop.notes()) == (0, [], [])


def test_only_what_the_person_said_is_evidence(shop, either_judge):
    session = shop.session("Have a look at this.", f"The log says:\n```\n{EARLIER}\n```")
    session.write(session.line(EARLIER, "assistant")).tool_result(EARLIER)
    session.say(EARLIER, isMeta=True)
    shop.session(EARLIER, session=session.session, subagent="a1")
    shop.distil()
    assert shop.inbox() == []


def test_each_stage_counts_what_it_throws_away(shop, either_judge):
    shop.session("Maybe we should use Kafka for events because it scales.", CENTS, CENTS)
    shop.session("Let's use the chore branch for now because the build is red.")
    shop.distil()
    figures = shop.figures()
    assert (figures.proposed, shop.quotes()) == (4, [CENTS])
    assert [figures.dropped[stage] for stage in ("speculation", "duplicate", "critic")] == [1, 1, 1]


def test_an_idea_does_not_displace_a_decision(shop, either_judge):
    shop.session(
        EARLIER, "What if we use Postgres instead of Redis for the job queue since it is there?"
    )
    shop.distil()
    assert shop.quotes() == [EARLIER]


def test_one_decision_in_two_sessions_is_one_candidate(shop):
    again = "We decided to use Redis for the job queue."
    shop.session(EARLIER), shop.session(again)
    shop.distil()
    assert (len(shop.inbox()), shop.quotes()) == (1, [EARLIER, again])


def test_what_a_note_says_is_not_proposed(shop):
    shop.remember("The job queue uses Redis.")
    shop.session(EARLIER)
    shop.distil()
    assert (shop.inbox(), shop.figures().dropped["duplicate"]) == ([], 1)


@pytest.mark.parametrize(
    ("said", "anchors"),
    [
        ("Always use jest for unit tests.", ("dep:jest",)),
        ("Never use jest for browser tests.", ()),
        ("Use mocha instead of jest for unit tests.", ()),
        ("cart.py must never import the database.", ("file:cart.py",)),
        ("From now on `net_total` in cart.py rounds down.", ("symbol:cart.py:net_total",)),
        ("Always keep secrets out of ../outside.py and gone.py.", ()),
    ],
)
def test_a_candidate_is_bound_to_what_it_keeps_and_otherwise_to_the_project(shop, said, anchors):
    (shop.repo.path.parent / "outside.py").write_text("")
    shop.session(said)
    shop.distil()
    assert [(c.project, c.anchors) for c in shop.inbox()] == [("shop", anchors)]


def test_a_contradiction_supersedes_the_older_note_once_it_is_accepted(shop):
    old = shop.remember("We use Redis for the job queue.")
    shop.session(LATER)
    shop.distil()
    [candidate] = shop.inbox()
    assert (candidate.supersedes.id, [note.id for note in shop.notes()]) == (old.id, [old.id])
    distil.accept(
        shop.connection, shop.writer, candidate.id[:6], Terms(text="Jobs queue in Postgres.")
    )
    assert [(n.text, n.trust) for n in shop.notes()] == [("Jobs queue in Postgres.", "confirmed")]
    assert shop.inbox() == []
    with pytest.raises(NotFoundError):
        distil.accept(shop.connection, shop.writer, candidate.id)


def test_an_agent_that_accepts_does_not_sign_off(shop):
    shop.session("Always use jest for unit tests.")
    shop.distil()
    agent = replace(shop.writer, author=Author("cli", "ada", "codex"))
    assert distil.accept(shop.connection, agent, shop.inbox()[0].id).trust == "unverified"


def test_a_rejected_candidate_stays_rejected(shop):
    shop.session(EARLIER, CENTS)
    shop.distil()
    review.reject(shop.connection, shop.writer, [c.id for c in shop.inbox() if c.text == EARLIER])
    waiting = shop.inbox()
    shop.rebuild()
    assert shop.inbox() == waiting
    shop.session(EARLIER), shop.session("We decided to use Redis for the job queue.")
    shop.distil()
    assert (shop.quotes(), shop.figures().rejected) == ([CENTS], 1)


def test_nothing_is_recorded_without_review_unless_asked_and_then_unverified(shop):
    old = shop.remember("We use Redis for the job queue.")
    shop.session("Always use jest for unit tests.", LATER)
    assert (shop.distil().recorded, len(shop.notes())) == (0, 1)
    shop.pipeline.configure("[distil]\nreview = false")
    assert (shop.distil().recorded, shop.distil().recorded) == (1, 0)
    [note] = [note for note in shop.notes() if note.id != old.id]
    assert (note.trust, shop.quotes()) == ("unverified", [LATER])


def test_a_correction_of_what_was_stored_is_counted_once(shop):
    shop.session("No, use pnpm, not npm.")
    shop.remember("Use pnpm to install packages.")
    later = shop.session().say("No, I told you to use pnpm, not npm!", timestamp=soon())
    later.say("No, the button should be blue.", "Install it with pnpm.", timestamp=soon())
    shop.distil()
    later.say("thanks", timestamp=soon())
    shop.distil()
    shop.rebuild()
    figures = overview.stats(shop.connection, None).distillation
    assert (figures.repeats_delivered, figures.repeats_undelivered) == (0, 1)


@pytest.mark.parametrize("way", ["session", "message", "text", "project"])
def test_forget_reaches_candidates_fold_state_and_model_output(shop, model, way):
    session = shop.session("Let's use Zanzibar for permissions because it scales.", CENTS)
    shop.distil()
    [message] = [e.message_id for c in shop.inbox() for e in c.evidence if "Zanzibar" in e.quote]
    plan = {
        "session": lambda: erasure_plan.of_id(shop.connection, session.session),
        "message": lambda: erasure_plan.of_id(shop.connection, message),
        "text": lambda: erasure_plan.of_text(shop.connection, "zanzibar"),
        "project": lambda: erasure_plan.of_project(
            shop.connection, shop.writer.repository.identity
        ),
    }[way]()
    forget.forget(shop.pipeline.instance, shop.connection, plan)
    assert "Zanzibar" not in dump(shop.connection)
    shop.distil()
    assert shop.quotes() == ([CENTS] if way in ("message", "text") else [])


def test_the_transcript_of_distillations_own_call_is_not_captured(shop, home, tmp_path):
    shop.session("hello")
    Transcript(home, cwd=tmp_path / "gone" / own_calls.FOLDER).say(EARLIER)
    shop.distil()
    assert (shop.pipeline.texts(), shop.inbox()) == (["hello"], [])


def test_the_daemon_distils_a_session_once_it_has_rested(shop, database_url):
    shop.session(CENTS), shop.session().say(EARLIER, timestamp=soon())
    shop.pipeline.sync()
    shop.pipeline.configure("[distil]\nbackground = false")
    BackgroundDistiller(database_url).work(shop.pipeline.instance, shop.connection)
    assert shop.quotes() == []
    shop.pipeline.configure("")
    BackgroundDistiller(database_url).work(shop.pipeline.instance, shop.connection)
    assert shop.quotes() == [CENTS]


def test_what_one_turn_cannot_finish_goes_to_a_child_process(shop, database_url, monkeypatch):
    monkeypatch.setattr(background_distil, "_RULES_SECONDS", 0)
    shop.session(CENTS), shop.session(EARLIER), shop.session("hello")
    shop.session().say(LATER, timestamp=soon())
    shop.pipeline.sync()
    BackgroundDistiller(database_url).work(shop.pipeline.instance, shop.connection)
    assert sorted(shop.quotes()) == sorted([CENTS, EARLIER])
    assert distil.fold_due(shop.pipeline.instance, shop.connection, None).folded == 1


def test_the_daemon_folds_nothing_of_a_backlog_itself(shop, database_url, monkeypatch):
    monkeypatch.setattr(background_distil, "_BACKLOG_THREADS", 1)
    monkeypatch.setattr(distilling_backlog, "fold_due", lambda *_, **__: pytest.fail("folded"))
    shop.session(CENTS), shop.session(EARLIER)
    shop.pipeline.sync()
    BackgroundDistiller(database_url).work(shop.pipeline.instance, shop.connection)
    assert sorted(shop.quotes()) == sorted([CENTS, EARLIER])


def test_sessions_that_are_under_way_are_no_backlog(shop, database_url, monkeypatch):
    monkeypatch.setattr(background_distil, "_BACKLOG_THREADS", 1)
    monkeypatch.setattr(background_distil, "_RULES_SECONDS", 60)
    monkeypatch.setattr(distilling_backlog, "work_off", lambda *_: pytest.fail("a child started"))
    for text in (CENTS, EARLIER):
        shop.session().say(text, timestamp=soon())
    shop.pipeline.sync()
    BackgroundDistiller(database_url).work(shop.pipeline.instance, shop.connection)
    assert shop.quotes() == []


def test_a_child_that_cannot_reach_the_database_is_an_outage(shop, tmp_path):
    with pytest.raises(UnavailableError):
        distilling_backlog.work_off(shop.pipeline.instance, f"host={tmp_path}")
