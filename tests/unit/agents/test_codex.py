import copy
import json
import os
from datetime import UTC, datetime

import pytest

from recalld.agents.base import BusyError, Kind, Place, UnreadableError
from recalld.agents.codex.reader import AGENT
from recalld.core.compression import zstd
from recalld.core.events import Origin, Reason
from tests.agent_cases import SAMPLES, write_lines
from tests.support.parsing import Capture, capture, sources_of, values_of

ORIGIN = Origin("codex", "s", "s")
LATER_THREAD = "01a2abbc-0000-7000-8000-000000000001"
LATER_TURN = "01a2abbc-0001-7000-8000-000000000002"
OLD_STATE = (
    "86a67468726561648aa26964a173a76c696e65616765a173aa6861735f686561646572c2a8626567616e5f6174c0"
    "a66272616e6368c0a6666f6c646572a0a86f776e5f66726f6d00a97265706c6179696e67c2a47475726ea0a56e61"
    "6d657293920081b06366656638353736626666303334373501b4302e636665663835373662666630333437352e31"
    "920080a57477696e73919193a670726f6d7074c2b033346535356464636137386131633962a563616c6c7380a673"
    "6372697074c0a9726561736f6e696e6793c00000aa73756d6d617269736564c2"
)
"""What parser version 1 saved after the prompt "go"."""


def read(*values):
    return Capture().read(AGENT, ORIGIN, values, resume=True)


def sample(version):
    [source] = sources_of(AGENT, SAMPLES / f"codex-{version}")
    return source, values_of(AGENT, source)


def event(kind, /, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def response(kind, **fields):
    return {"type": "response_item", "payload": {"type": kind, **fields}}


def said(role, text):
    return response("message", role=role, content=[{"type": "input_text", "text": text}])


def turn(prompt, reply):
    return [
        said("user", prompt),
        event("user_message", message=prompt),
        event("agent_message", message=reply),
        said("assistant", reply),
    ]


def command(name, line, output):
    item = {"type": "CommandExecution", "id": name, "command": ["/bin/sh", "-c", line]}
    return event("item_completed", item=item | {"aggregated_output": output, "exit_code": 0})


@pytest.mark.parametrize(
    "version", ["0.27.0", "0.77.0", "0.130.0", "0.177.3-direct-tools", "0.177.3-headless"]
)
def test_each_command_is_one_call_and_one_result_with_its_exit_code(version):
    captured = capture(AGENT, SAMPLES / f"codex-{version}")
    calls, results = captured.of(Kind.TOOL_CALL), captured.of(Kind.TOOL_RESULT)
    assert [m.tool_name for m in calls] == [m.tool_name for m in results]
    assert sum(m.text.endswith(": ls missing_dir") for m in calls) == 1
    assert [m.exit_code for m in results if "missing_dir" in m.text] == [2]
    assert [m.exit_code for m in results if "FAIL" in m.text] == [0]
    assert [m.files for m in calls if m.files] == [("/tmp/dev/shop-api/cart.py",)]
    assert sum("I changed TAX_RATE" in text for text in captured.texts(Kind.REPLY)) == 1
    assert all(m.branch == "main" and m.at for m in captured.messages)


def test_a_subagent_summary_and_memory_result_are_each_there_once():
    captured = capture(AGENT, SAMPLES / "codex-0.177.3-headless")
    prompts = {m.text: m for m in captured.of(Kind.PROMPT)}
    task = prompts["Count the lines of cart.py"]
    assert task.session == prompts["Delegate a review of cart.py."].session
    replies = [m.text for m in captured.of(Kind.REPLY) if m.subagent]
    assert replies == ["cart.py has 5 lines."]
    assert [m.kind for m in captured.messages if "changed to 0.21" in m.text] == [Kind.SUMMARY]
    recalled = [m.tool_name for m in captured.messages if "MARK_mcp_stdio" in m.text]
    assert recalled == ["mcp__memory__recall"]
    assert {m.kind for m in captured.messages if "MARK_cmd" in m.text} == {Kind.SYSTEM}


@pytest.mark.parametrize("version", ["0.77.0", "0.130.0"])
def test_migration_changes_no_message(version):
    source, values = sample(version)
    migrated = sources_of(AGENT, SAMPLES / "codex-0.177.3-migrated")
    [rewrite] = [other for other in migrated if other.origin == source.origin]
    before = Capture().read(AGENT, source.origin, values)
    assert Capture().read(AGENT, source.origin, values_of(AGENT, rewrite)) == before
    assert len(before.of(Kind.THINKING)) == 7


@pytest.mark.parametrize("version", ["0.77.0", "0.130.0"])
@pytest.mark.parametrize("link", ["forked_from_id", "parent_thread_id"])
def test_a_replay_of_the_parent_adds_only_what_is_new(home, version, link):
    source, values = sample(version)
    header = {"type": "session_meta", "payload": {"id": LATER_THREAD, link: source.origin.session}}
    replay = [value | {"timestamp": "2026-12-26T00:00:00Z"} for value in values]
    own = [event("task_started", turn_id=LATER_TURN), *turn("Check the status.", "Clean.")]
    write_lines(home / ".codex/sessions/rollout-child.jsonl", [header, *replay, *own])
    parent = Capture().read(AGENT, source.origin, values)
    both = Capture().read(AGENT, source.origin, values, resume=True)
    capture(AGENT, home, into=both)
    assert both.messages[:-2] == parent.messages
    added = [(m.text, m.copied) for m in both.messages[-2:]]
    assert added == [("Check the status.", False), ("Clean.", False)]


@pytest.mark.parametrize(
    "kept", [("event_msg",), ("response_item",), ("event_msg", "response_item")]
)
def test_either_copy_is_enough_and_the_same_words_twice_are_two_messages(kept):
    values = [value for value in turn("go", "ok") * 2 if value["type"] in kept]
    assert [m.text for m in read(*values).messages] == ["go", "ok", "go", "ok"]


def test_lines_appended_in_another_style_are_read():
    source, values = sample("0.177.3-direct-tools")
    more = [said("user", "go"), said("assistant", "ok"), event("user_message", message="go")]
    assert Capture().read(AGENT, source.origin, values + more).prompts[1:] == ["go", "go"]


def test_a_rewrite_that_drops_a_turn_doubles_nothing():
    first, *rest = (turn(prompt, "Done.") for prompt in ("one", "two", "three"))
    later = [value for values in rest for value in values]
    captured = read(*first, *later).read(AGENT, ORIGIN, later)
    assert captured.prompts == ["one", "two", "three"]


def test_the_replies_of_one_turn_can_be_forgotten_apart():
    replies = read(said("user", "go"), said("assistant", "a"), said("assistant", "b")).of(
        Kind.REPLY
    )
    assert len({reply.key for reply in replies}) == 2


def test_unrelated_threads_share_no_message():
    values = [event("task_started", turn_id="turn-1"), *turn("go", "ok")]
    assert read(*values).read(AGENT, Origin("codex", "t", "t"), values).prompts == ["go", "go"]


def test_a_prompt_with_an_image_is_one_prompt_and_the_image_is_not_kept():
    url = "data:image/png;base64," + "QUJD" * 5000
    content = [
        "<image name=[Image #1]>",
        {"type": "input_image", "image_url": url},
        "</image>",
        "see",
    ]
    values = [
        response("message", role="user", content=content),
        event("user_message", message="see", images=[url]),
    ]
    assert [m.text for m in read(*values).messages] == ["[image]", "see"]
    assert len(str([AGENT.slim(value) for value in values])) < 600


def test_context_sent_in_the_users_name_is_no_prompt():
    aborted = "<turn_aborted>stopped</turn_aborted>"
    captured = read(said("user", aborted), said("user", "# AGENTS.md instructions for /x"))
    assert [(m.kind, m.text) for m in captured.messages] == [(Kind.SYSTEM, aborted)]


@pytest.mark.parametrize(
    ("script", "items", "tools"),
    [
        ("tools.exec_command(a); tools.exec_command(b)", 2, ["exec_command"] * 2),
        ("tools.exec_command(a); tools.update_plan(b)", 1, ["exec", "exec_command"]),
        ("tools.exec_command(a)", 0, ["exec"]),
    ],
)
def test_a_script_stays_unless_items_tell_all_that_it_did(script, items, tools):
    captured = read(
        response("custom_tool_call", name="exec", call_id="c", input=script),
        *(command(f"exec-{n}", "ls", "a.py") for n in range(items)),
        response("custom_tool_call_output", call_id="c", output="Script completed"),
    )
    assert [m.tool_name for m in captured.of(Kind.TOOL_CALL)] == tools
    assert sorted(m.tool_name for m in captured.of(Kind.TOOL_RESULT)) == tools


def test_json_inside_a_string_is_opened_for_redaction_and_cutting():
    wrapped = json.dumps({"output": "a\nb", "metadata": {"exit_code": 3}})
    slimmed = AGENT.slim(response("function_call_output", call_id="c", output=wrapped))
    assert [container[key] for container, key in AGENT.bulky(slimmed)] == ["a\nb"]


def test_nothing_unknown_vanishes():
    captured = read(
        {"type": "new_counter", "payload": {"count": 3}},
        event("new_counter", count=3),
        response("message", role="assistant", content=[{"type": "poem", "verse": "roses"}]),
        event("user_message_v9", message="hello"),
        event("item_completed", item={"type": "Voice", "content": [{"text": "hello"}]}),
        {"type": "turn_v9", "payload": {"text": "hello"}},
    )
    assert (captured.unrecognised, captured.dead) == (3, [Reason.UNKNOWN_TYPE] * 3)
    assert "roses" in captured.messages[0].text


def test_archiving_and_compressing_keep_the_origin(home):
    source, _ = sample("0.130.0")
    path = write_lines(home / "archived_sessions" / f"{source.path.name}.zst", [])
    assert AGENT.sources(home, path) == []
    path.write_bytes(zstd.compress(source.path.read_bytes()))
    assert [found.origin for found in AGENT.sources(home, path)] == [source.origin]
    path.write_bytes(b"not zstd at all")
    with pytest.raises(UnreadableError, match="decompress"):
        AGENT.sources(home, path)


def test_a_file_with_no_header_is_named_after_its_path(home):
    path = write_lines(home / "sessions/rollout-2026-01-05T10-00-00-abc.jsonl", turn("go", "ok"))
    assert [source.origin.session for source in AGENT.sources(home, path)] == ["abc"]


@pytest.mark.parametrize("version", ["0.27.0", "0.130.0"])
def test_the_first_place_has_the_remote(version):
    source, values = sample(version)
    place = next(filter(None, (AGENT.place(source, value) for value in values)))
    assert place == Place("/tmp/dev/shop-api", "https://git.example.com/acme/shop-api.git", "main")


def test_the_last_title_wins_and_history_names_the_thread():
    home = SAMPLES / "codex-0.177.3-interactive"
    [mention] = AGENT.mentions(home / ".codex")
    assert capture(AGENT, home).titles == {mention.session: "tax-work"}


def test_a_torn_header_is_waited_for_but_not_for_ever(home):
    path = write_lines(home / "sessions/rollout-abc.jsonl", [])
    path.write_text('{"type":"session_meta","payload":{"id":"a')
    assert AGENT.sources(home, path) == []
    os.utime(path, (1e9, 1e9))
    assert [source.origin.session for source in AGENT.sources(home, path)] == ["abc"]


def test_what_the_editor_puts_before_a_request_is_no_part_of_the_prompt():
    editor = "# Context from my IDE setup:\n\n## Active file: cart.py"
    captured = read(*turn(f"{editor}\n\n## My request for Codex:\nFix the tax.\n", "Done."))
    assert (captured.prompts, captured.texts(Kind.SYSTEM)) == (["Fix the tax."], [editor])


def test_a_compressed_rollout_that_breaks_off_before_its_header_is_corrupt(tmp_path):
    path = tmp_path / "rollout-x.jsonl.zst"
    path.write_bytes(zstd.compress(json.dumps(event("token_count")).encode())[:-9])
    with pytest.raises(UnreadableError) as raised:
        AGENT.sources(tmp_path, path)
    assert raised.value.reason is Reason.CORRUPT_STORE


def result_of(tool, output, *between):
    call = response("function_call", name=tool, call_id="c", arguments="{}")
    captured = read(call, *between, response("function_call_output", call_id="c", output=output))
    assert [message.call for message in captured.messages] == ["c", "c"]
    return captured.messages[1]


EXITED = "Chunk ID: a1\nWall time: 0.1 seconds\nProcess exited with code {}\nOutput:\n"
RUNNING = "Chunk ID: a1\nWall time: 0.1 seconds\nProcess running with session ID 7\nOutput:\n"
PRINTED = json.dumps({"chunk_id": "a1", "exit_code": 2, "output": "no"})


@pytest.mark.parametrize(
    ("tool", "output", "code", "failed"),
    [
        ("exec_command", f"Command: /bin/sh -lc make\n{EXITED.format(1)}no", 1, True),
        ("exec_command", f"Command: cat <<E\nExit code: 9\nE\n{EXITED.format(0)}", 0, False),
        ("write_stdin", EXITED.format(130), 130, True),
        ("shell_command", "Exit code: 3221225477\nOutput:\n", 3221225477, True),
        ("exec", ["Script completed\nWall time 1 seconds\nOutput:\n", PRINTED], 2, True),
        ("exec", "Script failed\nWall time 1 seconds\nOutput:\nTypeError", None, True),
        ("apply_patch", "apply_patch verification failed: no such line", None, True),
        ("write_stdin", "write_stdin failed: Unknown process id 7", None, True),
        ("shell_command", "Wall time: 2.0 seconds\naborted by user", None, True),
        ("mcp__db__query", "tool call error: timed out", None, True),
        ("shell", {"content": "no", "success": False}, None, True),
        ("exec_command", EXITED.format(0) + EXITED.format(1), 0, False),
        ("exec_command", f"{EXITED.format(0)}patch rejected: no", 0, False),
        ("exec_command", f"Command: tail log\n{RUNNING}{EXITED.format(1)}", None, False),
        ("exec_command", f"{RUNNING}Script failed", None, False),
        ("mcp__ci__log", EXITED.format(1), None, False),
        ("mcp__ci__log", "Wall time: 0.1 seconds\nOutput:\nexecution error: in job 4", None, False),
    ],
)  # fmt: skip
def test_a_result_has_failed_if_codex_says_so_and_not_if_it_quotes_that(tool, output, code, failed):
    result = result_of(tool, output)
    assert (result.exit_code, result.failed) == (code, failed)


@pytest.mark.parametrize(
    "ending",
    [
        event("item_completed", item={"type": "McpToolCall", "id": "c", "status": "failed"}),
        event("mcp_tool_call_end", call_id="c", result={"Ok": {"isError": True}}),
        event("mcp_tool_call_end", call_id="c", result={"Err": "gone"}),
        event("patch_apply_end", call_id="c", success=False),
    ],
)
def test_a_failure_that_only_the_item_tells_reaches_the_result(ending):
    assert result_of("mcp__db__query", "no table", ending).failed
    assert read(ending).of(Kind.TOOL_RESULT)[0].failed


def test_a_windows_path_in_a_call_is_not_put_below_the_folder():
    patch = "*** Begin Patch\n*** Add File: C:\\shop\\a.py\n*** Add File: b.py\n"
    [call] = read(
        {"type": "turn_context", "payload": {"cwd": "C:\\shop"}},
        response("custom_tool_call", name="apply_patch", call_id="c", input=patch),
    ).messages
    assert call.files == ("C:\\shop\\a.py", "C:\\shop\\b.py")


def usage_of(origin, values):
    found, state = [], None
    for value in copy.deepcopy(values):
        parser = AGENT.parser(origin, state)
        found += parser.feed(AGENT.slim(value)).usage
        state = parser.save()
    return found


def token_count(total, **last):
    info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": last}
    return event("token_count", info=info)


def test_requests_count_once_each_though_a_resume_starts_the_total_again():
    source, values = sample("0.77.0")
    answered = [value for value in values if value["payload"].get("type") == "reasoning"]
    assert len({request.key for request in usage_of(source.origin, values)}) == len(answered) == 7


@pytest.mark.parametrize("version", ["0.130.0", "0.177.3-direct-tools"])
def test_the_requests_add_up_to_the_threads_own_total(version):
    source, values = sample(version)
    counts = [v["payload"] for v in values if v["payload"].get("type") == "token_count"]
    total = counts[-1]["info"]["total_token_usage"]
    requests = usage_of(source.origin, values)
    assert len({request.key for request in requests}) == len(requests)
    assert sum(r.input for r in requests) == total["input_tokens"] - total["cached_input_tokens"]
    assert sum(r.cache_read for r in requests) == total["cached_input_tokens"]
    assert sum(r.output for r in requests) == total["output_tokens"]
    assert all(request.model.startswith("gpt") and request.at for request in requests)


@pytest.mark.parametrize("version", ["0.77.0", "0.130.0"])
def test_a_fork_repeats_its_parents_requests_under_their_keys(version):
    source, values = sample(version)
    header = {"id": LATER_THREAD, "forked_from_id": source.origin.session}
    fork = Origin("codex", LATER_THREAD, LATER_THREAD)
    replayed = usage_of(fork, [{"type": "session_meta", "payload": header}, *values])
    assert [r.key for r in replayed] == [r.key for r in usage_of(source.origin, values)]
    assert {request.copied for request in replayed} == {True}


def test_an_inherited_total_and_an_estimate_are_no_requests():
    values = [
        {"type": "session_meta", "payload": {"id": "s", "history_base": {"thread_id": "p"}}},
        token_count(50, input_tokens=50),
        *turn("go", "ok"),
        token_count(120, input_tokens=70, cached_input_tokens=40, cache_write_input_tokens=10),
        token_count(0, total_tokens=9000),
    ]
    [request] = usage_of(ORIGIN, values)
    assert (request.input, request.cache_read, request.cache_write) == (20, 40, 10)


def test_a_state_from_before_usage_was_read_goes_on_with_the_same_keys():
    parser = AGENT.parser(ORIGIN, bytes.fromhex(OLD_STATE))
    assert parser.feed(event("user_message", message="go")).messages == ()
    [reply] = parser.feed(said("assistant", "ok")).messages
    assert reply.key == read(*turn("go", "ok")).messages[1].key


def test_a_thread_that_is_being_imported_waits_until_codex_has_listed_it(home):
    header = {"id": "abc", "timestamp": datetime.now(UTC).isoformat()}
    values = [
        {"type": "session_meta", "payload": header},
        event("task_started", turn_id="external-import-turn-1"),
    ]
    path = write_lines(home / "sessions/rollout-abc.jsonl", values)
    with pytest.raises(BusyError):
        AGENT.sources(home, path)
    ledger = {"records": [{"imported_thread_id": "abc", "source_path": "/gone.jsonl"}]}
    (home / "external_agent_session_imports.json").write_text(json.dumps(ledger))
    assert len(AGENT.sources(home, path)) == 1
