"""The table `notes`, derived from the journal."""

from collections.abc import Collection

import msgspec

from recalld.history import projects
from recalld.notes.events import TOPIC
from recalld.notes.states import SQL, NoteState, digest, fold, rows, wording_digest
from recalld.store.connection import Connection


def refresh(connection: Connection, subjects: Collection[str]) -> None:
    """Derive these notes afresh. One with no entries left goes, and its vector with it."""
    with connection.transaction(), connection.cursor() as cursor:
        cursor.execute(SQL["lock_projection"])
        folded = {id: fold(found) for id, found in rows(connection, TOPIC, subjects).items()}
        notes = [note for note in folded.values() if note]
        homes = ((n.written.repository, n.machine) for n in notes if n.written.project)
        for repository, machine in dict.fromkeys(homes):
            if repository:
                projects.ensure(connection, repository, machine)
        cursor.executemany(SQL["upsert"], map(_columns, notes))
        cursor.execute(SQL["arrived"], {"ids": [n.id for n in notes if not n.written.dated]})
        cursor.execute(SQL["delete"], {"ids": [id for id, note in folded.items() if not note]})
        cursor.execute(SQL["drop_outdated_vectors"], {"ids": list(folded)})


def clear(connection: Connection) -> None:
    connection.execute("DELETE FROM notes")


def damaged(connection: Connection) -> list[str]:
    return [subject for (subject,) in connection.execute(SQL["damaged"])]


def _columns(note: NoteState) -> dict[str, object]:
    written, state = note.written, msgspec.json.encode(note)
    return {
        "id": note.id,
        "stamp": digest(state),
        "digest": wording_digest(written.kind, written.text),
        "at": note.at,
        "helpful": note.helpful,
        "unhelpful": note.unhelpful,
        "anchored": bool(note.anchors),
        "kind": written.kind,
        "scope": written.scope,
        "project": written.project,
        "tenant": written.tenant,
        "origin": written.by.origin,
        "superseded_by": note.superseded_by,
        "text": written.text,
        "standing": state.decode(),
    }
