"""Where a message matches, and the part of it to show."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from recalld.search.index.terms import RUN, TERMS, fold_in_place, terms, words
from recalld.search.query_text import Phrase

WHOLE_CHARACTERS = 700
EXCERPT_CHARACTERS = 500
_MOST_SPANS = 50
_HUGE_CHARACTERS = 50_000
_TRIED_PLACES = 5

Span = tuple[int, int]
Match = tuple[int, int, str]


def excerpt(
    text: str, weights: Mapping[str, float], phrases: Sequence[Phrase]
) -> tuple[str, list[Span]]:
    """The text to show and the matches in it. Terms are compared as text here, not as hashes."""
    huge = len(text) > _HUGE_CHARACTERS
    folded = fold_in_place(text) if phrases or huge else ""
    matches = [(*span, "") for phrase in phrases for span in phrase.spans(folded, _MOST_SPANS)]
    if huge:
        likely = [start for start, _, _ in matches[:_TRIED_PLACES]] or _likely(folded, weights)
        matches += {match for at in likely for match in _matches_near(text, at, weights)}
    if not (huge and matches):
        matches += _term_matches(text, weights)
    matches.sort()
    start, end = 0, len(text)
    if len(text) > WHOLE_CHARACTERS:
        start, end = _widened(text, *_densest(matches, weights))
    opening = "…" if start else ""
    shift = len(opening) - start
    spans: list[Span] = []
    for first, last, _ in matches:
        if start <= first < end:
            if spans and first + shift <= spans[-1][1]:
                spans[-1] = (spans[-1][0], max(spans[-1][1], min(last, end) + shift))
            else:
                spans.append((first + shift, min(last, end) + shift))
    return opening + text[start:end] + ("…" if end < len(text) else ""), spans


def _likely(folded: str, weights: Mapping[str, float]) -> list[int]:
    """The first places where each term seems to stand. A stem may end unlike its word."""
    found = []
    for term in sorted(weights, key=weights.__getitem__, reverse=True)[:_TRIED_PLACES]:
        places = re.finditer(re.escape(term[:-1] if len(term) > 4 else term), folded)
        found += [place.start() for place in islice(places, _TRIED_PLACES)]
    return found


def _matches_near(text: str, at: int, weights: Mapping[str, float]) -> Iterator[Match]:
    """Without those at the edges, where a word may have been cut."""
    first, last = max(at - EXCERPT_CHARACTERS, 0), at + EXCERPT_CHARACTERS
    for start, end, term in _term_matches(text[first:last], weights):
        if (start or not first) and first + end < last:
            yield first + start, first + end, term


def _term_matches(text: str, weights: Mapping[str, float]) -> Iterator[Match]:
    """Look at each distinct word once, so that a long message costs little more than its split."""
    wanted = weights.keys()
    for word in set(words(text)):
        if not wanted.isdisjoint(TERMS[word]):
            written = word.decode()
            inner = list(_within(written, weights))
            for at in islice(_occurrences(text, written), _MOST_SPANS):
                yield from ((at + start, at + end, term) for start, end, term in inner)


def _occurrences(text: str, word: str) -> Iterator[int]:
    at = text.find(word)
    while at >= 0:
        end = at + len(word)
        around = text[max(at - 1, 0) : at] + text[end : end + 1]
        if not any(char.isalnum() or char == "_" for char in around):
            yield at
        at = text.find(word, end)


def _within(word: str, weights: Mapping[str, float]) -> list[Match]:
    """A word that is not ASCII may be a whole sentence, or have other punctuation in it."""
    found: list[Match] = []
    for run in () if word.isascii() else RUN.finditer(word):
        for term in weights.keys() & terms(run[0]):
            inner = re.finditer(re.escape(term), run[0]) if run[1] else ()
            spans = [(run.start() + m.start(), run.start() + m.end()) for m in inner]
            found += [(*span, term) for span in spans or [run.span()]]
    return found or [(0, len(word), term) for term in weights.keys() & terms(word)]


def _densest(matches: Sequence[Match], weights: Mapping[str, float]) -> Span:
    """The stretch of an excerpt's length with the most telling terms. A phrase outweighs them."""
    phrase = 1 + sum(weights.values())
    best, span = 0.0, (0, 0)
    inside: Counter[str] = Counter()
    total, left = 0.0, 0
    for right, (_, end, term) in enumerate(matches):
        total += 0 if inside[term] else weights.get(term, phrase)
        inside[term] += 1
        while left < right and (
            end - matches[left][0] > EXCERPT_CHARACTERS - 60 or inside[matches[left][2]] > 1
        ):
            dropped = matches[left][2]
            inside[dropped] -= 1
            total -= 0 if inside[dropped] else weights.get(dropped, phrase)
            left += 1
        if total > best + 1e-9:
            best, span = (
                total,
                (matches[left][0], max(match[1] for match in matches[left : right + 1])),
            )
    return span


def _widened(text: str, first: int, last: int) -> Span:
    """Add context on both sides, up to a break between words if one is near."""
    last = min(last, first + WHOLE_CHARACTERS)
    spare = max(EXCERPT_CHARACTERS - (last - first), 0)
    start = max(min(first - spare // 3, len(text) - EXCERPT_CHARACTERS), 0)
    end = min(max(start + EXCERPT_CHARACTERS, last), len(text))
    if start and (space := re.search(r"\s+", text[start : min(first, start + 40)])):
        start += space.end()
    if end < len(text) and (cut := max(text.rfind(c, max(last, end - 40), end) for c in " \n")) > 0:
        end = cut
    return start, end
