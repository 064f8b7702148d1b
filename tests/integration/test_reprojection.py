"""What is stored catches up with corrected parsers and slimmers, and with new redaction rules."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import msgspec
import psycopg
import pytest

from recalld.agents.base import Kind
from recalld.agents.claude_code import ClaudeCodeFacts
from recalld.agents.registry import agent
from recalld.consumers import projector, repairs, tombstones
from recalld.consumers.projections import reset_everything
from recalld.core.redaction import current
from recalld.daemon.backup import rescrub
from recalld.daemon.reconcile import mender, replay
from recalld.producers import batcher
from recalld.service import forget
from recalld.store.connection import connect
from tests.support.pipeline import dump
from tests.support.transcripts import Transcript
from tests.support.waiting import wait_for

CLAUDE = type(agent("claude-code"))
PATTERN = "[redaction]\npatterns = ['ACME-\\d+']"


def codes(health):
    return [problem.code for problem in health.problems]


@pytest.fixture
def older_parser(monkeypatch):
    """Until it is undone, the parser passes what it makes of each value through `distort`."""

    def install(distort):
        right = CLAUDE.parser

        def parser(self, origin, state):
            inner = right(self, origin, state)

            class Distorting:
                save = inner.save

                def feed(self, value):
                    return distort(inner.feed(value))

            return Distorting()

        patch.setattr(CLAUDE, "parser", parser)
        patch.setattr(ClaudeCodeFacts, "parser_version", 0)
        return patch

    with monkeypatch.context() as patch:
        yield install


@pytest.fixture
def older_slimmer(monkeypatch):
    """Until it is undone, the slimmer keeps only the first word of a prompt."""

    def slim(self, value):
        value["message"]["content"] = value["message"]["content"].split()[0]
        return value

    with monkeypatch.context() as patch:
        patch.setattr(CLAUDE, "slim", slim)
        patch.setattr(ClaudeCodeFacts, "version", 0)
        yield patch


def with_a_phantom(parsed):
    phantoms = [
        msgspec.structs.replace(m, key=f"{m.key}!", text="Phantom", session="phantom")
        for m in parsed.messages
    ]
    wrong = [msgspec.structs.replace(m, kind=Kind.SYSTEM) for m in parsed.messages]
    return msgspec.structs.replace(parsed, messages=(*wrong, *phantoms), title="Wrong title")


def test_a_corrected_parser_mends_messages_sessions_and_titles_with_no_file(
    pipeline, home, older_parser
):
    release = older_parser(with_a_phantom)
    transcript = Transcript(home).say("Tidy the imports")
    pipeline.sync()
    release.undo()
    transcript.say("And the tests")  # Newer rows do not vouch for the older ones.
    pipeline.tail()
    pipeline.consume()
    transcript.path.unlink()

    assert codes(pipeline.health()) == ["mending"]
    assert not pipeline.health().settled
    assert pipeline.sync().ok
    assert pipeline.texts() == ["Tidy the imports", "And the tests"]
    assert [i["title"] for i in pipeline.export() if i["type"] == "session"] == ["Tidy the imports"]
    assert "Phantom" not in dump(pipeline.connection)


def test_mending_holds_nothing_while_it_waits_for_an_erasure(
    pipeline, home, older_parser, database_url
):
    release = older_parser(with_a_phantom)
    Transcript(home).say("Tidy the imports")
    pipeline.sync()
    release.undo()
    backend = pipeline.connection.info.backend_pid
    locks = "SELECT locktype, granted FROM pg_locks WHERE pid = %s"
    with connect(database_url) as eraser, ThreadPoolExecutor() as pool:
        with eraser.transaction():
            eraser.execute(tombstones.SQL["await_projectors"])
            mending = pool.submit(repairs.reproject, pipeline.connection)
            wait_for(lambda: ("relation", False) in eraser.execute(locks, [backend]))
            assert ("advisory", True) not in eraser.execute(locks, [backend]).fetchall()
            eraser.execute("SELECT FROM sessions FOR UPDATE NOWAIT")
        mending.result()
    assert pipeline.texts() == ["Tidy the imports"]


def test_a_session_reads_as_before_while_it_is_mended_and_after_a_crash(
    pipeline, home, older_parser, database_url, monkeypatch
):
    release = older_parser(with_a_phantom)
    Transcript(home).say("Tidy the imports")
    pipeline.sync()
    release.undo()
    before, seen = pipeline.export(), []

    def crash(*_):
        with connect(database_url) as reader:
            seen.extend(reader.execute("SELECT count(*) FROM messages"))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(projector, "catch_up", crash)
        repairs.reproject(pipeline.connection)

    assert (seen, pipeline.export()) == ([(2,)], before)
    assert codes(pipeline.health()) == ["mending"]
    pipeline.sync()
    assert pipeline.texts() == ["Tidy the imports"]


def test_files_are_read_again_for_a_newer_slimmer_with_no_record_doubled(
    pipeline, home, older_slimmer, monkeypatch
):
    Transcript(home).say("one whole", "two whole", "three whole")
    gone, rewritten = Transcript(home).say("gone whole"), Transcript(home).say("old whole")
    pipeline.sync()
    gone.path.unlink()
    rewritten.path.write_bytes(rewritten.line("new whole"))
    before = pipeline.sync().records
    older_slimmer.undo()
    monkeypatch.setattr(batcher, "_BATCH_RECORDS", 2)  # Events no longer match the log's rows.

    assert pipeline.health(repair=True).mending.to_reread == 2
    pipeline.tail()
    del pipeline.queue[-1]  # The queue may lose any of them.
    pipeline.consume()
    assert pipeline.health().mending.to_reread == 1
    health = pipeline.sync()

    assert (health.ok, health.records) == (True, before)
    whole = [f"{word} whole" for word in ("one", "two", "three", "new")]
    assert sorted(pipeline.texts()) == sorted([*whole, "gone", "old"])


def test_reading_again_brings_back_nothing_forgotten_or_redacted(pipeline, home, older_slimmer):
    pipeline.configure(PATTERN)
    Transcript(home).say("zanzibar whole", "ACME-4711 whole", "kept whole")
    pipeline.sync()
    instance, connection = pipeline.instance, pipeline.connection
    forget.forget(instance, connection, forget.plan(connection, None, "zanzibar", None, home))
    pipeline.configure("")
    older_slimmer.undo()

    assert pipeline.sync().ok
    assert pipeline.texts() == ["[REDACTED:custom]", "kept whole"]
    assert not any(text in dump(connection) for text in ("zanzibar", "ACME-4711"))


def test_an_older_slimmer_does_not_replace_a_newer_body(pipeline, home, request):
    Transcript(home).say("one whole")
    pipeline.sync()
    request.getfixturevalue("older_slimmer")
    shutil.rmtree(pipeline.instance.home / "state")
    pipeline.restart()

    assert pipeline.sync().ok
    assert (len(pipeline.published), pipeline.texts()) == (2, ["one whole"])


def test_a_scrub_that_is_cut_short_shows_in_health_and_is_finished(pipeline, home):
    transcripts = [Transcript(home).say(f"ticket ACME-{n}") for n in range(3)]
    transcripts[0].write(b'{"cut": "ACME-77\n')
    pipeline.sync()
    for transcript in transcripts:
        transcript.path.unlink()
    pipeline.configure(PATTERN)
    instance = pipeline.instance

    def crash(done, total):
        if done == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rescrub.scrub(instance, pipeline.connection, current.redactor(instance), crash)
    left = pipeline.health()
    assert (left.mending.to_redact, left.mending.to_reproject) == (2, 1)
    assert "mending" in codes(left)

    mender.mend(instance, pipeline.connection)
    assert "mending" not in codes(pipeline.health())
    assert pipeline.texts() == ["ticket [REDACTED:custom]"] * 3
    assert "ACME-" not in dump(pipeline.connection)


def test_an_event_from_before_a_new_rule_is_redacted_on_its_way_into_the_log(pipeline, home):
    Transcript(home).say("ticket ACME-4711")
    pipeline.tail()
    pipeline.configure(PATTERN)
    pipeline.consume()

    assert "ACME-" not in dump(pipeline.connection)
    assert pipeline.health().ok


def test_deleting_the_state_folder_stores_nothing_twice(pipeline, home):
    Transcript(home).say("one", "two")
    before = pipeline.sync()
    shutil.rmtree(pipeline.instance.home / "state")
    pipeline.restart()

    after = pipeline.sync()
    assert (after.records, after.machine) == (before.records, before.machine)


def refuse(connection, table, condition, code):
    connection.execute(
        f"""CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN RAISE 'no' USING ERRCODE = '{code}'; END $$;
        CREATE TRIGGER refuse BEFORE INSERT ON {table} FOR EACH ROW WHEN ({condition})
        EXECUTE FUNCTION refuse()"""
    )


@pytest.mark.parametrize("code", ["XX000", "23505", "53200", "57014"])
def test_any_sql_error_that_a_record_causes_costs_that_record_alone(pipeline, home, code):
    refuse(pipeline.connection, "messages", "NEW.text = 'bad'", code)
    transcript = Transcript(home).say("before", "bad", "after")
    Transcript(home).say("in the same step")
    pipeline.sync()

    assert sorted(pipeline.texts()) == ["after", "before", "in the same step"]
    dead = [(x.path, x.line, x.reason) for x in pipeline.dead()]
    assert dead == [(str(transcript.path), 2, "rejected_by_database")]


def test_an_sql_error_that_every_record_meets_makes_no_dead_letter(pipeline, home):
    refuse(pipeline.connection, "messages", "true", "42501")
    Transcript(home).say("one", "two")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        pipeline.sync()

    assert (pipeline.dead(), projector.pending(pipeline.connection)) == ([], 2)


def test_a_source_that_cannot_be_projected_holds_up_no_other(pipeline, home):
    refuse(pipeline.connection, "receipts", "cardinality(NEW.messages) = 1", "XX000")
    Transcript(home).say("stuck")
    Transcript(home).say("one", "two")
    with pytest.raises(psycopg.errors.InternalError_):
        pipeline.sync()

    assert pipeline.texts() == ["one", "two"]


@pytest.mark.parametrize("captured_whole", [False, True])
def test_replay_resolves_a_cut_line_once_it_is_mended(pipeline, home, captured_whole):
    transcript = Transcript(home)
    first, second, third = map(transcript.line, ("one", "two", "three"))

    def replayed(middle):
        transcript.path.write_bytes(first + middle + third)
        return replay.replay(pipeline.instance, pipeline.connection, pipeline.dead()).still_dead

    if captured_whole:
        transcript.write(first + second + third)
        pipeline.sync()
    transcript.path.write_bytes(first + second[:40] + b"\n" + third)
    pipeline.sync()

    assert replayed(second[:40] + b"\n") == 1
    assert (replayed(second[:50] + b"\n"), len(pipeline.dead())) == (1, 1)
    assert replayed(second) == 0
    reset_everything(pipeline.connection)
    health = pipeline.sync()
    assert (health.ok, health.records.dead) == (True, 0)
    assert pipeline.texts() == ["one", "two", "three"]
