"""Servers that somebody else runs, named by `database_url` and `nats_url`."""

from typing import TYPE_CHECKING

from recalld.core.errors import RecalldError, UnavailableError
from recalld.core.logs import without_passwords

if TYPE_CHECKING:
    from recalld.store.connection import Connection


def check_database_url(url: str) -> None:
    """libpq quotes a URL that it cannot parse, password and all, so its words are not passed on."""
    import psycopg

    try:
        host = str(psycopg.conninfo.conninfo_to_dict(url).get("host", ""))
    except (psycopg.Error, UnicodeError):
        host = None
    if host is None or "@" in host[1:]:
        raise RecalldError(
            "`database_url` is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE."
            " Percent-encode any @, / or % in the password."
        )


def check_sessions(connection: "Connection", url: str) -> None:
    """Refuse a pooler that moves clients between sessions, as locks and LISTEN need their own."""
    from recalld.store.connection import connect

    def session(client: "Connection") -> int:
        [(pid,)] = client.execute("SELECT pg_backend_pid()", prepare=False)
        return int(pid)

    if session(connection) == connection.info.backend_pid:  # A pooler announces a made-up pid.
        return
    with connect(url) as other:
        seen = [session(client) for client in (connection, other, connection, connection)]
    # A pool that reuses its last session shares it, and one that goes round changes it.
    if seen[0] == seen[1] or not seen[0] == seen[2] == seen[3]:
        raise RecalldError(
            "`database_url` leads to a pooler in transaction or statement mode, where recalld's"
            " locks and notifications do not work. Name Postgres itself, or a pool in session mode."
        )


async def check_nats(url: str, machine: str, replicas: int | None = None) -> None:
    """Fail now, with the reason, on a wrong address or password or a server without JetStream."""
    from recalld.core import queue

    try:
        async with await queue.connect(url, machine, patient=False) as client:
            await client.jetstream().account_info()
            if replicas:
                await queue.ensure_streams(client.jetstream(), replicas)
    except (*queue.OUTAGES, ValueError, EOFError) as error:
        cause = str(error) or type(error).__name__
        raise UnavailableError(
            without_passwords(f"Cannot use NATS with JetStream at {url} ({cause}).")
            + " Start it, or correct `nats_url` and its password."
        ) from None
