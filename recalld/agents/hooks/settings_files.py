"""Applying an agent's edits: all of its files are read first, and each is replaced atomically."""

import codecs
import difflib
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from recalld.agents.hooks.contract import FileEdit
from recalld.core.errors import RecalldError
from recalld.core.state import write_atomically


class FileChange(NamedTuple):
    edit: FileEdit
    old: str
    new: str

    def diff(self) -> str:
        """With no lines of context, as an agent's settings may hold keys."""
        name = str(self.edit.path)
        old, new = self.old.splitlines(), self.new.splitlines()
        return "\n".join(difflib.unified_diff(old, new, name, name, n=0, lineterm=""))


def plan(edits: Iterable[FileEdit]) -> list[FileChange]:
    """The edits that would change something. Raises if any file cannot be understood."""
    return [change for change in map(_work_out, edits) if change.new != change.old]


def apply(changes: Iterable[FileChange]) -> None:
    """A link stays a link, and a file keeps its mode and its byte-order mark."""
    for edit, _, _ in changes:
        path = Path(os.path.realpath(edit.path))
        try:
            if not (text := _work_out(edit).new):  # Again: a running agent rewrites its files.
                path.unlink(missing_ok=True)
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o600
            mark = codecs.BOM_UTF8 if _bytes(path).startswith(codecs.BOM_UTF8) else b""
            write_atomically(path, mark + text.encode(), mode=mode)
        except (OSError, UnicodeError) as error:
            raise RecalldError(f"Cannot write {edit.path}: {error}.") from error


def _work_out(edit: FileEdit) -> FileChange:
    try:
        old = _bytes(edit.path).decode("utf-8-sig")
        return FileChange(edit, old, edit.change(old))
    except (OSError, ValueError, RecursionError) as error:
        raise RecalldError(
            f"Cannot parse {edit.path}, so it was left alone: {error}. Mend it and try again."
        ) from error


def _bytes(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""
