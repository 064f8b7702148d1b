"""Who reads and who writes, and from where."""

from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from recalld.agents.registry import agents, facts
from recalld.auth.access import ForbiddenError
from recalld.core.events import Repository
from recalld.core.instance import Instance
from recalld.notes.events import Author, Record
from recalld.notes.remote_checkouts import RemoteCheckout

Where = Path | RemoteCheckout
"""A folder of this machine, or a checkout on another."""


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
    return next((agent.name for agent in agents() if any(map(environ.get, agent.marks))), None)


def session_at_work(environ: Mapping[str, str]) -> str | None:
    agent = agent_at_work(environ)
    return (agent and environ.get(facts(agent).session_variable)) or None


def require_person(author: Author, act: str) -> None:
    if author.tool or author.origin == "mcp":
        raise ForbiddenError(
            f"Only a person can {act}, and an agent ({author.tool or 'over MCP'}) is running this."
            " Run it yourself, in a terminal of your own."
        )
