"""Sessions and projects."""

from typing import Annotated
from uuid import UUID

from fastapi import Query

from recalld.api.rest.router import Offset, Project, Reading, Router
from recalld.episodes import views
from recalld.history import sessions
from recalld.service import history, projects, resuming

router = Router(tags=["sessions"])

Limit = Annotated[int, Query(ge=1, le=10_000, description="The size of a page.")]
PageSize = Annotated[int | None, Query(ge=1, le=10_000, description="Default: every message.")]
Around = Annotated[str | None, Query(description="Start just before this message instead.")]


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


@router.get("/v1/resume")
def resume(
    context: Reading,
    session_id: Annotated[str | None, Query(alias="session")] = None,
    agent: Annotated[str | None, Query(alias="in", description="Another agent.")] = None,
    project: Project = None,
) -> resuming.Continuation:
    """The command that carries a session on, by default the latest. No file is written."""
    return resuming.plan_resumption(context, session_id, agent, project).continuation


@router.get("/v1/outline")
def session_outline(
    context: Reading, session_id: Annotated[str, Query(alias="session")]
) -> history.Outline:
    """A session and all its messages, without their texts."""
    return history.session_outline(context, session_id)


@router.get("/v1/texts")
def message_texts(
    context: Reading,
    session_id: Annotated[str, Query(alias="session")],
    ids: Annotated[list[UUID] | None, Query(alias="id", max_length=history.MOST_TEXTS)] = None,
    characters: Annotated[int | None, Query(ge=1, le=10**9, description="Cut each here.")] = None,
) -> history.Texts:
    """The texts of some of a session's messages."""
    return history.message_texts(context, session_id, ids or [], characters)


@router.get("/v1/projects")
def list_projects(context: Reading) -> projects.Projects:
    """List the projects, the latest first."""
    return projects.list_projects(context)
