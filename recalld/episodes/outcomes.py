"""An episode's outcome: the agent's own sentences that best tell what came of it.

It is told from one reply, that of the first turn to do much of the work, since later turns mostly
adjust it. Other turns add a sentence each. Most of a sentence's score goes by its form, where it
stands and what it shares with the rest, so a language that the patterns lack still gets an outcome.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from heapq import nlargest
from itertools import islice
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
_TURNS_READ, _RECORDS_READ, _STATEMENTS_READ = 4, 3, 10
_CAUSE_READ = 3000
_MINOR = 1.5
"""A reply whose turn scores this far below the best is read only if the others say little."""
_FULL_REPLY = 10
"""A reply with fewer terms, such as "Done.", is less worth reading."""
_NEARLY, _LITTLE_SAID, _FOR_LITTLE = 1.2, 140, 0.9
"""How far a further sentence may score below the best, and how much more while little is said."""
_GOOD = 2.6
"""A sentence with this score is worth telling, however good the best is."""
_BRIEF, _REPEATS = 2, 0.6
"""A reply of so few sentences is quoted whole. This share of known terms makes one a repeat."""
_LONG_TALK = 8
"""In fewer turns without edits, the first reply is the answer. In more, it is only a start."""
_MUCH = 0.25
"""A turn did much of the work if it wrote this share of what the busiest turn did."""
_REMARK, _RECORD = -0.5, 1.0
_LISTED = ("item", "detail")
_FORMS: dict[Form, float] = {
    "sentence": 0.8,
    "lead": 0.7,
    "list": 0.2,
    "item": -0.3,
    "detail": -1.3,
}

_CAUSE = re.compile(
    r"\b(?:because|caus(?:e|ed|es|ing)|the (?:\w+ )?(?:issue|problem|bug|reason) (?:is|was)"
    r"|weil|ursache|porque|causa|parce|perché|потому|причин\w+)\b|因为|原因|导致|ため|때문|원인"
)
_CHOICE = re.compile(
    r"\b(?:instead|rather than|no longer|so that|reverted|dropped|kept"
    r"|the (?:issue|problem|bug|fix)"
    r"|statt|en lugar|au lieu|вместо)\b|\b(?:problem|solution|fix|before):|而不是|代わり|대신"
)
_CHECKS = re.compile(
    r"\b(?:tests?|lint\w*|build|checks)\b.{0,40}\b(?:pass\w*|clean|green|not run)\b"
)
ANY_WORK = terms(
    "issue problem change task tasks file files feature plan implementation refactoring have been"
    " both that found made fixed fixes complete verified updated addressed resolved successfully"
)
"""A sentence with no other terms says only that the work is done."""
_NOT_MENDED = re.compile(
    r"\b(?:did(?:n't| not) (?:help|fix)|same (?:error|failure)|not the (?:cause|reason)"
    r"|still (?:fail|crash|hang|broken|happen|tim\w+ out|(?:not|does(?:n't| not)) work))"
)
_LABELLED = re.compile(r"(?:\S+ ){1,5}[-\u2014\u2192] |(?:\S+ ){0,4}\S*`: ")
_CODE = re.compile(r"`[^`]*`")
_ADDRESSES = re.compile(r"\b[Yy]our?\b|^Yeah\b|\b(?:above|below)\W*$|!$")
_MODAL = re.compile(r" (?:would|could|should|might|needs? to|can just)\b|'d |^(?:We|If) ")
_CHANGED = re.compile(
    r"(?:I(?:'ve| have)? (?:\w+ly )?\w+ed|[A-Z][a-z]+[^e]ed|Made|Now|The (?:fix|change)"
    r"|(?:Fix|Solution|After)(?=:))\b"
)
_IS_CHANGED = re.compile(r" (?:now|no longer|ha(?:s|ve) been) ")
_HEADINGS = (
    (re.compile("cause|problem|bug|issue|fix|solution|why"), 0.35),
    (re.compile("summary|result"), 0.5),
    (re.compile("test|verif|validation|next step"), -0.6),
)
_TESTS = frozenset(terms("test tests testing"))


class _Source(NamedTuple):
    said: list[Statement]
    score: float
    """What each of its sentences starts with."""
    asked: set[str]
    """The terms of the prompt that it answers."""
    early: bool = False
    """It was said before the work."""


class _Sentence(NamedTuple):
    score: float
    source: int
    place: int
    text: str
    terms: set[str]
    form: Form


def outcome(
    turns: Sequence[Turn],
    scores: Mapping[int, float],
    records: Sequence[AgentCommit | PullRequest],
) -> list[str]:
    """Its sentences: the cause, then the reply or commit that says most, then the others."""
    # A pull request sums its commits up, and the commit that is explained most is the main one.
    written = nlargest(
        _RECORDS_READ,
        records,
        key=lambda record: (isinstance(record, PullRequest), len(record.body)),
    )
    bodies = [
        _Source(statements.of(record.body), _RECORD - 0.2 * rank, set())
        for rank, record in enumerate(written)
    ]
    chosen = _chosen([*_replies(turns, scores, _MINOR), *bodies], turns[0].asked, LIMIT)
    if _says_little(joined(chosen)):
        sources = [*_other_sources(turns), *_replies(turns, scores, math.inf), *bodies]
        return _chosen(sources, turns[0].asked, LIMIT)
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
    words = _CODE.sub("`", sentence)
    listed = (": " in words and "; " in words) or words.count(": ") > 1 or _LABELLED.match(words)
    asks = any(mark in words for mark in QUESTION_MARKS)
    return word_count(sentence) >= _SHORTEST and not (
        listed or asks or REFERS_BACK.match(sentence) or _ADDRESSES.search(words)
    )


def gives_reason(sentence: str) -> bool:
    return bool(_CAUSE.search(text := sentence.lower()) or _CHOICE.search(text))


def tells_change(sentence: str) -> bool:
    """Whether it says what is different now, and not only what was wrong."""
    return bool(_CHANGED.match(sentence) or _IS_CHANGED.search(sentence))


def _replies(turns: Sequence[Turn], scores: Mapping[int, float], minor: float) -> Iterator[_Source]:
    """Of the turns that speak for the episode, in order of time."""
    promise = {
        index: score + math.log(min(len(turns[index].answered) + 1, _FULL_REPLY))
        for index, score in scores.items()
        if turns[index].reply
    }
    read = nlargest(_TURNS_READ, promise, key=promise.__getitem__)
    began = next((index for index in read if turns[index].edited), 0)
    for index in sorted(read):
        turn, score = turns[index], scores[index]
        if turn.edited and index == read[0]:
            yield _causes(_diagnosis(turn), score + _REMARK, turn, _findings)
        if index < began:
            yield _causes(turn.conclusion, score, turn, statements.of)
        elif promise[index] > promise[read[0]] - minor:
            yield _Source(statements.of(turn.conclusion), score, turn.asked)


def _causes(text: str, score: float, turn: Turn, read: Callable[[str], list[Statement]]) -> _Source:
    """Of what was said before the work, only a cause still holds after it."""
    said = read(text) if _CAUSE.search(text[:_CAUSE_READ].lower()) else []
    causes = [statement for statement in said if _CAUSE.search(statement.text.lower())]
    return _Source(causes, score, turn.asked, early=True)


def turn_scores(
    turns: Sequence[Turn], work: Sequence[int], written: Sequence[WrittenLines]
) -> dict[int, float]:
    """By index, how likely a turn is to tell the main thing. An attempt that failed is left out."""
    lasting = {mark for row in written for mark in row.added}
    stayed, taken_back = Counter[str](), Counter[str]()
    for row in written:
        moved = len(lasting.intersection(row.taken_back))
        stayed[row.message] += len(row.added) + moved
        taken_back[row.message] += len(row.taken_back) - moved
    work = list(work) if any(work) else [len(turn.edited) for turn in turns]
    for index, turn in enumerate(turns[:-1]):
        if turn.reply is None:  # The next reply tells of this work too.
            work[index + 1] += work[index]
    telling = (at for at in reversed(range(len(turns))) if not _says_little(turns[at].conclusion))
    last_telling = next(telling, 0)
    scores, much, before = {}, max(work) * _MUCH, 0
    for index, turn in enumerate(turns):
        calls = [step.call.id for step in turn.steps] if turn.edited else []
        kept, lost = (sum(lines[call] for call in calls) for lines in (stayed, taken_back))
        refuted = index < last_telling and _NOT_MENDED.search(turns[index + 1].prompt[:200].lower())
        if refuted or (lost > 3 * kept and any(work[index + 1 :])):
            continue
        if not much:
            answers = index == 0 and len(turns) < _LONG_TALK
            scores[index] = 0.24 * math.log1p(len(turn.steps)) + 0.6 * answers
        elif before and turn.only_tests:
            scores[index] = -0.6  # Its reply often sums up all the work.
        elif work[index]:
            small, undone = min(math.log(work[index] / much), 0), lost / (lost + kept + 1)
            scores[index] = 0.9 * max(small, -2) - 0.7 * min(before, 2) - 2.5 * undone**2
            before += work[index] >= much and kept >= lost and turn.reply is not None
        else:
            scores[index] = -1.6
    return scores


def _diagnosis(turn: Turn) -> str:
    """The cause is told on the way to the first edit, and the last reply seldom repeats it."""
    first_edit = next(place for place, step in enumerate(turn.steps) if step.edits)
    remarks = [s.remark for s in turn.steps[: first_edit + 1] if s.remark and not s.call.subagent]
    return max(remarks[-3:], key=len, default="")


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
    read = [_read(source.said) for source in sources]
    held = [[terms(statement.text) for _, _, statement in own] for own in read]
    in_sentences = Counter(term for own in held for each in own for term in each)
    in_sources = Counter(term for own in held for term in set[str]().union(*own))
    most = math.log(sum(map(len, held)) + 1)
    for order, (source, own) in enumerate(zip(sources, held, strict=True)):
        opening = next((place for place, _, s in read[order] if not _says_little(s.text)), 0)
        for (place, rank, statement), its in zip(read[order], own, strict=True):
            often = sorted(map(in_sentences.__getitem__, its))[-5:]
            widely = sorted(map(in_sources.__getitem__, its))[-5:]
            score = (
                1.6 * source.score
                + _wording(statement)
                - 0.3 * math.log1p(rank)
                - 0.2 * math.log1p(place)
                + (0.9 if statement.form in ("sentence", "lead") else 0.4) * (place == opening)
                + 0.5 * min(len(its & ask), 4) / 4
                + 0.35 * min(len(its & source.asked), 4) / 4
                + 0.7 * math.log(math.prod(often)) / 5 / most
                + 0.6 * (sum(widely) - len(widely)) / 5 / len(sources)
                - 1.5 * (not its.isdisjoint(_TESTS) and ask.isdisjoint(_TESTS))
            )
            yield _Sentence(score, order, place, statement.text, its, statement.form)


def _read(said: list[Statement]) -> list[tuple[int, int, Statement]]:
    """The first sentences and the first items, each with its place among all and among its like.

    A long list of files often stands between the opening and the closing words.
    """
    read, seen = [], Counter[bool]()
    for place, statement in enumerate(said):
        if listed := statement.form in _LISTED:
            statement = statement._replace(text=statements.unlabelled(statement.text))
        if seen[listed] < _STATEMENTS_READ:
            read.append((place, seen[listed], statement))
        seen[listed] += 1
    return read


def _wording(statement: Statement) -> float:
    text, words = statement.text, word_count(statement.text)
    under = statement.under.lower()
    return (
        _FORMS.get(statement.form, 0)
        + 0.88 * math.log(min(max(words, 1), 18))
        - 0.65 * (words < 7)
        + 0.6 * tells_change(text)
        + 0.2 * gives_reason(text)
        - 0.6 * bool(_MODAL.search(text))
        - 0.9 * (not stands_alone(text))
        - 0.15 * max(text.count("`") // 2 - 2, 0)
        - 2.5 * _says_little(text)
        + sum(weight for pattern, weight in _HEADINGS if pattern.search(under))
    )


def _says_little(text: str) -> bool:
    words = word_count(text)
    if words < _SHORTEST or (words < 16 and _CHECKS.search(text.lower())):
        return True
    return words < 10 and bool(its := terms(text)) and its <= ANY_WORK


def _chosen(sources: list[_Source], ask: set[str], limit: int) -> list[str]:
    ranked = sorted(_scored(sources, ask), key=lambda sentence: -sentence.score)
    fitting = [sentence for sentence in ranked if len(sentence.text) <= limit]
    openers = (s for s in fitting if not (REFERS_BACK.match(s.text) or _says_little(s.text)))
    best = max(islice(openers, 8), key=lambda s: s.score + sources[s.source].score, default=None)
    if best is None:
        return [sentence.text for sentence in fitting[:1]]
    chosen, said, length = [best], set(best.terms), len(best.text)
    least = min(best.score - _NEARLY, _GOOD)
    for sentence in ranked:
        near = sentence.score >= least - _FOR_LITTLE * (length < _LITTLE_SAID)
        brief = sentence.source == best.source and len(sources[best.source].said) <= _BRIEF
        # A cause is told with its fix, in whatever form the agent gave that.
        mends = sentence.source == best.source and _lacks_fix(chosen) and _is_fix(sentence)
        if (
            (mends or ((near or brief) and _may_follow(sentence, chosen, sources)))
            and sentence is not best
            and len(chosen) < _MOST
            and length + len(sentence.text) < limit
            and share(sentence.terms, said) < _REPEATS
        ):
            chosen.append(sentence)
            said |= sentence.terms
            length += len(sentence.text) + 1
    # What was wrong comes before what was done about it.
    chosen.sort(key=lambda s: (not sources[s.source].early, s.source != best.source, *s[1:3]))
    return [sentence.text for sentence in chosen]


def _lacks_fix(chosen: list[_Sentence]) -> bool:
    return not any(tells_change(sentence.text) for sentence in chosen)


def _is_fix(sentence: _Sentence) -> bool:
    told = _CHANGED.match(sentence.text) and sentence.terms.isdisjoint(_TESTS)
    return bool(told) and not _says_little(sentence.text)


def _may_follow(sentence: _Sentence, chosen: list[_Sentence], sources: list[_Source]) -> bool:
    """Whether it can be read beside those, without the rest of its reply."""
    best, text = chosen[0], sentence.text
    beside = [other.place for other in chosen if other.source == sentence.source]
    if _says_little(text) or any(text[:-1] in other.text for other in chosen):
        return False
    if REFERS_BACK.match(text):
        # "This keeps…" speaks of the whole change, wherever it stands.
        whole = text.startswith("This ") and min(beside, default=sentence.place) < sentence.place
        follows = sentence.place - 1 in beside or (whole and not _lacks_fix(chosen))
        return follows and sentence.form != "list"
    if sources[sentence.source].early:
        return stands_alone(text) and not any(_CAUSE.search(s.text.lower()) for s in chosen)
    same = sentence.source == best.source or sources[best.source].early
    if sentence.form in _LISTED:
        # Beside whole sentences, an item must be one too.
        whole = stands_alone(text) and (tells_change(text) or gives_reason(text))
        items = sum(other.form in _LISTED for other in chosen)
        if best.form in _LISTED and not tells_change(best.text):
            return same and sentence.form == "item"
        return same and whole and items < 1 + 2 * (best.form in _LISTED)
    if same:
        return stands_alone(text) or (sentence.form == "sentence" and not _ADDRESSES.match(text))
    return stands_alone(text) and not (beside or _MODAL.search(text))
