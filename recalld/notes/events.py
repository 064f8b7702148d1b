"""What can happen to a note: the bodies of its entries in the journal."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Annotated, Literal, get_args

import msgspec

from recalld.core.events import Repository
from recalld.core.journal import Entry

TOPIC = "note"

Kind = Literal["lesson", "fact", "decision", "research", "state", "summary", "correction"]
Scope = Literal["global", "tenant", "project", "session"]
Severity = Literal["critical", "high", "normal"]
State = Literal["holds", "broken", "unknown"]
Step = Annotated[int, msgspec.Meta(ge=0, le=2**53)]

KINDS: tuple[Kind, ...] = get_args(Kind)
SCOPES: tuple[Scope, ...] = get_args(Scope)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

Record = Callable[[Sequence[Entry]], list[Entry]]
"""Redacts entries, journals them and, if the database is there, projects them. Returns them."""


class EntryBody(msgspec.Struct, frozen=True, omit_defaults=True):
    """Defaults are left out of the journal, so a default can never be changed."""


class Author(EntryBody, frozen=True):
    origin: str
    """The way in: `cli`, `rest`, `mcp`, `import` or `distil`."""
    who: str
    """An account, or the name of a token."""
    tool: str | None = None
    """The agent that was at work, if any."""
    session_id: str | None = None
    machine: str | None = None
    """A joined machine that wrote through the hub, whose journal then holds the entry."""


class BranchCheck(EntryBody, frozen=True):
    """An anchor as it was at the tip of the default branch."""

    state: State
    commit: str
    clone: str
    """A digest that tells one clone from another."""
    reason: str = ""


class NoteAnchor(EntryBody, frozen=True):
    """An anchor as it was when a note was written or vouched for."""

    anchor: str
    state: State
    about: bool = False
    """Whether the note's text is about it."""
    reason: str = ""
    baseline: str | None = None
    default: BranchCheck | None = None
    """None until the anchor has held on the default branch, as only then can it break there."""
    sketch: tuple[int, ...] = ()
    nearest: str | None = None
    """These two are as in `anchors.Check`."""

    @property
    def never_held(self) -> bool:
        return self.state == "broken" and self.baseline is None and self.default is None


class Correction(EntryBody, frozen=True):
    wrong: str
    right: str
    severity: Severity = "normal"
    triggers: tuple[str, ...] = ()
    refuse: bool = False
    """A command that matches a trigger is to be refused, once the correction is confirmed."""


class Evidence(EntryBody, frozen=True):
    quote: str
    session_id: str | None = None
    commit: str | None = None


class NoteEvent(EntryBody, frozen=True, kw_only=True, tag_field="type"):
    """Each tag is stored in journals and the log, so it can never be changed."""

    step: Step = 0
    """One more than the last step that its author knew of. It orders events; clocks do not."""


class Written(NoteEvent, frozen=True, tag="written"):
    by: Author
    kind: Kind
    scope: Scope
    text: Annotated[str, msgspec.Meta(min_length=1)]
    repository: Repository | None = None
    """The note's project, or for a wider note the repository that its anchors are in."""
    tenant: str | None = None
    correction: Correction | None = None
    anchors: tuple[NoteAnchor, ...] = ()
    commit: str | None = None
    branch: str | None = None
    dated: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    """When it was first written, if that was elsewhere."""
    source: str | None = None
    """What it was imported or distilled from."""
    evidence: tuple[Evidence, ...] = ()

    def __post_init__(self) -> None:
        if self.scope in ("project", "session") and self.repository is None:
            raise ValueError(f"a {self.scope} note names no project")
        if (self.scope == "tenant") != bool(self.tenant):
            raise ValueError("a note names a tenant if, and only if, that is its scope")

    @property
    def project(self) -> str | None:
        local = self.scope in ("project", "session")
        return self.repository.identity if self.repository and local else None


class Confirmed(NoteEvent, frozen=True, tag="confirmed"):
    by: Author
    commit: str | None = None
    anchors: tuple[NoteAnchor, ...] = ()


class Verified(NoteEvent, frozen=True, tag="verified"):
    by: Author
    command: str
    exit_code: int
    commit: str | None = None
    anchors: tuple[NoteAnchor, ...] = ()


class Observed(NoteEvent, frozen=True, tag="observed"):
    anchor: str
    check: BranchCheck = msgspec.field(name="sighting")
    baseline: str | None = None


class Superseded(NoteEvent, frozen=True, tag="superseded"):
    """It is filed under the old note, which so stays superseded if the new one is erased.

    A note that is withdrawn is its own successor.
    """

    by: Author
    successor: str = msgspec.field(name="successor_id")


class Reinstated(NoteEvent, frozen=True, tag="reinstated"):
    """The note that superseded it was withdrawn."""

    by: Author


class Pinned(NoteEvent, frozen=True, tag="pinned"):
    by: Author
    pinned: bool


class Voted(NoteEvent, frozen=True, tag="voted"):
    by: Author
    helpful: bool
    taken_back: bool = False
    """It undoes an unhelpful vote."""


AnyEvent = Written | Confirmed | Verified | Observed | Superseded | Pinned | Voted | Reinstated


def entry(note: str, event: AnyEvent) -> Entry:
    body = msgspec.json.decode(msgspec.json.encode(event))
    return Entry(TOPIC, note, body.pop("type"), body)
