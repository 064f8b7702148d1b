"""The project of each folder that an agent worked in, even after the folder has gone."""

import re
import time
from pathlib import Path, PureWindowsPath

import structlog
from msgspec.structs import replace

from recalld.agents.base import Place
from recalld.core.events import Repository
from recalld.core.git.checkout import Checkout, apparent_top, find_checkout, is_folder, real
from recalld.core.git.identity import describe, of_folder, of_remote
from recalld.core.git.worktrees import WorktreeFinder, gone_folders
from recalld.core.instance import Instance
from recalld.core.state import DamagedStateError, StateFile, locked
from recalld.core.text import storable

log = structlog.get_logger()

_SURVEY_SECONDS = 2
"""How long the evidence about folders that have gone is used before it is gathered again."""
_STAMPED = ("config", "shallow", "HEAD", "logs/HEAD", "refs/heads", "packed-refs", "reftable")
"""One of these changes whenever a repository's identity does."""
_WINDOWS_PREFIX = re.compile(r"\A(?:[\\/]{2}[?.][\\/]|/)(?=[A-Za-z]:)")
"""Before a drive: the mark of a long path, or the slash that is left of a file URL."""


class Repositories:
    def __init__(self, instance: Instance) -> None:
        self._home = real(instance.user_home)
        self._memory = _Memory(instance)
        self._described: dict[Checkout, tuple[object, Repository]] = {}
        self._survey = WorktreeFinder()
        self._survey_expiry = time.monotonic() + _SURVEY_SECONDS

    def identify(self, place: Place) -> Repository:
        """A folder that is in no repository is a project of its own.

        Raises `UnreadableRepositoryError` if git's files cannot be read.
        """
        if windows := _windows_folder(place.folder):
            path = storable(str(windows))
            own = Repository(f"path:{path.lower()}", storable(windows.name) or path, path)
            return of_remote(place.remote or "", Path(path)) or own
        if not place.folder.startswith("/"):  # Written on another system, or relative to nothing.
            path = storable(place.folder)
            name = re.split(r"[\\/]", path.rstrip("\\/"))[-1] or "unknown"
            recorded = of_remote(place.remote or "", Path(path))
            return recorded or Repository(f"path:{path}", name, path)
        folder = real(place.folder)
        checkout = find_checkout(folder)
        exists = is_folder(folder)
        if checkout and exists:
            repository = self._describe(checkout)
            self._memory.keep(checkout.top, repository)
            return repository
        if recorded := self._recorded(place, folder, checkout):
            self._memory.keep(_likely_top(folder, recorded), recorded)
            self._memory.keep(folder, recorded)
            return recorded
        if exists:
            return self._memory.at(folder) or of_folder(folder)
        return self._of_gone(place, folder, checkout) or of_folder(folder)

    def last_seen(self, place: Place) -> Repository:
        """For a place that cannot be identified now."""
        folder = real(place.folder)
        recorded = of_remote(place.remote, folder) if place.remote else None
        return self._memory.at(apparent_top(folder)) or recorded or of_folder(folder)

    def known(self) -> list[Repository]:
        """Each clone that an agent has worked in on this machine. It may have gone since."""
        return self._memory.clones()

    def stamp(self) -> object:
        """Changes when any process has seen a folder in another repository, or a new one."""
        return self._memory.stamp()

    def _describe(self, checkout: Checkout) -> Repository:
        stamp = [file_stamp(checkout.common / name) for name in _STAMPED]
        if checkout not in self._described or self._described[checkout][0] != stamp:
            self._described[checkout] = (stamp, describe(checkout))
        return self._described[checkout][1]

    def _recorded(self, place: Place, folder: Path, above: Checkout | None) -> Repository | None:
        """The project of the remote that the agent wrote down."""
        recorded = of_remote(place.remote, folder) if place.remote else None
        if recorded is None:
            return None
        if above and (around := self._describe(above)).identity == recorded.identity:
            return around
        known = self._memory.repositories().get(recorded.identity)
        return known or replace(recorded, folder=storable(str(_likely_top(folder, recorded))))

    def _of_gone(self, place: Place, folder: Path, above: Checkout | None) -> Repository | None:
        for candidate in gone_folders(folder):
            if remembered := self._memory.at(candidate):
                return remembered
        # A repository of dotfiles in the home folder says nothing of what else was there.
        if above and above.top != self._home:
            return self._describe(above)
        if time.monotonic() >= self._survey_expiry:
            self._survey, self._survey_expiry = WorktreeFinder(), time.monotonic() + _SURVEY_SECONDS
        known = [repository.folder for repository in self._memory.repositories().values()]
        if record := self._survey.on_record(folder, known):
            worktree, checkout = record
            repository = self._describe(checkout)
            self._memory.keep(worktree, repository)
            return repository
        likely = [
            self._describe(owner) for owner in self._survey.by_branch(folder, place.branch, known)
        ]
        return likely[0] if len({repository.identity for repository in likely}) == 1 else None


def _windows_folder(folder: str) -> PureWindowsPath | None:
    """One spelling of a Windows path. Agents vary its prefix, its separators and its case."""
    plain = _WINDOWS_PREFIX.sub("", re.sub(r"(?i)\A\\\\\?\\UNC", r"\\", folder))
    if re.match(r"[A-Za-z]:[\\/]|\\\\", plain):
        return PureWindowsPath(plain[0].upper() + plain[1:])
    return None


def _likely_top(folder: Path, repository: Repository) -> Path:
    """The top of a clone that has gone: the nearest gone folder that bears its name."""
    named = (path for path in gone_folders(folder) if path.name.lower() == repository.name)
    return next(named, folder)


def file_stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns, status.st_size


class _Memory:
    """The repository that each folder was last seen in, shared between processes."""

    def __init__(self, instance: Instance) -> None:
        path = instance.folder("state") / "repositories.json"
        self._file = StateFile(path, dict[str, Repository], durable=False)
        self._lock = instance.folder("run") / "repositories.lock"
        self._stamp: object = None
        self._folders: dict[str, Repository] = {}

    def at(self, folder: Path) -> Repository | None:
        return self._current().get(storable(str(folder)))

    def repositories(self) -> dict[str, Repository]:
        """One checkout for each identity."""
        return {repository.identity: repository for repository in self._current().values()}

    def clones(self) -> list[Repository]:
        return list(dict.fromkeys(self._current().values()))

    def stamp(self) -> object:
        return file_stamp(self._file.path)

    def keep(self, folder: Path, repository: Repository) -> None:
        if self.at(folder) == repository:
            return
        try:
            with locked(self._lock):
                self._stamp = None
                self._current()[storable(str(folder))] = repository
                self._file.save(self._folders)
                self._stamp = self.stamp()
        except OSError as error:  # A full disk must not stop capture.
            log.warning("repository_not_remembered", folder=str(folder), error=str(error))

    def _current(self) -> dict[str, Repository]:
        stamp = self.stamp()
        if stamp != self._stamp:
            self._stamp = stamp
            try:
                self._folders = self._file.load() or {}
            except DamagedStateError as error:
                log.warning("repositories_forgotten", error=str(error))
        return self._folders
