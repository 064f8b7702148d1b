"""Sessions and projects."""

from typing import Annotated, Literal
from uuid import UUID

from fastapi import Query, Response

from recalld.api.rest.router import Offset, Project, Reading, Router, answer
from recalld.core.errors import NotFoundError
from recalld.service import history, markdown, projects, resuming

router = Router(tags=["sessions"])

Limit = Annotated[int, Query(ge=1, le=10_000, description="The size of a page.")]
PageSize = Annotated[int | None, Query(ge=1, le=10_000, description="Default: every message.")]
Around = Annotated[str | None, Query(description="Start just before this message instead.")]
Tools = Annotated[bool, Query(description="If false, only the prompts and the replies.")]
Format = Annotated[Literal["json", "markdown"], Query(alias="format")]


@router.get("/v1/recent")
def recent(
    context: Reading, project: Project = None, limit: Limit = 20, offset: Offset = 0
) -> history.Recent:
    """List the latest sessions."""
    return history.recent(context, project, limit, offset)


@router.get("/v1/sessions/{session_id:path}")
def session(
    context: Reading,
    session_id: str,
    limit: PageSize = None,
    offset: Offset = 0,
    around: Around = None,
    tools: Tools = True,
) -> history.Transcript:
    """A session or one of its episodes, with its messages, given its id or a unique prefix."""
    return _transcript(history.transcript(context, session_id, limit, offset, around, tools=tools))


@router.get("/v1/show", response_model=history.Transcript)
def show(
    context: Reading,
    session_id: Annotated[str, Query(alias="session")],
    limit: PageSize = None,
    offset: Offset = 0,
    around: Around = None,
    tools: Tools = True,
    form: Format = "json",
) -> Response:
    """As `/v1/sessions/{session_id}`, or as Markdown.

    A commit's hash gives `{commit, project, at, text, files, episodes, evidence}`.
    """
    opened = history.transcript(context, session_id, limit, offset, around, tools=tools)
    if form == "json":
        return answer(opened.transcript or opened.commit)
    text = markdown.document(_transcript(opened))
    private = {"cache-control": "no-store", "x-content-type-options": "nosniff"}
    return Response(text, headers=private, media_type="text/markdown")


def _transcript(opened: history.Opened) -> history.Transcript:
    if opened.transcript is None:
        raise NotFoundError("That is a commit. `/v1/show` gives it as JSON, with its episodes.")
    return opened.transcript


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
