"""Threads that Codex copied from another agent's sessions."""

import os
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from recalld.agents.base import BusyError, Json
from recalld.agents.rows import file_stamp, load_side_file
from recalld.agents.values import as_dict, as_list, as_text, moment

TURN = "external-import-turn-"
"""How the id of each copied turn starts."""
HAS_ORIGINAL = "recalld_has_original"
"""Set in a thread's header if the session that it copies was on this machine at capture."""

_LEDGER = "external_agent_session_imports.json"
_LEDGER_DELAY = timedelta(seconds=30)
_HEAD_BYTES = 256 << 10


def has_original(root: Path, thread: str | None) -> bool:
    """Whether the copied file is where it was, or has moved along with the home folder."""
    if not (original := _originals(root).get(thread or "")):
        return False
    parts = PureWindowsPath(original).parts  # It takes either separator.
    moved = (root.parent.joinpath(*parts[n:]) for n, part in enumerate(parts) if part[0] == ".")
    return any(map(os.path.isfile, [Path(original), *moved]))


def await_ledger(root: Path, path: Path, header: Json) -> None:
    """Codex lists an import only after writing it. Until then it would pass as the only copy."""
    began = moment(header.get("timestamp"))
    is_new = began is not None and abs(datetime.now(UTC) - began) < _LEDGER_DELAY
    if is_new and as_text(header.get("id")) not in _originals(root):
        with path.open("rb") as file:
            if f'"{TURN}1"'.encode() in file.read(_HEAD_BYTES):
                raise BusyError("Codex has not yet listed what this thread was imported from")


def _originals(root: Path) -> dict[str | None, str | None]:
    path = root / _LEDGER
    return _read(path, file_stamp(path)) if path.is_file() else {}


@lru_cache(maxsize=16)
def _read(path: Path, _stamp: str) -> dict[str | None, str | None]:
    records = map(as_dict, as_list(load_side_file(path).get("records")))
    return {as_text(r.get("imported_thread_id")): as_text(r.get("source_path")) for r in records}
