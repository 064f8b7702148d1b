import os

import pytest

from recalld.agents.actions import Checklist, Command, Edit
from recalld.agents.base import BusyError, Kind
from recalld.agents.copilot_vscode.reader import AGENT
from recalld.agents.hooks import wirings
from recalld.agents.values import call_text
from recalld.core.events import Reason
from tests.agent_cases import write_lines
from tests.agent_cases.copilot_vscode import (
    CART,
    EDIT,
    PATCHES,
    PROMPTS,
    REQUESTS,
    chats,
    log,
    request,
    whole,
)
from tests.support.parsing import capture, sources_of


def read(home, patches, name="tax", into=None):
    write_lines(chats(home) / f"{name}.jsonl", patches)
    return capture(AGENT, home, into=into)


def starting_with(*requests):
    return [{"kind": 0, "v": {"requests": list(requests)}}]


@pytest.mark.parametrize("build", [whole, log])
def test_either_form_gives_the_edit_the_failed_command_the_title_and_the_folder(home, build):
    build(home)
    found = capture(AGENT, home)

    calls = found.of(Kind.TOOL_CALL)
    done = [action for c in calls for action in AGENT.actions(c.tool_name, c.text, c.files)]
    assert done == [Edit(CART, "0.19", "0.21"), Command("ls missing_dir")]
    results = [(result.text, result.exit_code) for result in found.of(Kind.TOOL_RESULT)]
    assert results == [(f"Edited:\n{CART}", None), ("No such file", 2)]
    assert found.texts(Kind.THINKING) == ["It is in cart.py."]
    assert found.titles == {"tax": "Tax rate"}
    assert AGENT.place(sources_of(AGENT, home)[0], {}).folder == "/code/my shop"


def test_a_response_that_was_captured_as_it_grew_ends_as_if_it_was_read_once(home):
    found = read(home, PATCHES[:4])
    assert found.texts(Kind.REPLY) == [f"I will edit `{CART}`", "It is 21% now."]

    assert read(home, PATCHES, into=found).held == read(home, PATCHES).held


def test_a_rewound_request_is_kept(home):
    again = {"kind": 2, "k": ["requests"], "v": [request(5, "In other words")], "i": 3}

    assert sorted(read(home, [*PATCHES, again]).prompts) == sorted([*PROMPTS, "In other words"])


def test_a_fork_with_new_ids_and_times_repeats_nothing(home):
    read(home, starting_with(REQUESTS[0]))
    copy = REQUESTS[0] | {"requestId": "7b0e7c11-6a0e-4a53-9d0b-3f6d1f0e7c11", "timestamp": 2e12}

    found = read(home, starting_with(copy, request(9, "Go on")), "a-fork")

    prompts = {(prompt.text, prompt.session) for prompt in found.of(Kind.PROMPT)}
    assert prompts == {(PROMPTS[0], "tax"), ("Go on", "a-fork")}
    assert len(found.of(Kind.TOOL_CALL)) == 2


def test_a_subagent_has_its_task_its_calls_and_its_answer(home):
    tool = {"kind": "toolInvocationSerialized", "toolId": "runSubagent", "toolCallId": "s"}
    task = {"kind": "subagent", "prompt": "Count them", "result": "Three."}
    inner = {"toolId": "read", "invocationMessage": "Reading", "subAgentInvocationId": "s"}
    response = [tool | {"toolSpecificData": task}, tool | inner]

    found = read(home, starting_with(request(1, "Delegate", response=response)))

    texts = {message.text for message in found.messages if message.subagent == "s"}
    assert texts == {"Count them", "Three.", "read: Reading", "(no output)"}


def test_a_patch_that_fits_nowhere_is_a_dead_letter_and_the_others_are_applied(home):
    lost = {"kind": 2, "k": ["requests", 7, "response"], "v": [{"value": "A reply"}]}

    found = read(home, [*PATCHES[:3], lost, *PATCHES[3:]])

    assert (found.dead, found.prompts) == ([Reason.UNKNOWN_TYPE], PROMPTS)


def test_half_a_line_waits_for_its_writer_and_is_then_passed_on_as_damaged(home):
    path = write_lines(chats(home) / "tax.jsonl", PATCHES)
    path.write_text(path.read_text() + '{"kind": 2, "k": ["req')
    [source] = sources_of(AGENT, home)
    with pytest.raises(BusyError):
        list(AGENT.rows(source))

    os.utime(path, (0, 0))

    assert next(AGENT.rows(source)).value == b'{"kind": 2, "k": ["req'


def test_the_editor_and_the_cli_each_answer_only_their_own_hooks():
    cli = {"hook_event_name": "UserPromptSubmit", "prompt": "Hello"}
    editor = cli | {"transcript_path": "/storage/GitHub.copilot-chat/transcripts/tax.jsonl"}

    answered = [
        [bool(wirings()[tool].read(payload)) for payload in (cli, editor)]
        for tool in ("copilot-cli", "copilot-vscode")
    ]

    assert answered == [[True, False], [False, True]]


@pytest.mark.parametrize(
    ("tool", "given", "wanted"),
    [
        ("multi_replace_string_in_file", {"replacements": [EDIT]}, Edit(CART, "0.19", "0.21")),
        ("create_file", {"content": "a", "filePath": CART}, Edit(CART, new="a", whole=True)),
        ("insert_edit_into_file", {"filePath": CART, "code": "a"}, Edit(CART, new="a")),
        ("manage_todo_list", {"todoList": [{"title": "Test"}]}, Checklist(("Test",))),
    ],
)
def test_its_other_tools_are_read_as_actions(tool, given, wanted):
    assert AGENT.actions(tool, call_text(tool, given), ()) == [wanted]
