import json
import os

import pytest

from recalld.agents.actions import Checklist, Command, Edit
from recalld.agents.base import BusyError, Kind, UnreadableError
from recalld.agents.cline.reader import AGENT
from recalld.agents.hooks import settings_files, wirings
from recalld.agents.hooks.contract import Hookup
from tests.agent_cases import SAMPLES
from tests.agent_cases.cline import PROMPTS, TASK, save, session, task
from tests.support.parsing import actions_in, capture, sources_of, usage_in, values_of

RECORDED = SAMPLES / "cline-3.0.76"


def said(number, text, role="user", **fields):
    return {"id": f"m{number}", "ts": 1_780_000_000_000 + number, "role": role} | (
        {"content": [{"type": "text", "text": text}]} | fields
    )


def test_the_recording_gives_its_edits_its_failed_command_its_subagent_and_its_tokens():
    found = capture(AGENT, RECORDED)

    assert actions_in(AGENT, found) == [
        Edit("/tmp/dev/shop-api/cart.py", "0.19", "0.21"),
        Edit("/tmp/dev/shop-api/NOTES.md", new="Tax is 21%.\n", whole=True),
        Command("ls missing_dir\nwc -l cart.py"),
    ]
    assert [result.exit_code for result in found.messages if result.failed] == [2]
    assert [m.text for m in found.of(Kind.REPLY) if m.subagent] == ["It has 5 lines."]
    assert usage_in(AGENT, RECORDED) == [(100, 10, 30)] * 7


def test_only_what_was_typed_is_a_prompt(home):
    notice = "<mode_notice>The user switched modes.</mode_notice>\n"
    texts = [
        f'<user_input mode="act">{notice}Look</user_input>',
        '<user_input mode="act">[TASK RESUMPTION] Go on.</user_input>',
        '<user_command slash="team">Form a team.</user_command> for the cart',
        "Detected 3 consecutive identical calls to `editor`",
    ]
    session(home, "a", [said(number, text) for number, text in enumerate(texts)])

    assert capture(AGENT, home).prompts == ["Look", "for the cart"]


def test_an_answer_is_a_prompt_unless_it_was_offered(home):
    question = {"type": "tool_use", "name": "ask_question", "input": {"options": ["Cents"]}}
    answers = [
        {"type": "tool_result", "name": "ask_question", "content": answer}
        for answer in ("Cents", "Use decimals")
    ]
    asked = said(1, "", "assistant", content=[question, question])
    session(home, "a", [asked, said(2, "", content=answers)])

    assert capture(AGENT, home).prompts == ["Use decimals"]


def test_disconnecting_leaves_the_empty_list_of_servers_that_the_extension_needs(home):
    theirs = save(home / ".cline/data/settings/cline_mcp_settings.json", {"mcpServers": {}})

    for hookup in (Hookup(["/bin/sh"], ["/python"], {}), None):
        settings_files.apply(settings_files.plan(wirings()["cline"].edits(home, {}, hookup)))

    assert json.loads(theirs.read_text()) == {"mcpServers": {}}


def test_a_prompt_whose_id_changes_at_each_save_is_kept_once(home):
    found = None
    for fields in ({"id": "x", "ts": None}, {"id": "y", "ts": None}, {}):
        session(home, "a", [said(1, "Look") | fields, said(2, "Done.", "assistant")])
        found = capture(AGENT, home, into=found)

    assert found.prompts == ["Look"]


def test_a_compaction_gives_its_summary_and_repeats_nothing(home):
    path = session(home, "a", [said(1, "Look")])
    summary = said(2, "It was looked at.", metadata={"kind": "compaction_summary"})
    save(path.with_name("a.compaction.json"), {"messages": [summary, said(3, "Look")]})

    found = capture(AGENT, home)

    assert (found.prompts, found.texts(Kind.SUMMARY)) == (["Look"], ["It was looked at."])


def test_a_task_gives_its_edit_its_failed_command_its_folder_and_its_tokens(home):
    task(home)

    found = capture(AGENT, home)

    edit = Edit("cart.py", "RATE = 0.19\n", "RATE = 0.21\n")
    assert actions_in(AGENT, found) == [edit, Command("ls missing_dir"), Checklist(("Test",))]
    assert [result.exit_code for result in found.of(Kind.TOOL_RESULT)] == [None, 2]
    assert found.texts(Kind.REPLY) == ["It is 21% now."]
    assert usage_in(AGENT, home) == [(9, 4, 0)] * 3
    [source] = sources_of(AGENT, home)
    values = values_of(AGENT, source)
    assert AGENT.place(source, values[0]).folder == "/code/my shop"
    # A second copy would outlive the prompt's erasure.
    assert [json.dumps(values).count(prompt) for prompt in PROMPTS] == [1, 1]


def test_a_task_that_was_captured_as_it_grew_ends_as_if_it_was_read_once(home):
    found = None
    for length in range(1, len(TASK) + 1):
        task(home, TASK[:length])
        found = capture(AGENT, home, into=found)

    assert found.held == capture(AGENT, home).held


def test_a_task_that_goes_on_as_a_session_has_each_prompt_once(home):
    task(home)
    warning = "Warning: this is a legacy conversation, which means tool names may have changed."
    session(home, "1780000000000", [said(1, PROMPTS[0]), said(2, warning), said(3, "Go on")])

    found = capture(AGENT, home)

    assert sorted(found.prompts) == sorted([*PROMPTS, "Go on"])
    assert {message.session for message in found.messages} == {"1780000000000"}


def test_half_a_file_waits_for_its_writer_and_is_then_unreadable(home):
    (path := session(home, "a", [])).write_text('{"messages": [')
    [source] = sources_of(AGENT, home)
    with pytest.raises(BusyError):
        list(AGENT.rows(source))

    os.utime(path, (0, 0))

    with pytest.raises(UnreadableError, match="not one whole JSON value"):
        list(AGENT.rows(source))
