"""What a hook is told of a command that has run. Not every agent says whether it failed."""

import re
from typing import NamedTuple

from recalld.agents.base import Json
from recalld.agents.values import as_dict, as_int, decoded, text_of

_RESULTS = ("tool_response", "tool_result", "tool_output")
_TEXTS = ("stdout", "stderr", "output", "llmContent", "text_result_for_llm")
_STATED = re.compile(
    r"^(?:Exit code:?|.{0,40}\b(?:exit|exited with) code) (-?\d{1,9})>?$", re.M | re.I
)
_EDGE = 200
"""An agent states the exit code above or below the output. Between, the command printed it."""


class CommandResult(NamedTuple):
    output: str = ""
    """Empty if the command is known to have succeeded."""
    failed: bool = False
    """False if the agent does not say."""


def result_of(payload: Json) -> CommandResult:
    if "error" in payload and not any(key in payload for key in _RESULTS):
        return (
            CommandResult()
            if payload.get("is_interrupt")
            else CommandResult(text_of(payload["error"]), True)
        )
    given = next((payload[key] for key in _RESULTS if key in payload), None)
    fields = as_dict(decoded(given))
    output = "\n".join(text_of(fields[key]) for key in _TEXTS if key in fields) or text_of(given)
    code = as_int(fields.get("exit_code", fields.get("exitCode")))
    if code is None and (stated := _STATED.search(f"{output[:_EDGE]}\n{output[-_EDGE:]}")):
        code = int(stated[1])
    return CommandResult() if code == 0 else CommandResult(output, code is not None)
