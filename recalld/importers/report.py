"""What an import did with each thing that it found."""

import msgspec

from recalld.core.events import Repository
from recalld.core.text import one_line, storable
from recalld.importers.items import Skipped

KNOWN = "here already"
FORGOTTEN = "forgotten here"

_EXAMPLES = 10


class Skips(msgspec.Struct):
    reason: str
    lost: bool
    count: int = 0
    where: list[str] = []
    """The first few."""


class Preview(msgspec.Struct, frozen=True):
    kind: str
    project: str | None
    text: str


class ImportReport(msgspec.Struct):
    """The counts are of what is new, or in a dry run would be."""

    dry_run: bool
    notes: int = 0
    sessions: int = 0
    messages: int = 0
    projects: dict[str, int] = {}
    """How many of the notes went to each."""
    skipped: list[Skips] = []
    notices: list[str] = []
    preview: list[Preview] = []
    """In a dry run, the start of each note."""

    def skip(self, item: Skipped) -> None:
        group = next((group for group in self.skipped if group.reason == item.reason), None)
        if group is None:
            self.skipped.append(group := Skips(item.reason, item.lost))
        group.count += item.count
        if len(group.where) < _EXAMPLES:
            group.where.append(storable(item.where))

    def add_note(self, kind: str, text: str, repository: Repository | None) -> None:
        self.notes += 1
        name = repository.name if repository else None
        if name:
            self.projects[name] = self.projects.get(name, 0) + 1
        if self.dry_run:
            self.preview.append(Preview(kind, name, one_line(storable(text), 160)))

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)
