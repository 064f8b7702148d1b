"""What is asked of search and what it answers, the same for the console, REST, MCP and hooks."""

from datetime import datetime
from typing import Literal

import msgspec

from recalld.core.errors import RecalldError
from recalld.search.index.segments import KINDS

MAX_LIMIT = 1000
MAX_CHARACTERS = 1 << 20

Ranking = Literal["fused", "lexical", "dense"]


class QueryError(RecalldError):
    """The query cannot be answered as it stands: a usage error, not a failure."""


class Query(msgspec.Struct, frozen=True):
    text: str
    projects: frozenset[str] | None = None
    """`projects.id` values, or None for everything."""
    limit: int = 10
    sessions: bool = False
    """Give only the best hit of each session."""
    tool: str | None = None
    machine: str | None = None
    branch: str | None = None
    file: str | None = None
    """Only sessions that touched this file, named by its path or the end of it."""
    kinds: frozenset[str] | None = None
    """None is every kind but `system`."""
    since: datetime | None = None
    until: datetime | None = None
    """Exclusive. `recalld.core.periods.parse_range` reads both from a person's words."""
    exclude_session: str | None = None
    """The agent's own id of a session to leave out, such as the one that is asking."""
    quotes: bool = True
    """Whether quoted phrases must match. Turn it off for text that was not typed as a query."""
    ranking: Ranking = "fused"

    @property
    def filters(self) -> list[str]:
        """The names of those in use."""
        given = {name: getattr(self, name) for name in ("tool", "machine", "branch", "file")}
        given |= {"kind": self.kinds, "time": self.since or self.until}
        return [name for name, value in given.items() if value]

    def check(self) -> None:
        if not self.text.strip():
            raise QueryError("The query is empty. Give some words to search for.")
        if len(self.text) > MAX_CHARACTERS:
            raise QueryError(f"The query is longer than {MAX_CHARACTERS:,} characters.")
        if not 1 <= self.limit <= MAX_LIMIT:
            raise QueryError(f"The limit must be from 1 to {MAX_LIMIT:,}.")
        if unknown := sorted((self.kinds or frozenset()) - set(KINDS)):
            raise QueryError(f"There is no kind {unknown[0]!r}. The kinds: {', '.join(KINDS)}.")


class Hit(msgspec.Struct, frozen=True, tag="message"):
    id: str
    session_id: str
    tool: str
    project: str | None
    """The project's name."""
    at: datetime
    kind: str
    machine: str
    branch: str | None
    subagent: str | None
    title: str | None
    """The session's title, or else the start of its first prompt."""
    text: str
    """A short message whole; otherwise the part that matches, with … where it was cut."""
    highlights: list[tuple[int, int]]
    """Start and end of each match in `text`, in code points."""
    score: float
    """Orders the hits of one search, and means nothing across searches."""
    bm25: float
    """BM25 without its k1 + 1 factor, over the summed IDF of the query: from 0 to 1."""
    cosine: float | None
    """With the message's nearest passage. None if it has no vector, or there is no model."""
    episode: str | None = None
    """Of a commit: the id of the episode that made it. `session_id` is then that episode's."""


class HistoryResults(msgspec.Struct, frozen=True):
    degraded: bool
    results: list[Hit]
    reason: str | None = None
    """Why the search is degraded."""
    notices: list[str] = []
    """Whatever else was cut, relaxed or not yet ready."""
