"""Briefs from this instance's own database, for every face."""

from pathlib import Path

from recalld.api.hooks.rules import redacted
from recalld.auth.access import Access
from recalld.briefs import offers
from recalld.briefs.calls import Brief, Call
from recalld.briefs.composer import Composer
from recalld.core.errors import NotFoundError
from recalld.service import authors
from recalld.service.context import Caller, Context, Services


def own_project(context: Context) -> str | None:
    """The caller's project. One that is beyond its token counts as none, as a hook cannot ask."""
    with context.connection() as connection:
        try:
            return context.project(connection)
        except NotFoundError:
            return None


def brief(context: Context, call: Call, project: str | None, deadline: float | None) -> Brief:
    instance = context.instance.current()
    if instance.settings.embeddings.url:  # The prompt is about to leave this process.
        call = redacted(instance, call)

    composer = Composer(
        context.connection,
        lambda connection: authors.caller_reader(context, connection, None),
        context.searcher,
        instance.settings.briefs,
        context.machine,
        project,
        unlimited=context.access.projects is None,
        deadline=deadline,
    )
    return composer.answer(call)


class Local:
    """The hook socket's memory, on a machine that has the database."""

    def __init__(self, services: Services) -> None:
        self._services = services

    def answer(self, call: Call, folder: Path | None, deadline: float) -> Brief:
        caller = Caller(client=call.tool, session=call.session, folder=folder)
        context = Context(self._services, Access(), caller)
        return brief(context, call, own_project(context), deadline)

    def withdraw(self, marker: str) -> None:
        with self._services.pool.connection() as connection:
            offers.withdraw(connection, self._services.instance.identity.machine, marker)
