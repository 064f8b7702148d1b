"""Who reads and who writes, and from where."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

import msgspec

from recalld.agents.registry import agents, facts
from recalld.auth.access import ForbiddenError
from recalld.core.events import Repository
from recalld.core.instance import Instance
from recalld.notes.anchors import Check, Position
from recalld.notes.events import Author, Record

_UNSEEN = Check("unknown", "the machine with the checkout did not look at it")


class RemoteCheckout(msgspec.Struct, frozen=True, eq=False):
    """A checkout on another machine, as that machine described it along with a request."""

    identity: str
    clone: str
    position: Position
    checks: dict[str, tuple[Check, Check]] = {}
    """By `key`: in the working tree, and at the tip of the default branch."""
    typed: dict[str, str] = {}
    """The anchors of a new note, from what was typed to their form from the checkout's top."""
    behind: frozenset[str] = frozenset()
    """The commits of other clones that this one's default branch has not passed."""

    @staticmethod
    def key(anchor: str, baseline: str | None) -> str:
        return f"{baseline or ''} {anchor}"

    def check(self, anchor: str, baseline: str | None, *, tip: bool) -> Check:
        return self.checks.get(self.key(anchor, baseline), (_UNSEEN, _UNSEEN))[tip]


Where = Path | RemoteCheckout
"""A folder of this machine, or a checkout on another."""
Fallback = Literal["home", "default-branch"]
"""What judges a note of another repository than the reader's: the clone that it was written in, or
what was last seen on the default branch. With neither, that clone while it is on that branch."""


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
    fallback: Fallback | None = None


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
    fallback: Fallback | None = None

    @property
    def reader(self) -> NoteReader:
        return NoteReader(self.instance, self.limit, self.folder, None, self.record, self.fallback)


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
