"""The files of a commit, read from git's objects. A commit never changes, so all is cached."""

import os
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import Any, cast

from recalld.core.git import commands
from recalld.core.git.checkout import Checkout
from recalld.notes.anchors.files import AbsentError, Memo, T, UnreadableFileError, refuse_if_large
from recalld.notes.anchors.manifests import is_foreign, is_manifest

_LONGEST_CHAIN = 8
_FOLDER, _LINK, _SUBMODULE = "040000", "120000", "160000"

Entries = dict[str, tuple[str, str]]
"""The mode and the object of each path."""

_trees: Memo[tuple[Entries, list[str]]] = Memo(8)
_parsed: Memo[Any] = Memo(4096)


class CommitTree:
    def __init__(self, checkout: Checkout, commit: str) -> None:
        self._checkout = checkout
        key = (checkout.common, commit)
        self._entries, self._manifests = _trees.get(key) or _trees.keep(key, self._list(commit))

    def require(self, path: str) -> None:
        self._locate(path)

    def parsed(self, path: str, parser: Callable[[str, bytes], T]) -> T:
        mode, blob = self._locate(path)
        if mode in (_FOLDER, _SUBMODULE):
            raise UnreadableFileError("is not a regular file")
        known = _parsed.get((blob, path, parser))
        if known is None:
            known = _parsed.keep((blob, path, parser), parser(path, self._read(blob)))
        return cast(T, known)

    def manifests(self) -> Iterator[str]:
        return iter(self._manifests)

    def _list(self, commit: str) -> tuple[Entries, list[str]]:
        entries: Entries = {}
        listing = os.fsdecode(git(self._checkout, "ls-tree", "-rtz", commit))
        for line in listing.split("\0")[:-1]:
            details, _, path = line.partition("\t")
            mode, _, name = details.split()
            entries[path] = (mode, name)
        manifests = [
            path
            for path, (mode, _) in entries.items()
            if mode != _FOLDER
            and is_manifest(path)
            and not any(is_foreign(str(folder)) for folder in PurePosixPath(path).parents[:-1])
        ]
        return entries, sorted(manifests, key=lambda path: path.count("/"))

    def _locate(self, path: str, links: int = _LONGEST_CHAIN) -> tuple[str, str]:
        path = os.path.normpath(path)
        if path.startswith(("/", "../")):
            raise AbsentError("leads outside the repository")
        parts = path.split("/")
        for depth in range(1, len(parts) + 1):
            entry = self._entries.get("/".join(parts[:depth]))
            if entry is None or (entry[0] == _LINK and not links):
                break
            if entry[0] == _LINK:
                target = os.fsdecode(self._read(entry[1]))
                followed = PurePosixPath(*parts[: depth - 1], target, *parts[depth:])
                return self._locate(str(followed), links - 1)
            if depth == len(parts):
                return entry
            if entry[0] == _SUBMODULE:
                raise UnreadableFileError("is in a submodule")
        raise AbsentError("does not exist")

    def _read(self, blob: str) -> bytes:
        refuse_if_large(int(git(self._checkout, "cat-file", "-s", blob)))
        return git(self._checkout, "cat-file", "blob", blob)


def git(checkout: Checkout, *arguments: str) -> bytes:
    """Run plumbing that reads objects. No filter or hook runs, and nothing is fetched."""
    try:
        return commands.run(checkout.private, *arguments)
    except commands.GitError as error:
        raise UnreadableFileError(f"cannot be read by git ({error})") from error
