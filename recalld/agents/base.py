"""The contract between recalld and one agent's files.

Producers call the methods that find and slim; consumers call only `parser`, perhaps on
another machine and years later. Anything that a parser needs must survive `slim`.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar, Protocol

import msgspec

from recalld.agents.actions import Action
from recalld.agents.facts import AgentFacts
from recalld.core.events import Origin, Reason

Json = dict[str, Any]
Slot = tuple[Any, str | int]
"""A dict or list, and a key or index into it."""


class Kind(StrEnum):
    PROMPT = "prompt"
    REPLY = "reply"
    THINKING = "thinking"
    TOOL_CALL = "tool_call"
    TOOL_RESULT = "tool_result"
    SUMMARY = "summary"
    SYSTEM = "system"


class UnreadableError(Exception):
    """A record or a whole file cannot be read. It becomes one dead letter."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class BusyError(Exception):
    """A store is locked or half rewritten just now. It is tried again."""


class Source(msgspec.Struct, frozen=True):
    """One transcript, and where it is now."""

    origin: Origin
    root: Path
    path: Path
    stamp: str | None = None
    """None for a file of JSON lines, plain or `.zst`, which recalld reads itself.

    Otherwise the records come from `Agent.rows`, and the stamp changes whenever they do.
    """


class Row(msgspec.Struct, frozen=True):
    """A record of a source that is not JSON lines. `value` is one JSON object."""

    key: str
    value: bytes
    named_by: bytes | None = None
    """What the record's id is made from, if not all of `value`.

    A field that a later version adds is left out here, or stored rows would be stored again.
    """


class Place(msgspec.Struct, frozen=True):
    """Where the agent was working."""

    folder: str
    remote: str | None = None
    branch: str | None = None


class Mention(msgspec.Struct, frozen=True):
    """A session that the agent's prompt history names, whether or not its file exists."""

    session: str
    at: datetime
    """The time of its latest prompt."""
    folder: str | None = None


class Message(msgspec.Struct, frozen=True):
    key: str
    """The identity within the tool: the same in every fork, copy and migration."""
    kind: Kind
    text: str
    at: datetime | None = None
    """With a zone. If None, the previous message's time is used, or else the file's."""
    session: str | None = None
    """Only if it is not the source's session."""
    subagent: str | None = None
    """Only if it is not the source's subagent."""
    branch: str | None = None
    tool_name: str | None = None
    files: tuple[str, ...] = ()
    exit_code: int | None = None
    copied: bool = False
    """Repeated from another session, which has the better claim to it."""
    revision: int | None = None
    """Set if the agent changes this message in place: the highest, then the latest, wins.

    Without it, other text under the same key is kept as well, since history only grows.
    """
    position: int | None = None
    """The order within the source, if the order of records does not give it."""
    call: str | None = None
    """The agent's id for a tool call, on the call and on its result."""
    failed: bool = False
    """The agent marked this tool result as an error. An exit code but 0 implies it."""
    former_key: str | None = None
    """The key that it had in an earlier record, under which it may have been forgotten."""


class TokenUsage(msgspec.Struct, frozen=True):
    """The tokens of one request to a model."""

    key: str
    """The same in every record and fork that repeats the request. The highest counts are kept."""
    model: str | None
    input: int = 0
    """Without the cached ones."""
    output: int = 0
    """With those spent on reasoning."""
    cache_read: int = 0
    cache_write: int = 0
    at: datetime | None = None
    session: str | None = None
    """Only if it is not the source's session."""
    copied: bool = False
    """Repeated from another session, which has the better claim to it."""


class Parsed(msgspec.Struct, frozen=True):
    """What one value holds."""

    messages: tuple[Message, ...] = ()
    title: str | None = None
    retracts: tuple[str, ...] = ()
    """Keys of earlier messages with a `revision` that these messages stand in for."""
    unrecognised: bool = False
    """An unknown type with no conversation in it. One with conversation is unreadable."""
    usage: tuple[TokenUsage, ...] = ()
    moved_to: str | None = None
    """The folder in which the agent looks for the session from now on."""


class Parser(Protocol):
    """Pure: values in, messages out. Rows come in any order, so their parsers keep no state."""

    def feed(self, value: Json) -> Parsed:
        """Parse the next slimmed value without changing it, or raise `UnreadableError`."""

    def save(self) -> bytes:
        """The state to resume from. It stays small and holds no conversation text."""


class WriteBack(msgspec.Struct, frozen=True):
    """What a transcript is written back from."""

    origin: Origin
    values: Sequence[Json | None]
    """One for each record, slimmed and redacted. None if it was forgotten or unreadable."""
    folder: str
    """Where the session will be resumed."""
    base: Path | None
    """The file of the transcript that this one continues, if that is on disk."""


class Writer(Protocol):
    """Makes a transcript that the agent can resume, from what the log kept of it."""

    losses: str
    """What `slim` has dropped that the agent would have used."""

    def path(self, recorded: Path, folder: str) -> Path:
        """Where it belongs below a root, given where it was. Its source must keep its name."""

    def base(self, values: Sequence[Json | None]) -> str | None:
        """If it continues another transcript, how the name of that source ends."""

    def lines(self, given: WriteBack) -> Iterator[Json]:
        """Exactly one for each value. For one that is of no use, a line that the agent skips."""


class Agent(AgentFacts):
    """The reader of one agent's files. It is imported when the first of them is found."""

    rows_have_ids: ClassVar[bool] = False
    """True if a row's key alone names the record, whatever becomes of its value."""

    account_variable: ClassVar[str] = ""
    """The environment variable that makes the agent use another of its roots."""
    writer: Writer | None = None
    """None if a deleted transcript cannot be written back."""

    @abstractmethod
    def sources(self, root: Path, path: Path) -> list[Source] | None:
        """What a file holds: empty for a known side file, None for one that is not known.

        Called again only when the file, or its SQLite `-wal`, has changed. It may raise
        `OSError`, `UnreadableError` or `BusyError`, and so may `rows`.
        """

    def rows(self, source: Source) -> Iterator[Row]:
        """The records of a source that has a stamp, in the conversation's order."""
        raise NotImplementedError(f"{self.name} keeps its transcripts as JSON lines")

    @abstractmethod
    def place(self, source: Source, value: Json) -> Place | None:
        """Where this unslimmed value was written, if it or its source says."""

    def title(self, source: Source) -> str | None:
        """A title that is kept outside the transcript."""
        return None

    def mentions(self, root: Path) -> Iterable[Mention]:
        """The sessions that must have had a transcript under this root."""
        return ()

    def cleanup(self, root: Path) -> str | None:
        """If the agent is set to delete the history under this root: when, and how to stop it."""
        return None

    def annotate(self, source: Source, value: Json) -> None:
        """Add to an unslimmed value what its parser needs, and only other files tell."""

    @abstractmethod
    def slim(self, value: Json) -> Json:
        """Drop known copies and stub images; keep all that is unknown. May change `value`."""

    def bulky(self, value: Json) -> Iterable[Slot]:
        """Where a slimmed value holds tool input or output, of which head and tail are kept."""
        return ()

    @abstractmethod
    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        """A parser for the start of a source, or for where `state` was saved."""

    def actions(self, tool: str, text: str, files: Sequence[str]) -> list[Action]:
        """What a tool call did, from its message's `tool_name`, `text` and `files`."""
        return []

    def resume_command(self, session: str) -> list[str] | None:
        """The command that reopens a session in the agent."""
        return None

    def start_command(self, prompt: str) -> list[str] | None:
        """The command that opens a new session with this prompt, and stays open."""
        return None
