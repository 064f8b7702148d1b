"""The projects, with their merges and the tenants that group them."""

from collections.abc import Collection
from typing import NamedTuple

import msgspec

from recalld.core.events import Repository
from recalld.store.connection import Connection
from recalld.store.queries import queries


class _Project(NamedTuple):
    id: str
    effective: str
    name: str
    folder: str
    tenant: str | None


class Reach(NamedTuple):
    """Projects, with those that were merged into them, and their tenants. None is everything."""

    projects: frozenset[str] | None
    tenants: frozenset[str]

    def covers(self, project: str | None, tenant: str | None) -> bool:
        if self.projects is None:
            return True
        return tenant in self.tenants if tenant else project is None or project in self.projects


class Directory:
    """The projects as of one moment. With no connection, none is known."""

    def __init__(self, connection: Connection | None) -> None:
        found = connection.execute(queries("notes")["projects"]).fetchall() if connection else []
        self._projects = {row[0]: _Project(*row) for row in found}

    def effective(self, project: str) -> str:
        return self._projects[project].effective if project in self._projects else project

    def name(self, project: str) -> str | None:
        return self._projects[project].name if project in self._projects else None

    def tenant(self, project: str) -> str | None:
        return self._projects[project].tenant if project in self._projects else None

    def repository(self, project: str) -> Repository | None:
        row = self._projects.get(project)
        return Repository(row.id, row.name, row.folder) if row else None

    def in_folder(self, folder: str) -> set[str]:
        return {row.id for row in self._projects.values() if row.folder == folder}

    def tenants(self) -> dict[str, set[str]]:
        members: dict[str, set[str]] = {}
        for row in self._projects.values():
            if row.tenant:
                members.setdefault(row.tenant, set()).add(row.effective)
        return members

    def reach(self, projects: Collection[str] | None) -> Reach:
        if projects is None:
            return Reach(None, frozenset())
        wanted = set(map(self.effective, projects))
        rows = [row for row in self._projects.values() if row.effective in wanted]
        tenants = frozenset(row.tenant for row in rows if row.tenant)
        return Reach(frozenset(wanted | {row.id for row in rows}), tenants)


class Tenant(msgspec.Struct, frozen=True):
    name: str
    projects: list[str]
    """Their names."""


def tenants(connection: Connection) -> list[Tenant]:
    directory = Directory(connection)
    return [
        Tenant(name, sorted(directory.name(member) or member for member in members))
        for name, members in sorted(directory.tenants().items())
    ]


def projects_of(connection: Connection, name: str) -> set[str]:
    """The ids of a tenant's projects, after merges. Empty if there is no such tenant."""
    return Directory(connection).tenants().get(name, set())
