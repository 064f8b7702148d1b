"""What a person's words refer to, quoted so that they can be read by one who was not there."""

import re

from recalld.core.text import one_line
from recalld.distil import claims, explanations, options, signals
from recalld.distil.passages import passages
from recalld.distil.sentences import words
from recalld.distil.shapes import ThreadTurn
from recalld.episodes import prose

_LONGEST = 200
_OPENING = 20
_FOLDERS = re.compile(r"(?<=: )/\S+/(?=[^\s/]+$)")
"""Before the name of an edited file. They are those of one machine."""
_OPEN_QUESTION = words(r"wh|how|should|do you .*, or ")


def of(turn: ThreadTurn, quote: str) -> str:
    """The call that they refuse, or the option, question or claim that they answer."""
    if turn.refuses and turn.context and not turn.declines_plan:
        return f'Refusing: "{one_line(_FOLDERS.sub("", turn.context.splitlines()[0]), _LONGEST)}"'
    if option := options.offered(turn.answers).get(options.named(quote)):
        return f'That option: "{option.label}"'
    if answered := _question(turn, quote) or _denied(turn, quote):
        return f'In answer to: "{answered}"'
    return ""


def work(turn: ThreadTurn, quote: str) -> str:
    """For words that name no subject, and answer nothing that could be found."""
    title = turn.episode.title if turn.episode else ""
    adds = len(claims.content(title) - claims.content(quote)) > 1
    return f'In work on: "{title}"' if adds and not title.endswith(("?", "…")) else ""


def _question(turn: ThreadTurn, quote: str) -> str:
    """The one about the same thing, or else the last, if the prompt opens with the quote."""
    asked = [q for q in options.questions(turn.answers) if not options.PROCEDURE.search(q)]
    opens = turn.text.lstrip().startswith(quote[:_OPENING])
    is_waiting = turn.answers.rstrip("* \n").endswith("?")
    last = [question for question in asked[-1:] if _OPEN_QUESTION.match(question)]
    return _closest(asked, quote, 1) or (last[0] if last and opens and is_waiting else "")


def _denied(turn: ThreadTurn, quote: str) -> str:
    if not signals.denies(quote):
        return ""
    said = (prose.plain(s) for passage in passages(turn.answers) for s in passage.sentences)
    whole = [s for s in said if len(s) <= _LONGEST and s.endswith(".")]
    return _closest(list(filter(explanations.is_usable, whole)), quote, 2)


def _closest(said: list[str], quote: str, fewest: int) -> str:
    """The latest of those that share the most terms with the quote."""
    terms = claims.content(quote)
    shared = {sentence: len(terms & claims.content(sentence)) for sentence in reversed(said)}
    best = max(shared, key=shared.__getitem__, default="")
    return best if shared.get(best, 0) >= fewest else ""
