import pytest

from recalld.agents.actions import Command, Edit
from recalld.agents.base import Kind, Source
from recalld.agents.copilot_cli.reader import AGENT
from recalld.agents.hooks import wirings
from recalld.agents.hooks.contract import Moment
from recalld.agents.values import call_text
from recalld.core.events import Origin
from tests.agent_cases import SAMPLES
from tests.support.parsing import Capture, capture

ORIGIN = Origin("copilot-cli", "a", "a")
SAMPLE = SAMPLES / "copilot-cli-1.0.102"


def events(*pairs):
    return [{"type": kind, "id": str(n), "data": data} for n, (kind, data) in enumerate(pairs)]


def test_edits_commands_and_failures_are_read_and_what_a_hook_added_is_apart():
    found = capture(AGENT, SAMPLE)

    calls = found.of(Kind.TOOL_CALL)
    done = [action for c in calls for action in AGENT.actions(c.tool_name, c.text, c.files)]
    assert done[:3] == [
        Edit("/tmp/dev/shop-api/cart.py", "0.19", "0.20"),
        Edit("/tmp/dev/shop-api/NOTES.md", new="Rate is 20.\n", whole=True),
        Command("ls missing.txt"),
    ]
    results = found.of(Kind.TOOL_RESULT)
    assert sorted(call.call for call in calls) == sorted(result.call for result in results)
    failures = [(m.tool_name, m.exit_code) for m in results if m.failed or m.exit_code]
    assert failures == [("bash", 2), ("bash", None), ("edit", None)]
    assert {m.kind for m in found.messages if "MARK_cmd_PostToolUse" in m.text} == {Kind.SYSTEM}


def test_a_subagent_is_under_its_session_and_a_fork_owns_only_its_own():
    found = capture(AGENT, SAMPLE)

    assert [(m.session[:4], bool(m.subagent), m.text[:5]) for m in found.of(Kind.PROMPT)] == [
        ("0cb9", False, "Raise"),
        ("0cb9", True, "Count"),
        ("0cb9", False, "Now e"),
        ("fd59", False, "Carry"),
    ]
    assert len(found.of(Kind.SUMMARY)) == 1


def test_only_typed_words_are_prompts_also_within_a_tools_result():
    refusal = {"message": "The user rejected this tool call. User feedback: Use make"}
    values = events(
        ("user.message", {"content": "The skill's body", "source": "skill-pdf"}),
        ("user.message", {"content": "", "transformedContent": "Go on with the task"}),
        ("tool.execution_start", {"toolCallId": "a", "toolName": "ask_user"}),
        (
            "tool.execution_complete",
            {"toolCallId": "a", "result": {"content": "User responded: 7"}},
        ),
        (
            "tool.execution_complete",
            {"toolCallId": "b", "result": {"content": "User responded: 8"}},
        ),
        ("tool.execution_complete", {"toolCallId": "c", "success": False, "error": refusal}),
    )

    assert Capture().read(AGENT, ORIGIN, values).prompts == ["7", "Use make"]


@pytest.mark.parametrize(("itemised", "wanted"), [(False, [70, 50]), (True, [5])])
def test_tokens_count_once_whether_they_come_by_request_or_as_running_totals(itemised, wanted):
    def total(sent):
        usage = {"inputTokens": sent, "cacheReadTokens": 20, "cacheWriteTokens": 10}
        return "session.shutdown", {"modelMetrics": {"m": {"usage": usage}}}

    request = ("session.usage_record", {"usage": {"model": "m", "inputTokens": 5}})
    values = events(*[request] * itemised, total(100), total(100), total(150))
    parser = AGENT.parser(ORIGIN, None)

    assert [usage.input for value in values for usage in parser.feed(value).usage] == wanted


def test_the_editor_tool_of_older_versions_is_an_edit():
    given = {"command": "str_replace", "path": "a.py", "old_str": "x", "new_str": "y"}
    text = call_text("str_replace_editor", given)

    assert AGENT.actions("str_replace_editor", text, ()) == [Edit("a.py", "x", "y")]


@pytest.mark.parametrize("name", ["'It''s: 1'", '"It\'s: 1"', "|-\n  It's: 1\n  More"])
def test_a_title_reads_the_same_in_each_form_of_yaml(tmp_path, name):
    (tmp_path / "workspace.yaml").write_text(f"client_name: cli\nname: {name}\n")

    assert AGENT.title(Source(ORIGIN, tmp_path, tmp_path / "events.jsonl")) == "It's: 1"


def test_a_subagents_hooks_are_its_sessions_and_its_task_is_no_prompt():
    read = wirings()["copilot-cli"].read
    own = {"session_id": "sub", "agent_id": "sub", "parent_agent_id": "main"}

    start = read({"sessionId": "main", "agentName": "explore", "agent_id": "sub"})
    tool = read(own | {"hook_event_name": "PostToolUse"})

    assert (start.moment, start.session, start.subagent) == (Moment.SUBAGENT, "main", "sub")
    assert (tool.session, tool.subagent) == ("main", "sub")
    assert read(own | {"hook_event_name": "UserPromptSubmit", "prompt": "Look"}) is None
