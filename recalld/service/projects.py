"""Listing, renaming and merging projects, and grouping them in tenants."""

from functools import partial
from pathlib import Path

import msgspec

from recalld.core.errors import NotFoundError
from recalld.history import directory, projects
from recalld.history.projects import Project
from recalld.notes import tenants
from recalld.service import authors
from recalld.service.context import Context
from recalld.service.recorder import record
from recalld.service.use_case import use_case


class Projects(msgspec.Struct, frozen=True):
    projects: list[Project]


@use_case()
def list_projects(context: Context) -> Projects:
    with context.connection() as connection:
        return Projects([p for p in projects.projects(connection) if context.access.allows(p.id)])


@use_case(hub_only=True)
def rename_project(context: Context, project: str, name: str, folder: Path) -> None:
    with context.connection() as connection:
        projects.rename(connection, project, name, folder)


@use_case(hub_only=True)
def merge_projects(context: Context, project: str, into: str, folder: Path) -> None:
    with context.connection() as connection:
        projects.merge(connection, project, into, folder)


class Tenants(msgspec.Struct, frozen=True):
    tenants: list[directory.Tenant]


@use_case(all_projects=True)
def list_tenants(context: Context) -> Tenants:
    """The tenants and their projects."""
    with context.connection() as connection:
        return Tenants(directory.tenants(connection))


@use_case(hub_only=True)
def assign_tenant(context: Context, names: list[str], tenant: str | None, folder: Path) -> Tenants:
    """Without `names` it is the folder's project. Without `tenant` they leave theirs."""
    with context.connection() as connection:
        repositories = [] if names else [authors.repository_at(folder)]
        for name in names:
            found = projects.scope(connection, name, folder=folder)
            repository = authors.locate(connection, found, name, folder)[0] if found else None
            if repository is None:
                raise NotFoundError(f"There is no project {name!r}. `recalld projects` lists them.")
            repositories.append(repository)
        recorder = partial(record, context.instance, connection)
        tenants.assign(connection, recorder, repositories, tenant)
        return Tenants(directory.tenants(connection))
