"""What the rules take from a person's prompt, with as much context as it needs to stand alone."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from msgspec.structs import replace

from recalld.distil import (
    assent,
    attribution,
    claims,
    explanations,
    options,
    prompt_context,
    sentences,
    signals,
)
from recalld.distil.explanations import LONGEST
from recalld.distil.passages import told
from recalld.distil.sentences import REASON, plain, words
from recalld.distil.shapes import Finding, Proposal, ThreadTurn

_LONGEST_SENTENCE = 500
_TYPED_CHARACTERS = 1200
"""A longer prompt was mostly pasted, as a plan or a review is."""
_MOST_IN_A_TURN = 5
_FEWEST_TERMS, _TERMS_ENOUGH_ALONE = 3, 7
_MOST_FOLLOWING = 2
_REFUSAL = "a tool call refused"

_LEAD_IN = words(
    r"^(?:(?:ok(?:ay)?|yes|yeah|yep|so|and|but|also|right|well|good|great|oh|ah|hmm+)[,.!]? +"
    r"|(?:q|[a-e1-9])[:)] )+"
)
_BULLET = words(r"\n *[-*] \Z")
_CONTINUES = words(r"(?:because|since|otherwise|the reason|that way|reason:|why:)")
_FRAGMENT = words(r"which |(?:because|since|otherwise)[^,]*$")
_EXPLAINING = words(r"(?:it|they|that|this|there|we (?:don'?t|do not|have|need|already|can'?t))\b")
_DECLINING = words(
    r"(?:no|nope)\W+(?:thanks\W+)?(?:leave|let'?s not|scrap|forget|skip|stop|cancel|not\b|keep it"
    r"|(?:i |we )?(?:don'?t|do not) (?:do|want|like|need|implement|change|touch|go)\b)"
)
_PASSING = words(
    r"\b(?:later[.!]?$|for now(?!\))|right now|this time|for the moment|temporarily|today"
    r"|tomorrow|first[.!]?$|(?:in|for) this (?:one|case)\b|this (?:pr|branch|session)\b"
    r"|(?:step|line) \d+\b"
    r"|(?:do|with|take|pick) +(?:\d|(?-i:[A-D]))(?:[,.]|$| and| for| because)"
    r"|let'?s (?:commit|push|look|check|review|run|fix)\b|\b(?:refactor|ignore) (?:this|that|it)\b"
    r"|\bi (?:can )?(?:\w+ ){0,2}see\b|\?\)|:$|: #|\bjust (?:validate|check|tell|show|explain|look"
    r"|run)\b|^tell me\b|(?:want|like) (?:you )?to (?:see|know|understand|check|look|review"
    r"|test|explain|make sure|work on|discuss|try))"
)
_ADVISES = words(r"\bshould\b")
"""In an impersonal text it is a reviewer's word."""
_CHORE = words(
    r"\b(?:tests?|testing|lint\w*|prs?|reviews?|comments?|typos?|rebase|conflicts|readme|docs"
    r"|summari[sz]e|(?:can|could|would) you|if (?:we|you) (?:can|could)"
    r"|should(?:'ve| have (?:been|\w+ed))|in theory"
    r"|(?:want|like) (?:you |us )?to (?:add|update|do|write|create|run|start|get|show)"
    r"|(?:the|this) (?:code|function|method) should"
    r"|should (?:now )?(?:work|pass|fail|be (?:fine|good|ok|done|there)))\b"
)
"""A task, the upkeep of a change, or what is expected of it: none says how things are to be."""


def proposals(turn: ThreadTurn, held: Sequence[Finding]) -> Iterator[Proposal]:
    typed = len(" ".join(sentences.own_words(turn.text).split())) <= _TYPED_CHARACTERS
    tried = explanations.dropped_approach(
        [turn.text[a:b] for a, b in sentences.sentences(turn.text)]
    )
    if tried:
        text, more = tidy(" ".join(tried)), tuple(tried[1:])
        yield Proposal(turn.id, tried[0], text, "dropped_approach", "tried and dropped", more=more)
    said = [s for s in statements(turn.text, held) if not any(part in s for part in tried)]
    spoken = typed and not attribution.is_impersonal(turn.text)
    marked = [
        Proposal(turn.id, quote, tidy(quote), *signal)
        for quote in said
        if (signal := _signal(turn, quote, held))
        if signal[1] in signals.EXPLICIT or (typed and not turn.declines_plan)
        if signal[1] in signals.EXPLICIT or spoken or not _ADVISES.search(quote)
    ]
    settled = [proposal for proposal in marked if _is_settled(proposal)]
    for proposal in marked[:_MOST_IN_A_TURN]:
        yield proposal if _is_complete(proposal) else _in_context(turn, said, proposal)
    # What was picked is proposed in the agent's words, which have the reasons.
    picks = assent.picked(turn.text) in options.offered(turn.answers)
    if spoken and not (tried or settled or picks or turn.declines_plan):
        # A wish is about the work, and not about the call that was stopped to make it.
        rest = [s for s in said if all(s != p.quote for p in marked)]
        yield from _position(replace(turn, refuses=False), rest)


def lasts(finding: Finding) -> bool:
    """It must say something to one who was not there, and outlast the task."""
    return _lasts(finding.statement, has_context=bool(finding.gist))


def _lasts(text: str, *, has_context: bool) -> bool:
    only_declines = _DECLINING.match(text) and not (REASON.search(text) or claims.read(text).taken)
    clear = claims.stands_alone(text) or (has_context and _terms(text) >= _FEWEST_TERMS)
    unnamed = options.named(text) and not has_context
    clear = clear and not _FRAGMENT.match(text)
    return clear and not (_PASSING.search(text) or only_declines or unnamed)


def _is_settled(proposal: Proposal) -> bool:
    return _lasts(proposal.text, has_context=False) and not sentences.is_speculation(proposal.quote)


def _terms(text: str) -> int:
    return len(claims.read(text).mentions)


def _signal(turn: ThreadTurn, quote: str, held: Sequence[Finding]) -> signals.Signal | None:
    if signal := signals.in_speech(plain(quote)):
        return signal
    if turn.refuses and signals.redirects(plain(quote)):
        return "correction", _REFUSAL
    return ("decision", "a change of mind") if _undoes(quote, held) else None


def _position(turn: ThreadTurn, said: Sequence[str]) -> Iterator[Proposal]:
    """With no mark of a rule or a choice, the first sentence that says how a thing is to be."""
    for quote in filter(_is_plain_statement, said):
        is_item = _BULLET.search(turn.text[: turn.text.find(quote)])  # It needs the whole list.
        if signals.wishes(plain(quote)) and _terms(quote) >= _FEWEST_TERMS and not is_item:
            bare = Proposal(turn.id, quote, tidy(quote), signal="a stated preference")
            made = _in_context(turn, said, bare)
            alone = claims.stands_alone(bare.text) and _terms(made.text) >= _TERMS_ENOUGH_ALONE
            if alone or prompt_context.of(turn, quote):
                yield made
                return


def _is_plain_statement(quote: str) -> bool:
    text = plain(quote)
    passing = _PASSING.search(text) or _CHORE.search(text) or _CONTINUES.match(text)
    return not (passing or sentences.is_speculation(text))


def _is_complete(proposal: Proposal) -> bool:
    """A rule, or a choice that names its subject, is left as it was typed."""
    text, claim = proposal.text, claims.read(proposal.text)
    settles = proposal.kind == "rule" or proposal.signal in (*signals.EXPLICIT, _REFUSAL)
    names = claim.taken or claim.given_up or REASON.search(text)
    leans = options.named(text) or signals.halts(text) or claims.points_elsewhere(text)
    return bool(settles or names) and claims.stands_alone(text) and not leans


def _in_context(turn: ThreadTurn, said: Sequence[str], proposal: Proposal) -> Proposal:
    """With the sentences that go on from it, and what it refers to."""
    after = said[said.index(proposal.quote) + 1 :][:_MOST_FOLLOWING]
    more = list(takewhile(lambda s: _goes_on(s, turn.text), after))
    while more and len(told(proposal.text, *more)) > LONGEST:
        more.pop()
    text = told(proposal.text, *more)
    context = prompt_context.of(turn, " ".join([proposal.quote, *more]))
    if not context and claims.points_elsewhere(proposal.text):
        context = prompt_context.work(turn, proposal.quote)
    if context:
        text = f"{text} ({context})"
    gist = proposal.text if context or more else ""
    return replace(proposal, text=text if gist else proposal.text, more=tuple(more), gist=gist)


def _goes_on(quote: str, prompt: str) -> bool:
    own = not (attribution.is_borrowed(quote, prompt) or signals.in_speech(plain(quote)))
    return own and _is_plain_statement(quote) and _terms(quote) > 1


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


def statements(text: str, held: Sequence[Finding] = (), *, wrapped: bool = False) -> Iterator[str]:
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


def tidy(quote: str) -> str:
    text: str = _LEAD_IN.sub("", plain(quote))
    first = text.partition(" ")[0].replace("'", "").rstrip(",")
    return text[0].upper() + text[1:] if first.isalpha() and first.islower() else text
