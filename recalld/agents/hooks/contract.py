"""The contract between recalld and one agent's hooks and settings."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import ClassVar, NamedTuple

import msgspec

from recalld.agents.base import Json

SERVER = "recalld"
"""The name of the MCP entry."""


class Moment(StrEnum):
    START = "start"
    COMPACT = "compact"
    SUBAGENT = "subagent"
    PROMPT = "prompt"
    TOOL = "tool"


class HookEvent(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a hook was told, in no agent's dialect."""

    moment: Moment
    session: str | None = None
    subagent: str | None = None
    folder: str | None = None
    transcript: str | None = None
    fresh: bool = False
    """The model's context starts here: it holds nothing that was injected before."""
    prompt: str = ""
    command: str = ""
    files: tuple[str, ...] = ()
    """Those that the tool changes."""
    tool_name: str = ""
    tool_text: str = ""
    """A call that may change files, as `values.call_text` gives it."""
    output: str = ""
    """Of a command that has run, unless it is known to have succeeded."""
    failed: bool = False
    """The agent says that the command failed. Some never do."""
    may_inject: bool = True
    may_refuse: bool = False


class Hookup(NamedTuple):
    """How an agent reaches one instance."""

    hook: list[str]
    """The hook's arguments, the program first."""
    mcp: list[str]
    environment: dict[str, str]
    """For the MCP server."""


class FileEdit(NamedTuple):
    path: Path
    change: Callable[[str], str]
    """From a file's text to its new text. No file is an empty text. Raises ValueError."""


class Wiring(ABC):
    program: ClassVar[str]
    advice: ClassVar[str] = ""
    """What the user has to know after `connect`."""
    why_silent: ClassVar[str] = ""
    """The usual reason why its hooks never fire, for `health`."""
    stores_injections: ClassVar[bool] = True
    """Whether its transcript holds what a hook injected, so that delivery can be proven."""
    unstored: ClassVar[tuple[Moment, ...]] = ()
    """The moments for which it does not, if it does for the others."""
    announces_compaction: ClassVar[bool] = True

    @abstractmethod
    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        """Where the user's settings are."""

    @abstractmethod
    def edits(
        self, home: Path, environ: Mapping[str, str], hookup: Hookup | None
    ) -> list[FileEdit]:
        """The changes that connect the agent or, with no hookup, that disconnect it.

        The first is to the file that holds the hooks.
        """

    @abstractmethod
    def read(self, payload: Json) -> HookEvent | None:
        """None for an event that needs no answer. Raises ValueError if it is no hook's input."""

    @abstractmethod
    def inject(self, payload: Json, text: str) -> Json:
        """The hook's output that gives `text`, which may be empty, to the model."""

    @abstractmethod
    def refuse(self, payload: Json, reason: str) -> Json:
        """The hook's output that keeps a tool from running."""

    def stores(self, moment: Moment) -> bool:
        return self.stores_injections and moment not in self.unstored

    def root_of(self, transcript: Path) -> Path | None:
        """The account folder that a transcript is in."""
        return None


def above(path: Path, name: str) -> Path | None:
    """The folder that holds the nearest one called `name` on the way to `path`."""
    return next((folder.parent for folder in path.parents if folder.name == name), None)
