import json
import os

import pytest

from recalld.agents.base import BusyError, Kind, TokenUsage, UnreadableError
from recalld.agents.gemini_cli.reader import AGENT
from recalld.core.events import Origin, Reason
from tests.agent_cases import gemini_cli as cases
from tests.agent_cases import write_lines
from tests.support.parsing import capture, sources_of, values_of


def session(home, *records, name="one"):
    path = home / f".gemini/tmp/shop/chats/session-{name}.jsonl"
    write_lines(path, [{"sessionId": name, "kind": "main"}, *records])
    return capture(AGENT, home, resume=True)


def folders(home):
    return {AGENT.place(s, values_of(AGENT, s)[0]).folder for s in sources_of(AGENT, home)}


def test_the_real_client_gives_each_call_once_and_its_subagent_under_the_parent(home):
    cases.CASES[0].build(home)
    captured = capture(AGENT, home)
    assert {m.session for m in captured.messages} == {"18f25eda-85ef-4b1c-8cab-2604d7edcd0a"}
    assert [m.text for m in captured.of(Kind.PROMPT) if m.subagent] == [
        "Count the lines of cart.py"
    ]
    assert len(captured.of(Kind.TOOL_CALL)) == len(captured.of(Kind.TOOL_RESULT)) == 9
    assert [m.exit_code for m in captured.messages if m.exit_code] == [2]
    assert {m.kind for m in captured.messages if "MARK_cmd" in m.text} == {Kind.SYSTEM}
    assert folders(home) == {"/tmp/dev/shop-api"}


def test_the_last_version_of_a_message_wins_and_control_lines_take_nothing_away(home):
    captured = session(
        home,
        {"id": "a", "type": "user", "content": "Why?"},
        {"id": "b", "type": "gemini", "content": "Be"},
        {"id": "n", "type": "info", "content": "Later"},
        {"id": "b", "type": "gemini", "content": "Because"},
        {"$patch": {"updates": [{"id": "b", "content": [{"text": "Because so."}]}]}},
        {"$patch": {"removeIds": ["a"]}},
        {"$rewindTo": "a"},
        {
            "$set": {
                "summary": "Reasons",
                "messages": [{"id": "c", "type": "user", "content": "Ok"}],
            }
        },
    )
    in_order = sorted(captured.messages, key=lambda message: message.position)
    assert [message.text for message in in_order] == ["Why?", "Because so.", "Later", "Ok"]
    assert captured.titles == {"one": "Reasons"}


def test_short_ids_do_not_collide_between_sessions(home):
    for name in ("one", "two"):
        captured = session(home, {"id": "1", "type": "user", "content": name}, name=name)
    assert captured.prompts == ["one", "two"]


def test_attached_files_and_expanded_commands_are_no_part_of_a_prompt(home):
    parts = ["Read @a.py", "\n--- Content from referenced files ---", "x = 1"]
    captured = session(
        home,
        {"id": "a", "type": "user", "content": [{"text": part} for part in parts]},
        {"id": "b", "type": "user", "content": "Review it with care", "displayContent": "/review"},
    )
    assert captured.prompts == ["Read @a.py", "/review"]
    attached, expanded = captured.texts(Kind.SYSTEM)
    assert attached.endswith("x = 1") and expanded == "Review it with care"


def test_an_unknown_type_is_counted_or_dead(home):
    captured = session(home, {"type": "voice", "content": "Hello"}, {"$ping": 1})
    assert (captured.dead, captured.unrecognised) == ([Reason.UNKNOWN_TYPE], 1)


def test_an_old_sessions_folder_is_the_mentioned_path_that_has_its_digest(home):
    cases.old_json(home)
    assert folders(home) == {"/code/shop"}


def test_an_old_session_and_its_migration_give_each_message_once(home):
    path = cases.old_json(home)
    alone = capture(AGENT, home).held.keys()
    old = json.loads(path.read_text())
    write_lines(path.with_suffix(".jsonl"), [{"sessionId": old["sessionId"]}, *old["messages"]])
    assert len(sources_of(AGENT, home)) == 2
    assert capture(AGENT, home).held.keys() == alone


def test_a_half_written_old_session_is_busy_at_first_and_unreadable_later(home):
    path = cases.old_json(home)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(BusyError):
        capture(AGENT, home)
    os.utime(path, (0, 0))
    with pytest.raises(UnreadableError, match="not one whole JSON object"):
        capture(AGENT, home)


def test_an_old_session_reads_the_same_from_windows(home):
    path = cases.old_json(home)
    clean = capture(AGENT, home).messages
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert capture(AGENT, home).messages == clean


def test_the_variable_names_a_home(home):
    cases.old_json(home / "work")
    roots = AGENT.roots(home, {"GEMINI_CLI_HOME": f"{home}/work"})
    assert capture(AGENT, home, roots).prompts == cases.PROMPTS


def user(name, text, **fields):
    return {"id": name, "type": "user", "content": [{"text": text}], **fields}


def used(tool, output, **fields):
    result = [{"functionResponse": {"response": {"output": output}}}]
    call = {"id": "c", "name": tool, "result": result, **fields}
    return {"id": "g", "type": "gemini", "toolCalls": [call]}


@pytest.mark.parametrize(
    "text",
    [
        "Here is the user's editor context as a JSON object. This is for your information only.",
        "Here is a summary of changes in the user's editor context, in JSON format.",
        "I ran the following shell command:\n```sh\nls\n```",
        "User has manually exited Plan Mode. Switching to Default mode.",
        "- **Workspace Directories:**\n  - /code",
        "System: Potential loop detected. Details: the same call",
    ],
)
def test_what_the_client_says_in_the_users_name_is_no_prompt(home, text):
    assert [(m.kind, m.text) for m in session(home, user("a", text)).messages] == [
        (Kind.SYSTEM, text)
    ]


@pytest.mark.parametrize("nudge", ["Please continue.", "The hook wants tests first"])
def test_a_nudge_to_go_on_does_not_repeat_the_prompt_that_it_shows(home, nudge):
    again = user("b", nudge, displayContent=[{"text": "Fix it"}])
    captured = session(home, user("a", "Fix it"), again, user("c", "Please continue."))
    assert captured.prompts == ["Fix it", "Please continue."]
    assert captured.texts(Kind.SYSTEM) == [nudge]


def test_a_hint_typed_while_tools_run_is_a_prompt(home):
    hint = "User steering update:\n<user_input>\nSkip docs\n</user_input>\nInternal instruction: x"
    record = user("a", hint)
    record["content"].append({"functionResponse": {"id": "c"}})
    captured = session(home, record, record, user("b", hint))
    assert captured.prompts == ["Skip docs", "Skip docs"]


@pytest.mark.parametrize(
    ("tool", "output"),
    [
        ("exit_plan_mode", "Plan rejected. User feedback: Use uv\n\nThe plan is stored at: a.md"),
        ("ask_user", json.dumps({"answers": {"0": "pip", "1": "Use uv", "2": "Yes"}})),
    ],
)
def test_what_is_typed_into_a_dialog_is_a_prompt_that_is_forgotten_with_its_result(
    home, tool, output
):
    captured = session(
        home, used(tool, output, args={"questions": [{"options": [{"label": "pip"}]}]})
    )
    [prompt], [result] = captured.of(Kind.PROMPT), captured.of(Kind.TOOL_RESULT)
    assert (prompt.text, prompt.key, result.text) == ("Use uv", result.key, output)


def test_the_turns_that_a_compression_keeps_are_not_there_twice(home):
    def turn(name, **fields):
        return [user(name, "Go"), {"id": f"{name}2", "type": "gemini", "content": "Done", **fields}]

    thanks = {"id": "t", "type": "gemini", "content": "Got it. Thanks for the additional context!"}
    compression = [user("s", "<state_snapshot>x</state_snapshot>"), thanks, *turn("copy")]
    patch = {"$patch": {"removeIds": ["a", "a2"]}}
    captured = session(home, *turn("a", model="m"), *compression, patch, user("z", "Next"))
    assert (captured.prompts, captured.texts(Kind.REPLY)) == (["Go", "Next"], ["Done"])
    assert session(home, *compression).prompts == ["Go"]


@pytest.mark.parametrize(
    ("output", "status", "code", "failed"),
    [
        ("Output: no\nExit Code: 2\nProcess Group PGID: 9", "success", 2, True),
        ("Output: log\nExit Code: 2\nmore\nProcess Group PGID: 9", "success", None, False),
        ("Command rejected", "error", None, True),
    ],
)
def test_a_result_names_its_call_and_has_failed_only_if_the_client_says_so(
    home, output, status, code, failed
):
    call, result = session(home, used("run_shell_command", output, status=status)).messages
    assert (call.call, result.call, result.exit_code, result.failed) == ("c", "c", code, failed)


def test_a_request_has_one_key_however_often_its_message_is_written():
    tokens = {"input": 100, "cached": 60, "tool": 3, "output": 7, "thoughts": 5}
    record = {"id": "g", "type": "gemini", "tokens": tokens, "model": "pro"}
    parser = AGENT.parser(Origin("gemini-cli", "s", "s"), b'{"records":0,"recent":{}}')
    for value in (record, {"$set": {"messages": [record]}}):
        assert parser.feed(AGENT.slim(value)).usage == (TokenUsage("s:g", "pro", 43, 12, 60),)


def test_sessions_from_the_sandbox_are_read(home):
    cases.old_json(home / ".cache")
    assert capture(AGENT, home).prompts == cases.PROMPTS
