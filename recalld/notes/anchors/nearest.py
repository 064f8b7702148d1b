"""The name that was probably meant by an anchor that does not resolve."""

import difflib
from collections.abc import Iterable
from pathlib import Path

import structlog
from msgspec.structs import replace

from recalld.core.git.checkout import find_checkout, real
from recalld.core.text import printable
from recalld.notes.anchors.anchor import Anchor
from recalld.notes.anchors.checks import all_dependencies
from recalld.notes.anchors.commits import git
from recalld.notes.anchors.files import AbsentError, UnreadableFileError
from recalld.notes.anchors.outline import read_outline
from recalld.notes.anchors.worktree import WorkingTree

log = structlog.get_logger()


def nearest(anchor: Anchor, top: Path) -> str | None:
    """As an anchor. It lists the repository's files, so it is asked once, for a new note."""
    try:
        found = _nearest(anchor, top)
    except (AbsentError, UnreadableFileError) as error:
        log.debug("no_nearest_name", anchor=str(anchor), error=str(error))
        return None
    return printable(str(found)) if found and found != anchor else None


def _nearest(anchor: Anchor, top: Path) -> Anchor | None:
    if anchor.path is None:
        name = _closest(anchor.name or "", all_dependencies(top), "/")
        return replace(anchor, name=name) if name else None
    path: str | None = anchor.path
    if not (top / anchor.path).exists() and (checkout := find_checkout(real(top))):
        tracked = git(checkout, "ls-files", "-z").decode(errors="replace").split("\0")
        path = _closest(anchor.path, filter(None, tracked), "/")
    if path is None or anchor.name is None:
        return replace(anchor, path=path) if path else None
    name = _closest(anchor.name, WorkingTree(top).parsed(path, read_outline).names(), ".")
    return replace(anchor, path=path, name=name) if name else None


def _closest(wanted: str, names: Iterable[str], separator: str) -> str | None:
    """By its last part, and among equals by the whole."""
    by_end: dict[str, list[str]] = {}
    for name in sorted(names):
        by_end.setdefault(name.rpartition(separator)[2].lower(), []).append(name)
    for end in difflib.get_close_matches(wanted.rpartition(separator)[2].lower(), by_end, 1, 0.5):
        return difflib.get_close_matches(wanted, by_end[end], 1, 0)[0]
    return None
