"""`/v1/inbox`, `/v1/distil`, `/v1/scan` and `/v1/profile`."""

import msgspec
from pydantic import Field

from recalld.api.rest.router import (
    Managing,
    Overseeing,
    Project,
    Reading,
    RequestBody,
    Router,
    Text,
    Writing,
)
from recalld.distil import inbox, profile, status
from recalld.notes.additions import Saved
from recalld.service import authors
from recalld.service import distil as distilling

router = Router(tags=["distillation"])


class Rejected(msgspec.Struct, frozen=True):
    id: str
    rejected: bool = True


class Profile(msgspec.Struct, frozen=True):
    proposals: list[profile.Pattern]


class Acceptance(RequestBody):
    text: Text | None = Field(None, description="Other words for the note.")
    supersede: bool = Field(True, description="Replace the note that it contradicts, if any.")


class Distillation(RequestBody):
    project: Text | None = Field(None, description="A project's name or folder. Default: all.")


@router.get("/v1/inbox")
def list_candidates(context: Reading, project: Project = None) -> inbox.Inbox:
    """The candidates that wait for a verdict, newest first."""
    with context.connection() as connection:
        return inbox.listing(connection, context.scope(connection, project))


@router.post("/v1/inbox/{id}/accept")
def accept_candidate(context: Writing, id: str, how: Acceptance | None = None) -> Saved:
    """Make it a note, as it is or edited."""
    text, supersede = (how.text, how.supersede) if how else (None, True)
    with context.connection() as connection:
        writer = authors.caller_writer(context, connection, "rest")
        return distilling.accept(connection, writer, id, text, supersede=supersede)


@router.post("/v1/inbox/{id}/reject")
def reject_candidate(context: Writing, id: str) -> Rejected:
    """It is never proposed again."""
    with context.connection() as connection:
        writer = authors.caller_writer(context, connection, "rest")
        return Rejected(distilling.reject(connection, writer, id))


@router.post("/v1/distil")
def distil(context: Managing, what: Distillation | None = None) -> distilling.Distilled:
    """Distil what is new, and answer when that is done."""
    with context.connection() as connection:
        scope = context.scope(connection, what.project if what else None)
        return distilling.distil(context.instance.current(), connection, scope)


@router.get("/v1/scan")
def scan_decisions(context: Reading, project: Project = None) -> status.Scan:
    """The decisions that have been distilled, by where they are written."""
    with context.connection() as connection:
        return status.scan(connection, context.scope(connection, project))


@router.get("/v1/profile")
def proposed_rules(context: Overseeing) -> Profile:
    """Rules that were seen in two or more projects."""
    with context.connection() as connection:
        return Profile(profile.patterns(connection))
