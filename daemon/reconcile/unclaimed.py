"""SQLite tables that grow in an agent's folder while no module reads or knows them.

An agent's next version may keep its sessions in a new table or a new store. All that recalld
knows of would then be captured, and nothing else would show the gap.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from recalld.agents import sqlite
from recalld.agents.base import BusyError, UnreadableError
from recalld.agents.registry import OWN_MODULES, agent
from recalld.core.events import Fault, Reason
from recalld.core.inventory import Root
from recalld.core.text import storable
from recalld.producers.finder import Signature, TranscriptFile

_SUFFIXES = (".db", ".db3", ".sqlite", ".sqlite3", ".vscdb")
_WHOLE_FILE = ""
_TABLES = r"""
    SELECT name FROM sqlite_master
    WHERE type = 'table' AND rootpage > 0 AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
"""


class Unclaimed(msgspec.Struct, frozen=True, omit_defaults=True):
    """What one store holds that its agent's module does not declare."""

    signature: Signature = ()
    sizes: dict[str, int] = {}
    """The rows of each table that has any, or the bytes of a file that SQLite cannot read."""
    grown: frozenset[str] = frozenset()

    def faults(self) -> Iterator[tuple[str, Fault]]:
        for table in sorted(self.grown):
            what = f"the table {storable(table)[:80]!r}" if table else "the file"
            yield table, Fault(Reason.UNKNOWN_SCHEMA, f"{what} grows, and nothing reads it")


def stores(roots: Iterable[Root], files: Mapping[str, TranscriptFile]) -> Iterator[TranscriptFile]:
    """Those among `files`, beside them and in the roots, without the declared side stores."""
    found = {p: file for p, file in files.items() if p.endswith(_SUFFIXES) or p == file.root}
    folders = {root.path: root for root in roots if root.tool not in OWN_MODULES}
    for path, file in found.items():
        if path != file.root:
            folders.setdefault(path.rpartition("/")[0], Root(file.tool, file.root))
    for folder, root in folders.items():
        # One that cannot be listed is absent, or is reported as a source that cannot be read.
        with suppress(OSError), os.scandir(folder) as listing:
            for entry in listing:
                if entry.name.endswith(_SUFFIXES) and entry.is_file():
                    found.setdefault(entry.path, TranscriptFile(root.tool, root.path, entry.path))
    for path, file in found.items():
        name = path.rpartition("/")[2]
        if not any(fnmatchcase(name, side) for side in agent(file.tool).side_stores):
            yield file


def count(
    path: str,
    known: frozenset[str],
    before: Unclaimed | None,
    current: Signature,
    since: datetime | None,
) -> Unclaimed | None:
    """Count a store's other tables than the `known`, if it has changed and is not locked.

    One that was not counted `before` has grown from nothing if it was written after `since`.
    """
    if not current or (before and before.signature == current and known.isdisjoint(before.sizes)):
        return before
    _, size, modified_ns, *_ = current
    try:
        sizes = _sizes(Path(path), known)
    except BusyError:
        return before
    except (UnreadableError, OSError):
        sizes = {_WHOLE_FILE: size} if size else {}
    if before is None:
        is_new = since and modified_ns / 1e9 > since.timestamp()
        before = Unclaimed(sizes={} if is_new else sizes)
    grown = {t for t, now in sizes.items() if t in before.grown or now > before.sizes.get(t, 0)}
    return Unclaimed(current, sizes, frozenset(grown))


def _sizes(path: Path, known: frozenset[str]) -> dict[str, int]:
    sizes = {}
    with sqlite.opened(path) as store:
        for table in {sqlite.text(name) for (name,) in store.all(_TABLES)} - known:
            quoted = table.replace('"', '""')
            if rows := store.one(f'SELECT count(*) FROM "{quoted}"'):
                sizes[table] = rows
    return sizes
