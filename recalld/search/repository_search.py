"""Finding commits, documents, issues and pull requests. A hit holds every word of the query."""

from datetime import UTC, datetime

import msgspec

from recalld.episodes.stored import StoredEpisode, by_commit
from recalld.history.repository_items import KINDS, SQL, RepositoryItem
from recalld.search.excerpts import excerpt
from recalld.search.index.terms import fold, terms
from recalld.search.query import Hit, Query
from recalld.search.query_text import QueryText, read_wording
from recalld.store.connection import Connection

_SHORTLIST = 200


def among(connection: Connection, query: Query, history: list[Hit]) -> list[Hit]:
    """The history's hits with these among them, behind the messages that hold every word too.

    They take a third of the limit, and more only where the history leaves room.
    """
    kinds = None if query.kinds is None else list(query.kinds & set(KINDS))
    unasked = query.sessions and kinds is None  # They belong to no session.
    if unasked or query.branch or query.file or query.ranking == "dense" or kinds == []:
        return history
    wording = read_wording(query.text, datetime.now(UTC), quotes=query.quotes)
    room = max(query.limit // 3, query.limit - len(history), 1)
    found = _search(connection, query, wording, kinds)[:room] if wording.terms else []
    if not found:
        return history
    wanted = set(wording.parts or wording.terms)
    whole = (at for at, hit in enumerate(history, 1) if wanted <= set(terms(hit.text)))
    place = min(max(whole, default=0), query.limit - query.limit // 3)
    score = history[max(place - 1, 0)].score if history else 0
    scored = [msgspec.structs.replace(hit, score=score) for hit in found]
    return [*history[:place], *scored, *history[place:]][: query.limit]


def _search(
    connection: Connection, query: Query, wording: QueryText, kinds: list[str] | None
) -> list[Hit]:
    rows = connection.execute(
        SQL["matching"],
        {name: getattr(query, name) for name in ("tool", "machine", "since", "until")}
        | {"projects": None if query.projects is None else list(query.projects), "kinds": kinds}
        | {"terms": wording.parts or wording.terms, "limit": query.limit + _SHORTLIST},
    )
    hits: dict[tuple[str, str], Hit] = {}  # By their text, as a rebase repeats a commit's message.
    for id, tool, machine, project, body in rows:
        found = msgspec.json.decode(body, type=RepositoryItem)
        is_wanted = len(hits) < query.limit and (project, found.text) not in hits
        if is_wanted and all(phrase.spans(fold(found.text)) for phrase in wording.phrases):
            text, spans = excerpt(found.text, dict.fromkeys(wording.terms, 1), wording.phrases)
            made = _maker(connection, query, found)
            hits[project, found.text] = Hit(
                id=id,
                session_id=made.session_id if made else "",
                episode=made.id if made else None,
                tool=tool,
                project=project,
                at=found.at,
                kind=found.kind,
                machine=machine,
                branch=None,
                subagent=None,
                title=found.url or found.name,
                text=text,
                highlights=spans,
                score=0,
                bm25=0,
                cosine=None,
            )
    return list(hits.values())


def _maker(connection: Connection, query: Query, item: RepositoryItem) -> StoredEpisode | None:
    if item.kind != "commit":
        return None
    subject = item.text.partition("\n")[0]
    makers = by_commit(connection, query.projects, item.name, subject, item.at)
    return min(makers, key=lambda episode: abs(episode.ended_at - item.at), default=None)
