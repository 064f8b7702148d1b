"""Wiring an agent to recalld: its settings, and what its hooks say and may be told."""

from functools import cache

from recalld.agents import MODULES
from recalld.agents.hooks.contract import Wiring
from recalld.agents.registry import part


@cache
def wirings() -> dict[str, Wiring]:
    """The `WIRING` of each agent that has one, by the agent's name."""
    parts = {name: part(name, "wiring") for name in MODULES}
    return {name: module.WIRING for name, module in parts.items() if hasattr(module, "WIRING")}
