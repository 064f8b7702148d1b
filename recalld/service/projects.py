"""Listing, renaming and merging projects."""

from pathlib import Path

import msgspec

from recalld.history import projects
from recalld.service.context import Context
from recalld.service.use_case import use_case


class Projects(msgspec.Struct, frozen=True):
    projects: list[projects.Project]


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
