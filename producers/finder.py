"""Which files there are: each agent's roots, and what is under them."""

import fnmatch
import os
import re
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import msgspec
import structlog

from recalld.agents.base import Mention, Source, UnreadableError
from recalld.agents.facts import AgentFacts
from recalld.agents.registry import agent, agents, facts
from recalld.core import journal
from recalld.core.events import Reason
from recalld.core.instance import Instance
from recalld.core.inventory import Root
from recalld.core.state import StateFile

Signature = tuple[int, ...]
"""Changes whenever a file does. Empty if the file cannot be examined."""

_SQLITE_SIDE_FILE = re.compile(r"-(wal|shm|journal)$")
_WILDCARD = re.compile(r"[*?\[]")
_COMMIT_SECONDS = 2
_ABSENT = (FileNotFoundError, NotADirectoryError)

log = structlog.get_logger()


class TranscriptFile(msgspec.Struct, frozen=True):
    """Paths are plain strings here, as `Path` costs more than the `stat` does."""

    tool: str
    root: str
    path: str

    def sources(self) -> list[Source] | None:
        """See `Agent.sources`."""
        path = Path(self.path)
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            _listing(self.path)  # Raises whatever kept the walk out of it.
        if stat.S_ISREG(mode):
            return agent(self.tool).sources(Path(self.root), path)
        if is_lines(self.path):  # Opening a pipe would block for ever.
            raise UnreadableError(Reason.UNREADABLE_SOURCE, "not a regular file")
        return None


def is_lines(path: str) -> bool:
    return path.endswith((".jsonl", ".jsonl.zst"))


def signature(path: str) -> Signature:
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return ()
    own = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if is_lines(path) or path.endswith("-wal"):
        return own
    # A SQLite store in WAL mode changes while its main file does not.
    return own + signature(path + "-wal")[:3]


def may_be_committing(path: str) -> bool:
    """SQLite shows a commit only after writing it to the WAL, and so with no new signature."""
    wal = () if is_lines(path) else signature(path + "-wal")
    return bool(wal and wal[1]) and abs(time.time() - wal[2] / 1e9) < _COMMIT_SECONDS


def main_file(path: str) -> str:
    return _SQLITE_SIDE_FILE.sub("", path)


def remembered_roots(instance: Instance) -> StateFile[list[Root]]:
    return StateFile(instance.folder("state") / "roots.json", list[Root])


def remember_root(instance: Instance, root: Root) -> None:
    """Look in this account folder from now on."""
    memory = remembered_roots(instance)
    if root not in (remembered := memory.load_or_forget() or []):
        memory.save([*remembered, root])


def find_roots(instance: Instance) -> list[Root]:
    """Every place to look, whether or not it exists.

    A root that only an agent's variable names is remembered, because the daemon does not
    share the environment of every shell.
    """
    memory = remembered_roots(instance)
    remembered = memory.load_or_forget() or []
    home, learned = instance.user_home, []
    roots: dict[Root, None] = {}
    for module in agents():
        usual = _roots_of(module, home, {})
        named = [path for path in _roots_of(module, home, instance.environ) if path not in usual]
        learned += [Root(module.name, str(path.absolute())) for path in named if not is_gone(path)]
        configured = instance.settings.roots.get(module.name, ())
        paths = [
            *named,
            *(Path(root.path) for root in remembered if root.tool == module.name),
            *usual,
            *(home / re.sub(r"^~(/|$)", "", p) for p in configured),
        ]
        for path in paths:
            roots[Root(module.name, os.path.realpath(path))] = None
    roots[Root(journal.TOOL, str(instance.folder("journal")))] = None
    if not set(learned) <= set(remembered):
        try:
            memory.save(list(dict.fromkeys(remembered + learned)))
        except OSError as error:
            log.warning("roots_not_remembered", error=str(error))
    return list(roots)


def _roots_of(module: AgentFacts, home: Path, environ: Mapping[str, str]) -> list[Path]:
    """A folder that cannot be read is returned as a root, so that `health` reports it."""
    try:
        return module.roots(home, environ)
    except OSError as error:
        if error.filename is None:
            raise
        return [Path(error.filename)]


def fixed_part(pattern: str) -> str:
    """The folders that a pattern starts with, before any wildcard."""
    return _WILDCARD.split(pattern)[0].rpartition("/")[0]


def is_gone(path: str | Path) -> bool:
    """Known to be absent, which a path in a folder that may not be entered is not."""
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, _ABSENT)
    return False


def find_mentions(root: Root) -> Iterable[Mention]:
    """See `Agent.mentions`. The reader of an agent that is not here is never loaded."""
    return () if is_gone(root.path) else agent(root.tool).mentions(Path(root.path))


def find_files(roots: list[Root]) -> dict[str, TranscriptFile]:
    """The files by path. A folder that cannot be listed is returned as an unreadable file."""
    files: dict[str, TranscriptFile] = {}
    for root in roots:
        if os.path.isfile(root.path):  # noqa: PTH113
            files.setdefault(root.path, TranscriptFile(root.tool, root.path, root.path))
            continue
        found = list(_closed_around(root.path))
        for pattern in facts(root.tool).patterns():
            found += _matches(root.path, pattern.split("/"))
        for path in found:
            if not _SQLITE_SIDE_FILE.search(path) or os.path.isdir(path):  # noqa: PTH112
                files.setdefault(path, TranscriptFile(root.tool, root.path, path))
    return files


def _closed_around(root: str) -> Iterator[str]:
    """The root if it cannot be listed, and the user's own folder that may hide other accounts."""
    for folder in (root, str(Path(root).parent)):
        try:
            os.close(os.open(f"{folder}/.", os.O_RDONLY))
        except _ABSENT:
            continue
        except OSError:
            if folder == root or _is_own(folder):
                yield _obstacle(folder)


def _is_own(path: str) -> bool:
    return os.path.exists(path) and Path(path).stat().st_uid == os.geteuid()  # noqa: PTH110


def _matches(path: str, parts: list[str]) -> Iterator[str]:
    """As `glob`, which would pass over a folder that it cannot list."""
    try:
        if not parts:
            os.lstat(path)
            yield path
        elif parts == ["**"]:
            yield from _walk(path, set())
        elif not _WILDCARD.search(parts[0]):
            yield from _matches(f"{path}/{parts[0]}", parts[1:])
        else:
            for name in fnmatch.filter([entry.name for entry in _listing(path)], parts[0]):
                yield from _matches(f"{path}/{name}", parts[1:])
    except _ABSENT:
        return
    except OSError:
        yield _obstacle(path)


def _walk(folder: str, links: set[str]) -> Iterator[str]:
    try:
        entries = _listing(folder)
    except _ABSENT:
        return
    except OSError:
        yield _obstacle(folder)
        return
    for entry in entries:
        if is_lines(entry.name) or not os.path.isdir(entry):  # noqa: PTH112
            yield entry.path
        elif not entry.is_symlink():
            yield from _walk(entry.path, links)
        elif (target := os.path.realpath(entry)) not in links:
            links.add(target)
            yield from _walk(entry.path, links)


def _listing(folder: str) -> list[os.DirEntry[str]]:
    """Raises too for a folder whose names can be read, but not what they name."""
    with os.scandir(folder) as listing:
        entries = list(listing)
    os.lstat(f"{folder}/.")
    return entries


def _obstacle(path: str) -> str:
    """The deepest part of a path that can be seen, which is the one that has to be opened."""
    return next(str(part) for part in (Path(path), *Path(path).parents) if os.path.lexists(part))
