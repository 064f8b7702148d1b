"""The candidates that wait for a person, and accepting or rejecting one."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import cache, partial
from pathlib import Path

import msgspec

from recalld.distil import claims, status, verdicts
from recalld.distil.finding_groups import SQL, FindingGroup, grouped
from recalld.distil.noted import Noted
from recalld.distil.shapes import FindingEvidence, Kind
from recalld.notes import additions, anchors, events
from recalld.notes.additions import Saved
from recalld.notes.callers import NoteWriter
from recalld.notes.drafts import Draft
from recalld.store.connection import Connection
from recalld.store.ids import the_one

_MOST_EVIDENCE = 5
_NOTE_KINDS = {"decision": "decision", "rule": "lesson", "correction": "correction"}


class Contradicted(msgspec.Struct, frozen=True):
    id: str
    text: str
    at: datetime


class Candidate(msgspec.Struct, frozen=True):
    id: str
    kind: Kind
    text: str
    project: str | None
    """The project's name."""
    at: datetime
    signal: str
    """Why it was proposed."""
    judge: str
    anchors: tuple[str, ...]
    supersedes: Contradicted | None
    """The note that it contradicts, and would replace."""
    evidence: list[FindingEvidence]


class Inbox(msgspec.Struct, frozen=True):
    candidates: list[Candidate]
    dropped: dict[str, int]
    """What never got here, by the stage that threw it away."""


class WaitingCandidate(msgspec.Struct, frozen=True):
    candidate: Candidate
    group: FindingGroup


def contents(connection: Connection, projects: Collection[str] | None) -> list[WaitingCandidate]:
    """Newest first."""
    noted, found = cache(partial(Noted, connection)), []
    for group in grouped(connection, projects):
        claim = claims.read(group.lead.text)
        if not (group.ruling or group.reversed or noted(group.project).saying(claim)):
            old = noted(group.project).against(claim)
            local = old and old.written.project  # One project does not overrule a wider note.
            replaced = Contradicted(old.id, old.written.text, old.at) if old and local else None
            found.append(WaitingCandidate(_candidate(group, replaced), group))
    return sorted(found, key=lambda item: (item.candidate.at, item.candidate.id), reverse=True)


def listing(connection: Connection, projects: Collection[str] | None) -> Inbox:
    candidates = [item.candidate for item in contents(connection, projects)]
    return Inbox(candidates, status.figures(connection, projects).dropped)


def waiting(connection: Connection, projects: Collection[str] | None) -> int:
    return len(contents(connection, projects))


def find(connection: Connection, projects: Collection[str] | None, prefix: str) -> WaitingCandidate:
    matches = [
        w for w in contents(connection, projects) if w.candidate.id.startswith(prefix.lower())
    ]
    return the_one(matches, "waiting candidate", prefix, "recalld inbox --all")


@contextmanager
def alone(connection: Connection) -> Iterator[None]:
    """Hold this from finding a candidate to ruling on it, so that it gets one verdict."""
    connection.execute(SQL["lock_inbox"])
    try:
        yield
    finally:
        if not connection.closed:
            connection.execute(SQL["unlock_inbox"])


def accept(
    connection: Connection,
    writer: NoteWriter,
    item: WaitingCandidate,
    *,
    text: str | None = None,
    supersede: bool = True,
    sign_off: bool = True,
) -> Saved:
    """The note comes first: after a crash in between, the inbox sees that it says the same."""
    candidate = item.candidate
    in_checkout = isinstance(writer.folder, Path) and anchors.top(writer.folder)
    draft = Draft(
        text=candidate.text if text is None else text,
        kind=_NOTE_KINDS[candidate.kind],
        scope="project" if writer.repository else "global",
        anchors=candidate.anchors if in_checkout else (),
        supersedes=candidate.supersedes.id if candidate.supersedes and supersede else None,
        confirm=sign_off,
        source=f"{item.group.lead.place.replace('_', ' ')}, {candidate.signal}",
        evidence=[events.Evidence(e.quote, e.session_id, e.commit) for e in candidate.evidence],
    )
    saved = additions.write(connection, writer, draft)
    writer.record([verdicts.entry(candidate.id, "accepted", _body(item, saved.id))])
    return saved


def reject(connection: Connection, writer: NoteWriter, prefix: str) -> str:
    """Return the candidate's whole id."""
    with alone(connection):
        item = find(connection, writer.limit, prefix)
        writer.record([verdicts.entry(item.candidate.id, "rejected", _body(item))])
    return item.candidate.id


def _body(item: WaitingCandidate, note: str | None = None) -> verdicts.CandidateVerdict:
    others = {finding.id for finding in item.group.findings} - {item.candidate.id}
    return verdicts.CandidateVerdict(item.group.project, tuple(sorted(others)), note)


def _candidate(group: FindingGroup, replaced: Contradicted | None) -> Candidate:
    lead = group.lead
    return Candidate(
        id=lead.id,
        kind=lead.kind,
        text=lead.text,
        project=group.project_name,
        at=lead.at,
        signal=lead.signal,
        judge=lead.judge,
        anchors=next((finding.anchors for finding in group.findings if finding.anchors), ()),
        supersedes=replaced,
        evidence=list(dict.fromkeys(f.evidence for f in group.findings))[:_MOST_EVIDENCE],
    )
