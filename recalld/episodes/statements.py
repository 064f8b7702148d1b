"""A reply in Markdown as sentences that can be quoted alone, each with where it stood."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal, NamedTuple

from recalld.episodes import prose
from recalld.episodes.prose import COLONS, QUESTION_MARKS, Block, closed, word_count

LONGEST_LIST = 260
_LONGEST = 400
_CHATTER = re.compile(
    r"\b(?:let me|let's|here(?:'s| is| are)|i'll|i will|i need to|you(?:'re| are) (?:\w+ )?right"
    r"|(?:good|great) (?:catch|question|point|call)|if you(?:'d)? (?:want|like)"
    r"|now i|i can|i see|i have all|let me know|feel free|(?:would|do) you|i'm using"
    r"|you can (?:now )?(?:test|try|verify)|^try (?:it|\w+ing)|i understand"
    r"|to test|ready (?:for|to)|you just saw|you mentioned"
    r"|you (?:may|might) want|notice|up to you|that'll)\b"
)
_OFFER = re.compile(r"\b(?:if you|you c(?:an|ould)|options?|we need to|i'll)\b", re.I)
_PLEASANTRY = re.compile(
    r"(?:(?:you're|you are) (?:\w+ )?right|(?:good|great)(?: \w+)?|ah|yes|done|exactly|perfect"
    r"|(?:looking at|based on) [^,]{1,60})(?: [-—] |, |—)(?=\S)"
    r"|(?:result|summary|finding|change|changed behaviou?r|note): (?=\S)"
    r"|I(?:'ve| have) (?:successfully |also )?(?=\w+ed\b)",
    re.I,
)
_LONG_PATH = re.compile(r"(?<![\w/:.~-])/?(?:[\w.-]+/){3,}(?=[\w-]+\.\w)")
NAME = re.compile(r"`|\w[_.]\w|[a-z][A-Z]|#\d")
_FILE_LABEL = re.compile(
    r"`?[\w/.-]+\.[a-z]\w{0,4}[:\d-]*`?(?: \([^)]*\))?(?::| [-\u2013\u2014]) +"
)
_NUMBERING = re.compile(r"^\d+[.)] ")
_LINE_NUMBERS = re.compile(
    r" \((?:(?:at )?lines? |[\w/.]+\.\w+:)[\d, ~-]+\)| (?:on|at) lines? \d+(?:-\d+)?|(?<=`):\d+"
    r"|(?<=[a-z]):\d+(?:-\d+)?(?=`)|(?<=\.[a-z]{2}):\d+-\d+"
)
_TWICE = re.compile(r"(`[^`]{1,80}`)(?:,| \w{1,3}) \1")
REFERS_BACK = re.compile(
    r"(?:This|That|These|Those|It|They|But|So|Then|However|Without this|And|Or|Otherwise)\b"
    r"(?! (?:PR|branch|commit))"
)
_DETAIL = re.compile(r" [-\u2014] |: ")
_RUNS_ON = re.compile(r"(?:now|to|will): [A-Z][a-z]+ |by: \w+ing ")
_OPEN_END = re.compile(r",? (?:with|including|that \w+s|(?:by making|with) the following[\w ]*):$")
_WHICH = re.compile(r"^Which [^.]{1,60}\?$")
_CHOICE = re.compile(r"(?:Option )?[A-D][).:] ")
_DANGLING = re.compile(
    r"\b(?:[a-z]{1,3}|that|which|from|either|made to \S+|\w+ing"
    r"|now both \w+|could|(?:the following|this) \w+(?: \w+)?"
    r"|(?:that|by|will|now|would|should) \w+|because|like|with|follow\w+|shows?"
    r"|includes?|outputs?|returns?|prints?|contains?|does|says?|reads?):$"
    r"|(?:^|that |Now |: )(?:Looking at|Based on|[Ww]hen|[Ii]f) [^,]*:$"
)

Form = Literal["sentence", "lead", "list", "code", "item", "detail"]
"""A `lead` ended in a colon. A `list` and `code` are one with what it led to.

A `detail` is a table's row, an item within an item, or an item that only labels others.
"""


class Statement(NamedTuple):
    text: str
    form: Form
    under: str
    """The heading or the lead above it."""


def of(markdown: str, *, announces: bool = False) -> list[Statement]:
    """Without chatter, questions and offers. With `announces`, without the last sentence either."""
    found = (
        s._replace(text=_tidy(s.text)) for s in _statements(prose.straight(markdown), announces)
    )
    return [
        statement
        for statement in found
        if 0 < len(statement.text) <= _LONGEST
        and not (_is_chatter(statement.text) or _CHOICE.match(statement.text))
    ]


def texts(markdown: str) -> list[str]:
    return [statement.text for statement in of(markdown)]


def _statements(markdown: str, announces: bool) -> Iterator[Statement]:
    blocks = _before_choices([block for block in prose.blocks(markdown) if block.text])
    under, offered = "", False
    for index, block in enumerate(blocks):
        if block.kind == "heading":
            under, offered = block.text, bool(_OFFER.search(block.text))
        elif block.kind == "paragraph":
            said = prose.sentences(block.text)
            if announces and index == len(blocks) - 1:
                said.pop()
            offered = False
            for sentence in _with_antecedents(said):
                # What follows a question is on offer, and was not done.
                if offered := sentence.endswith(QUESTION_MARKS):
                    break
                if not sentence.endswith(COLONS):
                    yield Statement(closed(sentence), "sentence", under)
                elif found := _introduced(sentence, blocks[index + 1 : index + 20]):
                    yield Statement(*found, under)
            if block.text.endswith(COLONS):
                under = said[-1] if said else ""
                offered = offered or bool(_OFFER.search(block.text))
        elif block.kind in ("item", "row") and not offered and (text := _item(blocks, index)):
            whole = block.depth == 1 and block.kind == "item" and text == block.text
            form: Form = "item" if whole else "detail"
            yield Statement(closed(text), form, under)


def _before_choices(blocks: list[Block]) -> list[Block]:
    """In a reply that ends by asking which, they follow the last block that introduces anything."""
    if not (blocks and _WHICH.search(blocks[-1].text)):
        return blocks
    leads = (at for at, b in enumerate(blocks) if b.kind == "heading" or b.text.endswith(COLONS))
    return blocks[: max(leads, default=len(blocks))]


def _with_antecedents(said: list[str]) -> list[str]:
    """A sentence that points back at the one before it is told with that one."""
    joined: list[str] = []
    for sentence in said:
        refers = joined and REFERS_BACK.match(sentence) and word_count(joined[-1]) > 4
        pair = f"{joined[-1]} {sentence}" if refers else ""
        if pair and len(pair) < _LONGEST and not re.search(r"[?:]$|\? ", pair):
            joined[-1] = joined[-1] if _is_chatter(pair) else pair
        else:
            joined.append(sentence)
    return joined


def _introduced(lead: str, following: list[Block]) -> tuple[str, Form] | None:
    """A sentence that ends in a colon, with what it leads to, or alone if it says enough."""
    if _is_chatter(lead) or _OFFER.search(lead) or word_count(lead) < 2:
        return None
    listed = list(takewhile(lambda block: block.kind == "item", following))
    tops = [block.text for block in listed if block.depth == 1]
    whole = [text for text in tops if not text.endswith(COLONS)]
    items = [text.rstrip(".:") for text in whole or tops]
    if any(item.endswith(QUESTION_MARKS) for item in items):
        return None
    if following and following[0].kind == "code" and _is_one_line(code := following[0].text):
        return f"{lead} `{code}`.", "code"
    alone = _OPEN_END.sub(":", lead)
    if word_count(alone) >= (5 if NAME.search(alone) else 6) and not _DANGLING.search(alone):
        return closed(alone), "lead"
    if word_count(lead) < 3 or not items or any(_FILE_LABEL.match(item) for item in items):
        return None
    runs_on = whole and _RUNS_ON.match(f"{lead.rpartition(' ')[2]} {items[0]}")
    if runs_on or len(lead) + len("; ".join(items)) > LONGEST_LIST or len(items) < len(listed):
        items = [_DETAIL.split(item)[0] for item in items]
    if runs_on and all(" " in item for item in items):
        *most, last = (item[:1].lower() + item[1:] for item in items)
        text = f"{lead[:-1]} {', '.join(most)}{' and ' * bool(most)}{last}"
        form: Form = "lead"
    else:
        text, form = f"{lead} {'; '.join(items)}", "list"
    return (closed(text), form) if len(text) <= LONGEST_LIST else None


def unlabelled(text: str) -> str:
    """An item of a list of files, without its file."""
    label = _FILE_LABEL.match(text)
    return prose.capitalised(text[label.end() :]) if label else text


def _is_chatter(text: str) -> bool:
    return bool(_CHATTER.search(text.lower()))


def _is_one_line(code: str) -> bool:
    return len(code) <= 100 and "\n" not in code and "`" not in code


def _item(blocks: list[Block], index: int) -> str:
    """A list's item. One that only labels the items below it takes the first of them in."""
    block = blocks[index]
    text = block.text
    if text.endswith(COLONS) or word_count(text) < 5:
        below = takewhile(lambda other: other.depth > block.depth, blocks[index + 1 : index + 3])
        if details := "; ".join(other.text.rstrip(".:") for other in below):
            return f"{text.rstrip(':')}: {details}"
        return "" if word_count(text) < 8 else text
    return "" if text.endswith(QUESTION_MARKS) else text


def _tidy(sentence: str) -> str:
    sentence = _NUMBERING.sub("", sentence)
    if "`" in sentence or "line" in sentence or ":" in sentence:
        sentence = _TWICE.sub(r"\1", _LINE_NUMBERS.sub("", sentence))
    if opening := _PLEASANTRY.match(sentence):
        sentence = prose.capitalised(sentence[opening.end() :])
    return _LONG_PATH.sub("", sentence) if "/" in sentence else sentence
