"""What the user decided or corrected in a session, in their words, for after its compaction."""

import re

from recalld.briefs.calls import Call
from recalld.briefs.items import SHORT_ID, Item, Section, label
from recalld.core.text import one_line
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("briefs")
_WHOLE_CHARACTERS = 240
_MOST_CHARACTERS = 400
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_SENTENCE = re.compile(r"(?<=[.!?。])\s+|\n+")
_FIRM = re.compile(
    r"^(?:no|nope|wait|stop)\b[,.!:]|\b(?:do ?n[o']?t(?! (?:know|understand|see|think|worry))"
    r"|never(?! mind)|always|instead|rather than|actually|must|from now on|going forward|decided"
    r"|decision|(?:go|going|stick|sticking) with|settled? on|wrong|incorrect|i (?:said|meant|told)"
    r"|remember|correction|no longer|not allowed|off limits)\b|, not \w",
    re.IGNORECASE,
)
_MILD = re.compile(
    r"\b(?:use|using|let's|we'll|we will|we are|we're|prefer|should|keep|only|avoid|switch|leave"
    r"|make sure|has to|have to|needs? to|i want|chose|choose|because|agreed|stays?)\b",
    re.IGNORECASE,
)


def weigh(prompt: str) -> tuple[int, str]:
    """How surely a prompt settles something, from 0 to 2, and the part of it that does."""
    sentences = [s.strip() for s in _SENTENCE.split(_CODE.sub("\n", prompt)) if s.strip()]
    weights = list(map(_weight, sentences))
    weight = max(weights, default=0)
    if len(prompt) <= _WHOLE_CHARACTERS:
        return weight, prompt
    chosen = [sentence for sentence, own in zip(sentences, weights, strict=True) if own == weight]
    return weight, one_line(" … ".join(chosen), _MOST_CHARACTERS)


def _weight(sentence: str) -> int:
    sentence = sentence.replace("\u2019", "'")
    if sentence.endswith(("?", "\uff1f")):
        return 0
    if _FIRM.search(sentence):
        return 2
    # The cues are English, so what is plainly another language gets the benefit of the doubt.
    foreign = any(letter.isalpha() and not letter.isascii() for letter in sentence)
    return int(foreign or bool(_MILD.search(sentence)))


def decisions(
    connection: Connection, call: Call, project: str | None, characters: int, *, any_project: bool
) -> list[Item]:
    """The firmest first and then the latest, as many as fit in `characters`."""
    where = call.context | {"project": project, "any_project": any_project}
    rows = [
        (*weigh(text), id, at) for id, at, text in connection.execute(SQL["own_prompts"], where)
    ]
    found: dict[str, Item] = {}
    for weight, text, id, at in sorted(rows, key=lambda row: -row[0]):
        told = label(at, f"id {id[:SHORT_ID]}")
        if weight and text not in found and (size := len(told) + len(text)) <= characters:
            characters -= size
            why = "it reads as a decision or a correction"
            found[text] = Item("message", id, Section.SAID, f'"{text}"', why, told, "prompt", at)
    return list(found.values())
