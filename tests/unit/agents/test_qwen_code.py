import pytest

from recalld.agents.actions import Command, Edit
from recalld.agents.base import Kind
from recalld.agents.hooks import wirings
from recalld.agents.hooks.contract import Moment
from recalld.agents.qwen_code.reader import AGENT
from recalld.core.events import Origin
from tests.agent_cases import SAMPLES
from tests.support.parsing import Capture, actions_in, capture, usage_in

RECORDED = SAMPLES / "qwen-code-0.24.4"
CART = "/tmp/dev/shop-api/cart.py"


def read(*records):
    values = [
        record | {"uuid": str(number), "timestamp": 1_780_000_000 + number}
        for number, record in enumerate(records)
    ]
    return Capture().read(AGENT, Origin("qwen-code", "a", "a"), values, resume=True)


def holding(kind, *parts, **fields):
    listed = [{"text": part} if isinstance(part, str) else part for part in parts]
    return {"type": kind, "message": {"parts": listed}} | fields


def system(subtype, **payload):
    return {"type": "system", "subtype": subtype, "systemPayload": payload}


def test_the_recording_gives_its_edits_its_failed_command_its_subagent_and_its_tokens():
    found = capture(AGENT, RECORDED)

    assert actions_in(AGENT, found)[:3] == [
        Edit(CART, "0.19", "0.21"),
        Edit("/tmp/dev/shop-api/NOTES.md", new="Tax is 21%.\n", whole=True),
        Command("ls missing_dir"),
    ]
    assert [result.exit_code for result in found.messages if result.failed] == [2]
    assert [m.text for m in found.of(Kind.REPLY) if m.subagent] == ["It has 5 lines."]
    assert usage_in(AGENT, RECORDED) == [(70, 10, 30)] * 10


def test_only_what_was_typed_is_a_prompt():
    found = read(
        holding("user", "<system-reminder>Plan mode</system-reminder>", "Look"),
        holding("user", "A task has ended", subtype="notification"),
        holding(
            "user",
            "\n[User message received during tool execution]: Stop",
            subtype="mid_turn_user_message",
        ),
        system("slash_command", phase="invocation", rawCommand="/model fast", sentToModel=False),
        system("slash_command", phase="invocation", rawCommand="/review it", sentToModel=True),
        holding("user", "You are a reviewer. Review: it"),
        system("slash_command", phase="invocation", rawCommand="/plan-it in steps"),
        holding("user", "Write a plan in steps"),
        system("slash_command", phase="invocation", rawCommand="/ide install"),
        holding("user", "Thanks"),
    )

    assert found.prompts == ["Look", "Stop", "it", "in steps", "Thanks"]


def test_an_answer_is_a_prompt_unless_it_was_offered():
    options = [{"label": "Cents"}, {"label": "Floats"}]
    call = {"name": "ask_user_question", "args": {"questions": [{"options": options}]}}
    answers = "User has provided the following answers:\n\n**Type**: Cents\n**Why**: It is\nexact"
    result = {"name": "ask_user_question", "response": {"output": answers}}

    found = read(
        holding("assistant", {"functionCall": call}),
        holding("tool_result", {"functionResponse": result}),
    )

    assert found.prompts == ["It is\nexact"]


def test_a_compression_gives_its_summary_and_repeats_nothing():
    summary = "The rate rose.\n\nResume the prior task using the summary above. Go on."
    history = [{"parts": [{"text": summary}]}, {"parts": [{"text": "Look"}]}]

    found = read(holding("user", "Look"), system("chat_compression", compressedHistory=history))

    assert [(m.kind, m.text) for m in found.messages] == [
        (Kind.PROMPT, "Look"),
        (Kind.SUMMARY, "The rate rose."),
    ]


@pytest.mark.parametrize(("prompt", "answered"), [("Hello", True), ("", False)])
def test_the_prompt_hook_that_follows_each_tool_is_not_answered(prompt, answered):
    event = wirings()["qwen-code"].read({"hook_event_name": "UserPromptSubmit", "prompt": prompt})

    assert bool(event) is answered


def test_only_the_opening_brief_cannot_be_proven():
    stores = wirings()["qwen-code"].stores

    assert [stores(Moment.START), stores(Moment.PROMPT)] == [False, True]
