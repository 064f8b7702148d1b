"""A session for a reader that scrolls: its shape at once, and its texts as they come into view."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

import msgspec

from recalld.agents.tags import TAG
from recalld.history import sessions
from recalld.store.connection import Connection, fetch
from recalld.store.queries import queries

SQL = queries("outline")


class Heading(msgspec.Struct, frozen=True, omit_defaults=True):
    """A message without its text."""

    id: str
    kind: str
    at: datetime
    size: int
    """Of the text, in bytes."""
    subagent: str | None = None
    tool_name: str | None = None
    exit_code: int | None = None
    failed: bool = False
    injected: bool = False
    """It holds memory that recalld put in front of the agent."""


class MessageText(msgspec.Struct, frozen=True):
    id: str
    text: str
    length: int
    """Of the whole text, in characters."""
    cut: bool


def headings(connection: Connection, session: sessions.Session) -> list[Heading]:
    ids = sessions.order(connection, session)
    return fetch(connection, Heading, SQL["headings"], ids=ids, tag=f"{TAG} id=")


def texts(
    connection: Connection, session: sessions.Session, ids: Collection[UUID], limit: int | None
) -> list[MessageText]:
    """Those of `ids` that the session holds, each cut to `limit` characters."""
    held = set(ids).intersection(sessions.order(connection, session))
    return fetch(connection, MessageText, SQL["texts"], ids=list(held), limit=limit)
