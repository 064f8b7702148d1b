"""Which folders and projects the user does not want captured."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from recalld.core import own_calls
from recalld.core.events import Repository
from recalld.core.git.checkout import real
from recalld.core.git.identity import normalise
from recalld.core.instance import Instance
from recalld.core.settings import Capture

ALWAYS_EXCLUDED = (f"**/{own_calls.FOLDER}", "~/.claude-mem/observer-sessions")
"""Distillation's own model calls and another memory tool's, which only quote other sessions."""

Parts = tuple[str, ...]


class Exclusion:
    def __init__(self, capture: Capture, user_home: Path, only: list[str] | None = None) -> None:
        self.only = only
        """The identities that a limited invite lets this machine send."""
        self._exclude = _Rules((*capture.exclude, *ALWAYS_EXCLUDED), user_home)
        self._allow = _Rules(capture.allow, user_home) if capture.allow else None
        self.active = bool(capture.exclude or capture.allow) or only is not None
        """Whether the user has rules. `ALWAYS_EXCLUDED` applies even without them."""

    @classmethod
    def of(cls, instance: Instance) -> "Exclusion":
        only = instance.membership.projects if instance.membership else None
        return cls(instance.settings.capture, instance.user_home, only)

    def excludes(self, folder: str | None, repository: Repository | None) -> bool:
        """A worktree is also judged by its main checkout. `exclude` wins over `allow`."""
        if self.names(folder, repository):
            return True
        if self.only is not None and not (repository and repository.identity in self.only):
            return True
        resolved = _resolved(_folders(folder, repository))
        # Only where a link leads counts, or a link in an allowed folder would let anything in.
        return self._allow is not None and not self._allow.covers(resolved, repository)

    def names(self, folder: str | None, repository: Repository | None) -> bool:
        """Whether a rule of `exclude` covers it."""
        folders = _folders(folder, repository)
        return self._exclude.covers([*_resolved(folders), *map(_parts, folders)], repository)


def _folders(folder: str | None, repository: Repository | None) -> list[str]:
    return [path for path in (folder, repository and repository.folder) if path]


def _resolved(folders: list[str]) -> list[Parts]:
    return [_parts(str(real(path)) if path.startswith("/") else path) for path in folders]


class _Rules:
    def __init__(self, entries: Iterable[str], home: Path) -> None:
        self._paths: set[Parts] = set()
        self._names: set[str] = set()
        self._remotes: set[Parts] = set()
        for entry in filter(None, map(str.strip, entries)):
            self._add(entry, home)

    def _add(self, entry: str, home: Path) -> None:
        entry = re.sub(r"\A(?:~|\$HOME|\$\{HOME\})(?=/|\Z)", lambda _: str(home), entry)
        entry = os.path.expanduser(entry.removeprefix("path:"))  # noqa: PTH111
        if entry.startswith("/"):
            self._paths |= {_parts(entry), _parts(str(real(entry)))}
        elif entry.startswith("commit:"):
            self._names.add(entry)
        elif "/" not in entry and "\\" not in entry and not normalise(entry):
            self._names.add(_folded(entry))
        else:
            remote = normalise(entry.removeprefix("remote:")) or entry.removeprefix("remote:")
            self._remotes.add(("**", *_parts(_folded(remote).rstrip("/").removesuffix(".git"))))
            self._paths.add(("**", *_parts(entry)))

    def covers(self, folders: list[Parts], repository: Repository | None) -> bool:
        if any(_is_below(rule, folder) for rule in self._paths for folder in folders):
            return True
        if repository is None:
            return False
        names = (
            repository.identity,
            _folded(repository.name),
            _folded(Path(repository.folder).name),
        )
        if any(_matches(name, rule) for rule in self._names for name in names[1:]):
            return True
        kind, _, address = repository.identity.partition(":")
        if kind == "remote":
            return any(_is_below(rule, _parts(address)) for rule in self._remotes)
        return repository.identity in self._names


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def _parts(path: str) -> Parts:
    path = os.path.normpath(unicodedata.normalize("NFC", path).replace("\\", "/"))
    if sys.platform == "darwin":  # Its file systems ignore case.
        path = path.lower()
    return tuple(part for part in path.split("/") if part)


def _matches(name: str, pattern: str) -> bool:
    """A name with brackets in it, such as `[id]`, matches itself too."""
    return name == pattern or fnmatchcase(name, pattern)


def _is_below(rule: Parts, path: Parts) -> bool:
    """Whether the rule matches the path or a folder above it."""
    reached = {0}
    for pattern in rule:
        if pattern == "**":
            reached = set(range(min(reached), len(path) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(path) and _matches(path[at], pattern)}
        if not reached:
            return False
    return True
