"""The sessions whose episodes are behind their messages."""

from collections.abc import Mapping
from datetime import datetime

import msgspec

from recalld.store.connection import Connection, fetch
from recalld.store.queries import queries

SQL = queries("episode_writing")


class Backlog(msgspec.Struct, frozen=True):
    waiting: int = 0
    idle_seconds: float | None = None
    """For how long sessions have waited with none being done."""
    failed: int = 0
    """Sessions that have no episodes, as making them failed."""
    error: str | None = None


def add(connection: Connection, since: Mapping[int, datetime]) -> None:
    """Note the time of each session's earliest new message, in the transaction that writes it."""
    connection.execute(
        SQL["add_to_backlog"], {"sessions": list(since), "times": list(since.values())}
    )


def state(connection: Connection, machine: str | None = None) -> Backlog:
    """Of one machine's sessions, or of all."""
    [found] = fetch(connection, Backlog, SQL["state"], machine=machine)
    return found
