"""When work was done. Times are not cut into days here, as the reader may be in another zone."""

from datetime import UTC, date, datetime, timedelta
from typing import Annotated

import msgspec
from msgspec.structs import asdict

from recalld.core.errors import RecalldError
from recalld.core.periods import parse_range
from recalld.history import sessions
from recalld.service import history, overview
from recalld.service.context import Context
from recalld.service.standup import BranchWork, CommitLine, read_standup
from recalld.service.use_case import Count, use_case
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("timeline")
_FIRST, _LAST = datetime(1000, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)

Minutes = Annotated[int, msgspec.Meta(gt=-1440, lt=1440)]
"""East of UTC."""


class ActiveSession(history.Summary, frozen=True):
    active: list[datetime]
    """The time of its last message in each quarter of an hour in which it had one."""


class ActiveSessions(msgspec.Struct, frozen=True):
    sessions: list[ActiveSession]
    complete_from: datetime | None
    """If the limit left sessions out: none of those has a later message."""


class Week(msgspec.Struct, frozen=True):
    week: date
    """Its Monday."""
    episodes: int
    """Those that began or ended in it."""
    tokens: overview.Tokens


class Weeks(msgspec.Struct, frozen=True):
    weeks: list[Week]
    """Those with any work, the earliest first."""


class ProjectTimeline(msgspec.Struct, frozen=True):
    branches: list[BranchWork] = []
    active: dict[str, list[datetime]] = {}
    """As a session's, by episode. One is absent if only its commit lies in the period."""
    commits_without_session: list[CommitLine] = []
    notices: list[str] = []


@use_case()
def session_activity(
    context: Context,
    project: str | None = None,
    tool: str | None = None,
    since: str | None = None,
    until: str | None = None,
    during: str | None = None,
    limit: Count = 50,
) -> ActiveSessions:
    start, end = parse_range(since, until, during, datetime.now(UTC))
    period = {"since": start or _FIRST, "until": end or _LAST}
    with context.connection() as connection:
        scope = context.scope(connection, project)
        wanted = {"projects": None if scope is None else list(scope), "tool": tool}
        rows = connection.execute(sessions.SQL["active"], wanted | period | {"limit": limit + 1})
        latest = rows.fetchall()
        numbers = [number for number, _ in latest[:limit]]
        found = sessions.by_numbers(connection, numbers)
        rows = connection.execute(sessions.SQL["activity"], period | {"sessions": numbers})
        active: dict[int, list[datetime]] = dict(rows.fetchall())
        listed = [
            ActiveSession(**asdict(summary), active=active.get(session.number, []))
            for session, summary in zip(found, history.summaries(connection, found), strict=True)
        ]
    return ActiveSessions(listed, latest[limit][1] if len(latest) > limit else None)


@use_case()
def project_weeks(context: Context, project: str, utc_offset: Minutes = 0) -> Weeks:
    offset = timedelta(minutes=utc_offset)
    with context.connection() as connection:
        found = required_project(context, connection, project)
        rows = connection.execute(SQL["weeks"], {"project": found, "offset": offset})
        episodes = {week.date(): count for week, count in rows}
        tokens = overview.weekly_tokens(connection, [found], offset)
    return Weeks(
        [
            Week(week, episodes.get(week, 0), tokens.get(week, overview.Tokens()))
            for week in sorted(episodes.keys() | tokens.keys())
        ]
    )


@use_case(slow=True)
def project_timeline(context: Context, project: str, since: str, until: str) -> ProjectTimeline:
    """What `standup` reports of a period, with when each episode was worked on."""
    with context.connection() as connection:
        required_project(context, connection, project)
    report = read_standup(context, "", project, since, until)
    for work in report.projects:
        ids = [task.id for branch in work.branches for task in branch.episodes]
        wanted = {"ids": ids, "since": report.since, "until": report.until}
        with context.connection() as connection:
            rows = connection.execute(SQL["activity"], wanted)
            active: dict[str, list[datetime]] = dict(rows.fetchall())
        return ProjectTimeline(work.branches, active, work.commits_without_session, work.notices)
    return ProjectTimeline()


def required_project(context: Context, connection: Connection, name: str) -> str:
    if found := context.project(connection, name):
        return found
    raise RecalldError("Name a project. `recalld projects` lists them.")
