"""`/v1/notes`, `/v1/corrections` and `/v1/tenants`. No route runs a command."""

from typing import Annotated

import msgspec
from fastapi import Query
from pydantic import Field

from recalld.api.rest.router import (
    Offset,
    Overseeing,
    Project,
    Reading,
    RequestBody,
    Router,
    Text,
    Writing,
)
from recalld.core.errors import RecalldError
from recalld.history import directory
from recalld.notes import actions, additions, lookup, story
from recalld.notes.additions import Saved
from recalld.notes.drafts import Draft
from recalld.notes.events import Kind, Scope, Severity
from recalld.notes.story import Story
from recalld.notes.views import Note
from recalld.service import authors

router = Router(tags=["notes"])


class Notes(msgspec.Struct, frozen=True):
    notes: list[Note]
    total: int


class Tenants(msgspec.Struct, frozen=True):
    tenants: list[directory.Tenant]


class _New(RequestBody):
    project: Text | None = Field(None, description="A project's name or folder.")
    scope: Scope = "project"
    anchors: list[Text] = Field([], description="dep:NAME, file:PATH or symbol:PATH:NAME.")
    supersedes: Text | None = Field(None, description="The id of the note that this replaces.")
    pin: bool = False
    confirm: bool = Field(False, description="Sign it off. Only for what a person has read.")


class NewNote(_New):
    text: Text
    kind: Kind = "fact"


class NewCorrection(_New):
    wrong: Text
    right: Text
    severity: Severity = "normal"
    triggers: list[Text] = Field([], description="Words in a prompt or a command that call it up.")
    refuse: bool = Field(False, description="Once confirmed, refuse commands with a trigger.")


class Successor(RequestBody):
    """Give `text`, or `wrong` and `right`. What is left out is as in the old note."""

    text: Text | None = None
    wrong: Text | None = None
    right: Text | None = None
    kind: Kind | None = None
    severity: Severity | None = None
    triggers: list[Text] | None = None
    anchors: list[Text] = Field([], description="These are never taken from the old note.")
    confirm: bool = False


class Pinning(RequestBody):
    pinned: bool = True


class Feedback(RequestBody):
    helpful: bool


@router.get("/v1/notes")
def list_notes(
    context: Reading,
    project: Project = None,
    everything: Annotated[bool, Query(alias="all")] = False,
    kind: Annotated[list[Kind] | None, Query()] = None,
    tier: Annotated[int | None, Query(ge=1, le=3)] = None,
    stale: bool | None = None,
    superseded: Annotated[bool, Query(description="Those that were superseded, instead.")] = False,
    limit: Annotated[int | None, Query(ge=1)] = None,
    offset: Offset = 0,
) -> Notes:
    """The current notes, most important first, with their trust as it is now."""
    with context.connection() as connection:
        scope = context.scope(connection, project, everything=everything)
        reader = authors.caller_reader(context, connection, scope)
        found = (lookup.superseded if superseded else lookup.current)(connection, reader)
    found = [
        note
        for note in found
        if (not kind or note.kind in kind)
        and tier in (None, note.tier)
        and stale in (None, note.stale)
    ]
    return Notes(found[offset:][:limit], len(found))


@router.post("/v1/notes")
def remember(context: Writing, new: NewNote) -> Saved:
    """Write a note. A duplicate returns the note that exists."""
    return authors.save(context, "rest", Draft(**new.model_dump(exclude={"project"})), new.project)


@router.post("/v1/corrections")
def correct(context: Writing, new: NewCorrection) -> Saved:
    """Write down a mistake and what is right."""
    return authors.save(context, "rest", Draft(**new.model_dump(exclude={"project"})), new.project)


@router.get("/v1/notes/{id}")
def why(context: Reading, id: Text) -> Story:
    """A note, who wrote it, how it earned its trust, and all that happened to it."""
    with context.connection() as connection:
        reader = authors.caller_reader(context, connection, context.access.projects)
        return story.why(connection, reader, id)


@router.post("/v1/notes/{id}/confirm")
def confirm_note(context: Writing, id: Text) -> Note:
    """Sign a note off, in the token's name."""
    with context.connection() as connection:
        return actions.confirm(connection, authors.caller_writer(context, connection, "rest"), id)


@router.post("/v1/notes/{id}/supersede")
def supersede_note(context: Writing, id: Text, new: Successor) -> Saved:
    """Replace a note by a new one, in the same project and scope."""
    if new.text is not None and (new.wrong is not None or new.right is not None):
        raise RecalldError("Give either `text`, or `wrong` and `right`.")
    with context.connection() as connection:
        writer, old = authors.successor_writer(context, connection, id)
        correcting = new.text is None
        triggers = old.triggers if new.triggers is None else new.triggers
        severity = new.severity or old.severity or "normal"
        draft = Draft(
            new.text or "",
            new.kind or old.kind,
            old.scope,
            new.anchors,
            supersedes=old.id,
            pin=old.pinned,
            confirm=new.confirm,
            wrong=(old.wrong if new.wrong is None else new.wrong) if correcting else None,
            right=(old.right if new.right is None else new.right) if correcting else None,
            severity=severity,
            triggers=triggers,
            refuse=correcting and old.refuse and severity == "critical" and bool(triggers),
        )
        return additions.write(connection, writer, draft, context.searcher)


@router.post("/v1/notes/{id}/pin")
def pin_note(context: Writing, id: Text, asked: Pinning | None = None) -> Note:
    """Keep a note in tier 1, or with `pinned: false` let it go."""
    with context.connection() as connection:
        writer = authors.caller_writer(context, connection, "rest")
        return actions.pin(connection, writer, id, pinned=asked is None or asked.pinned)


@router.post("/v1/notes/{id}/feedback")
def vote_on_note(context: Writing, id: Text, feedback: Feedback) -> Note:
    """Say whether a note helped. Votes move it between tiers, and never change its trust."""
    with context.connection() as connection:
        writer = authors.caller_writer(context, connection, "rest")
        return actions.vote(connection, writer, id, helpful=feedback.helpful)


@router.get("/v1/tenants")
def list_tenants(context: Overseeing) -> Tenants:
    """The tenants and their projects."""
    with context.connection() as connection:
        return Tenants(directory.tenants(connection))
