"""What a machine that joined by a limited invite may reach. Its token has the same limits."""

from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

from recalld.history.directory import Directory
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("machine_limits")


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


def of(connection: Connection, machine: str) -> Limit | None:
    """As merges and tenants are now. None if the machine has no limit."""
    row = connection.execute(SQL["of_machine"], {"machine": machine}).fetchone()
    if row is None:
        return None
    directory, (projects, tenant) = Directory(connection), row
    reach = directory.reach([*(projects or ()), *directory.tenants().get(tenant, ())])
    return Limit(machine, sorted(reach.projects or ()))
