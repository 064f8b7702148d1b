"""Finding commits, documents, issues and pull requests.

A hit holds every word of the query, or quotes a part of it.
"""

import math
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from recalld.episodes import commit_links
from recalld.history.repository_items import KINDS, SQL, Captured, RepositoryItem
from recalld.search.excerpts import excerpt
from recalld.search.index.terms import fold, terms
from recalld.search.query import Hit, Query
from recalld.search.query_text import QueryText, read_wording
from recalld.search.quotations import Paste
from recalld.store.connection import Connection

_SHORTLIST, _READ_CLOSELY = 200, 60
_MOST_QUOTING = 3


class _Found(NamedTuple):
    id: str
    tool: str
    machine: str
    project: str
    project_id: str
    item: RepositoryItem


def among(connection: Connection, query: Query, history: list[Hit]) -> list[Hit]:
    """The history's hits with these among them.

    Those that quote the query go first, and the rest behind the messages that hold every word too.
    They take a third of the limit, and more only where the history leaves room.
    """
    kinds = None if query.kinds is None else list(query.kinds & set(KINDS))
    if query.branch or query.file or query.ranking == "dense" or kinds == []:
        return history
    wording = read_wording(query.text, datetime.now(UTC), quotes=query.quotes)
    filters = {name: getattr(query, name) for name in ("tool", "machine", "since", "until")}
    filters |= {"projects": None if query.projects is None else list(query.projects)}
    filters |= {"kinds": kinds}
    room = max(query.limit // 3, query.limit - len(history), 1)
    paste = Paste(query.text)
    quoting = _quoting(connection, paste, filters) if paste.pairs else []
    quoting = _distinct(quoting if paste.is_output else _with_phrases(quoting, wording))
    quoting = quoting[: min(room, _MOST_QUOTING)]
    holding = _holding(connection, wording, filters, query.limit) if wording.terms else []
    found = [_hit(connection, f, wording) for f in _distinct(quoting + holding)[:room]]
    if not found:
        return history
    wanted = set(wording.parts or wording.terms)
    whole = (at for at, hit in enumerate(history, 1) if wanted <= set(terms(hit.text)))
    place = min(max(whole, default=0), query.limit - query.limit // 3)
    best, score = (history[at].score if history else 0 for at in (0, max(place - 1, 0)))
    first = [replace(hit, score=best) for hit in found[: len(quoting)]]
    later = [replace(hit, score=score) for hit in found[len(quoting) :]]
    hits = [*first, *history[:place], *later, *history[place:]]
    if query.sessions and kinds is None:
        leaders = {hit.session_id: hit for hit in reversed(hits) if hit.session_id}
        hits = [hit for hit in hits if leaders.get(hit.session_id) is hit]
    return hits[: query.limit]


def _holding(
    connection: Connection, wording: QueryText, filters: dict[str, object], limit: int
) -> list[_Found]:
    wanted = {"terms": wording.parts or wording.terms, "limit": limit + _SHORTLIST}
    rows = connection.execute(SQL["matching"], filters | wanted)
    return _with_phrases([_found(*row) for row in rows], wording)


def _quoting(connection: Connection, paste: Paste, filters: dict[str, object]) -> list[_Found]:
    """The best first, without those that quote far less. A pair that few items have counts most."""
    firsts, seconds = map(list, zip(*paste.pairs, strict=True))
    wanted = {"firsts": firsts, "seconds": seconds, "limit": _READ_CLOSELY}
    scored = []
    for places, counts, *row in connection.execute(SQL["with_pairs"], filters | wanted):
        held = zip(places, counts, strict=True)
        weights = {paste.pairs[place - 1]: 1 / math.sqrt(count) for place, count in held}
        found = _found(*row)
        if score := paste.quoted_by(found.item.text, weights):
            scored.append((score, found))
    scored.sort(key=lambda pair: (-round(pair[0], 6), not pair[1].item.files))
    return [found for score, found in scored if score >= scored[0][0] / 2]


def _found(id: str, tool: str, machine: str, project: str, project_id: str, body: str) -> _Found:
    item = msgspec.json.decode(body, type=RepositoryItem)
    return _Found(id, tool, machine, project, project_id, item)


def _with_phrases(found: list[_Found], wording: QueryText) -> list[_Found]:
    return [f for f in found if all(phrase.spans(fold(f.item.text)) for phrase in wording.phrases)]


def _distinct(candidates: list[_Found]) -> list[_Found]:
    """Each text once, as a rebase repeats a commit's message."""
    kept: dict[tuple[str, str], _Found] = {}
    for found in candidates:
        kept.setdefault((found.project, found.item.text), found)
    return list(kept.values())


def _hit(connection: Connection, found: _Found, wording: QueryText) -> Hit:
    item = found.item
    text, spans = excerpt(item.text, dict.fromkeys(wording.terms, 1), wording.phrases)
    captured = Captured(found.project_id, found.project, item)
    link = commit_links.of_commit(connection, captured) if item.kind == "commit" else None
    made = link.episodes[0] if link else None
    return Hit(
        id=found.id,
        session_id=made.session_id if made else "",
        episode=made.id if made else None,
        tool=found.tool,
        project=found.project,
        at=item.at,
        kind=item.kind,
        machine=found.machine,
        branch=None,
        subagent=None,
        title=item.url or item.name,
        text=text,
        highlights=spans,
        score=0,
        bm25=0,
        cosine=None,
    )
