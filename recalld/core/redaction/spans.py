"""Patterns that find a secret, where it is in a text, and how it is replaced."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeAlias

import re2

PRIVATE = "private"
MARK = re.compile(rb"\[REDACTED:[a-z0-9-]{1,64}\]|\[private\]")
Pattern: TypeAlias = Any
Match: TypeAlias = Any
PatternError: type[Exception] = re2.error


class Span(NamedTuple):
    """Offsets in UTF-8 bytes."""

    start: int
    end: int
    kind: str


def encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def decode(data: bytes) -> str:
    return data.decode(errors="surrogatepass")


def mark(kind: str) -> str:
    return "[private]" if kind == PRIVATE else f"[REDACTED:{kind}]"


def replace(data: bytes, spans: Iterable[Span]) -> tuple[bytes, int]:
    """Put marks in place of the spans, and count them. Marks that are there already stay."""
    pieces: list[bytes] = []
    position = 0
    for start, end, kind in _merged(_around_marks(data, spans)):
        pieces += (data[position : _character_start(data, start, -1)], encode(mark(kind)))
        position = _character_start(data, end, 1)
    return b"".join([*pieces, data[position:]]), len(pieces) // 2


def _character_start(data: bytes, offset: int, step: int) -> int:
    while offset < len(data) and data[offset] & 0xC0 == 0x80:
        offset += step
    return offset


def _around_marks(data: bytes, spans: Iterable[Span]) -> Iterator[Span]:
    """Trim the ends of spans that lie in a mark, so that no rule can redact a redaction."""
    starts: list[int] = []
    ends: list[int] = []
    for found in MARK.finditer(data):
        if ends and ends[-1] == found.start():
            ends[-1] = found.end()
        else:
            starts.append(found.start())
            ends.append(found.end())
    for start, end, kind in spans:
        first, last = bisect_right(starts, start) - 1, bisect_right(starts, end - 1) - 1
        if first >= 0 and start < ends[first]:
            start = ends[first]
        if last >= 0 and end <= ends[last]:
            end = starts[last]
        if start < end:
            yield Span(start, end, kind)


def _merged(spans: Iterable[Span]) -> list[Span]:
    """Join spans that overlap. The first names the whole, unless a part is private."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if merged and span.start < merged[-1].end:
            start, end, kind = merged[-1]
            merged[-1] = Span(start, max(end, span.end), PRIVATE if span.kind == PRIVATE else kind)
        else:
            merged.append(span)
    return merged


def compiled(pattern: str, *, unicode: bool = False, captures: bool = True) -> Pattern:
    """RE2, which takes linear time on any text. Without `unicode` it sees bytes, and is faster."""
    options = re2.Options()
    options.log_errors = False
    options.max_mem = 32 << 20
    options.never_capture = not captures
    if not unicode:
        options.encoding = re2.Options.Encoding.LATIN1
    return re2.compile(pattern.encode(), options)
