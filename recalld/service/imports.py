"""Storing what an importer found: notes through the journal, and sessions through the log."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from recalld.consumers import tombstones
from recalld.core.events import Repository
from recalld.core.instance import Instance
from recalld.core.invocation import working_folder
from recalld.core.redaction import current
from recalld.importers import exported_notes, kinds
from recalld.importers.items import Found, FoundMessage, FoundNote, FoundSession, Skipped
from recalld.importers.project_finder import ProjectFinder
from recalld.importers.report import FORGOTTEN, KNOWN, ImportReport
from recalld.notes import bulk
from recalld.notes.bulk import Imported
from recalld.notes.callers import NoteWriter
from recalld.notes.events import TOPIC
from recalld.notes.states import load, wording_digest
from recalld.service import authors
from recalld.service.context import Context
from recalld.service.imported_sessions import SessionWriter
from recalld.service.use_case import use_case
from recalld.store.connection import Connection

_BATCH = 500


@use_case(writes=True, hub_only=True)
def import_files(
    context: Context, arguments: Sequence[str], project: str | None, *, dry_run: bool
) -> ImportReport:
    """`arguments` are `[KIND] PATH...`, on the machine that has the database."""
    instance, folder = context.instance, context.caller.folder or working_folder()
    inputs = kinds.inputs(arguments, instance)
    with context.connection() as connection:
        chosen = (
            authors.project_writer(context, connection, project).repository if project else None
        )
        here = authors.repository_at(folder)
        importer = Importer(instance, connection, here, chosen, dry_run=dry_run)
        found = kinds.read(inputs, instance, current.redactor(instance).text)
        return importer.run(found, context.show_progress)


class Importer:
    """Every step may be repeated, so an import that was interrupted is finished by the next."""

    def __init__(
        self,
        instance: Instance,
        connection: Connection,
        here: Repository,
        chosen: Repository | None,
        *,
        dry_run: bool,
    ) -> None:
        self._connection, self._report = connection, ImportReport(dry_run)
        author = replace(authors.console_author(instance), origin="import", session_id=None)
        self._writer = authors.writer(instance, connection, author)
        self._homes = ProjectFinder(connection, self._report, self._writer.redact, here, chosen)
        redactor = current.redactor(instance)
        self._sessions = SessionWriter(instance, connection, redactor, self._homes, self._report)

    def run(self, items: Iterable[Found], show: Callable[[int, int], None]) -> ImportReport:
        found: list[FoundNote] = []
        for item in items:
            match item:
                case Skipped():
                    self._report.skip(item)
                case FoundSession():
                    self._sessions.announce(item)
                case FoundMessage():
                    self._sessions.add(item)
                case FoundNote():
                    found.append(item)
        self._sessions.finish(show)
        self._restore([note for note in found if note.id])
        self._write([note for note in found if not note.id], show)
        return self._report

    def _restore(self, found: Sequence[FoundNote]) -> None:
        if not found:
            return
        gone = self._forgotten(note.id for note in found)
        stories = list(
            exported_notes.entries(
                self._connection, self._writer, self._homes, self._report, found, gone
            )
        )
        for start in () if self._report.dry_run else range(0, len(stories), _BATCH):
            self._writer.record([e for story in stories[start : start + _BATCH] for e in story])

    def _write(self, found: Sequence[FoundNote], show: Callable[[int, int], None]) -> None:
        groups: dict[Repository | None, list[FoundNote]] = {}
        for note in self._not_filed_elsewhere(found):
            is_local = note.draft.scope != "global" or self._homes.chosen
            repository = (self._homes.of(note.home) or self._homes.here) if is_local else None
            draft = replace(note.draft, scope="project") if is_local else note.draft
            groups.setdefault(repository, []).append(replace(note, draft=draft))
        done = 0
        for repository, group in groups.items():
            writer = replace(self._writer, repository=repository)
            new = self._new(writer, group)
            for start in range(0, len(new), _BATCH):
                show(done + start, len(found))
                self._store(writer, new[start : start + _BATCH])
            done += len(group)

    def _not_filed_elsewhere(self, found: Sequence[FoundNote]) -> Iterable[FoundNote]:
        """A project that goes by a bare name may be placed better now than it was last time."""
        digests = [wording_digest(note.draft.kind, note.draft.text) for note in found]
        held = {
            (note.written.source, note.written.dated, note.written.text)
            for note in load(self._connection, "by_digests", digests=digests)
        }
        for note in found:
            is_held = (note.draft.source, note.draft.dated, note.draft.text) in held
            if is_held and note.home.name and not self._homes.chosen:
                self._report.skip(Skipped(note.where, KNOWN))
            else:
                yield note

    def _new(self, writer: NoteWriter, group: list[FoundNote]) -> list[FoundNote]:
        """Looked at first, so that the text of a forgotten note never reaches the journal."""
        drafts = [note.draft for note in group]
        outcomes = bulk.write_all(self._connection, writer, drafts, dry_run=True)
        gone = self._forgotten(outcome.id for outcome in outcomes)
        new = []
        for note, outcome in zip(group, outcomes, strict=True):
            if outcome.id in gone:
                self._report.skip(Skipped(note.where, FORGOTTEN))
            elif outcome.outcome == "written":
                new.append(note)
            else:
                self._skip(note, outcome)
        return new

    def _store(self, writer: NoteWriter, batch: list[FoundNote]) -> None:
        outcomes = [Imported("written")] * len(batch)
        if not self._report.dry_run:
            outcomes = bulk.write_all(self._connection, writer, [note.draft for note in batch])
        for note, outcome in zip(batch, outcomes, strict=True):
            if outcome.outcome == "written":
                shown = writer.redact(note.draft.text) if self._report.dry_run else ""
                self._report.add_note(note.draft.kind, shown, writer.repository)
            else:
                self._skip(note, outcome)

    def _skip(self, note: FoundNote, outcome: Imported) -> None:
        reason = {"known": KNOWN, "withheld": "in the journal, but not in the database yet"}.get(
            outcome.outcome, self._writer.redact(outcome.reason or "")
        )
        self._report.skip(Skipped(note.where, reason, lost=outcome.outcome != "known"))

    def _forgotten(self, ids: Iterable[str | None]) -> set[str]:
        names = {tombstones.of_subject(TOPIC, id): id for id in ids if id}
        return {names[name] for name in tombstones.among(self._connection, names)}
