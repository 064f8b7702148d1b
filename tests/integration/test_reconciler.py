"""The reconciler notices what is wrong, and mends what can be mended."""

import json
import os
import sqlite3
import time
from contextlib import closing

import pytest

from recalld.daemon.reconcile.survey import SurveyState, state_file
from recalld.health.reports import sources
from recalld.history import dead
from recalld.producers import finder
from tests.soak.stores import Opencode
from tests.support.transcripts import Transcript, install


def codes(health):
    return [problem.code for problem in health.problems]


def test_finding_nothing_is_a_problem_that_says_where_it_looked(pipeline, home):
    [problem] = pipeline.sync().problems
    assert problem.code == "no_sources"
    assert str(home / ".claude") in problem.message


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM log",
        "DELETE FROM log WHERE seq = 3",
        "DELETE FROM messages WHERE kind = 'prompt'",
        "TRUNCATE messages",
        "DELETE FROM sessions",
        "DELETE FROM projects",
        "DELETE FROM sources",
        "DELETE FROM receipts",
        "DELETE FROM dead_letters",
        "TRUNCATE log, receipts, messages, sessions, inventory",
    ],
)
def test_rows_deleted_behind_its_back_are_noticed_and_healed(pipeline, home, statement):
    install("damaged", home)
    before, exported = pipeline.sync(), pipeline.export()
    pipeline.connection.execute(statement)
    health = pipeline.health()
    assert "missing" in codes(health)
    assert health.records.total == before.records.total
    assert pipeline.sync().records == before.records
    assert pipeline.export() == exported


def test_a_wiped_queue_is_repaired_but_not_while_there_is_a_backlog(pipeline, home):
    Transcript(home).say("one", "two")
    pipeline.tail()
    health = pipeline.health(repair=True)
    assert (health.records.pending, codes(health)) == (2, ["catching_up"])
    assert [notice.code for notice in health.notices] == ["agent_deletes_history"]
    pipeline.queue.clear()
    assert pipeline.health().records.missing == 2
    assert pipeline.sync().ok
    assert pipeline.texts() == ["one", "two"]


def test_a_file_deleted_after_capture_stays_and_one_deleted_before_is_lost(pipeline, home):
    kept = Transcript(home).say("kept")
    pipeline.sync()
    lost = Transcript(home).say("lost")
    pipeline.health()
    kept.path.unlink()
    lost.path.unlink()
    health = pipeline.sync()
    assert (codes(health), health.lost_sources, health.records.total) == (["lost_sources"], 1, 1)
    assert (health.sessions.total, health.sessions.complete, pipeline.texts()) == (2, 1, ["kept"])

    dead.dismiss(pipeline.connection, [loss.id for loss in dead.losses(pipeline.connection)])
    assert pipeline.sync().ok


def test_a_lost_file_that_comes_back_is_no_longer_lost(pipeline, home):
    transcript = Transcript(home).say("one")
    pipeline.health()
    away = transcript.path.rename(home / "away")
    assert pipeline.sync().lost_sources == 1
    away.rename(transcript.path)
    assert pipeline.sync().ok


def test_lines_cut_off_before_capture_are_lost(pipeline, home):
    transcript = Transcript(home).say("one")
    pipeline.sync()
    first = transcript.path.read_bytes()
    transcript.say("two")
    pipeline.health()
    transcript.path.write_bytes(first)
    assert pipeline.sync().lost_sources == 1


def test_a_file_deleted_while_its_events_are_queued_is_not_lost(pipeline, home):
    transcript = Transcript(home).say("one")
    pipeline.tail()
    pipeline.health()
    transcript.path.unlink()
    assert pipeline.health().lost_sources == 0
    assert pipeline.sync().ok


def test_log_rows_deleted_after_their_file_went_are_lost(pipeline, home):
    transcript = Transcript(home).say("one")
    pipeline.sync()
    transcript.path.unlink()
    pipeline.sync()
    pipeline.connection.execute("DELETE FROM log")
    assert pipeline.sync().lost_sources == 1


def test_the_prompt_history_reveals_sessions_that_were_never_seen(pipeline, home):
    Transcript(home).say("one")
    pipeline.sync()
    history = home / ".claude/history.jsonl"
    entry = {"display": "hello", "project": "/work/shop"}
    history.write_text(json.dumps(entry | {"sessionId": "old", "timestamp": 1.7e12}) + "\n")
    assert pipeline.sync().ok
    assert sources(pipeline.evidence()).gone_before_install == ["old"]
    with history.open("a") as file:
        print(json.dumps(entry | {"sessionId": "new", "timestamp": time.time() * 1000}), file=file)
    assert pipeline.sync().lost_sources == 1


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to("nowhere")])
def test_an_unreadable_source_is_one_dead_letter_until_it_can_be_read(pipeline, home, make):
    Transcript(home).say("one")
    broken = Transcript(home)
    make(broken.path)
    for _ in range(2):
        assert codes(pipeline.sync()) == ["dead_letters"]
    assert [(x.path, x.reason) for x in pipeline.dead()] == [
        (str(broken.path), "unreadable_source")
    ]
    assert not pipeline.file_queue.step()

    broken.path.rmdir() if broken.path.is_dir() else broken.path.unlink()
    broken.say("two")
    assert pipeline.sync().ok


def test_a_corrupt_store_is_one_dead_letter_that_names_the_cause(pipeline, home):
    store = home / ".local/share/opencode/opencode.db"
    store.parent.mkdir(parents=True)
    store.write_bytes(b"not a database" * 100)
    pipeline.sync()
    [letter] = pipeline.dead()
    assert (letter.reason, "not a database" in letter.detail) == ("corrupt_store", True)


def test_a_file_that_no_module_claims_is_listed(pipeline, home):
    stray = Transcript(home).say("one").path.with_suffix(".cbor")
    stray.write_bytes(b"?")
    assert pipeline.sync().ok
    assert sources(pipeline.evidence()).unclaimed_examples == (str(stray),)


def test_a_stage_is_stalled_only_if_input_has_been_waiting_for_it(pipeline, home):
    transcript = Transcript(home).say("one")
    pipeline.sync()
    pipeline.connection.execute("UPDATE receipts SET at = at - interval '3 weeks'")
    assert pipeline.health().ok
    transcript.say("two")
    pipeline.tail()
    pipeline.store()
    pipeline.connection.execute("UPDATE log SET received_at = received_at - interval '2 weeks'")
    assert codes(pipeline.health()) == ["project_stalled"]


def test_a_record_on_its_way_is_no_problem_until_it_is_late_and_sync_waits_for_it(pipeline, home):
    def arrive(text, seconds_ago):
        transcript.say(text)
        pipeline.tail()
        pipeline.store()
        query = "UPDATE log SET received_at = now() - %s * interval '1 second' WHERE pending"
        pipeline.connection.execute(query, [seconds_ago])
        return pipeline.health()

    transcript = Transcript(home).say("one")
    pipeline.sync()
    not_yet_late = -60
    health = arrive("two", not_yet_late)
    assert (health.ok, health.records.pending, health.settled) == (True, 1, False)
    assert "just_arrived" in [notice.code for notice in health.notices]

    transcript.say("three")
    assert codes(pipeline.health()) == ["missing"]
    pipeline.tail()
    assert codes(pipeline.health()) == ["catching_up"]
    assert codes(arrive("four", 10)) == ["catching_up"]
    pipeline.running = False
    assert codes(arrive("five", not_yet_late)) == ["daemon_stopped", "catching_up"]


@pytest.fixture
def stream(home):
    """Each call makes a reply in opencode's store longer, and leaves the size of its WAL."""
    path = home / Opencode.place
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path, isolation_level=None)) as store:
        store.executescript(f"""PRAGMA journal_mode = WAL; {Opencode.schema};
            INSERT INTO session VALUES ('s', NULL, '/work/shop', 'A chat', 1, 1);
            INSERT INTO message VALUES ('u', 's', 1, '{{"role": "user"}}');
            INSERT INTO part VALUES ('o', 'u', 's', 1, '{{"type": "text", "text": "Go on"}}');
            INSERT INTO message VALUES ('m', 's', 2, '{{"role": "assistant"}}');
            INSERT INTO part VALUES ('p', 'm', 's', 1, '{{"type": "text", "text": "a"}}');
            PRAGMA wal_checkpoint(RESTART)""")
        change = "data = replace(data, '\"a', '\"aa'), time_updated = time_updated + 1"
        yield lambda: store.execute(f"UPDATE part SET {change} WHERE id = 'p'")


def test_a_row_that_is_rewritten_during_a_check_is_not_missing(pipeline, stream, monkeypatch):
    pipeline.sync()
    stream()
    pipeline.tail()
    pipeline.consume()
    with monkeypatch.context() as patch:  # It is asked between the survey and the comparison.
        patch.setattr(pipeline, "ask", lambda _, ask=pipeline.ask: stream() and ask())
        assert codes(pipeline.health()) == []
    assert codes(pipeline.health()) == ["missing"]


def test_a_commit_that_shows_only_after_its_file_changed_is_seen(
    pipeline, home, stream, monkeypatch
):
    monkeypatch.setattr(finder, "_COMMIT_SECONDS", 3600)
    wal = home / f"{Opencode.place}-wal"
    pipeline.sync()
    before = wal.stat()
    stream()
    os.utime(wal, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert codes(pipeline.health()) == ["missing"]
    pipeline.tail()
    pipeline.consume()
    assert pipeline.texts("reply") == ["aa"]


def test_a_gap_that_lasts_while_the_queue_is_full_stalls_the_store_stage(pipeline, home):
    Transcript(home).say("one")
    pipeline.tail()
    pipeline.health()
    file = state_file(pipeline.instance)
    notebook = file.load()
    notebook.awake += 3600
    file.save(notebook)
    assert codes(pipeline.health()) == ["store_stalled"]


def test_awake_time_goes_on_across_a_reboot():
    notebook = SurveyState()
    for clock in (1000, 1060, 30):
        notebook.tick(clock)
    assert notebook.awake == 90
