"""Transcripts that the real clients wrote, from the files to the tables."""

import shutil

import pytest

from recalld.consumers import projector
from recalld.consumers.projections import reset_everything
from recalld.health.accounts import Completeness
from recalld.history import dead, sessions
from tests.support.transcripts import PROMPTS, Transcript, install


@pytest.mark.parametrize("sample", PROMPTS)
def test_a_sample_gives_exactly_its_prompts_and_the_same_after_a_rebuild(pipeline, home, sample):
    install(sample, home)
    health = pipeline.sync()
    assert health.ok
    deleting = ["agent_deletes_history"] if sample.startswith(("claude", "gemini")) else []
    assert [n.code for n in health.notices] == [*deleting, "hooks_silent"]  # None was connected.
    assert health.records.stored == health.records.total > 0
    assert sorted(pipeline.texts()) == sorted(PROMPTS[sample])
    assert pipeline.texts("reply")
    assert "MARK_" not in "".join(pipeline.texts() + pipeline.texts("reply"))

    before = pipeline.export()
    exported = sum(item["type"] == "session" for item in before)
    assert health.sessions.total == health.sessions.complete == exported
    reset_everything(pipeline.connection)
    projector.drain(pipeline.connection)
    assert pipeline.export() == before
    assert pipeline.health().records == health.records


def test_messages_have_their_branch_files_and_exit_codes_in_plain_sql(pipeline, home):
    install("claude-code-2.1.358-headless", home)
    pipeline.sync()
    query = pipeline.connection.execute
    assert query("SELECT DISTINCT branch FROM messages").fetchall() == [("main",)]
    assert query(
        "SELECT files FROM messages WHERE tool_name = 'Edit' AND kind = 'tool_call'"
    ).fetchall() == [(["/tmp/dev/shop-api/cart.py"],)]
    assert query("SELECT max(exit_code) FROM messages").fetchall() == [(2,)]


def test_a_fork_shows_what_it_inherited_and_the_parent_keeps_it(pipeline, home):
    install("claude-code-2.1.358-headless", home)
    pipeline.sync()
    fork = sessions.find(pipeline.connection, "2222")
    shown = sessions.messages(pipeline.connection, sessions.order(pipeline.connection, fork))
    prompts = [(m.session_id[:4], m.text) for m in shown if m.kind == "prompt"]
    assert prompts[0] == ("1111", "What does cart.py do?")
    assert prompts[-1] == ("2222", "Check the status on this fork.")


def test_files_that_continue_a_session_or_only_hold_titles_are_no_sessions(pipeline, home):
    install("claude-code-1.0.128", home)
    Transcript(home).write(b'{"type": "summary", "summary": "Tax", "leafUuid": "x"}\n')
    assert pipeline.sync().sessions == Completeness(total=1, complete=1)

    with next(home.glob(".claude/projects/*/50b0943e*")).open("ab") as resumed:
        resumed.write(b'{"type": "us')
    assert pipeline.health().sessions == Completeness(total=1, complete=0)


def test_a_migrated_rollout_adds_no_second_copy(pipeline, home):
    install("codex-0.77.0", home)
    install("codex-0.130.0", home)
    pipeline.sync()
    shutil.rmtree(home / ".codex")
    install("codex-0.177.3-migrated", home)
    assert pipeline.sync().ok
    assert sorted(pipeline.texts()) == sorted(PROMPTS["codex-0.177.3-migrated"])


def test_one_folder_is_one_project_whichever_agent_is_captured_first(pipeline, home):
    install("claude-code-2.1.76", home)
    pipeline.sync()
    install("codex-0.130.0", home)
    pipeline.sync()
    assert {item["project"] for item in pipeline.export()} == {"shop-api"}


def test_damaged_lines_are_salvaged_or_dead_and_their_neighbours_go_on(pipeline, home):
    install("damaged", home)
    health = pipeline.sync()
    assert (health.records.total, health.records.stored, health.records.dead) == (44, 41, 3)
    assert not health.ok
    text = " ".join(pipeline.texts() + pipeline.texts("reply"))
    assert (text.count("before"), text.count("middle"), text.count("after")) == (11, 9, 11)
    assert r"C:\new\u12 and \d+\x" in text
    letters = [dead.find(pipeline.connection, letter.id) for letter in pipeline.dead()]
    assert {letter.line for letter in letters} == {3}
    payloads = " ".join(letter.payload for letter in letters)
    assert "cutmiddle" in payloads
    assert "newtypemiddle" in payloads


@pytest.mark.parametrize(
    ("sample", "folder", "settings"),
    [
        (
            "claude-code-2.1.76",
            ".claude",
            {
                "{}": "after 30 days",
                '{"cleanupPeriodDays": 7}': "after 7 days",
                '{"cleanupPeriodDays": 36500}': None,
            },
        ),
        (
            "gemini-cli-0.72.0",
            ".gemini",
            {
                "{}": "after 30d",
                '{"general": {"sessionRetention": {"maxAge": "1w"}}} // mine': "after 1w",
                '{"general": {"sessionRetention": {"enabled": false}}}': None,
            },
        ),
    ],
)
def test_an_agent_that_deletes_its_history_is_one_note(pipeline, home, sample, folder, settings):
    install(sample, home)
    for text, told in settings.items():
        (home / folder / "settings.json").write_text(text)
        health = pipeline.sync()
        notes = [n.message for n in health.notices if n.code == "agent_deletes_history"]
        assert health.ok
        assert [told in note for note in notes] == ([True] if told else [])
