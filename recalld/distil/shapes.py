"""What distillation reads, and the events that it leaves in the log."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, Protocol, get_args

import msgspec

from recalld.history.repository_items import RepositoryItem

Kind = Literal["decision", "rule", "correction", "dropped_approach", "root_cause"]
Place = Literal["document", "pull_request", "issue", "commit", "session"]
"""Where something is written, from the easiest to find again to the hardest."""
Stage = Literal["unquoted", "speculation", "reversed", "duplicate", "critic", "gone", "aged"]
Form = Literal[
    "prompt", "plan", "choice", "proposal", "diagnosis", "conclusion", "commit", "writing"
]
"""In a session, all but a prompt are the agent's words."""

PLACES: tuple[Place, ...] = get_args(Place)
STAGES: tuple[Stage, ...] = get_args(Stage)
RULES = "rules"
"""The name of the judge that needs no model."""
VERSION = 4
"""Raise it when the rules would find something else: what they folded is then folded again."""


class FindingEvidence(msgspec.Struct, frozen=True, omit_defaults=True):
    quote: str
    session_id: str | None = None
    message_id: str | None = None
    commit: str | None = None
    path: str | None = None
    url: str | None = None


class EpisodeOutline(msgspec.Struct, frozen=True):
    number: int
    title: str
    outcome: str


class ThreadTurn(msgspec.Struct, frozen=True):
    """What was said or committed at one go. Nothing else can be evidence."""

    id: str
    """The message's or the record's. A message that makes several turns adds `:NUMBER`."""
    text: str
    at: datetime
    session_id: str | None = None
    writing: RepositoryItem | None = None
    context: str = ""
    """The end of the reply, or the start of the tool call, that a prompt answers."""
    answers: str = ""
    """The whole of that reply, for the rules. No model is sent it."""
    cut: bool = False
    """It is so long that only its start is read."""
    refuses: bool = False
    """The prompt was typed in refusing a tool call."""
    declines_plan: bool = False
    jokes: bool = False
    """The agent's answer, or the person's next prompt, says that it was not meant."""
    form: Form = "prompt"
    backing: FindingEvidence | None = None
    """What makes the agent's words count: the person's assent, or work that was kept."""
    episode: EpisodeOutline | None = None

    @property
    def place(self) -> Place:
        return self.writing.kind if self.writing else "session"


class Proposal(msgspec.Struct, frozen=True):
    """A judge's word, not yet checked. With no text it only takes back what it `reverses`."""

    turn: str
    quote: str
    text: str = ""
    kind: Kind = "decision"
    signal: str = ""
    reverses: tuple[str, ...] = ()
    """Ids of findings."""
    more: tuple[str, ...] = ()
    """Further quotes from the same turn."""
    gist: str = ""
    """What it decides, if the text goes on to explain."""


class Mistake(msgspec.Struct, frozen=True):
    wrong: str
    right: str
    trigger: str


class Finding(msgspec.Struct, frozen=True, omit_defaults=True):
    id: str
    """A keyed digest of the project and the wording, so the same again has the same id."""
    kind: Kind
    text: str
    at: datetime
    place: Place
    turn: str
    evidence: FindingEvidence
    signal: str
    judge: str
    anchors: tuple[str, ...] = ()
    screened: bool = False
    more: tuple[FindingEvidence, ...] = ()
    """Further quotes, and then the turn's backing."""
    gist: str = ""
    form: Form = "prompt"
    found_at: datetime | None = None
    mistake: Mistake | None = None
    """Of a command that agents keep getting wrong."""

    @property
    def statement(self) -> str:
        """What is compared with other findings and with notes."""
        return self.gist or self.text


class Repeat(msgspec.Struct, frozen=True):
    """A correction of something that a note said already."""

    note: str
    message_id: str
    at: datetime
    delivered: bool


class Fold(msgspec.Struct, frozen=True, omit_defaults=True, tag="fold"):
    """A thread's running state. The latest in the log stands."""

    thread: str
    mark: str = ""
    judge: str = RULES
    turns: int = 0
    seen: str = ""
    """A digest of the ids of those turns. If it stops matching, the fold starts over."""
    held: tuple[Finding, ...] = ()
    dropped: dict[str, int] = {}
    cut: int = 0
    repeats: tuple[Repeat, ...] = ()
    version: int = 1


class ModelAnswer(msgspec.Struct, frozen=True, tag="answer"):
    question: str
    answer: str


class Window(msgspec.Struct, frozen=True):
    overlap: Sequence[ThreadTurn]
    """The last turns of the window before, which have been judged."""
    turns: Sequence[ThreadTurn]
    first: int
    """The number of its first turn in the thread, from 1."""


class WindowTooLongError(Exception):
    """The judge asks for the same turns in smaller windows."""


class Judge(Protocol):
    name: str
    window_characters: int
    """The most text in a window of more than one turn. With 0, each turn is a window."""

    def propose(self, window: Window, held: Sequence[Finding]) -> list[Proposal]:
        """What these turns add to the findings so far, and take back."""

    def criticise(self, findings: Sequence[Finding]) -> list[bool]:
        """Whether to keep each."""
