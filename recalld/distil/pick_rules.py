"""What the rules take from an option that the person picked, in a dialog or from a reply."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile

from recalld.distil import assent, options
from recalld.distil.explanations import fitting
from recalld.distil.options import PROCEDURE, RECOMMENDS
from recalld.distil.passages import Paragraph, told
from recalld.distil.sentences import plain, words
from recalld.distil.shapes import Proposal, ThreadTurn
from recalld.episodes import prose

SIGNAL = "an option picked"
CHOSEN_OVER = "Chosen over:"
_FEWEST_WORDS_OF_A_REASON, _WORDS_OF_A_NAME = 7, 5

_RECOMMENDED = words(r" ?\(recommended\)")
_PRAISE = words(
    r"^.{0,40}\b(?:option|approach) \w\b[^.:]{0,30}?(?:because:?|:| [-\u2013\u2014] ) ?"
)
_CELL = re.compile(r" \| (?![^`]*`(?:[^`]*`[^`]*`)*[^`]*$)")


def from_dialog(turn: ThreadTurn) -> Iterator[Proposal]:
    question, label, detail, *others = turn.text.split("\n")
    if detail and others and not PROCEDURE.search(question):
        gist = _RECOMMENDED.sub("", f"{label}, rather than {' or '.join(others)}")
        text = f"{plain(question)} {told(gist, detail)}"
        yield Proposal(turn.id, question, text, signal=SIGNAL, more=(detail,))


def from_reply(turn: ThreadTurn, name: str, found: Sequence[Paragraph]) -> Iterator[Proposal]:
    offered = options.offered(turn.text)
    if name not in offered:
        return
    start = min(option.start for option in offered.values())
    asked = (options.questions(turn.text[:start]) or options.questions(turn.text[start:]))[-1:]
    taken = offered.pop(name)
    line, label = taken.line, taken.label
    quotes = fitting([line, *_praise(name, line, found)])
    # A bare label says nothing alone, unless it answers a question.
    named = min(len(label.split()), _WORDS_OF_A_NAME)
    explained = len(told(*quotes).split()) >= named + _FEWEST_WORDS_OF_A_REASON
    if quotes and (explained or asked) and not PROCEDURE.search(" ".join([label, *asked])):
        others = "; ".join(other.label for other in offered.values())
        chosen = told(*asked, *map(_without_its_frame, quotes))
        answer = assent.reason(turn.backing.quote) if turn.backing else ""
        text = told(chosen, f"{CHOSEN_OVER} {others}", answer and f"Why: {answer}")
        text = _RECOMMENDED.sub("", text)
        yield Proposal(turn.id, line, text, signal=SIGNAL, more=tuple(quotes[1:]))


def _without_its_frame(quote: str) -> str:
    """A table's cells, or `I recommend option B because`, mean nothing outside the reply."""
    text: str = _PRAISE.sub("Why: ", _CELL.sub(": ", quote))
    return text.strip()


def _praise(name: str, line: str, found: Sequence[Paragraph]) -> list[str]:
    """What the reply says for an option: where it recommends it, or else below it."""
    for at, passage in enumerate(found):
        for sentence in passage.sentences:
            if options.named(sentence) == name and RECOMMENDS.search(prose.plain(sentence)):
                items = takewhile(lambda item: item.depth, found[at + 1 : at + 3])
                return [sentence, *(item.quote for item in items if sentence.endswith(":"))]
    heading = prose.plain(line).rstrip(":")
    below = [p for p in found if p.heading.endswith(heading)]
    if not below:
        after = list(dropwhile(lambda p: line not in p.quote, found))
        below = list(takewhile(lambda p: p.depth > after[0].depth, after[1:]))
    return [passage.quote for passage in below[:2]]
