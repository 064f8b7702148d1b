"""Text between two markers: private keys and `<private>` sections."""

import re
from collections.abc import Iterator

from recalld.core.redaction.spans import PRIVATE, Span, compiled
from recalld.core.redaction.view import UnescapedText

_TAG = r"(?i:</?private *>)"
_ARMOUR = r"---- ?(?:BEGIN|END) [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)? ?-----?"
TRIGGER = f"{_TAG}|{_ARMOUR}"
_MARKERS = compiled(TRIGGER)

_LONGEST_KEY = 32 * 1024
_KEY_ONLY = re.compile(rb"[\s\\]*+[A-Za-z0-9+/][A-Za-z0-9+/=\s\\.]*+")
_KEY_LINE = re.compile(rb"[A-Za-z0-9+/]{32}")
_HEADERS = re.compile(rb"(?>[\s\\]*+(?:Proc-Type|DEK-Info|Version|Comment):[^\n]{0,200}+)*+")
# Between two lines of a key there may be quotes, a diff's signs, or a listing's line numbers.
_NEXT_LINE = re.compile(
    rb"(?>[^A-Za-z0-9/]|[0-9]{1,6}+(?![A-Za-z0-9+/=])){0,64}+([A-Za-z0-9+/]++={0,2})"
)
_LINES_BACKWARDS = re.compile(
    rb"[\s\\]*+(?:[A-Za-z0-9+/=]{1,39}+[\s\\]++)?(?>[\s\\]*+[A-Za-z0-9+/=]{40,}+)++"
)
_COMMIT = re.compile(rb"[0-9a-f]{40}")
_NOT_A_WORD = re.compile(rb".[A-Z]")


def find(view: UnescapedText) -> Iterator[Span]:
    text = view.plain
    depth = opened = 0
    armour = []
    for marker in _MARKERS.finditer(text):
        start, end = marker.span()
        if text.startswith(b"-", start):
            armour.append((start - (text[start - 1 : start] == b"-"), end))
        elif not text.startswith(b"</", start):
            opened = opened if depth else start
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield Span(opened, end, PRIVATE)
    if depth:
        yield Span(opened, len(text), PRIVATE)
    yield from _keys(text, armour)


def _keys(text: bytes, armour: list[tuple[int, int]]) -> Iterator[Span]:
    edges = [(0, 0), *armour, (len(text), len(text))]
    for before, (start, end), after in zip(edges, edges[1:], edges[2:], strict=False):
        if b"BEGIN" not in text[start:end]:
            tail = text[max(before[1], start - _LONGEST_KEY) : start]
            if lines := _LINES_BACKWARDS.match(tail[::-1]):
                yield Span(start - lines.end(), end, "private-key")
        elif b"END" in text[after[0] : after[0] + 9] and _is_key(text, end, after[0]):
            yield Span(start, after[1], "private-key")
        elif (stop := _end_of_lines(text, end, after[0])) > end:
            yield Span(start, stop, "private-key")


def _is_key(text: bytes, start: int, end: int) -> bool:
    """False for code and prose that merely name both markers."""
    if end - start > _LONGEST_KEY:
        return False
    return bool(_KEY_LINE.search(text, start, end) or _KEY_ONLY.fullmatch(text, start, end))


def _end_of_lines(text: bytes, start: int, limit: int) -> int:
    """Where the base64 of a key with no end marker stops, and other text begins."""
    headers = _HEADERS.match(text, start, limit)
    position = headers.end() if headers else start
    end = start
    while line := _NEXT_LINE.match(text, position, limit):
        run = line[1]
        random = _NOT_A_WORD.search(run) is not None
        is_long = len(run) >= 32 and not _COMMIT.fullmatch(run)
        if is_long or (len(run) >= 16 and (random or end == start)):
            end = position = line.end()
            continue
        ends_line = text[line.end() : line.end() + 1] in b'\r\n"\\'
        is_last = run.endswith(b"=") or (random and not (run.isalpha() and run.isupper()))
        if (ends_line and is_last) or run.startswith(b"MI"):
            end = line.end()
        break
    return end
