"""Which current notes a new one comes close to."""

import numpy as np

from recalld.history.directory import Directory
from recalld.notes import embeddings
from recalld.notes.cache import cached_notes
from recalld.notes.callers import NoteWriter
from recalld.notes.events import Written
from recalld.notes.states import NoteState, wording_digest
from recalld.search.query_text import content_terms
from recalld.search.searcher import Searcher
from recalld.store.connection import Connection

_MOST = 3
_SHORTLIST = 50
_OVERLAP = 0.45
_COSINE = 0.7
_SHARED_ANCHOR = 0.25


def home(directory: Directory, written: Written) -> tuple[str | None, ...]:
    """Notes are duplicates only within one of these."""
    project = directory.effective(written.project) if written.project else None
    session = written.by.session_id if written.scope == "session" else None
    return written.scope, project, written.tenant, session


def identity(directory: Directory, written: Written) -> object:
    """The same for duplicates."""
    return home(directory, written), wording_digest(written.kind, written.text)


def similar(
    connection: Connection,
    directory: Directory,
    writer: NoteWriter,
    note: NoteState,
    searcher: Searcher | None,
) -> list[NoteState]:
    """By the words and anchors that they share, and with a model by meaning too."""
    cache = cached_notes(connection)
    reach = directory.reach([writer.repository.identity] if writer.repository else [])
    places = np.flatnonzero(cache.visible(reach, writer.author.session_id))
    terms = _terms(note)
    shared = np.zeros(len(cache.entries))
    for having, _ in cache.counts(list(terms)):
        shared[having] += 1
    promise = shared / (cache.lengths + len(terms) + 1)
    places = places[np.argsort(-promise[places], kind="stable")]
    closeness = {}
    for at in places[:_SHORTLIST].tolist():
        other = cache.notes[at]
        theirs = _terms(other)
        overlap = 2 * len(terms & theirs) / (len(terms) + len(theirs) or 1)
        anchor = {m.anchor for m in note.anchors} & {m.anchor for m in other.anchors}
        closeness[at] = (overlap + _SHARED_ANCHOR * bool(anchor)) / _OVERLAP
    if searcher and len(places) > 1:  # With no other note, no model is loaded.
        text = note.written.text
        cosines = embeddings.cosines(connection, writer.instance, searcher, cache, text, places)
        for at in [] if cosines is None else places[cosines[places] >= _COSINE].tolist():
            closeness[at] = max(closeness.get(at, 0), 1)
    close = sorted((at for at in closeness if closeness[at] >= 1), key=lambda at: -closeness[at])
    return [cache.notes[at] for at in close if cache.notes[at].id != note.id][:_MOST]


def _terms(note: NoteState) -> set[str]:
    correction = note.written.correction
    text = f"{correction.wrong}\n{correction.right}" if correction else note.written.text
    return set(content_terms(text))
