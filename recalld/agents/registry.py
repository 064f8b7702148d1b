"""Loading an agent: its `FACTS` at once, and its `AGENT` and `WIRING` when they are needed."""

import re
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from recalld.agents import MODULES, exported, gathered
from recalld.agents.base import Agent, Parser
from recalld.agents.facts import AgentFacts
from recalld.core.events import Origin

# recalld's own sources. They are captured like an agent's, but no agent is behind them.
OWN_MODULES = {"journal": "journal"}


def is_known(name: str) -> bool:
    return name in MODULES or name in OWN_MODULES


def part(name: str, submodule: str = "") -> ModuleType:
    """An agent's module, or this part of it if it has one. Raises KeyError if it is not known."""
    module = import_module(f"recalld.agents.{(MODULES | OWN_MODULES)[name]}")
    inner = f"{module.__name__}.{submodule}"
    is_split = submodule and hasattr(module, "__path__") and find_spec(inner)
    return import_module(inner) if is_split else module


@cache
def facts(name: str) -> AgentFacts:
    found: AgentFacts = part(name).FACTS
    return found


def agents() -> list[AgentFacts]:
    return [facts(name) for name in MODULES]


def client_agent(client: str) -> str | None:
    """The agent that gives itself this name over MCP or REST."""
    named = (agent for agent in agents() if agent.client_pattern)
    return next((a.name for a in named if re.search(a.client_pattern, client.lower())), None)


@cache
def agent(name: str) -> Agent:
    found: Agent = part(name, "reader").AGENT
    return found


def parser(origin: Origin, state: bytes | None) -> Parser | None:
    """The parser of any source in the log, or None for a tool that this build does not know."""
    if exported.is_exported(origin):
        return exported.ExportParser()
    if origin.tool in gathered.TOOLS:
        return gathered.NullParser()
    return agent(origin.tool).parser(origin, state) if is_known(origin.tool) else None


def parser_version(tool: str) -> int:
    """0 for a tool with no module, so that a build which has one projects its sources again."""
    return facts(tool).parser_version if is_known(tool) else 0
