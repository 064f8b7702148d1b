"""Which stored sources are behind today's parsers and redaction rules."""

from uuid import UUID

import msgspec

from recalld.agents import MODULES, registry
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("outdated")
CHANNEL = "recalld_mending"


def parsers() -> str:
    """The version of each tool's parser, as JSON for a query."""
    tools = MODULES | registry.OWN_MODULES
    return msgspec.json.encode({tool: registry.parser_version(tool) for tool in tools}).decode()


def projections(connection: Connection) -> list[UUID]:
    """Those that an older parser projected, or whose bodies have changed since."""
    return [source for (source,) in connection.execute(SQL["outdated"], {"parsers": parsers()})]


def redactions(connection: Connection, version: str) -> list[UUID]:
    return [source for (source,) in connection.execute(SQL["unscrubbed"], {"version": version})]


def wake_mender(connection: Connection) -> None:
    connection.execute("SELECT pg_notify(%s, '')", (CHANNEL,))
