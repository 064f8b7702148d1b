"""A person's own sentences, and which of them settle nothing."""

import re
from collections.abc import Iterator
from functools import partial

words = partial(re.compile, flags=re.IGNORECASE)

_NOT_THEIRS = re.compile(
    r"^[ \t]*(```|~~~).*?(?:\1|\Z)"  # Fenced code and output.
    r"|```.*?(?:```|\Z)"
    r"|<([a-zA-Z][\w-]{1,40})(?: [^<>\n]{0,200})?>.{0,8000}?</\2>"  # Tagged blocks.
    r"|^[ \t]*(?:[>$|#●⏺⎿│]|\+? *//|\[?\d{4}-\d\d-\d\d[T ]\d|[\w./-]+:\d+:"  # Quotations and logs.
    r"|\d+ [+-]\S"  # The lines of a diff.
    r"|(?i:error|warning|fatal|hint|npm (?:warn|err!))[: ]"
    r"|(?i:[\w-]+-by|change-id|see-also): )[^\n]*",  # A commit's trailers.
    re.DOTALL | re.MULTILINE,
)
_NOT_PROSE = re.compile(r"^[ \t]*(?:(```|~~~).*?(?:\1|\Z)|>[^\n]*)", re.DOTALL | re.MULTILINE)
_ENDING = r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)[.!?]+(?=\s|$)|\.{3}(?=\w)|[。！？]"  # noqa: RUF001
_TYPED_BREAK = re.compile(rf"{_ENDING}|\n")
_WRAPPED_BREAK = re.compile(rf"{_ENDING}|\n(?=[ \t]*(?:\n|[-*•]\s|\d+[.)]\s))")
_BULLET = re.compile(r"\s*(?:[-*•]\s+|\d+[.)]\s+)?")
_MARKS = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")

REASON = words(
    r"\b(?:because|so that|so (?:we|it|they|users?|you)\b|since (?:it|we|they|that|there|our)"
    r"|since the (?:\S+ ){1,4}?(?:is|are|was|were|ha(?:s|ve)|can\w*|\w+n't|\w{3,}s)"
    r"|(?:in order )?to (?:avoid|prevent)|otherwise|due to|the reason|given that|reason:|why:)"
)
_HEDGE = words(
    r"\b(?:maybe|perhaps|might|possibly|probably|potentially|what if|what about|how about"
    r"|(?:i|we)(?:'m| am| was)? wonder\w*|not sure|unsure|undecided|tbd|wdyt|some ?day|one day"
    r"|at some point|eventually|(?:i|we|you) could|could (?:use|try|switch|go|move|be)|i guess"
    r"|i suspect|thinking (?:about|of|out loud)|consider(?:ing)?|(?:an|one|another) (?:option|idea)"
    r"|let'?s (?:try|see|think|explore|discuss)|hypothetically|suppose|tempted|leaning"
    r"|(?:haven't|have not|not yet|not) decided|if we (?:ever|were))\b"
)
_ASKING = words(
    r"^\W*(?:(?:ok(?:ay)?|so|but|and|also|hmm+)\W+)*(?:"
    r"(?:should|shall|would|could|can|is|are|does|did|will)(?:n'?t)? (?:we|i|it|this|that|there)\b"
    r"|do(?:n'?t)? (?:we|you|i)\b|(?:why|how|what|which|where) (?:do|did|is|are|was|would|not)"
    r"|any (?:reason|idea|thoughts))"
    r"|\b(?:tell me|explain|curious|know|asking) (?:why|whether|if)\b"
)


def own_words(text: str) -> str:
    """The text, with line ends in place of what was pasted or quoted. Offsets stay."""
    return _NOT_THEIRS.sub(_blank, text)


def _blank(found: re.Match[str]) -> str:
    return "\n" * len(found[0])


def sentences(text: str, *, wrapped: bool = False) -> Iterator[tuple[int, int]]:
    """Where each of the writer's own sentences starts and ends. `wrapped` prose spans lines."""
    own, start = own_words(text), 0
    breaks = (_WRAPPED_BREAK if wrapped else _TYPED_BREAK).finditer(own)
    for end in [*(found.end() for found in breaks), len(own)]:
        piece = own[start:end]
        if any(map(str.isalpha, piece)):
            lead = _BULLET.match(piece)
            yield start + (lead.end() if lead else 0), start + len(piece.rstrip())
        start = end


def plain(text: str) -> str:
    """On one line, with straight quotation marks."""
    return " ".join(text.translate(_MARKS).split())


def locate(quote: str, text: str, *, markdown: bool = False) -> str | None:
    """The quote as the writer's own words have it. White space and case may differ.

    In `markdown`, headings and tables are the writer's too, and only code and quotations are not.
    """
    own = _NOT_PROSE.sub(_blank, text) if markdown else own_words(text)
    pattern = r"\s+".join(map(re.escape, plain(quote).split()))
    found = re.search(pattern, own.translate(_MARKS), re.I) if pattern else None
    return text[found.start() : found.end()] if found else None


def is_speculation(text: str) -> bool:
    """A question or a hedge. One in the reason does not count, as in `because it might fail`."""
    text = plain(text)
    claim = REASON.split(text)[0] or text
    return bool(text.endswith(("?", "\uff1f")) or _ASKING.search(text) or _HEDGE.search(claim))


def sentence_around(quote: str, text: str) -> str:
    """The quote with the rest of its sentences, so that no hedge can be left out of it."""
    start = text.find(quote)
    end = start + len(quote)
    for first, last in sentences(text):
        if first < end and last > start:
            start, end = min(first, start), max(last, end)
    return text[start:end]
