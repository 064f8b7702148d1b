"""Why a note may be believed, judged afresh at each read."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Literal

import msgspec
import structlog
from msgspec.structs import replace

from recalld.core.errors import RecalldError
from recalld.core.journal import Entry
from recalld.core.text import one_line
from recalld.notes import checkouts
from recalld.notes.checkouts import CheckoutState
from recalld.notes.events import NoteAnchor, Record, State, entry
from recalld.notes.states import NoteState, Proof, after

log = structlog.get_logger()

Earned = Literal["sign-off", "command", "anchor"]
_LABELS: dict[Earned, str] = {
    "sign-off": "checked by a person",
    "command": "checked by a command",
    "anchor": "text unchecked",
}
"""An anchor shows that the code is there, and not that what the note says of it is true."""


class AnchorCheck(msgspec.Struct, frozen=True):
    anchor: str
    state: State
    reason: str
    never_held: bool = False
    """It did not resolve when the note was written, and has not been seen to since."""
    changed: bool = False
    """It is broken as its symbol has changed, not gone, so a sign-off or a successor mends it."""


class Trust(msgspec.Struct, frozen=True):
    reason: str
    earned_by: Earned | None = None
    stale: bool = False
    never_held: bool = False

    @property
    def label(self) -> str:
        if self.stale:
            return "unverified, with a bad anchor" if self.never_held else "unverified, stale"
        return _LABELS[self.earned_by] if self.earned_by else "unverified"


def catch_up(note: NoteState, sites: Iterable[CheckoutState], news: list[Entry]) -> NoteState:
    """The note with what the default branch shows now, which is added to `news`."""
    for observed in checkouts.observe(note, sites):
        event = replace(observed, step=note.step + 1)
        news.append(entry(note.id, event))
        note = replace(after(note, event, datetime.now(UTC)), step=event.step)
    return note


def report(record: Record | None, news: Sequence[Entry]) -> None:
    """A read goes on if this fails, as on a full disk: the next one finds the same news."""
    if record and news:
        try:
            record(news)
        except RecalldError as error:
            log.warning("anchor_change_not_recorded", error=str(error))


def check(recorded: NoteAnchor, site: CheckoutState | None) -> AnchorCheck:
    """A break in the checkout counts, and so does one on the default branch."""
    anchor, default = recorded.anchor, recorded.default
    here = checkouts.check(site, anchor, recorded.baseline) if site else None
    if here and here.state == "broken":
        broken = _broken(recorded, checkouts.reason_of(here, recorded))
        return replace(broken, changed=here.fingerprint is not None)
    if default and default.state == "broken":
        # On the broken branch itself, a repair counts before it is committed.
        repaired = (
            site
            and here
            and here.state == "holds"
            and site.position.on_default_branch
            and checkouts.check_tip(site, anchor, recorded.baseline).state == "broken"
        )
        if not repaired:
            return AnchorCheck(anchor, "broken", f"{default.reason} (commit {default.commit[:7]})")
    if here:
        return AnchorCheck(anchor, here.state, here.reason)
    if default:
        return AnchorCheck(anchor, "holds", "when last seen on the default branch")
    if recorded.state == "broken":
        return _broken(recorded, recorded.reason)
    return AnchorCheck(anchor, "unknown", "there is no checkout here to look at")


def _broken(recorded: NoteAnchor, reason: str) -> AnchorCheck:
    if recorded.never_held and recorded.nearest:
        reason += f"; the nearest is {recorded.nearest}"
    return AnchorCheck(recorded.anchor, "broken", reason, recorded.never_held)


def judge(note: NoteState, checks: Sequence[AnchorCheck]) -> Trust:
    if broken := [c for c in checks if c.state == "broken"]:
        reasons = (
            f"{c.anchor} {'never resolved' if c.never_held else 'does not hold'}: {c.reason}"
            for c in broken
        )
        return Trust("; ".join(reasons), stale=True, never_held=all(c.never_held for c in broken))
    trust, run = _earned(note, checks), note.verification
    doubts = [f"{c.anchor} cannot be checked: {c.reason}" for c in checks if c.state == "unknown"]
    if run and run.exit_code:
        doubts.insert(0, f"{_command(run)} failed with exit code {run.exit_code} {_when(run)}")
    return replace(trust, reason="; ".join([trust.reason, *doubts]))


def _earned(note: NoteState, checks: Sequence[AnchorCheck]) -> Trust:
    run = note.verification
    if note.sign_off:
        return Trust(f"signed off by {note.sign_off.by.who} {_when(note.sign_off)}", "sign-off")
    if run and not run.exit_code:
        return Trust(f"{_command(run)} passed {_when(run)}", "command")
    if note.written.by.origin == "distil":
        return Trust("it was distilled, and nobody has signed it off or verified it")
    for recorded, now in zip(note.anchors, checks, strict=True):
        if recorded.about and now.state == "holds":
            reason = f"the code it names is still there (anchor {recorded.anchor})"
            return Trust(f"{reason}; nobody has signed it off", "anchor")
    for recorded in note.anchors:
        if recorded.about and (recorded.default or recorded.state == "holds"):
            reason = f"the code it names was there when last seen (anchor {recorded.anchor})"
            return Trust(f"{reason}; nobody has signed it off", "anchor")
    if any(now.state == "holds" for now in checks):
        return Trust("nobody has signed it off, and its text does not name what it is anchored to")
    return Trust("nobody has signed it off or verified it")


def _command(run: Proof) -> str:
    return f"`{one_line(run.command or '', 120)}`"


def _when(proof: Proof) -> str:
    return f"on {proof.at:%Y-%m-%d}" + (f" at commit {proof.commit[:7]}" if proof.commit else "")
