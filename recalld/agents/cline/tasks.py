"""An older task's `ui_messages.json` to rows, and those to messages.

Of the task's two files, only this one has times and tells what was typed. A tool's result is
in the text of the request that follows it.
"""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from recalld.agents.base import Json, Kind, Message, Parsed, Row, TokenUsage, UnreadableError
from recalld.agents.parts import Part, call_part, messages_of, unknown
from recalld.agents.rows import count, row, whole
from recalld.agents.values import as_dict, as_text, decoded, moment, names, text_of
from recalld.core.events import Origin, Reason

_REQUEST = "api_req_started"
_CALLS = names("tool command use_mcp_server browser_action_launch browser_action use_subagents")
_KINDS = {
    "task": Kind.PROMPT,
    "user_feedback": Kind.PROMPT,
    "reasoning": Kind.THINKING,
    **dict.fromkeys(names("text completion_result plan_completion_result"), Kind.REPLY),
    **dict.fromkeys(names("followup plan_mode_respond act_mode_respond"), Kind.REPLY),
    **dict.fromkeys(names("condense summarize_task new_task"), Kind.SUMMARY),
    **dict.fromkeys(
        names(
            "error error_retry api_req_failed mistake_limit_reached diff_error clineignore_error"
            " command_permission_denied info mcp_notification user_feedback_diff report_bug"
            " subagent generate_explanation auto_approval_max_req_reached"
        ),
        Kind.SYSTEM,
    ),
}
_DISPLAY_ONLY = names(
    "checkpoint_created api_req_finished api_req_retried deleted_api_reqs resume_task"
    " resume_completed_task shell_integration_warning shell_integration_warning_with_suggestion"
    " mcp_server_request_started load_mcp_documentation hook hook_output hook_status"
    " hook_output_stream subagent_usage conditional_rules_applied compaction browser_action_result"
)
_OUTPUTS = ("command_output", "mcp_server_response")
_RESULT = re.compile(
    r"^\[([a-z]\w*)(?: (?:for|to) '.{0,20000}?'[^\n]{0,500}?)?\] Result:", re.M | re.S
)
_TALK = ("attempt_completion", "ask_followup_question", "plan_mode_respond", "act_mode_respond")
_AFTER_A_RESULT = re.compile(
    r"<(environment_details|feedback|user_message|answer|final_file_content)\b|\[TASK RESUMPTION\]"
    r"|^\s*#+ (TODO LIST|Todo List|task_progress)",
    re.M,
)
"""The person's words have rows of their own, so that they are forgotten with them."""
_FOLDER = re.compile(r"^# Current Working Directory \((.+)\) Files", re.M)
_EXIT_CODE = re.compile(r"Command (?:failed with|executed successfully \()\s?exit code (-?\d{1,9})")
_FAILED = "The tool execution failed"
_OF_THE_EDITOR = ("partial", "isCheckpointCheckedOut", "conversationHistoryDeletedRange", "images")


def rows(origin: Origin, path: Path) -> Iterator[Row]:
    if not isinstance(listed := whole(path), list):
        raise UnreadableError(Reason.UNKNOWN_SCHEMA, "unknown schema: the file is not a list")
    entries: list[Json] = []
    waiting: list[Json] = []
    folder, simultaneous = None, Counter[str]()
    for index, item in enumerate(listed):
        fields = item if isinstance(item, dict) else {"text": item}
        simultaneous[at := text_of(fields.get("ts"))] += 1
        entry = {name: item for name, item in fields.items() if name not in _OF_THE_EDITOR}
        entry |= {"id": f"{origin.session}:{at}.{simultaneous[at]}", "index": index}
        if (kind := _kind(entry)) == _REQUEST:
            entry["text"] = spent = as_dict(decoded(entry.get("text")))
            request = text_of(spent.pop("request", None))
            folder = folder or (found[1] if (found := _FOLDER.search(request)) else None)
            _give_results(waiting, request)
            waiting = waiting if not request or request.endswith("Loading...") else []
        elif kind in _CALLS:
            waiting.append(entry)
        elif kind in _OUTPUTS and waiting:  # It stands in until the next request, if there is one.
            waiting[-1]["result"] = text_of([waiting[-1].get("result"), entry.pop("text", None)])
        entries.append(entry)
    return (row(entry["id"], entry | {"cwd": folder}) for entry in entries)


def _give_results(calls: list[Json], request: str) -> None:
    pieces, left = _RESULT.split(request)[1:], list(calls)
    for tool, text in zip(pieces[::2], pieces[1::2], strict=True):
        fitting = (c for c in left if (_kind(c) == "command") == (tool == "execute_command"))
        if tool not in _TALK and (call := next(fitting, None)):
            call["result"] = _AFTER_A_RESULT.split(text, maxsplit=1)[0].strip()
            left.remove(call)


def _kind(entry: Json) -> str | None:
    return as_text(entry.get("say")) or as_text(entry.get("ask"))


def is_call(entry: Json) -> bool:
    return _kind(entry) in _CALLS


def parse(value: Json) -> Parsed:
    kind, text, index = _kind(value), text_of(value.get("text")), count(value.get("index"))
    name, at = text_of(value.get("id")), moment(value.get("ts"))
    if kind == _REQUEST:
        return Parsed(usage=tuple(_usage(name, value)))
    if kind in _DISPLAY_ONLY:
        return Parsed()
    if kind in _CALLS:
        parts = list(_used(name, value))
    elif kind == "task_progress":
        parts = [call_part(kind, text, None)]
    elif kind in _OUTPUTS:
        parts = [Part(Kind.TOOL_RESULT, text)]
    elif kind == "text" and index == 0:  # Before the first prompt had a type of its own.
        parts = [Part(Kind.PROMPT, text)]
    elif kind in _KINDS:
        asked = as_dict(decoded(text)) if value.get("type") == "ask" else {}
        text = text_of(asked.get("question") or asked.get("response")) or text
        parts = [Part(_KINDS[kind], text.removesuffix("HAS_CHANGES"))]
    else:
        return unknown("message", kind, value)
    messages = messages_of(Message(name, Kind.SYSTEM, "", at, revision=0), parts)
    return Parsed(tuple(replace(m, position=n) for n, m in enumerate(messages, index * 2)))


def _used(name: str, entry: Json) -> Iterator[Part]:
    text = text_of(entry.get("text"))
    given = dict(as_dict(decoded(text)))
    if _kind(entry) == "command":
        call = call_part("execute_command", {"command": text.removesuffix("REQ_APP")}, name)
    else:
        tool = as_text(given.pop("tool", None) or given.pop("toolName", None)) or _kind(entry)
        given.pop("operationIsLocatedInWorkspace", None)
        call = call_part(tool or "tool", given or text, name)
    yield call
    result = text_of(entry.get("result"))
    code = int(stated[1]) if (stated := _EXIT_CODE.match(result)) else None
    failed = result.startswith(_FAILED)
    yield Part(Kind.TOOL_RESULT, result, call.tool_name, (), code, call=name, failed=failed)


def _usage(name: str, entry: Json) -> Iterator[TokenUsage]:
    spent = as_dict(entry.get("text"))
    fresh, output, read, written = (
        count(spent.get(field)) for field in ("tokensIn", "tokensOut", "cacheReads", "cacheWrites")
    )
    if fresh or output:
        model = as_text(as_dict(entry.get("modelInfo")).get("modelId"))
        yield TokenUsage(name, model, fresh, output, read, written, moment(entry.get("ts")))
