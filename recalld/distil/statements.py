"""Written prose as whole statements, each with the part of an account that it stands in."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from recalld.distil.explanations import is_argued, is_change, is_usable
from recalld.distil.passages import Paragraph, told
from recalld.distil.sentences import words
from recalld.episodes import prose

Part = Literal["aside", "cause", "problem", "way", ""]

WORDS_OF_A_LABEL = 5
_MOST_ITEMS = 3

_PARTS: dict[Part, str] = {
    "aside": r"test(?:s|ing| plan)?|verification|validation|files?|open|questions?|out of scope",
    "cause": r"(?:root )?causes?(?! fix)|what went wrong|why it (?:failed|happened|broke)",
    "problem": r"problem|bug|issue|symptom|context|background|motivation|why|before",
    "way": r"fix|solution|approach|design|decision|after",
}
_NAMED = {
    part: words(rf"(?:\d\W+)?(?:(?:the|proposed|recommended|chosen|technical) )*(?:{names})\b")
    for part, names in _PARTS.items()
}
_DIAGNOSIS = words(
    r"\broot cause\W*(?::|is\b|was\b|of .{3,80} (?:is|was)\b)"
    r"|\bthe (?:real |actual |underlying )?(?:bug|issue|problem|cause) (?:was|is)\W*(?:that|:)"
    r"|\b(?:was|were|is) caused by\b|^\W*found (?:it|the \w+)\W*[:\u2014]"
    r"|\b(?:failure|error|bug|crash|slowdown)e?s? (?:came|comes?|stem\w*) from\b"
    r"|\b(?:fail(?:ed|ing)|happened|broke|crashed|occurred|timed out|hung|leaked|flaky|lost"
    r"|dropped|duplicated) (?:\S+ ){0,3}?because\b"
)


class Statement(NamedTuple):
    """A sentence, with the list that it leads to."""

    quotes: tuple[str, ...]
    text: str
    part: Part
    opens: bool
    """Its paragraph."""
    is_usable: bool
    listed: bool = False
    """It is in an item that stands for a change of its own."""


def statements(found: Sequence[Paragraph]) -> Iterator[Statement]:
    for lead, items in _blocks(found):
        part, said = _part(lead), lead.sentences
        last = prose.plain(said[-1]) if said else ""
        is_label = len(last.split()) <= WORDS_OF_A_LABEL and part != "way"
        if last.endswith(":") and not is_label and all(len(i.sentences) == 1 for i in items):
            listed = (said[-1], *(item.quote for item in items[:_MOST_ITEMS]))
            yield from _paragraph([*zip(said[:-1]), listed], part)
        else:
            yield from _paragraph(list(zip(said)), part)
            yield from _items(items, part)


def _blocks(found: Sequence[Paragraph]) -> list[tuple[Paragraph, list[Paragraph]]]:
    """Each paragraph with the list below it. A list right below a heading has an empty one."""
    blocks: list[tuple[Paragraph, list[Paragraph]]] = []
    for passage in found:
        if not (passage.depth and blocks and blocks[-1][0].headings == passage.headings):
            blocks.append((passage._replace(quote="") if passage.depth else passage, []))
        if passage.depth == 1:
            blocks[-1][1].append(passage)
    return blocks


def _items(items: Sequence[Paragraph], part: Part) -> Iterator[Statement]:
    """Under a problem they are its steps. Elsewhere most lists are of unrelated changes."""
    steps, first = part in ("problem", "cause"), items[0].quote if items else ""
    explains = is_argued(first) and not is_change(first) and len(first.split()) > WORDS_OF_A_LABEL
    for number, item in enumerate(items):
        label = _part(item._replace(headings=()))
        is_whole = len(items) < _MOST_ITEMS and item.quote.endswith(".")
        leads = not number and (part == "way" or (explains and not is_whole))
        for statement in _paragraph(list(zip(item.sentences)), label or part):
            if steps or label or leads:
                yield statement._replace(opens=statement.opens and not (steps and number))
            elif is_whole:
                yield statement._replace(listed=True)
            else:
                yield statement._replace(listed=True, opens=False, is_usable=False)


def _paragraph(said: Sequence[tuple[str, ...]], part: Part) -> Iterator[Statement]:
    for at, quotes in enumerate(said):
        part = "cause" if part != "aside" and _DIAGNOSIS.search(quotes[0]) else part
        whole = [*(quote.rstrip(":*") for quote in quotes[:-1]), quotes[-1]]
        usable = part != "aside" and all(map(is_usable, whole))
        yield Statement(quotes, told(*quotes), part, opens=not at, is_usable=usable)


def _part(passage: Paragraph) -> Part:
    """By its own label, as in `Fix: …`, or else by its headings."""
    label, colon, _ = prose.plain(passage.quote[:60]).partition(":")
    own = [label] if colon and len(label.split()) < WORDS_OF_A_LABEL else []
    names = [*own, *reversed(passage.headings)]
    return next((part for name in names for part in _NAMED if _NAMED[part].match(name)), "")
