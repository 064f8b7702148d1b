"""Recovering a folder from the slug or digest by which Cursor names it."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from hashlib import md5
from pathlib import Path
from stat import S_ISDIR

from recalld.agents.base import Source
from recalld.agents.cursor import EDITOR_PARENTS, index
from recalld.agents.rows import load_side_file
from recalld.agents.values import as_text

_SEPARATORS = re.compile(r"[^A-Za-z0-9]+")


def project_of(transcript: Path) -> Path | None:
    """`projects/SLUG`, if this is a transcript."""
    return next((up.parent for up in transcript.parents if up.name == "agent-transcripts"), None)


def of_transcript(source: Source) -> str | None:
    project = project_of(source.path)
    return _of_project(project, source.origin.name) if project else None


def by_digest(root: Path, digest: str) -> str | None:
    """The CLI names a folder by its MD5, which can be checked against those that have a slug."""
    for project in sorted(root.glob("projects/*")):
        folder = _of_project(project, digest)
        if folder and md5(os.fsencode(folder), usedforsecurity=False).hexdigest() == digest:
            return folder
    return None


@lru_cache(maxsize=1024)
def _of_project(project: Path, chat: str) -> str | None:
    """Asked for every line, and worked out again for each chat, since folders come and go."""
    slug = _slug(project.name)
    if trusted := as_text(load_side_file(project / ".workspace-trusted").get("workspacePath")):
        return trusted
    if not slug or slug.isdigit() or slug == "empty-window":  # a window with no folder
        return None
    ends = list(_descend(Path("/"), slug))
    if existing := next((folder for folder, rest in ends if not rest), None):
        return str(existing)
    home = project.parent.parent.parent
    for parent in EDITOR_PARENTS:
        for user in sorted((home / parent).glob("Cursor*/User")):
            if opened := next((f for f in index.folders(user) if f and _slug(f) == slug), None):
                return opened
    # The folder is gone. What is left of the slug is taken as one name, and never as a
    # subfolder of a repository: `api-old` is no part of `api`.
    repositories = [folder for folder, _ in ends if os.path.lexists(folder / ".git")]
    outside = [end for end in ends if not any(map(end[0].is_relative_to, repositories))]
    folder, rest = min(outside or ends, key=lambda end: len(end[1]))
    return str(folder / rest)


def _slug(name: str) -> str:
    return _SEPARATORS.sub("-", name).strip("-")


def _descend(folder: Path, rest: str) -> Iterator[tuple[Path, str]]:
    """Each folder that the slug may pass through, with what is left of the slug there."""
    yield folder, rest
    for name in _names(folder, rest) if rest else ():
        slug = _slug(name)
        # A name with no ASCII letter or digit leaves no trace in the slug.
        passes = f"{rest}-".startswith(f"{slug}-") or not slug
        if passes and _is_folder(folder / name, follow_links=bool(slug)):
            yield from _descend(folder / name, rest[len(slug) :].removeprefix("-"))


def _names(folder: Path, rest: str) -> list[str]:
    """Longest first. A folder that cannot be listed may still be entered."""
    try:
        names = [entry.name for entry in folder.iterdir()]
    except OSError:
        words = rest.split("-")
        names = ["-".join(words[: end + 1]) for end in range(len(words))]
    return sorted(names, key=lambda name: (-len(_slug(name)), name != _slug(name), name))


def _is_folder(path: Path, *, follow_links: bool) -> bool:
    try:
        return S_ISDIR(path.stat(follow_symlinks=follow_links).st_mode)
    except OSError:
        return False
