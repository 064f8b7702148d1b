"""Search as the console, REST and MCP offer it: notes first, then history."""

from collections.abc import Callable

import msgspec
from msgspec.structs import asdict, replace

from recalld.core.text import counted
from recalld.history import repository_items
from recalld.notes import note_search, tiers
from recalld.notes.callers import NoteReader
from recalld.notes.events import KINDS
from recalld.notes.lookup import anchored_paths
from recalld.notes.note_search import NoteMatches
from recalld.notes.ranker import Match
from recalld.notes.states import NoteState
from recalld.notes.views import Note
from recalld.search import repository_search
from recalld.search.excerpts import excerpt
from recalld.search.index.segments import KINDS as MESSAGE_KINDS
from recalld.search.query import HistoryResults, Hit, Query, QueryError
from recalld.search.searcher import Searcher
from recalld.store.connection import Connection

_ANY_NOTE = "note"
_KINDS = tuple(dict.fromkeys([*MESSAGE_KINDS, *repository_items.KINDS, _ANY_NOTE, *KINDS]))


class NoteHit(Note, frozen=True, tag="note"):
    """A long note's `text` is the part that matches. A correction's is always whole."""

    highlights: list[tuple[int, int]]
    score: float
    bm25: float
    share: float
    cosine: float | None


class Results(msgspec.Struct, frozen=True):
    degraded: bool
    results: list[NoteHit | Hit]
    reason: str | None = None
    """Why the search is degraded."""
    notices: list[str] = []
    """Whatever else was cut, relaxed or not yet ready."""

    def in_order(self) -> list[NoteHit | Hit]:
        return self.results


def check(query: Query) -> None:
    """As `Query.check`, but the kinds may be those of notes too, or `note` for any of them."""
    if unknown := sorted((query.kinds or frozenset()) - set(_KINDS)):
        raise QueryError(f"There is no kind {unknown[0]!r}. The kinds: {', '.join(_KINDS)}.")
    replace(query, kinds=None).check()


def recall(connection: Connection, searcher: Searcher, query: Query, reader: NoteReader) -> Results:
    """Search the projects that both the query and the reader allow, and count the notes as read.

    Notes take up to half of the limit, and more only where history leaves room.
    """
    check(query)
    if reader.projects is not None:
        asked = reader.projects if query.projects is None else query.projects
        query = replace(query, projects=asked & reader.projects)
    history = find_messages(connection, searcher, query)
    history = replace(history, results=repository_search.among(connection, query, history.results))
    only_sessions = query.sessions and not query.kinds
    room = 0 if only_sessions else max(-(-query.limit // 2), query.limit - len(history.results))
    scores = [hit.score for hit in history.results]
    notes, unshown = find_notes(connection, searcher, query, reader, room, scores)
    notices = [*history.notices, *_left_out(connection, query, history.results), *unshown]
    results: list[NoteHit | Hit] = [*notes, *history.results]
    return Results(history.degraded, results[: query.limit], history.reason, notices)


def find_notes(
    connection: Connection,
    searcher: Searcher,
    query: Query,
    reader: NoteReader,
    room: int,
    behind: list[float],
) -> tuple[list[NoteHit], list[str]]:
    """The notes that go ahead of results with the scores `behind`, and notices about the rest."""
    limit = query.limit + 1 if room else 1
    found = _notes(connection, searcher, query, replace(reader, projects=query.projects), limit)
    matches = [match for match in found.matches if match.relevant]
    if not matches and not behind:
        matches = found.matches
    notices = []
    if len(matches) > room:
        more = "More notes match" if room else "Notes match too"
        notices.append(f"{more}. Search with the kind `note` for them.")
    if found.unembedded:
        notices.append(
            f"{counted(found.unembedded, 'note')} not embedded yet: found by words alone."
        )
    matches = matches[:room]
    tiers.count_reads(connection, [match.note.id for match in matches if match.relevant])
    hits = [
        _hit(match, found, max(behind, default=0) + (len(matches) - place) / len(matches))
        for place, match in enumerate(matches)
    ]
    return hits, notices


def _left_out(connection: Connection, query: Query, hits: list[Hit]) -> list[str]:
    """Why commits and their like are absent, where that would pass for there being none."""
    named = sorted((query.kinds or frozenset()) & set(repository_items.KINDS))
    if named and (query.branch or query.file or query.ranking == "dense"):
        return [f"The kind `{named[0]}` is found by words alone, and not by branch or file."]
    if query.sessions and not (query.kinds or hits):
        others = repository_search.among(connection, replace(query, sessions=False, limit=1), [])
        return [f"No session matches, but search with the kind `{h.kind}`." for h in others]
    return []


def find_messages(connection: Connection, searcher: Searcher, query: Query) -> HistoryResults:
    kinds = query.kinds and query.kinds & set(MESSAGE_KINDS)
    if not query.kinds or kinds:
        return searcher.search(connection, replace(query, kinds=kinds))
    if query.ranking == "lexical" or searcher.embed([query.text[:100]]) is not None:
        return HistoryResults(False, [])
    return HistoryResults(True, [], "there is no model, so notes are found by words alone")


def _notes(
    connection: Connection, searcher: Searcher, query: Query, reader: NoteReader, limit: int
) -> NoteMatches:
    if query.kinds and query.kinds.isdisjoint([_ANY_NOTE, *KINDS]):
        return NoteMatches([])
    by_meaning = None if query.ranking == "lexical" else searcher
    keep = _filter(query)
    return note_search.search(
        connection, by_meaning, reader, query.text, limit, quotes=query.quotes, keep=keep
    )


def _filter(query: Query) -> Callable[[NoteState], bool] | None:
    """A note has the tool, machine and branch that it was written in, and its anchors' files."""
    kinds = None if query.kinds and _ANY_NOTE in query.kinds else query.kinds
    file = query.file and "/" + query.file.removeprefix("./").removeprefix("/")

    def keep(note: NoteState) -> bool:
        written = note.written
        return (
            (not kinds or written.kind in kinds)
            and query.tool in (None, written.by.tool)
            and query.machine in (None, note.machine)
            and query.branch in (None, written.branch)
            and (not file or any(f"/{path}".endswith(file) for path in anchored_paths(note)))
            and (not query.since or note.at >= query.since)
            and (not query.until or note.at < query.until)
        )

    narrowing = (kinds, query.tool, query.machine, query.branch, file, query.since, query.until)
    return keep if any(narrowing) else None


def _hit(match: Match, found: NoteMatches, score: float) -> NoteHit:
    """Its score only keeps the results in descending order."""
    note = match.note
    text, highlights = excerpt(note.text, found.weights, found.phrases)
    if note.kind == "correction" and text != note.text:
        text, highlights = note.text, []
    return NoteHit(
        **asdict(replace(note, text=text)),
        highlights=highlights,
        score=round(score, 4),
        bm25=match.bm25,
        share=match.share,
        cosine=match.cosine,
    )
