"""A note as it is shown: with its trust in the reader's checkout, now."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

import msgspec

from recalld.core.journal import Entry
from recalld.history.directory import Directory
from recalld.notes import tiers, trust
from recalld.notes.callers import NoteReader
from recalld.notes.checkouts import CheckoutStates
from recalld.notes.events import Kind, Scope, Severity
from recalld.notes.states import NoteState
from recalld.notes.trust import AnchorCheck, Earned
from recalld.store.connection import Connection


class Note(msgspec.Struct, frozen=True):
    id: str
    kind: Kind
    scope: Scope
    project: str | None
    """The project's name. None for a global or a tenant's note."""
    text: str
    trust: Literal["unverified", "confirmed"]
    stale: bool
    trust_label: str
    """What people and models are shown in place of `trust`, as it tells what was checked."""
    trust_reason: str
    """How trust was earned, or why there is none. It goes wherever the label is shown."""
    anchors: list[str]
    at: datetime
    earned_by: Earned | None
    checks: list[AnchorCheck]
    stale_since: datetime | None
    """When it broke on the default branch. None for a break in this checkout alone."""
    tenant: str | None
    tier: tiers.Tier
    pinned: bool
    reads: int
    helpful: int
    unhelpful: int
    superseded_by: str | None
    origin: str
    who: str
    tool: str | None
    machine: str
    session_id: str | None
    wrong: str | None
    right: str | None
    severity: Severity | None
    triggers: list[str]
    refuse: bool

    @property
    def went_stale(self) -> bool:
        """An anchor broke, as opposed to one that never resolved."""
        return any(check.state == "broken" and not check.never_held for check in self.checks)


def show(
    connection: Connection | None,
    directory: Directory,
    reader: NoteReader,
    notes: Sequence[NoteState],
) -> list[Note]:
    sites = CheckoutStates(directory, reader.instance.identity.machine)
    uses = tiers.uses(connection, [note.id for note in notes]) if connection else {}
    now = datetime.now(UTC)
    news: list[Entry] = []
    shown = []
    for note in notes:
        checks = []
        if note.anchors:
            own, home = sites.of(note, reader.folder), sites.home(note)
            if not note.superseded_by:
                note = trust.catch_up(note, filter(None, (own, home)), news)
            site = own or (home if home and home.position.on_default_branch else None)
            checks = [trust.check(recorded, site) for recorded in note.anchors]
        shown.append(view(note, checks, directory, uses.get(note.id, tiers.UNUSED), now))
    trust.report(reader.record, news)
    return shown


def view(
    note: NoteState, checks: list[AnchorCheck], directory: Directory, use: tiers.Use, now: datetime
) -> Note:
    written, correction = note.written, note.written.correction
    judged = trust.judge(note, checks)
    everywhere = any(m.default and m.default.state == "broken" for m in note.anchors)
    project = None
    if written.project and written.repository:
        project = directory.name(written.project) or written.repository.name
    severity: Severity | None = "normal" if written.kind == "correction" else None
    return Note(
        id=note.id,
        kind=written.kind,
        scope=written.scope,
        project=project,
        text=written.text,
        trust="confirmed" if judged.earned_by else "unverified",
        stale=judged.stale,
        trust_label=judged.label,
        trust_reason=judged.reason,
        anchors=[recorded.anchor for recorded in note.anchors],
        at=note.at,
        earned_by=judged.earned_by,
        checks=checks,
        stale_since=note.broken_at if judged.stale and everywhere else None,
        tenant=written.tenant,
        tier=tiers.tier(note, use, now),
        pinned=note.pinned,
        reads=use.reads,
        helpful=note.helpful,
        unhelpful=note.unhelpful,
        superseded_by=note.superseded_by,
        origin=written.by.origin,
        who=written.by.who,
        tool=written.by.tool,
        machine=written.by.machine or note.machine,
        session_id=written.by.session_id,
        wrong=correction.wrong if correction else None,
        right=correction.right if correction else None,
        severity=correction.severity if correction else severity,
        triggers=list(correction.triggers) if correction else [],
        refuse=bool(correction and correction.refuse),
    )
