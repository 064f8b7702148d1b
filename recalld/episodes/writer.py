"""The episode stage: it follows the project stage, and holds nothing of that up.

A session's episodes are committed with the deletion of its backlog, so a crash leaves it due.
"""

import time
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple
from uuid import UUID

import msgspec
import psycopg
import structlog

from recalld.agents import registry
from recalld.agents.base import Agent, Kind
from recalld.core.text import storable_json
from recalld.episodes import projection, repeats
from recalld.episodes.backlog import SQL
from recalld.episodes.records import Projected, StoredMessage
from recalld.episodes.stored import Detail, episode_id, key
from recalld.history import ordering
from recalld.store import arrays
from recalld.store.connection import Connection, despite_conflicts, is_outage

CHANNEL = "recalld_episodes"
_KINDS = {kind.value: kind for kind in Kind}

log = structlog.get_logger()


class Setting(NamedTuple):
    """Where a session took place."""

    session_id: str
    tool: str
    folder: str | None
    roots: list[str]

    @property
    def agent(self) -> Agent:
        # An export may hold sessions of a tool that this build has no module for.
        return registry.agent(self.tool if registry.is_known(self.tool) else "generic")

    def episodes(
        self, entries: Iterable[StoredMessage], outputs: projection.Outputs | None = None
    ) -> list[Projected]:
        return projection.episodes(entries, self.agent, self.folder, self.roots, outputs)


def setting(connection: Connection, session: int) -> Setting | None:
    row = connection.execute(SQL["session"], {"session": session}).fetchone()
    return Setting(*row) if row else None


def add_outdated(connection: Connection) -> None:
    connection.execute(SQL["add_outdated"], {"version": projection.VERSION})


def step(connection: Connection) -> bool:
    """Bring one session up to date. Return whether there was one that no other writer had."""
    return _write(connection, None)


def drain(connection: Connection) -> None:
    """Make what is due now, side by side with any other writer. Live sessions cannot prolong it."""
    for (session,) in connection.execute(SQL["all_due"], {"session": None}).fetchall():
        while connection.execute(SQL["all_due"], {"session": session}).fetchone():
            if despite_conflicts(partial(_write, connection, session)):
                break
            time.sleep(0.02)


def _write(connection: Connection, only: int | None) -> bool:
    with connection.transaction():
        connection.execute("LOCK sources IN ROW EXCLUSIVE MODE")  # A rebuild waits for this.
        if not (due := connection.execute(SQL["lock_due"], {"session": only}).fetchone()):
            return False
        which = {"session": (session := due[0])}
        if not (taken := connection.execute(SQL["take"], which).fetchone()):
            return True  # Another writer has just done it.
        try:
            with connection.transaction():
                _replace(connection, session, *taken)
        except Exception as error:
            if isinstance(error, psycopg.Error) and is_outage(error):
                raise
            # Its old episodes may hold what was forgotten. So may the error's text.
            log.warning("episodes_not_made", session=session, error=type(error).__name__)
            connection.execute(SQL["delete"], which | {"ordinal": 0})
            connection.execute(SQL["fail"], which | {"error": type(error).__name__})
        connection.execute(SQL["finish"], which | {"channel": CHANNEL})
    return True


def _replace(connection: Connection, session: int, earlier: int, held: int) -> None:
    """Make a session's episodes again, but keep those that can stay of the `earlier` first."""
    settled = earlier - projection.OPEN_EPISODES
    which = {"session": session, "ordinal": settled, "version": projection.VERSION}
    restart = connection.execute(SQL["restart"], which).fetchone() if settled > 0 else None
    first, since = restart or (0, None)
    entries = _entries(connection, session, since)
    if first and _answers_earlier_call(entries):
        first, since, entries = 0, None, _entries(connection, session, None)
    if held:
        connection.execute(SQL["delete"], which | {"ordinal": first})
    if place := setting(connection, session):
        episodes = place.episodes(entries, partial(_outputs, connection))
        made = {episode_id(place.session_id, e.first_message): e for e in episodes}
        _insert(connection, session, first, made)


def _entries(connection: Connection, session: int, since: datetime | None) -> list[StoredMessage]:
    rows = connection.execute(SQL["entries"], {"session": session, "since": since}, binary=True)
    return ordering.merged(
        [StoredMessage(row[1], _KINDS[row[2]], *row[3:]) for row in file]
        for _, file in groupby(rows.fetchall(), key=itemgetter(0))
    )


def _outputs(connection: Connection, ids: Iterable[str]) -> list[tuple[str, str]]:
    which = {"ids": arrays.Uuids(map(bytes.fromhex, ids))}
    return connection.execute(SQL["outputs"], which, binary=True).fetchall()


def _answers_earlier_call(entries: list[StoredMessage]) -> bool:
    """A result stands under its call, however late it comes."""
    calls = {entry.call for entry in entries if entry.kind == Kind.TOOL_CALL} | {None}
    return any(entry.kind == Kind.TOOL_RESULT and entry.call not in calls for entry in entries)


def detail(episode: Projected) -> Detail:
    return Detail(*(getattr(episode, name) for name in Detail.__struct_fields__))


def _insert(connection: Connection, session: int, first: int, made: dict[UUID, Projected]) -> None:
    rows = [
        msgspec.structs.asdict(episode)
        | {"id": name, "session": session, "ordinal": ordinal, "version": projection.VERSION}
        | {"files": list(episode.files), "keys": _keys(episode)}
        | {"detail": storable_json(detail(episode))}
        for ordinal, (name, episode) in enumerate(made.items(), first)
    ]
    with connection.cursor() as cursor:
        cursor.executemany(SQL["insert"], rows)
        if edits := [(name, edit) for name, episode in made.items() for edit in episode.written]:
            with cursor.copy(SQL["copy_edits"]) as copy:
                copy.set_types(("uuid", "bytea", "text", "bytea", "bytea", "bytea"))
                for name, edit in edits:
                    marks = map(arrays.bigints, (edit.added, edit.removed, edit.taken_back))
                    copy.write_row((name, bytes.fromhex(edit.message), edit.path, *marks))


def _keys(episode: Projected) -> list[int]:
    keys = {key("file", path) for path in episode.files}
    keys |= {key("error", name) for failure in episode.failures for name in failure.signatures}
    keys |= {key("misuse", "") for failure in episode.failures if repeats.misuse(failure)}
    keys |= {key("hash", commit.hash) for commit in episode.commits if commit.hash}
    return sorted(keys | {key("subject", commit.subject) for commit in episode.commits})
