"""The MCP tools as plain HTTP, which is how `recalld mcp` reaches them."""

from typing import Any

import msgspec

from recalld.api.mcp import tools
from recalld.api.rest.router import Reading, Router

router = Router(tags=["tools"])


class ToolAnswer(msgspec.Struct, frozen=True):
    text: str


@router.post("/v1/tools/{name:path}")
def call_tool(context: Reading, name: str, arguments: dict[str, Any]) -> ToolAnswer:
    """Call an MCP tool, such as `memory_search`, and get the text that an agent would."""
    return ToolAnswer(tools.call(context, name, arguments))
