"""Every agent that recalld reads. A new one needs its module and one line here."""

from functools import cache
from importlib import import_module

from recalld.agents import exported, gathered
from recalld.agents.base import Agent, Parser
from recalld.core.events import Origin

MODULES = {
    "claude-code": "claude_code",
    "codex": "codex",
    "cursor": "cursor",
    "gemini-cli": "gemini_cli",
    "opencode": "opencode",
    "generic": "generic",
}

# recalld's own sources. They are captured like an agent's, but no agent is behind them.
OWN_MODULES = {
    "journal": "journal",
}


def is_known(name: str) -> bool:
    return name in MODULES or name in OWN_MODULES


@cache
def agent(name: str) -> Agent:
    """The `AGENT` of a module. Raises KeyError for a tool that this build does not know."""
    found: Agent = import_module(f"recalld.agents.{(MODULES | OWN_MODULES)[name]}").AGENT
    return found


def agents() -> list[Agent]:
    return [agent(name) for name in MODULES]


def parser(origin: Origin, state: bytes | None) -> Parser | None:
    """The parser of any source in the log, or None for a tool that this build does not know."""
    if exported.is_exported(origin):
        return exported.ExportParser()
    if origin.tool in gathered.TOOLS:
        return gathered.NullParser()
    return agent(origin.tool).parser(origin, state) if is_known(origin.tool) else None


def parser_version(tool: str) -> int:
    """0 for a tool with no module, so that a build which has one projects its sources again."""
    return agent(tool).parser_version if is_known(tool) else 0
