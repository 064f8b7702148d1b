"""Who wrote what, where Claude Code puts its own words, the model's and a person's in one text."""

import re

from recalld.agents.base import Json, Kind
from recalld.agents.claude_code import FACTS
from recalld.agents.parts import Part
from recalld.agents.tags import peel
from recalld.agents.values import as_dict, as_list, fingerprint, names, text_of

_PEOPLE = (None, "human", "channel", "unclassified")
_CLIENTS_TAGS = names(
    """system-reminder uploaded_files connected_office_files terminal-selection sync_sources
    launch-selected-element mobile-simulator-selected-element new-diagnostics system-note
    agent-message cross-session-message coordinator-task non-user-message scheduled-task
    webhook-payload mcp-polling-update mcp-resource-update fork-boilerplate tick"""
)
_CLIENTS_WORDS = re.compile(
    r"Unknown (?:skill|command|slash command): \S+(?: Did you mean \S+)?\s*\Z"
    r"|Commands are in the form `/command \[args\]`\s*\Z"
    r"|This skill can only be invoked by Claude, not directly by users\."
    r"|Operation stopped by hook(?::|\Z)"
    r"|\w+(?::\S+)? (?:hook feedback:\n|operation blocked by hook:)"
    r"|Base directory for this skill: "
    r"|(?:Another Claude|A peer) session sent a message(?: while you were working)?:\n"
    r"|\[Image: (?:source:|original) [^\n]*\]\s*\Z"
    r"|<(?:agent-message|cross-session-message|scheduled-task)[ >]"
)
_PASTE_MARK = re.compile(r'<pasted_content id="\w+">\n|\n?</pasted_content id="\w+">')
_INTERRUPTION = re.compile(r"\[Request interrupted by user(?: for tool use)?\]")

_PLAN_FRAMES = {
    "Implement the following plan:\n\n": "\n\nIf you need specific details from before exiting",
    "Here is the approved implementation plan:\n\n": "\n\nImplement this plan.",
}
_PLAN_FEEDBACK = "\n\nUser feedback on this plan: "

_COMMAND_NAME = re.compile(r"<command-name>/?([^<]{1,200})</command-name>")
_CLIENTS_COMMANDS = names(
    """add-dir agents branch cd clear color compact config effort export feedback bug fork hooks
    mcp memory model output-style permissions plugin plugins rename resume sandbox tag theme"""
)

_REFUSAL_WITH_WORDS = re.compile(
    r"(?:The user doesn't want to proceed with this tool use|Permission for this tool use was"
    r" denied)\.[^\n]{0,300}[Tt]he user said:\n"
)
_AFTER_REFUSAL = "\n\nNote: The user's next message may contain a correction"
_BUTTONS_WORDS = (
    "The user wants to clarify these questions.",
    "The user has indicated they have provided enough answers",
    "(See attached image)",
)

QUESTION_TOOL = FACTS.question_tool
_ANSWER_START = re.compile(r'"=(?=["(])')
_AFTER_ANSWERS = re.compile(r"\. (?:You can now continue with th|Read the answers carefully)")
_NOTES = re.compile(r" (?:user )?notes: ")


def by_author(part: Part, value: Json) -> list[Part]:
    """A text of a `user` record, divided by who wrote it. What was typed comes last."""
    text = part.text.strip()
    if part.kind is Kind.SYSTEM:
        return [part, *typed(_typed_in_notice(text) if _from_a_person(value) else "")]
    if part.kind is not Kind.PROMPT:
        return [part]
    if value.get("planContent") or any(
        text.startswith(start) and end in text for start, end in _PLAN_FRAMES.items()
    ):
        return [Part(Kind.SUMMARY, part.text), *typed(text.partition(_PLAN_FEEDBACK)[2])]
    if not _from_a_person(value):
        return [Part(Kind.SYSTEM, part.text)]
    words, blocks = peel(part.text, _CLIENTS_TAGS)
    if not words or _CLIENTS_WORDS.match(words.lstrip()):
        return [Part(Kind.SYSTEM, part.text)]
    context = [Part(Kind.SYSTEM, "\n".join(blocks))] if blocks else []
    return [*context, Part(Kind.PROMPT, _PASTE_MARK.sub("", words))]


def typed(words: str) -> list[Part]:
    return [Part(Kind.PROMPT, words.strip())] if words.strip() else []


def _from_a_person(value: Json) -> bool:
    return (
        as_dict(value.get("origin")).get("kind") in _PEOPLE
        and value.get("promptSource") != "system"
        and not value.get("isMeta")
    )


def _typed_in_notice(text: str) -> str:
    """The words after an interruption, or after a command that hands them to the model."""
    if interruption := _INTERRUPTION.match(text):
        return text[interruption.end() :]
    name = _COMMAND_NAME.search(text) if text.startswith("<command-") else None
    if name is None:
        return ""
    words = text.partition("<command-args>")[2].rpartition("</command-args>")[0].strip()
    # A skill has its message first. The client's own commands mostly take a setting's value.
    is_skill = text.startswith("<command-message>")
    return words if is_skill or (" " in words and name[1] not in _CLIENTS_COMMANDS) else ""


def typed_in_refusal(result: str) -> str:
    """What the person said to do in place of a tool call or a plan."""
    if not (refusal := _REFUSAL_WITH_WORDS.match(result)):
        return ""
    words = peel(result[refusal.end() :], _CLIENTS_TAGS)[0].partition(_AFTER_REFUSAL)[0]
    return "" if words.startswith(_BUTTONS_WORDS) else words


def offered(arguments: object) -> list[str]:
    """Fingerprints of the model's questions and options, to tell typed answers from them."""
    texts = []
    for question in map(as_dict, as_list(as_dict(arguments).get("questions"))):
        texts.append(text_of(question.get("question")))
        for option in map(as_dict, as_list(question.get("options"))):
            texts += text_of(option.get("label")).split(", ")
    return [fingerprint(text) for text in texts]


def typed_in_answers(result: str, offers: list[str]) -> str:
    """The notes, and the answers that were no option, in `"QUESTION"="ANSWER", "…"="…"`."""
    found = []
    for piece in _ANSWER_START.split(_AFTER_ANSWERS.split(result)[0])[1:]:
        answer, *notes = _NOTES.split(_before_next_question(piece, offers), maxsplit=1)
        answer = answer.partition(" selected preview:\n")[0]
        # Several chosen options are joined by commas.
        choices = answer[1:-1].split(", ") if answer.startswith('"') else []
        if any(fingerprint(choice) not in offers for choice in choices):
            found.append(answer[1:-1])
        found += notes
    return "\n".join(found)


def _before_next_question(piece: str, offers: list[str]) -> str:
    """Quotes are not escaped, so only the question itself shows where it begins."""
    for comma in re.finditer(', "', piece):
        if fingerprint(piece[comma.end() :]) in offers:
            return piece[: comma.start()]
    return piece
