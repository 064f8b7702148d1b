"""The judge that needs no model. It proposes on hard signals, in the writer's own words."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from recalld.distil import claims, sentences, signals
from recalld.distil.sentences import REASON, plain, words
from recalld.distil.shapes import RULES, Finding, Proposal, ThreadTurn, Window
from recalld.history.repository_items import RepositoryItem

_LONGEST_SENTENCE = 500
_TYPED_CHARACTERS = 1200
"""A longer prompt was mostly pasted, as a plan or a review is."""
_EXPLICIT = ("an explicit rule", "a stated decision")
_MOST_IN_A_TURN = 5
_MOST_SWAPPED = 4

_LEAD_IN = words(r"^(?:(?:ok(?:ay)?|yes|yeah|yep|so|and|but|also|right|well|good|great)[,.!]? +)+")
_CONTINUES = words(r"(?:because|since|otherwise|the reason|that way|reason:|why:)")
_REVERT = re.compile(r"This reverts commit ([0-9a-f]{7,64})")
_REVERTED = words(r"^revert\b:? *\"?(.+?)\"?(?: \(#\d+\))?$")
_ROUTINE = words(
    r"^(?:merge|fix|bump|typo|wip|test|docs?\b|style|lint|format|release|update (?:readme|change))"
)
_STATUS = words(
    r"(?m)^[\s#*_:-]*status[\s*_:=\"'-]*(?:superseded|deprecated|rejected|proposed|draft|withdrawn)"
)
_DECISION_SECTION = words(
    r"(?m)^[#=* \t]*(?:the )?decision(?: outcome)?[*: \t]*\n(?:[=~-]{3,}\n)?\s*((?:[^#\n].*\n?)+)"
)
_PASSING = words(
    r"\b(?:for now|right now|this time|for the moment|temporarily|today|tomorrow|first[.!]?$"
    r"|(?:in|for) this (?:one|pr|branch|session|case)\b|(?:option|step|line) (?:\d+|(?-i:[A-D]))\b"
    r"|(?:do|with|take|pick) +(?:\d|(?-i:[A-D]))(?:[,.]|$| and| for| because)"
    r"|let'?s (?:commit|push|look|check|review|run|fix)\b|\b(?:refactor|ignore) (?:this|that|it)\b"
    r"|\bjust (?:validate|check|tell|show|explain|look|run)\b"
    r"|(?:want|like) (?:you )?to (?:see|know|understand|check|look|review|test|make sure))"
)


class RuleJudge:
    name = RULES
    window_characters = 0

    def propose(self, window: Window, held: Sequence[Finding]) -> list[Proposal]:
        return [_reversing(p, held) for turn in window.turns for p in _proposals(turn, held)]

    def criticise(self, findings: Sequence[Finding]) -> list[bool]:
        return [finding.place != "session" or _lasts(finding.text) for finding in findings]


def _lasts(text: str) -> bool:
    """It must say something to one who was not there, and outlast the task."""
    claim = claims.read(text)
    stands_alone = len(claim.mentions) > 1 or claim.taken or claim.given_up
    return bool(stands_alone) and not _PASSING.search(text)


def _proposals(turn: ThreadTurn, held: Sequence[Finding]) -> Iterator[Proposal]:
    if turn.writing is None:
        return _said(turn, held)
    if turn.writing.kind == "commit":
        return _committed(turn, turn.writing, held)
    return _written(turn)


def _reversing(proposal: Proposal, held: Sequence[Finding]) -> Proposal:
    claim = claims.read(proposal.text or proposal.quote)
    undone = (old.id for old in held if claims.contradicts(claim, claims.read(old.text)))
    return replace(proposal, reverses=(*proposal.reverses, *undone))


def _undoes(quote: str, held: Sequence[Finding]) -> bool:
    if not held or not ((claim := claims.read(quote)).given_up or claim.reconsidered):
        return False
    return any(claims.contradicts(claim, claims.read(old.text)) for old in held)


def _replaces(first: str, second: str, held: Sequence[Finding]) -> bool:
    """Whether one sentence only takes a finding back, and the next says what comes in its place."""
    if not _undoes(first, held) or claims.read(first).taken or REASON.search(first):
        return False
    chooses = claims.read(second).taken or signals.in_speech(plain(second))
    return bool(chooses) and not any(map(sentences.is_speculation, (first, second)))


def _statements(text: str, held: Sequence[Finding] = (), *, wrapped: bool = False) -> Iterator[str]:
    """Each sentence, together with the next if that gives its reason or finishes it."""
    spans, own = list(sentences.sentences(text, wrapped=wrapped)), sentences.own_words(text)
    while spans:
        start, end = spans.pop(0)
        if spans and own[start : spans[0][1]] == text[start : spans[0][1]]:
            opens = text[start:end].endswith(":") or not claims.content(text[start:end])
            if _replaces(text[start:end], text[slice(*spans[0])], held):
                opens = _undoes(text[start : spans[0][1]], held)
            if (opens or _CONTINUES.match(text, spans[0][0])) and text[end - 1] != "?":
                end = spans.pop(0)[1]
        if end - start <= _LONGEST_SENTENCE:
            yield text[start:end]


def _tidy(quote: str) -> str:
    text: str = _LEAD_IN.sub("", plain(quote))
    first = text.partition(" ")[0].replace("'", "").rstrip(",")
    return text[0].upper() + text[1:] if first.isalpha() and first.islower() else text


def _said(turn: ThreadTurn, held: Sequence[Finding]) -> Iterator[Proposal]:
    typed = len(" ".join(sentences.own_words(turn.text).split())) <= _TYPED_CHARACTERS
    room = _MOST_IN_A_TURN
    for quote in _statements(turn.text, held):
        signal = signals.in_speech(plain(quote))
        if typed and not signal and _undoes(quote, held):
            signal = "decision", "a change of mind"
        if signal and room and (typed or signal[1] in _EXPLICIT):
            room -= 1
            yield Proposal(turn.id, quote, _tidy(quote), *signal)


def _written(turn: ThreadTurn) -> Iterator[Proposal]:
    if _STATUS.search(turn.text):
        return
    sections = [found[1].strip() for found in _DECISION_SECTION.finditer(turn.text)]
    for section in sections:
        if spans := list(sentences.sentences(section, wrapped=True)):
            ends = [end for _, end in spans[:3] if end <= _LONGEST_SENTENCE] or [spans[0][1]]
            quote = section[spans[0][0] : ends[-1]]
            yield Proposal(turn.id, quote, _tidy(quote), signal="a decision record")
    for quote in () if sections else _statements(turn.text, wrapped=True):
        if signal := signals.in_prose(plain(quote)):
            yield Proposal(turn.id, quote, _tidy(quote), *signal)


def _committed(
    turn: ThreadTurn, commit: RepositoryItem, held: Sequence[Finding]
) -> Iterator[Proposal]:
    """A commit makes one proposal at most."""
    subject, _, body = turn.text.partition("\n")
    said = [s for s in _statements(body, wrapped=True) if not _REVERT.search(s)]
    reason = next((s for s in [subject, *said] if REASON.search(s)), None)
    quote, claim = reason or subject, claims.read(subject)

    def proposal(headline: str, signal: str, why: str | None = reason) -> Proposal:
        told = "" if why in (None, headline) else f" {_tidy(why or '')}"
        return Proposal(turn.id, quote, f"{plain(headline).rstrip('.')}.{told}", signal=signal)

    if (reverted := _REVERTED.match(subject)) or _REVERT.search(body):
        ids = tuple(_REVERT.findall(body))
        undone = (old.id for old in held if ids and (old.evidence.commit or "").startswith(ids))
        headline = f'Reverted "{reverted[1]}"' if reverted else subject
        why = next(iter(said), None) if reason in (None, subject) else reason
        yield replace(proposal(headline, "a revert", why), reverses=tuple(undone))
    elif swap := _swap(commit):
        named = claims.restates(claim, claims.read(swap))
        why = reason or (said[0] if said else None)
        yield proposal(subject if named else swap, "a dependency swapped", why)
    elif reason and commit.schemas:
        yield proposal(subject, "a schema change with a reason")
    elif reason and commit.dependencies:
        yield proposal(subject, "a dependency change with a reason")
    elif _ROUTINE.match(subject):
        return
    elif reason and (claim.taken or claim.given_up or "because" in reason.lower()):
        yield proposal(subject, "a stated reason")
    elif said and claim.taken and claim.given_up:
        yield proposal(subject, "a choice", said[0])
    elif stated := next((s for s in [subject, *said] if signals.in_prose(plain(s))), None):
        yield Proposal(turn.id, stated, _tidy(stated), *(signals.in_prose(plain(stated)) or ()))


def _swap(commit: RepositoryItem) -> str | None:
    """Type stubs follow their package, and a large change is a clean-up and no choice."""
    added = {name for change in commit.dependencies for name in change.added}
    removed = {name for change in commit.dependencies for name in change.removed}
    new, old = (
        sorted(name for name in names if not name.startswith(("@types/", "types-")))
        for names in (added - removed, removed - added)
    )
    if 0 < len(new) <= _MOST_SWAPPED and 0 < len(old) <= _MOST_SWAPPED:
        return f"Use {' and '.join(new)} instead of {' and '.join(old)}"
    return None
