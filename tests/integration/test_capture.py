"""What happens to files, and what must not happen to their records."""

import os
import time

import pytest
import time_machine

from recalld.consumers import chain
from recalld.core.compression import zstd
from recalld.core.events import Reason
from recalld.core.text import TRIM_MARK
from recalld.producers import reader
from tests.support.pipeline import dump
from tests.support.transcripts import Transcript

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"


def test_an_appended_turn_is_missing_until_it_is_found(pipeline, home):
    transcript = Transcript(home).say("one")
    pipeline.sync()
    transcript.say("two")
    health = pipeline.health()
    assert (health.ok, health.records.missing, health.sessions.complete) == (False, 1, 0)
    pipeline.published.clear()
    assert pipeline.sync().ok
    assert pipeline.texts() == ["one", "two"]
    assert len(pipeline.published) == 1


def test_a_subagents_words_are_under_the_parent_session(pipeline, home):
    parent = Transcript(home).say("delegate")
    Transcript(home, parent.session, subagent="a1").say("zebra")
    health = pipeline.sync()
    [message] = [item for item in pipeline.export() if item.get("text") == "zebra"]
    assert (message["session_id"], message["subagent"]) == (parent.session, "a1")
    assert (health.sessions.total, health.subagents.total) == (1, 1)


@pytest.mark.parametrize("suffix", ["", ".zst"])
def test_a_moved_or_compressed_file_makes_no_gap_and_no_duplicate(pipeline, home, suffix):
    path = (
        home
        / ".codex/sessions/rollout-2026-01-01T00-00-00-01a2abbb-7f24-78f3-8646-47c5db3f0316.jsonl"
    )
    path.parent.mkdir(parents=True)
    line = b'{"type":"event_msg","payload":{"type":"user_message","message":"%s"}}\n'
    path.write_bytes(line % b"one")
    pipeline.sync()
    data = path.read_bytes() + line % b"two"
    moved = home / ".codex/archived_sessions" / (path.name + suffix)
    moved.parent.mkdir()
    moved.write_bytes(zstd.compress(data) if suffix else data)
    path.unlink()
    health = pipeline.sync()
    assert (health.ok, health.records.total, pipeline.texts()) == (True, 2, ["one", "two"])


def test_truncating_or_rewriting_at_the_same_size_takes_nothing_away(pipeline, home):
    transcript = Transcript(home).say("alpha", "bravo")
    pipeline.sync()
    before = transcript.path.stat()
    transcript.path.write_bytes(transcript.path.read_bytes().replace(b"bravo", b"delta"))
    os.utime(transcript.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    pipeline.sync()
    transcript.path.write_bytes(b"")
    pipeline.sync()
    transcript.say("echo")
    health = pipeline.sync()
    assert sorted(pipeline.texts()) == ["alpha", "bravo", "delta", "echo"]
    assert (health.ok, health.records.total) == (True, 4)


def test_an_edit_that_the_tailer_cannot_see_is_repaired_and_counted(pipeline, home):
    transcript = Transcript(home).say("x" * 9000, "alpha", "y" * 9000)
    pipeline.sync()
    with transcript.path.open("r+b") as file:
        file.write(transcript.path.read_bytes().replace(b"alpha", b"omega") + transcript.line("z"))
    health = pipeline.sync()
    assert {"alpha", "omega", "z"} < set(pipeline.texts())
    assert [n.code for n in health.notices] == ["agent_deletes_history", "repairs", "hooks_silent"]


def test_line_endings_a_bom_and_blank_lines_change_nothing(pipeline, home):
    transcript = Transcript(home, root=".claude-wörk two").say("one", "two")
    pipeline.sync()
    messy = b"\xef\xbb\xbf" + transcript.path.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip()
    transcript.path.write_bytes(messy)
    health = pipeline.sync()
    assert (health.ok, health.records.total, pipeline.texts()) == (True, 2, ["one", "two"])


def test_a_half_written_line_waits_then_dies_then_resolves_itself(pipeline, home):
    transcript = Transcript(home).say("one")
    line = transcript.line("two")
    transcript.write(line[:40])
    health = pipeline.sync()
    assert (health.records.pending, health.records.dead, health.sessions.complete) == (1, 0, 0)

    os.utime(transcript.path, (0, 0))
    assert pipeline.sync().records.dead == 1
    assert [(x.reason, x.line) for x in pipeline.dead()] == [(Reason.TORN_LINE, 2)]

    transcript.write(line[40:])
    health = pipeline.sync()
    assert (health.ok, health.records.total, pipeline.dead()) == (True, 2, [])
    assert pipeline.texts() == ["one", "two"]


def test_a_torn_line_that_was_lost_is_sent_again_after_the_clock_went_back(pipeline, home):
    transcript = Transcript(home).say("one")
    transcript.write(transcript.line("two")[:40])
    with time_machine.travel(time.time() + 3600):
        pipeline.tail()
        pipeline.queue.pop()
        pipeline.consume()
        assert pipeline.health().records.missing == 1

    records = pipeline.sync().records

    assert (records.missing, records.dead) == (0, 1)


def test_long_tool_output_keeps_its_head_and_tail_and_is_counted(pipeline, home):
    Transcript(home).tool_result("first " + "filler " * 800_000 + "last")
    health = pipeline.sync()
    [text] = pipeline.texts("tool_result")
    assert (text[:5], text[-4:], health.trimmed) == ("first", "last", 1)
    assert TRIM_MARK in text
    assert len(text) < 40_000


def test_a_prompt_longer_than_a_queue_message_arrives_whole(pipeline, home):
    text = " ".join(str(hash((n, "word"))) for n in range(120_000))
    Transcript(home).say(text)
    assert pipeline.sync().trimmed == 0
    assert len(pipeline.published) > 1
    assert pipeline.texts() == [text]


def test_a_record_too_long_or_too_deep_is_dead_alone(pipeline, home, monkeypatch):
    monkeypatch.setattr(reader, "MAX_RECORD_BYTES", 5 * 1024**2)
    transcript = Transcript(home).say("one", "x " * 3 * 1024**2)
    transcript.write(b'{"a":' * 201 + b"1" + b"}" * 201 + b"\n").say("two")
    pipeline.sync()
    assert [(x.line, x.reason) for x in pipeline.dead()] == [(2, "too_large"), (3, "too_deep")]
    assert pipeline.texts() == ["one", "two"]


def test_a_secret_reaches_no_table_wherever_it_was_written(pipeline, home):
    transcript = Transcript(home).say(f"use {TOKEN} here")
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": f"echo {TOKEN}"}}
    transcript.say([call], role="assistant")
    # The cut falls in the middle of the token.
    transcript.tool_result("x" * (24 * 1024 - 20) + f" {TOKEN} " + "y" * 10**6, toolUseResult=TOKEN)
    transcript.write(b'{"type":"custom-title","customTitle":"%s"}\n' % TOKEN.encode())
    transcript.write(transcript.line(f"cut {TOKEN} off")[:-8] + b"\n")
    transcript.tool_result("x " * 200_000 + "<private>" + "hidden " * 40_000 + "</private> end")
    health = pipeline.sync()
    assert (health.records.dead, pipeline.texts()[0][-5:]) == (1, " here")
    assert TOKEN[:14] not in dump(pipeline.connection)
    assert "hidden" not in dump(pipeline.connection)


def test_events_in_any_order_and_any_number_of_times_give_the_same_rows(pipeline, home):
    transcript = Transcript(home)
    for text in "abcd":
        transcript.say(text)
        pipeline.tail()
    pipeline.restart()
    pipeline.tail()
    a, b, c, d, whole = pipeline.queue
    for delivery in (d, b, d, whole, a, c):
        pipeline.queue = [delivery]
        pipeline.consume()
    health = pipeline.health()
    assert (health.ok, health.records.total, pipeline.texts()) == (True, 4, list("abcd"))


def test_an_unknown_record_type_with_no_conversation_is_kept_and_counted(pipeline, home):
    Transcript(home).say("one").write(b'{"type":"weather","degrees":21}\n')
    health = pipeline.sync()
    assert (health.ok, health.records.stored, health.unrecognised) == (True, 2, 1)
    assert "weather" in dump(pipeline.connection)


def test_a_message_joined_from_many_short_strings_is_trimmed_too(pipeline, home, monkeypatch):
    monkeypatch.setattr(chain, "TEXT_LIMIT", 1000)
    blocks = [{"type": "text", "text": f"block {number}"} for number in range(500)]
    Transcript(home).say("before").tool_result(blocks)
    assert pipeline.sync().trimmed == 1
    [text] = pipeline.texts("tool_result")
    assert (text[:7], text[-9:], len(text)) == ("block 0", "block 499", 1000 + len(TRIM_MARK))
