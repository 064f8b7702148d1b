"""Who reads and who writes, and from where."""

from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from recalld.auth.access import ForbiddenError
from recalld.core.events import Repository
from recalld.core.instance import Instance
from recalld.notes.events import Author, Record
from recalld.notes.remote_checkouts import RemoteCheckout

Where = Path | RemoteCheckout
"""A folder of this machine, or a checkout on another."""

# What each agent sets for the commands that it runs, and where it names its session.
_MARKS = {
    "claude-code": ("CLAUDECODE",),
    "codex": ("CODEX_THREAD_ID", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "CODEX_CI"),
    "cursor": ("CURSOR_AGENT",),
    "gemini-cli": ("GEMINI_CLI",),
    "opencode": ("OPENCODE", "OPENCODE_PID"),
}
_SESSIONS = {"claude-code": "CLAUDE_CODE_SESSION_ID", "codex": "CODEX_THREAD_ID"}


class NoteReader(msgspec.Struct, frozen=True):
    instance: Instance
    projects: frozenset[str] | None = None
    """`projects.id` values, or None for all. Their tenants' notes and global ones come along."""
    folder: Where | None = None
    """Anchors are checked in the checkout that holds it, if that is of the note's repository."""
    session_id: str | None = None
    """If it is known, the notes of other sessions are left out."""
    record: Record | None = None
    """To put on record a break or recovery that this read finds on the default branch."""


class NoteWriter(msgspec.Struct, frozen=True):
    instance: Instance
    author: Author
    record: Record
    redact: Callable[[str], str]
    repository: Repository | None = None
    """The project that is written to."""
    folder: Where | None = None
    """Where relative anchors start, and where a verifying command runs."""
    limit: frozenset[str] | None = None
    """The only projects that this author may touch, if it is limited."""

    @property
    def reader(self) -> NoteReader:
        return NoteReader(self.instance, self.limit, self.folder, None, self.record)


def agent_at_work(environ: Mapping[str, str]) -> str | None:
    """The agent that runs this process, going by its environment. It guards against mistakes."""
    return next((agent for agent, marks in _MARKS.items() if any(map(environ.get, marks))), None)


def session_at_work(environ: Mapping[str, str]) -> str | None:
    return environ.get(_SESSIONS.get(agent_at_work(environ) or "", "")) or None


def require_person(author: Author, act: str) -> None:
    if author.tool or author.origin == "mcp":
        raise ForbiddenError(
            f"Only a person can {act}, and an agent ({author.tool or 'over MCP'}) is running this."
            " Run it yourself, in a terminal of your own."
        )
