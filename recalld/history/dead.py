"""Dead letters and lost sources: reading, dismissing and reopening them."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

import msgspec

from recalld.core.errors import ConflictError
from recalld.core.events import digest
from recalld.core.inventory import InventoryEntry
from recalld.store.connection import Connection, fetch
from recalld.store.dead_letters import wake_announcer
from recalld.store.ids import prefix_range, the_one
from recalld.store.queries import queries

SQL = queries("dead")


class DeadLetter(msgspec.Struct, frozen=True):
    id: str
    path: str
    line: int | None
    """From 1. None if the whole file is unreadable."""
    stage: str
    reason: str
    attempts: int
    state: str
    machine: str
    tool: str
    source: UUID | None
    detail: str
    at: datetime
    written_at: datetime
    payload: str | None


class Replayed(msgspec.Struct, frozen=True):
    replayed: int
    resolved: int
    still_dead: int


class Loss(msgspec.Struct, frozen=True):
    """A source whose records went from the disk before they were safe."""

    id: str
    path: str
    machine: str
    tool: str
    session_id: str
    source: UUID


class Group(msgspec.Struct, frozen=True):
    reason: str
    count: int
    last_at: datetime


class Shown(msgspec.Struct, frozen=True):
    """A `Group` as somebody saw it."""

    count: int
    last_at: datetime


def _letters(
    connection: Connection,
    states: list[str],
    prefix: str,
    payloads: bool,
    reason: str | None = None,
    limit: int | None = None,
    machine: str | None = None,
) -> list[DeadLetter]:
    low, high = prefix_range(prefix)
    which = {"states": states, "low": low, "high": high, "reason": reason, "machine": machine}
    return fetch(connection, DeadLetter, SQL["list"], **which, payloads=payloads, limit=limit)


def letters(
    connection: Connection,
    *,
    dismissed: bool = False,
    reason: str | None = None,
    limit: int | None = None,
    machine: str | None = None,
) -> list[DeadLetter]:
    """The open dead letters, or the dismissed ones, without their payloads."""
    return _letters(
        connection, ["dismissed" if dismissed else "open"], "", False, reason, limit, machine
    )


def as_shown(found: list[DeadLetter], shown: Shown | None) -> list[DeadLetter]:
    """Without those that have come since."""
    if shown is None:
        return found
    earlier = [letter for letter in found if letter.at <= shown.last_at]
    if len(earlier) > shown.count:  # One was reopened, or committed after a younger one.
        raise ConflictError(
            "There are more dead letters than were shown, so nothing was done. Look again."
        )
    return earlier


def groups(connection: Connection, *, dismissed: bool = False) -> list[Group]:
    """How many dead letters each reason has, the commonest first."""
    return fetch(connection, Group, SQL["reasons"], state="dismissed" if dismissed else "open")


def find(connection: Connection, prefix: str, machine: str | None = None) -> DeadLetter:
    matches = _letters(connection, ["open", "dismissed"], prefix, True, machine=machine)
    return the_one(matches, "dead letter", prefix, "recalld dead list")


def losses(
    connection: Connection, only: str | None = None, *, dismissed: bool = False
) -> list[Loss]:
    """The open lost sources, or the dismissed ones. A further loss makes one open again.

    `only` names a machine.
    """
    found = []
    for machine, source, text in connection.execute(queries("ledger")["lost_entries"]).fetchall():
        entry = msgspec.json.decode(text, type=InventoryEntry)
        loss = digest("lost", machine, source.hex, msgspec.json.encode(entry.lost).decode())
        origin = entry.origin
        found.append(Loss(loss.hex, entry.path, machine, origin.tool, origin.session, source))
    rows = connection.execute(SQL["dismissed"], {"subjects": [loss.id for loss in found]})
    accepted = {subject for (subject,) in rows}
    return [x for x in found if (x.id in accepted) == dismissed and only in (None, x.machine)]


def resolve_id(connection: Connection, prefix: str, machine: str | None = None) -> str:
    """The whole id of a dead letter or a loss."""
    found = _letters(connection, ["open", "dismissed"], prefix, False, machine=machine)
    matches = [letter.id for letter in found]
    matches += [loss.id for loss in losses(connection, machine) if loss.id.startswith(prefix)]
    return the_one(matches, "dead letter", prefix, "recalld dead list")


def dismiss(connection: Connection, ids: list[str]) -> None:
    """Accept dead letters and losses. This is a decision, so it outlasts a rebuild."""
    connection.execute(SQL["dismiss"], {"subjects": ids})


def reopen(connection: Connection, prefixes: Sequence[str], machine: str | None) -> list[str]:
    """Take back the dismissal of these letters and losses, and return their whole ids."""
    known = {letter.id for letter in letters(connection, dismissed=True, machine=machine)}
    known.update(loss.id for loss in losses(connection, machine, dismissed=True))

    def whole(prefix: str) -> str:
        matches = [id for id in known if id.startswith(prefix.lower())]
        return the_one(matches, "dismissed letter", prefix, "recalld dead list --dismissed")

    ids = sorted({prefix if prefix in known else whole(prefix) for prefix in prefixes})
    connection.execute(SQL["reopen"], {"subjects": ids})
    return ids


def count_attempt(connection: Connection, replayed: list[DeadLetter]) -> int:
    """Note one more attempt on those that are still dead, and return how many they are."""
    attempted = connection.execute(SQL["attempted"], {"ids": [letter.id for letter in replayed]})
    wake_announcer(connection)
    return attempted.rowcount


def unannounced(connection: Connection) -> list[DeadLetter]:
    return fetch(connection, DeadLetter, SQL["unannounced"])


def mark_announced(connection: Connection, letters: list[DeadLetter]) -> None:
    connection.execute(SQL["announced"], {"ids": [letter.id for letter in letters]})
