"""Who wrote each piece of a message that Codex records as the person's or the model's.

This runs after a message has its key, and every piece keeps that key. So a new wrapper can be
added here without renaming what is stored, and what was forgotten stays forgotten.
"""

import html
import re

from recalld.agents.base import Kind
from recalld.agents.codex import FACTS
from recalld.agents.parts import NO_OUTPUT, Part
from recalld.agents.tags import peel
from recalld.agents.values import as_dict, as_list, as_text, decoded, names, text_of

_CLIENT_TAGS = names(
    """in-app-browser-context heartbeat realtime_delegation realtime_conversation codex_delegation
    side_conversation agent_message_board_notification current_time_reminder command_sessions
    image_resize_notice user_verification_notice startup_context system-reminder ide_selection
    ide_opened_file task-notification local-command-stdout local-command-caveat"""
)
_APP_CONTEXT_TAG = re.compile(r"<(external_\w{1,200})>")
_CLIENT_REQUEST = re.compile(
    r"Review the current code changes \(staged, unstaged, and untracked files\)"
    r"|Review the code changes (?:against the base branch '|introduced by commit )"
    r"[\s\S]{0,2000}Provide prioritized, actionable findings\.\Z"
    r"|Generate a file named AGENTS\.md that serves as a contributor guide"
    r"|Automation: .*\nAutomation ID: "
)
_HANDED_OVER = (
    *FACTS.plan_approvals,
    "You were originally given instructions from a user over one or more turns.",
)
_APP_SECTION = re.compile(
    r"# (?:In app browser|Chrome tabs|Selected text|(?:Diff|Browser) comments|Review findings"
    r"|Context from my IDE setup|\w+ (?:mentioned|pasted) by the user):"
)
_REQUEST_HEADING = re.compile(r"^## My request( for Codex)?:", re.M)
_COMMENT = re.compile(r"^Comment:\n((?:(?![#<]).+\n?|\n)+)", re.M)
_SPOKEN_INPUT = re.compile(r"<realtime_delegation>\s*<input>([^<]*)</input>")
_ANSWERS_TAG = "send_user_message_question_reply"
_NOTE = "user_note: "
_PLAN = re.compile(r"^<proposed_plan>$(.*?)(?:^</proposed_plan>$|\Z)", re.M | re.S)
_IMPORT_MARKER = "<EXTERNAL SESSION IMPORTED>"
_IMPORTED_TOOL = re.compile(
    r"^\[external_agent_tool_(call|result)(?:: ([^\]\n]*))?\]$(.*?)"
    r"(?:^\[/external_agent_tool_\1\]$|\Z)",
    re.M | re.S,
)


def client_request(text: str) -> str | None:
    """The first line of a request that a command such as `/review` or a schedule worded."""
    return text.strip().partition("\n")[0] if _CLIENT_REQUEST.match(text.strip()) else None


def of_prompt(text: str, *, speech_recorded: bool) -> list[Part]:
    """What the client added, then what the person said."""
    if text.lstrip().startswith(_HANDED_OVER):
        return [Part(Kind.SUMMARY, text)]
    if answers := _answers(text):
        return answers
    typed, context = peel(text, _CLIENT_TAGS.union(_APP_CONTEXT_TAG.findall(text)))
    heading = _REQUEST_HEADING.search(typed)
    if heading and (heading[1] or context or _APP_SECTION.match(typed.lstrip())):
        sections = typed[: heading.start()].strip()
        context.append(sections)
        said = [*_COMMENT.findall(sections), typed[heading.end() :]]
        typed = "\n".join(map(str.strip, said)).strip()
    if not speech_recorded and (spoken := _SPOKEN_INPUT.match(text.lstrip())):
        typed = f"{html.unescape(spoken[1])}\n{typed}".strip()
    return [Part(Kind.SYSTEM, "\n".join(context).strip()), Part(Kind.PROMPT, typed)]


def _answers(text: str) -> list[Part]:
    """The model's questions and the person's answers, which the client sends as one JSON list."""
    rest, blocks = peel(text, (_ANSWERS_TAG,))
    listed = (decoded(block.partition(">")[2].rpartition("<")[0].strip()) for block in blocks)
    pairs = [as_dict(pair) for items in listed for pair in as_list(items)]
    if not (answers := text_of([pair.get("answer") for pair in pairs])):
        return []
    questions = text_of([pair.get("question") for pair in pairs])
    return [Part(Kind.SYSTEM, questions), Part(Kind.PROMPT, f"{answers}\n{rest}".strip())]


def of_result(result: Part) -> list[Part]:
    """The result, and the notes that the person typed beside a choice that the model offered."""
    if result.tool_name != FACTS.question_tool:
        return [result]
    questions = as_dict(as_dict(decoded(result.text)).get("answers")).values()
    answers = (
        as_text(a) or "" for each in questions for a in as_list(as_dict(each).get("answers"))
    )
    notes = [answer.removeprefix(_NOTE) for answer in answers if answer.startswith(_NOTE)]
    return [result, Part(Kind.PROMPT, "\n".join(notes))]


def without_plan(text: str) -> tuple[str, str]:
    """A reply without the plan that it proposes, and that plan."""
    plans = _PLAN.findall(text)
    return (_PLAN.sub("", text).strip(), "\n".join(plans).strip()) if plans else (text, "")


def of_imported_reply(text: str) -> list[Part]:
    """An import writes the other agent's tool calls and results into its replies."""
    if text.strip() == _IMPORT_MARKER:
        return [Part(Kind.SYSTEM, text)]
    parts, done = [], 0
    for found in _IMPORTED_TOOL.finditer(text):
        parts.append(Part(Kind.REPLY, text[done : found.start()].strip()))
        label, body, done = found[2], found[3].strip(), found.end()
        if found[1] == "call":
            parts.append(Part(Kind.TOOL_CALL, f"{label}: {body}", label))
        else:
            parts.append(Part(Kind.TOOL_RESULT, body or NO_OUTPUT, failed=label == "error"))
    return [*parts, Part(Kind.REPLY, text[done:].strip())] if parts else [Part(Kind.REPLY, text)]
