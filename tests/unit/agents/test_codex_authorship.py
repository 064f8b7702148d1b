"""Which of the text in a Codex rollout the person typed."""

import json

import pytest

from recalld.agents.base import Kind
from recalld.agents.codex.reader import AGENT
from recalld.core.events import Origin
from tests.support.parsing import Capture
from tests.unit.agents.test_codex import LATER_THREAD, event, read, response, said, turn

BROWSER = "# In app browser:\n- Current URL: http://localhost:3000"
REVIEW = "Review the current code changes (staged, unstaged, and untracked files) and report."
ASSESS = "The following is the Codex agent history whose request action you are assessing."
ANSWER = json.dumps([{"question": "Tabs or spaces?", "answer": "Spaces"}])
REPLY_TAG = "send_user_message_question_reply"
FINDINGS = "Provide prioritized, actionable findings."
SUBAGENT = Origin("codex", "child", "s", "child")


def record(kind, /, **fields):
    return {"type": kind, "payload": fields}


def kinds(captured):
    assert (captured.dead, captured.unrecognised) == ([], 0)
    return [(message.kind, message.text) for message in captured.messages]


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        (f"\n{BROWSER}\n\n## My request:\nGo", "Go"),
        ('<in-app-browser-context a="b">x</in-app-browser-context>\n## My request:\nGo', "Go"),
        ("# A new kind of context:\nx\n\n## My request for Codex:\nGo", "Go"),
        ("# Diff comments:\n## Comment 1\nComment:\nRename\n\n## My request:\nGo", "Rename\nGo"),
        ("<external_page>A title</external_page>\nGo", "Go"),
        (f"<{REPLY_TAG}>\n{ANSWER}\n</{REPLY_TAG}>", "Spaces"),
        ("<realtime_delegation>\n  <input>a &lt; b</input>\n</realtime_delegation>", "a < b"),
        ("<heartbeat>\n  <instructions>Check CI</instructions>\n</heartbeat>\n", None),
        ("<codex_delegation><input>Check CI</input></codex_delegation>", None),
        ("Automation: Nightly\nAutomation ID: nightly\n\nCheck CI", None),
        ("Generate a file named AGENTS.md that serves as a contributor guide for this.", None),
        (f"Review the code changes introduced by commit a1. {FINDINGS}", None),
    ],
)  # fmt: skip
def test_what_the_client_adds_is_kept_but_is_no_prompt(text, typed):
    captured = read(*turn(text, "Done."))
    assert captured.prompts == ([typed] if typed else [])
    assert len(captured.of(Kind.SYSTEM)) == 1


@pytest.mark.parametrize(
    "text",
    [
        "# Background\nIt is slow.\n\n## My request:\nMake it fast",
        "<config>debug</config>",
        "Why does <heartbeat>x</heartbeat> show up here?",
        "Review the code changes introduced by commit a1, gently",
    ],
)
def test_typed_text_that_looks_like_a_wrapper_stays_whole(text):
    assert kinds(read(said("user", text))) == [(Kind.PROMPT, text)]


def test_splitting_a_prompt_renames_nothing_that_is_stored():
    captured = read(*turn(f"{BROWSER}\n\n## My request:\nGo", "Done."))
    prompt, reply = "s/:0.2a6cf790f82ce6a3.1", "0.8ff3bff8501fa0e8.1"  # From version 1.
    assert [m.key for m in captured.messages] == [prompt, prompt, f"{prompt}:{reply}"]


def test_a_review_titles_its_thread_only_if_it_opens_it():
    assert read(*turn(REVIEW, "Fine.")).titles == {"s": REVIEW}
    later = read(*turn("Go", "Done."), *turn(REVIEW, "Fine."))
    assert (later.titles, later.prompts) == ({}, ["Go"])


@pytest.mark.parametrize(
    "preface",
    [
        "PLEASE IMPLEMENT THIS PLAN:",
        "A previous agent produced the plan below to accomplish the user's task.",
    ],
)
def test_a_plan_that_is_handed_over_is_a_summary(preface):
    assert [kind for kind, _ in kinds(read(said("user", f"{preface}\n# Tax")))] == [Kind.SUMMARY]


@pytest.mark.parametrize("order", [1, -1])
def test_a_proposed_plan_is_a_summary_and_the_reply_around_it_is_there_once(order):
    whole = said("assistant", "Here it is.\n<proposed_plan>\n# Tax\n</proposed_plan>")
    captured = read(*[event("agent_message", message="Here it is.\n"), whole][::order])
    assert [(kind, text.strip()) for kind, text in kinds(captured)] == [
        (Kind.REPLY, "Here it is."),
        (Kind.SUMMARY, "# Tax"),
    ]


def test_a_note_typed_beside_a_choice_is_a_prompt():
    answers = {"answers": {"db": {"answers": ["Postgres", "user_note: never MySQL"]}}}
    captured = read(
        response("function_call", name="request_user_input", call_id="c", arguments="{}"),
        record("retained_context", type="verified_answer", call_id="c", questions=[]),
        response("function_call_output", call_id="c", output=json.dumps(answers)),
    )
    assert kinds(captured)[2:] == [(Kind.PROMPT, "never MySQL")]


def test_a_goal_is_a_prompt_once_and_only_if_the_person_set_it():
    def goal(objective, **fields):
        return event("thread_goal_updated", goal={"objective": objective}, **fields)

    captured = read(
        goal("Pass the tests"),
        goal("Pass the tests", turnId="t"),
        goal("Pass the tests"),
        goal("Tidy up", turnId="t"),
        goal("Tidy up"),
        response("function_call", name="create_goal", call_id="c", arguments='{"objective":"Go"}'),
        goal("Go"),
    )
    assert (captured.prompts, captured.unrecognised) == (["Pass the tests"], 0)


def test_speech_is_a_prompt_once_and_renames_nothing_after_it():
    heard = {"voice_transcript": {"role": "assistant", "text": "On it"}}
    voice = [
        record("realtime_item", id="1", type="realtime_session_started"),
        record("realtime_item", id="2", type="transcript_segment", role="user", text="Fix it"),
        record("realtime_item", id="3", type="frame", channels=heard),
    ]
    rest = turn("<realtime_delegation><input>Fix it</input></realtime_delegation>", "Done.")
    captured = read(*voice, *rest)
    assert kinds(captured)[:2] == [(Kind.PROMPT, "Fix it"), (Kind.REPLY, "On it")]
    assert captured.prompts == ["Fix it"]
    assert captured.messages[-1].key == read(*rest).messages[-1].key


def test_mail_between_agents_is_a_prompt_only_as_a_subagents_task():
    def mail(author, recipient, content):
        fields = {"author": author, "recipient": recipient, "content": content}
        return record("inter_agent_communication", trigger_turn=True, **fields)

    values = [mail("/root", "/root/a", "Count"), mail("/root/a/b", "/root/a", "Five")]
    assert kinds(Capture().read(AGENT, SUBAGENT, values)) == [
        (Kind.PROMPT, "Count"),
        (Kind.SYSTEM, "Five"),
    ]


def test_records_that_hold_nothing_new_are_known():
    items = [{"type": "Extension", "kind": "web.search"}, {"type": "FunctionCallOutput"}]
    captured = read(
        event("sub_agent_activity", kind="started"),
        response("context_compaction", encrypted_content="gAAAA"),
        response("configuration_update", reasoning={"effort": "high"}),
        record("security_risk_score", scores={}),
        *(event("item_completed", item=item) for item in items),
    )
    assert kinds(captured) == []
    assert read(event("item_completed", item={"type": "Extension", "kind": "new"})).unrecognised


@pytest.mark.parametrize("source", [{"subagent": {"other": "guardian"}}, {"internal": "guardian"}])
def test_a_guardian_is_put_under_the_session_that_its_prompt_names(source):
    prompt = f"{ASSESS}\nReviewed Codex session id: {LATER_THREAD}\n"
    captured = read(record("session_meta", id="s", source=source), *turn(prompt, "allow"))
    assert [(m.kind, m.session, m.subagent) for m in captured.messages] == [
        (Kind.SYSTEM, LATER_THREAD, "s"),
        (Kind.REPLY, LATER_THREAD, "s"),
    ]


def test_nobody_types_into_a_memory_consolidation():
    header = record("session_meta", id="s", source={"subagent": "memory_consolidation"})
    assert kinds(read(header, said("user", "Merge these"))) == [(Kind.SYSTEM, "Merge these")]


def test_an_imported_turn_has_its_own_time_and_its_tool_calls_apart():
    call = "[external_agent_tool_call: Bash]\ncommand: make\n[/external_agent_tool_call]"
    result = "[external_agent_tool_result: error]\nno rule\n[/external_agent_tool_result]"
    captured = read(
        event("task_started", turn_id="external-import-turn-1", started_at=1_700_000_000),
        *turn("Why?", f"Let me see.\n\n{call}"),
        said("assistant", result),
    )
    assert [(m.kind, m.text, m.failed, m.at.year) for m in captured.messages[1:]] == [
        (Kind.REPLY, "Let me see.", False, 2023),
        (Kind.TOOL_CALL, "Bash: command: make", False, 2023),
        (Kind.TOOL_RESULT, "no rule", True, 2023),
    ]
