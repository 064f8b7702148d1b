from datetime import UTC, datetime

import pytest

from recalld.agents.base import Kind
from recalld.agents.generic import AGENT
from recalld.core.events import Origin, Reason
from tests.agent_cases import generic as cases
from tests.support.parsing import Capture

ROLES = ("user", "assistant")


def read(*lines):
    return Capture().read(AGENT, Origin("generic", "run", "run"), lines, resume=True)


def test_every_optional_field_is_read_and_a_repeated_id_replaces_its_message():
    captured = read(*cases.FULL)
    asked, call, result, delegated, answer = captured.messages
    assert captured.titles == {"run": "Flaky checkout test"}
    assert (asked.at, answer.branch) == (datetime(2026, 6, 1, 9, 30, tzinfo=UTC), "main")
    assert (call.files, result.tool_name, result.exit_code) == (("test_cart.py",), "shell", 1)
    assert (delegated.subagent, answer.text) == ("reader", "It depends on the clock.")


@pytest.mark.parametrize(
    "line",
    [
        {"kind": "prompt", "text": "Hi"},
        {"role": "Human", "content": "Hi", "time": "yesterday", "files": 3, "id": None},
        {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
    ],
)
def test_common_spellings_read_the_same_and_a_repeated_line_counts_twice(line):
    assert read(line, line).texts(Kind.PROMPT) == ["Hi", "Hi"]


def test_a_rewrite_that_drops_a_turn_doubles_nothing_and_no_key_is_used_twice():
    turns = [(f"Task {n % 300}", "Done.") for n in range(700)]
    lines = [{"role": r, "text": t} for turn in turns for r, t in zip(ROLES, turn, strict=True)]
    assert len({message.key for message in read(*lines).messages}) == len(lines)
    rewritten = read(*lines[:8]).read(AGENT, Origin("generic", "run", "run"), lines[2:8])
    assert len(rewritten.messages) == 8


def test_a_line_that_cannot_be_read_is_dead_or_counted():
    captured = read({"role": "oracle", "text": "Hi"}, {"role": "user", "txt": "Hi"}, {"cost": 1})
    assert captured.dead == [Reason.UNKNOWN_TYPE, Reason.UNEXPECTED_SHAPE]
    assert captured.unrecognised == 1


def test_files_of_one_name_are_apart_and_other_files_are_not_claimed(home):
    def origin(root, name):
        return AGENT.sources(home / root, home / root / name)[0].origin

    assert origin("a", "monday/run.jsonl").session == "monday/run"
    assert origin("a", "run.jsonl").name != origin("b", "run.jsonl").name
    assert AGENT.sources(home, home / "run.log") is None


def test_a_result_names_its_call_and_may_have_failed():
    call, result = read(
        {"kind": "tool_call", "text": "edit a", "call": 7},
        {"role": "tool", "text": "no such file", "call": 7, "failed": True},
    ).messages
    assert (call.call, call.failed, result.call, result.failed) == ("7", False, "7", True)


def test_lines_that_name_one_request_count_its_tokens_once():
    used = {"model": "m", "usage": {"input": 5, "output": 2, "cache_write": 1}}
    reply = {"role": "assistant", "text": "Hi", "request": "r"}
    parser = AGENT.parser(Origin("generic", "run", "run"), None)
    found = [parser.feed(line).usage[0] for line in (used | reply, used | reply, used, used)]
    assert len({usage.key for usage in found}) == 3
    assert {(u.model, u.input, u.output, u.cache_write) for u in found} == {("m", 5, 2, 1)}
