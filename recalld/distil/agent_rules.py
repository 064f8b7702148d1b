"""What the rules take from the agent's words: plans, proposals and conclusions."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from recalld.distil import accounts, assent, claims, explanations, options, pick_rules
from recalld.distil.explanations import INSTEAD, LONGEST, fitting, gives_reason, is_usable
from recalld.distil.options import PROCEDURE, RECOMMENDS
from recalld.distil.passages import Paragraph, passages, titled, told
from recalld.distil.sentences import REASON, words
from recalld.distil.shapes import Kind, Proposal, ThreadTurn
from recalld.episodes import prose

_MOST_STATED = 2
_FEWEST_WORDS_OF_A_POINT = 5
_FEWEST_TERMS = 4
_FEWEST_WORDS_OF_A_CAUSE = 14

_DECISIONS = words(
    r"\b(?:decisions|(?:design|key) (?:decision|choices)|rationale|trade-?offs)\b"
    r"|^decision(?: \d+)?:"
)
_ASSUMED = words(r"\b(?:assumptions|defaults|design notes)\b")
_APPROACH = words(
    r"^(?:the |proposed |recommended |chosen )?(?:approach|solution|fix|design)(?:$|:)"
)
_WHY = words(r"why (?!this|it|that)")
_REJECTED = words(r"\b(?:alternatives? considered|rejected|ruled out)\b|^alternatives$|^why not")
_PREAMBLE = words(r"^(?:the )?(?:context|summary|overview|background|problem|goal|motivation|root)")
_UNSETTLED = words(r"\b(?:open|needed|pending|questions?|to make|verification|test(?:s|ing)?)\b")
_TITLE = re.compile(r"\s*(?:#+ +|\*\*(?=[^*\n]+\*\*\n))(.+?)(?:\*\*)?\n")
_WHY_LABEL = words(r"\W*(?:why|reasons?|rationale)\W*:")
_TITLE_LABEL = words(r"^(?:\w+ )?plan[:\s-]+|[:\s-]+(?:implementation )?plan$")
_LABELLED = re.compile(
    r"\*\*.+?\*\*\W+(?:\S+\s+){4}|^\|.+\|.+\|.+\|$|.+ [-\u2013\u2014] (?:\S+ ){5}"
)
_PREFERS = words(r"\b(?:instead of|rather than) |\b(?:chose|picked)\b.+\bover ")
_FAULT = words(r"\b(?:fail\w*|bugs?|broke\w*|wrong|incorrect\w*|was|were)\b")
_LABEL = words(r"\broot cause\b")
_EFFECT = words(r"\b(?:but|when(?:ever)?|instead of|so|while|before|after)\b|, (?:not|which) ")
_PASSING_FAULT = words(
    r"\b(?:likely|probably|seems?|lint\w*|typo|(?:missing|unused) \S* ?imports?"
    r"|compil\w+|duplication|formatting"
    r"|i (?:was|had|forgot)|my (?:\w+ )?(?:code|change|edit|test)|merge conflicts?"
    r"|tests? (?:\S+ ){0,4}?(?:expect|assert|need|still|outdated|check)\w*)\b"
)


def proposals(turn: ThreadTurn) -> Iterator[Proposal]:
    read = {"plan": _planned, "choice": pick_rules.from_dialog, "proposal": _agreed}
    found = read.get(turn.form, _concluded)(turn)
    return (p for p in found if len(claims.content(p.text)) >= _FEWEST_TERMS)


def _proposal(
    turn: ThreadTurn, quotes: Sequence[str], kind: Kind, signal: str, subject: str = ""
) -> Proposal:
    """The subject is left out of the gist, as all the points of a plan share it."""
    said = told(*quotes)
    text = f"{subject.rstrip('.:')}: {said}" if subject else said
    gist = said if subject and kind == "decision" else ""
    return Proposal(turn.id, quotes[0], text, kind, signal, more=tuple(quotes[1:]), gist=gist)


def _planned(turn: ThreadTurn) -> Iterator[Proposal]:
    heading, signal = _TITLE.match(turn.text), "an approved plan"
    title = prose.plain(heading[1]) if heading else ""
    title = "" if _is_section(title) else _TITLE_LABEL.sub("", title)
    found = list(passages(turn.text[heading.end() if heading and title else 0 :]))
    found = [passage for passage in found if not any(map(_UNSETTLED.search, passage.headings))]
    declared = _declared(turn, found, signal, title)
    yield from declared
    if title and not explanations.is_routine(title):
        yield from _account(turn, found, title)
    stated = [
        sentence
        for passage in found
        if not (declared or _PREAMBLE.match(passage.heading))
        for sentence in filter(_is_a_reasoned_choice, passage.sentences)
    ]
    assumed = [p.quote for p in found if _ASSUMED.search(p.heading) and _is_explained(p.quote)]
    unseen = [s for s in stated if not any(s in quote for quote in assumed)][:_MOST_STATED]
    for quote in filter(is_usable, [*assumed, *unseen]):
        yield _proposal(turn, [quote], "decision", signal, title)


def _account(turn: ThreadTurn, found: Sequence[Paragraph], title: str) -> Iterator[Proposal]:
    """Why a plan is needed, and the way that it takes."""
    told_first = [
        passage
        for passage in found
        if _PREAMBLE.match(passage.heading) or _APPROACH.match(passage.heading)
    ]
    account = accounts.of(told_first, title)
    is_fix = explanations.is_fix(title) or account.part == "cause"
    if account.quotes and (is_fix or _is_explained(told(*account.quotes))):
        first, *more = account.quotes
        kind: Kind = "root_cause" if is_fix else "decision"
        text = titled(title, first, *more)
        yield Proposal(turn.id, first, text, kind, "an approved plan", more=tuple(more), gist=title)


def _is_a_reasoned_choice(sentence: str) -> bool:
    chosen, *reason = REASON.split(sentence)
    return bool(reason) and _is_a_choice(sentence) and not _FAULT.search(chosen)


def _is_section(heading: str) -> bool:
    return bool(_PREAMBLE.match(heading) or _DECISIONS.search(heading) or heading == "Plan")


def _declared(
    turn: ThreadTurn, found: Sequence[Paragraph], signal: str, title: str = ""
) -> list[Proposal]:
    """What stands under a heading such as `Design decisions` or `Alternatives considered`."""
    made = []
    for headings, section in groupby(found, key=lambda passage: passage.headings):
        rejected = any(map(_REJECTED.search, headings))
        is_why = turn.form == "plan" and headings and _WHY.match(headings[-1])
        if rejected or is_why or any(map(_DECISIONS.search, headings)):
            kind: Kind = "dropped_approach" if rejected else "decision"
            for label, quotes in _points(headings[-1], list(section)):
                subject = " - ".join(filter(None, (title, "Not taken" * rejected, label)))
                made.append(_proposal(turn, quotes, kind, signal, subject))
    return made


def _points(heading: str, section: Sequence[Paragraph]) -> Iterator[tuple[str, list[str]]]:
    """Each decision, with the heading if that is a part of it."""
    general = _DECISIONS.search(heading) or _REJECTED.search(heading)
    if not general or _WHY.match(heading) or ": " in heading:
        quotes = fitting([sentence for passage in section for sentence in passage.sentences])
        if quotes and len(told(*quotes).split()) >= _FEWEST_WORDS_OF_A_POINT:
            yield told(heading).rstrip("."), quotes
        return
    points: list[list[str]] = []
    for passage in section:
        if passage.depth > 1 and points:
            points[-1].append(passage.quote)
        else:
            points.append([passage.quote] if len(passage.quote) <= LONGEST else passage.sentences)
    for quotes in map(fitting, points):
        if _is_explained(text := " ".join(quotes)) or _LABELLED.search(text):
            yield "", quotes


def _is_explained(text: str) -> bool:
    return bool(gives_reason(text) or INSTEAD.search(text) or _WHY.match(text))


def _agreed(turn: ThreadTurn) -> Iterator[Proposal]:
    found, signal = list(passages(turn.text)), "a proposal agreed to"
    said = [sentence for passage in found for sentence in passage.sentences]
    advice = [at for at, s in enumerate(said) if RECOMMENDS.search(prose.plain(s))][:1]
    advised = options.named(said[advice[0]]) if advice else ""
    answer = turn.backing.quote if turn.backing else ""
    if name := assent.picked(answer) or advised:
        yield from pick_rules.from_reply(turn, name, found)
        return
    if echo := assent.echo(answer):
        yield from _echoed(turn, echo, found)
        return
    if declared := _declared(turn, found, signal):
        yield from declared
        return
    asks = bool(said) and said[-1].rstrip("*").endswith("?")
    choices = [*filter(_is_a_reasoned_choice, said), *filter(_is_a_choice, said[-3:])]
    for sentence in [said[at] for at in advice] or (choices[:1] if asks else []):
        yield from _advised(turn, sentence, found)


def _advised(turn: ThreadTurn, advice: str, found: Sequence[Paragraph]) -> Iterator[Proposal]:
    """With its reasons: those beside it, or else a paragraph that argues about the same thing."""
    at = next(at for at, passage in enumerate(found) if advice in passage.quote)
    terms, own = claims.content(advice), found[at].quote.replace(advice, "")
    near = [
        passage._replace(quote=own) if number == at else passage
        for number, passage in list(enumerate(found))[max(at - 1, 0) : at + 3]
        if number == at or not passage.depth
        if number == at
        or (number > at and _WHY_LABEL.match(passage.quote))
        or (terms & claims.content(passage.quote) and explanations.is_argued(passage.quote))
    ]
    if advice.endswith(":"):
        items = takewhile(lambda passage: passage.depth, found[at + 1 :])
        why = fitting([advice, *(item.quote for item in items)])[1:]
        if not (why and gives_reason(told(advice, *why))):
            return
    else:
        why = [] if REASON.search(advice) else accounts.of(near, advice).quotes
    is_chore = explanations.is_routine(advice) or PROCEDURE.search(advice) or options.named(advice)
    if (why or gives_reason(advice)) and claims.stands_alone(advice) and not is_chore:
        yield _proposal(turn, [advice, *why], "decision", "a proposal agreed to")


def _is_a_choice(sentence: str) -> bool:
    claim = claims.read(prose.plain(sentence))
    chooses = _PREFERS.search(sentence) or claim.taken or claim.given_up
    return bool(chooses) and is_usable(sentence) and not explanations.refers_back(sentence)


def _echoed(turn: ThreadTurn, echo: str, found: Sequence[Paragraph]) -> Iterator[Proposal]:
    """The decision as the person put it, and the reasons where the reply speaks of it."""
    claim = claims.read(echo)
    named = frozenset().union(*claim.taken, *claim.given_up) or claim.terms
    about = [
        p for p in found if 2 * len(named & claims.content(f"{p.heading} {p.quote}")) > len(named)
    ]
    if why := accounts.of(about, echo).quotes:
        text, signal = told(echo, *why), "a proposal agreed to"
        yield Proposal(turn.id, why[0], text, signal=signal, more=tuple(why[1:]), gist=echo)


def _concluded(turn: ThreadTurn) -> Iterator[Proposal]:
    found = list(passages(turn.text))
    for passage in found:
        if quotes := explanations.dropped_approach(passage.sentences):
            yield _proposal(turn, quotes, "dropped_approach", "tried and dropped")
            return
    if quotes := _root_cause(found):
        yield _proposal(turn, quotes, "root_cause", "a cause, and its fix")
    elif turn.form == "conclusion":
        signal = "a choice in work that was kept"
        said = (sentence for passage in found for sentence in passage.sentences)
        stated = [s for s in said if _PREFERS.search(s) and _is_a_reasoned_choice(s)]
        declared = _declared(turn, found, signal)
        yield from declared or [_proposal(turn, [s], "decision", signal) for s in stated[:1]]


def _root_cause(found: Sequence[Paragraph]) -> list[str]:
    """A cause with what it did. A problem alone has neither its cause nor its way out."""
    account = accounts.of(found)
    text = told(*account.quotes)
    explains = gives_reason(_LABEL.sub("", text))
    if account.part == "cause":
        is_whole = explains or _EFFECT.search(text) or account.has_way
    else:
        is_whole = account.part == "problem" and explains and account.has_way
    lasts = len(text.split()) >= _FEWEST_WORDS_OF_A_CAUSE and not _PASSING_FAULT.search(text)
    return account.quotes if is_whole and lasts else []
