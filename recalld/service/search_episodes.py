"""Search with episodes in the place of messages, each with its fate in the reader's checkout."""

import msgspec
from msgspec.structs import asdict, replace

from recalld.core.text import counted
from recalld.episodes import stored, views
from recalld.notes.callers import NoteReader
from recalld.search import episode_search, repository_search
from recalld.search.episode_index import SQL
from recalld.search.query import MAX_LIMIT, Hit, Query
from recalld.search.searcher import Searcher
from recalld.service.search_results import NoteHit, check, find_messages, find_notes
from recalld.store.connection import Connection

_MESSAGES = 100
_LEAST_JUDGED = 8
"""The episode that lasted may rank below the limit, so a short page looks this far."""


class EpisodeHit(views.Episode, frozen=True):
    score: float
    match: str | None
    """The part of its best message or commit that matches. It may be a tool's output."""
    match_id: str | None
    superseded_by: str | None
    """If its work was dropped: the episode on the same subject whose work lasted."""


class EpisodeResults(msgspec.Struct, frozen=True):
    degraded: bool
    results: list[EpisodeHit]
    notes: list[NoteHit]
    """Those that match, to be read first."""
    commits: list[Hit]
    """Those that match and that no known episode made."""
    reason: str | None
    notices: list[str]

    def in_order(self) -> list[NoteHit | Hit | EpisodeHit]:
        return [*self.notes, *self.commits, *self.results]


def recall_episodes(
    connection: Connection,
    searcher: Searcher,
    query: Query,
    reader: NoteReader,
    folder: views.Place,
) -> EpisodeResults:
    """`query.projects` is the reader's scope, and `folder` the reader's."""
    check(query)
    wide = replace(query, sessions=False, limit=min(max(_MESSAGES, 4 * query.limit), MAX_LIMIT))
    history = find_messages(connection, searcher, wide)
    hits = repository_search.among(connection, wide, history.results)
    corpus = searcher.episodes.corpus(connection, query.projects)
    ranked = episode_search.ranked(connection, corpus, query, hits)
    if query.sessions:
        session_of = dict(zip(corpus.ids, corpus.sessions.tolist(), strict=True))
        leaders = {session_of[scored.id]: scored.id for scored in reversed(ranked)}
        ranked = [scored for scored in ranked if leaders[session_of[scored.id]] == scored.id]
    best = {scored.id: scored for scored in ranked[: max(query.limit, _LEAST_JUDGED)]}
    episodes = views.shown(connection, stored.by_ids(connection, query.projects, best), folder)
    found = [best[episode.id] for episode in episodes]
    scores = [scored.score for scored in found]  # They stay in descending order.
    order = episode_search.lasting_first(episodes, found, corpus, query.text)
    results = [
        EpisodeHit(
            **asdict(episodes[place]),
            score=score,
            match=hit.text if hit else None,
            match_id=hit.id if hit else None,
            superseded_by=None if successor is None else episodes[successor].id,
        )
        for (place, successor), score in zip(order.items(), scores, strict=True)
        for hit in [found[place].hit]
    ][: query.limit]
    leading = hits[: query.limit]
    commits = [hit for hit in leading if hit.kind == "commit" and not hit.episode]
    commits = commits[: max(query.limit // 3, query.limit - len(results), 1)]
    behind = [*scores, *(hit.score for hit in commits)]
    notes, unshown = find_notes(connection, searcher, query, reader, -(-query.limit // 2), behind)
    notices = [*history.notices, *unshown, *_waiting(connection, query)]
    return EpisodeResults(history.degraded, results, notes, commits, history.reason, notices)


def _waiting(connection: Connection, query: Query) -> list[str]:
    scope = {"projects": None if query.projects is None else list(query.projects)}
    return [
        f"The episodes of {counted(count, 'session')} are not up to date. `recalld sync` waits."
        for (count,) in connection.execute(SQL["waiting"], scope)
        if count
    ]
