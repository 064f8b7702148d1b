"""Which edits wrote a target's lines. Only text and time are compared, so no rebase matters."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import msgspec

from recalld.episodes import lines
from recalld.episodes.stored import key
from recalld.episodes.targets import File, GitCommit, Target
from recalld.store.connection import Connection, fetch
from recalld.store.queries import queries

SQL = queries("blame")
CLOCKS_DIFFER = timedelta(minutes=2)
MOST_EDITS = 5000

_LEAST_UNDONE = 3
"""Fewer lines, in work that lasted, are a slip and no approach."""
_NEIGHBOURS = 6
_FEW_LINES = 40
"""Up to this many asked lines are also looked for as parts of lines, and as wrapped ones."""
_WRAPPED_OVER = 8
_TELLING, _RARE = 12, 20
"""Lengths of a squeezed line: to name an edit of its own file, and to look in other files."""
_LEAST_SHARE, _ENOUGH_LINES = 0.15, 10
_RECENT = timedelta(days=3)


class EditLines(msgspec.Struct, frozen=True):
    """A `records.WrittenLines`, with whose it is and when."""

    episode: str
    session_id: str
    message: str
    at: datetime
    path: str
    added: frozenset[int]
    removed: frozenset[int]
    taken_back: frozenset[int]


@dataclass
class Contribution:
    """What one episode did to the target."""

    session_id: str
    wrote: dict[EditLines, list[tuple[File, int]]] = field(default_factory=dict)
    removed: Counter[EditLines] = field(default_factory=Counter)

    @property
    def size(self) -> int:
        return sum(map(len, self.wrote.values())) + self.removed.total()

    @property
    def main_edit(self) -> EditLines:
        if self.wrote:
            return max(self.wrote, key=lambda edit: len(self.wrote[edit]))
        return self.removed.most_common(1)[0][0]


def edits(
    connection: Connection,
    project: str,
    paths: Collection[str],
    marks: Collection[int] = (),
    until: datetime | None = None,
) -> list[EditLines]:
    """Those of these paths, and then those that wrote one of these lines, each the latest first."""
    wanted = {"keys": [key("file", path) for path in paths], "paths": list(paths)}
    limits = {"project": project, "until": until, "limit": MOST_EDITS}
    return fetch(connection, EditLines, SQL["edits"], marks=list(marks), **wanted, **limits)


def rare_lines(target: Target, most: int) -> list[bytes]:
    """The longest lines at and around those asked for. They find a file under a former name."""
    around = 0 if target.commit else _NEIGHBOURS
    found = {
        line
        for file in target.files
        for place in file.asked
        for line in file.text[max(place - around, 0) : place + around + 1]
    }
    sized = sorted(((len(lines.squeezed(line)[0]), line) for line in found), reverse=True)
    return [line for size, line in sized[:most] if size >= _RARE]


def claims(target: Target, found: Sequence[EditLines]) -> dict[str, Contribution]:
    """By episode, the likeliest first. Empty if the evidence is too thin."""
    made: dict[str, Contribution] = {}

    def claim(edit: EditLines) -> Contribution:
        return made.setdefault(edit.episode, Contribution(edit.session_id))

    for file in target.files:
        match = _FileMatch(file, found, closely=not target.commit)
        for place, edit in match.authors().items():
            claim(edit).wrote.setdefault(edit, []).append((file, place))
        if target.commit:
            for edit in _removers(file, found, target.commit):
                claim(edit).removed[edit] += 1
    ranked = sorted(made.items(), key=lambda pair: (pair[1].size, pair[1].main_edit.at))[::-1]
    return _of_commit(target, target.commit, dict(ranked)) if target.commit else dict(ranked)


def _of_commit(
    target: Target, commit: GitCommit, ranked: dict[str, Contribution]
) -> dict[str, Contribution]:
    """A session must hold a fair share. A bot's version bump may repeat a line by chance."""
    total = sum(len(file.asked) for file in target.files)
    total += sum(len(file.removed) for file in target.files) if total < _ENOUGH_LINES else 0
    held = Counter[str]()
    for claim in ranked.values():
        held[claim.session_id] += claim.size
    least = min(total * _LEAST_SHARE, _ENOUGH_LINES * 3)
    if commit.by_a_bot:
        least = max(total / 2, _ENOUGH_LINES)
    order = [session for session, size in held.most_common() if size >= least]
    return {e: c for session in order for e, c in ranked.items() if c.session_id == session}


def _removers(file: File, found: Sequence[EditLines], commit: GitCommit) -> Iterator[EditLines]:
    """For each line that the commit took out, the edit that did so shortly before."""
    left, paths = set(file.removed), {file.path, *file.former_paths}
    for edit in found:
        if edit.path in paths and edit.at >= commit.authored - _RECENT:
            yield from [edit] * len(left & edit.removed)
            left -= edit.removed


class _FileMatch:
    def __init__(self, file: File, found: Sequence[EditLines], *, closely: bool) -> None:
        self._file, self._closely = file, closely
        self._squeezed = lines.squeezed(b"\n".join(file.text))
        self._marks = list(map(lines.mark, self._squeezed))
        self._counts, self._there = Counter(self._marks), frozenset(self._marks)
        self._paths = {file.path, *file.former_paths}
        self._holders: dict[int, list[EditLines]] = defaultdict(list)
        self._own = [edit for edit in found if edit.path in self._paths]
        for edit in self._own + self._moved_here(found):
            for mark in edit.added & self._there:
                self._holders[mark].append(edit)

    def _moved_here(self, found: Sequence[EditLines]) -> list[EditLines]:
        """Edits of another file, if this one has most of their lines and not only their idioms."""
        return [
            edit
            for edit in found
            if edit.path not in self._paths
            and len(edit.added & self._there) >= max(len(edit.added) * 0.7, 2)
        ]

    def authors(self) -> dict[int, EditLines]:
        asked = self._file.asked
        few = self._closely and len(asked) <= _FEW_LINES
        found = {place: self._author(place) or (few and self._inexact(place)) for place in asked}
        if self._closely:
            found |= {p: self._between(p) for p in asked if not self._is_marked(p) and not found[p]}
        return {place: edit for place, edit in found.items() if edit}

    def _is_marked(self, place: int) -> bool:
        return len(self._squeezed[place]) >= lines.SHORTEST

    def _in_time(self, edit: EditLines, place: int) -> bool:
        origin = self._file.origins.get(place)
        return origin is None or edit.at <= origin.committed + CLOCKS_DIFFER

    def _around(self, place: int, step: int) -> list[int]:
        """The nearest marked lines on one side that came with the same commit."""
        end = min(place + _NEIGHBOURS + 1, len(self._marks)) if step > 0 else -1
        places = range(place + step, end, step)[:_NEIGHBOURS]
        origins = self._file.origins
        return [p for p in places if self._is_marked(p) and origins.get(p) == origins.get(place)]

    def _author(self, place: int) -> EditLines | None:
        """Of the edits that held the line, the one that held most of its neighbours too."""
        mark, origin = self._marks[place], self._file.origins.get(place)
        holders = [edit for edit in self._holders.get(mark, ()) if self._in_time(edit, place)]
        if not holders:
            return None
        near = {self._marks[p] for step in (-1, 1) for p in self._around(place, step)} - {mark}

        def rank(edit: EditLines) -> tuple[int, bool, datetime]:
            before = origin is None or edit.at <= origin.authored + CLOCKS_DIFFER
            return len(near & edit.added), before, edit.at

        best = max(holders, key=rank)
        support = sum(self._counts[m] == 1 for m in near & best.added)
        alone = self._counts[mark] == 1 and best.path in self._paths
        if origin and origin.by_a_bot:
            return best if support >= _NEIGHBOURS // 2 else None
        recent = origin is None or best.at >= origin.authored - _RECENT
        telling = len(self._squeezed[place]) >= _TELLING
        return best if support or (alone and (telling or recent)) else None

    def _inexact(self, place: int) -> EditLines | None:
        """An edit that replaced a part of the line, or whose line a formatter has since wrapped."""
        origin, squeezed = self._file.origins.get(place), self._squeezed
        if not squeezed[place] or (origin and origin.by_a_bot):
            return None
        wrapped = {
            lines.mark(b"".join(squeezed[first:end]))
            for first in range(max(place - _WRAPPED_OVER, 0), place + 1)
            for end in range(max(place + 1, first + 2), first + _WRAPPED_OVER + 1)
        }
        for edit in self._own:
            if not self._in_time(edit, place):
                continue
            lost = edit.added - self._there
            if lost & wrapped:
                return edit
            if origin is None or edit.at >= origin.authored - _RECENT:
                parts = lines.found(lost, self._file.text[place][:1000])
                if sum(map(lines.length, parts)) >= max(_TELLING, len(squeezed[place]) / 4):
                    return edit
        return None

    def _between(self, place: int) -> EditLines | None:
        """A line such as `}` goes with the lines on both sides, or on its only side."""
        sides = [near[0] for step in (-1, 1) if (near := self._around(place, step))]
        authors = [self._author(side) for side in sides]
        agreed = len({author and author.episode for author in authors}) == 1
        return authors[0] if agreed else None


def attempts(file: File, found: Sequence[EditLines]) -> dict[str, list[EditLines]]:
    """By episode, the latest first: the edits of this file whose lines are not in it now."""
    text, paths = b"\n".join(file.text), {file.path, *file.former_paths}
    there = lines.marks(text)
    by_episode: dict[str, list[EditLines]] = defaultdict(list)
    for edit in found:
        if edit.path in paths:
            by_episode[edit.episode].append(edit)
    tried = {}
    for episode, made in by_episode.items():
        added = frozenset[int]().union(*(edit.added for edit in made))
        if added and len(added & there) < len(added) * _LEAST_SHARE:
            tried[episode] = [edit for edit in made if edit.added]
        elif undone := [e for e in made if _was_undone(e, there, _LEAST_UNDONE if added else 1)]:
            tried[episode] = undone
    return tried


def _was_undone(edit: EditLines, there: set[int], least: int) -> bool:
    """Its own episode took most of it back."""
    return len(edit.taken_back - there) >= max(least, len(edit.added) * 2)
