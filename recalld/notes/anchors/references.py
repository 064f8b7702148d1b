"""Which commit and branch a checkout is on, read from git's files."""

import os
import re
from collections.abc import Hashable
from pathlib import Path

import msgspec
import structlog

from recalld.core.git.checkout import Checkout, children, find_checkout, is_folder, real
from recalld.core.git.config import UnreadableRepositoryError, read_text
from recalld.notes.anchors.commits import git
from recalld.notes.anchors.files import Memo, UnreadableFileError, stamp

log = structlog.get_logger()

_COMMIT = re.compile(r"[0-9a-f]{40}(?:[0-9a-f]{24})?")
_PACKED = re.compile(r"(?m)^([0-9a-f]+) (refs/(?:heads|remotes)/.+)$")
_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_HEADS = "refs/heads/"

_packed: Memo[tuple[Hashable, dict[str, str]]] = Memo(256)
_ancestry: Memo[bool] = Memo(256)


class Position(msgspec.Struct, frozen=True):
    commit: str | None = None
    """None before the first commit, and outside a repository."""
    branch: str | None = None
    """None when HEAD is detached."""
    on_default_branch: bool = False
    default_commit: str | None = None
    default_branch: str | None = None


def position(checkout: Path) -> Position:
    found = find_checkout(real(checkout))
    if found is None:
        return Position()
    try:
        return _position(found)
    except (UnreadableFileError, UnreadableRepositoryError) as error:
        log.warning("git_references_unreadable", repository=str(found.top), error=str(error))
        return Position()


def _position(checkout: Checkout) -> Position:
    references = _References(checkout)
    head = references.value("HEAD")
    branch = head.removeprefix(f"ref: {_HEADS}") if head.startswith("ref: ") else None
    commit = references.commit("HEAD")
    default, remote = references.default_branch() or (branch if not commit else None, "origin")
    if default is None:
        return Position(commit, branch)
    local = references.commit(_HEADS + default)
    fetched = references.commit(f"refs/remotes/{remote}/{default}")
    tip = fetched if not local or (fetched and _is_behind(checkout, local, fetched)) else local
    return Position(commit, branch, branch == default, tip, default)


def _is_behind(checkout: Checkout, local: str, fetched: str) -> bool:
    """People who work on side branches fetch often, and seldom update their own `main`."""
    if local == fetched:
        return False
    known = _ancestry.get((local, fetched))
    if known is None:
        try:
            known = not git(checkout, "rev-list", "-1", local, f"^{fetched}", "--")
        except UnreadableFileError as error:
            log.warning("git_history_unreadable", repository=str(checkout.top), error=str(error))
            known = False
        _ancestry.keep((local, fetched), known)
    return known


class _References:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._table = _from_git(checkout) if is_folder(checkout.common / "reftable") else None

    def value(self, name: str) -> str:
        """A commit, `ref: ` and another name, or nothing."""
        if self._table is not None:
            return self._table.get(name, "")
        if name == "HEAD":
            return read_text(self._checkout.private / name).strip()
        if ".." in name or not name.startswith("refs/"):
            return ""
        return read_text(self._checkout.common / name).strip() or self._packed().get(name, "")

    def commit(self, name: str) -> str | None:
        value = self.value(name)
        if value.startswith("ref: "):
            value = self.value(value.removeprefix("ref: "))
        return value if _COMMIT.fullmatch(value) else None

    def default_branch(self) -> tuple[str, str] | None:
        """The branch and its remote: what the remote says, a usual name, or the only branch."""
        for remote in ("origin", "upstream"):
            target = self.value(f"refs/remotes/{remote}/HEAD").removeprefix("ref: ")
            if target.startswith("refs/") and self.commit(target):
                return target.removeprefix(f"refs/remotes/{remote}/"), remote
        for prefix in (_HEADS, "refs/remotes/origin/"):
            for name in _USUAL_DEFAULTS:
                if self.commit(prefix + name):
                    return name, "origin"
        known = self._packed() if self._table is None else self._table
        names = {name.removeprefix(_HEADS) for name in known if name.startswith(_HEADS)}
        if self._table is None:
            names.update(path.name for path in children(self._checkout.common / _HEADS))
        only = names.pop() if len(names) == 1 else None
        return (only, "origin") if only and self.commit(_HEADS + only) else None

    def _packed(self) -> dict[str, str]:
        path = self._checkout.common / "packed-refs"
        try:
            now = stamp(path.stat())
        except OSError:  # Most repositories start without one.
            return {}
        known = _packed.get(path)
        if known is None or known[0] != now:
            found = {name: commit for commit, name in _PACKED.findall(read_text(path))}
            known = _packed.keep(path, (now, found))
        return known[1]


def _from_git(checkout: Checkout) -> dict[str, str]:
    """The references of a repository that keeps them in git's binary format."""
    layout = "--format=%(refname) %(if)%(symref)%(then)ref: %(symref)%(else)%(objectname)%(end)"
    lines = os.fsdecode(git(checkout, "for-each-ref", layout, "refs/heads", "refs/remotes"))
    table = dict(line.split(" ", 1) for line in lines.splitlines())
    branch = os.fsdecode(git(checkout, "branch", "--show-current")).strip()
    head = f"ref: {_HEADS}{branch}" if branch else git(checkout, "rev-parse", "HEAD").decode()
    return table | {"HEAD": head.strip()}
