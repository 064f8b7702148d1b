"""What episodes are made from, and what they hold."""

from datetime import datetime

import msgspec

from recalld.agents.base import Kind


class StoredMessage(msgspec.Struct, frozen=True):
    """A stored message. The fields mean what they do in `agents.base.Message`."""

    id: str
    kind: Kind
    text: str
    at: datetime
    subagent: str | None = None
    branch: str | None = None
    tool_name: str | None = None
    files: tuple[str, ...] = ()
    exit_code: int | None = None
    call: str | None = None
    failed: bool = False


class WrittenLines(msgspec.Struct, frozen=True):
    """The lasting part of one tool call's change to one file, as `lines.mark` gives lines."""

    path: str
    message: str
    added: tuple[int, ...]
    removed: tuple[int, ...] = ()
    """Lines that were there before the episode."""
    taken_back: tuple[int, ...] = ()
    """Lines that this call added and the episode later removed."""


class AgentCommit(msgspec.Struct, frozen=True):
    hash: str | None
    """Abbreviated, as git printed it. None if the commit was made quietly."""
    subject: str
    body: str
    message: str


class PullRequest(msgspec.Struct, frozen=True):
    url: str
    title: str
    body: str
    message: str


class FailedCommand(msgspec.Struct, frozen=True):
    command: str
    error: str
    """The telling lines of the output. Being tool output, it is never injected."""
    signatures: tuple[str, ...]
    """One for each of those lines. Empty if the output says only that something failed."""
    message: str
    fix: str | None = None
    """The files or commands that mended it. It holds no tool output."""
    diagnosis: str = ""
    """What the agent said of the error before it mended it."""


class Projected(msgspec.Struct, frozen=True):
    """An episode as the projection makes it."""

    first_message: str
    last_message: str
    started_at: datetime
    ended_at: datetime
    branch: str | None
    title: str
    ask: str
    """Empty if no prompt opened it."""
    outcome: str
    """Empty if the agent concluded nothing."""
    unfinished: bool
    left: tuple[str, ...]
    """The open steps of the agent's own checklist."""
    files: tuple[str, ...]
    """Those that it edited, relative to the repository."""
    written: tuple[WrittenLines, ...]
    commits: tuple[AgentCommit, ...]
    pull_requests: tuple[PullRequest, ...]
    failures: tuple[FailedCommand, ...]
    conclusions: tuple[str, ...]
    """The replies that end its turns. The first after an edit's message is about that edit."""
