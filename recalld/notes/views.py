"""A note as it is shown: with its trust in the reader's checkout, now."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

import msgspec
from msgspec.structs import replace

from recalld.core.git.checkout import Checkout
from recalld.core.journal import Entry
from recalld.core.text import storable
from recalld.history.directory import Directory
from recalld.notes import tiers, trust
from recalld.notes.callers import NoteReader
from recalld.notes.checkouts import CheckoutState, CheckoutStates
from recalld.notes.events import Kind, Scope, Severity
from recalld.notes.states import NoteState, load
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
    """It is set to refuse commands with a trigger."""
    refuses: bool
    """It does so now, as it is current and confirmed."""
    checked_in: str | None
    """In words, what its anchors were judged by. None if it has none."""
    successor_gone: bool
    """The note that superseded it has been forgotten."""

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
    successors = list({note.superseded_by for note in notes if note.superseded_by})
    stored = load(connection, "by_ids", ids=successors) if connection and successors else []
    gone = set(successors) - {note.id for note in stored}
    shown = []
    for note in notes:
        checks, place = [], None
        if note.anchors:
            own, home = sites.of(note, reader.folder), sites.home(note)
            if not note.superseded_by:
                note = trust.catch_up(note, filter(None, (own, home)), news)
            site = sites.judging(note, reader.folder, reader.fallback)
            checks = [trust.check(recorded, site) for recorded in note.anchors]
            place = _place(site, reader)
        seen = view(note, checks, directory, uses.get(note.id, tiers.UNUSED), now)
        shown.append(replace(seen, checked_in=place, successor_gone=note.superseded_by in gone))
    trust.report(reader.record, news)
    return shown


def _place(site: CheckoutState | None, reader: NoteReader) -> str:
    if site is None:
        return "the default branch, as last seen"
    if reader.projects is not None and site.identities.isdisjoint(reader.projects):
        return "a checkout of another project"
    folder = site.checkout.top if isinstance(site.checkout, Checkout) else "this checkout"
    branch = site.position.branch
    return storable(f"{folder}, on {f'the branch {branch}' if branch else 'no branch'}")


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
    refuse = bool(correction and correction.refuse)
    critical = bool(correction and correction.severity == "critical")
    in_force = bool(judged.earned_by) and not note.superseded_by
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
        refuse=refuse,
        refuses=refuse and critical and in_force,
        checked_in=None,
        successor_gone=False,
    )
