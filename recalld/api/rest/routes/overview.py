"""`/v1/stats`, `/v1/standup` and `/v1/digest`."""

from typing import Annotated

from fastapi import Query

from recalld.api.rest.router import Project, Reading, Router
from recalld.service import overview
from recalld.service.digest import Digest, digest
from recalld.service.standup import Standup, read_standup

router = Router(tags=["overview"])

Period = Annotated[str, Query(description="`today`, `week`, a date, `FIRST..LAST`, …")]
End = Annotated[str | None, Query(description="One end of a range, in place of `period`.")]


@router.get("/v1/stats")
def stats(context: Reading, project: Project = None) -> overview.Stats:
    """Count sessions and messages, by kind, agent and project."""
    return overview.read_stats(context, project)


@router.get("/v1/standup")
def standup(
    context: Reading,
    period: Period = "today",
    project: Project = None,
    since: End = None,
    until: End = None,
) -> Standup:
    """What was done, decided, dropped and left open, by project and branch."""
    return read_standup(context, period, project, since, until)


@router.get("/v1/digest")
def weekly_digest(
    context: Reading,
    period: Period = "week",
    project: Project = None,
    since: End = None,
    until: End = None,
) -> Digest:
    """The same, with a rendering in Markdown."""
    return digest(standup(context, period, project, since, until))
