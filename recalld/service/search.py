"""A search as it is asked on the console, over REST and over MCP, and the one way to answer it.

`recalld search` loads this module only to ask the daemon, so what answers is imported late.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal

import msgspec

from recalld.core import periods
from recalld.service.context import Context
from recalld.service.use_case import use_case

if TYPE_CHECKING:
    from recalld.notes.callers import NoteReader
    from recalld.search.query import Query
    from recalld.search.searcher import Searcher
    from recalld.service.search_episodes import EpisodeResults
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
    episodes: bool = False
    checkout: str | None = None
    """Where to judge notes and fates, as `authors.in_checkout` takes it."""


class Found(msgspec.Struct, frozen=True):
    json: msgspec.Raw
    """`Results` or `EpisodeResults`, encoded: a command that imported them would wait for numpy."""
    narrowed: bool
    """Whether only one project was searched."""
    episodes: bool = False
    """Whether `json` holds `EpisodeResults`."""

    def decoded(self) -> Results | EpisodeResults:
        from recalld.service.search_episodes import EpisodeResults
        from recalld.service.search_results import Results

        if self.episodes:
            return msgspec.json.decode(bytes(self.json), type=EpisodeResults)
        return msgspec.json.decode(bytes(self.json), type=Results)


@use_case(needs_model=True)
def search_memory(
    context: Context,
    asked: Asked,
    project: str | None = None,
    *,
    everything: bool = False,
    widen: bool = True,
) -> Found:
    find = episodes_in_scope if asked.episodes else search_in_scope
    results, scope = find(context, asked, project, everything=everything, widen=widen)
    encoded = msgspec.Raw(msgspec.json.encode(results))
    return Found(encoded, scope != context.access.projects, asked.episodes)


def search_in_scope(
    context: Context, asked: Asked, project: str | None, *, everything: bool, widen: bool
) -> tuple[Results, frozenset[str] | None]:
    """The results, and the projects that were searched, as `Context.scope` gives them."""
    from recalld.service.authors import caller_reader, in_checkout

    with context.connection() as connection:
        scope = context.scope(connection, project, everything=everything, widen=widen)
        context = in_checkout(context, connection, asked.checkout)
        reader = caller_reader(context, connection, scope)
        return search(connection, context.searcher, asked, reader), scope


def episodes_in_scope(
    context: Context, asked: Asked, project: str | None, *, everything: bool, widen: bool
) -> tuple[EpisodeResults, frozenset[str] | None]:
    """As `search_in_scope`, with episodes in the place of messages."""
    from recalld.service.authors import caller_reader, in_checkout
    from recalld.service.search_episodes import recall_episodes

    with context.connection() as connection:
        scope = context.scope(connection, project, everything=everything, widen=widen)
        context = in_checkout(context, connection, asked.checkout)
        reader, folder = caller_reader(context, connection, scope), context.caller.place
        query = _query(asked, reader)
        return recall_episodes(connection, context.searcher, query, reader, folder), scope


def search(connection: Connection, searcher: Searcher, asked: Asked, reader: NoteReader) -> Results:
    """Search the notes and the history of the reader's projects."""
    from recalld.service.search_results import recall

    return recall(connection, searcher, _query(asked, reader), reader)


def _query(asked: Asked, reader: NoteReader) -> Query:
    from recalld.search.query import Query

    times = asked.since or None, asked.until or None, asked.during or None
    since, until = periods.parse_range(*times, datetime.now(UTC))
    return Query(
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
