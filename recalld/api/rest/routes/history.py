"""Sessions and projects."""

from typing import Annotated
from uuid import UUID

import msgspec
from fastapi import Query

from recalld.api.rest.router import Offset, Project, Reading, Router
from recalld.episodes import views
from recalld.history import projects, receipts, sessions
from recalld.service import history

router = Router(tags=["sessions"])

Limit = Annotated[int, Query(ge=1, le=10_000, description="The size of a page.")]
PageSize = Annotated[int | None, Query(ge=1, le=10_000, description="Default: every message.")]
Around = Annotated[str | None, Query(description="Start just before this message instead.")]
_MESSAGES = 1000


class Projects(msgspec.Struct, frozen=True):
    projects: list[projects.Project]


class Outline(sessions.Summary, frozen=True):
    resume: str | None
    messages: list[sessions.Heading]
    injections: list[receipts.Injection]


class Texts(msgspec.Struct, frozen=True):
    messages: list[sessions.MessageText]


@router.get("/v1/recent")
def recent(
    context: Reading, project: Project = None, limit: Limit = 20, offset: Offset = 0
) -> sessions.Recent:
    """List the latest sessions."""
    return history.recent(context, project, limit, offset)


@router.get("/v1/sessions/{session_id:path}")
def session(
    context: Reading,
    session_id: str,
    limit: PageSize = None,
    offset: Offset = 0,
    around: Around = None,
) -> views.Transcript:
    """A session and its messages, given its id or a unique prefix."""
    return history.transcript(context, session_id, limit, offset, around)


@router.get("/v1/show")
def show(
    context: Reading,
    session_id: Annotated[str, Query(alias="session")],
    limit: PageSize = None,
    offset: Offset = 0,
    around: Around = None,
) -> views.Transcript:
    """The same as `/v1/sessions/{session_id}`, under the command's name."""
    return session(context, session_id, limit, offset, around)


@router.get("/v1/outline")
def session_outline(
    context: Reading, session_id: Annotated[str, Query(alias="session")]
) -> Outline:
    """A session and all its messages, without their texts."""
    with context.connection() as connection:
        found = sessions.find(connection, session_id, context.access.projects)
        receipts.settle(connection)
        return Outline(
            **sessions.fields(found),
            resume=sessions.resume_command(found),
            messages=sessions.headings(connection, found),
            injections=receipts.of_session(connection, found.tool, found.session_id),
        )


@router.get("/v1/texts")
def message_texts(
    context: Reading,
    session_id: Annotated[str, Query(alias="session")],
    ids: Annotated[list[UUID] | None, Query(alias="id", max_length=_MESSAGES)] = None,
    characters: Annotated[int | None, Query(ge=1, le=10**9, description="Cut each here.")] = None,
) -> Texts:
    """The texts of some of a session's messages."""
    with context.connection() as connection:
        found = sessions.find(connection, session_id, context.access.projects)
        return Texts(sessions.texts(connection, found, ids or (), characters))


@router.get("/v1/projects")
def list_projects(context: Reading) -> Projects:
    """List the projects, the latest first."""
    with context.connection() as connection:
        return Projects([p for p in projects.projects(connection) if context.access.allows(p.id)])
