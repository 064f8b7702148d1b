"""Work as it went: a session's episodes, a project's weeks, and a file's lines."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from recalld.api.rest.router import Project, Reading, RequestBody, Router, Text, Writing
from recalld.history.receipts import Injection
from recalld.service import file_blame, resuming, story, timeline

router = Router(tags=["sessions"])

Session = Annotated[str, Query(alias="session")]
OneProject = Annotated[str, Query(description="A project's name or folder.")]
Limit = Annotated[int, Query(ge=1, le=10_000)]
Time = Annotated[str | None, Query(description="As in `/v1/search`.")]


class InjectionVote(RequestBody):
    session: Text
    item: Text = Field(description="One of the injection's `items`.")
    down: bool = Field(True, description="If false, the vote is taken back.")


@router.get("/v1/story")
def session_story(context: Reading, session_id: Session) -> story.SessionStory:
    """A session's episodes and injections, given its id or that of one of its episodes."""
    return story.session_story(context, session_id)


@router.get("/v1/fates")
def session_fates(context: Reading, session_id: Session) -> story.SessionFates:
    """What became of each episode of a session: its fate, and the commits made of it by hand."""
    return story.session_fates(context, session_id)


@router.get("/v1/resumptions")
def list_resumptions(context: Reading, session_id: Session) -> resuming.Resumptions:
    """The shell commands that carry a session on, in its own agent and in each other one."""
    return resuming.list_resumptions(context, session_id)


@router.post("/v1/injections/{id}/vote")
def vote_on_injection(context: Writing, id: str, vote: InjectionVote) -> Injection:
    """History that is voted down is not injected again. A note gets an unhelpful vote."""
    return story.vote_on_injection(context, vote.session, id, vote.item, down=vote.down)


@router.get("/v1/activity")
def session_activity(
    context: Reading,
    project: Project = None,
    tool: Annotated[Text | None, Query(description="Only this agent, such as `codex`.")] = None,
    since: Time = None,
    until: Time = None,
    during: Time = None,
    limit: Limit = 50,
) -> timeline.ActiveSessions:
    """The latest sessions of a period, with when each was active."""
    return timeline.session_activity(context, project, tool, since, until, during, limit)


@router.get("/v1/project/weeks")
def project_weeks(
    context: Reading,
    project: OneProject,
    utc_offset: Annotated[int, Query(gt=-1440, lt=1440, description="In minutes, east.")] = 0,
) -> timeline.Weeks:
    """A project's episodes and tokens, counted by week."""
    return timeline.project_weeks(context, project, utc_offset)


@router.get("/v1/project/timeline")
def project_timeline(
    context: Reading, project: OneProject, since: Time = None, until: Time = None
) -> timeline.ProjectTimeline:
    """What was done, decided, dropped and left open, by branch, and when. Default: today."""
    return timeline.project_timeline(context, project, since or until or "today", until or "today")


@router.get("/v1/project/files")
def edited_files(
    context: Reading,
    project: OneProject,
    part: Annotated[Text, Query(description="A part of the path.")] = "",
    limit: Limit = 50,
) -> file_blame.EditedFiles:
    """The files that a project's episodes edited."""
    return file_blame.edited_files(context, project, part, limit)


@router.get("/v1/project/blame")
def blame_file(
    context: Reading,
    project: OneProject,
    path: Annotated[Text, Query(description="From the repository's top. Git must track it.")],
) -> file_blame.FileBlame:
    """A file of the project's checkout on this machine, with the episode behind each line."""
    return file_blame.blame_file(context, project, path)
