"""Briefs: for a hook, for a preview, and for a joined machine to keep."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec.structs import replace

from recalld.agents import MODULES
from recalld.auth.access import Access, ForbiddenError
from recalld.briefs import intent, offers, offline_selection, unrecorded
from recalld.briefs.calls import Brief, Call, Outcome, cleaned
from recalld.briefs.composer import Composer
from recalld.briefs.offline_cache import Standby
from recalld.core.errors import NotFoundError, RecalldError, UnavailableError
from recalld.core.git.identity import of_remote
from recalld.core.redaction.current import redactor
from recalld.history.directory import Directory
from recalld.notes.cache import cached_notes
from recalld.service import authors, offline_briefs
from recalld.service.context import Caller, Context, Services
from recalld.service.use_case import use_case

Seconds = Annotated[float, msgspec.Meta(le=10)]
"""How long the model and the history may take."""


@use_case(needs_model=True, offline=True)
def ask_brief(
    context: Context,
    call: Call,
    project: str | None = None,
    remote: str | None = None,
    seconds: Seconds | None = None,
) -> Brief:
    """For a project, or the one with this git `remote`, or the caller's own."""
    deadline = None if seconds is None else time.monotonic() + seconds
    try:
        found = _project(context, project, remote)
    except UnavailableError as away:
        if project or not context.instance.membership:
            raise
        cached = offline_briefs.answer(context.instance, call, context.caller.folder)
        return replace(cached, notices=[str(away)])
    return brief(context, _checked(call), found, deadline)


@use_case()
def hook_brief(context: Context, call: Call, seconds: Seconds) -> Brief:
    """For an agent's hook. Another machine is also told whether its cached notes are current."""
    deadline = time.monotonic() + seconds
    context.searcher.expect_prompts()
    found = brief(context, _checked(call), own_project(context), deadline)
    if context.caller.token is None:
        return found
    with context.connection() as connection:
        return replace(found, revision=cached_notes(connection).revision)


@use_case()
def offline_notes(context: Context, revision: str | None = None) -> Standby:
    with context.connection() as connection:
        reader = authors.caller_reader(context, connection, context.access.projects)
        return offline_selection.select(connection, reader, revision)


@use_case(writes=True)
def report_hooks(
    context: Context,
    counts: Sequence[tuple[str, str, Annotated[int, msgspec.Meta(gt=0, lt=2**40)]]],
    withdrawn: Sequence[str],
) -> None:
    """`counts` are of calls, by agent and outcome. `withdrawn` are markers that never arrived."""
    if context.caller.machine is None:
        raise ForbiddenError("Only a joined machine reports on its hooks.")
    calls = [(_known(tool), Outcome.named(outcome), count) for tool, outcome, count in counts]
    with context.connection() as connection, connection.transaction():
        offers.count_calls(connection, context.machine, calls)
        for marker in withdrawn:
            offers.withdraw(connection, context.machine, marker)


def _checked(call: Call) -> Call:
    _known(call.tool)
    return cleaned(call)


def _known(tool: str) -> str:
    if tool not in MODULES:
        raise RecalldError(f"This hub knows no agent {tool[:50]!r}. Upgrade it.")
    return tool


def _project(context: Context, name: str | None, remote: str | None) -> str | None:
    """The one that is named, or else the caller's, or else the only one that its token reaches."""
    with context.connection() as connection:
        if remote and not name:
            repository = of_remote(remote, Path("/"))
            project = Directory(connection).effective(repository.identity) if repository else None
            return project if context.access.allows(project) else None
        found, reach = context.project(connection, name), context.access.projects or ()
        return found or (min(reach) if len(reach) == 1 and not context.caller.location else None)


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
        redact = redactor(instance).text
        call = replace(call, prompt=redact(call.prompt), command=redact(call.command))

    composer = Composer(
        context.connection,
        lambda connection: authors.caller_reader(context, connection, None),
        context.searcher,
        instance.settings.briefs,
        context.machine,
        project,
        unlimited=context.access.projects is None,
        deadline=deadline,
        place=context.caller.place,
        may_record=not context.access.read_only,
    )
    found = composer.answer(call)
    if context.access.read_only:
        return unrecorded.without_repeats(found, call, context.caller.token)
    return found


def prepare(services: Services) -> None:
    """Load what takes most of a hook's time on first use. It waits for no network."""
    if not services.instance.settings.embeddings.url:
        intent.warm(services.searcher)


class Local:
    """The hook socket's memory, on a machine that has the database."""

    def __init__(self, services: Services) -> None:
        self._services = services

    def answer(self, call: Call, folder: Path | None, deadline: float) -> Brief:
        caller = Caller(client=call.tool, session=call.session, folder=folder)
        context = Context(self._services, Access(), caller)
        return hook_brief(context, call, deadline - time.monotonic())

    def withdraw(self, marker: str) -> None:
        with self._services.pool.connection() as connection:
            offers.withdraw(connection, self._services.instance.identity.machine, marker)
