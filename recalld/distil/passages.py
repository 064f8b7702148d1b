"""Markdown as passages that can be quoted exactly, each with the headings above it."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from recalld.episodes import prose

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_BOLD_LINE = re.compile(r"\*\*[^*\n]+\*\*:?")
_BREAK = re.compile(r"\n(?=\*\*|\d+[.)] )")
_SCOPE = re.compile(r"\S+: ")
_WRAPPED_AT_A_HYPHEN = re.compile(r"(?<=\w-)\n *(?=\w)")
_LOWEST_LEVEL = 7
_NUMBERING = re.compile(r"^\d+[.)] ")
_LINE_NUMBERS = re.compile(r",? \((?:at )?lines? [\d, ~-]+\)|(?<=[a-z]):\d+(?:-\d+)?\b")


@cache
def _markdown() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")


class Paragraph(NamedTuple):
    """A paragraph, an item of a list or a row of a table. Code and quotations make none."""

    quote: str
    headings: tuple[str, ...]
    """The outermost first."""
    depth: int
    """How many lists it lies in. A row counts as an item."""

    @property
    def heading(self) -> str:
        return self.headings[-1] if self.headings else ""

    @property
    def sentences(self) -> list[str]:
        return prose.sentences(self.quote)


def passages(markdown: str) -> Iterator[Paragraph]:
    lines, inside, headings = markdown.split("\n"), list[str](), dict[int, str]()

    def enter(level: int, heading: str) -> None:
        for deeper in [other for other in headings if other >= level]:
            del headings[deeper]
        headings[level] = prose.plain(heading).rstrip(":")

    for token in _markdown().parse(markdown.replace("\r", " ")):
        if token.nesting > 0:
            if token.tag == "tr" and inside[-1] == "tbody" and token.map:
                yield Paragraph(lines[token.map[0]].strip(), tuple(headings.values()), 1)
            inside.append(token.tag)
        elif token.nesting < 0:
            inside.pop()
        elif token.type != "inline" or "blockquote" in inside or "table" in inside:
            continue
        elif inside[-1] != "p":
            enter(int(inside[-1][1]), token.content)
        else:
            depth = inside.count("li")
            for piece in [token.content] if depth else _BREAK.split(token.content):
                first, _, rest = piece.partition("\n")
                if not depth and _BOLD_LINE.fullmatch(first.strip()) and ".*" not in first:
                    enter(_LOWEST_LEVEL, first)
                    piece = rest
                if piece.strip():
                    yield Paragraph(piece.strip(), tuple(headings.values()), depth)


def told(*quotes: str) -> str:
    """Quotes as plain whole sentences. One that ends in a colon leads to the next."""
    said = [_LINE_NUMBERS.sub("", _NUMBERING.sub("", _plain(q))) for q in quotes]
    text = ""
    for sentence in filter(None, said):
        leads = text.endswith(":")
        text = f"{text if leads or not text else prose.closed(text)} "
        text += sentence if leads else prose.capitalised(sentence)
    return prose.closed(text.strip()) if text else ""


def titled(title: str, *quotes: str) -> str:
    """A scope before the title, as in `cli: …`, keeps its spelling."""
    opening = prose.closed(title) if _SCOPE.match(title) else told(title)
    return f"{opening} {told(*quotes)}".strip()


def _plain(quote: str) -> str:
    return prose.plain(_WRAPPED_AT_A_HYPHEN.sub("", _row(quote)))


def _row(quote: str) -> str:
    if not quote.startswith("|"):
        return quote
    first, *others = map(str.strip, quote.strip("|").split("|"))
    return f"{first}: {' - '.join(others)}"
