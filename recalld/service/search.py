"""A search as it is asked on the console, over REST and over MCP, and the one way to answer it."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal

import msgspec

from recalld.core import periods

if TYPE_CHECKING:
    from recalld.notes.callers import NoteReader
    from recalld.search.searcher import Searcher
    from recalld.service.search_results import Results
    from recalld.store.connection import Connection


class Asked(msgspec.Struct, frozen=True):
    """All but the scope, in the caller's words. An empty filter is no filter."""

    q: str
    limit: int = 10
    sessions: bool = False
    tool: str | None = None
    machine: str | None = None
    branch: str | None = None
    file: str | None = None
    kind: Sequence[str] | None = None
    since: str | None = None
    until: str | None = None
    during: str | None = None
    ranking: Literal["fused", "lexical", "dense"] = "fused"


def search(connection: Connection, searcher: Searcher, asked: Asked, reader: NoteReader) -> Results:
    """Search the notes and the history of the reader's projects."""
    from recalld.search.query import Query
    from recalld.service.search_results import recall

    times = asked.since or None, asked.until or None, asked.during or None
    since, until = periods.parse_range(*times, datetime.now(UTC))
    query = Query(
        asked.q,
        projects=reader.projects,
        limit=asked.limit,
        sessions=asked.sessions,
        tool=asked.tool or None,
        machine=asked.machine or None,
        branch=asked.branch or None,
        file=asked.file or None,
        kinds=frozenset(" ".join(asked.kind or ()).replace(",", " ").split()) or None,
        since=since,
        until=until,
        ranking=asked.ranking,
    )
    return recall(connection, searcher, query, reader)
