"""`/v1/notes`, `/v1/corrections` and `/v1/tenants`. No route runs a command."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from recalld.api.rest.router import Offset, Project, Reading, RequestBody, Router, Text, Writing
from recalld.notes.additions import Saved
from recalld.notes.drafts import Draft
from recalld.notes.events import Kind, Scope, Severity
from recalld.notes.views import Note
from recalld.service import notes, projects

router = Router(tags=["notes"])
router.offer("GET", "/v1/notes/{id}", "why", notes.why)
router.offer("POST", "/v1/notes/{id}/confirm", "confirm_note", notes.confirm_note)
router.offer("GET", "/v1/checkouts", "list_checkouts", notes.list_checkouts)
router.offer("GET", "/v1/tenants", "list_tenants", projects.list_tenants)

Checkout = Annotated[
    Text | None,
    Query(description="Where to judge anchors: `home`, `default-branch` or a checkout's folder."),
]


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
    refuse: bool | None = None
    anchors: list[Text] | None = Field(None, description="Default: the symbols still defined.")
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
    checkout: Checkout = None,
) -> notes.Notes:
    """The current notes, most important first, with their trust as it is now."""
    return notes.list_notes(
        context,
        project,
        everything=everything,
        kinds=kind or (),
        tier=tier,
        stale=stale,
        superseded=superseded,
        limit=limit,
        offset=offset,
        checkout=checkout,
    )


@router.post("/v1/notes")
def remember(context: Writing, new: NewNote, checkout: Checkout = None) -> Saved:
    """Write a note. A duplicate returns the note that exists."""
    draft = Draft(**new.model_dump(exclude={"project"}))
    return notes.save_note(context, draft, new.project, checkout)


@router.post("/v1/corrections")
def correct(context: Writing, new: NewCorrection, checkout: Checkout = None) -> Saved:
    """Write down a mistake and what is right."""
    draft = Draft(**new.model_dump(exclude={"project"}))
    return notes.save_note(context, draft, new.project, checkout)


@router.post("/v1/notes/{id}/supersede")
def supersede_note(context: Writing, id: Text, new: Successor, checkout: Checkout = None) -> Saved:
    """Replace a note by a new one, in the same project and scope."""
    return notes.supersede_note(context, id, **new.model_dump(), checkout=checkout)


@router.post("/v1/notes/{id}/pin")
def pin_note(context: Writing, id: Text, asked: Pinning | None = None) -> Note:
    """Keep a note in tier 1, or with `pinned: false` let it go."""
    return notes.pin_note(context, id, pinned=asked is None or asked.pinned)


@router.post("/v1/notes/{id}/feedback")
def vote_on_note(context: Writing, id: Text, feedback: Feedback) -> Note:
    """Say whether a note helped. Votes move it between tiers, and never change its trust."""
    return notes.vote_on_note(context, id, helpful=feedback.helpful)
