"""`forget --before`: old sessions go, and all else stays."""

from datetime import UTC, datetime

import pytest

from recalld.history import projects, sessions
from recalld.notes.events import Evidence
from recalld.service import forget
from tests.support.transcripts import Transcript

DAY = datetime(2026, 2, 1, tzinfo=UTC)
LATER = "2026-03-01T09:00:00Z"


@pytest.fixture
def clear(pipeline, monkeypatch):
    monkeypatch.setattr("recalld.service.vacuum.clear", lambda *_: [])

    def clear(scope=None, how=forget.forget):
        pipeline.sync()
        plan = forget.plan_history(pipeline.connection, DAY, scope)
        return how(pipeline.instance, pipeline.connection, plan)

    return clear


def test_only_sessions_that_ended_before_go_and_they_are_not_captured_again(pipeline, clear, home):
    old = Transcript(home).say("Old work")
    Transcript(home, old.session, subagent="a1").say("Old errand")
    Transcript(home).say("Begun long ago").say("Ended lately", timestamp=LATER)

    preview = clear(how=forget.preview)
    assert (preview.sessions, preview.messages, len(pipeline.texts())) == (1, 2, 3)
    assert clear().erased

    old.path.write_bytes(b'{"type":"mode"}\n' + old.path.read_bytes())
    assert pipeline.sync().ok
    assert pipeline.texts() == ["Begun long ago", "Ended lately"]
    assert not clear().erased
    old.say("Taken up again", timestamp=LATER)
    pipeline.sync()
    assert "Taken up again" in pipeline.texts()


def test_it_keeps_to_its_project_and_notes_stay(pipeline, clear, home, desk):
    old = Transcript(home, cwd=desk.repo.path).say("Round half to even")
    Transcript(home, cwd="/work/other").say("Elsewhere")
    desk.remember("We round half to even", evidence=[Evidence("Round half to even", old.session)])
    pipeline.sync()

    clear({projects.scope(pipeline.connection, None, folder=desk.repo.path)})

    assert (pipeline.texts(), desk.texts()) == (["Elsewhere"], {"We round half to even"})


def test_a_later_fork_keeps_what_it_repeats(pipeline, clear, home):
    old, fork = Transcript(home), Transcript(home)
    shared = old.line("Shared start")
    old.write(shared).say("Only in the old one")
    copy = shared.replace(old.session.encode(), fork.session.encode())
    fork.write(copy.replace(b"{", b'{"forkedFrom": {}, ', 1)).say("Going on", timestamp=LATER)

    clear()

    assert pipeline.sync().ok
    assert pipeline.texts() == ["Shared start", "Going on"]
    assert [s.session_id for s in sessions.recent(pipeline.connection, None, None)] == [
        fork.session
    ]
