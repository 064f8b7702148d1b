"""The judge that needs no model. It proposes on hard signals, in the writer's own words."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from recalld.distil import agent_rules, claims, commit_rules, explanations, sentences, signals
from recalld.distil.sentences import REASON, plain, words
from recalld.distil.shapes import RULES, Finding, Proposal, ThreadTurn, Window

_LONGEST_SENTENCE = 500
_TYPED_CHARACTERS = 1200
"""A longer prompt was mostly pasted, as a plan or a review is."""
_EXPLICIT = ("an explicit rule", "a stated decision")
_MOST_IN_A_TURN = 5

_LEAD_IN = words(
    r"^(?:(?:ok(?:ay)?|yes|yeah|yep|so|and|but|also|right|well|good|great|oh|hmm+)[,.!]? +)+"
)
_CONTINUES = words(r"(?:because|since|otherwise|the reason|that way|reason:|why:)")
_EXPLAINING = words(r"(?:it|they|that|this|there|we (?:don'?t|do not|have|need|already|can'?t))\b")
_STATUS = words(
    r"(?m)^[\s#*_:-]*status[\s*_:=\"'-]*(?:superseded|deprecated|rejected|proposed|draft|withdrawn)"
)
_DECISION_SECTION = words(
    r"(?m)^[#=* \t]*(?:the )?decision(?: outcome)?[*: \t]*\n(?:[=~-]{3,}\n)?\s*((?:[^#\n].*\n?)+)"
)
_DECLINING = words(
    r"(?:no|nope)\W+(?:thanks\W+)?(?:leave|let'?s not|scrap|forget|skip|stop|cancel|not\b|keep it"
    r"|(?:i |we )?(?:don'?t|do not) (?:do|want|like|need|implement|change|touch|go)\b)"
)
_PASSING = words(
    r"\b(?:later[.!]?$|for now|right now|this time|for the moment|temporarily|today"
    r"|tomorrow|first[.!]?$"
    r"|(?:in|for) this (?:one|pr|branch|session|case)\b"
    r"|(?:option|step|session|line) (?:\d+|(?-i:[A-D]))\b"
    r"|(?:do|with|take|pick) +(?:\d|(?-i:[A-D]))(?:[,.]|$| and| for| because)"
    r"|let'?s (?:commit|push|look|check|review|run|fix)\b|\b(?:refactor|ignore) (?:this|that|it)\b"
    r"|\bi (?:can )?(?:\w+ ){0,2}see\b|\?\)|:$|: #"
    r"|\b(?:like|want) to work on\b"
    r"|\bjust (?:validate|check|tell|show|explain|look|run)\b"
    r"|(?:want|like) (?:you )?to (?:see|know|understand|check|look|review|test|explain|make sure))"
)


class RuleJudge:
    name = RULES
    window_characters = 0

    def propose(self, window: Window, held: Sequence[Finding]) -> list[Proposal]:
        return [_reversing(p, held) for turn in window.turns for p in _proposals(turn, held)]

    def criticise(self, findings: Sequence[Finding]) -> list[bool]:
        return [finding.form != "prompt" or _lasts(finding.text) for finding in findings]


def _lasts(text: str) -> bool:
    """It must say something to one who was not there, and outlast the task."""
    only_declines = _DECLINING.match(text) and not (REASON.search(text) or claims.read(text).taken)
    return claims.stands_alone(text) and not (_PASSING.search(text) or only_declines)


def _proposals(turn: ThreadTurn, held: Sequence[Finding]) -> Iterator[Proposal]:
    if turn.form == "prompt":
        return _said(turn, held)
    if turn.form == "commit":
        return commit_rules.proposals(turn, held)
    return _written(turn) if turn.form == "writing" else agent_rules.proposals(turn)


def _reversing(proposal: Proposal, held: Sequence[Finding]) -> Proposal:
    if proposal.kind == "root_cause":
        return proposal
    claim = claims.read(proposal.gist or proposal.text or proposal.quote)
    undone = (
        old.id
        for old in held
        if old.kind != "root_cause" and claims.contradicts(claim, claims.read(old.statement))
    )
    return replace(proposal, reverses=(*proposal.reverses, *undone))


def _undoes(quote: str, held: Sequence[Finding]) -> bool:
    if not held or not ((claim := claims.read(quote)).given_up or claim.reconsidered):
        return False
    return any(claims.contradicts(claim, claims.read(old.statement)) for old in held)


def _replaces(first: str, second: str, held: Sequence[Finding]) -> bool:
    """Whether one sentence only takes a finding back, and the next says what comes in its place."""
    if not _undoes(first, held) or claims.read(first).taken or REASON.search(first):
        return False
    chooses = claims.read(second).taken or signals.in_speech(plain(second))
    return bool(chooses) and not any(map(sentences.is_speculation, (first, second)))


def _explains(first: str, following: str) -> bool:
    """Whether what follows a proposed sentence in its line is its reason, and proposes nothing."""
    if "\n" in following or REASON.search(first) or not _EXPLAINING.match(following.lstrip()):
        return False
    has_signal = signals.in_speech(plain(first)) and not signals.in_speech(plain(following))
    return bool(has_signal) and not sentences.is_speculation(following)


def _statements(text: str, held: Sequence[Finding] = (), *, wrapped: bool = False) -> Iterator[str]:
    """Each sentence, together with the next if that gives its reason or finishes it."""
    spans, own = list(sentences.sentences(text, wrapped=wrapped)), sentences.own_words(text)
    while spans:
        start, end = spans.pop(0)
        if spans and own[start : spans[0][1]] == text[start : spans[0][1]]:
            opens = text[start:end].endswith(":") or not claims.content(text[start:end])
            if _replaces(text[start:end], text[slice(*spans[0])], held):
                opens = _undoes(text[start : spans[0][1]], held)
            explained = not wrapped and _explains(text[start:end], text[end : spans[0][1]])
            goes_on = explained or _CONTINUES.match(text, spans[0][0])
            if (opens or goes_on) and text[end - 1] != "?":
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
    tried = explanations.dropped_approach(
        [turn.text[a:b] for a, b in sentences.sentences(turn.text)]
    )
    if tried:
        text, more = _tidy(" ".join(tried)), tuple(tried[1:])
        yield Proposal(turn.id, tried[0], text, "dropped_approach", "tried and dropped", more=more)
    for quote in _statements(turn.text, held):
        if any(sentence in quote for sentence in tried):
            continue
        signal = signals.in_speech(plain(quote))
        if not signal and "?" in turn.context and signals.wishes(plain(quote)):
            signal = "decision", "an answer to a question"
        if turn.refuses and not signal and signals.redirects(plain(quote)):
            signal = "correction", "a tool call refused"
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
