"""What was said about one edit: the words of its turn that name what its lines name."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from uuid import UUID

import msgspec

from recalld.agents.base import Kind
from recalld.core.text import one_line
from recalld.episodes import outcomes, prose, statements
from recalld.episodes.authorship import SQL
from recalld.episodes.records import StoredMessage
from recalld.episodes.stored import StoredEpisode
from recalld.store.connection import Connection, fetch

_READ, _LIMIT, _LONGEST_REQUEST = 6000, 420, 300
_REMARKS, _LATER_REPLIES = 3, 2
_WORD = re.compile(r"[^\W\d][\w-]{2,}\w")
_DEFINITION = re.compile(
    r"\s{0,4}(?:(?:pub|export|async|static|public|private|default) )*"
    r"(?:func(?: \([^)]*\))?|def|fn|function|class|type|struct|interface|impl|enum) (\w+)"
)
_ANNOUNCEMENT = re.compile(
    r"^(?:(?:good|great|perfect|ok|okay)[.!,] )?(?:(?:now|next|first|also|then|finally),? )?"
    r"(?:(?:let me|let's|i'll|i will|i need to|i also need to|i should) )?(?:(?:also|now) )?",
    re.I,
)
_GIVING_UP = re.compile(
    r"\b(?:revert\w+|dropped|abandon\w*|undid|undone|rolled back|backed out|gave up|I tried"
    r"|(?:did|does)(?:n't| not) (?:work|help))\b",
    re.I,
)
_LEAST, _ENOUGH, _FURTHER, _START = 0.2, 1.0, 0.7, 0.3
_FEW_FILES = 4


class Surroundings(msgspec.Struct, frozen=True):
    """What the person and the agent said around an edit. It holds no tool output."""

    request: str = ""
    """The last prompt before it."""
    remarks: tuple[str, ...] = ()
    """What the agent said in that turn before it, the nearest last."""
    replies: tuple[str, ...] = ()
    """The reply that ended its turn, and those of the next turns."""
    commits: tuple[str, ...] = ()


def surroundings(connection: Connection, episode: StoredEpisode, message: str) -> Surroundings:
    which = {"episode": UUID(episode.id), "message": UUID(message), "characters": _READ}
    said = fetch(connection, StoredMessage, SQL["around"], **which)
    place = next((place for place, entry in enumerate(said) if entry.id == message), None)
    if place is None:
        return Surroundings()
    prompts = [p for p, e in enumerate(said[:place]) if e.kind == Kind.PROMPT and not e.subagent]
    turn = said[prompts[-1] if prompts else 0 : place]
    remarks = [e.text for e in turn if e.kind == Kind.REPLY and e.subagent == said[place].subagent]
    replies = [entry.text for entry in said[place:] if entry.id in episode.detail.conclusions]
    return Surroundings(
        one_line(said[prompts[-1]].text, _LONGEST_REQUEST) if prompts else "",
        tuple(remarks[-_REMARKS:]),
        tuple(replies[:_LATER_REPLIES]),
        tuple(commit.body for commit in episode.detail.commits if commit.body),
    )


def conclusion(
    said: Surroundings, path: str, text: Sequence[bytes], places: Sequence[int], files: int
) -> str:
    """Empty if nothing that was said is about the lines at these places of the file's text.

    The fewer `files` the episode edited, the less a sentence must share with the lines.
    """
    names = _Names(path, text, places)
    ranked = sorted(_ranked(said, names), reverse=True)
    found = _best([row for row in ranked if row.score >= _ENOUGH])
    if not found and files <= _FEW_FILES:
        found = _best([row for row in ranked if row.score >= _START + _LEAST])
    if files == 1 and said.replies:
        told = prose.sentences(outcomes.summary(said.replies[0], _LIMIT))
        if not found:
            return " ".join(told)
        if not outcomes.gives_reason(" ".join(found)):
            found += [s for s in told if outcomes.gives_reason(s) and names.cover(s)][:1]
    return " ".join(found) or _announced(said.remarks[-1] if said.remarks else "", names)


class _Ranked(NamedTuple):
    worth: float
    score: float
    place: tuple[int, int]
    sentence: str


def _ranked(said: Surroundings, names: "_Names") -> Iterator[_Ranked]:
    """The words just before the edit, and those that end its turn, have a head start."""
    sources = [
        *((remark, 0.8, 0.0) for remark in said.remarks[:-1]),
        *((remark, 1.0, _START + 0.1) for remark in said.remarks[-1:]),
        *((reply, 1.2, _START) for reply in said.replies[:1]),
        *((other, 0.7, 0.0) for other in (*said.replies[1:], *said.commits)),
    ]
    for order, (markdown, weight, start) in enumerate(sources):
        for place, sentence in enumerate(statements.texts(markdown)):
            if (score := names.score(sentence)) >= _LEAST:
                worth = weight * (score + start) * (1.3 if outcomes.gives_reason(sentence) else 1)
                yield _Ranked(worth, score + start, (order, place), sentence)


def _best(ranked: list[_Ranked]) -> list[str]:
    """In the order in which they were said."""
    chosen: list[_Ranked] = []
    for row in ranked:
        told = " ".join(other.sentence for other in chosen)
        new = prose.share(prose.terms(row.sentence), prose.terms(told)) <= 0.6
        if new and row.worth >= ranked[0].worth * _FURTHER and len(told + row.sentence) <= _LIMIT:
            chosen.append(row)
    return [row.sentence for row in sorted(chosen, key=lambda row: row.place)]


def why_dropped(said: Surroundings, episode: StoredEpisode) -> str:
    """The reason for giving an attempt up comes after it, if the agent gave one at all."""
    told = [sentence for reply in said.replies for sentence in statements.texts(reply)]
    reasons = [sentence for sentence in told if _GIVING_UP.search(sentence)]
    return one_line(" ".join(reasons[:2]), _LIMIT) or episode.outcome


def _announced(remark: str, names: "_Names") -> str:
    """What the agent said that it would do next, if that names anything of the lines."""
    paragraphs = [block.text for block in prose.blocks(remark) if block.kind == "paragraph"]
    last = prose.sentences(paragraphs[-1])[-1] if paragraphs and paragraphs[-1] else ""
    if names.score(last) < _LEAST or prose.word_count(last) < 4:
        return ""
    return prose.closed(prose.capitalised(one_line(_ANNOUNCEMENT.sub("", last), _LIMIT)))


class _Names:
    """The words of some lines, each worth more the fewer other lines of the file have it."""

    def __init__(self, path: str, text: Sequence[bytes], places: Sequence[int]) -> None:
        decoded = [line[:300].decode(errors="replace") for line in text]
        everywhere = Counter(word for line in decoded for word in set(_WORD.findall(line)))
        near = {p for place in places[:200] for p in range(max(place - 3, 0), place + 4)}
        self._names: dict[str, float] = {}
        self._terms: dict[str, float] = {}
        for chosen, weight in ((near, 0.4), (places[:200], 1.0)):
            for line in (decoded[place] for place in chosen if place < len(decoded)):
                for word in _WORD.findall(line):
                    rarity = weight * (1 if everywhere[word] <= 6 + len(places) // 4 else 0.4)
                    if prose.code_names(word) or "-" in word:
                        self._names[word] = max(rarity, self._names.get(word, 0))
                    self._terms |= dict.fromkeys(prose.terms(word), rarity * 0.25)
                self._terms |= dict.fromkeys(prose.terms(line) - self._terms.keys(), weight * 0.2)
        for line in reversed(decoded[: places[0] + 1] if places else []):
            if defined := _DEFINITION.match(line):
                self._names[defined[1]] = 1.0
                break
        self._file = posixpath.basename(path)

    def cover(self, sentence: str) -> bool:
        """Whether it names no other code."""
        return prose.code_names(sentence) <= {self._file, *self._names}

    def score(self, sentence: str) -> float:
        named = sum(self._names.get(word, 0) for word in set(_WORD.findall(sentence)))
        shared = sum(self._terms.get(term, 0) for term in prose.terms(sentence))
        return min(named, 2) + min(shared, 1.2) + 0.4 * (self._file in sentence)
