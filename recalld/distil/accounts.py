"""The account that a commit, a plan or a reply gives of a change: why it was needed, and its way.

Sentences that are picked from all over a text do not read as one. So the reason is a run of
sentences from one paragraph, from its start where there is room. To that come at most the first
sentence on the problem and the first on the way.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from recalld.distil import claims, explanations
from recalld.distil.explanations import LIMIT, LONGEST, is_argued, is_change, refers_back
from recalld.distil.passages import Paragraph
from recalld.distil.sentences import words
from recalld.distil.statements import WORDS_OF_A_LABEL, Part, Statement, statements

_FEWEST_NEW_TERMS = 2
_MOST_TRIES = 8
_OPENING_PARAGRAPHS, _NEAR_PARAGRAPHS = 4, 2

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


def of(found: Sequence[Paragraph], title: str = "") -> Account:
    said, room = list(statements(found)), LONGEST - len(title)
    for at in islice(_reasons(said), _MOST_TRIES):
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


def _reasons(said: Sequence[Statement]) -> Iterator[int]:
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


def _symptom(before: Sequence[Statement], *, has_title: bool) -> list[int]:
    """How the problem is first told. Below a title, a text opens with it."""
    first = [at for at, s in enumerate(before) if s.part == "problem" or (has_title and not at)][:1]
    return [
        at
        for at in first
        if _can_open(before, at) and explanations.is_background(before[at].text)
        if not _ANNOUNCES.match(before[at].text)
    ]


def _ways(said: Sequence[Statement], reason: int, title: str) -> list[int]:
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


def _run(said: Sequence[Statement], at: int, room: int) -> list[int]:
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


def _opens(said: Sequence[Statement], at: int) -> bool:
    return said[at].opens and _can_open(said, at)


def _can_open(said: Sequence[Statement], at: int) -> bool:
    """`This` in a text's first sentence is its title."""
    return said[at].is_usable and not (at and refers_back(said[at].text))


def _is_preamble(statement: Statement) -> bool:
    """As `Done.` and `This fixes the login page.` are."""
    is_remark = len(statement.text.split()) < WORDS_OF_A_LABEL
    return is_remark or bool(_ANNOUNCES.match(statement.text))


def _paragraph_numbers(said: Sequence[Statement]) -> list[int]:
    return list(accumulate(statement.opens for statement in said))


def _length(said: Sequence[Statement], chosen: Sequence[int]) -> int:
    return sum(len(said[at].text) + 1 for at in set(chosen))
