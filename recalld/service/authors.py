"""Readers and writers of notes, for the console, REST, MCP and hooks."""

import dataclasses
import os
import pwd
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from recalld.agents.registry import client_agent
from recalld.core.errors import NotFoundError, RecalldError
from recalld.core.events import Repository
from recalld.core.git.checkout import is_folder, real
from recalld.core.git.identity import find_repository, of_folder
from recalld.core.instance import Instance, expanded
from recalld.core.invocation import environment
from recalld.core.redaction.current import redactor
from recalld.core.text import one_line, storable
from recalld.history.directory import Directory
from recalld.notes import callers, lookup, working_copies
from recalld.notes.callers import Fallback, NoteReader, NoteWriter, RemoteCheckout, Where
from recalld.notes.events import Author
from recalld.notes.lookup import find
from recalld.notes.views import Note
from recalld.service.context import Context
from recalld.service.recorder import record
from recalld.store.connection import Connection


def reader(
    instance: Instance,
    connection: Connection,
    projects: frozenset[str] | None,
    folder: Where | None,
    session_id: str | None = None,
) -> NoteReader:
    return NoteReader(instance, projects, folder, session_id, partial(record, instance, connection))


def writer(
    instance: Instance,
    connection: Connection | None,
    author: Author,
    folder: Where | None = None,
    repository: Repository | None = None,
) -> NoteWriter:
    recorder = partial(record, instance, connection)
    return NoteWriter(instance, author, recorder, redactor(instance).text, repository, folder)


def console_author(instance: Instance, session_id: str | None = None) -> Author:
    """Whoever runs this process."""
    environ = instance.environ
    session_id = session_id or callers.session_at_work(environ)
    return Author("cli", _account(), callers.agent_at_work(environ), _name(session_id))


def require_person_at_console(instance: Instance, act: str) -> None:
    """For a command that would do much before its use case could refuse an agent."""
    callers.require_person(console_author(instance), act)


def repository_at(folder: Path) -> Repository:
    """A folder that is in no repository is a project of its own."""
    return find_repository(folder) or of_folder(real(folder))


def locate(
    connection: Connection, project: str, name: str | None, folder: Path | None
) -> tuple[Repository | None, Path | None]:
    """The repository of the project with this id, and its checkout if there is one here.

    `name` is what the caller called it, which may be a folder, and `folder` is where the caller is.
    """
    directory = Directory(connection)
    known = directory.repository(project)
    named = (folder or Path("/")) / expanded(name) if name else None
    for place in (folder, named, Path(known.folder) if known else None):
        if place and is_folder(place):
            repository = repository_at(place)
            if directory.effective(repository.identity) == project:
                return repository, place
    return known, None


def _where(context: Context) -> Where | None:
    afar = context.caller.whereabouts
    try:
        return (
            msgspec.convert(afar.glimpse, RemoteCheckout | None) if afar else context.caller.folder
        )
    except msgspec.ValidationError as error:
        raise RecalldError(f"The header Recalld-Whereabouts is malformed: {error}") from error


def own_repository(context: Context) -> Repository | None:
    """That of the caller's folder, which may be on another machine."""
    caller = context.caller
    if caller.whereabouts:
        return caller.whereabouts.here.project if caller.whereabouts.here else None
    return repository_at(caller.folder) if caller.folder and is_folder(caller.folder) else None


def _caller_locate(
    context: Context, connection: Connection, project: str, name: str | None
) -> tuple[Repository | None, Where | None]:
    """As `locate`, from where the caller stands."""
    afar = context.caller.whereabouts
    if afar is None:
        return locate(connection, project, name, context.caller.folder)
    spot = afar.named or afar.here
    if spot and Directory(connection).effective(spot.project.identity) == project:
        return spot.project, _where(context)
    return locate(connection, project, None, None)


def caller_reader(
    context: Context, connection: Connection, projects: frozenset[str] | None
) -> NoteReader:
    plain = reader(context.instance, connection, projects, _where(context), context.caller.session)
    return replace(plain, fallback=context.caller.fallback)


def in_checkout(context: Context, connection: Connection, checkout: str | None) -> Context:
    """The caller, standing in a known checkout's folder, or in none with a `Fallback`."""
    if not checkout:
        return context
    fallback: Fallback = "default-branch" if checkout == "default-branch" else "home"
    folder = None if checkout == fallback else Path(checkout)
    machine, projects = context.instance.identity.machine, context.access.projects
    if folder and checkout not in {
        c.folder for c in working_copies.known(connection, machine, projects)
    }:
        raise NotFoundError(
            f"There is no checkout {checkout[:200]!r}. GET /v1/checkouts lists them."
        )
    caller = dataclasses.replace(context.caller, folder=folder, whereabouts=None, fallback=fallback)
    return dataclasses.replace(context, caller=caller)


def caller_author(context: Context) -> Author:
    """Over REST, only a client named as an agent is one."""
    caller = context.caller
    agent = client_agent(caller.client or "")
    tool = agent or (_name(caller.client) if caller.origin == "mcp" else None)
    origin = "cli" if caller.machine and caller.origin == "rest" else caller.origin
    return Author(origin, caller.token or _account(), tool, _name(caller.session), caller.machine)


def caller_writer(context: Context, connection: Connection | None) -> NoteWriter:
    """For acting on notes that exist."""
    author = caller_author(context)
    plain = writer(context.instance, connection, author, _where(context))
    return replace(plain, limit=context.access.projects, fallback=context.caller.fallback)


def successor_writer(context: Context, connection: Connection, id: str) -> tuple[NoteWriter, Note]:
    """A note, and a writer that stands where it was written, for the one that replaces it."""
    author, directory = caller_writer(context, connection), Directory(connection)
    old = lookup.get(connection, author.reader, id)
    written = find(connection, directory, author.reader, old.id).written
    projects = sorted(directory.tenants().get(written.tenant or "", ()))
    if written.repository:
        projects = [directory.effective(written.repository.identity)]
    if projects:
        repository, folder = _caller_locate(context, connection, projects[0], None)
        author = replace(author, repository=repository or written.repository, folder=folder)
    if written.scope == "session":
        author = replace(author, author=replace(author.author, session_id=old.session_id))
    return author, old


def project_writer(context: Context, connection: Connection, project: str | None) -> NoteWriter:
    """For a new note, in the project that is named or else in the caller's own."""
    author = caller_writer(context, connection)
    if found := context.project(connection, project):
        name = project or context.caller.project
        repository, place = _caller_locate(context, connection, found, name)
        return replace(author, repository=repository, folder=place)
    return replace(author, repository=own_repository(context))


def _name(text: str | None) -> str | None:
    return storable(one_line(text, 200)) or None if text else None


def _account() -> str:
    """As `getpass.getuser`, by the variables of whoever ran the command."""
    named = filter(None, map(environment().get, ("LOGNAME", "USER", "LNAME", "USERNAME")))
    try:
        return storable(next(named, None) or pwd.getpwuid(os.getuid()).pw_name)
    except KeyError:  # A container's user may have no name.
        return str(os.getuid())
