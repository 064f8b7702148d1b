from datetime import UTC, datetime, timedelta

import pytest

from recalld.agents.hooks.contract import Moment
from recalld.briefs import failures, offline_cache, offline_selection
from recalld.briefs.calls import Call, Outcome
from recalld.cli import connect
from recalld.consumers.projections import reset_everything
from recalld.health import hooks
from recalld.history import receipts
from recalld.notes import lookup
from recalld.search.query import Query
from tests.support.notes import Repo

PROMPT = "Add the zebra package with npm install"


@pytest.fixture
def note(desk):
    return desk.correct("npm install", "pnpm add, says the quokka", triggers=["npm install"])


@pytest.fixture
def report(connection, instance):
    return lambda: hooks.recall_health(connection, instance.identity.machine)


def soon():
    return (datetime.now(UTC) + timedelta(minutes=10)).isoformat()


def test_an_injection_is_delivered_only_once_its_marker_is_in_its_sessions_transcript(
    note, session, pipeline, connection, report
):
    heard, deaf, waiting = session(), session(), session()
    briefs = [each.prompt(PROMPT) for each in (heard, deaf, waiting)]
    session(tool="opencode").prompt(PROMPT)
    assert report().injections == receipts.Deliveries(4, pending=3, unverifiable=1)

    heard.receive(briefs[0])
    heard.receive(briefs[2])
    deaf.talk(PROMPT, "Done.", timestamp=soon())
    pipeline.sync()

    assert report().injections == receipts.Deliveries(4, 1, 1, 1, 1)
    assert [notice.code for notice in report().notices] == ["injections_missing"]
    assert receipts.of_note(connection, note.id).delivered == 1
    assert receipts.state_of(connection, note.id, deaf.tool, deaf.id) == "missing"

    deaf.receive(briefs[1])
    pipeline.sync()
    assert report().injections.delivered == 2


def test_receipts_survive_a_rebuild(note, session, pipeline, connection, report):
    mine = session()
    mine.receive(mine.prompt(PROMPT))
    pipeline.sync()
    assert report().injections.delivered == 1

    reset_everything(connection)
    pipeline.sync()

    [injection] = receipts.of_session(connection, mine.tool, mine.id)
    assert injection.state == "delivered"
    assert [id.hex for id in receipts.copies(connection, injection.items)] == [injection.message_id]


def test_a_note_injected_and_captured_ten_times_gains_nothing_and_does_not_echo(
    note, desk, session, pipeline, services, connection, report
):
    for turn in range(10):
        mine = session()
        brief = mine.prompt(PROMPT)
        assert [item.id for item in brief.items if "quokka" in item.text] == [note.id]
        if turn % 3 == 0:
            mine.receive(brief)
        elif turn % 3 == 1:
            mine.talk(f"{brief.text}\nCarry on {turn}", "Yes.")
        else:
            mine.transcript.tool_result(f"Refused: {brief.text}")
        pipeline.sync()

    assert [(n.id, n.trust) for n in lookup.current(connection, desk.reader)] == [
        (note.id, "unverified")
    ]
    assert services.searcher.search(connection, Query("quokka")).results == []
    assert sorted(pipeline.texts()) == ["Carry on 1", "Carry on 4", "Carry on 7"]
    assert report().injections.delivered == 10


def test_health_names_an_agent_whose_hooks_never_fire_or_have_stopped(session, pipeline, report):
    mine = session().talk("Hello", "Hi.")
    pipeline.sync()
    [notice] = report().notices
    assert (notice.code, notice.fix) == ("hooks_silent", "recalld connect claude-code")

    mine.prompt("Hello")
    assert report().notices == []

    for _ in range(2):
        session().talk("Hello", timestamp=soon())
    pipeline.sync()
    assert "claude-code have not fired since" in report().notices[0].message


def test_after_connect_only_a_later_session_without_hooks_calls_for_it_again(
    session, pipeline, report
):
    session().talk("Hello", timestamp=(datetime.now(UTC) - timedelta(hours=1)).isoformat())
    connect.connect(["claude-code"])
    pipeline.sync()
    assert report().notices == []

    session().talk("Hello", timestamp=soon())
    pipeline.sync()
    assert [notice.code for notice in report().notices] == ["hooks_silent"]


def test_failures_that_cannot_be_stored_yet_are_counted_once_later(instance, connection, report):
    def fail(_):
        raise OSError

    failures.note(instance, "codex", Outcome.TIMEOUT)
    with pytest.raises(OSError):
        failures.hand_over(instance, fail)
    failures.note(instance, "codex", Outcome.TIMEOUT)
    for _ in range(2):
        hooks.collect_failures(connection, instance)

    assert report().tools["codex"].failures == {"timeout": 2}


def test_the_offline_copy_keeps_to_the_project_and_says_that_it_is_cached(
    note, desk, connection, instance, tmp_path
):
    desk.remember("Prices are in cents", pin=True)
    desk.remember("npm install is slow on Mondays")
    desk.at(Repo.create(tmp_path / "other")).remember("Another project's", pin=True)
    everything = desk.at(None).reader
    cached = offline_selection.select(connection, everything, None)
    [project] = desk.reader.projects

    def answer(moment, seen=(), **fields):
        now, settings = datetime.now(UTC), instance.settings.briefs
        call = Call(moment=moment, tool="codex", at=now, **fields)
        brief = offline_cache.answer(cached.cards, now, settings, call, project, seen)
        assert not brief.items or "from a copy cached on" in brief.text
        return [item.text for item in brief.items[1:]]

    assert answer(Moment.START) == ["Prices are in cents"]
    assert answer(Moment.PROMPT, prompt=PROMPT) == [note.text]
    assert answer(Moment.PROMPT, {note.id}, prompt=PROMPT) == []
    assert offline_selection.select(connection, everything, cached.revision).cards is None
