"""What the rules take from the agent's words: plans, options, proposals and conclusions."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, groupby, takewhile

from recalld.distil import assent, claims, explanations, options
from recalld.distil.explanations import CAUSE, INSTEAD, LONGEST, gives_reason, is_usable
from recalld.distil.options import PROCEDURE
from recalld.distil.passages import Paragraph, passages, told
from recalld.distil.sentences import REASON, plain, words
from recalld.distil.shapes import Kind, Proposal, ThreadTurn
from recalld.episodes import prose

_MOST_STATED = 2
_FEWEST_TERMS = 4
_FEWEST_WORDS_OF_A_CAUSE, _FEWEST_WORDS_OF_A_REASON = 14, 7

_DECISIONS = words(
    r"\b(?:decisions|(?:design|key) (?:decision|choices)|rationale|trade-?offs)\b"
    r"|^decision(?: \d+)?:"
)
_ASSUMED = words(r"\b(?:assumptions|defaults|design notes)\b")
_APPROACH = words(r"^(?:the |proposed |recommended |chosen )?(?:approach|solution|fix|design)\b")
_WHY = words(r"why (?!this|it|that)")
_REJECTED = words(r"\b(?:alternatives? considered|rejected|ruled out)\b|^alternatives$|^why not")
_PREAMBLE = words(r"^(?:context|summary|overview|background|problem|goal|motivation|root cause)")
_UNSETTLED = words(r"\b(?:open|needed|pending|questions?|to make|verification|test(?:s|ing)?)\b")
_TITLE_LABEL = words(r"^(?:\w+ )?plan[:\s-]+|[:\s-]+(?:implementation )?plan$")
_LABELLED = re.compile(
    r"\*\*.+?\*\*\W+(?:\S+\s+){5}|^\|.+\|.+\|.+\|$|.+ [-\u2013\u2014] (?:\S+ ){5}"
)
_RECOMMENDED = words(r" ?\(recommended\)")
_RECOMMENDS = words(
    r"\b(?:(?:i|we)(?:'d| would)? (?:strongly )?(?:recommend|suggest|propose|lean towards?)"
    r"|i(?:'d| would) (?:go with|use|keep|switch|store|move|drop)|we should|let'?s (?:use|switch)"
    r"|my (?:recommendation|suggestion|proposal)|(?:best"
    r"|cleanest|right) (?:solution|approach|fix)"
    r" (?:is|would))\b|^\W*(?:recommendation|proposal)\W*:"
    r"|^option \w is (?:\w+er|best|the \w+est)\b|^(?:shall|should) (?:i|we) (?:use"
    r"|switch|replace|store|move|keep)\b"
)
_PRAISE = words(r"^.{0,40}\b(?:option|approach) \w\b[^.:]{0,30}?(?:because:?| [-\u2013\u2014] ) ?")
_CELL = re.compile(r" \| (?![^`]*`(?:[^`]*`[^`]*`)*[^`]*$)")
_CAUSE_HEADING = words(r"^(?:\d\W+)?(?:the )?(?:root cause|cause|why it (?:failed|happened|broke))")
_DIAGNOSIS = words(
    r"\broot cause\W*(?::|is\b|was\b|of .{3,80} (?:is|was)\b)|^\W*cause\W*:"
    r"|\bthe (?:real |actual |underlying )?(?:bug|issue|problem|cause) (?:was|is)\W*(?:that|:)"
    r"|\b(?:was|were|is) caused by\b"
    r"|\b(?:fail(?:ed|ing)|happened|broke|crashed|occurred|timed out|hung|leaked|flaky|lost"
    r"|dropped|duplicated) (?:\S+ ){0,3}?because\b"
)
_PREFERS = words(r"\b(?:instead of|rather than) |\b(?:chose|picked)\b.+\bover ")
_FAULT = words(r"\b(?:fail\w*|bugs?|broke\w*|wrong|incorrect\w*|was|were)\b")
_LABEL = words(r"\broot cause\b")
_EFFECT = words(r"\b(?:but|when(?:ever)?|instead of|so|while|before|after)\b|, (?:not|which) ")
_SYMPTOM = words(r"^\W*(?:the )?(?:bug|problem|issue|symptom)\W*:")
_FIX = words(r"^\W*(?:the )?(?:fix|solution)\W*(?::|is\b|was\b)|^(?:i )?fixed (?:it |this )?by\b")
_PASSING_FAULT = words(
    r"\b(?:likely|probably|seems?|lint\w*|typo|(?:missing|unused) \S* ?imports?"
    r"|compil\w+|duplication|formatting"
    r"|i (?:was|had|forgot)|my (?:\w+ )?(?:code|change|edit|test)|merge conflicts?"
    r"|tests? (?:\S+ ){0,4}?(?:expect|assert|need|still|outdated|check)\w*)\b"
)


def proposals(turn: ThreadTurn) -> Iterator[Proposal]:
    read = {"plan": _planned, "choice": _chosen, "proposal": _agreed}
    found = read.get(turn.form, _concluded)(turn)
    return (p for p in found if len(claims.content(p.text)) >= _FEWEST_TERMS)


def _proposal(
    turn: ThreadTurn, quotes: Sequence[str], kind: Kind, signal: str, subject: str = ""
) -> Proposal:
    text = f"{subject.rstrip('.:')}: {told(*quotes)}" if subject else told(*quotes)
    return Proposal(turn.id, quotes[0], text, kind, signal, more=tuple(quotes[1:]))


def _planned(turn: ThreadTurn) -> Iterator[Proposal]:
    found, signal = list(passages(turn.text)), "an approved plan"
    titles = (p.headings[0] for p in found[:1] if p.headings and not _is_section(p.headings[0]))
    title = _TITLE_LABEL.sub("", next(titles, ""))
    if title:  # Its words say nothing of what a section is.
        found = [passage._replace(headings=passage.headings[1:]) for passage in found]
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
    preamble = [p for p in found if not p.depth and _PREAMBLE.match(p.heading)]
    ways = [p.sentences[0] for p in found if _APPROACH.match(p.heading)][:1]
    way = list(filter(is_usable, ways))
    why = explanations.explanation(preamble, LONGEST - len(told(*way)))
    if why and explanations.is_lasting(text := told(*why, *way)):
        caused = explanations.is_fix(title) and CAUSE.search(text)
        kind: Kind = "root_cause" if caused else "decision"
        yield _proposal(turn, [*why, *way], kind, "an approved plan", title)


def _is_a_reasoned_choice(sentence: str) -> bool:
    if not REASON.search(sentence) or explanations.refers_back(sentence):
        return False
    chooses = _PREFERS.search(sentence) or claims.read(prose.plain(sentence)).taken
    return bool(chooses) and is_usable(sentence) and not _FAULT.search(REASON.split(sentence)[0])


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
        quotes = _fitting([sentence for passage in section for sentence in passage.sentences])
        if _is_explained(f"{heading} {' '.join(quotes)}") and quotes:
            yield told(heading).rstrip("."), quotes
        return
    points: list[list[str]] = []
    for passage in section:
        if passage.depth > 1 and points:
            points[-1].append(passage.quote)
        else:
            points.append([passage.quote] if len(passage.quote) <= LONGEST else passage.sentences)
    for quotes in map(_fitting, points):
        if _is_explained(text := " ".join(quotes)) or _LABELLED.search(text):
            yield "", quotes


def _is_explained(text: str) -> bool:
    return bool(gives_reason(text) or INSTEAD.search(text) or _WHY.match(text))


def _fitting(quotes: Sequence[str]) -> list[str]:
    """As many of the first as there is room for, and never ending in a colon."""
    for end in range(min(len(quotes), 4), 0, -1):
        text = told(*quotes[:end])
        if len(text) <= LONGEST and not quotes[end - 1].rstrip("*").endswith((":", "?")):
            return list(quotes[:end])
    return []


def _chosen(turn: ThreadTurn) -> Iterator[Proposal]:
    question, label, detail, *others = turn.text.split("\n")
    if detail and others and not PROCEDURE.search(question):
        gist = _RECOMMENDED.sub("", f"{label}, rather than {' or '.join(others)}")
        text = f"{plain(question)} {told(gist, detail)}"
        yield Proposal(turn.id, question, text, signal="an option picked", more=(detail,))


def _agreed(turn: ThreadTurn) -> Iterator[Proposal]:
    found, signal = list(passages(turn.text)), "a proposal agreed to"
    said = [sentence for passage in found for sentence in passage.sentences]
    advice = [at for at, s in enumerate(said) if _RECOMMENDS.search(prose.plain(s))][:1]
    advised = options.named(said[advice[0]]) if advice else ""
    answer = turn.backing.quote if turn.backing else ""
    if name := assent.picked(answer) or advised:
        yield from _picked(turn, name, found)
        return
    if declared := _declared(turn, found, signal):
        yield from declared
        return
    runs = [said[at : at + length] for at in advice for length in (1, 2)]
    if said and said[-1].rstrip("*").endswith("?"):
        runs += [[sentence] for sentence in said if _is_a_reasoned_choice(sentence)]
    for quotes in runs:
        text = told(*quotes)
        whole = len(text) <= LONGEST and not quotes[-1].rstrip("*").endswith(":")
        if whole and gives_reason(text) and claims.stands_alone(quotes[0]):
            yield _proposal(turn, quotes, "decision", signal)
            return


def _picked(turn: ThreadTurn, name: str, found: Sequence[Paragraph]) -> Iterator[Proposal]:
    offered = options.offered(turn.text)
    if name not in offered:
        return
    start = min(option.start for option in offered.values())
    asked = (options.questions(turn.text[:start]) or options.questions(turn.text[start:]))[-1:]
    taken = offered.pop(name)
    line, label = taken.line, taken.label
    quotes = _fitting([line, *_praise(name, line, found)])
    # A bare label says nothing alone, unless it answers a question.
    explained = len(told(*quotes).split()) >= len(label.split()) + _FEWEST_WORDS_OF_A_REASON
    if quotes and (explained or asked) and not PROCEDURE.search(" ".join([label, *asked])):
        others = "; ".join(other.label for other in offered.values())
        about = asked or [explanations.subject(turn, told(*quotes))]
        chosen = told(*about, *map(_without_its_frame, quotes))
        answer = assent.reason(turn.backing.quote) if turn.backing else ""
        text = told(chosen, f"Chosen over: {others}", answer and f"Why: {answer}")
        text = _RECOMMENDED.sub("", text)
        yield Proposal(turn.id, line, text, signal="an option picked", more=tuple(quotes[1:]))


def _without_its_frame(quote: str) -> str:
    """A table's cells, or `I recommend option B because`, mean nothing outside the reply."""
    return _PRAISE.sub("Why: ", _CELL.sub(": ", quote)).strip()


def _praise(name: str, line: str, found: Sequence[Paragraph]) -> list[str]:
    """What the reply says for an option: where it recommends it, or else below it."""
    for at, passage in enumerate(found):
        for sentence in passage.sentences:
            if options.named(sentence) == name and _RECOMMENDS.search(prose.plain(sentence)):
                items = takewhile(lambda item: item.depth, found[at + 1 : at + 3])
                return [sentence, *(item.quote for item in items if sentence.endswith(":"))]
    heading = prose.plain(line).rstrip(":")
    below = [p for p in found if p.heading.endswith(heading)]
    if not below:
        after = list(dropwhile(lambda p: line not in p.quote, found))
        below = list(takewhile(lambda p: p.depth > after[0].depth, after[1:]))
    return [passage.quote for passage in below[:2]]


def _concluded(turn: ThreadTurn) -> Iterator[Proposal]:
    found = list(passages(turn.text))
    for passage in found:
        if quotes := explanations.dropped_approach(passage.sentences):
            yield _proposal(turn, quotes, "dropped_approach", "tried and dropped")
            return
    if quotes := _root_cause(found):
        subject = explanations.subject(turn, told(*quotes))
        yield _proposal(turn, quotes, "root_cause", "a cause, and its fix", subject)
    elif turn.form == "conclusion":
        signal = "a choice in work that was kept"
        said = (sentence for passage in found for sentence in passage.sentences)
        stated = [s for s in said if _PREFERS.search(s) and _is_a_reasoned_choice(s)]
        declared = _declared(turn, found, signal)
        yield from declared or [_proposal(turn, [s], "decision", signal) for s in stated[:1]]


def _root_cause(found: Sequence[Paragraph]) -> list[str]:
    """The symptom if it is told, the cause, and the fix if there is room."""
    everything = [s for passage in found for s in passage.sentences if is_usable(s)]
    for cause in _causes(found):
        others = [sentence for sentence in everything if sentence not in cause]
        symptom = [] if _SYMPTOM.match(cause[0]) else [s for s in others if _SYMPTOM.match(s)][:1]
        quotes = _fitting([*symptom, *cause])
        text = told(*quotes)
        explains = symptom or _EFFECT.search(text) or gives_reason(_LABEL.sub("", text))
        is_whole = cause[0] in quotes and len(text.split()) >= _FEWEST_WORDS_OF_A_CAUSE
        if is_whole and explains and not _PASSING_FAULT.search(text):
            fix = [s for s in others if _FIX.match(s) and len(s.split()) > 6][:1]
            return _fitting([*quotes, *fix])
    return []


def _causes(found: Sequence[Paragraph]) -> Iterator[list[str]]:
    for at, passage in enumerate(found):
        said = passage.sentences
        starts = [n for n, sentence in enumerate(said) if _DIAGNOSIS.search(sentence)]
        opens = not at or found[at - 1].headings != passage.headings
        headed = opens and _CAUSE_HEADING.match(passage.heading)
        if not (starts or headed or (_SYMPTOM.match(said[0]) and CAUSE.search(passage.quote))):
            continue
        said = said[starts[0] if starts else 0 :][:3]
        if said[-1].endswith(":") or (headed and passage.depth):
            items = takewhile(lambda item: item.depth == 1, found[at + 1 : at + 3])
            said += [item.quote for item in items]
        if quotes := list(takewhile(lambda s: is_usable(s.rstrip(":")), said)):
            yield quotes
