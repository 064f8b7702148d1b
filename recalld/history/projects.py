"""Projects: naming them, finding the one that is meant, renaming and merging."""

from datetime import datetime
from itertools import count
from pathlib import Path

import msgspec

from recalld.core.errors import NotFoundError, RecalldError
from recalld.core.events import Repository
from recalld.core.git.checkout import apparent_top, real
from recalld.core.git.config import UnreadableRepositoryError
from recalld.core.git.identity import repository_of
from recalld.core.instance import expanded
from recalld.core.text import printable
from recalld.store.connection import Connection, fetch
from recalld.store.queries import queries

SQL = queries("projects")
_NAME, _MERGE = "project_name", "project_merge"
_NAME_LIMIT = 200


class Project(msgspec.Struct, frozen=True):
    id: str
    name: str
    folder: str
    sessions: int
    last_at: datetime | None
    tools: list[str]
    merged: list[str]
    """The names of the projects that were merged into this one."""


class _Row(msgspec.Struct, frozen=True):
    id: str
    name: str
    folder: str
    merged_into: str | None


def projects(connection: Connection) -> list[Project]:
    return fetch(connection, Project, SQL["list"])


def ensure(connection: Connection, repository: Repository, machine: str | None = None) -> str:
    """The id of the project that a repository belongs to, which is added if it is new.

    A name is kept as a decision, so that a rebuild gives each project the name that it had.
    """
    row = connection.execute(SQL["effective"], {"id": repository.identity}).fetchone()
    if row == (repository.identity,):
        return repository.identity
    with connection.transaction():
        connection.execute(SQL["lock"])
        names, merges = _decided(connection, _NAME), _decided(connection, _MERGE)
        if repository.identity not in names:
            _introduce(connection, repository, machine, names)
        target = merges.get(repository.identity, repository.identity)
        for project in {repository.identity, target}:
            fields = {"id": project, "name": names[project], "folder": repository.folder}
            connection.execute(SQL["insert"], fields | {"merged_into": merges.get(project)})
    return target


def _introduce(
    connection: Connection, repository: Repository, machine: str | None, names: dict[str, str]
) -> None:
    """Name a new project. If it was known by its folder alone until now, it takes that over."""
    old, new = f"path:{repository.folder}", repository.identity
    [(grown,)] = connection.execute(SQL["used_only_on"], {"id": old, "machine": machine})
    if grown:
        names[new] = names[old]
        names[old] = _free_name(repository, set(names.values()))
        _rename(connection, old, names[old])
        _merge(connection, old, new)
    else:
        names[new] = _free_name(repository, set(names.values()))
    _decide(connection, _NAME, new, names[new])


def _rename(connection: Connection, project: str, name: str) -> None:
    _decide(connection, _NAME, project, name)
    connection.execute(SQL["rename"], {"id": project, "name": name})


def _merge(connection: Connection, old: str, new: str) -> None:
    for (merged,) in connection.execute(SQL["merge"], {"id": old, "into": new}).fetchall():
        _decide(connection, _MERGE, merged, new)


def _decided(connection: Connection, kind: str) -> dict[str, str]:
    return dict(connection.execute(SQL["decided"], {"kind": kind}).fetchall())


def _decide(connection: Connection, kind: str, project: str, value: str) -> None:
    connection.execute(SQL["decide"], {"kind": kind, "id": project, "value": value})


def _free_name(repository: Repository, taken: set[str]) -> str:
    """`api`, or if that is taken `acme/api`, or `api-2`."""
    kind, _, rest = repository.identity.partition(":")
    parts = (rest if kind == "remote" else repository.folder).strip("/").split("/")
    short = repository.name[:_NAME_LIMIT] or "root"
    for name in (short, "/".join(parts[-2:])[-_NAME_LIMIT:]):
        if name and name not in taken:
            return name
    return next(name for number in count(2) if (name := f"{short}-{number}") not in taken)


def scope(connection: Connection, project: str | None, *, folder: Path | None = None) -> str | None:
    """The id of the project to read, or None for all of them.

    `project` is a name or a folder. Without it, the scope is the project of `folder`, if any.
    """
    if not (project or folder):
        return None
    rows = fetch(connection, _Row, SQL["all"])
    if not project:
        return _of_folder(rows, folder) if folder else None
    for row in rows:
        if project in (row.name, row.id):
            return row.merged_into or row.id
    named = (folder or Path("/")) / expanded(project)
    if "\0" not in project and (found := _of_folder(rows, named)):
        return found
    raise NotFoundError(f"There is no project {project!r}. `recalld projects` lists them.")


def _of_folder(rows: list[_Row], folder: Path) -> str | None:
    """A repository is a project even with no sessions; another folder, once one ran in it."""
    effective = {row.id: row.merged_into or row.id for row in rows}
    folder, by_folder = real(folder), {row.folder: effective[row.id] for row in rows}
    try:
        if repository := repository_of(folder):
            return effective.get(repository.identity, repository.identity)
    except UnreadableRepositoryError:
        # Use the project that was recorded for this checkout, as None would mean all projects.
        if recorded := by_folder.get(str(apparent_top(folder))):
            return recorded
        raise
    return effective.get(f"path:{folder}") or by_folder.get(str(folder))


def known(connection: Connection, project: str, folder: Path) -> str:
    found = scope(connection, project, folder=folder)
    if not found or not connection.execute(SQL["effective"], {"id": found}).fetchone():
        raise NotFoundError(f"Nothing is stored for {project!r}. `recalld projects` lists what is.")
    return found


def rename(connection: Connection, project: str, name: str, folder: Path) -> None:
    if not name.strip() or len(name) > _NAME_LIMIT or printable(name) != name or "\n" in name:
        raise RecalldError(f"A project's name is one line of 1 to {_NAME_LIMIT} characters.")
    with connection.transaction():
        connection.execute(SQL["lock"])
        found = known(connection, project, folder)
        if any(
            name == held and other != found for other, held in _decided(connection, _NAME).items()
        ):
            raise RecalldError(f"The name {name!r} is taken. `recalld projects merge` joins two.")
        _rename(connection, found, name)


def merge(connection: Connection, project: str, into: str, folder: Path) -> None:
    """Make two projects one. The first one's name and folders go on working."""
    with connection.transaction():
        connection.execute("LOCK sources")  # No projector may add to the old project meanwhile.
        connection.execute(SQL["lock"])
        old, new = known(connection, project, folder), known(connection, into, folder)
        if old == new:
            raise RecalldError(f"{project!r} and {into!r} are one project already.")
        _merge(connection, old, new)
