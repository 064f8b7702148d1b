"""An agent's paths, relative to the repository. It reads no disk: they may be another machine's."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from functools import cached_property

_DRIVE = re.compile(r"/?([A-Za-z]):[\\/]")
_NESTED_WORKTREE = re.compile(r"(?:\.[\w-]+/worktrees|\.worktrees?)/[^/]+/")


class Paths:
    """`roots` are the tops of the repository's checkouts. With none, `folder` is taken as one."""

    def __init__(self, folder: str | None, roots: Sequence[str], seen: Iterable[str]) -> None:
        self._folder = _normal(folder) if folder else ""
        tops = [_normal(root) for root in roots] or [self._folder]
        self._roots = sorted((top.rstrip("/") + "/" for top in tops if top), key=len, reverse=True)
        self._seen = seen

    @cached_property
    def _known(self) -> set[str]:
        inside = filter(None, (self._below_root(self._absolute(path)) for path in set(self._seen)))
        return {known for path in inside for known in (path, posixpath.dirname(path))}

    def relative(self, path: str, branch: str | None) -> str | None:
        """None for a file outside the repository, such as a scratch file or the agent's own."""
        path = self._absolute(path)
        if not path.startswith(("/", "~", "../")):
            return path
        inside = self._below_root(path)
        if inside is None:
            return self._in_other_checkout(path, branch)
        if nested := _NESTED_WORKTREE.match(inside):
            return _after(f"/{inside}", branch) or inside[nested.end() :]
        return None if inside.startswith(".git/") else inside

    def _absolute(self, path: str) -> str:
        path = _normal(path)
        return path if path.startswith("~") else _normal(posixpath.join(self._folder, path))

    def _below_root(self, path: str) -> str | None:
        return next((path[len(root) :] for root in self._roots if path.startswith(root)), None)

    def _in_other_checkout(self, path: str, branch: str | None) -> str | None:
        parts = path.split("/")
        for start in range(1, len(parts) - 1):
            rest = "/".join(parts[start:])
            folder = posixpath.dirname(rest)
            if rest in self._known or ("/" in folder and folder in self._known):
                return rest
        if "worktree" not in path and any(part.startswith(".") for part in parts[:4]):
            return None
        names = [posixpath.basename(root[:-1]) for root in self._roots]
        own_branch = None if branch in ("main", "master") else branch
        return next(filter(None, (_after(path, name) for name in (own_branch, *names))), None)


def is_document(path: str) -> bool:
    return path.endswith((".md", ".mdx", ".rst", ".txt"))


def _after(path: str, name: str | None) -> str:
    """What follows the folder that is named for a branch or a repository."""
    if not name:
        return ""
    return path.partition(f"/{name}/")[2] or path.partition(f"/{name.replace('/', '-')}/")[2]


def _normal(path: str) -> str:
    if drive := _DRIVE.match(path):
        path = f"/{drive[1].lower()}/{path[drive.end() :]}"
    return posixpath.normpath(path.replace("\\", "/"))
