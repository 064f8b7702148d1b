"""Telling what the person typed from what opencode wrote in their name, or around their words.

The store does not mark a command, so only the templates that opencode ships can be told. A
command that the user defined reads as typed.
"""

import html
import re
from collections.abc import Iterator

from recalld.agents.base import Json, Kind, Message
from recalld.agents.values import as_dict, as_list, as_text, text_of

_TEMPLATES = {
    "/init": re.compile(
        r"Create or update `AGENTS\.md` for this repository\.\n\nThe goal is .*?"
        r"\(honor these\):\n(.*?)\n\n## How to investigate\n",
        re.DOTALL,
    ),
    "/review": re.compile(
        r"You are a code reviewer\. Your job is [^\n]*\n\n---\n\nInput: ?(.*?)\n\n---\n\n## Det",
        re.DOTALL,
    ),
}
_GOAL = re.compile(
    r"A goal is now active for this session\..*?<untrusted_objective>\n(.*?)\n</untrusted_obj",
    re.DOTALL,
)
_COMMENT = re.compile(
    r"The user made the following comment regarding (?:this file|lines? [\d through]+) of .+?: "
)
_SUBAGENT = "You are a subagent spawned by another session.\n"
_SKILL_END = (
    "\nRelative paths in this skill (e.g., scripts/, references/)"
    " are relative to this base directory."
)
_FILE = re.compile(r'(?:\A|\n\n)<file name="[^\n]*">\n')
_LOST_FILE = re.compile(r"(?:\A|\n\n)\[Attachment unavailable after migration: [^\n]*\]$", re.M)
_REFUSED = "The user rejected permission to use this specific tool call"
_FEEDBACK = re.compile(rf"(?:Error: )?{_REFUSED} with the following feedback: (.+)", re.DOTALL)
_REFUSED_BY_CLIENT = ("Permission denied: ", "This non-interactive run cannot ask the user")


def of_user(text: str) -> Iterator[Message]:
    """A text that opencode stored as the user's."""
    if command := _command(text):
        yield command
        return
    start = len(_SUBAGENT) if text.startswith(_SUBAGENT) else 0
    if (skill := text.find(_SKILL_END)) >= 0:
        start = skill + len(_SKILL_END)
    attached = (_FILE if text.endswith("\n</file>") else _LOST_FILE).search(text, start)
    yield from _split(text, start, attached.start() if attached else len(text))


def of_client(text: str) -> Iterator[Message]:
    """A text that opencode stored as its own. Some pass on the user's words."""
    if command := _command(text):
        yield command
    elif comment := _COMMENT.match(text):
        yield from _split(text, comment.end(), len(text))
    else:
        yield Message("", Kind.SYSTEM, text)


def typed_into_tool(tool: str, state: Json, output: str) -> tuple[str, str]:
    """A tool's output without the user's words, so that they are stored once, and those words.

    They are the reason given for refusing a call, or answers that were not among those offered.
    """
    if as_dict(state.get("error")).get("type") == "permission.rejected":
        reason = text_of(state["error"].get("message"))
        return (output, "") if reason.startswith(_REFUSED_BY_CLIENT) else (f"{_REFUSED}.", reason)
    if state.get("status") == "error" and (feedback := _FEEDBACK.match(output)):
        return f"{_REFUSED}.", feedback[1]
    if tool != "question":
        return output, ""
    offered = {
        as_text(as_dict(option).get("label"))
        for question in as_list(as_dict(state.get("input")).get("questions"))
        for option in as_list(as_dict(question).get("options"))
    }
    answers = as_list(as_dict(state.get("metadata")).get("answers"))
    given = [text_of(answer) for chosen in answers for answer in as_list(chosen)]
    typed = [answer for answer in given if answer not in offered]
    for answer in typed:
        output = output.replace(f'="{answer}"', "=(in their own words)")
    return output, "\n".join(typed)


def _command(text: str) -> Message | None:
    """The line that a template was expanded from. With no words after it, it is no prompt."""
    if goal := _GOAL.match(text):
        return Message("", Kind.PROMPT, f"/goal {html.unescape(goal[1])}")
    for name, template in _TEMPLATES.items():
        if found := template.match(text):
            words = found[1].strip()
            return Message("", Kind.PROMPT if words else Kind.SYSTEM, f"{name} {words}".strip())
    return None


def _split(text: str, start: int, end: int) -> Iterator[Message]:
    """The typed words keep the key of the whole, by which they may have been erased."""
    typed, around = text[start:end], (text[:start] + text[end:]).strip()
    if not around:
        yield Message("", Kind.PROMPT, text)
    elif not typed.strip():
        yield Message("", Kind.SYSTEM, text)
    else:
        yield Message("", Kind.PROMPT, typed.strip())
        yield Message(":around", Kind.SYSTEM, around)
