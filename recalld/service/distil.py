"""Distilling what is new, and making a candidate a note."""

import math
import time
from collections.abc import Callable, Collection
from datetime import datetime
from pathlib import Path
from uuid import UUID

import msgspec
import structlog
from msgspec.structs import replace

from recalld.consumers import projector
from recalld.consumers.distiller import BudgetSpentError, Distiller, ErasedMeanwhileError
from recalld.core.errors import UnavailableError
from recalld.core.instance import Instance
from recalld.core.redaction.current import redactor
from recalld.distil import acceptance, fates, inbox, status, threads
from recalld.distil.acceptance import Terms
from recalld.distil.estimate import estimate
from recalld.distil.models import ModelDownError
from recalld.distil.threads import SQL, Thread
from recalld.episodes import writer as episode_writer
from recalld.notes.additions import Saved
from recalld.notes.callers import NoteWriter
from recalld.notes.events import Author
from recalld.service import authors, repositories
from recalld.service.context import Context
from recalld.service.use_case import use_case
from recalld.store.connection import Connection, holding

Show = Callable[[int, int], None]

_LOCK = SQL["lock"], SQL["unlock"]  # One distiller at a time: no question is paid for twice.
log = structlog.get_logger()


class Distilled(msgspec.Struct, frozen=True):
    judge: str
    folded: int
    """Sessions, histories, documents and discussions that had something new."""
    left: int
    """Those that wait, for the model or its budget."""
    model_calls: int
    dead_letters: int
    recorded: int = 0
    """Notes that were written without review."""
    notices: list[str] = []
    model_down: bool = False
    unchecked: int = 0
    """Candidates whose work there was no time to look for in the checkout."""


class DistilReport(msgspec.Struct, frozen=True):
    run: Distilled
    totals: status.Figures
    reads_github: bool


@use_case()
def check_project(context: Context, project: str) -> None:
    """Refuse a wrong name, before a command begins long work."""
    with context.connection() as connection:
        context.project(connection, project)


@use_case(writes=True, all_projects=True, slow=True)
def distil_now(
    context: Context, project: str | None = None, *, everything: bool = False
) -> DistilReport:
    instance = context.instance.current()
    with context.connection() as connection:
        scope = context.scope(connection, project, everything=everything)
        run = distil(instance, connection, scope, context.show_progress)
        totals = status.figures(connection, scope)
    return DistilReport(run, totals, bool(instance.settings.distil.github.repositories))


@use_case(all_projects=True, slow=True)
def estimate_calls(
    context: Context, project: str | None = None, *, everything: bool = False
) -> status.Estimate:
    with context.connection() as connection:
        scope = context.scope(connection, project, everything=everything)
        return estimate(connection, context.instance.current().settings.distil, scope)


def distil(
    instance: Instance,
    connection: Connection,
    projects: Collection[str] | None,
    show: Show = lambda done, total: None,
) -> Distilled:
    """Gather, and then fold all that is new."""
    gathered = repositories.commits(instance, connection, math.inf)
    gathered += repositories.github(instance, connection, now=True)
    projector.drain(connection)
    result = fold_due(instance, connection, projects, show)
    failures = [f"{g.place} cannot be read: {g.error}" for g in gathered if g.error]
    return replace(result, notices=[*failures, *result.notices])


def fold_due(
    instance: Instance,
    connection: Connection,
    projects: Collection[str] | None,
    show: Show = lambda done, total: None,
    *,
    until: float = math.inf,
    before: datetime | None = None,
) -> Distilled:
    """`until` is on the monotonic clock. Sessions that went on after `before` are left."""
    with holding(connection, *_LOCK):
        distiller = Distiller(instance, connection, redactor(instance))
        due = threads.due(connection, projects, has_model=distiller.model is not None)
        ripe = [thread for thread in due if thread.is_ripe(before)]
        result = _fold(distiller, ripe, show, until)
        late = result.left and time.monotonic() >= until  # Checking begins by reading everything.
        unchecked = 0 if late else fates.check(connection, projects, until)
    records = not (instance.settings.distil.review or late or unchecked)
    recorded = _record(instance, connection, projects) if records else 0
    left = result.left + len(due) - len(ripe)
    return replace(result, left=left, recorded=recorded, unchecked=unchecked)


def replay(instance: Instance, connection: Connection, sources: Collection[UUID]) -> None:
    """Fold these threads again. Answers that were sound are reused, and cost nothing."""
    with holding(connection, *_LOCK):
        distiller = Distiller(instance, connection, redactor(instance))
        again = threads.due(connection, None, has_model=False, sources=sources)
        result = _fold(distiller, again, lambda done, total: None, math.inf, afresh=True)
    if result.notices:
        raise UnavailableError(" ".join(result.notices))


def _fold(
    distiller: Distiller, due: list[Thread], show: Show, until: float, *, afresh: bool = False
) -> Distilled:
    folded, trouble, down = 0, None, False
    if due:
        episode_writer.drain(distiller.connection)
    for thread in due:
        show(folded, len(due))
        try:
            distiller.distil(thread, afresh=afresh)
            folded += 1
        except ErasedMeanwhileError:
            log.info("fold_put_off", reason="something was forgotten meanwhile")
        except (BudgetSpentError, ModelDownError) as error:
            trouble, down = distiller.redactor.text(str(error)), isinstance(error, ModelDownError)
        if trouble or time.monotonic() >= until:
            break
    if trouble:
        status.spend(distiller.connection, 0, trouble)
    else:
        distiller.connection.execute(SQL["all_is_well"])
    return Distilled(
        judge=distiller.model.name if distiller.model else distiller.settings.judge,
        folded=folded,
        left=len(due) - folded,
        model_calls=distiller.calls,
        dead_letters=distiller.letters,
        notices=[f"Distillation waits: {trouble}. Nothing is skipped."] if trouble else [],
        model_down=down,
    )


def _record(instance: Instance, connection: Connection, projects: Collection[str] | None) -> int:
    """What contradicts a note, or belongs to no project, still waits for a person."""
    writer = authors.writer(instance, connection, Author("distil", "recalld"))
    with inbox.alone(connection):
        waiting = inbox.contents(connection, projects)
        plain = [item for item in waiting if item.group.project and not item.candidate.supersedes]
        for item in sorted(plain, key=lambda item: item.candidate.at):
            home = at_home(connection, writer, item.group.project)
            acceptance.accept(connection, home, item, Terms(), sign_off=False)
    return len(plain)


def at_home(connection: Connection, writer: NoteWriter, project: str | None) -> NoteWriter:
    """The writer, standing in a project."""
    folder = writer.folder if isinstance(writer.folder, Path) else None
    repository, folder = (
        authors.locate(connection, project, None, folder) if project else (None, None)
    )
    return replace(writer, repository=repository, folder=folder)


def accept(
    connection: Connection,
    writer: NoteWriter,
    prefix: str,
    terms: Terms | None = None,
    batch: int | None = None,
) -> Saved:
    """A person's acceptance is a sign-off. An agent's is not, and lands unverified."""
    with inbox.alone(connection):
        item = inbox.find(connection, writer.limit, prefix)
        writer = replace(writer, author=replace(writer.author, origin="distil"))
        writer, person = at_home(connection, writer, item.group.project), not writer.author.tool
        return acceptance.accept(
            connection, writer, item, terms or Terms(), sign_off=person, batch=batch
        )
