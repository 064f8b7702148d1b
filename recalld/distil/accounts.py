"""The account that a commit, a plan or a reply gives of a change: why it was needed, and its way.

Sentences that are picked from all over a text do not read as one. So the reason is a run of
sentences from one paragraph, from its start where there is room, and never one after a gap.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

from recalld.distil import claims, explanations
from recalld.distil.explanations import LIMIT, LONGEST, is_argued, is_change, is_usable, refers_back
from recalld.distil.passages import Paragraph, told
from recalld.distil.sentences import words
from recalld.episodes import prose

Part = Literal["aside", "cause", "problem", "way", ""]

_MOST_ITEMS = 3
_WORDS_OF_A_LABEL = 5
_FEWEST_NEW_TERMS = 2
_OPENING_PARAGRAPHS, _NEAR_PARAGRAPHS = 4, 2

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
_ANOTHER = words(r"(?:(?:i|we|this) )?also\b|additionally|separately")
_ANNOUNCES = words(
    r"(?:this (?:\w+ )?)?(?:fix(?:es|ed)?|address(?:es)?|resolves)\b(?! (?:it |this )?by|\W*:)"
)


class Account(NamedTuple):
    quotes: list[str]
    """In the order of the text. Empty if it gives no reason."""
    part: Part = ""
    """What the text calls the reason, by a heading, a label or a turn of phrase."""
    has_way: bool = False


class _Statement(NamedTuple):
    """A sentence, with the list that it leads to."""

    quotes: tuple[str, ...]
    part: Part
    opens: bool
    """Its paragraph."""
    listed: bool = False
    """It is in an item that stands for a change of its own."""
    unrelated: bool = False
    """That item is one of many, or no whole sentence."""

    @property
    def text(self) -> str:
        return told(*self.quotes)

    @property
    def is_usable(self) -> bool:
        whole = [quote.rstrip(":*") for quote in self.quotes[:-1]] + [self.quotes[-1]]
        return self.part != "aside" and not self.unrelated and all(map(is_usable, whole))


def of(found: Sequence[Paragraph], title: str = "") -> Account:
    said, room = list(_statements(found)), LONGEST - len(title)
    for at in _reasons(said):
        ways = _ways(said, at, title)
        way = [n for n in ways if _length(said, [at, n]) <= room][:1]
        if not (run := _run(said, at, room - _length(said, way))):
            continue
        whole = _run(said, at, room)
        chosen = whole if set(whole) & set(ways) else run + way
        symptom = _symptom(said[: run[0]], has_title=bool(title))
        if _length(said, symptom + chosen) <= room:
            chosen += symptom
        quotes = [quote for n in sorted(set(chosen)) for quote in said[n].quotes]
        return Account(quotes, said[at].part, not set(chosen).isdisjoint(ways))
    return Account([])


def _reasons(said: Sequence[_Statement]) -> Iterator[int]:
    """Where the reason may be, the likeliest first. One that comes late is for some detail."""
    paragraphs = _paragraph_numbers(said)
    usable = [at for at, statement in enumerate(said) if statement.is_usable]
    argued = [at for at in usable if is_argued(said[at].text)]
    # Of two changes in a list, neither is the main one.
    argued.sort(key=lambda at: said[at].listed and not LIMIT.search(said[at].text))
    facts = [at for at in usable if explanations.is_background(said[at].text)]
    for among, part in (argued, "cause"), (argued, "problem"), (facts, "cause"):
        yield from (at for at in among if said[at].part == part and not said[at].listed)
    yield from (at for at in argued if paragraphs[at] <= _OPENING_PARAGRAPHS)
    yield from (at for at in facts if said[at].part == "problem")
    yield from (at for at in facts if paragraphs[at] <= _OPENING_PARAGRAPHS and not said[at].part)


def _symptom(before: Sequence[_Statement], *, has_title: bool) -> list[int]:
    """How the problem is first told. Below a title, a text opens with it."""
    first = [at for at, s in enumerate(before) if s.part == "problem" or (has_title and not at)][:1]
    return [
        at
        for at in first
        if _can_open(before, at) and explanations.is_background(before[at].text)
        if not _ANNOUNCES.match(before[at].text)
    ]


def _ways(said: Sequence[_Statement], reason: int, title: str) -> list[int]:
    """The statements of what was done that add to the title, the likeliest first."""
    known, paragraphs = claims.content(title), _paragraph_numbers(said)
    following = next((at for at in range(reason + 1, len(said)) if said[at].opens), len(said))

    def tells_the_way(at: int) -> bool:
        statement = said[at]
        if at < reason and not title:  # A reply opens with how far the work has got.
            return False
        if statement.part != "way" and paragraphs[at] > paragraphs[reason] + _NEAR_PARAGRAPHS:
            return False
        if statement.listed or said[reason].listed:
            return reason <= at < following and is_change(statement.text)
        if statement.part in ("problem", "cause") or not statement.opens:
            return is_change(statement.text)
        answers = at == following and statement.quotes[0][0].isupper()
        answers = answers and bool(title) and not explanations.is_past(statement.text)
        return statement.part == "way" or answers or is_change(statement.text)

    ways = [
        at
        for at, statement in enumerate(said)
        if statement.is_usable and tells_the_way(at) and not _ANNOUNCES.match(statement.text)
        if len(claims.content(statement.text) - known) >= _FEWEST_NEW_TERMS
        if at == reason or not refers_back(statement.text)
    ]
    first = next((at for at, statement in enumerate(said) if statement.part == "way"), len(said))
    # Further down, a section on the way has gone into details.
    ways = [at for at in ways if at <= first or paragraphs[at] == paragraphs[first]]
    headed = [at for at in ways if said[at].part == "way"]
    return (headed or sorted(ways, key=lambda at: not is_change(said[at].text)))[:2]


def _run(said: Sequence[_Statement], at: int, room: int) -> list[int]:
    """As much as fits of the paragraph around a statement. Empty if it cannot stand alone."""
    first = at
    while first and said[first - 1].is_usable and not _opens(said, first):
        first -= 1
    starts = [n for n in range(first, at + 1) if _can_open(said, n)]
    starts = [n for n in starts if n == at or not _is_preamble(said[n])] or starts
    fitting = (list(range(n, at + 1)) for n in starts)
    run = next((run for run in fitting if _length(said, run) <= room), [])
    for following in range(at + 1, len(said)) if run else ():
        statement = said[following]
        goes_on = not statement.opens or refers_back(statement.text)
        goes_on = goes_on and not _ANOTHER.match(statement.text)
        if not (goes_on and statement.is_usable and _length(said, [*run, following]) <= room):
            break
        run.append(following)
    return run


def _opens(said: Sequence[_Statement], at: int) -> bool:
    return said[at].opens and _can_open(said, at)


def _can_open(said: Sequence[_Statement], at: int) -> bool:
    """`This` in a text's first sentence is its title."""
    return said[at].is_usable and not (at and refers_back(said[at].text))


def _is_preamble(statement: _Statement) -> bool:
    """As `Done.` and `This fixes the login page.` are."""
    is_remark = len(statement.text.split()) < _WORDS_OF_A_LABEL
    return is_remark or bool(_ANNOUNCES.match(statement.text))


def _paragraph_numbers(said: Sequence[_Statement]) -> list[int]:
    return list(accumulate(s.opens and not s.unrelated for s in said))


def _length(said: Sequence[_Statement], chosen: Sequence[int]) -> int:
    return sum(len(said[at].text) + 1 for at in set(chosen))


def _statements(found: Sequence[Paragraph]) -> Iterator[_Statement]:
    for lead, items in _blocks(found):
        part, said = _part(lead), lead.sentences
        last = prose.plain(said[-1]) if said else ""
        is_label = len(last.split()) <= _WORDS_OF_A_LABEL and part != "way"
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


def _items(items: Sequence[Paragraph], part: Part) -> Iterator[_Statement]:
    """Under a problem they are its steps. Elsewhere most lists are of unrelated changes."""
    steps, first = part in ("problem", "cause"), items[0].quote if items else ""
    explains = is_argued(first) and not is_change(first) and len(first.split()) > _WORDS_OF_A_LABEL
    for number, item in enumerate(items):
        label = _part(item._replace(headings=()))
        is_whole = len(items) < _MOST_ITEMS and item.quote.endswith(".")
        leads = not number and (part == "way" or (explains and not is_whole))
        for statement in _paragraph(list(zip(item.sentences)), label or part):
            if steps or label or leads:
                yield statement._replace(opens=statement.opens and not (steps and number))
            else:
                yield statement._replace(listed=True, unrelated=not is_whole)


def _paragraph(said: Sequence[tuple[str, ...]], part: Part) -> Iterator[_Statement]:
    for at, quotes in enumerate(said):
        part = "cause" if part != "aside" and _DIAGNOSIS.search(quotes[0]) else part
        yield _Statement(quotes, part, opens=not at)


def _part(passage: Paragraph) -> Part:
    """By its own label, as in `Fix: …`, or else by its headings."""
    label, colon, _ = prose.plain(passage.quote[:60]).partition(":")
    own = [label] if colon and len(label.split()) < _WORDS_OF_A_LABEL else []
    names = [*own, *reversed(passage.headings)]
    return next((part for name in names for part in _NAMED if _NAMED[part].match(name)), "")
