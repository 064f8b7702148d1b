"""Finding the notes that bear on a text. They are ranked among themselves, apart from history."""

from collections.abc import Callable
from datetime import UTC, datetime

import msgspec
import numpy as np

from recalld.history.directory import Directory
from recalld.notes import embeddings, tiers, views
from recalld.notes.cache import cached_notes
from recalld.notes.callers import NoteReader
from recalld.notes.checkouts import reach
from recalld.notes.ranker import Match, Ranking
from recalld.notes.signals import Signals
from recalld.notes.states import NoteState
from recalld.search.query_text import Phrase, read_wording
from recalld.search.searcher import Searcher
from recalld.store.connection import Connection

_SPARE = 30
_READ_CHARACTERS = 20_000


class NoteMatches(msgspec.Struct, frozen=True):
    matches: list[Match]
    weights: dict[str, float] = {}
    """The IDF of each of the query's terms."""
    phrases: list[Phrase] = []
    unembedded: int = 0
    """How many notes could be found by words alone, though there is a model."""


def search(
    connection: Connection,
    searcher: Searcher | None,
    reader: NoteReader,
    text: str,
    limit: int = 10,
    *,
    quotes: bool = True,
    archive: bool = True,
    keep: Callable[[NoteState], bool] | None = None,
) -> NoteMatches:
    """The best notes first. Without a searcher, or its model, by words alone.

    Turn `quotes` off for text that was not typed as a query, and `archive` to leave out tier 3.
    No read is counted: `count_reads` is for those that are passed on.
    """
    cache = cached_notes(connection)
    if not cache.entries:
        return NoteMatches([])
    directory = Directory(connection)
    visible = cache.visible(reach(directory, reader), reader.session_id)
    if keep:
        visible[[at for at in np.flatnonzero(visible) if not keep(cache.notes[at])]] = False
    if not visible.any():
        return NoteMatches([])
    now = datetime.now(UTC)
    text = text[:_READ_CHARACTERS]
    wording = read_wording(text, now, quotes=quotes)
    signals = Signals(cache, visible, wording.terms)
    unembedded = 0
    if searcher:
        wanted = np.flatnonzero(visible)
        wanted = wanted[np.argsort(-signals.bm25[wanted], kind="stable")]
        found = embeddings.cosines(connection, reader.instance, searcher, cache, text, wanted)
        if found is not None:
            signals.cosine = found
            unembedded = int(np.isnan(found[wanted]).sum())
    ranking = Ranking(cache, visible, signals, wording)
    places = ranking.shortlist(text, limit + _SPARE)
    uses = tiers.uses(connection, [cache.notes[at].id for at in places])
    archived = {
        at
        for at in places
        if tiers.tier(cache.notes[at], uses.get(cache.notes[at].id, tiers.UNUSED), now) == 3
    }
    places = ranking.order([at for at in places if archive or at not in archived], archived)[:limit]
    shown = views.show(connection, directory, reader, [cache.notes[at] for at in places])
    return NoteMatches(
        list(map(ranking.match, places, shown)), signals.weights, wording.phrases, unembedded
    )
