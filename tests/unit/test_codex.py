import json
import os

import pytest

from recalld.agents.base import Kind, Place, UnreadableError
from recalld.agents.codex import AGENT
from recalld.core.compression import zstd
from recalld.core.events import Origin, Reason
from tests.agent_cases import SAMPLES, write_lines
from tests.support.parsing import Capture, capture, sources_of, values_of

ORIGIN = Origin("codex", "s", "s")
LATER_THREAD = "01a2abbc-0000-7000-8000-000000000001"
LATER_TURN = "01a2abbc-0001-7000-8000-000000000002"


def read(*values):
    return Capture().read(AGENT, ORIGIN, values, resume=True)


def sample(version):
    [source] = sources_of(AGENT, SAMPLES / f"codex-{version}")
    return source, values_of(AGENT, source)


def event(kind, **fields):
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
