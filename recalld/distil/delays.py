"""What holds distillation up. `health` asks, so it imports none of the rules."""

from collections.abc import Iterator

from recalld.core.text import counted
from recalld.history import repository_items
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("distil")


def notices(connection: Connection) -> Iterator[tuple[str, str, str]]:
    """For `health`: a code, a message and the command that mends it. No session is at risk."""
    gatherings = repository_items.coverage(connection)
    for failed in [gathering for gathering in gatherings if gathering.error][:3]:
        message = f"{failed.place} cannot be read: {failed.error}"
        yield f"{failed.tool}_unreadable", message, "recalld distil"
    if behind := sum(bool(g.missing and not g.error) for g in gatherings):
        message = f"{counted(behind, 'clone')} with commits that are not captured yet"
        yield "commits_behind", message, "recalld distil"
    for (trouble,) in connection.execute(SQL["trouble"]):
        yield "distil_waiting", f"Distillation waits: {trouble}", "recalld distil"
