"""The tools as `recalld mcp` offers them. It runs in the daemon, or else in that command."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from recalld.agents.registry import agents
from recalld.api.mcp import tools
from recalld.client import local
from recalld.core.errors import RecalldError
from recalld.core.instance import Instance
from recalld.service.context import Caller, offline_context


def answer(call: Mapping[str, Any] | None) -> object:
    """The text that a call gives, or without one the tools."""
    if call is None:
        return tools.described()
    try:
        instance = Instance()
        folder = call["folder"] / named_folder(instance)
        caller = Caller(client=call["client"], session=call["session"], folder=folder)
        return {"text": _call(instance, caller, call["name"], call["arguments"]), "failed": False}
    except (RecalldError, OSError) as error:
        return {"text": str(error), "failed": True}


def named_folder(instance: Instance) -> Path:
    """The one that an agent's variable names, or else `.`."""
    named = (instance.environ.get(agent.project_variable) for agent in agents())
    return Path(next(filter(None, named), ""))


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
