"""Texts that Gemini CLI records under another's name: its own, and the person's within a tool's."""

import re

from recalld.agents.base import Json, Kind
from recalld.agents.values import as_dict, as_list, decoded, text_of

COMPRESSION_REPLY = "Got it. Thanks for the additional context!"
CLIENT_REPLIES = (
    COMPRESSION_REPLY,
    "Got it. Thanks for the context!",
    "[The previous response was interrupted before it completed.]",
)

_SUMMARIES = ("<state_snapshot>", "<scratchpad>")
_CONTINUATIONS = ("System: Potential loop detected.", "System: Please continue.")
_CLIENT_TEXTS = (
    "This is the Gemini CLI. We are setting up the context for our chat.",
    "Here is the user's editor context as a JSON object.",
    "Here is a summary of changes in the user's editor context",
    "- **Workspace Directories:**",
    "I ran the following shell command:\n```sh\n",
    "User has manually exited Plan Mode.",
    "Background execution update:\n<background_output>",
    "[Continuing from previous AI thoughts...]",
    "You are an AI agent that brings the power of Gemini directly into the terminal.",
)
_LAST_CHANCE = "You have one final chance to complete the task with a short grace period."
_HINT = re.compile(
    r"(?:User steering update|User hints):\n<user_input>\n(.*?)\n</user_input>", re.S
)
_FEEDBACK = re.compile(
    r"Plan rejected\. User feedback: (.*?)(?:\n\nThe plan is stored at: |\Z)", re.S
)


def kind_of(text: str) -> Kind:
    """The kind of a whole `user` message."""
    if text.startswith(_SUMMARIES):
        return Kind.SUMMARY
    by_client = text.startswith(_CLIENT_TEXTS) or _LAST_CHANCE in text[:200]
    return Kind.SYSTEM if by_client else Kind.PROMPT


def is_continuation(text: str, shown: str) -> bool:
    """Whether the client told the model to go on. It then shows the person's last prompt again."""
    was_not_typed = shown.strip() not in ("", text.strip())
    return text.startswith(_CONTINUATIONS) or (text.strip() == "Please continue." and was_not_typed)


def steering_hint(text: str) -> str:
    """What the person typed while the model was at work, if this text passes it on."""
    return found[1] if (found := _HINT.match(text.lstrip())) else ""


def typed_in(call: Json, result: str) -> str:
    """What the person typed into a tool's dialog: why a plan is refused, or their own answer."""
    if call.get("name") == "exit_plan_mode":
        return found[1] if (found := _FEEDBACK.match(result)) else ""
    if call.get("name") != "ask_user":
        return ""
    questions = map(as_dict, as_list(as_dict(call.get("args")).get("questions")))
    options = (as_dict(option) for each in questions for option in as_list(each.get("options")))
    offered = {"Yes", "No", *(text_of(option.get("label")) for option in options)}
    answers = map(text_of, as_dict(as_dict(decoded(result)).get("answers")).values())
    return "\n".join(a for a in answers if a not in offered and not offered >= set(a.split(", ")))
