"""Choosing the notes that a joined machine keeps for when its hub is away."""

from hashlib import blake2b

import msgspec

from recalld.briefs.items import of_note
from recalld.briefs.offline_cache import Card, Standby
from recalld.history.directory import Directory
from recalld.notes import lookup, tiers
from recalld.notes.cache import cached_notes
from recalld.notes.callers import NoteReader
from recalld.notes.states import NoteState
from recalld.store.connection import Connection

_MOST = 5000


def select(connection: Connection, reader: NoteReader, known: str | None) -> Standby:
    directory = Directory(connection)
    states = {note.id: note for note in cached_notes(connection).notes}
    promoted = {id for id, use in tiers.uses(connection, states).items() if use.promoted}

    def keep(note: NoteState) -> bool:
        wanted = note.written.kind == "correction" or note.pinned or note.id in promoted
        return wanted and note.id in states and note.written.scope != "session"

    cards = []
    for note in lookup.current(connection, reader, tier=2, limit=_MOST, keep=keep):
        written, projects = states[note.id].written, None
        if written.project:
            projects = directory.reach([written.project]).projects
        elif written.tenant:
            projects = directory.reach(directory.tenants().get(written.tenant, ())).projects
        if projects is not None and reader.projects is not None:
            projects &= directory.reach(reader.projects).projects or frozenset()
        item = of_note(note, "it is in this machine's cached copy")
        cards.append(Card(item, projects, note.tier == 1, tuple(note.triggers), note.refuses))
    revision = blake2b(msgspec.json.encode(cards, order="sorted"), digest_size=8).hexdigest()
    return Standby(revision, None if revision == known else cards)
