"""A session's subagents, each named by its task."""

from uuid import UUID

import msgspec

from recalld.agents.actions import arguments
from recalld.core.text import one_line
from recalld.history.sessions import SQL
from recalld.store.connection import Connection

_TASK_LIMIT, _COMPARED = 120, 2000


class Subagent(msgspec.Struct, frozen=True):
    task: str
    """What the agent that started it called the task, or else how the task begins."""
    subagent: str | None
    """As its messages name it. None if they were not captured."""
    call: str | None
    """The message that started it, if that is known."""


def among(connection: Connection, ids: list[UUID]) -> list[Subagent]:
    """A call started the subagent whose first prompt it holds."""
    rows = connection.execute(SQL["delegations"], {"ids": ids, "characters": _COMPARED}).fetchall()
    prompts = {subagent: text.strip() for subagent, _, text in rows if subagent}
    found = []
    for call, text in ((call, text) for _, call, text in rows if call):
        holders = (name for name, prompt in prompts.items() if prompt in text)
        subagent = max(holders, key=lambda name: len(prompts[name]), default=None)
        given = arguments(text, "description", "prompt")
        named = given.get("description", "").partition("\n")[0]
        prompt = prompts.pop(subagent, None) or given.get("prompt")
        if prompt:
            found.append(Subagent(one_line(named or prompt, _TASK_LIMIT), subagent, call))
    uncalled = (Subagent(one_line(text, _TASK_LIMIT), name, None) for name, text in prompts.items())
    return [*found, *uncalled]
