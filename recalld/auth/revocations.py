"""Keeping ended credentials ended when an older backup is restored.

The database lists them, for its backups and for other hosts. A file holds a copy, for when the
database is the very thing that was lost.
"""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import msgspec
import structlog
from psycopg.errors import UndefinedTable

from recalld.core.instance import Instance
from recalld.core.state import StateFile, locked
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("revocations")

log = structlog.get_logger()


class _Ended(msgspec.Struct):
    revoked: set[bytes] = set()
    used: dict[str, datetime] = {}
    """Invites, by their digests in hex."""


class ValidTokens(NamedTuple):
    """A database's valid tokens. One made after it was created, and not listed, was revoked."""

    since: datetime
    digests: list[bytes]


def remember(instance: Instance, connection: Connection, also: Iterable[bytes] = ()) -> _Ended:
    """Add what the database lists to the file. It may be one from before any of these tables."""
    file = StateFile(instance.folder("state") / "revocations.json", _Ended)
    with locked(instance.folder("run") / "revocations.lock"):
        ended = file.load_or_forget() or _Ended()
        ended.revoked.update(also)
        with suppress(UndefinedTable), connection.transaction():
            ended.used.update(connection.execute(SQL["used"]).fetchall())
            ended.revoked.update(digest for (digest,) in connection.execute(SQL["expired"]))
            ended.revoked.update(digest for (digest,) in connection.execute(SQL["revoked"]))
        try:
            file.save(ended)
        except OSError as error:  # A full disk must not keep a machine from being shut out.
            log.warning("revocations_not_copied", error=str(error))
    return ended


def valid_tokens(connection: Connection) -> ValidTokens:
    [row] = connection.execute(SQL["standing"])
    return ValidTokens(*row)


def apply(instance: Instance, connection: Connection, replaced: ValidTokens | None) -> None:
    """End them again in a restored database.

    A token that the `replaced` database once had and then lacked was revoked, if perhaps by a
    version that kept no list.
    """
    absent = []
    if replaced:
        where = {"since": replaced.since, "standing": replaced.digests}
        absent = [digest for (digest,) in connection.execute(SQL["absent"], where)]
    ended = remember(instance, connection, absent)
    connection.execute(SQL["apply"], {"revoked": list(ended.revoked)})
    connection.execute(SQL["use"], {"digests": [*ended.used], "times": [*ended.used.values()]})
