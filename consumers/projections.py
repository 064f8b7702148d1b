"""What is projected from each topic of the journal, and taking any projection back.

A projection that is taken back is made again from the log.
"""

from collections.abc import Collection
from typing import Protocol
from uuid import UUID

from recalld.distil import verdicts
from recalld.notes import events, projection, tenants
from recalld.search import index
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("projection")
GATHERED_SQL = queries("repository_items")


class TopicProjection(Protocol):
    def refresh(self, connection: Connection, subjects: Collection[str]) -> None:
        """Derive these subjects' rows afresh from the `journal` table."""

    def clear(self, connection: Connection) -> None: ...

    def damaged(self, connection: Connection) -> list[str]:
        """The subjects whose rows are absent."""


TOPICS: dict[str, TopicProjection] = {
    events.TOPIC: projection,
    tenants.TOPIC: tenants,
    verdicts.TOPIC: verdicts,
}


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
        for topic in TOPICS.values():
            topic.clear(connection)
        connection.execute("NOTIFY recalld_log")
