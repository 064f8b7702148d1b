"""Named API tokens. Only their digests are stored."""

import hashlib
import re
import secrets
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec
import psycopg
import structlog

from recalld.auth.access import Access
from recalld.core.errors import NotFoundError, RecalldError
from recalld.core.text import storable
from recalld.history.directory import projects_of
from recalld.store.connection import Connection, fetch
from recalld.store.queries import queries

SQL = queries("tokens")
PREFIX = "recalld_"

log = structlog.get_logger()


class Token(msgspec.Struct, frozen=True):
    name: str
    read_only: bool
    projects: list[str] | None
    """Their names."""
    tenant: str | None
    created_at: datetime
    used_at: datetime | None
    """To the minute."""
    expires_at: datetime | None
    machine: bool
    """It is a joined machine's, and stands for its NATS user too."""


class Bearer(NamedTuple):
    name: str
    access: Access
    machine: bool


def create(
    connection: Connection,
    name: str,
    *,
    read_only: bool = False,
    projects: Collection[str] = (),
    tenant: str | None = None,
    lasts: timedelta | None = None,
) -> str:
    """Return the token, which cannot be read back. `projects` are ids."""
    if not (0 < len(name) <= 100 and name.isprintable() and name == name.strip()):
        raise RecalldError("A token's name is one line of 1 to 100 characters, such as `laptop`.")
    check_tenant(connection, tenant)
    token = PREFIX + secrets.token_hex(32)
    row = {"name": name, "digest": _digest(token), "read_only": read_only, "tenant": tenant}
    limits = {"projects": sorted(projects) or None, "lasts": lasts}
    connection.execute(SQL["drop_expired"])
    if not connection.execute(SQL["create"], row | limits).rowcount:
        raise RecalldError(f"A token named {name!r} exists. Revoke it, or choose another name.")
    return token


def check_tenant(connection: Connection, tenant: str | None) -> None:
    if tenant is not None and not projects_of(connection, storable(tenant)):
        raise NotFoundError(f"There is no tenant {tenant!r}. `recalld tenants` lists them.")


def tokens(connection: Connection) -> list[Token]:
    return fetch(connection, Token, SQL["list"])


def revoke(connection: Connection, name: str) -> None:
    if not connection.execute(SQL["revoke"], {"name": storable(name)}).rowcount:
        raise NotFoundError(f"There is no token {name!r}. `recalld token list` lists them.")


def is_well_formed(token: str) -> bool:
    return re.fullmatch(PREFIX + "[0-9a-f]{64}", token) is not None


def authenticate(connection: Connection, token: str) -> Bearer | None:
    """The token's name and reach. Nothing is cached, so a revocation holds at once."""
    row = connection.execute(SQL["find"], {"digest": _digest(token)}).fetchone()
    if row is None:
        return None
    name, read_only, tenant, projects, first_use_in_a_while, machine = row
    if first_use_in_a_while:
        try:
            connection.execute(SQL["used"], {"name": name})
        except psycopg.Error as error:  # A full disk need not stop anyone from reading.
            log.warning("token_use_not_recorded", token=name, error=str(error))
    if tenant is not None:
        projects = [*(projects or ()), *projects_of(connection, tenant)]
    access = Access(read_only, None if projects is None else frozenset(projects))
    return Bearer(name, access, machine)


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
