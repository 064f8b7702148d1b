"""The `{role, message: {content}}` records of transcripts and of the CLI's store."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from recalld.agents.base import Json, Kind, Message, Row
from recalld.agents.cursor.turns import Turns, prompt_of
from recalld.agents.rows import prompt_mark, row
from recalld.agents.tags import peel
from recalld.agents.values import as_dict, as_text, call_text, files_touched, moment, text_of

ROLES = ("user", "assistant", "tool", "system")

_QUERY, _END_OF_QUERY = "<user_query>", "</user_query>"
CONTEXT_TAGS = (
    "user_info", "git_status", "rules", "project_layout", "agent_skills", "agent_transcripts",
    "attached_files", "open_and_recently_viewed_files", "additional_data", "cursor_commands",
    "system_reminder", "system_notification", "hook_context", "hooks_context", "timestamp",
)  # fmt: skip
_TIMESTAMP = re.compile(r"<timestamp>([^<]{0,100})</timestamp>")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_PROSE_TIME = re.compile(
    rf"({'|'.join(_MONTHS)})[a-z]* (\d\d?), (\d{{4}}),? (?:at )?(\d\d?):(\d\d)(?::\d\d)?\s?([AP]M)?"
    r"(?: \((?:UTC|GMT)(?:([+-])(\d\d?)(?::(\d\d))?)?\))?"
)


def blocks(value: Json) -> list[Json]:
    message = value.get("message", value)
    content = message.get("content") if isinstance(message, dict) else message
    return [
        block if isinstance(block, dict) else {"type": "text", "text": block}
        for block in (content if isinstance(content, list) else [content])
        if block is not None
    ]


def messages(value: Json) -> list[Message]:
    """What a record holds, not yet named."""
    role, texts, found = value.get("role"), [], []
    for block in blocks(value):
        if (message := _activity(block)) is not None:
            found.append(message)
        elif role == "assistant":
            found.append(Message("", Kind.REPLY, _without_redaction_marks(text_of(block))))
        elif role != "user" or "text" in block:
            texts.append(text_of(block))
    if role == "user":
        found += _said("\n".join(texts))
    else:
        kind = Kind.TOOL_RESULT if role == "tool" else Kind.SYSTEM
        found += [Message("", kind, text) for text in texts]
    return [message for message in found if message.text or message.kind is Kind.TOOL_RESULT]


def mark_of(value: Json) -> str | None:
    """The mark of the turn that a record begins, if it begins one."""
    prompt = prompt_of(messages(value)) if value.get("role") == "user" else None
    return prompt_mark(prompt) if prompt else None


def numbered(key: str, value: Json, turns: Turns) -> Row:
    """A record as a row, which knows its own spot."""
    return row(key, value | {"spot": turns.advance(mark_of(value), messages(value))})


def written_at(value: Json) -> datetime | None:
    """The time in a prompt's `<timestamp>`, such as `Monday, Jun 1, 2026, 2:33 PM (UTC-4)`."""
    if at := moment(value.get("at") or value.get("timestamp")):
        return at
    if value.get("role") != "user":
        return None
    before, _, after = _around_query(text_of(blocks(value)))
    stamp = tag[1] if (tag := _TIMESTAMP.search(before + after)) else ""
    if not (found := _PROSE_TIME.search(stamp)):
        return moment(stamp.strip())
    month, day, year, hour, minute, half, sign, zone_hours, zone_minutes = found.groups("0")
    hours = int(hour) if half == "0" else int(hour) % 12 + (12 if half == "PM" else 0)
    zone = timedelta(hours=int(zone_hours), minutes=int(zone_minutes)) * (-1 if sign == "-" else 1)
    date = f"{year}-{_MONTHS.index(month) + 1:02}-{int(day):02}T{hours:02}:{minute}"
    at = moment(date)
    return at - zone if at else None


def arguments_of_calls(value: Json) -> list[object]:
    return [_arguments(b) for b in blocks(value) if b.get("type") in ("tool_use", "tool-call")]


def _arguments(block: Json) -> object:
    return block.get("input", block.get("args"))


def _activity(block: Json) -> Message | None:
    tool = as_text(block.get("name") or block.get("toolName"))
    call = as_text(block.get("toolCallId") or block.get("tool_use_id") or block.get("id"))
    match block.get("type"):
        case "tool_use" | "tool-call":
            arguments = _arguments(block)
            text, files = call_text(tool or "tool", arguments), files_touched(arguments)
            return Message("", Kind.TOOL_CALL, text, tool_name=tool, files=files, call=call)
        case "tool_result" | "tool-result":
            output = text_of(block.get("result", block.get("content")))
            failed = bool(block.get("isError") or block.get("is_error"))
            return Message("", Kind.TOOL_RESULT, output, tool_name=tool, call=call, failed=failed)
        case "thinking" | "reasoning" | "redacted-reasoning":
            thought = block.get("thinking", block.get("text"))
            return Message("", Kind.THINKING, text_of(as_dict(thought).get("text", thought)))
    return None


def _without_redaction_marks(text: str) -> str:
    """Cursor leaves `[REDACTED]` where the model's reasoning was: after the text, or alone."""
    lines = [line for line in text.split("\n") if line.strip() != "[REDACTED]"]
    return "\n".join(lines).strip().removesuffix("[REDACTED]").strip()


def _around_query(text: str) -> tuple[str, str | None, str]:
    before, opened, rest = text.partition(_QUERY)
    query, closed, after = rest.rpartition(_END_OF_QUERY)
    if not opened:
        return text, None, ""
    return (before, query, after) if closed else (before, rest, "")


def _said(text: str) -> Iterator[Message]:
    """Whatever surrounds the query was put there by Cursor or by a hook."""
    before, query, after = _around_query(text)
    if query is None:
        query, tagged = peel(text, CONTEXT_TAGS)
        before = "\n".join(tagged)
    yield Message("", Kind.PROMPT, query.strip())
    yield Message("", Kind.SYSTEM, _TIMESTAMP.sub("", before + after).strip())
