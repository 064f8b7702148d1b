"""Reading sessions."""

from recalld.episodes import views
from recalld.history import sessions
from recalld.service.context import Context
from recalld.service.use_case import Count, Offset, use_case


@use_case()
def recent(
    context: Context,
    project: str | None = None,
    limit: Count = 20,
    offset: Offset = 0,
    *,
    everything: bool = False,
) -> sessions.Recent:
    with context.connection() as connection:
        scope = context.scope(connection, project, everything=everything)
        return sessions.latest(connection, scope, limit, offset)


@use_case()
def transcript(
    context: Context,
    session: str,
    limit: Count | None = None,
    offset: Offset = 0,
    around: str | None = None,
) -> views.Transcript:
    """`session` is an id or a unique prefix. `around` starts just before that message."""
    with context.connection() as connection:
        found = sessions.find(connection, session, context.access.projects)
        if around is not None:
            offset = sessions.start_around(sessions.order(connection, found), around, limit)
        page = sessions.transcript(connection, found, offset, limit)
        return views.with_episodes(connection, found, page, context.caller.folder)
