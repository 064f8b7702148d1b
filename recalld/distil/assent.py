"""Whether a person agreed with what the agent wrote, and which of its options they picked."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from recalld.agents.actions import arguments
from recalld.agents.values import as_dict, as_list, as_text, decoded
from recalld.distil import sarcasm
from recalld.distil.sentences import plain, words

_MOST_WORDS = 25
_YES = words(
    r"\W*(?:(?:ok(?:ay)?|great|good|cool|perfect|please|alright)\W+)*"
    r"(?:y(?:es|eah|ep|up)\b|sure\b|agreed?\b|i agree|approved?\b|lgtm|(?:that )?(?:sounds|looks) "
    r"(?:good|great|right)|(?:that )?makes sense|go (?:ahead|for it)|proceed|ship it|works for me"
    r"|(?:good|great) (?:idea|call|plan)|that works|\U0001f44d"
    r"|(?:let'?s )?(?:do|go with|implement) (?:it|that|this|the plan|your \w+)\b|let'?s go\W*$)"
    r"|\W*ok(?:ay)?\W*$"
)
_RESERVATION = words(
    r"\?|\b(?:but|however|except|instead|no|not|don'?t|doesn'?t|never|wait|hold|later|maybe"
    r"|though|rather|skip|first)\b"
)
_PICK = words(
    r"\W*(?:(?:ok(?:ay)?|yes|yeah|please)\W+)*"
    r"(?:(?:i think |let'?s |i(?:'d| would)? |we(?:'ll| should)? |(?:like|want) (?:\w+ )?to )*"
    r"(?:do|go(?: with| for)?|take|use|pick|like|prefer|implement|think) +(?:option |approach )?"
    r"|(?:i think )?(?:option |approach )|(?=\w(?:\W*$|[,).] | please| - )))"
    r"#?(?P<name>[1-9]|(?-i:[A-E])|[b-e]|(?<=option )a)\b(?![\w.]\w| *(?:and|&|\+|,) *\w\b)"
)
_NUMBERED = re.compile(r"(?:^|\s)(?:\d|[A-Ea-e])[.)] ")
_END_OF_CLAUSE = re.compile(r"[.!] | [-(]|,? (?:and|because|since|so|as) ")
_ECHO = words(
    r"\W*(?:(?:ok(?:ay)?|right|yes|yeah|got it|makes sense|agreed|so|then|i guess"
    r"|(?:it )?(?:sounds|looks|seems) like)\W+)+((?:we(?:'re| are|'ll| will| drop| keep| use| go)"
    r"|the (?:plan|decision) is)\b.+)"
)
_DOUBT = words(r"\?|\b(?:but|however|wait|maybe|though|wrong|don't (?:like|want|agree))\b")
_NEAR = 30
_END_OF_SENTENCE = re.compile(r"(?<=\w\w)[.!](?: |$)")
_REASON = words(r"(?:\b(?:because|since) |(?:,| -) (?=it\b|that\b))([^?]{10,200})$")
_COMPLAINT = words(
    r"\b(?:still|same (?:error|problem|issue|thing)|(?:did|does)(?: not|n'?t) (?:work|help|fix)"
    r"|not (?:fixed|working|it|right|the (?:cause|problem|issue))|wrong|revert"
    r"|undo)\b|^\W*no(?:pe)?\b"
)
_FIX_IT = words(r"\b(?:fix|implement|apply|address)\b")


class Option(NamedTuple):
    label: str
    detail: str


class PickedOption(NamedTuple):
    question: str
    picked: Option
    others: tuple[str, ...]


def is_yes(prompt: str) -> bool:
    """Short, and with no reservation."""
    text = plain(prompt[:1000])
    return bool(_YES.match(text)) and _is_wholehearted(text)


def picked(prompt: str) -> str | None:
    """The number or letter of the one option that a prompt takes as it is."""
    text = plain(prompt[:1000])
    found = _PICK.match(text)
    # A numbered list answers several questions, and picks nothing.
    if not found or len(_NUMBERED.findall(prompt[:1000])) > 1:
        return None
    clause = _END_OF_CLAUSE.split(text[found.end() :].removeprefix("."))[0]
    return found["name"].upper() if _is_wholehearted(clause) else None


def echo(prompt: str) -> str:
    """The decision that a prompt opens by saying back: `It sounds like we're dropping the TTL.`"""
    first = _END_OF_SENTENCE.split(plain(prompt[:1000]))[0]
    found = _ECHO.match(first)
    doubts = _DOUBT.search(plain(prompt[:1000]), 0, len(first) + _NEAR)
    return found[1] if found and not (doubts or sarcasm.is_sarcastic(prompt, prompt)) else ""


def reason(prompt: str) -> str:
    """What the first sentence of a prompt gives as the reason for a pick."""
    found = _REASON.search(_END_OF_SENTENCE.split(plain(prompt[:1000]))[0])
    return found[1] if found else ""


def _is_wholehearted(text: str) -> bool:
    doubts = _RESERVATION.search(text) or sarcasm.is_sarcastic(text, text)
    return len(text.split()) <= _MOST_WORDS and not doubts


def asks_for_the_fix(prompt: str) -> bool:
    text = plain(prompt[:1000])
    return bool(_FIX_IT.search(text)) and _is_wholehearted(text.rstrip("?"))


def complains(prompt: str) -> bool:
    """Whether it says that the work before it did not help."""
    return bool(_COMPLAINT.search(plain(prompt[:200])))


def choices(call: str, result: str) -> Iterator[PickedOption]:
    """From a call of the agent's tool for questions. Its result has each, and then the label."""
    listed = arguments(call, "questions").get("questions", "").partition("\n")[0]
    for asked in map(as_dict, as_list(decoded(listed))):
        question = as_text(asked.get("question")) or ""
        options = [
            Option(label, as_text(option.get("description")) or "")
            for option in map(as_dict, as_list(asked.get("options")))
            if (label := as_text(option.get("label")))
        ]
        name = re.escape(as_text(asked.get("id")) or question)
        for option in options:
            if re.search(rf'"{name}"\W+(?:answers\W+)?{re.escape(option.label)}"', result):
                yield PickedOption(question, option, tuple(o.label for o in options if o != option))
