"""All the rules together: which strings of a batch to look at, and what each one hides."""

import hashlib
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from importlib.metadata import version
from itertools import accumulate
from pathlib import Path

from recalld.core.errors import RecalldError
from recalld.core.redaction import assignments, blocks, phrases, tokens
from recalld.core.redaction.catalogue import WINDOW, Catalogue
from recalld.core.redaction.spans import Pattern, PatternError, Span, compiled, encode
from recalld.core.redaction.view import UnescapedText

REVISION = 4
"""Raise it when a rule changes in a way that its trigger does not show."""

_TRIGGERS = "|".join(f"(?:{rules.TRIGGER})" for rules in (blocks, tokens, assignments, phrases))
_ANY_TRIGGER = compiled(_TRIGGERS, captures=False)
_SEPARATOR = b"\n\x01\n"
_SHORTEST = 6
"""No built-in rule matches fewer characters than `密码=abc` has."""


class Scanner:
    def __init__(self, patterns: Sequence[str], cache: Path) -> None:
        self._custom = [_checked(number, text) for number, text in enumerate(patterns, 1)]
        self._catalogue = Catalogue(cache / "kingfisher")
        rules = (REVISION, _TRIGGERS, version("kingfisher-secret-scanner"), sorted(set(patterns)))
        self.version = hashlib.sha256(ascii(rules).encode()).hexdigest()[:12]

    def find(self, data: bytes, *, cut: bool = False, vendors: bool = True) -> list[Span]:
        """The secrets in one text. Where two start together, the first listed names the kind."""
        view = UnescapedText(data)
        spans = [*blocks.find(view), *tokens.find(view, cut=cut), *phrases.find(view, cut=cut)]
        if vendors:
            spans += self._catalogue.find(view.plain)
        spans += assignments.find(view)
        if view.plain != data:
            spans += self._find_custom(view.plain)
        size = len(view.plain)
        return [
            view.original(Span(start, min(end, size), kind))
            for start, end, kind in spans
            if start < min(end, size)
        ] + list(self._find_custom(data))

    def _find_custom(self, data: bytes) -> Iterator[Span]:
        for pattern in self._custom:
            group = pattern.groupindex.get(b"secret", pattern.groupindex.get("secret", 0))
            for found in pattern.finditer(data):
                start, end = found.span(group)
                if start < end:
                    yield Span(start, end, "custom")

    def screen(self, strings: Collection[str]) -> dict[str, bool]:
        """The strings in which `find` may find something, and whether it needs `vendors`.

        They are scanned joined together, which is far faster. A hit only nominates the strings
        that it touches, so a neighbour can cost time but never changes a result.
        """
        shortest = 0 if self._custom else _SHORTEST
        texts = [text for text in strings if len(text) >= shortest]
        views = [
            UnescapedText(encode(text)).plain
            if "\\" in text or "\x1b" in text
            else text.encode("utf-8", "surrogatepass")
            for text in texts
        ]
        joined, gap = _SEPARATOR.join(views), len(_SEPARATOR)
        starts = list(accumulate([len(view) + gap for view in views], initial=0))
        suspects = {texts[index]: False for index in _triggered(joined, starts)}
        for pattern in self._custom:  # One at a time, since they may hold `^` or `$`.
            for text, view in zip(texts, views, strict=True):
                data = encode(text)
                if pattern.search(data) or (view != data and pattern.search(view)):
                    suspects[text] = False
        return suspects | {texts[index]: True for index in self._catalogued(joined, starts)}

    def _catalogued(self, joined: bytes, starts: list[int]) -> Iterator[int]:
        first = 0
        while first < len(starts) - 1:
            offset = starts[first]
            after = bisect_right(starts, offset + WINDOW) - 1
            if after == first:
                yield first  # Too long to share a window.
                first += 1
                continue
            for start, end in self._catalogue.touches(joined[offset : starts[after]]):
                low = bisect_right(starts, offset + start) - 1
                yield from range(low, min(bisect_left(starts, offset + end), after))
            first = after


def _triggered(joined: bytes, starts: list[int]) -> Iterator[int]:
    position = 0
    while position < len(joined) and (hit := _ANY_TRIGGER.search(joined, position)):
        index = bisect_right(starts, hit.start()) - 1
        yield index
        position = starts[index + 1]


def _checked(number: int, pattern: str) -> Pattern:
    """The pattern itself stays out of the error, as it may spell out a secret."""
    where = f"Pattern {number} of `redaction.patterns` in config.toml"
    try:
        result = compiled(pattern, unicode=True)
    except PatternError as error:
        cause = error.args[0]
        cause = cause.decode(errors="replace") if isinstance(cause, bytes) else str(cause)
        raise RecalldError(
            f"{where} is not valid: {cause.partition(': ')[0]}. "
            "Write it in RE2 syntax, which has no look-around and no back-references."
        ) from None
    if result.search(b""):
        raise RecalldError(f"{where} matches the empty string. Use `+` in place of `*`.")
    return result
