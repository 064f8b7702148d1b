"""The MCP tools, for stdio and HTTP alike. A module has a tuple `TOOLS` and is named in `table`.

Tools run in the daemon. Without one, `recalld mcp` imports their modules to describe them, so a
tool imports what is slow (psycopg, numpy) inside its function.
"""

from collections.abc import Mapping
from functools import cache

from recalld.api.mcp.tools import blame, health, history, notes
from recalld.api.mcp.tools.tool import Tool
from recalld.core.errors import NotFoundError
from recalld.service.context import Context


@cache
def table() -> dict[str, Tool]:
    modules = history, blame, notes, health
    return {tool.name: tool for module in modules for tool in module.TOOLS}


@cache
def described() -> list[dict[str, object]]:
    """As `tools/list` gives them."""
    hints = {"destructiveHint": False, "openWorldHint": False}
    return [
        {
            "name": tool.name,
            "description": tool.description,
            "inputSchema": tool.schema,
            "annotations": {"readOnlyHint": not tool.writes, **hints},
        }
        for tool in table().values()
    ]


def call(context: Context, name: str, arguments: Mapping[str, object]) -> str:
    if name not in table():
        raise NotFoundError(f"There is no tool {name[:100]!r}. The tools: {', '.join(table())}.")
    return table()[name].call(context, arguments)
