"""A scheduled reconcile skips the comparison only while nothing that it would see has changed."""

import json
import time

import pytest
import time_machine

from recalld.core.errors import UnavailableError
from recalld.daemon import access
from recalld.daemon.reconcile import agreement, checks
from recalld.daemon.reconcile.reconciler import reconcile, surveying
from recalld.health.observations import gather
from recalld.store.ledger import DatabaseLedger
from tests.support.transcripts import Transcript


def compare(pipeline):
    instance = pipeline.instance
    ledger = DatabaseLedger(pipeline.connection, instance.identity.machine)
    with surveying(instance) as survey:
        witness = agreement.Witness(survey, ledger)
        reconcile(survey, ledger, pipeline, repair=False, settle_seconds=0)
        witness.record(gather(pipeline.connection, instance.identity.machine, instance))


def holds(pipeline):
    return bool(agreement.confirm(pipeline.instance, pipeline.connection, pipeline))


@pytest.fixture
def transcript(pipeline, home):
    transcript = Transcript(home).say("one", "two")
    pipeline.sync()
    compare(pipeline)
    assert holds(pipeline)
    return transcript


def test_confirming_it_renews_the_report_and_it_lapses_in_a_week(pipeline, transcript):
    ledger = DatabaseLedger(pipeline.connection, pipeline.instance.identity.machine)
    before = ledger.report()
    assert holds(pipeline)
    assert ledger.report().at > before.at and ledger.report().roots == before.roots
    with time_machine.travel(time.time() + 8 * 24 * 3600):
        assert not holds(pipeline)


def test_any_change_to_the_database_ends_it(pipeline, transcript):
    execute = pipeline.connection.execute
    for statement in (
        "UPDATE log SET checksum = 0",
        "DELETE FROM log",
        "DELETE FROM inventory",
        "DELETE FROM messages",
    ):
        execute(statement)
        assert not holds(pipeline), statement
        pipeline.sync()
        compare(pipeline)
        assert holds(pipeline), statement


def test_any_change_to_the_disk_ends_it(pipeline, transcript, home):
    mention = {"sessionId": "old", "timestamp": 1.7e12, "project": "/work", "display": "hello"}
    for number, change in enumerate(
        [
            lambda: transcript.say("three"),
            lambda: Transcript(home).say("in another file"),
            transcript.path.unlink,
            lambda: (home / ".claude/history.jsonl").write_text(json.dumps(mention) + "\n"),
            lambda: (home / ".claude/new.db").write_text("unknown"),
            lambda: pipeline.configure('[capture]\nexclude = ["/elsewhere"]'),
        ]
    ):
        change()
        assert not holds(pipeline), number
        pipeline.sync()
        compare(pipeline)
        assert holds(pipeline), number


def test_a_comparison_that_finds_a_gap_makes_none(pipeline, transcript):
    transcript.say("not captured")
    compare(pipeline)
    assert not holds(pipeline)


def test_a_file_that_came_and_went_while_the_database_was_away_is_lost(
    pipeline, transcript, home, monkeypatch
):
    def away(_instance):
        raise UnavailableError("The database does not answer.")

    monkeypatch.setattr(access, "database", away)
    brief = Transcript(home).say("never captured")
    with pytest.raises(UnavailableError):
        checks.keep_up(pipeline.instance)
    brief.path.unlink()

    assert not holds(pipeline)
    assert pipeline.health().lost_sources == 1
