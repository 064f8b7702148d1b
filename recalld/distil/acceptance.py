"""Making a note of a candidate, and doing no more than its reader was shown."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from recalld.core.errors import ConflictError
from recalld.core.text import one_line
from recalld.distil import inbox
from recalld.distil.inbox import WaitingCandidate
from recalld.notes import additions, anchors, events
from recalld.notes.additions import Saved
from recalld.notes.callers import NoteWriter
from recalld.notes.drafts import Draft
from recalld.store.connection import Connection

_NOTE_KINDS = {"decision": "decision", "correction": "correction"}
"""The other kinds make a lesson."""


class Terms(msgspec.Struct, frozen=True, kw_only=True):
    """How a candidate is accepted. What is left out is as it was proposed."""

    text: str | None = None
    anchors: Sequence[str] | None = None
    supersede: bool | None = None
    revision: str | None = None
    """The candidate's, when it was shown."""


def check(item: WaitingCandidate, terms: Terms) -> None:
    """A caller that names no revision may not know of a note that is younger than the candidate."""
    candidate, old = item.candidate, item.candidate.supersedes
    named = f"The candidate {candidate.id[:12]}"
    note = old and f"the {'pinned ' * old.pinned}note {old.id[:12]} (“{one_line(old.text, 200)}”)"
    if terms.revision not in (None, candidate.revision):
        now = f" It would now supersede {note}." if note else ""
        raise ConflictError(f"{named} has changed since it was shown, and was not accepted.{now}")
    proposed_at = min(finding.found_at or finding.at for finding in item.group.findings)
    if old and old.at > proposed_at and terms.revision is None and terms.supersede is None:
        raise ConflictError(
            f"{named} contradicts {note}, which was written after it was proposed, so nothing was"
            " accepted. Choose with --supersede or --keep-old (over REST, `supersede`)."
        )


def accept(
    connection: Connection,
    writer: NoteWriter,
    item: WaitingCandidate,
    terms: Terms,
    *,
    sign_off: bool,
    batch: int | None = None,
) -> Saved:
    """The note comes first: after a crash in between, the inbox sees that it says the same."""
    check(item, terms)
    candidate, old = item.candidate, item.candidate.supersedes
    in_checkout = isinstance(writer.folder, Path) and anchors.top(writer.folder)
    wanted = candidate.anchors if terms.anchors is None else terms.anchors
    unplaced = not in_checkout and set(wanted) <= set(candidate.anchors)
    draft = Draft(
        text=candidate.text if terms.text is None else terms.text,
        kind=_NOTE_KINDS.get(candidate.kind, "lesson"),
        scope="project" if writer.repository else "global",
        anchors=() if unplaced else wanted,
        keep_anchors=False,
        supersedes=old.id if old and terms.supersede is not False else None,
        confirm=sign_off,
        source=f"{item.group.lead.place.replace('_', ' ')}, {candidate.signal}",
        evidence=[events.Evidence(e.quote, e.session_id, e.commit) for e in candidate.evidence],
    )
    if mistake := item.group.lead.mistake:
        wrong, right = mistake.wrong, draft.text.removeprefix(f"Wrong: {mistake.wrong}\nRight: ")
        draft = replace(draft, text="", triggers=candidate.triggers, wrong=wrong, right=right)
    saved = additions.write(connection, writer, draft)
    writer.record([inbox.verdict(item, "accepted", batch, saved.id)])
    if unplaced and wanted:
        notice = f"There is no checkout here, so it is not anchored to {', '.join(wanted)}."
        return replace(saved, notices=[*saved.notices, notice])
    return saved
