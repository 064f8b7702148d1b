"""An episode's outcome: the agent's own sentences that best tell what came of it.

Sentences are chosen by where they stand and what they share with the ask. The patterns of
words below only adjust that choice, so a language that they lack still gets an outcome.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

import msgspec

from recalld.agents.actions import Plan
from recalld.agents.base import Kind
from recalld.episodes import prose
from recalld.episodes.prose import COLONS, QUESTION_MARKS, Block, closed, share, terms, word_count
from recalld.episodes.records import AgentCommit, PullRequest, WrittenLines
from recalld.episodes.turns import Turn, work_of

LIMIT = 600
_SHORTEST = 4
_LONGEST_SENTENCE, _LONGEST_LIST = 400, 260
_LEAST, _WORTH = 0.1, 0.95
"""What a further sentence must be worth. It rises as the outcome fills."""
_REASON = re.compile(
    r"\b(?:because|caus(?:e|ed|es|ing)|instead|rather than|no longer|so that|reverted|dropped"
    r"|the (?:issue|problem|bug|fix|reason)|problem:|solution:|fix:"
    r"|weil|statt|ursache|porque|causa|en lugar|parce|au lieu|perché|потому|причин\w+|вместо)\b"
    r"|因为|原因|导致|而不是|ため|代わり|때문|원인|대신",
    re.I,
)
_CHATTER = re.compile(
    r"\b(?:let me|let's|here(?:'s| is| are)|i'll|i will|i need to|you(?:'re| are) (?:\w+ )?right"
    r"|(?:good|great) (?:catch|question|point|call)|if you(?:'d)? (?:want|like)"
    r"|now i|i can|i see|i have all|let me know|feel free"
    r"|you can (?:now )?(?:test|try|verify)"
    r"|try (?:running|it)|to test|ready (?:for|to)|you just saw|notice|up to you|that'll)\b",
    re.I,
)
_OFFER = re.compile(r"\b(?:if you|you c(?:an|ould)|options?|we need to|i'll)\b", re.I)
_PLEASANTRY = re.compile(
    r"(?:(?:you're|you are) (?:\w+ )?right|(?:good|great)(?: \w+)?|ah|yes|done|exactly|perfect)"
    r"(?: [-—] |, |—)(?=\S)|(?:result|summary|finding): (?=\S)",
    re.I,
)
_CHECKS = re.compile(r"\b(?:tests?|lint\w*|build|checks)\b.{0,40}\b(?:pass\w*|clean|green)\b", re.I)
_LONG_PATH = re.compile(r"(?<![\w/:.~-])/?(?:[\w.-]+/){3,}(?=[\w-]+\.\w)")
_NAME = re.compile(r"`|\w[_.]\w|[a-z][A-Z]|#\d")
_NUMBERING = re.compile(r"^\d+[.)] ")
_LINE_NUMBERS = re.compile(r" \((?:at )?lines? [\d, ~-]+\)|(?<=[a-z]):\d+(?:-\d+)?(?=`)|(?<=`):\d+")
_TWICE = re.compile(r"(`[^`]{1,80}`)(?:,| \w{1,3}) \1")
_FILE_LABEL = re.compile(r"(?:\w+ )?`?[\w/.-]+\.\w+[:\d-]*`?(?: \([^)]*\))?(?::| -)")
_REFERS_BACK = re.compile(
    r"(?:This|That|These|Those|It|They|But|So|Then|However|Without this)\b(?! PR)"
)
_TESTS = re.compile(r"\bTest[A-Z]|test_\w|_test\b|\.(?:test|spec)\.|\btests?\b", re.A)
_CODE = re.compile(r"`[^`]*`")
_ADDRESSES = re.compile(r"\b[Yy]our?\b|^(?:And|Also|Or|Yeah)\b")
_TENTATIVE = re.compile(r"^(?:Currently|Looking at)\b|\b(?:would be to|should now|is likely)\b")
_CHANGED = re.compile(
    r"^(?:I(?:'ve| have)? (?:\w+ly )?\w+ed|[A-Z][a-z]+[^e]ed|Made|Now|The (?:fix|change))\b"
    r"|\b(?:now|no longer) \w+"
)
_DETAIL = re.compile(r" [-\u2014] |: ")
_WHICH = re.compile(r"^Which [^.]{1,60}\?$")
_CHOICE = re.compile(r"(?:Option )?[A-D][).:] ")
_DANGLING = re.compile(
    r"\b(?:[a-z]{1,3}|that|which|from|either|made to \S+|\w+ing"
    r"|(?:that|by|will|now|would|should) \w+|because|like|with|follow\w+|shows?"
    r"|includes?|outputs?|returns?|prints?|contains?|does|says?|reads?):$"
    r"|^(?:Looking at|Based on) [^,]*:$"
)


class _Statement(msgspec.Struct):
    text: str
    weight: float
    """From its place in the text."""


def outcome(
    turns: Sequence[Turn],
    written: Sequence[WrittenLines],
    records: Sequence[AgentCommit | PullRequest],
) -> str:
    subject = turns[0].asked
    sources = list(_conclusions(turns, written, records))
    chosen = _chosen(sources, subject, LIMIT)
    if word_count(chosen) < _SHORTEST:
        return _chosen([*_other_sources(turns), *sources], subject, LIMIT)
    return chosen


def summary(markdown: str, limit: int = LIMIT) -> str:
    """The outcome of one reply, for a reader who asks about a single turn."""
    return _chosen([(list(_statements(markdown)), 1.0)], set(), limit)


def statements(markdown: str) -> list[str]:
    """The sentences of a reply that could stand in an outcome."""
    tidied = (_tidy(statement.text) for statement in _statements(markdown))
    return [text for text in tidied if _worth(text, set())]


def stands_alone(sentence: str) -> bool:
    """Whether a chosen sentence is clear to a reader who has neither the ask nor the rest."""
    listed = sentence.count("; ") > 1 or _FILE_LABEL.match(sentence) or sentence.count(": ") > 1
    asks = any(mark in _CODE.sub("", sentence) for mark in QUESTION_MARKS)
    return word_count(sentence) >= _SHORTEST and not (
        listed or asks or _REFERS_BACK.match(sentence) or _ADDRESSES.search(sentence)
    )


def gives_reason(sentence: str) -> bool:
    return bool(_REASON.search(sentence))


def tells_change(sentence: str) -> bool:
    """Whether it says what is different now, and not only what was wrong."""
    return bool(_CHANGED.search(sentence))


def finding(remark: str) -> str:
    """What the agent found, from words said between tool calls, without what it will do next."""
    return _chosen([(_findings(remark), 1.0)], set(), _LONGEST_LIST)


_Source = tuple[list[_Statement], float]


def _conclusions(
    turns: Sequence[Turn],
    written: Sequence[WrittenLines],
    records: Sequence[AgentCommit | PullRequest],
) -> Iterator[_Source]:
    """In order of time."""
    replied = [turn for turn in turns if turn.reply]
    for index, weight in sorted(_weights(replied, written).items()):
        turn = replied[index]
        if weight == 1 or not index:
            yield _diagnosis(turn), 0.8 * weight
        yield list(_statements(turn.conclusion)), weight
    for record in records[-2:]:
        yield list(_statements(record.body)), 1.0


def _diagnosis(turn: Turn) -> list[_Statement]:
    """The cause is told on the way to the first edit, and the last reply seldom repeats it."""
    if not turn.edited:
        return []
    first_edit = next(place for place, step in enumerate(turn.steps) if step.edits)
    remarks = [s.remark for s in turn.steps[: first_edit + 1] if s.remark and not s.call.subagent]
    return _findings(max(remarks[-3:], key=len, default=""))


def _weights(turns: list[Turn], written: Sequence[WrittenLines]) -> dict[int, float]:
    """The turns that speak for the episode: the first, the last, and those that did the work."""
    if not turns:
        return {}
    work, taken_back = work_of(turns, written), Counter[str]()
    for row in written:
        taken_back[row.message] += len(row.taken_back)
    last = len(turns) - 1
    edits = [index for index, turn in enumerate(turns) if turn.edited]
    if not edits:
        fullest = max(range(last + 1), key=lambda index: len(turns[index].answered))
        return {last: 0.85} | {fullest: 0.9} | {0: 1.0 if last < 2 else 0.8}
    # A small change at the end is a touch-up, and says little of the whole.
    closing = 0.55 + 0.4 * min(3 * work[edits[-1]] / max(*work, 1), 1)
    # Talk that came several turns before any edit is seldom about it.
    opening = 0.4 if edits[0] > 2 else 0.8 if last < 3 else 0.65
    weights = {0: opening} | {last: 0.6} | {edits[-1]: closing}
    weights[max(edits, key=lambda index: (work[index], index))] = 1.0
    if edits[-1] > 0 and sum(taken_back[step.call.id] for step in turns[0].steps) >= max(
        work[0], 1
    ):
        del weights[0]  # It tells of an attempt that did not last.
    return weights


def _other_sources(turns: Sequence[Turn]) -> Iterator[_Source]:
    """For work that never reached a last reply, or whose reply says only that it is done."""
    steps = [step for turn in turns[-3:] for step in turn.steps]
    entries = [entry for turn in turns[-3:] for entry in turn.entries]
    for plan in [a for step in steps for a in step.actions if isinstance(a, Plan)][-1:]:
        yield list(_statements(plan.text)), 1.0
    for entry in [entry for entry in entries if entry.kind == Kind.SUMMARY][-1:]:
        # Its first paragraph is the client's preface.
        yield list(_statements(entry.text.partition("\n\n")[2] or entry.text)), 0.7
    for entry in [entry for entry in entries if entry.kind == Kind.REPLY and entry.subagent][-1:]:
        yield _findings(entry.text), 0.8
    for step in [step for step in steps if word_count(step.remark) > 12][-3:]:
        yield _findings(step.remark), 0.9


def _findings(remark: str) -> list[_Statement]:
    """The last sentence before a tool call announces that call."""
    found = list(_statements(remark, announces=True))
    return [
        statement
        for statement in found
        if word_count(statement.text) >= 12
        or _NAME.search(statement.text)
        or _REASON.search(statement.text)
    ]


def _statements(markdown: str, announces: bool = False) -> Iterator[_Statement]:
    blocks = [block for block in prose.blocks(markdown) if block.text]
    if blocks and _WHICH.search(blocks[-1].text):
        # The choices follow the last block that introduces anything.
        leads = (
            at for at, b in enumerate(blocks) if b.kind == "heading" or b.text.endswith(COLONS)
        )
        blocks = blocks[: max(leads, default=len(blocks))]
    heading, offered, aside = "", False, False
    for index, block in enumerate(blocks):
        if block.kind in ("heading", "paragraph"):
            aside = block.text.endswith(COLONS) or block.kind == "heading"
            aside = aside and index > 1 and bool(_TESTS.search(block.text.lower()))
        weight = (0.75 + 0.45 / (1 + index / 2)) * (0.6 if aside else 1)
        if block.kind == "heading":
            heading = _NUMBERING.sub("", block.text).rstrip(":")
            offered = bool(_OFFER.search(heading))
        elif block.kind == "paragraph":
            said = prose.sentences(block.text)
            if announces and index == len(blocks) - 1:
                said.pop()
            said = _with_antecedents(said)
            offered = False
            for place, sentence in enumerate(said):
                # What follows a question is on offer, and was not done.
                offered = offered or sentence.endswith(QUESTION_MARKS)
                if offered:
                    break
                bonus = 1.3 if _REASON.search(f"{heading}:") and not place else 1
                if sentence.endswith(COLONS):
                    yield from _introduced(sentence, blocks[index + 1 : index + 20], weight * bonus)
                else:
                    yield _Statement(closed(sentence), weight * bonus)
            heading = ""
            offered = offered or (block.text.endswith(COLONS) and bool(_OFFER.search(block.text)))
        elif block.kind in ("item", "row") and not offered and (text := _item(blocks, index)):
            weight *= 0.65 if block.depth == 1 and block.kind == "item" else 0.45
            # The episode lists its files already.
            yield _Statement(closed(text), weight * (0.6 if _FILE_LABEL.match(text) else 1))


def _with_antecedents(said: list[str]) -> list[str]:
    """A sentence that points back at the one before it is told with that one."""
    joined: list[str] = []
    for sentence in said:
        refers = joined and _REFERS_BACK.match(sentence) and word_count(joined[-1]) > 4
        pair = f"{joined[-1]} {sentence}" if refers else ""
        if pair and len(pair) < _LONGEST_SENTENCE and not re.search(r"[?:]$|\? ", pair):
            joined[-1] = pair if not _CHATTER.search(pair) else joined[-1]
        else:
            joined.append(sentence)
    return joined


def _introduced(lead: str, following: list[Block], weight: float) -> Iterator[_Statement]:
    """A sentence that ends in a colon, with what it leads to, or alone if it says enough."""
    if _CHATTER.search(lead) or _OFFER.search(lead) or word_count(lead) < 2:
        return
    listed = list(takewhile(lambda block: block.kind == "item", following))
    items = [block.text.rstrip(".:") for block in listed if block.depth == 1]
    if any(item.endswith(QUESTION_MARKS) for item in items):
        return
    labels = [_DETAIL.split(item)[0] for item in items]
    if items and len(items) == len(listed) and len(lead) + len("; ".join(items)) < _LONGEST_LIST:
        yield _Statement(closed(f"{lead} {'; '.join(items)}"), weight)
    elif items and _DANGLING.search(lead) and len(lead) + len("; ".join(labels)) < _LONGEST_LIST:
        yield _Statement(closed(f"{lead} {'; '.join(labels)}"), weight * 0.8)
    elif following and following[0].kind == "code" and _is_one_line(code := following[0].text):
        yield _Statement(f"{lead} `{code}`.", weight * 0.7)
    elif word_count(lead) >= (6 if _NAME.search(lead) else 8) and not _DANGLING.search(lead):
        yield _Statement(closed(lead), weight * 0.85)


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


def _worth(text: str, subject: set[str]) -> float:
    words = word_count(text)
    shared = len(terms(text) & subject)
    worth = min(words, 10) / 10 * (1 + 0.2 * min(shared, 3))
    if _NAME.search(text):
        worth *= 1.1
    elif not shared and words < 10:
        worth *= 0.6
    if _REASON.search(text):
        worth *= 1.4
    if tells_change(text):
        worth *= 1.25
    if _REFERS_BACK.match(text):
        worth *= 0.65
    if _ADDRESSES.search(text) or _TENTATIVE.search(text):
        worth *= 0.6
    if _CHECKS.search(text) and words < 16:
        worth *= 0.4
    elif _TESTS.search(text) and subject.isdisjoint(("test", "tests", "testi")):
        worth *= 0.6
    # A sentence that lists things or quotes much code tells what was touched, and not why.
    worth *= 0.8 if text.count(";") > 1 or text.count("`") > 8 else 1
    unfit = _CHATTER.search(text) or _CHOICE.match(text) or len(text) > _LONGEST_SENTENCE
    return 0 if unfit else worth


def _chosen(sources: list[_Source], subject: set[str], limit: int) -> str:
    """Each source's best sentence has a head start, so that a long reply leaves room for others."""
    ranked = []
    for order, (statements, weight) in enumerate(sources):
        texts = [_tidy(statement.text) for statement in statements]
        worths = [s.weight * _worth(t, subject) for s, t in zip(statements, texts, strict=True)]
        best = max(worths, default=0)
        ranked += [
            (weight * worth * (1.4 if worth == best else 1), (order, place), text)
            for place, (worth, text) in enumerate(zip(worths, texts, strict=True))
            if worth
        ]
    ranked.sort(key=lambda row: -row[0])
    chosen: list[tuple[tuple[int, int], str]] = []
    said, length = set[str](), 0
    for worth, place, text in ranked:
        if chosen and worth < _LEAST + _WORTH * min(length / (limit * 0.55) + 0.03, 1):
            break
        if chosen and word_count(text) < 4:
            continue
        if length + len(text) <= limit and share(terms(text), said) < 0.7:
            chosen.append((place, text))
            said |= terms(text)
            length += len(text) + 1
    return " ".join(text for _, text in sorted(chosen)).replace("\u3002 ", "\u3002")


def _tidy(sentence: str) -> str:
    sentence = _TWICE.sub(r"\1", _LINE_NUMBERS.sub("", _NUMBERING.sub("", sentence)))
    if opening := _PLEASANTRY.match(sentence):
        sentence = prose.capitalised(sentence[opening.end() :])
    return _LONG_PATH.sub("", sentence) if "/" in sentence else sentence
