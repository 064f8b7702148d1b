"""Invites, and the machines that joined by them. Revoking its token ends a machine's access."""

import hashlib
import re
import secrets
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from recalld.auth import tokens
from recalld.core.errors import NotFoundError, RecalldError
from recalld.core.text import storable
from recalld.history.directory import Directory
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("members")

_NAME = re.compile("[A-Za-z0-9][A-Za-z0-9_-]{0,62}")
_ANOTHER = "`recalld hub invite NAME` on the hub makes another."


class Credentials(NamedTuple):
    name: str
    token: str
    nats_password: str


def invite(
    connection: Connection,
    name: str,
    lasts: timedelta,
    projects: Collection[str] = (),
    tenant: str | None = None,
) -> tuple[bytes, datetime]:
    """Return the invite's secret, which cannot be read back, and when it expires.

    `projects`, which are ids, and `tenant` limit the machine as they do a token.
    """
    if not _NAME.fullmatch(name):
        raise RecalldError(
            "A machine's name is up to 63 letters, digits, - and _, such as `work-laptop`."
        )
    _check_free(connection, name)
    tokens.check_tenant(connection, tenant)
    secret = secrets.token_bytes(24)
    row = {"digest": _digest(secret), "name": name, "lasts": lasts, "tenant": tenant}
    row["projects"] = sorted(projects) or None
    [(inherits,)] = connection.execute(SQL["name_had_others"], row)
    if inherits and (projects or tenant):
        raise RecalldError(
            f"An earlier machine named {name!r} had other projects, and this one would be told of"
            " its files. Choose another name."
        )
    [(expires_at,)] = connection.execute(SQL["invite"], row)
    return secret, expires_at


def invited(connection: Connection, secret: bytes) -> str:
    """The name that a good invite gives. In a transaction, nobody else can use it meanwhile."""
    row = connection.execute(SQL["invitation"], {"digest": _digest(secret)}).fetchone()
    if row is None:
        raise RecalldError(f"This invite is wrong: it is unknown to the hub. {_ANOTHER}")
    name, used_at, expires_at, expired = row
    if used_at:
        raise RecalldError(f"This invite was already used, at {_time(used_at)}. {_ANOTHER}")
    if expired:
        raise RecalldError(f"This invite expired at {_time(expires_at)}. {_ANOTHER}")
    _check_free(connection, name)
    return str(name)


def admit(connection: Connection, secret: bytes) -> Credentials:
    """Trade an invite for a machine's credentials, of which only digests are kept."""
    import bcrypt

    password = secrets.token_hex(32)
    # The lowest cost, as 256 random bits need no stretching. NATS reads no other hash.
    hashed = bcrypt.hashpw(password.encode(), bcrypt.gensalt(4, b"2a")).decode()
    with connection.transaction():
        name = invited(connection, secret)
        token = tokens.create(connection, name)
        connection.execute(SQL["admit"], {"digest": _digest(secret), "password": hashed})
        connection.execute(SQL["take_from_invite"], {"digest": _digest(secret)})
        connection.execute(SQL["use_invite"], {"digest": _digest(secret)})
    return Credentials(name, token, password)


def revoke(connection: Connection, name: str) -> None:
    """End a token, and any open invite that would give its name back."""
    withdrawn = connection.execute(SQL["withdraw_invites"], {"name": storable(name)}).rowcount
    try:
        tokens.revoke(connection, name)
    except NotFoundError:
        if not withdrawn:
            raise


def passwords(connection: Connection) -> dict[str, str]:
    """The hash of each machine's NATS password."""
    return dict(connection.execute(SQL["passwords"]).fetchall())


def names(connection: Connection) -> list[str]:
    return list(passwords(connection))


def _check_free(connection: Connection, name: str) -> None:
    if connection.execute(SQL["name_taken"], {"name": name}).rowcount:
        raise RecalldError(
            f"A machine or token named {name!r} exists. Run `recalld token revoke {name}` on the"
            " hub first, or choose another name."
        )


def _digest(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()


def _time(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M:%S} UTC"


class Limit(NamedTuple):
    machine: str
    projects: list[str]
    """`projects.id` values, with those that were merged into them."""

    def foreign_sources(self, connection: Connection, sources: Iterable[UUID]) -> set[UUID]:
        """Those that the log holds for another project, or as another machine's journal."""
        where = self._asdict() | {"sources": list(sources)}
        return {source for (source,) in connection.execute(SQL["foreign_sources"], where)}

    def is_foreign_session(self, connection: Connection, tool: str, session: str) -> bool:
        where = self._asdict() | {"tool": tool, "session": session}
        return bool(connection.execute(SQL["foreign_session"], where).rowcount)

    def notes(self, connection: Connection, ids: Iterable[str]) -> dict[str, bool]:
        """For each of these notes that exists, whether it is within the limit."""
        return dict(connection.execute(SQL["notes"], self._asdict() | {"ids": [*ids]}).fetchall())

    def messages(self, connection: Connection, ids: Iterable[UUID]) -> set[UUID]:
        """Those that are within the limit."""
        rows = connection.execute(SQL["messages"], self._asdict() | {"ids": list(ids)})
        return {message for (message,) in rows}


def limit_of(connection: Connection, machine: str) -> Limit | None:
    """As merges and tenants are now. None if the machine has no limit."""
    row = connection.execute(SQL["of_machine"], {"machine": machine}).fetchone()
    if row is None:
        return None
    directory, (projects, tenant) = Directory(connection), row
    reach = directory.reach([*(projects or ()), *directory.tenants().get(tenant, ())])
    return Limit(machine, sorted(reach.projects or ()))
