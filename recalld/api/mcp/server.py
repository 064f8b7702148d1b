"""The tools on the official SDK, for HTTP."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import mcp_types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from recalld import __version__
from recalld.api.mcp import INSTRUCTIONS, tools
from recalld.core.errors import RecalldError
from recalld.core.threads import in_thread
from recalld.service.context import Caller

Call = Callable[[Caller, str, Mapping[str, object]], str]


def build(caller: Caller, call: Call) -> Server[Any]:
    """`call` blocks, and raises `RecalldError` for the model to read."""

    async def list_tools(_request: object, _page: object) -> mcp_types.ListToolsResult:
        return mcp_types.ListToolsResult(tools=_described())

    async def call_tool(
        request: ServerRequestContext[Any], asked: mcp_types.CallToolRequestParams
    ) -> mcp_types.CallToolResult:
        work = partial(call, _identified(caller, request), asked.name, asked.arguments or {})
        try:
            text, failed = await in_thread(work), False
        except RecalldError as error:
            text, failed = str(error), True
        return mcp_types.CallToolResult(content=[mcp_types.TextContent(text=text)], is_error=failed)

    return Server(
        "recalld",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


@cache
def _described() -> list[mcp_types.Tool]:
    return [mcp_types.Tool.model_validate(tool) for tool in tools.described()]


def _identified(caller: Caller, request: ServerRequestContext[Any]) -> Caller:
    """Add what the protocol tells. Codex names its session in each call."""
    if greeting := request.session.client_params:
        caller = replace(caller, client=greeting.client_info.name[:200])
    if isinstance(thread := dict(request.meta or {}).get("threadId"), str):
        caller = replace(caller, session=thread[:200])
    return caller
