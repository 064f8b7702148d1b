"""opencode's store to sources and self-contained rows. A session may be in both versions."""

import heapq
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from recalld.agents import sqlite
from recalld.agents.base import Row, Source
from recalld.agents.opencode import version1, version2
from recalld.agents.opencode.turns import StoredSession
from recalld.agents.rows import count, row, topmost
from recalld.agents.sqlite import Stamp, Store, text
from recalld.core.events import Origin

_MESSAGE_TABLES = ("message", "part", "session_message", "session_part")


class _Versions(NamedTuple):
    """A session, as each version whose tables hold its messages lists it."""

    first: StoredSession | None
    second: StoredSession | None

    @property
    def latest(self) -> StoredSession:
        return max(filter(None, (self.second, self.first)), key=lambda session: session.updated)


def sources(tool: str, root: Path, path: Path) -> list[Source]:
    """Recent sessions are stamped by content, and the others by what the indexes tell."""
    with sqlite.opened(path) as store:
        if store.is_blank():
            return []
        sessions = _sessions(store)
        stamps = _stamps(store, sessions)
    parents = {name: versions.latest.parent for name, versions in sessions.items()}
    found = []
    for name, stamp in stamps.items():
        top = topmost(name, parents)
        origin = Origin(tool, name, top, None if top == name else name)
        found.append(Source(origin, root, path, str(stamp)))
    return found


def rows(source: Source, family: str | None) -> list[Row]:
    """`family` starts the name of each turn. Without it, a mark of the first prompt does."""
    with sqlite.opened(source.path) as store:
        versions = _sessions(store, source.origin.name).get(source.origin.name)
        return list(_rows(store, versions, family)) if versions else []


def _sessions(store: Store, only: str | None = None) -> dict[str, _Versions]:
    second = {}
    if upgraded := bool(store.columns("session_v2")):
        version2.require(store)
        second = _listed(store, "session_v2", only)
    first = _listed(store, "session", only) if store.columns("session") or not upgraded else {}
    # Previews of version 2 listed their sessions in the table of version 1.
    preview = bool(store.columns("session_message"))
    if preview and not store.columns("message"):
        first, second = {}, first | second
    elif first or not upgraded:
        version1.require(store)
    for name in list(first) if preview else ():
        if not store.one("SELECT 1 FROM message WHERE session_id = ? LIMIT 1", name):
            second.setdefault(name, first.pop(name))
    return {name: _Versions(first.get(name), second.get(name)) for name in first | second}


def _listed(store: Store, table: str, only: str | None) -> dict[str, StoredSession]:
    store.require(table, "id", "parent_id", "directory", "title", "time_updated")
    started = "time_created" if "time_created" in store.columns(table) else "NULL"
    query = f"SELECT id, parent_id, directory, title, {started}, time_updated FROM {table}"
    found = store.all(query + " WHERE id = ?", only) if only else store.all(query)
    return {
        text(id_): StoredSession(
            text(id_), text(parent), text(folder) or None, text(title), *map(count, times)
        )
        for id_, parent, folder, title, *times in found
    }


def _stamps(store: Store, sessions: dict[str, _Versions]) -> dict[str, Stamp]:
    """The sessions that hold a message, latest first."""
    stamps, budget = {}, sqlite.HOT_BYTES
    tables = [table for table in _MESSAGE_TABLES if "session_id" in store.columns(table)]
    for name in sorted(sessions, key=lambda name: (-sessions[name].latest.updated, name)):
        first, second = sessions[name]
        counts = [
            store.all(f"SELECT count(*), total(rowid) FROM {table} WHERE session_id = ?", name)[0]
            for table in tables
        ]
        if any(number for number, _ in counts):
            stamps[name] = stamp = Stamp(first, second, *counts)
            if budget > 0:
                content = chain(
                    version1.content(store, name) if first else (),
                    version2.content(store, name) if second else (),
                )
                budget -= sum(map(stamp.add, content))
    return stamps


def _rows(store: Store, versions: _Versions, family: str | None) -> Iterator[Row]:
    first, second = versions
    latest = versions.latest
    yield row("session", {"session": {"title": latest.title}, "cwd": latest.folder})
    turns = heapq.merge(
        version1.turns(store, first, family) if first else (),
        version2.turns(store, second, family) if second else (),
        key=lambda turn: turn.at,
    )
    for index, turn in enumerate(turns):
        yield from turn.rows(index)
