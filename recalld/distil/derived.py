"""What an erasure must take with it. A model may have put anything in its own words."""

from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from recalld.store.connection import Connection
from recalld.store.queries import queries


class Derived(NamedTuple):
    sources: set[UUID]
    """To erase whole. Their threads are then folded afresh from what is left."""
    letters: set[UUID]


def derived(connection: Connection, sources: Collection[UUID]) -> Derived:
    """All that distillation made of these sources of the log."""
    [(made, letters)] = connection.execute(queries("distil")["derived"], {"sources": list(sources)})
    return Derived(set(made), set(letters))
