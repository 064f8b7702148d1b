"""The machines of a hub, and whether each is heard from. Only the database's clock counts."""

import difflib
from datetime import datetime, timedelta
from enum import StrEnum

import msgspec

from recalld.core.errors import NotFoundError
from recalld.core.text import storable
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("fleet")

_AWAY = timedelta(minutes=15)  # A reconciler with many files pauses for up to ten.
_SILENT = timedelta(days=4)  # Longer than a long weekend.


class State(StrEnum):
    REPORTING = "reporting"
    AWAY = "away"
    """Asleep or offline, as laptops are. Its figures are those of its last report."""
    SILENT = "silent"
    UNHEARD = "unheard"
    """It has joined, and has never reported."""
    RETIRED = "retired"


class Member(msgspec.Struct, frozen=True):
    name: str
    state: State
    reported_at: datetime | None

    @property
    def counts(self) -> bool:
        """Whether it has figures that belong in the fleet's."""
        return self.state not in (State.UNHEARD, State.RETIRED)


def members(connection: Connection) -> list[Member]:
    return [
        Member(name, State.RETIRED if retired else _state(quiet), reported_at)
        for name, reported_at, quiet, retired in connection.execute(SQL["machines"])
    ]


def _state(quiet_seconds: float | None) -> State:
    if quiet_seconds is None:
        return State.UNHEARD
    quiet = timedelta(seconds=quiet_seconds)
    return State.SILENT if quiet > _SILENT else State.AWAY if quiet > _AWAY else State.REPORTING


def find(connection: Connection, name: str) -> Member:
    known = {member.name: member for member in members(connection)}
    if name in known:
        return known[name]
    near = difflib.get_close_matches(name, known, 1)
    hint = f"Did you mean {near[0]!r}?" if near else "`recalld machines list` lists them."
    raise NotFoundError(f"There is no machine {name[:100]!r}. {hint}")


def retire(connection: Connection, name: str) -> None:
    """Expect no more of a machine. All that it sent stays."""
    connection.execute(SQL["retire"], {"machine": name})


def reinstate(connection: Connection, name: str) -> None:
    connection.execute(SQL["reinstate"], {"machine": name})


def discard_waiting(connection: Connection, name: str) -> int:
    """Drop a machine's events from a newer version, and return how many they were."""
    return connection.execute(SQL["discard_waiting"], {"machine": storable(name)}).rowcount
