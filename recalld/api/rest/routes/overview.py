"""`/v1/stats`, `/v1/standup` and `/v1/digest`."""

from typing import Annotated

from fastapi import Query

from recalld.api.rest.router import Project, Reading, Router
from recalld.service import overview
from recalld.service.digest import Digest, digest

router = Router(tags=["overview"])

Period = Annotated[str, Query(description="`today`, `yesterday`, `week`, `last week`, a date, …")]


@router.get("/v1/stats")
def stats(context: Reading, project: Project = None) -> overview.Stats:
    """Count sessions and messages, by kind, agent and project."""
    return overview.read_stats(context, project)


@router.get("/v1/standup")
def standup(
    context: Reading, period: Period = "today", project: Project = None
) -> overview.Standup:
    """What was worked on, by project."""
    return overview.read_standup(context, period, project)


@router.get("/v1/digest")
def weekly_digest(context: Reading, period: Period = "week", project: Project = None) -> Digest:
    """The same, with a rendering in Markdown."""
    return digest(standup(context, period, project))
