"""Reading sessions."""

from typing import Annotated
from uuid import UUID

import msgspec

from recalld.episodes import views
from recalld.history import receipts, sessions
from recalld.service.context import Context
from recalld.service.use_case import Count, Offset, use_case

MOST_TEXTS = 1000


class Outline(sessions.Summary, frozen=True):
    resume: str | None
    messages: list[sessions.Heading]
    injections: list[receipts.Injection]


class Texts(msgspec.Struct, frozen=True):
    messages: list[sessions.MessageText]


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


@use_case()
def is_one_project(context: Context, project: str | None, *, everything: bool) -> bool:
    """Whether a read with these arguments leaves out projects that the caller may see."""
    with context.connection() as connection:
        return context.scope(connection, project, everything=everything) != context.access.projects


@use_case()
def session_outline(context: Context, session: str) -> Outline:
    with context.connection() as connection:
        found = sessions.find(connection, session, context.access.projects)
        receipts.settle(connection)
        return Outline(
            **sessions.fields(found),
            resume=sessions.resume_command(found),
            messages=sessions.headings(connection, found),
            injections=receipts.of_session(connection, found.tool, found.session_id),
        )


@use_case()
def message_texts(
    context: Context,
    session: str,
    ids: Annotated[list[UUID], msgspec.Meta(max_length=MOST_TEXTS)],
    characters: Count | None,
) -> Texts:
    with context.connection() as connection:
        found = sessions.find(connection, session, context.access.projects)
        return Texts(sessions.texts(connection, found, ids, characters))
