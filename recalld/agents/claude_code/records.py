"""Claude Code's record types, and what is kept of each."""

from collections.abc import Iterator

from recalld.agents.base import Json, Slot
from recalld.agents.values import as_dict, as_list, as_text, names, slots_at, stub_media

COPIES = names(
    """progress api-request api-request-blob api-request-shape api-request-route last-prompt
    call-started file-history-snapshot file-history-delta attribution-snapshot"""
)
"""Types that only repeat other records, or files."""

BOOKKEEPING = COPIES | names(
    """mode permission-mode atis-latch tools-used cost-state relocated pr-link tag agent-name
    agent-color agent-setting worktree-state bridge-session content-replacement
    speculation-accept fork-context-ref"""
)

CONTEXT_ATTACHMENTS = names(
    """environment model date date_change deferred_tools_delta agent_listing_delta
    mcp_instructions_delta skill_listing invoked_skills dynamic_skill session_context
    remote_session_change prompt_snapshot compact_file_reference file directory nested_memory
    edited_text_file already_read_file selected_lines_in_ide opened_file_in_ide diagnostics
    todo todo_reminder task_reminder plan_mode plan_mode_exit plan_mode_reentry
    plan_file_reference auto_mode auto_mode_exit command_permissions output_style token_usage"""
)
"""What the client tells the model about its surroundings."""

CALL_BLOCKS = names("tool_use server_tool_use mcp_tool_use")

_FRAMING = names(
    """userType entrypoint slug requestRef requestedModel session_id permissionMode
    sourceToolAssistantUUID promptCacheRequested effort perTurnEffort thinkingDisplay
    thinkingDurationMs thinkingMetadata toolInputStreamMs apiBlockIndex turnPosition toolLimits
    rendered renderedRole hookInfos todos normalizedMessages"""
)
_MESSAGE_FRAMING = names("type stop_reason stop_sequence context_management container")
_TOKENS = (
    "input_tokens",
    "output_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)
_OUTCOME = names("interrupted backgroundTaskId returnCodeInterpretation")


def record_type(value: Json) -> str | None:
    """The type, or failing that the speaker."""
    return as_text(value.get("type") or as_dict(value.get("message", value)).get("role"))


def content_of(value: Json) -> object:
    message = value.get("message", value)
    return message.get("content") if isinstance(message, dict) else message


def is_result(block_type: str) -> bool:
    return block_type.endswith("tool_result")


def token_counts(message: Json) -> list[int]:
    """Each of `_TOKENS` in a reply's usage, or zero for what is no count."""
    counts = map(as_dict(message.get("usage")).get, _TOKENS)
    return [count if type(count) is int and 0 < count < 2**31 else 0 for count in counts]


def tokens_of(message: Json) -> dict[str, int]:
    """The counts in a reply's usage that are above zero."""
    return {name: n for name, n in zip(_TOKENS, token_counts(message), strict=True) if n}


def relayed_reply(progress: Json) -> Json:
    """What counts the tokens of a subagent's reply that a `progress` record repeats, if any.

    The subagent's own file has the same request, but may be gone.
    """
    reply = as_dict(as_dict(progress.get("data")).get("message"))
    message = as_dict(reply.get("message"))
    if not (as_text(message.get("id")) and (tokens := tokens_of(message))):
        return {}
    kept = {key: message[key] for key in ("id", "model") if key in message} | {"usage": tokens}
    return {key: reply[key] for key in ("requestId", "timestamp") if key in reply} | {
        "message": kept
    }


def slim(value: Json) -> Json:
    kind = record_type(value)
    if kind == "progress" and (reply := relayed_reply(value)):
        return {"type": kind, "data": {"message": reply}}
    if kind in COPIES:
        return {"type": kind}
    if kind not in ("user", "assistant", "attachment", "system"):
        stub_media(value)
        return value
    for key in _FRAMING.intersection(value):
        del value[key]
    if kind == "attachment":
        _slim_attachment(value)
        return value
    message = as_dict(value.get("message"))
    for key in _MESSAGE_FRAMING.intersection(message):
        del message[key]
    if "usage" in message:
        message["usage"] = tokens_of(message)
    for block in as_list(content_of(value)):
        if isinstance(block, dict):
            _slim_block(block, value)
    return value


def _slim_block(block: Json, value: Json) -> None:
    match block.get("type"):
        case "text" | "tool_use":
            pass
        case "thinking":
            block.pop("signature", None)
        case "redacted_thinking":
            block.pop("data", None)
        case "tool_result":
            if not isinstance(content := block.get("content"), str):
                stub_media(content)
            copy = as_dict(value.pop("toolUseResult", None))
            if outcome := {key: copy[key] for key in _OUTCOME if copy.get(key)}:
                value["toolUseResult"] = outcome
        case _:
            stub_media(block)


def _slim_attachment(value: Json) -> None:
    attachment = as_dict(value.get("attachment"))
    kind = as_text(attachment.get("type"))
    if kind in CONTEXT_ATTACHMENTS:
        value["attachment"] = {"type": kind}
    elif kind == "hook_success":
        # What the model got of it is in `content`, or in a `hook_additional_context`.
        attachment.pop("stdout", None)
    else:
        stub_media(attachment)


def bulky(value: Json) -> Iterator[Slot]:
    for block in as_list(content_of(value)):
        if isinstance(block, dict) and (kind := as_text(block.get("type"))):
            if kind in CALL_BLOCKS:
                yield from slots_at(block, "input")
            elif is_result(kind):
                yield from slots_at(block, "content")
