"""MCP over streamable HTTP. It keeps no sessions, so each call stands on its own token."""

from collections.abc import Mapping
from dataclasses import replace

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import QueryParams
from starlette.types import Receive, Scope, Send

from recalld.api.errors import explain
from recalld.api.mcp import tools
from recalld.api.mcp.server import build
from recalld.api.rest.router import CONTEXT
from recalld.core.errors import RecalldError
from recalld.service.context import Caller, Context


async def handle(scope: Scope, receive: Receive, send: Send) -> None:
    """`/mcp?project=NAME` stands in for the agent's folder."""
    context: Context = scope[CONTEXT]

    def call(caller: Caller, name: str, arguments: Mapping[str, object]) -> str:
        try:
            return tools.call(replace(context, caller=caller), name, arguments)
        except Exception as error:
            raise RecalldError(explain(error)[1]) from error

    project = QueryParams(scope["query_string"]).get("project")
    server = build(replace(context.caller, project=project), call)
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)
