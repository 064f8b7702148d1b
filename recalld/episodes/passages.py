"""The parts of a long conversation that a reader with little room should see."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from recalld.episodes import prose
from recalld.history.sessions import Message

_WINDOW, _READ = 1000, 30_000
_PARAGRAPH = re.compile(r"\n\n+")
_ENOUGH_WORDS = 80


class Passage(NamedTuple):
    place: int
    message: Message
    start: int
    """Where its best part starts."""


def ranked(said: Mapping[int, Message], question: str) -> list[Passage]:
    """`said` is by place, in order. With no question, the first prompt stands for one.

    The reply that ends a turn holds the conclusion, so it weighs more than words on the way.
    """
    places = list(said)
    asked = prose.terms(question or next((m.text for m in said.values() if m.kind == "prompt"), ""))
    windows = {place: _windows(message.text, asked) for place, message in said.items()}
    holders = Counter(term for own in windows.values() for term in set[str]().union(*own.values()))

    def worth(terms: set[str]) -> float:
        return sum(math.log(1 + len(said) / holders[term]) for term in terms)

    scored = []
    for place, following in zip(places, [*places[1:], None], strict=False):
        message, own = said[place], windows[place]
        start = max(own, key=lambda at: worth(own[at]) * (0.8 if at else 1))
        concludes = following is None or said[following].kind == "prompt"
        weight = 0.5 if message.kind == "prompt" else 1 if concludes else 0.7
        substance = min(prose.word_count(message.text) / _ENOUGH_WORDS, 1) ** 0.5
        scored.append(((1 + worth(own[start])) * weight * substance, place, start))
    return [Passage(place, said[place], start) for _, place, start in sorted(scored, reverse=True)]


def _windows(text: str, asked: set[str]) -> dict[int, set[str]]:
    """The question's terms that follow the start of each paragraph."""
    starts = {0} | {found.end() for found in _PARAGRAPH.finditer(text[:_READ])}
    return {at: prose.terms(text[at : at + _WINDOW]) & asked for at in sorted(starts)}
