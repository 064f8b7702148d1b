"""An episode's outcome: the agent's own sentences that best tell what came of it.

A sentence's score is the log of the odds that a reader would pick it. The weights were fitted by
logistic regression to model-labelled sentences of real episodes. Most go by where a sentence
stands and what it shares with the rest, so a language that the patterns lack still gets an outcome.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple

from recalld.agents.actions import Plan
from recalld.agents.base import Kind
from recalld.episodes import statements
from recalld.episodes.prose import QUESTION_MARKS, share, terms, word_count
from recalld.episodes.records import AgentCommit, PullRequest, WrittenLines
from recalld.episodes.statements import NAME, REFERS_BACK, Form, Statement
from recalld.episodes.turns import Turn

LIMIT = 600
_SHORTEST, _MOST = 4, 4
_TURNS_READ, _RECORDS_READ, _STATEMENTS_READ = 4, 3, 16
_FULL_REPLY = 10
"""A reply with fewer terms, such as "Done.", is less worth reading."""
_NEARLY, _LITTLE_SAID, _FOR_LITTLE = 1.2, 140, 0.8
"""How far a further sentence may score below the best, and how much more while little is said."""
_BRIEF, _REPEATS = 2, 0.6
"""A reply of so few sentences is quoted whole. This share of known terms makes one a repeat."""
_REMARK, _RECORD = -0.8, 0.3
_FORMS: dict[Form, float] = {"sentence": 0.7, "lead": 0.55, "detail": -0.55}

_REASON = re.compile(
    r"\b(?:because|caus(?:e|ed|es|ing)|instead|rather than|no longer|so that|reverted|dropped"
    r"|the (?:issue|problem|bug|fix|reason)|problem:|solution:|fix:"
    r"|weil|statt|ursache|porque|causa|en lugar|parce|au lieu|perché|потому|причин\w+|вместо)\b"
    r"|因为|原因|导致|而不是|ため|代わり|때문|원인|대신"
)
_CHECKS = re.compile(r"\b(?:tests?|lint\w*|build|checks)\b.{0,40}\b(?:pass\w*|clean|green)\b")
_NOT_MENDED = re.compile(
    r"\b(?:did(?:n't| not) (?:help|fix)|same (?:error|failure)|not the (?:cause|reason)"
    r"|still (?:fail|crash|hang|broken|happen|tim\w+ out|(?:not|does(?:n't| not)) work))"
)
_FILE_LABEL = re.compile(r"(?:\w+ )?`?[\w/.-]+\.\w+[:\d-]*`?(?: \([^)]*\))?(?::| -)")
_CODE = re.compile(r"`[^`]*`")
_ADDRESSES = re.compile(r"\b[Yy]our?\b|^(?:And|Also|Or|Yeah)\b")
_MODAL = re.compile(r" (?:would|could|should|might|needs? to)\b|'d ")
_CHANGED = re.compile(
    r"(?:I(?:'ve| have)? (?:\w+ly )?\w+ed|[A-Z][a-z]+[^e]ed|Made|Now|The (?:fix|change))\b"
)
_HEADINGS = (
    (re.compile("cause|problem|bug|issue|fix|solution|why"), 0.35),
    (re.compile("summary|result"), 0.5),
    (re.compile("test|verif"), -0.45),
)
_TESTS = frozenset(terms("test tests testing"))


class _Source(NamedTuple):
    said: list[Statement]
    score: float
    """What each of its sentences starts with."""
    asked: set[str]
    """The terms of the prompt that it answers."""


class _Sentence(NamedTuple):
    score: float
    source: int
    place: int
    text: str
    terms: set[str]


def outcome(
    turns: Sequence[Turn],
    scores: Mapping[int, float],
    records: Sequence[AgentCommit | PullRequest],
) -> list[str]:
    """Its sentences. Those of the reply or commit that says most come first."""
    sources = list(_replies(turns, scores))
    sources += [_Source(statements.of(r.body), _RECORD, set()) for r in records[-_RECORDS_READ:]]
    chosen = _chosen(sources, turns[0].asked, LIMIT)
    if word_count(joined(chosen)) < _SHORTEST:
        return _chosen([*_other_sources(turns), *sources], turns[0].asked, LIMIT)
    return chosen


def joined(sentences: list[str]) -> str:
    return " ".join(sentences).replace("\u3002 ", "\u3002")


def summary(markdown: str, limit: int = LIMIT) -> str:
    """The outcome of one reply, for a reader who asks about a single turn."""
    return joined(_chosen([_Source(statements.of(markdown), 0, set())], set(), limit))


def finding(remark: str) -> str:
    """What the agent found, from words said between tool calls, without what it will do next."""
    return joined(_chosen([_Source(_findings(remark), 0, set())], set(), statements.LONGEST_LIST))


def stands_alone(sentence: str) -> bool:
    """Whether a chosen sentence is clear to a reader who has neither the ask nor the rest."""
    listed = sentence.count("; ") > 1 or _FILE_LABEL.match(sentence) or sentence.count(": ") > 1
    asks = any(mark in _CODE.sub("", sentence) for mark in QUESTION_MARKS)
    return word_count(sentence) >= _SHORTEST and not (
        listed or asks or REFERS_BACK.match(sentence) or _ADDRESSES.search(sentence)
    )


def gives_reason(sentence: str) -> bool:
    return bool(_REASON.search(sentence.lower()))


def tells_change(sentence: str) -> bool:
    """Whether it says what is different now, and not only what was wrong."""
    return bool(_CHANGED.match(sentence)) or " now " in sentence or " no longer " in sentence


def _replies(turns: Sequence[Turn], scores: Mapping[int, float]) -> Iterator[_Source]:
    """Of the turns that speak for the episode, in order of time."""
    promise = {
        index: score + math.log(min(len(turns[index].answered) + 1, _FULL_REPLY))
        for index, score in scores.items()
        if turns[index].reply
    }
    for index in sorted(nlargest(_TURNS_READ, promise, key=promise.__getitem__)):
        turn = turns[index]
        if turn.edited:
            yield _Source(_diagnosis(turn), scores[index] + _REMARK, turn.asked)
        yield _Source(statements.of(turn.conclusion), scores[index], turn.asked)


def turn_scores(
    turns: Sequence[Turn], work: Sequence[int], written: Sequence[WrittenLines]
) -> dict[int, float]:
    """By index, how likely a turn is to tell the main thing. An attempt that failed is left out."""
    taken_back = Counter[str]()
    for row in written:
        taken_back[row.message] += len(row.taken_back)
    edits = any(turn.edited for turn in turns)
    telling = (at for at in reversed(range(len(turns))) if not _says_little(turns[at].conclusion))
    last_telling = next(telling, 0)
    scores, later, whole = {}, sum(work), max(sum(work), 1)
    for index, turn in enumerate(turns):
        later -= work[index]
        lost = sum(taken_back[step.call.id] for step in turn.steps) if turn.edited else 0
        refuted = index < last_telling and _NOT_MENDED.search(turns[index + 1].prompt[:200].lower())
        if not (refuted or (later and lost >= max(work[index], 1))):
            scores[index] = (
                0.24 * math.log1p(len(turn.steps))
                - 0.24 * math.log1p(min(word_count(turn.prompt), 60))
                - 0.7 * later / whole
                - 0.8 * (edits and not turn.edited)
            )
    return scores


def _diagnosis(turn: Turn) -> list[Statement]:
    """The cause is told on the way to the first edit, and the last reply seldom repeats it."""
    first_edit = next(place for place, step in enumerate(turn.steps) if step.edits)
    remarks = [s.remark for s in turn.steps[: first_edit + 1] if s.remark and not s.call.subagent]
    return _findings(max(remarks[-3:], key=len, default=""))


def _other_sources(turns: Sequence[Turn]) -> Iterator[_Source]:
    """For work that never reached a last reply, or whose reply says only that it is done."""
    steps = [step for turn in turns[-3:] for step in turn.steps]
    entries = [entry for turn in turns[-3:] for entry in turn.entries]
    for plan in [a for step in steps for a in step.actions if isinstance(a, Plan)][-1:]:
        yield _Source(statements.of(plan.text), 0, set())
    for entry in [entry for entry in entries if entry.kind == Kind.SUMMARY][-1:]:
        # Its first paragraph is the client's preface.
        yield _Source(statements.of(entry.text.partition("\n\n")[2] or entry.text), -0.6, set())
    for entry in [entry for entry in entries if entry.kind == Kind.REPLY and entry.subagent][-1:]:
        yield _Source(_findings(entry.text), -0.4, set())
    for step in [step for step in steps if word_count(step.remark) > 12][-3:]:
        yield _Source(_findings(step.remark), -0.2, set())


def _findings(remark: str) -> list[Statement]:
    """The last sentence before a tool call announces that call."""
    return [
        statement
        for statement in statements.of(remark, announces=True)
        if word_count(statement.text) >= 12
        or NAME.search(statement.text)
        or gives_reason(statement.text)
    ]


def _scored(sources: list[_Source], ask: set[str]) -> Iterator[_Sentence]:
    held = [[terms(s.text) for s in source.said[:_STATEMENTS_READ]] for source in sources]
    in_sentences = Counter(term for own in held for each in own for term in each)
    in_sources = Counter(term for own in held for term in set[str]().union(*own))
    most = math.log(sum(map(len, held)) + 1)
    for order, (source, own) in enumerate(zip(sources, held, strict=True)):
        for place, (statement, its) in enumerate(zip(source.said, own, strict=False)):
            often = sorted(map(in_sentences.__getitem__, its))[-5:]
            widely = sorted(map(in_sources.__getitem__, its))[-5:]
            score = (
                source.score
                + _wording(statement)
                - 0.37 * math.log1p(place)
                + 0.5 * min(len(its & ask), 4) / 4
                + 0.35 * min(len(its & source.asked), 4) / 4
                + 0.7 * math.log(math.prod(often)) / 5 / most
                + 0.6 * (sum(widely) - len(widely)) / 5 / len(sources)
                - 0.75 * (not its.isdisjoint(_TESTS) and ask.isdisjoint(_TESTS))
            )
            yield _Sentence(score, order, place, statement.text, its)


def _wording(statement: Statement) -> float:
    text, words = statement.text, word_count(statement.text)
    under = statement.under.lower()
    return (
        _FORMS.get(statement.form, 0)
        + 0.88 * math.log(min(max(words, 1), 30))
        - 0.65 * (words < 7)
        + 0.5 * tells_change(text)
        + 0.2 * gives_reason(text)
        - 0.35 * bool(_MODAL.search(text))
        - 0.45 * _says_little(text)
        + sum(weight for pattern, weight in _HEADINGS if pattern.search(under))
    )


def _says_little(text: str) -> bool:
    words = word_count(text)
    return words < _SHORTEST or (words < 16 and bool(_CHECKS.search(text.lower())))


def _chosen(sources: list[_Source], ask: set[str], limit: int) -> list[str]:
    ranked = sorted(_scored(sources, ask), key=lambda sentence: -sentence.score)
    chosen: list[_Sentence] = []
    said, length = set[str](), 0
    for sentence in ranked:
        if chosen:
            best, little = chosen[0], length < _LITTLE_SAID
            near = sentence.score >= best.score - _NEARLY - _FOR_LITTLE * little
            brief = sentence.source == best.source and len(sources[best.source].said) <= _BRIEF
            if len(chosen) == _MOST or not (near or brief) or _says_little(sentence.text):
                continue
        if length + len(sentence.text) <= limit and share(sentence.terms, said) < _REPEATS:
            chosen.append(sentence)
            said |= sentence.terms
            length += len(sentence.text) + 1
    order = list(dict.fromkeys(sentence.source for sentence in chosen))
    return [s.text for s in sorted(chosen, key=lambda s: (order.index(s.source), s.place))]
