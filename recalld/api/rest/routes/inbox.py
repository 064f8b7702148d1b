"""`/v1/inbox`, `/v1/distil`, `/v1/scan` and `/v1/profile`."""

import msgspec
from pydantic import Field

from recalld.api.rest.router import Project, Reading, RequestBody, Router, Text, Writing
from recalld.distil.inbox import Candidate, Inbox
from recalld.distil.profile import Pattern
from recalld.distil.status import Scan
from recalld.notes.additions import Saved
from recalld.service import inbox
from recalld.service.distil import Distilled, distil_now

router = Router(tags=["distillation"])


class Rejected(msgspec.Struct, frozen=True):
    id: str
    rejected: bool = True


class Ruled(msgspec.Struct, frozen=True):
    ids: list[str]


class Accepted(msgspec.Struct, frozen=True):
    notes: list[Saved]


class RejectedCandidates(msgspec.Struct, frozen=True):
    candidates: list[Candidate]


class Several(RequestBody):
    ids: list[Text] = Field(max_length=10_000, description="Candidates' ids, or unique prefixes.")


class Undoing(RequestBody):
    ids: list[Text] = Field([], max_length=10_000, description="Default: the latest verdicts.")
    project: Text | None = Field(None, description="Where to look for those. Default: all.")


class Profile(msgspec.Struct, frozen=True):
    proposals: list[Pattern]


class Acceptance(RequestBody):
    text: Text | None = Field(None, description="Other words for the note.")
    anchors: list[Text] | None = Field(None, description="In place of those that were proposed.")
    supersede: bool | None = Field(
        None,
        description="Replace the note that it contradicts, if any. Default: yes, but with no"
        " `revision`, a note that is younger than the candidate gets a 409.",
    )
    revision: Text | None = Field(None, description="As it was listed. If it has changed: 409.")


class SeveralAccepted(Several):
    supersede: bool | None = Field(None, description="As for one candidate.")
    revisions: dict[Text, Text] = Field({}, description="By whole id, as they were listed.")


class Listed(RequestBody):
    shown: list[Text] | None = Field(
        None, max_length=10_000, description="The ids that were listed. If another has come: 409."
    )


class Distillation(RequestBody):
    project: Text | None = Field(None, description="A project's name or folder. Default: all.")


@router.get("/v1/inbox")
def list_candidates(context: Reading, project: Project = None) -> Inbox:
    """The candidates that wait for a verdict, the best first."""
    return inbox.list_candidates(context, project).inbox


@router.post("/v1/inbox/{id}/accept")
def accept_candidate(context: Writing, id: str, how: Acceptance | None = None) -> Saved:
    """Make it a note, as it is or edited."""
    return inbox.accept_candidate(context, id, **(how.model_dump() if how else {}))


@router.post("/v1/inbox/{id}/reject")
def reject_candidate(context: Writing, id: str) -> Rejected:
    """It is not proposed again, unless that is undone."""
    return Rejected(inbox.reject_candidate(context, id))


@router.post("/v1/inbox/accept")
def accept_candidates(context: Writing, which: SeveralAccepted) -> Accepted:
    """Make each a note, as it is. If one is not waiting or has changed, none is accepted."""
    return Accepted(inbox.accept_candidates(context, **which.model_dump()))


@router.post("/v1/inbox/reject")
def reject_candidates(context: Writing, which: Several) -> Ruled:
    """If one is not waiting, none is rejected."""
    return Ruled(inbox.reject_candidates(context, which.ids))


@router.post("/v1/inbox/reject-all")
def reject_rest(context: Writing, project: Project = None, listed: Listed | None = None) -> Ruled:
    """Reject all that are left."""
    return Ruled(inbox.reject_rest(context, project, shown=listed.shown if listed else None))


@router.get("/v1/inbox/rejected")
def rejected_candidates(context: Reading, project: Project = None) -> RejectedCandidates:
    """The latest to be rejected first."""
    return RejectedCandidates(inbox.rejected_candidates(context, project))


@router.post("/v1/inbox/undo")
def undo_verdicts(context: Writing, which: Undoing | None = None) -> Ruled:
    """Put candidates back in the inbox. The note that an acceptance made is withdrawn."""
    asked = which or Undoing(ids=[], project=None)
    return Ruled(inbox.undo_verdicts(context, asked.ids, asked.project))


@router.post("/v1/distil")
def distil(context: Writing, what: Distillation | None = None) -> Distilled:
    """Distil what is new, and answer when that is done."""
    return distil_now(context, what.project if what else None).run


@router.get("/v1/scan")
def scan_decisions(context: Reading, project: Project = None) -> Scan:
    """The decisions that have been distilled, by where they are written."""
    return inbox.scan_decisions(context, project)


@router.get("/v1/profile")
def proposed_rules(context: Reading) -> Profile:
    """Rules that were seen in two or more projects."""
    return Profile(inbox.proposed_rules(context))
