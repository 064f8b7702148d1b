"""A working tree as it is now. An unchanged file or folder costs one `stat`."""

import errno
import hashlib
import os
import re
import stat
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, cast

from pathspec import GitIgnoreSpec

from recalld.notes.anchors.files import (
    LARGEST_FILE,
    AbsentError,
    Memo,
    T,
    UnreadableFileError,
    decoded,
    refuse_if_large,
    stamp,
)
from recalld.notes.anchors.manifests import is_foreign, is_manifest

MOST_FOLDERS = 50_000

_FOREIGN_MARKS = {".git", "pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}
_NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)

Rules = tuple[tuple[str, GitIgnoreSpec], ...]
"""The ignore files that apply, outermost first, each with its folder."""


class _Parsed(NamedTuple):
    stamp: Hashable
    digest: bytes
    value: Any


class _Listing(NamedTuple):
    stamp: Hashable
    rules: Rules
    has_rules: bool
    manifests: list[str]
    folders: list[str]


_parsed: Memo[_Parsed] = Memo(4096)
_listings: Memo[_Listing] = Memo(2 * MOST_FOLDERS)


class WorkingTree:
    """One look at a checkout. Make a new one for each read."""

    def __init__(self, top: Path) -> None:
        self.top = os.path.realpath(top).rstrip("/") + "/"

    def require(self, path: str) -> None:
        self._locate(path)

    def parsed(self, path: str, parser: Callable[[str, bytes], T]) -> T:
        location, status = self._locate(path)
        key, now = (self.top, path, parser), stamp(status)
        known = _parsed.get(key)
        if known is None or known.stamp != now:
            content = _read(location, status)
            digest = hashlib.sha256(content).digest()
            value = known.value if known and known.digest == digest else parser(path, content)
            known = _parsed.keep(key, _Parsed(now, digest, value))
        return cast(T, known.value)

    def manifests(self, toward: str | None = None) -> Iterator[str]:
        """Breadth first. With `toward`, only in the folders on the way to that path."""
        queue: deque[tuple[str, Rules]] = deque([("", ())])
        hidden = None
        for _ in range(MOST_FOLDERS):
            listing = _Listing(None, (), False, [], [])
            try:
                with suppress(FileNotFoundError, NotADirectoryError):  # Removed during the walk.
                    listing = self._list(*queue.popleft())
            except PermissionError as error:  # It may hold a manifest, but so may the others.
                hidden = hidden or error
            yield from listing.manifests
            for folder in listing.folders:
                if toward is None or toward.startswith(folder):
                    queue.append((folder, listing.rules))
            if not queue and hidden:
                raise hidden
            if not queue:
                return
        raise UnreadableFileError(f"has more than {MOST_FOLDERS:,} folders")

    def _list(self, folder: str, rules: Rules) -> _Listing:
        location = self.top + folder
        now = stamp(os.lstat(location))
        known = _listings.get(location)
        if known and known.stamp == now:
            current = self._with_own(folder, rules) if known.has_rules else rules
            if _same(known.rules, current):
                return known
        with os.scandir(location) as found:
            entries = {entry.name: entry.is_dir(follow_symlinks=False) for entry in found}
        if folder and not _FOREIGN_MARKS.isdisjoint(entries):
            entries = {}
        has_rules = ".gitignore" in entries
        rules = self._with_own(folder, rules) if has_rules else rules
        manifests, folders = [], []
        for name, is_folder in sorted(entries.items()):
            path = folder + name
            if not is_folder and is_manifest(path):
                manifests.append(path)
            elif is_folder and not is_foreign(path) and not _ignored(f"{path}/", rules):
                folders.append(f"{path}/")
        return _listings.keep(location, _Listing(now, rules, has_rules, manifests, folders))

    def _with_own(self, folder: str, rules: Rules) -> Rules:
        try:
            return (*rules, (folder, self.parsed(f"{folder}.gitignore", _ignore_rules)))
        except (AbsentError, UnreadableFileError):  # Git then ignores nothing, too.
            return rules

    def _locate(self, path: str) -> tuple[str, os.stat_result]:
        """Where a path leads, with links followed only as far as they stay inside."""
        location = self.top.rstrip("/")
        try:
            for part in path.split("/"):
                location += f"/{part}"
                status = os.lstat(location)
                if part == ".." or stat.S_ISLNK(status.st_mode):
                    location = os.path.realpath(location)
                    if not f"{location}/".startswith(self.top):
                        raise AbsentError("leads outside the repository")
                    status = os.stat(location)  # noqa: PTH116
        except OSError as error:
            if error.errno in _NOT_THERE:
                raise AbsentError("does not exist") from error
            raise UnreadableFileError(f"cannot be read ({error.strerror})") from error
        return location, status


def _read(location: str, status: os.stat_result) -> bytes:
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableFileError("is not a regular file")
    refuse_if_large(status.st_size)
    try:
        with os.fdopen(
            os.open(location, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb"
        ) as file:
            return file.read(LARGEST_FILE)
    except OSError as error:
        raise UnreadableFileError(f"cannot be read ({error.strerror})") from error


def _ignore_rules(_path: str, content: bytes) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(
        filter(_is_rule, decoded(content).split("\n")), backend="simple"
    )


def _is_rule(line: str) -> bool:
    """Git passes over a line that is no pattern, and so must we."""
    try:
        GitIgnoreSpec.from_lines([line], backend="simple")
    except (ValueError, re.error):
        return False
    return True


def _same(old: Rules, new: Rules) -> bool:
    return len(old) == len(new) and all(a[1] is b[1] for a, b in zip(old, new, strict=True))


def _ignored(path: str, rules: Rules) -> bool:
    for folder, spec in reversed(rules):
        verdict = spec.check_file(path.removeprefix(folder)).include
        if verdict is not None:
            return verdict
    return False
