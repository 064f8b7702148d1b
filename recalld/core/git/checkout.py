"""Finding a checkout on disk, and what its files say."""

import os
import re
from pathlib import Path

import msgspec

from recalld.core.git.config import read_config, read_text

_IN_NO_PATH = re.compile("[\x00\ud800-\udc7f\udd00-\udfff]")


class Checkout(msgspec.Struct, frozen=True):
    top: Path
    private: Path
    """The git folder of this worktree, which holds its HEAD."""
    common: Path
    """The git folder that all worktrees share."""

    @property
    def main(self) -> Path:
        """The top of the main checkout, or the repository itself if it is bare."""
        if self.private == self.common:
            return self.top
        if self.common.name in (".git", ".bare"):
            return self.common.parent
        for section, _, key, value in read_config(self.common / "config"):
            if (section, key) == ("core", "worktree"):
                return real(self.common / value)
        return self.common

    def worktrees(self) -> list[Path]:
        """The linked worktrees on record, including deleted ones that were not pruned."""
        links = (
            (record, read_text(record / "gitdir")) for record in children(self.common / "worktrees")
        )
        return [real(record / link.strip()).parent for record, link in links if link.strip()]

    def cloned_at(self) -> int | None:
        """When it got its history from elsewhere. None if it began with a commit of its own."""
        first = re.match(
            r".*> (\d+) \S+\t(?:clone|fetch|pull)", read_text(self.common / "logs/HEAD")
        )
        return int(first[1]) if first else None

    def knows_branch(self, branch: str) -> bool:
        """Whether the branch exists, was pushed, or was merged here and then deleted."""
        if ".." in branch or branch.startswith("/"):
            return False
        references = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
        if any(os.path.isfile(self.common / name) for name in references):  # noqa: PTH113
            return True
        packed = read_text(self.common / "packed-refs")
        return any(f" {name}\n" in packed for name in references) or (
            f"\tmerge {branch}: " in read_text(self.common / "logs/HEAD")
        )


def real(path: Path | str) -> Path:
    """An absolute path with its links followed as far as they exist."""
    return Path(os.path.realpath(_IN_NO_PATH.sub("\ufffd", str(path))))


def is_folder(path: Path) -> bool:
    """Unlike `Path.is_dir`, false for a path that may not be looked at or is too long."""
    return os.path.isdir(path)  # noqa: PTH112


def children(folder: Path) -> list[Path]:
    return sorted(folder.iterdir()) if is_folder(folder) and os.access(folder, os.R_OK) else []


def find_checkout(folder: Path) -> Checkout | None:
    """The checkout that holds a real path, which itself need not exist."""
    for candidate in (folder, *folder.parents):
        if checkout := checkout_at(candidate):
            return checkout
    return None


def apparent_top(folder: Path) -> Path:
    """The nearest folder with a `.git`, whether or not that can be read; or else this one."""
    return next((p for p in (folder, *folder.parents) if os.path.lexists(p / ".git")), folder)


def checkout_at(top: Path) -> Checkout | None:
    private = top / ".git"
    if not is_folder(private):
        link = read_text(private)
        if not link.startswith("gitdir:"):
            is_bare = top.name != ".git" and _is_git_folder(top)
            return Checkout(top, top, top) if is_bare else None
        private = real(top / link.removeprefix("gitdir:").strip())
    shared = read_text(private / "commondir").strip()
    common = real(private / shared) if shared else private
    if not is_folder(private) and private.parent.name == "worktrees":
        common = private.parent.parent  # The record was pruned, but the folder stayed.
    return Checkout(top, private, common) if _is_git_folder(common) else None


def _is_git_folder(path: Path) -> bool:
    return os.path.lexists(path / "HEAD") and is_folder(path / "objects")
