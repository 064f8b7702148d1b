"""Rules that the user keeps in several projects, and may want in all of them."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from recalld.core.events import digest
from recalld.distil import claims, verdicts
from recalld.distil.finding_groups import grouped
from recalld.distil.noted import Noted
from recalld.distil.shapes import Finding, FindingEvidence
from recalld.distil.verdicts import CandidateVerdict, Verdicts
from recalld.history.directory import Directory
from recalld.notes import additions
from recalld.notes.additions import Saved
from recalld.notes.cache import cached_notes
from recalld.notes.callers import NoteWriter
from recalld.notes.drafts import Draft
from recalld.store.connection import Connection
from recalld.store.ids import the_one

_LEAST_PROJECTS = 2
_RULE_KINDS = ("lesson", "correction", "decision", "fact")


class Pattern(msgspec.Struct, frozen=True):
    id: str
    text: str
    projects: list[str]
    evidence: list[FindingEvidence]
    occurrences: list[str] = msgspec.field(name="sightings")
    """An id for each time that it was seen. A verdict holds for all of them."""


class _Occurrence(NamedTuple):
    at: datetime
    id: str
    text: str
    project: str
    evidence: FindingEvidence


def patterns(connection: Connection) -> list[Pattern]:
    """The most widespread first."""
    groups: list[list[_Occurrence]] = []
    register = claims.Register[list[_Occurrence]]()
    for occurrence in sorted(_occurrences(connection), key=lambda seen: (seen.at, seen.id)):
        claim = claims.read(occurrence.text)
        group = next(
            (g for other, g in register.near(claim) if claims.restates(claim, other)), None
        )
        if group is None:
            groups.append(group := [])
            register.add(claim, group)
        group.append(occurrence)
    ruled, everywhere, found = Verdicts(connection), Noted(connection, None), []
    for group in groups:
        projects, ids = sorted({seen.project for seen in group}), [seen.id for seen in group]
        is_open = len(projects) >= _LEAST_PROJECTS and not any(map(ruled.has_ruled, ids))
        if is_open and not everywhere.saying(claims.read(group[0].text)):
            evidence = list(dict.fromkeys(seen.evidence for seen in group))
            found.append(Pattern(ids[0], group[0].text, projects, evidence, ids))
    return sorted(found, key=lambda pattern: -len(pattern.projects))


def _occurrences(connection: Connection) -> Iterator[_Occurrence]:
    """The user's own: commits and documents are also other people's."""
    for group in grouped(connection, None):
        said = [finding for finding in group.findings if _is_typed(finding)]
        if said and group.project_name and not (group.reversed or group.ruling):
            first = said[0]
            yield _Occurrence(
                first.at, _id(first.id), first.text, group.project_name, first.evidence
            )
    directory = Directory(connection)
    for note in cached_notes(connection).notes:
        written = note.written
        name = written.project and directory.name(directory.effective(written.project))
        if name and written.scope == "project" and written.kind in _RULE_KINDS:
            text = written.correction.right if written.correction else written.text
            yield _Occurrence(
                note.at, _id(note.id), text, name, FindingEvidence(text, written.by.session_id)
            )


def _is_typed(finding: Finding) -> bool:
    return (finding.place, finding.form) == ("session", "prompt")


def _id(seen: str) -> str:
    """Apart from the inbox's: to reject a rule for everywhere is not to reject it in one place."""
    return digest("profile", seen).hex


def find(connection: Connection, prefix: str) -> Pattern:
    matches = [pattern for pattern in patterns(connection) if pattern.id.startswith(prefix.lower())]
    return the_one(matches, "proposed rule", prefix, "recalld profile")


def approve(
    connection: Connection, writers: Sequence[NoteWriter], pattern: Pattern, text: str | None = None
) -> list[Saved]:
    """It becomes a signed-off note for each writer: its project's, or with none a global one."""
    saved = []
    for writer in writers:
        scope = "project" if writer.repository else "global"
        wording = pattern.text if text is None else text
        draft = Draft(wording, "lesson", scope, confirm=True, source="a pattern across projects")
        saved.append(additions.write(connection, writer, draft))
        body = CandidateVerdict(also=tuple(pattern.occurrences), note=saved[-1].id, profile=True)
        writer.record([verdicts.entry(pattern.id, "accepted", body)])
    return saved


def reject(writer: NoteWriter, pattern: Pattern) -> None:
    body = CandidateVerdict(also=tuple(pattern.occurrences), profile=True)
    writer.record([verdicts.entry(pattern.id, "rejected", body)])
