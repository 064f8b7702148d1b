"""The checkouts on this machine that a reader may have notes judged in."""

from collections.abc import Collection
from pathlib import Path

import msgspec

from recalld.core.git.checkout import Checkout
from recalld.history.directory import Directory
from recalld.notes.cache import cached_notes
from recalld.notes.checkouts import CheckoutStates
from recalld.notes.states import SQL
from recalld.store.connection import Connection


class WorkingCopy(msgspec.Struct, frozen=True):
    project: str
    """The project's name."""
    folder: str
    branch: str | None
    """None when HEAD is detached."""


def known(
    connection: Connection, machine: str, projects: Collection[str] | None
) -> list[WorkingCopy]:
    """Of projects with anchored notes: where notes were written or agents ran, and worktrees."""
    directory = Directory(connection)
    sites, homes = CheckoutStates(directory, machine), dict[str, set[str]]()
    for note, *_ in cached_notes(connection).by_stamp.values():
        if note.anchors and (repository := note.written.repository):
            homes.setdefault(directory.effective(repository.identity), set()).add(repository.folder)

    def checkouts(project: str, folders: Collection[Path | str]) -> dict[Checkout, str | None]:
        return {
            site.checkout: site.position.branch
            for site in map(sites.at, folders)
            if site and project in site.identities and isinstance(site.checkout, Checkout)
        }

    found = []
    for project, folders in homes.items():
        if projects is None or project in projects:
            where = {"project": project, "machine": machine}
            folders.update(f for (f,) in connection.execute(SQL["session_folders"], where))
            used = checkouts(project, folders)
            linked = checkouts(project, {top for each in used for top in each.worktrees()})
            name = directory.name(project) or project
            found += [WorkingCopy(name, str(c.top), b) for c, b in (used | linked).items()]
    return sorted(found, key=lambda copy: (copy.project, copy.folder))
