"""What `connect` has made, and when, so that `disconnect` removes just that."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from recalld.agents.hooks import settings_files
from recalld.agents.hooks.contract import FileEdit
from recalld.core.instance import Instance
from recalld.core.state import StateFile


class _Blank(msgspec.Struct, frozen=True):
    """A settings file in which the user had nothing."""

    existed: bool
    remainder: str
    """What taking recalld's entries out leaves of it, such as `{}`."""


class _Additions(msgspec.Struct):
    """Paths are bytes, as they need not be UTF-8."""

    files: dict[bytes, _Blank] = {}
    folders: set[bytes] = set()
    connected: dict[str, datetime] = {}


def _file(instance: Instance) -> StateFile[_Additions]:
    return StateFile(instance.home / "state" / "connected.json", _Additions)


def connected_at(instance: Instance) -> dict[str, datetime]:
    """By agent, when `connect` last ran."""
    return (_file(instance).load_or_forget() or _Additions()).connected


def connect(
    instance: Instance, agent: str, edits: Sequence[FileEdit], undo: Iterable[FileEdit]
) -> None:
    """Apply the edits. What they will make is noted first, in case they are interrupted."""
    instance.folder("state")
    file, undoing = _file(instance), {edit.path: edit.change for edit in undo}
    made, changes = file.load_or_forget() or _Additions(), settings_files.plan(edits)
    for edit, old, new in changes:
        path = Path(os.path.realpath(edit.path))
        if not old.strip() and edit.path in undoing:
            made.files[bytes(path)] = _Blank(path.exists(), undoing[edit.path](new))
        made.folders |= {bytes(folder) for folder in path.parents if not folder.exists()}
    file.save(made)
    settings_files.apply(changes)
    made.connected[agent] = datetime.now(UTC)
    file.save(made)


def disconnect(instance: Instance, agent: str, edits: Sequence[FileEdit]) -> None:
    """Apply the edits, and remove the files and folders that were made for them alone."""
    file = _file(instance)
    made, changes = file.load_or_forget() or _Additions(), settings_files.plan(edits)
    settings_files.apply(changes)
    for edit, _, new in changes:
        path = Path(os.path.realpath(edit.path))
        blank = made.files.pop(bytes(path), None)
        if blank and new.split() == blank.remainder.split():
            path.write_bytes(b"") if blank.existed else path.unlink(missing_ok=True)
    for folder in sorted(made.folders, reverse=True):
        with suppress(OSError):  # Something else has been put in it.
            os.rmdir(folder)  # noqa: PTH106
    made.folders = set(filter(os.path.isdir, made.folders))
    made.connected.pop(agent, None)
    if file.exists():
        file.save(made)
