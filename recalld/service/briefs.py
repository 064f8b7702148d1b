"""Briefs from this instance's own database, for every face."""

from pathlib import Path

from recalld.api import noting
from recalld.api.context import Caller, Context, Services
from recalld.api.hooks.rules import current, load_redactor, redacted
from recalld.core.errors import NotFoundError
from recalld.memory.access import Access
from recalld.memory.briefs import checkup, receipts
from recalld.memory.briefs.calls import Brief, Call
from recalld.memory.briefs.composing import Composer


def own_project(context: Context) -> str | None:
    """The caller's project. One that is beyond its token counts as none, as a hook cannot ask."""
    with context.connection() as connection:
        try:
            return context.project(connection)
        except NotFoundError:
            return None


def brief(context: Context, call: Call, project: str | None, deadline: float | None) -> Brief:
    instance = current(context.instance)
    if instance.settings.embeddings.url:  # The prompt is about to leave this process.
        call = redacted(instance, call)

    composer = Composer(
        context.connection,
        lambda connection: noting.caller_reader(context, connection, None),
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
            receipts.withdraw(connection, self._services.instance.identity.machine, marker)

    def tend(self) -> None:
        if self._services.instance.settings.embeddings.url:
            load_redactor(self._services.instance)
        with self._services.pool.connection() as connection:
            checkup.collect_failures(connection, self._services.instance)
            receipts.settle(connection)
