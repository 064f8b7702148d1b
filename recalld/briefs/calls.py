"""What a hook asks of the memory, what it is told, and how that can end."""

from datetime import datetime
from enum import StrEnum

import msgspec
from msgspec.structs import replace

from recalld.agents.hooks.contract import HookEvent
from recalld.briefs.items import Item
from recalld.core.text import storable
from recalld.episodes.lines import Mark

_ID_CHARACTERS, _ERROR_CHARACTERS = 200, 2000
MOST_FILES = 100
READ_CHARACTERS = 8000
"""Of a longer prompt or command, the start and the end are read."""


class Outcome(StrEnum):
    ANSWERED = "answered"
    PARTIAL = "partial"
    """There was no time for the model or the history, so notes were matched by words alone."""
    OFFLINE = "offline"
    """Answered from a joined machine's cache."""
    TIMEOUT = "timeout"
    ASIDE = "aside"
    """Skipped in the minute after a time-out."""
    UNREACHABLE = "unreachable"
    BAD_INPUT = "bad_input"
    ERROR = "error"

    @classmethod
    def named(cls, name: str) -> "Outcome":
        """A name from a newer build, or from a torn line, counts as an error."""
        return next((outcome for outcome in cls if outcome == name), cls.ERROR)

    @property
    def failed(self) -> bool:
        return self not in (Outcome.ANSWERED, Outcome.PARTIAL, Outcome.OFFLINE)


Counts = list[tuple[str, Outcome, int]]
"""For an agent and an outcome, a number of calls."""


class Call(HookEvent, frozen=True, kw_only=True, omit_defaults=True):
    """Its `files` start at the repository's top. With no `session` it is a preview."""

    tool: str
    at: datetime
    error: str = ""
    """The few lines of a failed command's output that say what went wrong."""
    adding: tuple[tuple[str, tuple[Mark, ...]], ...] = ()
    """By path, the lines that an edit adds."""

    @property
    def context(self) -> dict[str, str | None]:
        """Names the model's context in queries."""
        return {"tool": self.tool, "session": self.session, "subagent": self.subagent}


class Brief(msgspec.Struct, frozen=True):
    text: str = ""
    items: list[Item] = []
    left_out: int = 0
    """How many more items did not fit the budget."""
    refused: bool = False
    """The tool is not to run, and `text` is the reason."""
    marker: str | None = None
    notices: list[str] = []
    """What could not be looked at."""
    outcome: Outcome = Outcome.ANSWERED
    revision: int | None = None
    """For a joined machine: it changes whenever a note does."""


def abridged(text: str) -> str:
    half = READ_CHARACTERS // 2
    return text if len(text) <= READ_CHARACTERS else f"{text[: half - 1]}\n{text[-half:]}"


def cleaned(call: Call) -> Call:
    """Within its limits, fit to store, and with no path of the agent's machine."""
    return replace(
        call,
        session=storable((call.session or "")[:_ID_CHARACTERS]) or None,
        subagent=storable((call.subagent or "")[:_ID_CHARACTERS]) or None,
        folder=None,
        transcript=None,
        prompt=storable(abridged(call.prompt)),
        command=storable(call.command),
        tool_name="",
        tool_text="",
        output="",
        error=storable(call.error[:_ERROR_CHARACTERS]),
        adding=tuple((storable(path), marks) for path, marks in call.adding[:MOST_FILES]),
        files=tuple(map(storable, call.files[:MOST_FILES])),
    )
