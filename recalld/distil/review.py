"""Ruling on several candidates at once, and taking a verdict back."""

import secrets
from collections.abc import Collection, Sequence

from recalld.core.errors import ConflictError, NotFoundError
from recalld.core.text import counted
from recalld.distil import inbox, verdicts
from recalld.distil.finding_groups import grouped
from recalld.distil.inbox import Candidate, WaitingCandidate
from recalld.distil.verdicts import Given, Verdicts
from recalld.notes import actions
from recalld.notes.callers import NoteWriter
from recalld.store.connection import Connection
from recalld.store.ids import the_one

Projects = Collection[str] | None


def new_batch() -> int:
    return secrets.randbits(48)


def find_all(
    connection: Connection, projects: Projects, prefixes: Sequence[str]
) -> list[WaitingCandidate]:
    """Each once. If one is not there, none is returned."""
    waiting = {item.candidate.id: item for item in inbox.contents(connection, projects)}
    ids = (_one(waiting, prefix, "waiting candidate", "recalld inbox --all") for prefix in prefixes)
    return [waiting[id] for id in dict.fromkeys(ids)]


def reject(connection: Connection, writer: NoteWriter, prefixes: Sequence[str]) -> list[str]:
    """Return the whole ids."""
    with inbox.alone(connection):
        return _reject(writer, find_all(connection, writer.limit, prefixes), new_batch())


def reject_rest(
    connection: Connection,
    writer: NoteWriter,
    projects: Projects,
    shown: Collection[str] | None = None,
) -> list[str]:
    """Also those that would move up into the places that this frees."""
    rejected, batch = list[str](), new_batch()
    with inbox.alone(connection):
        listed = inbox.contents(connection, projects) if shown is not None else ()
        if new := {item.candidate.id for item in listed}.difference(shown or ()):
            raise ConflictError(
                f"The inbox has {counted(len(new), 'candidate')} more than was shown,"
                " so none was rejected."
            )
        while waiting := [
            item
            for item in inbox.contents(connection, projects)
            if item.candidate.id not in rejected
        ]:
            rejected += _reject(writer, waiting, batch)
    return rejected


def _reject(writer: NoteWriter, items: Sequence[WaitingCandidate], batch: int) -> list[str]:
    writer.record([inbox.verdict(item, "rejected", batch) for item in items])
    return [item.candidate.id for item in items]


def rejected(connection: Connection, projects: Projects) -> list[Candidate]:
    """The latest to be rejected first."""
    order = {id: given.at for given in Verdicts(connection).standing for id in given.ids}
    groups = [group for group in grouped(connection, projects) if group.ruling == "rejected"]
    groups.sort(key=lambda g: max(order[f.id] for f in g.findings if f.id in order), reverse=True)
    return [inbox.candidate_of(group, None) for group in groups]


def undo(
    connection: Connection, writer: NoteWriter, projects: Projects, prefixes: Sequence[str]
) -> list[str]:
    """Take back the verdicts on these candidates, or with none named, those that were given last.

    The note that an acceptance made is withdrawn, and one that it superseded is current again.
    """
    with inbox.alone(connection):
        standing = [given for given in Verdicts(connection).standing if not given.body.profile]
        within = [g for g in standing if projects is None or g.body.project in projects]
        chosen = _named(connection, projects, within, prefixes) if prefixes else _latest(within)
        kept = {given.body.note for given in standing if given not in chosen}
        notes = {note for given in chosen if (note := given.body.note)} - kept
        entries = [
            e for note in notes if note for e in actions.withdrawal(connection, writer, note)
        ]
        writer.record([*entries, *map(verdicts.undoing, chosen)])
    return list(dict.fromkeys(given.subject for given in chosen))


def _latest(standing: Sequence[Given]) -> list[Given]:
    if not standing:
        raise NotFoundError("No candidate has been accepted or rejected, so there is no undoing.")
    batch = standing[-1].body.batch
    return [given for given in standing if given.body.batch == batch] if batch else [standing[-1]]


def _named(
    connection: Connection, projects: Projects, standing: Sequence[Given], prefixes: Sequence[str]
) -> list[Given]:
    """Findings that were ruled on apart may since have come to be one candidate."""
    alike = {id: given.ids for given in standing for id in given.ids}
    for group in grouped(connection, projects):
        ids = {finding.id for finding in group.findings}
        alike |= dict.fromkeys(ids, ids) if group.ruling else {}
    noun, listing = "candidate with a verdict", "recalld inbox --rejected"
    wanted = {id for prefix in prefixes for id in alike[_one(alike, prefix, noun, listing)]}
    return [given for given in standing if given.ids & wanted]


def _one(ids: Collection[str], prefix: str, noun: str, listing: str) -> str:
    matches = [id for id in ids if prefix and id.startswith(prefix.lower())]
    return the_one(matches, noun, prefix, listing)
