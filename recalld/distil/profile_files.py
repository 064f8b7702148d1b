"""The approved rules as Markdown files in recalld's own home, for an agent's file to point to."""

import re
from pathlib import Path

import msgspec
import structlog

from recalld.core.events import digest
from recalld.core.instance import Instance
from recalld.core.state import write_atomically
from recalld.core.text import printable
from recalld.distil.verdicts import Verdicts
from recalld.history.directory import Directory
from recalld.notes.cache import cached_notes
from recalld.store.connection import Connection

_HEADING = "<!-- Written by `recalld profile`. Changes made here are lost. -->\n"
_IMPORT = re.compile(r"(?<![\w`])@(\S+)")

log = structlog.get_logger()


class Rule(msgspec.Struct, frozen=True):
    note: str
    text: str


class ProfileFile(msgspec.Struct, frozen=True):
    path: str
    project: str | None
    """None for the rules of every project."""
    rules: list[Rule]
    written: bool
    """False if a file that recalld did not write is in the way."""


class RuleSet(msgspec.Struct, frozen=True):
    project: str | None
    """Its id, or None for every project."""
    name: str | None
    rules: list[Rule]


def approved(connection: Connection) -> list[RuleSet]:
    ids = {body.note for _, body in Verdicts(connection).given if body.profile and body.note}
    directory = Directory(connection)
    homes: dict[str | None, list[Rule]] = {}
    for note in reversed(cached_notes(connection).notes if ids else []):
        if note.id in ids:
            homes.setdefault(note.written.project, []).append(Rule(note.id, note.written.text))
    return [
        RuleSet(project, project and directory.name(directory.effective(project)), rules)
        for project, rules in homes.items()
    ]


def write(instance: Instance, connection: Connection) -> list[ProfileFile]:
    return put(instance, approved(connection))


def put(instance: Instance, sets: list[RuleSet]) -> list[ProfileFile]:
    """Make the files match the rules. One whose rules have gone stays, as it is pointed to."""
    files = []
    for own in sets:
        path = instance.folder("profile") / _name(own.project)
        files.append(ProfileFile(str(path), own.name, own.rules, _put(path, own.rules)))
    for path in set((instance.home / "profile").glob("*.md")) - {Path(file.path) for file in files}:
        _put(path, [])
    return files


def _name(project: str | None) -> str:
    """From the project's id, so that it outlasts a rename."""
    if project is None:
        return "global.md"
    ending = re.sub(r"[^a-z0-9]+", "-", project.lower().rpartition("/")[2])[:20].strip("-")
    return f"{ending}-{digest(project).hex[:8]}.md"


def _put(path: Path, rules: list[Rule]) -> bool:
    """Claude Code would read `@name` as a file to take in, unless it is code."""
    lines = (_IMPORT.sub(r"`@\1`", " ".join(printable(rule.text).split())) for rule in rules)
    content = (_HEADING + "".join(f"- {line}\n" for line in lines)).encode()
    old = path.read_bytes() if path.is_file() else None
    if path.is_symlink() or (old is not None and not old.startswith(_HEADING.encode())):
        log.debug("profile_file_left_alone", path=str(path))
        return False
    if old != content:
        write_atomically(path, content)
    return True
