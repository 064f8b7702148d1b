"""Codex's record types, and what is kept of each."""

import re
from collections.abc import Iterator

import msgspec

from recalld.agents.base import Json, Slot
from recalld.agents.codex import usage
from recalld.agents.values import as_dict, as_list, as_text, names, slots_at, stub_media, text_of

BOOKKEEPING = names("state world_state security_risk_score inter_agent_communication_metadata")
QUIET_EVENTS = names(
    """task_complete turn_complete turn_aborted thread_settings_applied
    thread_rolled_back context_compacted item_started session_configured turn_diff plan_update
    exec_command_begin patch_apply_begin mcp_tool_call_begin web_search_begin web_search_end
    view_image_tool_call image_generation_end agent_reasoning_section_break undo_completed
    entered_review_mode exited_review_mode hook_started hook_completed guardian_assessment
    dynamic_tool_call_request dynamic_tool_call_response collab_agent_spawn_end
    collab_agent_interaction_end collab_waiting_end collab_close_end collab_resume_end
    sub_agent_activity"""
)
QUIET_ITEMS = names(
    """ContextCompaction SubAgentActivity CollabAgentToolCall WebSearch ImageView ImageGeneration
    Plan HookPrompt DynamicToolCall EnteredReviewMode ExitedReviewMode FunctionCallOutput Sleep"""
)
"""Items whose content, if they have any, is in a response item too."""
QUIET_EXTENSIONS = names("image_gen.generation clock.sleep web.search")
"""The kinds of `Extension` item of which the same is true."""
QUIET_REALTIME = names(
    "realtime_session_started realtime_session_closed bem_item_promoted turn_input_accepted"
)
QUIET_RESPONSES = names(
    """additional_tools ghost_snapshot compaction compaction_summary context_compaction
    compaction_trigger configuration_update"""
)
CALLS = names(
    """function_call custom_tool_call local_shell_call web_search_call tool_search_call
    image_generation_call"""
)
OUTPUTS = names("function_call_output custom_tool_call_output tool_search_output")
PASSTHROUGH = "internal_chat_message_metadata_passthrough"

_BARE_RESPONSES = CALLS | OUTPUTS | QUIET_RESPONSES | {"message", "reasoning"}
_COPIES = {
    "session_meta": ("base_instructions", "instructions", "dynamic_tools"),
    "turn_context": ("user_instructions", "developer_instructions", "collaboration_mode"),
    "compacted": (
        "replacement_history",
        "replacement_history_metadata",
        "retained_context",
        "guardian_history",
        "resume_metadata",
        "latest_token_usage_record",
    ),
    "response_item": ("encrypted_content",),
}
_STANDING_TEXTS = (
    "# AGENTS.md instructions",
    "<user_instructions>",
    "<permissions instructions>",
    "<skills_instructions>",
    "<apps_instructions>",
    "<plugins_instructions>",
    "<collaboration_mode>",
)
_STANDING_KINDS = ("model.", "host_skills.", "permissions.", "tools.", "multi_agent.")
_FOLDER = re.compile(r"<cwd>([^<\n]+)</cwd>|Current working directory: ([^<\n]+)")
_Scalar = str | int | float | bool | None
_SHALLOW = msgspec.json.Decoder(dict[str, _Scalar | list[_Scalar] | dict[str, _Scalar]])


def opened(value: Json) -> tuple[str | None, Json]:
    """A record's type and payload. The oldest files have no envelope."""
    kind = as_text(value.get("type") or value.get("record_type"))
    if isinstance(payload := value.get("payload"), dict):
        return kind, payload
    if kind in _BARE_RESPONSES or (kind is None and "role" in value):
        return "response_item", value
    is_header = kind is None and "id" in value and not {"message", "content"} & value.keys()
    return "session_meta" if is_header else kind, value


def parent_session(header: Json) -> str | None:
    """The session that a subagent works for. None for a thread that a person opened."""
    source = as_dict(header.get("source"))
    spawn = as_dict(as_dict(source.get("subagent")).get("thread_spawn"))
    parent = as_text(header.get("parent_thread_id") or spawn.get("parent_thread_id"))
    if parent is None and "subagent" not in source:
        return None
    root = as_text(header.get("session_id"))
    return root if root and root != header.get("id") else parent


def folder_of(kind: str | None, payload: Json) -> str | None:
    if kind in ("session_meta", "turn_context"):
        return as_text(payload.get("cwd"))
    if kind == "response_item" and payload.get("role") == "user":
        for text in map(text_of, as_list(payload.get("content"))):
            if text.startswith("<environment_context>") and (found := _FOLDER.search(text)):
                return found[1] or found[2]
    return None


def block_kinds(payload: Json) -> list[str]:
    """What newer clients say that each block of a message is, such as `user.text`."""
    kinds = as_list(as_dict(payload.get(PASSTHROUGH)).get("content_item_kinds"))
    return [as_text(kind) or "" for kind in kinds]


def slim(value: Json) -> Json:
    kind, payload = opened(value)
    inner = as_text(payload.get("type"))
    if kind in BOOKKEEPING:
        return {"type": kind}
    if kind == "token_usage_record" or (kind, inner) == ("event_msg", "token_count"):
        counts = usage.slim_event(payload) if kind == "event_msg" else usage.slim_record(payload)
        when = {key: value[key] for key in ("timestamp", "ordinal") if key in value}
        return when | {"type": kind, "payload": counts}
    if inner in {"event_msg": QUIET_EVENTS, "response_item": QUIET_RESPONSES}.get(kind or "", ()):
        return {"type": kind, "payload": {"type": inner}}
    for key in _COPIES.get(kind or "", ()):
        payload.pop(key, None)
    as_dict(value.get("metadata")).pop("retained_source", None)
    if kind == "response_item":
        _slim_response(inner, payload)
    elif kind == "event_msg":
        run = as_dict(payload.get("item", payload))
        if run.get("aggregated_output"):
            for key in ("stdout", "stderr", "formatted_output", "parsed_cmd"):
                run.pop(key, None)
        if run.get("kind") == "image_gen.generation":
            run.pop("result", None)
    stub_media(payload)
    return value


def _slim_response(kind: str | None, payload: Json) -> None:
    if kind == "message" and payload.get("role") != "assistant":
        kinds = iter(block_kinds(payload))
        for block in map(as_dict, as_list(payload.get("content"))):
            standing = next(kinds, "").startswith(_STANDING_KINDS)
            if standing or (as_text(block.get("text")) or "").startswith(_STANDING_TEXTS):
                block["text"] = ""
    elif kind == "image_generation_call":
        payload.pop("result", None)
    # JSON inside a string is opened, so that redaction sees its text and a cut cannot break it.
    elif kind in CALLS and "arguments" in payload:
        payload["arguments"] = _shallow(payload["arguments"])
    elif kind in OUTPUTS and (as_text(payload.get("output")) or "").startswith('{"output"'):
        payload["output"] = _shallow(payload["output"])


def _shallow(text: object) -> object:
    try:
        return _SHALLOW.decode(text) if isinstance(text, str) else text
    except ValueError:
        return text


def bulky(value: Json) -> Iterator[Slot]:
    kind, payload = opened(value)
    if kind == "response_item":
        yield from slots_at(payload, "arguments", "input", "action", "output", "tools")
    elif kind == "event_msg":
        run = as_dict(payload.get("item", payload))
        yield from slots_at(run, "command", "arguments", "invocation", "changes")
        yield from slots_at(run, "aggregated_output", "stdout", "stderr", "result")
