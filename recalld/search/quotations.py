"""Whether a text quotes a part of a paste, such as one line of an error, whatever varies in it."""

import re
from collections.abc import Mapping
from itertools import pairwise

from recalld.core.text import head_and_tail, without_escapes
from recalld.search.index.terms import TERMS, words
from recalld.search.query_text import STOP_TERMS

Pair = tuple[str, str]

_READ, _MOST_PAIRS = 16_000, 300
_MOST = 0.6
_VARYING = re.compile(r"<[\w -]{1,30}>|%[a-z]\b|\$?\{\w*\}|(?<!\S)\S*[/\\]\S*|\b\w*\d\w*")
"""Placeholders, paths, and whatever has a digit: hashes, line numbers and times."""
_CLAUSE_END = re.compile(r"\n|: ")
_QUOTED = re.compile(r"""(?<!\w)(?:(["'`])(.{5,300}?)\1|“(.{5,300}?)”)(?!\w)""", re.S)


class Paste:
    def __init__(self, text: str) -> None:
        text = without_escapes(head_and_tail(text, _READ))
        lines = list(dict.fromkeys(text.splitlines()))
        self.is_output = len(lines) > 1 or ": " in text or bool(_VARYING.search(text))
        """Whether it looks like a program's words, in which quotation marks are no operators."""
        parts = dict.fromkeys([*lines, *_CLAUSE_END.split(text)])
        self._clauses = [set(_pairs(part)) for part in parts]
        pairs = list(dict.fromkeys(pair for line in lines for pair in _pairs(line)))
        half = _MOST_PAIRS // 2
        self.pairs = pairs[:half] + pairs[half:][-half:] if len(pairs) > 1 else []
        """Terms that stand next to each other. An error is at the start or the end of a log."""

    def quoted_by(self, text: str, weights: Mapping[Pair, float]) -> float:
        """The weight of the pairs it quotes: most of a clause, or most of its own quote."""
        held = set(_pairs(text[:_READ]))
        quoted = set[Pair]().union(*(_most_of(clause, held) for clause in self._clauses))
        for mark, plain, curly in _QUOTED.findall(text[:_READ]) if self.is_output else ():
            pairs = set(_pairs(plain or curly))
            # Two words in backticks are a command, which many commits name.
            is_whole = pairs <= weights.keys() and mark != "`"
            quoted |= pairs if is_whole else _most_of(pairs, set(weights))
        return sum(weights.get(pair, 0) for pair in quoted)


def _most_of(pairs: set[Pair], held: set[Pair]) -> set[Pair]:
    """Those that are held, if that is most of them and more than one."""
    shared = pairs & held
    return shared if len(shared) >= max(_MOST * len(pairs), 2) else set()


def _pairs(text: str) -> list[Pair]:
    """A name counts as one term, or two texts that share only that name would seem to quote."""
    found = (
        term
        for word in words(_VARYING.sub(" ", text))
        for term in TERMS[word][: 1 if word.isascii() else None]
    )
    return list(pairwise(term for term in found if term not in STOP_TERMS))
