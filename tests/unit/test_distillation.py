import json
from datetime import UTC, datetime

import pytest

from benchmarks import distillation
from recalld.core.errors import RecalldError
from recalld.core.settings import load_settings
from recalld.distil import claims, fold
from recalld.distil.rule_judge import RuleJudge
from recalld.distil.shapes import Fold, ThreadTurn


def survivors(*prompts):
    turns = [ThreadTurn(str(n), text, datetime.now(UTC), "s") for n, text in enumerate(prompts)]
    state = fold.fold(Fold("t"), turns, RuleJudge(), str.casefold)
    held = fold.screen(state, RuleJudge(), lambda _: False, lambda _: ()).held
    assert all(f.evidence.quote in prompts[int(f.turn)] for f in held)
    return [int(finding.turn) for finding in held]


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("We decided to use SQLite for the cache.", "Switch the cache from SQLite to DuckDB."),
        ("Let's go with Redis for sessions.", "Actually, let's use Memcached for sessions."),
        (
            "Decision: use REST for the public API.",
            "Scrap REST. We're going with gRPC for the API.",
        ),
        ("Let's use moment for dates because it is known.", "Replace moment with date-fns."),
        ("We'll use Kafka for events, because we need replay.", "We are dropping Kafka."),
        (
            "Use yarn because it is faster.",
            "I changed my mind: use pnpm instead of yarn, it's strict.",
        ),
        (
            "Always squash commits before merging.",
            "From now on, never squash commits before merging.",
        ),
        ("We decided on a timeout of 30 seconds.", "Actually, make the timeout 60 seconds."),
        (
            "Let's store uploads in S3 because it is cheap.",
            "Actually, store uploads on disk instead.",
        ),
        (
            "Let\u2019s use Redis for the cache because it\u2019s fast.",
            "Don\u2019t use Redis any more.",
        ),
        ("Use tabs instead of spaces.", "Use spaces instead of tabs."),
        (
            "We will use MongoDB for the order store because the schema is still moving.",
            "Change of plan: we will use PostgreSQL instead of MongoDB, because we need joins.",
        ),
        (
            "Let's use Redis for the job queue because it is simple.",
            "Redis loses jobs on restart, so let's go with RabbitMQ for the job queue.",
        ),
        (
            "We decided to use Celery for background jobs.",
            "We're not using Celery after all; use RQ for background jobs because it is simpler.",
        ),
        (
            "Let's use SQLite for the cache because it needs no server.",
            "I'm reversing the SQLite decision. Use Redis for the cache, since we have two hosts.",
        ),
        ("We decided to keep the retry limit at 3.", "We decided to keep the retry limit at 5."),
        ("Let's go with Sass for styling.", "Sass was a mistake. Drop it and use Less instead."),
        ("We decided to use Redis for caching.", "We decided to use Memcached for caching."),
        ("Let's use Redis for jobs.", "Let's go with NATS instead, because Redis loses them."),
        ("Let's use Jest for tests.", "We're moving off Jest."),
        ("We decided to use UUIDs for keys.", "We've decided against UUIDs."),
        ("Let's use SQLite for orders.", "Change of plan: SQLite won't scale, so we'll use MySQL."),
        ("Let's use gRPC between services.", "Let's go back to REST between services."),
        ("Decision: the queue runs on Redis.", "Decision reversed: the queue runs on NATS."),
        ("Decision: the cache is Redis.", "Change of plan: the cache will be Valkey, not Redis."),
    ],
)
def test_a_change_of_mind_ends_as_the_later_word(earlier, later):
    assert survivors(earlier) == [0]
    assert set(survivors(earlier, "run the tests", later)) == {2}


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Let's use Redis for the cache.", "Use Postgres instead of Redis for the job queue."),
        ("Let's use pytest for tests.", "Let's use factories for tests."),
        ("Never log the card number.", "Always log the order number."),
        ("Let's use Redis for the cache.", "Never use Redis for billing data."),
        ("We decided to support Python 3.11.", "We decided to support Python 3.12."),
        ("We decided to keep the retries at 3.", "We decided to keep the workers at 5."),
    ],
)
def test_decisions_about_different_things_both_stand(earlier, later):
    assert survivors(earlier, later) == [0, 1]


@pytest.mark.parametrize(
    "later",
    [
        "Remove the Redis debug logging.",
        "Why does Redis drop connections?",
        "Maybe drop Redis some day.",
        "Don't drop Redis.",
        "Redis is out of memory.",
        "Use the staging host instead.",
        "The test fails instead of skipping when Redis is down.",
    ],
)
def test_a_mention_takes_nothing_back(later):
    assert 0 in survivors("Let's use Redis for the cache because it is fast.", later)


@pytest.mark.parametrize(
    "prompt",
    [
        "Should we always use UTC in the database?",
        "I wonder if we should never cache prices.",
        "It always fails on the second run.",
        "Never mind, it works.",
        "> We decided to use Oracle for billing.",
        "<system-reminder>Always use Oracle for billing.</system-reminder>",
        "error: you should never call close() twice",
        "Let's do 2 because it is simpler.",
        "no",
        "",
    ],
)
def test_what_settles_nothing_is_not_proposed(prompt):
    assert survivors(prompt) == []


def test_what_is_given_up_and_what_replaces_it_are_one_candidate():
    later = "Actually, scrap MongoDB. We're going with SQLite for orders."
    assert survivors("We'll go with MongoDB for orders.", later) == [1]


def test_a_correction_note_is_read_as_what_is_right():
    note = claims.read("Wrong: use npm\nRight: use pnpm")
    assert claims.insists(claims.read("No, use pnpm."), note)
    assert claims.contradicts(claims.read("Switch to npm."), note)


def test_an_endpoint_needs_its_address(tmp_path):
    (path := tmp_path / "config.toml").write_text('[distil]\njudge = "endpoint"')
    with pytest.raises(RecalldError, match="needs `url` and `model`"):
        load_settings(path, {})


def test_the_benchmark_scores_only_labelled_prompts(tmp_path, capsys):
    labelled = {
        "Never log the card number.": "rule",
        "the build is what we ship": "correction",
        "that one is the default": "decision",
        "Always rerun flaky jobs.": "none",
        "Always write dates in UTC.": "unsure",
    }
    turns = [{"role": "user", "text": text, "label": label} for text, label in labelled.items()]
    (tmp_path / "sessions.jsonl").write_text(json.dumps({"id": "a", "turns": turns}) + "\n\n")
    assert distillation.main([str(tmp_path), "--json"]) == 0
    [part] = json.loads(capsys.readouterr().out)["parts"].values()
    assert (part["precision"]["value"], part["recall"]["value"]) == (0.5, 0.333)
    assert distillation.main([str(tmp_path / "nowhere")]) == 2
