"""Tool calls with their results, and the tokens that agents report."""

import json

from recalld.consumers import projections, projector
from recalld.service import overview
from recalld.service.overview import Tokens
from tests.support.transcripts import Transcript


def call(name):
    return [{"type": "tool_use", "id": name, "name": "Bash", "input": {"command": name}}]


def result(name, **fields):
    return [{"type": "tool_result", "tool_use_id": name, "content": f"of {name}", **fields}]


def reply(transcript, request, text, output, model="large", **fields):
    usage = {
        "input_tokens": 10,
        "output_tokens": output,
        "cache_read_input_tokens": 200,
        "cache_creation_input_tokens": 30,
    }
    message = {"role": "assistant", "id": request, "model": model, "usage": usage}
    message["content"] = [{"type": "text", "text": text}]
    return transcript.line(text, "assistant", message=message, requestId=request, **fields)


def test_each_result_of_parallel_calls_stands_under_its_own(pipeline, home):
    transcript = Transcript(home).say("check both").say(call("a"), call("b"), role="assistant")
    transcript.say(result("b", is_error=True), result("a"))
    pipeline.sync()
    shown = [(m["kind"], m["call"], m["failed"]) for m in pipeline.export() if m.get("call")]
    assert shown == [
        ("tool_call", "a", False),
        ("tool_result", "a", False),
        ("tool_call", "b", False),
        ("tool_result", "b", True),
    ]


def test_a_request_counts_once_across_lines_forks_and_rebuilds(pipeline, connection, home):
    first = Transcript(home).say("start")
    begun, ended = reply(first, "one", "begun", 1), reply(first, "one", "ended", 5)
    first.write(begun)
    pipeline.sync()
    first.write(ended)
    fork = Transcript(home).write(begun + ended).say("go on")
    fork.write(reply(fork, "two", "more", 7, "small", timestamp="2026-01-14T12:00:00Z"))
    pipeline.sync()

    stats = overview.stats(connection, None)
    assert stats.tokens == stats.tools[0].tokens == stats.projects[0].tokens
    assert stats.tokens == Tokens(input=20, output=12, cache_read=400, cache_write=60)
    assert [(model.name, model.tokens.output) for model in stats.models] == [
        ("large", 5),
        ("small", 7),
    ]
    assert [str(week.week) for week in stats.weeks] == ["2025-12-29", "2026-01-12"]

    projections.reset_everything(connection)
    assert overview.stats(connection, None).tokens == Tokens()
    projector.drain(connection)
    assert overview.stats(connection, None) == stats


def test_a_subagents_request_counts_once_with_or_without_its_own_file(pipeline, connection, home):
    parent = Transcript(home).say("start")
    own = Transcript(home, parent.session, subagent="a1")
    line = reply(own, "one", "found", 5, isSidechain=True)
    progress = {"type": "progress", "data": {"type": "agent_progress", "message": json.loads(line)}}
    parent.write(json.dumps(progress).encode() + b"\n")
    expected = Tokens(input=10, output=5, cache_read=200, cache_write=30)
    pipeline.sync()
    assert overview.stats(connection, None).tokens == expected
    own.write(line)
    pipeline.sync()
    assert overview.stats(connection, None).tokens == expected
