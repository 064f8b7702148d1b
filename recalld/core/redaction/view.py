"""A text as a reader would see it, with escapes out of the way."""

import re
from array import array
from bisect import bisect_right

from recalld.core.redaction.spans import Span

_ESC = rb"(?:\x1b|\\{1,8}(?:u001[bB]|x1[bB]|033|e))"
_DISGUISE = re.compile(
    rb"(?=[\x1b\\])(?:"
    + _ESC
    + rb"(?:\[[0-?]{0,64}[ -/]{0,4}[@-Z^-~]|\(B)"
    + rb"|\\{1,8}(?:u(?P<code>[0-9a-fA-F]{4})|(?P<slash>/)))"
)
_MAYBE_DISGUISED = re.compile(rb"\\[u/x0e]")
_SAME_LENGTH = {rb"\n": b"\n\n", rb"\r": b"\r\r", rb"\t": b"  ", rb"\"": b'""'}
_SHORT_ESCAPE = re.compile(rb'\\[nrt"]')


class UnescapedText:
    r"""Two readings of one text, whose offsets agree.

    `literal` has no colour codes, and `\u002d` and `\/` are decoded. In `plain`, `\n`, `\r`,
    `\t` and `\"` also read as what they stand for, however deeply the JSON is nested.
    """

    __slots__ = ("_ends", "_originals", "_starts", "literal", "plain")

    def __init__(self, data: bytes) -> None:
        # For each escape: where its replacement starts and ends, and the two original offsets.
        self._starts, self._ends, self._originals = array("q"), array("q"), array("q")
        if b"\x1b" in data or (b"\\" in data and _MAYBE_DISGUISED.search(data)):
            data = _DISGUISE.sub(self._reveal, data)
        self.literal = data
        self.plain = _SHORT_ESCAPE.sub(lambda escape: _SAME_LENGTH[escape[0]], data)

    def _reveal(self, escape: re.Match[bytes]) -> bytes:
        meaning = escape["slash"] or b""
        if escape["code"]:
            meaning = chr(int(escape["code"], 16)).encode(errors="surrogatepass")
        start = escape.start() - (self._originals[-1] - self._ends[-1] if self._ends else 0)
        self._starts.append(start)
        self._ends.append(start + len(meaning))
        self._originals.extend(escape.span())
        return meaning

    def original(self, span: Span) -> Span:
        """The same span in the text that the view was made from."""
        return Span(self._source(span.start)[0], self._source(span.end - 1)[1], span.kind)

    def _source(self, offset: int) -> tuple[int, int]:
        """The original bytes that gave the byte at `offset`."""
        index = bisect_right(self._starts, offset) - 1
        if index >= 0:
            start, end = self._originals[2 * index : 2 * index + 2]
            if offset < self._ends[index]:
                return start, end
            offset += end - self._ends[index]
        return offset, offset + 1
