"""What the commands of a joined machine need besides the other routes."""

from typing import ClassVar

import msgspec
from fastapi import Response
from fastapi.responses import StreamingResponse

import recalld.service.export
from recalld.api.rest.router import Overseeing, Reading, RequestBody, Router, Text, Writing
from recalld.client.hub_requests import Anchors
from recalld.history.directory import Directory
from recalld.history.locations import Wanted
from recalld.notes.cache import cached_notes
from recalld.notes.views import Note
from recalld.service import notes

router = Router(tags=["hub"])

_MOST_ANCHORS = 1000  # Their checks come back in one header.


class Verification(RequestBody):
    id: Text
    command: Text
    exit_code: int


class Exported(msgspec.Struct, frozen=True):
    """One line of the export."""

    MEDIA_TYPE: ClassVar[str] = "application/x-ndjson"
    type: str


@router.get("/v1/relay/anchors")
def relay_anchors(context: Reading, repository: Text) -> Anchors:
    """The anchors of a repository's notes, for a joined machine to check in its checkout."""
    with context.connection() as connection:
        directory, stock = Directory(connection), cached_notes(connection)
    project = directory.effective(repository)
    if not context.access.allows(project):
        return Anchors([])
    wanted = {
        Wanted(m.anchor, m.baseline, m.default.commit if m.default else None): None
        for card in stock.by_stamp.values()
        for m in card.note.anchors
        if (own := card.note.written.repository) and directory.effective(own.identity) == project
    }
    return Anchors(list(wanted)[:_MOST_ANCHORS])


@router.post("/v1/relay/verified")
def relay_verified(context: Writing, run: Verification) -> Note:
    """Keep how `recalld verify` ended on a joined machine."""
    basis = notes.begin_verification(context, run.id)
    return notes.end_verification(context, basis, run.command, run.exit_code)


@router.get("/v1/export", response_model=Exported)
def export(context: Overseeing) -> Response:
    """Everything, one JSON object a line, as `recalld export` prints it."""
    private = {"cache-control": "no-store"}
    return StreamingResponse(
        recalld.service.export.export(context), headers=private, media_type=Exported.MEDIA_TYPE
    )
