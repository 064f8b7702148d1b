"""Which project here an imported note or session belongs to."""

import shlex
from collections.abc import Callable
from functools import cache

from msgspec.structs import replace

from recalld.core.events import Repository
from recalld.core.git.checkout import is_folder
from recalld.core.git.identity import find_repository, of_folder
from recalld.core.text import one_line, storable
from recalld.history import projects
from recalld.history.directory import Directory
from recalld.importers.items import ProjectHint
from recalld.importers.report import ImportReport
from recalld.store.connection import Connection
from recalld.store.queries import queries

SQL = queries("imports")

_NAME_LIMIT = 200


class ProjectFinder:
    """`here` is the current folder's project, and `chosen` the one that the user named."""

    def __init__(
        self,
        connection: Connection,
        report: ImportReport,
        redact: Callable[[str], str],
        here: Repository,
        chosen: Repository | None,
    ) -> None:
        self._report, self._redact = report, redact
        self.here, self.chosen = here, chosen
        self._directory = Directory(connection)
        self._by_name = {
            name: Repository(project.id, project.name, project.folder)
            for project in projects.projects(connection)
            for name in (project.name, *project.merged)
        }
        self._by_session = {id: project for _, id, project in connection.execute(SQL["sessions"])}
        self._at = cache(lambda folder: find_repository(folder) or of_folder(folder))

    def of(self, home: ProjectHint) -> Repository | None:
        """None if the input says nothing of a project."""
        found = self.chosen or self._find(home)
        if found is None:
            return None
        name = self._directory.name(self._directory.effective(found.identity))
        return replace(found, name=name or found.name)

    def _find(self, home: ProjectHint) -> Repository | None:
        name = one_line(self._redact(storable(home.name or "")), _NAME_LIMIT)
        if home.repository:
            return replace(home.repository, name=name or home.repository.name)
        if of_session := self._directory.repository(self._by_session.get(home.session_id) or ""):
            return of_session
        if not name:
            return self._at(home.folder) if home.folder and is_folder(home.folder) else None
        if name not in self._by_name:
            self._by_name[name] = self._introduce(name, home)
        return self._by_name[name]

    def _introduce(self, name: str, home: ProjectHint) -> Repository:
        if home.folder and home.folder.is_absolute() and is_folder(home.folder):
            return replace(self._at(home.folder), name=name)
        if self.here.name == name:
            return self.here
        self._report.notice(
            f"No repository is known for the project {name}. To join it to yours, run"
            f" `recalld projects merge {shlex.quote(name)} PROJECT`."
        )
        return Repository(f"import:{name}", name, "")
