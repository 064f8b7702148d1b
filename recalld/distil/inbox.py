"""The candidates that wait for a person, and the verdict on one."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from recalld.core.events import digest
from recalld.core.journal import Entry
from recalld.distil import claims, fates, mistakes, verdicts, worth
from recalld.distil.finding_groups import SQL, FindingGroup, grouped
from recalld.distil.noted import Noted
from recalld.distil.shapes import STAGES, FindingEvidence, Fold, Kind, Stage
from recalld.episodes.fate import Fate
from recalld.notes.states import NoteState
from recalld.store.connection import Connection
from recalld.store.ids import the_one

_MOST_EVIDENCE = 6
_WAIT = timedelta(days=30)
_CROWDING = 0.3
_LASTING = 10
"""How many of a project's best candidates do not age out."""


class Contradicted(msgspec.Struct, frozen=True):
    id: str
    text: str
    at: datetime
    pinned: bool = False
    """Its successor is pinned too."""
    refuse: bool = False
    """It is set to refuse commands, and its successor is not."""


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
    triggers: tuple[str, ...] = ()
    """Of a correction: it is shown before a command that has one."""
    revision: str = ""
    """It changes whenever accepting would do something else."""


class Inbox(msgspec.Struct, frozen=True):
    candidates: list[Candidate]
    dropped: dict[str, int]
    """What never got here, by the stage that threw it away."""


class WaitingCandidate(msgspec.Struct, frozen=True):
    candidate: Candidate
    group: FindingGroup
    worth: float
    fresh: bool
    """It was proposed, or said again, too lately to age out."""


class Sorting(NamedTuple):
    """Each finding is in one of these, or has had its verdict."""

    waiting: list[WaitingCandidate]
    """The best first."""
    dropped: dict[str, int]


def sort(connection: Connection, projects: Collection[str] | None) -> Sorting:
    noted, found = cache(partial(Noted, connection)), list[WaitingCandidate]()
    dropped = Counter[str](dict.fromkeys(STAGES, 0))
    for fold in folds(connection, projects):
        dropped.update(fold.dropped)
    groups = grouped(connection, projects) + mistakes.recurring(connection, projects)
    known = fates.known(connection) if groups else {}
    for group in groups:
        dropped["duplicate"] += len(group.findings) - 1
        if group.ruling:
            continue
        fate = fates.of_group(group, known)
        if stage := _obstacle(group, fate, noted(group.project)):
            dropped[stage] += 1
        else:
            found.append(_waiting(group, fate, noted(group.project)))
    found = _ranked(found)
    places, kept = Counter[str | None](), []
    for item in found:
        places[item.group.project] += 1
        if item.fresh or places[item.group.project] <= _LASTING:
            kept.append(item)
    dropped["aged"] += len(found) - len(kept)
    return Sorting(kept, dict(dropped))


def _ranked(found: list[WaitingCandidate]) -> list[WaitingCandidate]:
    """Each further candidate of a session counts for less, so that no session fills the top."""

    def rank(item: WaitingCandidate) -> tuple[float, datetime, str]:
        return item.worth, item.candidate.at, item.candidate.id

    before, weighed = Counter[str](), []
    for item in sorted(found, key=rank, reverse=True):
        source = item.group.lead.evidence.session_id or item.candidate.id
        weighed.append(replace(item, worth=item.worth - _CROWDING * before[source]))
        before[source] += 1
    return sorted(weighed, key=rank, reverse=True)


def _obstacle(group: FindingGroup, fate: Fate | None, noted: Noted) -> Stage | None:
    lead = group.lead
    if group.reversed:
        return "reversed"
    if any(noted.saying(claims.read(text)) for text in {lead.statement, lead.text}):
        return "duplicate"
    return "gone" if fates.rules_out(group, fate) else None


def _waiting(group: FindingGroup, fate: Fate | None, noted: Noted) -> WaitingCandidate:
    lead = group.lead
    old = None if lead.kind == "root_cause" else noted.against(claims.read(lead.statement))
    local = old and old.written.project  # One project does not overrule a wider note.
    replaced = _contradicted(old) if old and local else None
    since = datetime.now(UTC) - _WAIT
    fresh = any(f.found_at is None or f.found_at > since for f in group.findings)
    candidate = candidate_of(group, replaced)
    return WaitingCandidate(candidate, group, worth.of_group(group.findings, fate), fresh)


def _contradicted(note: NoteState) -> Contradicted:
    correction = note.written.correction
    refuse = bool(correction and correction.refuse)
    return Contradicted(note.id, note.written.text, note.at, note.pinned, refuse)


def folds(connection: Connection, projects: Collection[str] | None) -> list[Fold]:
    """Without their findings."""
    within = {"projects": None if projects is None else list(projects)}
    rows = connection.execute(SQL["tallies"], within)
    return [msgspec.json.decode(state, type=Fold) for (state,) in rows]


def contents(connection: Connection, projects: Collection[str] | None) -> list[WaitingCandidate]:
    return sort(connection, projects).waiting


def listing(connection: Connection, projects: Collection[str] | None) -> Inbox:
    waiting, dropped = sort(connection, projects)
    return Inbox([item.candidate for item in waiting], dropped)


def worth_a_mention(connection: Connection, project: str) -> int:
    """How many wait, unless all have been waiting for so long that the person has let them be."""
    waiting = contents(connection, [project])
    return len(waiting) if any(item.fresh for item in waiting) else 0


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


def verdict(
    item: WaitingCandidate, ruling: verdicts.Ruling, batch: int | None, note: str | None = None
) -> Entry:
    others = {finding.id for finding in item.group.findings} - {item.candidate.id}
    body = verdicts.CandidateVerdict(item.group.project, tuple(sorted(others)), note, batch=batch)
    return verdicts.entry(item.candidate.id, ruling, body)


def candidate_of(group: FindingGroup, replaced: Contradicted | None) -> Candidate:
    lead = group.lead
    said = [lead, *(finding for finding in group.findings if finding is not lead)]
    evidence = dict.fromkeys(e for finding in said for e in (finding.evidence, *finding.more))
    found = Candidate(
        id=lead.id,
        kind=lead.kind,
        text=lead.text,
        project=group.project_name,
        at=lead.at,
        signal=lead.signal,
        judge=lead.judge,
        anchors=next((finding.anchors for finding in group.findings if finding.anchors), ()),
        supersedes=replaced,
        evidence=list(evidence)[: max(_MOST_EVIDENCE, 1 + len(lead.more))],  # The assent is last.
        triggers=(lead.mistake.trigger,) if lead.mistake else (),
    )
    effect = found.kind, found.text, found.anchors, found.triggers, found.supersedes
    return replace(found, revision=digest(msgspec.json.encode(effect).decode()).hex[:16])
