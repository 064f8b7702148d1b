"""Postgres's data folder: making one, reading its version, and finding who works in it."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from recalld.core.errors import UnavailableError
from recalld.core.state import flush_path

NEWEST_MAJOR = 18


class DamagedClusterError(UnavailableError):
    """Postgres cannot start from its data folder."""


def major_of(data: Path) -> int:
    """The major version that made the folder, as no other can read it."""
    if not data.exists():
        return NEWEST_MAJOR
    try:
        return int((data / "PG_VERSION").read_text())
    except (FileNotFoundError, ValueError) as error:
        raise DamagedClusterError(
            f"The database is damaged: {data}/PG_VERSION is missing or unreadable. Run `recalld"
            " restore FILE`, or move that folder aside and run `recalld sync` to capture anew."
        ) from error


def create(data: Path, template: Path) -> None:
    """Copy an empty cluster. The folder gets its name only when all of it is on disk."""
    draft = data.with_name("draft")
    if draft.exists():
        shutil.rmtree(draft)
    written = []
    for folder, _, names in os.walk(template):
        copy = draft / Path(folder).relative_to(template)
        copy.mkdir(mode=0o700)
        # With statistics of template1, autovacuum would start a process for it every minute.
        kept = [name for name in names if name != "pgstat.stat"]
        written += [copy, *(shutil.copyfile(f"{folder}/{name}", copy / name) for name in kept)]
    with ThreadPoolExecutor(16) as pool:  # Flushes that overlap share the journal's commits.
        list(pool.map(lambda path: flush_path(path, os.fsync), written))
    flush_path(draft)  # On macOS this is slow, and empties the drive's cache for all of them.
    draft.rename(data)
    flush_path(data.parent)


def processes_in(data: Path) -> list[int]:
    """Every process of this cluster. Each has a session of its own, but the same folder."""
    import psutil

    folder = str(data.resolve())
    return [
        process.pid
        for process in psutil.process_iter(["name", "cwd"])
        if process.info == {"name": "postgres", "cwd": folder}
    ]
