"""Reading a query's text: its terms, what must match exactly, and the times that it names."""

import re
from datetime import datetime
from itertools import pairwise

import msgspec

from recalld.core.periods import Period, find_mentions
from recalld.search.index.terms import TERMS, UNSPACED, fold, fold_text, is_hex, terms, words

STOP_TERMS = frozenset(
    terms(
        "a about after again all also am an and any are as at be because been before being both "
        "but by can could d did do does doing don during each for from had has have having he her "
        "here hers him his how i if in into is it its just ll m me more most my of on once only or "
        "other our out over own re s same she should so some such t than that the their them then "
        "there these they this those through to too under until up us ve very was we were what "
        "when where which while who whom whose why will with would you your"
    )
)

_TYPED_CHARACTERS = 500  # Anything longer was pasted, and its quotation marks are not operators.
_HUGE_CHARACTERS = 10_000
_LITERAL_WORDS = 3
_QUOTED = re.compile(r'(?<!\w)["“]([^"“”]+)["”](?!\w)')
_CODE = re.compile(r"[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]|\w[.:]+\w|[_/\\<>=(){}\[\]@#$%&*+|~^-]|^\.\w")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")


class Phrase:
    """Text to find as it is written, but for case, accents and the kind of white space."""

    def __init__(self, text: str) -> None:
        self.text = text
        pieces = fold_text(text).split() or [text]
        self._longest = max(pieces, key=len)
        ends = "" if is_hex(pieces[-1]) and not pieces[-1].isdigit() else pieces[-1][-1]
        self._bounded = _is_letter(pieces[0][0])
        self._pattern = re.compile(r"\s+".join(map(re.escape, pieces)))
        self._closed = _is_letter(ends)
        self.terms = [
            term
            for word in words(text)
            for term in (_whole(word) if word.isascii() else TERMS[word])
        ]
        """Terms that every match has."""

    def spans(self, folded: str, most: int = 1) -> list[tuple[int, int]]:
        """Matches in text that is already folded, that do not start or end inside a word."""
        found: list[tuple[int, int]] = []
        at = 0 if self._longest in folded else len(folded)
        while len(found) < most and (match := self._pattern.search(folded, at)):
            start, end = match.span()
            at = start + 1
            if not (self._bounded and start and _is_letter(folded[start - 1])) and not (
                self._closed and _is_letter(folded[end : end + 1])
            ):
                found.append((start, end))
                at = end
        return found


class QueryText(msgspec.Struct, frozen=True):
    terms: list[str]
    """Distinct, in order, without stop words unless there is nothing else."""
    fragments: frozenset[str]
    """The terms that are only numbers, or parts of names. Such a one is rare by chance."""
    pairs: list[tuple[str, str]]
    """Terms that stand next to each other."""
    phrases: list[Phrase]
    """Quoted, so every hit has them all."""
    literal: Phrase | None
    """A short query that looks like code. Hits that have it as written come first."""
    parts: list[str] | None
    """For a query of one word, name or path: every hit has all of these terms, or the whole."""
    periods: list[Period]
    huge: bool
    """A pasted file or log, far more than a model reads. Only its rarest terms count."""


def content_terms(text: str) -> list[str]:
    """The terms that a query is matched by, in order and with repeats."""
    found = terms(text)
    if not text.isascii():
        # A pair of characters says more than either, so single ones count only if they are alone.
        alone = {run for run in _UNSPACED_RUN.findall(fold(text)) if len(run) == 1}
        found = [t for t in found if len(t) > 1 or t in alone or not _UNSPACED.match(t)]
    return [term for term in found if term not in STOP_TERMS] or found


def read_wording(text: str, now: datetime, *, quotes: bool) -> QueryText:
    typed = len(text) <= _TYPED_CHARACTERS
    quoted = _QUOTED.findall(text) if quotes and typed else []
    phrases = [Phrase(phrase) for phrase in quoted if phrase.strip()]
    sequence = content_terms(text)
    tokens = [token for token in text.split() if token.strip('"“”')] or text.split()
    literal = parts = None
    if not sequence:
        phrases = phrases or [Phrase(text[:_TYPED_CHARACTERS])]
    elif typed and not phrases and len(tokens) <= _LITERAL_WORDS:
        bare = " ".join(tokens).strip("\"“”'`").rstrip("?,.")
        unspaced = _UNSPACED.search(bare)
        if unspaced or any(map(_CODE.search, bare.split())):
            literal = Phrase(bare)
        if len(tokens) == 1 and not unspaced:
            parts = [term for word in words(bare) for term in TERMS[word][1:] or TERMS[word]]
    mentions = find_mentions(text[:_TYPED_CHARACTERS], now)
    return QueryText(
        terms=list(dict.fromkeys(sequence)),
        fragments=frozenset(sequence) - _whole_words(text),
        pairs=list(dict.fromkeys(pairwise(sequence))),
        phrases=phrases,
        literal=literal,
        parts=parts,
        periods=[period for mention in mentions for period in mention.periods],
        huge=len(text) > _HUGE_CHARACTERS,
    )


def _whole_words(text: str) -> set[str]:
    distinct = (word for word in set(words(text)) if not word.isdigit())
    return {term for word in distinct for term in TERMS[word][: 1 if word.isascii() else None]}


def _whole(word: bytes) -> tuple[str, ...]:
    """The start of a commit id is in the index only as its first seven digits."""
    return TERMS[word][-1:] if is_hex(word.decode().lower()) else TERMS[word][:1]


def _is_letter(character: str) -> bool:
    return (character.isalnum() or character == "_") and not _UNSPACED.match(character)
