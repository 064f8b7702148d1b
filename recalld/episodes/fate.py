"""Whether an episode's work lasted, found by looking for its lines in the reader's checkout.

Only lines are compared, so a rebase or a squash merge changes nothing.
"""

import os
import posixpath
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from functools import partial
from pathlib import Path

import msgspec

from recalld.agents.values import fingerprint
from recalld.core.git.checkout import Checkout, children, real
from recalld.core.git.commands import GitError
from recalld.core.text import counted
from recalld.episodes import lines
from recalld.episodes.history import Change, History, OutOfTimeError
from recalld.episodes.paths import is_document
from recalld.episodes.records import AgentCommit, WrittenLines

_MOST, _SOME = 0.5, 0.15
"""Fewer than some of its lines are found in most files by chance."""
_ENOUGH_CODE = 5
_MOSTLY_REMOVAL = 8
"""An edit that takes out this many lines for each that it adds is judged as a removal."""
_MOVES_FOLLOWED = 5
_MOST_CANDIDATES = 60
_FEW_OF_ANY_DATE = "--max-count=10"
"""A clock may be far out, but a file's whole history takes too long to read."""
_CLOCKS_DIFFER, _COMMITTED_WITHIN = timedelta(days=1), timedelta(days=7)


class Fate(StrEnum):
    STANDING = "standing"
    CHANGED = "changed"
    GONE = "gone"
    NEVER_COMMITTED = "never_committed"
    NO_EDITS = "no_edits"
    UNKNOWN = "unknown"


class Verdict(msgspec.Struct, frozen=True):
    fate: Fate
    reason: str
    settled: bool = True
    """False if time ran out or git failed. Such a verdict is not to be cached."""


_LASTED = Fate.STANDING, Fate.CHANGED
_NO_LINES = Verdict(Fate.UNKNOWN, "its edits hold no line that can be looked for")


class EpisodeEdits(msgspec.Struct, frozen=True):
    """The part of an episode that its fate depends on."""

    started_at: datetime
    files: Sequence[str]
    written: Sequence[WrittenLines]
    commits: Sequence[AgentCommit]
    ended_at: datetime
    branch: str | None = None
    folder: str | None = None
    """Where the agent worked, on whichever machine."""

    def within(self, paths: set[str]) -> "EpisodeEdits":
        written = [row for row in self.written if row.path in paths]
        files = [path for path in self.files if path in paths]
        return msgspec.structs.replace(self, files=files, written=written)


def fate(work: EpisodeEdits, checkout: Checkout | None, deadline: float) -> Verdict:
    """`deadline` is a `time.monotonic`."""
    if not work.files:
        return Verdict(Fate.NO_EDITS, "it wrote nothing in the repository")
    if checkout is None or checkout.top == checkout.private:
        return Verdict(Fate.UNKNOWN, "there is no checkout to look in")
    try:
        return _Search(work, checkout, History(checkout, deadline)).verdict()
    except (OutOfTimeError, GitError, OSError) as error:
        late = time.monotonic() >= deadline
        reason = "there was no time to look" if late else f"the checkout cannot be read: {error}"
        return Verdict(Fate.UNKNOWN, reason, settled=False)


def cache_key(work: EpisodeEdits, checkout: Checkout, head: str | None) -> str:
    """Changes with the episode, with `History.head`, with a fetch, and with edits to its files."""
    watched = [*(checkout.top / path for path in work.files), checkout.common / "FETCH_HEAD"]
    content = msgspec.json.encode(work).decode()
    return fingerprint(str(checkout.top), head or "", content, *map(_stamp, watched))


def _stamp(path: Path) -> str:
    status = path.stat() if os.path.exists(path) else None  # noqa: PTH110
    return f"{status.st_mtime_ns} {status.st_size}" if status else ""


_Lines = dict[str, set[int]]
"""Marks, by the file in which the episode wrote them."""


class _Search:
    def __init__(self, work: EpisodeEdits, checkout: Checkout, history: History) -> None:
        self._work, self._checkout, self._history = work, checkout, history
        self._since = f"--max-age={int((work.started_at - _CLOCKS_DIFFER).timestamp())}"
        self._added: _Lines = defaultdict(set)
        self._removed: _Lines = defaultdict(set)
        for row in work.written:
            self._added[row.path].update(row.added)
            self._removed[row.path].update(row.removed)
        self._places = {path: {path} for path in self._added}
        """Where each file's lines have been seen since."""

    def verdict(self) -> Verdict:
        if not _count(self._added):
            return self._without_lines()
        base = self._history.last_before(self._work.started_at)
        before = self._history.files_at(base, self._added) if base else {}
        # A line that its file held beforehand says nothing of the episode.
        new = {p: marks - lines.held(marks, before.get(p, b"")) for p, marks in self._added.items()}
        removed = {p: marks & lines.marks(before.get(p, b"")) for p, marks in self._removed.items()}
        if not _count(new) and all(map(lines.is_short, set[int]().union(*self._added.values()))):
            return _NO_LINES
        verdict = self._of_lines(_without_documents(new if _count(new) else self._added))
        if verdict.fate not in _LASTED and _count(removed) > _count(new) * _MOSTLY_REMOVAL:
            self._removed = defaultdict(set, removed)
            return self._without_lines()
        return verdict

    def _of_lines(self, wanted: _Lines) -> Verdict:
        total = _count(wanted)
        missing = self._missing(wanted, self._history.file)
        if _count(missing) >= total * _MOST:
            self._follow_moves(missing)
            missing = self._missing(missing, self._history.file)
        there = total - _count(missing)
        if there < total * _SOME:
            return self._absent(wanted)
        found = Fate.STANDING if there > total * _MOST else Fate.CHANGED
        return Verdict(found, f"the checkout has {there:,} of its {counted(total, 'line')}")

    def _found(self, path: str, marks: set[int], text: bytes) -> set[int]:
        self._history.seconds_left()
        return lines.found(marks, text, self._removed[path]) if marks and text else set()

    def _missing(self, wanted: _Lines, read: Callable[[str], bytes]) -> _Lines:
        return {
            path: marks.difference(*(self._found(path, marks, read(p)) for p in self._places[path]))
            for path, marks in wanted.items()
        }

    def _follow_moves(self, missing: _Lines) -> None:
        """Add the files that took the missing lines over, in a rename or a split."""
        history, followed = self._history, set[str]()
        strays = {path: marks for path, marks in missing.items() if not history.file(path)}
        for candidate in self._renamed_candidates(strays) if strays else ():
            self._adopt(strays, candidate, lines.marks(history.file(candidate)), _MOST)
        lost = set[int]().union(*missing.values())
        for _ in range(_MOVES_FOLLOWED):
            paths = {p for path, marks in missing.items() if marks for p in self._places[path]}
            if not (paths := paths - followed):
                break
            followed |= paths
            changes = history.changes(history.commits(self._since, "HEAD", paths=paths), paths)
            removers = [c.commit for c in changes if not lost.isdisjoint(lines.marks(c.removed))]
            for change in history.changes(list(dict.fromkeys(removers))):
                self._adopt(missing, change.path, lines.marks(change.added), _SOME)

    def _adopt(self, missing: _Lines, place: str, held: set[int], least: float) -> None:
        self._history.seconds_left()
        for path, marks in missing.items():
            if marks and len(marks & held) >= max(len(marks) * least, min(len(marks), 2)):
                self._places[path].add(place)

    def _renamed_candidates(self, paths: Iterable[str]) -> list[str]:
        """Where a file may be if no commit tells: it was renamed first, or its path is inexact."""
        history, top = self._history, self._checkout.top
        head = history.head()
        tracked = history.tracked(head) if head else []
        names = set(map(posixpath.basename, paths))
        folders = {posixpath.dirname(path) for path in paths}
        beside = [posixpath.join(f, child.name) for f in folders for child in children(top / f)]
        until = f"--min-age={int((self._work.started_at + _COMMITTED_WITHIN).timestamp())}"
        groups = (
            [path for path in tracked if posixpath.basename(path) in names],
            sorted({*history.staged(), *beside}.difference(tracked)),
            history.created(history.commits(self._since, until, "--reverse", "HEAD")),
        )
        return [path for group in groups for path in group[:_MOST_CANDIDATES]]

    def _absent(self, wanted: _Lines) -> Verdict:
        history, total = self._history, _count(wanted)
        paths = set[str]().union(*(self._places[path] for path in wanted))

        def holds(read: Callable[[str], bytes]) -> bool:
            return _count(self._missing(wanted, read)) < total * _MOST

        def adding(*selection: str) -> str | None:
            changes = history.changes(history.commits(*selection, paths=paths), paths)
            return self._commit_that_added(wanted, changes)

        if commit := adding(self._since, "HEAD"):
            return _gone(commit)
        # Work that is merely somewhere else was not dropped.
        anywhere = "--all", "--reflog"
        if commit := adding(self._since, *anywhere) or adding(_FEW_OF_ANY_DATE, *anywhere):
            merged = not history.commits("-1", commit, "^HEAD")
            for branch in () if merged else history.branches_with(commit):
                if holds(defaultdict(bytes, history.files_at(branch, paths)).__getitem__):
                    return Verdict(Fate.UNKNOWN, f"its lines are on {branch}, not merged here")
            return _gone(commit)
        for top in {self._checkout.main, *self._checkout.worktrees()} - {self._checkout.top}:
            if holds(partial(history.file, top=top)):
                return Verdict(Fate.UNKNOWN, f"its lines are uncommitted in the worktree {top}")
        return self._by_own_commits() or self._never_committed("its lines are not there")

    def _by_own_commits(self) -> Verdict | None:
        """A subagent or a script may have written what it committed, unseen by the transcript."""
        history, work = self._history, self._work
        subjects = [f"--grep={commit.subject}" for commit in work.commits if commit.subject]
        until = work.ended_at + _CLOCKS_DIFFER
        made = history.written_before(until, self._since, "-F", *subjects) if subjects else []
        rows = [change.written() for change in history.changes(made)]
        if not any(row.added or row.removed for row in rows):
            return None
        committed = msgspec.structs.replace(work, written=rows, commits=())
        found = _Search(committed, self._checkout, history).verdict()
        return Verdict(found.fate, f"by what it committed: {found.reason}")

    def _commit_that_added(self, wanted: _Lines, changes: list[Change]) -> str | None:
        """The one that added most, if the commits together held a good part of the lines."""
        seen, best = set[tuple[str, int]](), (0, "")
        for change in reversed(changes):
            for path, marks in wanted.items():
                if change.path in self._places[path]:
                    found = self._found(path, marks, change.added)
                    seen.update((path, marked) for marked in found)
                    best = max(best, (len(found), change.commit), key=lambda pair: pair[0])
        return best[1] if len(seen) >= _count(wanted) * 2 * _SOME else None

    def _never_committed(self, seen: str) -> Verdict:
        """Unless this clone is in no position to say so."""
        if (self._checkout.common / "shallow").exists():
            return Verdict(Fate.UNKNOWN, f"{seen}, and the clone is shallow")
        for commit in self._work.commits:
            if commit.hash and not self._history.has_commit(commit.hash):
                return Verdict(Fate.UNKNOWN, f"this clone lacks its commit {commit.hash}")
        work, checkout = self._work, self._checkout
        if not _done_in(checkout, work):
            unfetched = work.branch and not checkout.knows_branch(work.branch)
            due = work.ended_at + (_COMMITTED_WITHIN if unfetched else timedelta())
            if not self._history.commits("-1", f"--max-age={int(due.timestamp())}", "--all"):
                return Verdict(Fate.UNKNOWN, "it was done in another clone, and may yet arrive")
        return Verdict(Fate.NEVER_COMMITTED, f"{seen}, and no commit of this clone held its work")

    def _without_lines(self) -> Verdict:
        """Work that only removed lines stands while they stay away."""
        history, total = self._history, _count(self._removed)
        if not total:
            tried: _Lines = defaultdict(set)
            for row in self._work.written:
                tried[row.path].update(row.taken_back)
            if _count(tried):
                return self._absent(tried)
            return self._by_own_commits() or _NO_LINES
        back = sum(len(lines.held(marks, history.file(p))) for p, marks in self._removed.items())
        if back <= total * (1 - _SOME):
            found = Fate.STANDING if back < total * _MOST else Fate.CHANGED
            away = f"{total - back:,} of the {counted(total, 'line')} that it removed"
            return Verdict(found, f"the checkout is without {away}")
        paths = list(self._removed)
        for change in history.changes(history.commits(self._since, "HEAD", paths=paths), paths):
            removed = self._removed.get(change.path, set())
            if len(lines.held(removed, change.removed)) > len(removed) * _MOST:
                return Verdict(Fate.GONE, f"what it removed in {change.commit[:7]} is back")
        return self._never_committed("the lines that it removed are still there")


def _done_in(checkout: Checkout, work: EpisodeEdits) -> bool:
    """Work that was done in this clone and is not here now was thrown away."""
    cloned = checkout.cloned_at()
    tops = checkout.top, checkout.main, *checkout.worktrees()
    inside = work.folder is None or any(map(real(work.folder).is_relative_to, tops))
    return inside and not (cloned and cloned > work.ended_at.timestamp())


def _without_documents(wanted: _Lines) -> _Lines:
    """A plan that is thrown away once it is carried out would outweigh the code that lasted."""
    code = {path: marks for path, marks in wanted.items() if not is_document(path)}
    return code if _count(code) >= _ENOUGH_CODE else wanted


def _gone(commit: str) -> Verdict:
    return Verdict(Fate.GONE, f"committed in {commit[:7]}, and since reverted or rewritten")


def _count(marks: _Lines) -> int:
    return sum(map(len, marks.values()))
