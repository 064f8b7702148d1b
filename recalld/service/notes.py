"""Reading notes, writing them, and standing up for them."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import psycopg
from msgspec.structs import replace

from recalld.core.errors import RecalldError, UnavailableError
from recalld.core.git.checkout import is_folder
from recalld.core.instance import expanded
from recalld.history.directory import Directory
from recalld.history.locations import Anchors, Wanted
from recalld.notes import actions, additions, lookup, story, tiers, working_copies
from recalld.notes.actions import VerificationBasis
from recalld.notes.additions import Saved
from recalld.notes.cache import cached_notes
from recalld.notes.drafts import Draft, one_of
from recalld.notes.events import KINDS
from recalld.notes.views import Note
from recalld.service import authors
from recalld.service.context import Context
from recalld.service.use_case import Count, Offset, use_case

_MOST_ANCHORS = 1000  # Their checks come back in one header.


class Notes(msgspec.Struct, frozen=True):
    notes: list[Note]
    total: int


class Checkouts(msgspec.Struct, frozen=True):
    checkouts: list[working_copies.WorkingCopy]


@use_case()
def list_checkouts(context: Context, project: str | None = None) -> Checkouts:
    """The folders on the server's machine that `checkout` may name, to have notes judged there."""
    with context.connection() as connection:
        scope, machine = context.scope(connection, project), context.instance.identity.machine
        return Checkouts(working_copies.known(connection, machine, scope))


@use_case()
def list_notes(
    context: Context,
    project: str | None = None,
    *,
    everything: bool = False,
    kinds: Sequence[str] = (),
    tier: int | None = None,
    stale: bool | None = None,
    superseded: bool = False,
    limit: Count | None = None,
    offset: Offset = 0,
    checkout: str | None = None,
) -> Notes:
    kinds = [one_of(kind, KINDS, "kind") for kind in kinds or KINDS]
    with context.connection() as connection:
        scope = context.scope(connection, project, everything=everything)
        context = authors.in_checkout(context, connection, checkout)
        reader = authors.caller_reader(context, connection, scope)
        if project and scope and context.caller.folder and not checkout:
            _, folder = authors.locate(connection, min(scope), project, context.caller.folder)
            reader = replace(reader, folder=folder)
        found = (lookup.superseded if superseded else lookup.current)(connection, reader)
    found = [
        note
        for note in found
        if note.kind in kinds and tier in (None, note.tier) and stale in (None, note.stale)
    ]
    return Notes(found[offset:][:limit], len(found))


@use_case()
def first_notes(
    context: Context, project: str, kind: str, limit: Count, *, everything: bool
) -> list[Note]:
    """For an agent, which reads no other project's notes unless it asks for them."""
    kinds = [one_of(kind, KINDS, "kind")] if kind else None
    with context.connection() as connection:
        scope = context.scope(connection, project, everything=everything, widen=False)
        reader = authors.caller_reader(context, connection, scope)
        return lookup.current(connection, reader, kinds=kinds, limit=limit)


@use_case()
def get_note(context: Context, id: str) -> Note:
    with context.connection() as connection:
        reader = authors.caller_reader(context, connection, context.access.projects)
        return lookup.get(connection, reader, id)


def count_reads(context: Context, notes: Sequence[Note]) -> None:
    """It takes notes that the caller has just read, so it is no use case of its own."""
    with context.connection() as connection:
        tiers.count_reads(connection, [note.id for note in notes])


@use_case()
def why(context: Context, id: str, checkout: str | None = None) -> story.Story:
    """A note, who wrote it, how it earned its trust, and all that happened to it."""
    with context.connection() as connection:
        context = authors.in_checkout(context, connection, checkout)
        reader = authors.caller_reader(context, connection, context.access.projects)
        return story.why(connection, reader, id)


@use_case(writes=True, offline=True)
def save_note(
    context: Context, draft: Draft, project: str | None = None, checkout: str | None = None
) -> Saved:
    """While the database or the hub is away, a note for a folder waits in the journal."""
    draft.check()
    if draft.dated or draft.source or draft.evidence:
        raise RecalldError("Only an import or distillation gives a note a date or a source.")
    try:
        with context.connection() as connection:
            standing = authors.in_checkout(context, connection, checkout)
            writer = authors.project_writer(standing, connection, project)
            return additions.write(connection, writer, draft, context.searcher)
    except (psycopg.OperationalError, UnavailableError) as away:
        if context.caller.project or context.access.projects is not None:
            raise
        return _save_for_later(context, draft, project, away)


def _save_for_later(context: Context, draft: Draft, project: str | None, away: Exception) -> Saved:
    writer = authors.caller_writer(context, None)
    repository = None if project else authors.own_repository(context)
    if project and isinstance(here := writer.folder, Path) and is_folder(here / expanded(project)):
        writer = replace(writer, folder=here / expanded(project))
        repository = authors.repository_at(here / expanded(project))
    # The driver's own words may name the server, which a token is not told.
    cause = str(away) if isinstance(away, UnavailableError) else "The database does not answer."
    if repository is None or draft.supersedes or draft.scope == "tenant":
        raise UnavailableError(
            f"{cause} Nothing was written, as a project's name, a tenant or a note to supersede"
            " cannot be looked up now."
        ) from away
    saved = additions.write(None, replace(writer, repository=repository), draft)
    return replace(saved, notices=[cause, *saved.notices])


@use_case(writes=True)
def supersede_note(
    context: Context,
    id: str,
    *,
    text: str | None = None,
    wrong: str | None = None,
    right: str | None = None,
    kind: str | None = None,
    severity: str | None = None,
    triggers: Sequence[str] | None = None,
    refuse: bool | None = None,
    anchors: Sequence[str] | None = None,
    confirm: bool = False,
    checkout: str | None = None,
) -> Saved:
    """The new note has the old one's project and scope, and whatever else is left out."""
    if text is not None and (wrong is not None or right is not None):
        raise RecalldError("Give either `text`, or `wrong` and `right`.")
    with context.connection() as connection:
        context = authors.in_checkout(context, connection, checkout)
        writer, old = authors.successor_writer(context, connection, id)
        draft = Draft(text or "", kind or old.kind, old.scope, anchors or (), old.id)
        draft = replace(draft, confirm=confirm, keep_anchors=anchors is None)
        triggers = old.triggers if triggers is None else triggers
        draft = replace(draft, severity=severity or old.severity or "normal", triggers=triggers)
        if text is None:
            still = old.refuse and draft.severity == "critical" and bool(triggers)
            draft = replace(
                draft,
                wrong=old.wrong if wrong is None else wrong,
                right=old.right if right is None else right,
                refuse=still if refuse is None else refuse,
            )
        return additions.write(connection, writer, draft, context.searcher)


@use_case(writes=True)
def confirm_note(context: Context, id: str, checkout: str | None = None) -> Note:
    """Sign a note off, in the caller's name."""
    with context.connection() as connection:
        context = authors.in_checkout(context, connection, checkout)
        return actions.confirm(connection, authors.caller_writer(context, connection), id)


@use_case(writes=True)
def pin_note(context: Context, id: str, *, pinned: bool) -> Note:
    with context.connection() as connection:
        writer = authors.caller_writer(context, connection)
        return actions.pin(connection, writer, id, pinned=pinned)


@use_case(writes=True)
def vote_on_note(context: Context, id: str, *, helpful: bool) -> Note:
    with context.connection() as connection:
        writer = authors.caller_writer(context, connection)
        return actions.vote(connection, writer, id, helpful=helpful)


@use_case(writes=True, commands_only=True)
def begin_verification(context: Context, id: str) -> VerificationBasis:
    """The caller then runs the command itself. No use case runs one."""
    with context.connection() as connection:
        writer = authors.caller_writer(context, connection)
        return actions.begin_verification(connection, writer, id)


@use_case(writes=True, commands_only=True, verbatim=("basis",))
def end_verification(context: Context, basis: VerificationBasis, command: str, code: int) -> Note:
    with context.connection() as connection:
        writer = authors.caller_writer(context, connection)
        return actions.end_verification(connection, writer, basis, command, code)


@use_case()
def wanted_anchors(context: Context, repository: str) -> Anchors:
    """The anchors of a repository's notes, for a joined machine to check in its checkout."""
    with context.connection() as connection:
        directory, notes = Directory(connection), cached_notes(connection).by_stamp.values()
    project = directory.effective(repository)
    wanted = {
        Wanted(m.anchor, m.baseline, m.default.commit if m.default else None): None
        for note, *_ in (notes if context.access.allows(project) else ())
        for m in note.anchors
        if (own := note.written.repository) and directory.effective(own.identity) == project
    }
    return Anchors(list(wanted)[:_MOST_ANCHORS])
