"""Every failure is a dead letter that can be replayed."""

import psycopg
import pytest

from recalld.agents.claude_code.reader import AGENT
from recalld.consumers import projector
from recalld.consumers.envelopes import Delivery
from recalld.consumers.projections import reset_everything
from recalld.core.errors import ConflictError
from recalld.daemon.reconcile.replay import replay as replay_letters
from recalld.history import dead
from recalld.store.dead_letters import CHANNEL
from tests.support.transcripts import Transcript


def replay(pipeline):
    return replay_letters(pipeline.instance, pipeline.connection, pipeline.dead())


def fail_inserts(connection, code):
    connection.execute(f"""
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF new.text LIKE 'bad%' THEN RAISE 'no' USING ERRCODE = '{code}'; END IF; RETURN new;
        END $$;
        CREATE TRIGGER fail BEFORE INSERT ON messages FOR EACH ROW EXECUTE FUNCTION fail()
    """)


@pytest.mark.parametrize("file_has_gone", [False, True])
def test_a_record_type_that_a_later_build_reads_is_replayed(
    pipeline, home, monkeypatch, file_has_gone
):
    transcript = Transcript(home).say("one").say("two", type="user_v9").say("three")
    pipeline.sync()
    assert replay(pipeline).still_dead == 1
    [letter] = pipeline.dead()
    assert (letter.line, letter.stage, letter.reason, letter.attempts) == (
        2,
        "project",
        "unknown_type",
        2,
    )
    if file_has_gone:
        transcript.path.unlink()

    parser = type(AGENT.parser(next(iter(pipeline.evidence().accounts)).entry.origin, None))
    old_feed = parser.feed
    monkeypatch.setattr(
        parser, "feed", lambda self, value: old_feed(self, value | {"type": "user"})
    )
    assert replay(pipeline).resolved == 1
    assert (pipeline.texts(), pipeline.health().ok) == (["one", "two", "three"], True)


def test_a_replay_rereads_the_file_with_a_corrected_slimmer(pipeline, home, monkeypatch):
    Transcript(home).say("one")
    with monkeypatch.context() as faulty_build:
        faulty_build.setattr(type(AGENT), "slim", lambda self, value: value | {"type": "mangled"})
        assert pipeline.sync().records.dead == 1
    replay(pipeline)
    assert (pipeline.texts(), pipeline.health().records.total) == (["one"], 1)


def test_a_hundred_rejected_records_are_replayed_once_the_cause_is_mended(pipeline, home):
    texts = [f"{kind} {n}" for n in range(100) for kind in ("good", "bad")]
    Transcript(home).say(*texts)
    fail_inserts(pipeline.connection, "22000")
    health = pipeline.sync()
    assert (health.records.stored, health.records.dead, len(health.problems)) == (100, 100, 1)

    pipeline.connection.execute("DROP TRIGGER fail ON messages")
    assert replay(pipeline).resolved == 100
    exported = pipeline.export()
    assert (pipeline.texts(), pipeline.dead()) == (texts, [])
    assert (replay(pipeline).replayed, pipeline.export()) == (0, exported)


def test_a_full_disk_makes_no_dead_letter_and_loses_nothing(pipeline, home):
    Transcript(home).say("bad luck")
    fail_inserts(pipeline.connection, "53100")
    with pytest.raises(psycopg.errors.DiskFull):
        pipeline.sync()
    assert (pipeline.dead(), pipeline.health().records.pending) == ([], 1)
    pipeline.connection.execute("DROP TRIGGER fail ON messages")
    assert pipeline.sync().ok


def test_a_group_is_taken_as_it_was_shown_and_a_reopened_letter_stays_open(pipeline, home):
    connection, transcript = pipeline.connection, Transcript(home).say("one")
    transcript.write(b"{first\n")
    pipeline.sync()
    [group], [first] = dead.groups(connection), pipeline.dead()
    transcript.write(b"{second\n")
    pipeline.sync()
    assert dead.as_shown(pipeline.dead(), dead.Shown(group.count, group.last_at)) == [first]
    with pytest.raises(ConflictError):
        dead.as_shown(pipeline.dead(), dead.Shown(1, dead.groups(connection)[0].last_at))

    dead.dismiss(connection, [letter.id for letter in pipeline.dead()])
    assert dead.reopen(connection, [first.id[:8]], None) == [first.id]
    reset_everything(connection)
    projector.drain(connection)
    assert [letter.id for letter in pipeline.dead()] == [first.id]


def test_a_dismissal_outlasts_a_rebuild(pipeline, home):
    Transcript(home).say("one").write(b"{broken\n")
    pipeline.sync()
    dead.dismiss(pipeline.connection, [letter.id for letter in pipeline.dead()])
    reset_everything(pipeline.connection)
    projector.drain(pipeline.connection)
    health = pipeline.health()
    assert (health.ok, health.records.dead, pipeline.dead()) == (True, 1, [])


def test_a_malformed_or_forged_event_is_dead_alone(pipeline, home):
    Transcript(home).say("one")
    pipeline.tail()
    [good] = pipeline.queue
    forged = good._replace(subject="recalld.capture.other.claude-code")
    bad_part = good._replace(headers={"Recalld-Part": "what"}, data=b"x")
    pipeline.queue = [Delivery(good.subject, {}, b"\xff\x00junk"), forged, bad_part, good]
    health = pipeline.sync()
    found = sorted((x.stage, x.reason) for x in pipeline.dead())
    assert found == [("store", "forged_event"), *[("store", "malformed_event")] * 2]
    assert (health.ok, health.records.dead, pipeline.texts()) == (False, 3, ["one"])


def test_a_body_damaged_in_the_database_is_dead_until_replayed_from_its_file(pipeline, home):
    Transcript(home).say("one")
    pipeline.sync()
    pipeline.connection.execute("UPDATE log SET body = 'junk'")
    reset_everything(pipeline.connection)
    assert pipeline.sync().records.dead == 1
    replay(pipeline)
    assert pipeline.texts() == ["one"]


def test_health_offers_a_replay_only_where_one_can_help(pipeline, home):
    pipeline.sync()
    Transcript(home).write(b'{"cut\n').say("two", type="user_v9")
    assert {problem.fix for problem in pipeline.sync().problems} == {
        "recalld dead dismiss --reason invalid_json",
        "recalld dead replay --all",
    }


def test_a_new_letter_and_a_failed_replay_each_wake_the_announcer(pipeline, home):
    def heard():
        return {note.channel for note in pipeline.connection.notifies(timeout=0)}

    pipeline.connection.execute(f"LISTEN {CHANNEL}")
    fail_inserts(pipeline.connection, "22000")
    transcript = Transcript(home).say("good")
    pipeline.sync()
    assert heard() == set()
    transcript.say("bad")
    pipeline.sync()
    assert heard() == {CHANNEL}
    dead.count_attempt(pipeline.connection, pipeline.dead())
    assert heard() == {CHANNEL}
