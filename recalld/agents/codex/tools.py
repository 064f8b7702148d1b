"""Tool calls and their results.

A direct call is read from the model's view, which every version and migration keeps. A call
made from an `exec` script shows only in an item, and the items then stand in for the script.
"""

import ntpath
import posixpath
import re

import msgspec

from recalld.agents.base import Json, Kind
from recalld.agents.parts import NO_OUTPUT, Part
from recalld.agents.values import (
    as_dict,
    as_int,
    as_list,
    as_text,
    call_text,
    decoded,
    files_touched,
    text_of,
)

RUNS = {
    "CommandExecution": "exec_command",
    "exec_command_end": "exec_command",
    "FileChange": "apply_patch",
    "patch_apply_end": "apply_patch",
    "McpToolCall": "mcp",
    "mcp_tool_call_end": "mcp",
}
"""The items, and older events, that hold both a call and its result."""

_SCRIPTED_TOOL = re.compile(r"\btools\.(\w{1,200})\(")
_WITH_ITEMS = ("exec_command", "shell_command", "apply_patch", "mcp__")
_PREAMBLE = re.compile(
    r"(?:Command: (?s:.*?)\n(?=(?:Chunk ID: \w+\n)?Wall time: [\d.]+ seconds\n))?"
    r"((?:(?:Chunk ID|Wall time|Exit code|Process|Original token|Total out).*\n)+)"
)
"""What Codex puts before a command's output. The command that it repeats may have many lines."""
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.M)
_CLIENT_ERROR = re.compile(
    r"(?:Wall time: .*\n)?"
    r"(?:Script failed|aborted(?: by user|\Z)|(?:exec command |patch )?rejected by user"
    r"|patch rejected: |apply_patch verification failed|(?:exec_command|write_stdin) failed"
    r"|failed in sandbox|execution error: |unsupported (?:custom tool )?call: "
    r"|failed to parse function arguments|(?:MCP )?tool call error: |err: tool call)"
)
"""How a result starts when Codex wrote it because the tool failed or never ran."""


class Script(msgspec.Struct, array_like=True):
    """An `exec` call that does nothing but call tools that leave items."""

    call: str
    key: str
    items_due: int


def scripted_tools(payload: Json) -> list[str]:
    if payload.get("name") != "exec":
        return []
    return _SCRIPTED_TOOL.findall(as_text(payload.get("input")) or "")


def all_leave_items(tools: list[str]) -> bool:
    return bool(tools) and all(tool.startswith(_WITH_ITEMS) for tool in tools)


def call_part(kind: str, payload: Json, folder: str) -> Part:
    name = as_text(payload.get("name")) or kind.removesuffix("_call")
    if (namespace := as_text(payload.get("namespace")) or "").startswith("mcp__"):
        name = f"{namespace.removesuffix('__')}__{name.lstrip('_')}"
    fields = ("arguments", "input", "action", "revised_prompt")
    arguments = decoded(next(filter(None, map(payload.get, fields)), None))
    paths = ntpath if ntpath.splitdrive(folder)[0] else posixpath
    folder = paths.join(folder, as_text(as_dict(arguments).get("workdir")) or "")
    files = tuple(paths.join(folder, path) for path in files_touched(arguments))
    return Part(Kind.TOOL_CALL, call_text(name, arguments), name, files)


def output_part(payload: Json, tool: str | None) -> Part:
    output, exit_code = payload.get("output", payload.get("tools")), None
    if "output" in (wrapped := as_dict(output)):
        output = wrapped["output"]
        exit_code = as_int(as_dict(wrapped.get("metadata")).get("exit_code"))
    text = text_of(wrapped.get("content", output))
    # A server's answer may say anything, so only Codex's own tools are taken at their word.
    preamble = None if (tool or "").startswith("mcp__") else _PREAMBLE.match(text)
    if preamble and (stated := _EXIT_CODE.search(preamble[1])):
        text, exit_code = text[preamble.end() :].removeprefix("Output:\n"), int(stated[1])
    elif text.startswith("Script completed\n"):
        exit_code = _scripted_exit_code(output)
    flagged = False in (payload.get("success"), wrapped.get("success"))
    failed = flagged or (exit_code is None and _CLIENT_ERROR.match(text) is not None)
    return _result(text, tool, exit_code, failed=failed)


def _scripted_exit_code(output: object) -> int | None:
    """The code of the one command whose whole result a script printed, as after `write_stdin`."""
    printed = (as_dict(decoded(text_of(block))) for block in as_list(output))
    codes = [as_int(result.get("exit_code")) for result in printed if "chunk_id" in result]
    return codes[0] if len(codes) == 1 else None


def run_parts(kind: str, run: Json) -> tuple[Part, Part]:
    """The call and the result in one of `RUNS`."""
    name, files = RUNS[kind], tuple(as_dict(run.get("changes")))
    failed = run.get("status") in ("failed", "declined") or run.get("success") is False
    output = text_of(run.get("aggregated_output") or [run.get("stdout"), run.get("stderr")])
    if name == "exec_command":
        text = call_text(name, {"cmd": run.get("command")})
        files = files_touched({"cmd": run.get("command")})
    elif name == "apply_patch":
        changes = as_dict(run.get("changes")).items()
        text = call_text(name, [f"{path}\n{_difference(change)}" for path, change in changes])
    else:
        invocation, result = as_dict(run.get("invocation", run)), as_dict(run.get("result"))
        name = f"mcp__{text_of(invocation.get('server'))}__{text_of(invocation.get('tool'))}"
        text = call_text(name, invocation.get("arguments"))
        answer = as_dict(result.get("Ok", result))
        failed |= bool(answer.get("isError") or run.get("error")) or "Err" in result
        output = text_of(answer.get("content") or run.get("error") or run.get("result"))
    call = Part(Kind.TOOL_CALL, text, name, files)
    return call, _result(output, name, as_int(run.get("exit_code")), failed=failed)


def _difference(change: object) -> str:
    fields = as_dict(change)
    return text_of(fields.get("unified_diff") or fields.get("content") or change)


def _result(text: str, tool: str | None, exit_code: int | None, *, failed: bool) -> Part:
    text = text if text.strip() else NO_OUTPUT
    return Part(Kind.TOOL_RESULT, text, tool, exit_code=exit_code, failed=failed or bool(exit_code))
