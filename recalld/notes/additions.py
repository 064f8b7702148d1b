"""Writing notes. One is never edited: a new one supersedes it."""

import secrets
from collections.abc import Iterator
from contextlib import nullcontext

from msgspec.structs import asdict, replace

from recalld.core.errors import RecalldError, UnavailableError
from recalld.core.journal import Entry, Journal
from recalld.history.directory import Directory
from recalld.notes import actions, anchors, checkouts, lookup, similarity, succession, tiers, views
from recalld.notes.callers import NoteWriter, require_person
from recalld.notes.checkouts import CheckoutStates
from recalld.notes.drafts import Draft, one_of
from recalld.notes.events import (
    SCOPES,
    TOPIC,
    AnyEvent,
    Confirmed,
    Pinned,
    Superseded,
    Voted,
    Written,
    entry,
)
from recalld.notes.states import SQL, JournalRow, NoteState, fold, load, wording_digest
from recalld.notes.views import Note
from recalld.search.searcher import Searcher
from recalld.store.connection import Connection, holding

_LOCK = SQL["lock_writers"], SQL["unlock_writers"]


class Saved(Note, frozen=True):
    """The note, and what its writer should know."""

    duplicate: bool
    """The note existed already, and no new one was written."""
    similar: list[Note]
    """Current notes that are close to this one, which it may be meant to supersede."""
    pending: bool
    """It is safe in the journal, but not searchable until the database has it."""
    notices: list[str]


def write(
    connection: Connection | None,
    writer: NoteWriter,
    draft: Draft,
    searcher: Searcher | None = None,
) -> Saved:
    """Write a note or a correction. With no connection it waits in the journal.

    A searcher lets similar notes be found by meaning as well as by words.
    """
    draft.check()
    if draft.confirm:
        require_person(writer.author, "sign a note off")
    if connection is None and (draft.supersedes or draft.scope == "tenant"):
        raise UnavailableError(
            "The database does not answer, so neither a tenant nor a note to supersede can be"
            " looked up, and nothing was written. See `recalld status`."
        )
    directory = Directory(connection)
    inherits = draft.keep_anchors and not draft.anchors
    donor = _superseded(connection, directory, writer, draft) if inherits else None
    written = _anchored(directory, writer, draft, placed(directory, writer, draft), donor)
    # Two agents that write the same thing at once make one note.
    with holding(connection, *_LOCK) if connection else nullcontext():
        old = _superseded(connection, directory, writer, draft)
        twin = _duplicate(connection, writer, directory, written, old)
        if old and twin and old.superseded_by == twin.id:
            old = None
        id = twin.id if twin else secrets.token_hex(16)
        draft = replace(draft, pin=draft.pin or bool(old and old.pinned))
        entries = _entries(directory, writer, draft, id, written, twin)
        if old:
            actions.check_open(directory, writer, old)
            entries.append(entry(old.id, Superseded(writer.author, id, step=old.step + 1)))
        recorded = writer.record(entries) if entries else []
    if connection and twin:
        tiers.renew(connection, id)
    stored = load(connection, "by_prefix", prefix=id) if connection else []
    note = stored[0] if stored else twin or _folded(writer, recorded, id)
    directory = Directory(connection)
    close = similarity.similar(connection, directory, writer, note, searcher) if connection else []
    shown, *similar = views.show(connection, directory, writer.reader, [note, *close])
    notices = list(_notices(written, twin, pending=not stored))
    if old:
        [before] = views.show(connection, directory, replace(writer.reader, record=None), [old])
        notices += succession.losses(before, shown, anchors_chosen=not inherits)
    if shown.refuse and not shown.refuses:
        mend = "its anchors hold" if shown.stale else f"`recalld confirm {id[:12]}` signs it off"
        notices.append(f"It refuses no command until {mend}.")
    return Saved(
        **asdict(shown),
        duplicate=twin is not None,
        similar=similar,
        pending=not stored,
        notices=notices,
    )


def placed(directory: Directory, writer: NoteWriter, draft: Draft) -> Written:
    """A draft in its scope, if the writer may write there."""
    scope, repository, tenant = one_of(draft.scope, SCOPES, "scope"), writer.repository, None
    if scope != "global" and repository is None:
        raise RecalldError("Name the project that the note belongs to, or give the scope `global`.")
    if scope == "tenant" and repository and not (tenant := directory.tenant(repository.identity)):
        raise RecalldError(
            f"{repository.name} is in no tenant. `recalld tenants add NAME` puts it in one."
        )
    if scope in ("global", "tenant") and not draft.anchors:
        repository = None
    content = draft.content(writer.author, writer.redact)
    written = replace(content, scope=scope, repository=repository, tenant=tenant)
    actions.check_allowed(directory, writer, written)
    return written


def _superseded(
    connection: Connection | None, directory: Directory, writer: NoteWriter, draft: Draft
) -> NoteState | None:
    if connection is None or draft.supersedes is None:
        return None
    return lookup.find(connection, directory, writer.reader, draft.supersedes)


def _anchored(
    directory: Directory,
    writer: NoteWriter,
    draft: Draft,
    written: Written,
    donor: NoteState | None,
) -> Written:
    sites = CheckoutStates(directory, writer.instance.identity.machine)
    site = sites.at(writer.folder) if writer.folder else None
    if site is None or writer.folder is None:
        if draft.anchors:
            raise RecalldError("An anchor needs a git checkout to be checked in, and this is none.")
        return written
    claim = written.correction.right if written.correction else written.text
    parsed = {str(a): a for a in (checkouts.parse(site, t, writer.folder) for t in draft.anchors)}
    if donor and written.repository and sites.of(donor, writer.folder):
        parsed = {str(a): a for a in succession.kept_anchors(donor, site, claim)}
    recorded = tuple(
        checkouts.snapshot(site, name, about=anchors.is_about(anchor, claim))
        for name, anchor in parsed.items()
    )
    position = site.position
    return replace(written, anchors=recorded, commit=position.commit, branch=position.branch)


def _duplicate(
    connection: Connection | None,
    writer: NoteWriter,
    directory: Directory,
    written: Written,
    old: NoteState | None,
) -> NoteState | None:
    digest = wording_digest(written.kind, written.text)
    if connection:
        same = load(connection, "by_digest", digest=digest)
    else:
        journalled = (note for note in _from_journal(writer).values() if not note.superseded_by)
        same = [n for n in journalled if wording_digest(n.written.kind, n.written.text) == digest]
    home = similarity.home(directory, written)
    others = (note for note in same if not old or note.id != old.id)
    return next((note for note in others if similarity.home(directory, note.written) == home), None)


def _entries(
    directory: Directory,
    writer: NoteWriter,
    draft: Draft,
    id: str,
    written: Written,
    twin: NoteState | None,
) -> list[Entry]:
    events: list[AnyEvent] = [] if twin else [written]
    if draft.confirm:
        events.append(
            actions.sign_off(directory, writer, twin)
            if twin
            else Confirmed(writer.author, written.commit)
        )
    if draft.pin and not (twin and twin.pinned):
        events.append(Pinned(writer.author, pinned=True))
    if twin and twin.written.by.origin == "import" and not twin.helpful:
        events.append(Voted(writer.author, helpful=True))  # Now it is written on purpose.
    steps = enumerate(events, twin.step + 1 if twin else 0)
    return [entry(id, replace(event, step=step)) for step, event in steps]


def _row(writer: NoteWriter, item: Entry) -> JournalRow:
    machine = writer.instance.identity.machine
    return JournalRow(item.id, item.subject, item.type, machine, item.at, item.body)


def _folded(writer: NoteWriter, entries: list[Entry], id: str) -> NoteState:
    note = fold(_row(writer, item) for item in entries if item.subject == id)
    if note is None:
        raise RecalldError("The note was erased as it was written.")
    return note


def _from_journal(writer: NoteWriter) -> dict[str, NoteState]:
    """The notes that were written on this machine, for when the database cannot be asked."""
    stories: dict[str, list[JournalRow]] = {}
    for item in Journal(writer.instance).entries():
        if item.topic == TOPIC and not item.erased:
            stories.setdefault(item.subject, []).append(_row(writer, item))
    return {id: note for id, story in stories.items() if (note := fold(story))}


def _notices(written: Written, twin: NoteState | None, *, pending: bool) -> Iterator[str]:
    if pending:
        yield "The note is safe in the journal, and will be searchable once the database has it."
    if written.scope == "session" and not written.by.session_id:
        yield "No session is known, so no session will be given this note. Name one to change that."
    for recorded in () if twin else written.anchors:
        if recorded.never_held:
            advice = f"use {recorded.nearest}" if recorded.nearest else "mend it"
            yield (
                f"The anchor {recorded.anchor} does not resolve: {recorded.reason}."
                f" To {advice}, write the note again and supersede this one."
            )
    if twin:
        more_anchors = {m.anchor for m in written.anchors} - {m.anchor for m in twin.anchors}
        if more_anchors or written.correction != twin.written.correction:
            yield (
                "The note exists with other anchors, triggers or severity, and keeps them."
                f" Supersede {twin.id[:12]} to change them."
            )
