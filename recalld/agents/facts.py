"""What recalld knows of an agent without loading its reader. Every process may ask for it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar


class AgentFacts(ABC):
    name: ClassVar[str]
    display_name: ClassVar[str]
    colour: ClassVar[str] = ""
    """Of its dot on the web page."""

    marks: ClassVar[tuple[str, ...]] = ()
    """Variables that it sets for the commands it runs, which are then not taken for a person's."""
    session_variable: ClassVar[str] = ""
    """Where those commands find the session's id."""
    project_variable: ClassVar[str] = ""
    """Where its MCP servers find the project's folder, if they are not started in it."""
    client_pattern: ClassVar[str] = ""
    """A regular expression found in the lower-cased name that it gives itself over MCP or REST."""
    instructions: ClassVar[str] = ""
    """The folder below the home whose Markdown files it reads in every project."""
    question_tool: ClassVar[str] = ""
    """The tool with which it has the person pick among options."""
    plan_approvals: ClassVar[tuple[str, ...]] = ()
    """What it writes when the person approves a plan: before the plan, or as the tool's result."""

    version: ClassVar[int] = 1
    """Raise it when `slim` or `bulky` changes what is kept."""
    parser_version: ClassVar[int] = 1
    """Raise it when the parser makes something else of the same values."""
    append_only: ClassVar[bool] = True
    """False if the agent overwrites its own lines, so that losing one unseen is no loss."""

    variables: ClassVar[tuple[str, ...]] = ()
    """The environment variables that move its files. The daemon and its service are given them."""
    verbatim_variables: ClassVar[tuple[str, ...]] = ()
    """More of them, whose relative paths do not start at the working folder."""

    tables: ClassVar[frozenset[str]] = frozenset()
    """The tables of its SQLite stores that are read, or are known to hold no conversation."""
    side_stores: ClassVar[tuple[str, ...]] = ()
    """Globs for the names of SQLite stores in its folders that hold no conversation of their own.

    Any other table or store that grows is a problem in `health`.
    """

    @abstractmethod
    def roots(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        """The account folders to look in, or a store that stands alone. They need not exist."""

    @abstractmethod
    def patterns(self) -> tuple[str, ...]:
        """Globs for the transcripts below a root. A last part `**` takes a whole tree."""
