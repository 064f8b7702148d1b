"""MCP on standard input and output. It holds no token or model, and starts no process."""

import asyncio
import json
import signal
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import quote

import anyio
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

from recalld.agents.registry import agents
from recalld.api.mcp import tools
from recalld.api.mcp.server import build
from recalld.client import local
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.service.context import Caller, offline_context


def serve(instance: Instance) -> None:
    """Return when the agent closes its end, as it does by dying too."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Or an exit would wait for a line of input.
    asyncio.run(_serve(instance))


async def _serve(instance: Instance) -> None:
    server = build(Caller(folder=_folder(instance)), partial(_call, instance))
    options = server.create_initialization_options()
    async with stdio_server() as (incoming, outgoing), outgoing, anyio.create_task_group() as runs:
        sender = None
        async for item in incoming:
            # A client that tires of waiting for `server/discover` falls back to `initialize`,
            # which a connection refuses once it has begun in the newer protocol.
            method = getattr(getattr(item, "message", None), "method", None)
            if sender is None or method == "initialize":
                if sender:
                    sender.close()
                sender, receiver = anyio.create_memory_object_stream[SessionMessage | Exception]()
                runs.start_soon(server.run, receiver, outgoing.clone(), options)
            await sender.send(item)
        if sender:
            sender.close()


def _folder(instance: Instance) -> Path:
    named = (instance.environ.get(agent.project_variable) for agent in agents())
    try:
        return Path(next(filter(None, named), "")).absolute()
    except FileNotFoundError:
        raise RecalldError("The current folder was deleted, so it names no project.") from None


def _call(instance: Instance, caller: Caller, name: str, arguments: Mapping[str, object]) -> str:
    """While the hub is away, a tool that writes runs here, and its note waits in the journal."""
    path = f"/v1/tools/{quote(name, safe='')}"
    caller = replace(caller, client=caller.client or "mcp")
    if not instance.membership:
        return str(json.loads(local.ask(instance, path, arguments, caller).body)["text"])
    from recalld.client import hub_requests  # TLS and the redactor are slow to import.

    tool = tools.table().get(name)
    if tool and tool.reads_checkout:
        return tool.call(hub_requests.checkout_context(instance, caller), arguments)
    writes = bool(tool and tool.writes)
    try:
        answer = hub_requests.ask(instance, path, arguments, caller, writes=writes)
    except local.NotRunningError as away:
        if not writes:
            raise
        return tools.call(offline_context(instance, caller, str(away)), name, arguments)
    return str(json.loads(answer.body)["text"])
