"""Taking projections back, so that they are made again from the log."""

from uuid import UUID

from recalld.consumers.projections import projections
from recalld.search import index
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("projection")
GATHERED_SQL = queries("writings")


def reset(connection: Connection, source: UUID) -> None:
    """Until it is projected again, the source's records count as pending."""
    with connection.transaction():
        connection.execute(SQL["lock"], {"source": source})
        removed = connection.execute(SQL["reset"], {"source": source})
        index.remove(connection, [number for (number,) in removed])
        connection.execute(GATHERED_SQL["reset"], {"source": source})
        connection.execute("NOTIFY recalld_log")


def reset_everything(connection: Connection) -> None:
    with connection.transaction():
        connection.execute(SQL["clear"])
        connection.execute(GATHERED_SQL["clear"])
        index.clear(connection)
        for topic in projections():
            topic.clear(connection)
        connection.execute("NOTIFY recalld_log")
