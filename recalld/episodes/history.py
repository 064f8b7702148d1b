"""What a clone's commits and files hold, read against a deadline. Nothing here writes."""

import os
import time
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path

import msgspec

from recalld.core.git import commands
from recalld.core.git.checkout import Checkout, real
from recalld.episodes import lines
from recalld.episodes.records import WrittenLines

_LARGEST_FILE = 2 * 1024**2
_DIFF = ("diff-tree", "--stdin", "-r", "--root", "--no-renames", "--format=%x00%H")


class OutOfTimeError(Exception):
    pass


class Change(msgspec.Struct, frozen=True):
    """What one commit did to one file."""

    commit: str
    path: str
    added: bytes
    removed: bytes

    def written(self) -> WrittenLines:
        added, removed = lines.marks(self.added), lines.marks(self.removed)
        return WrittenLines(self.path, "", tuple(added - removed), tuple(removed - added))


class History:
    """Raises `OutOfTimeError` past `deadline`, a `time.monotonic`, and `GitError` if git fails."""

    def __init__(self, checkout: Checkout, deadline: float) -> None:
        self._checkout, self._deadline = checkout, deadline

    def seconds_left(self) -> float:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise OutOfTimeError
        return left

    def head(self) -> str | None:
        """None before the first commit."""
        return next(iter(self._words("rev-list", "-1", "--ignore-missing", "HEAD")), None)

    def file(self, path: str, top: Path | None = None) -> bytes:
        """Empty unless it is a regular file inside the checkout. A transcript gave the path."""
        self.seconds_left()
        top = real(top or self._checkout.top)
        target = real(top / path)
        if not (target.is_relative_to(top) and os.path.isfile(target)):  # noqa: PTH113
            return b""
        with target.open("rb") as file:
            return file.read(_LARGEST_FILE)

    def files_at(self, commit: str, paths: Iterable[str]) -> dict[str, bytes]:
        rows = self._names("ls-tree", "-z", commit, "--", *paths)
        blobs = {path: about.split()[2] for about, _, path in (r.partition("\t") for r in rows)}
        held = commands.objects(
            self._checkout.private, blobs.values(), _LARGEST_FILE, self.seconds_left()
        )
        return {path: held.get(blob, b"") for path, blob in blobs.items()}

    def last_before(self, moment: datetime) -> str | None:
        before = f"--min-age={int(moment.timestamp()) - 1}"
        return next(iter(self._words("rev-list", "-1", "--ignore-missing", before, "HEAD")), None)

    def commits(self, *selection: str, paths: Iterable[str] = ()) -> list[str]:
        """The newest first."""
        options = ("--ignore-missing", "--full-history", "--no-merges")
        return self._words("rev-list", *options, *selection, "--", *paths)

    def written_before(self, moment: datetime, *selection: str) -> list[str]:
        """Commits of any branch, by the date that a rebase keeps."""
        listed = self._words("rev-list", "--all", "--no-merges", "--format=%at", *selection)
        dates = zip(listed[1::3], map(int, listed[2::3]), strict=True)
        return [commit for commit, written in dates if written <= moment.timestamp()]

    def changes(self, commits: Sequence[str], paths: Iterable[str] = ()) -> list[Change]:
        if not commits:
            return []
        output = self._run(*_DIFF, "-U0", "--no-prefix", "--", *paths, lines=commits)
        changes = []
        for entry in (b"\n" + output).split(b"\n\0")[1:]:
            commit, *patches = entry.split(b"\ndiff --git ")
            for patch in patches:
                header, _, hunks = patch.partition(b"\n@@")
                named = [row[4:] for row in header.split(b"\n") if row[:4] in (b"--- ", b"+++ ")]
                if path := next((name for name in named if name != b"/dev/null"), None):
                    rows = hunks.split(b"\n")
                    added = b"\n".join(row[1:] for row in rows if row[:1] == b"+")
                    removed = b"\n".join(row[1:] for row in rows if row[:1] == b"-")
                    name = os.fsdecode(path.rstrip(b"\t"))
                    changes.append(Change(commit.strip().decode(), name, added, removed))
        return changes

    def created(self, commits: Sequence[str]) -> list[str]:
        listing = ("-z", "--no-commit-id", "--name-only", "--diff-filter=A")
        return self._names(*_DIFF[:-1], *listing, lines=commits) if commits else []

    def tracked(self, commit: str) -> list[str]:
        return self._names("ls-tree", "-r", "-z", "--name-only", commit)

    def staged(self) -> list[str]:
        return self._names("ls-files", "-z")

    def branches_with(self, commit: str) -> list[str]:
        listing = ("--format=%(refname:short)", "--sort=-committerdate", "--count=5")
        return self._words(
            "for-each-ref", *listing, "--contains", commit, "refs/heads", "refs/remotes"
        )

    def has_commit(self, name: str) -> bool:
        return self._run("cat-file", "--batch-check", lines=[name]).split()[1] == b"commit"

    def _words(self, *arguments: str) -> list[str]:
        return os.fsdecode(self._run(*arguments)).split()

    def _names(self, *arguments: str, lines: Iterable[str] = ()) -> list[str]:
        return os.fsdecode(self._run(*arguments, lines=lines)).split("\0")[:-1]

    def _run(self, *arguments: str, lines: Iterable[str] = ()) -> bytes:
        folder, unquoted = self._checkout.private, ("-c", "core.quotePath=false")
        return commands.run(folder, *unquoted, *arguments, lines=lines, seconds=self.seconds_left())
