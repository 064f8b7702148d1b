"""A session's file to rows, and those to messages. It holds what the model is sent."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from recalld.agents.base import Json, Kind, Message, Parsed, Row, TokenUsage, UnreadableError
from recalld.agents.parts import NO_OUTPUT, Part, blocks_of, call_part, messages_of, unknown
from recalld.agents.rows import count, prompt_mark, row, whole
from recalld.agents.tags import peel
from recalld.agents.values import (
    as_dict,
    as_list,
    as_text,
    decoded,
    holds_conversation,
    moment,
    text_of,
)
from recalld.core.events import Origin, Reason

QUESTION = "ask_question"
_AFTER_A_TASK = "Warning: this is a legacy conversation, which means tool names may have changed."
_WRAPPED = re.compile(r"\s*<user_input\b[^<>]*>(.*)</user_input>\s*", re.S)
_COMMAND = re.compile(r'<user_command slash="([^"]*)">.*</user_command>', re.S)
_BY_CLIENT = re.compile(
    r"\[TASK RESUMPTION\]|\[SYSTEM\] |<hook_context |The user approved switching to act mode\."
    r"|Detected \d+ consecutive identical calls|Stopped after \d+/\d+ consecutive mistakes"
)
_SUMMARIES = ("compaction", "compaction_summary")
_EXIT_CODE = re.compile(r"Command exited with code (-?\d{1,9})")
_MESSAGES_IN_A_ROW = 1000


def rows(origin: Origin, path: Path) -> Iterator[Row]:
    """Cline makes up a new id at each save for a message that has no time yet.

    So such a message is named by its place, and keeps that as its former name.
    """
    saved = whole(path)
    listed = saved.get("messages") if isinstance(saved, dict) else saved
    if not isinstance(listed, list):
        raise UnreadableError(Reason.UNKNOWN_SCHEMA, 'unknown schema: there is no "messages" list')
    messages = [item if isinstance(item, dict) else {"content": item} for item in listed]
    texts = [text_of(message.get("content")) for message in messages]
    # A session that goes on with an older task starts with a copy of it.
    start = next((n for n, text in enumerate(texts) if text.startswith(_AFTER_A_TASK)), 0)
    alike: Counter[str] = Counter()
    offered: list[object] = []
    answer = ""
    for index, message in enumerate(messages[start:], start):
        if path.name.endswith(".compaction.json") and not _is_summary(message):
            continue
        own = as_text(message.get("id")) if message.get("ts") else None
        place = f"{origin.name}:{answer}:{prompt_mark(texts[index])}"
        alike[place] += 1
        place = f"{place}.{alike[place]}"
        if is_answer := message.get("role") == "assistant":
            answer, offered = own or answer, _options(message)
        name = f"{own}@{message['ts']}" if own else place
        former = place if own and not is_answer else None
        added = {"id": name, "former": former, "index": index, "offered": offered or None}
        yield row(name, message | added)


def _options(message: Json) -> list[object]:
    """What the model's questions offer. A row holds them, as it cannot look at another."""
    blocks = (block for _, block in blocks_of(message.get("content")))
    asked = (as_dict(block.get("input")) for block in blocks if block.get("name") == QUESTION)
    return [option for question in asked for option in as_list(question.get("options"))]


def parse(value: Json) -> Parsed:
    role, name = as_text(value.get("role")), text_of(value.get("id"))
    if role not in ("user", "assistant"):
        return unknown("message", role, value)
    parts = [_part(value, kind, block) for kind, block in blocks_of(value.get("content"))]
    record = Message(name, Kind.SYSTEM, "", moment(value.get("ts")), revision=0)
    messages = _distinct(messages_of(record, parts))
    if former := as_text(value.get("former")):
        messages = [replace(m, former_key=former + m.key.removeprefix(name)) for m in messages]
    first = count(value.get("index")) * _MESSAGES_IN_A_ROW
    return Parsed(
        tuple(replace(message, position=n) for n, message in enumerate(messages, first)),
        retracts=tuple(message.former_key for message in messages if message.former_key),
        unrecognised=any(part.unknown for part in parts),
        usage=tuple(_usage(record, value)),
    )


def _distinct(messages: tuple[Message, ...]) -> list[Message]:
    """A message with a revision cannot share its key with the one that holds it."""
    return [replace(message, key=f"{message.key}:{message.kind}") for message in messages]


def _is_summary(message: Json) -> bool:
    return as_dict(message.get("metadata")).get("kind") in _SUMMARIES


def _part(message: Json, kind: str, block: Json) -> Part:
    match kind:
        case "text" if message.get("role") == "assistant":
            return Part(Kind.REPLY, text_of(block))
        case "text":
            return _said(message, text_of(block))
        case "thinking" | "redacted_thinking":
            return Part(Kind.THINKING, text_of(block.get("thinking")))
        case "tool_use":
            return _called(block)
        case "tool_result":
            result = _result(block)
            is_answer = result.tool_name == QUESTION and not result.failed
            if is_answer and result.text not in [NO_OUTPUT, *as_list(message.get("offered"))]:
                typed = Part(Kind.PROMPT, result.text)
                return replace(result, text="(in their own words)", within=(typed,))
            return result
        case "file" | "image" | "media":
            return Part(Kind.SYSTEM, f"Attached {as_text(block.get('path')) or 'an image'}")
    return Part(Kind.SYSTEM, text_of(block) if holds_conversation(block) else "", unknown=True)


def _said(message: Json, text: str) -> Part:
    if _is_summary(message):
        return Part(Kind.SUMMARY, text)
    about = as_dict(message.get("metadata"))
    text, _ = peel(text, ("mode_notice",))
    text, _ = peel(found[1] if (found := _WRAPPED.fullmatch(text)) else text, ("mode_notice",))
    marked = about.get("kind") or about.get("displayRole") or about.get("userRunSpan") == 0
    if marked or _BY_CLIENT.match(text) or text.startswith(_AFTER_A_TASK):
        return Part(Kind.SYSTEM, text)
    if command := _COMMAND.match(text):
        typed = Part(Kind.PROMPT, text[command.end() :].strip())
        return Part(Kind.SYSTEM, command[0], within=(typed,))
    return Part(Kind.PROMPT, text)


def _called(block: Json) -> Part:
    tool, given = as_text(block.get("name")) or "tool", block.get("input")
    if tool == "submit_and_exit":
        return Part(Kind.REPLY, text_of(as_dict(given).get("summary", given)))
    return call_part(tool, with_command(tool, given), as_text(block.get("id")))


def with_command(tool: str, given: object) -> object:
    """A call's input, with the commands that it lists as the lines of one."""
    if tool != "run_commands":
        return given
    listed = decoded(as_dict(given).get("commands", given))
    return {"command": "\n".join(map(_line, listed if isinstance(listed, list) else [listed]))}


def _line(command: object) -> str:
    fields = as_dict(command)
    return " ".join(map(text_of, [fields.get("command", command), *as_list(fields.get("args"))]))


def _result(block: Json) -> Part:
    tool, content = as_text(block.get("name")), decoded(block.get("content"))
    text, code, failed = outcome(content)
    return Part(
        Kind.TOOL_RESULT,
        text if text.strip() else NO_OUTPUT,
        tool,
        exit_code=code if code or failed or tool != "run_commands" else 0,
        call=as_text(block.get("tool_use_id")),
        failed=failed or block.get("is_error") is True,
    )


def outcome(content: object) -> tuple[str, int | None, bool]:
    """The text, the first exit code and whether any failed, of the steps of one call."""
    steps = content if isinstance(content, list) else [content]
    texts = []
    for step in steps:
        fields = as_dict(step)
        result, error = text_of(fields.get("result")), text_of(fields.get("error"))
        is_step = "success" in fields or fields.keys() == {"error"}
        texts.append(text_of([result, "" if error in result else error] if is_step else step))
    failures = [fields for fields in map(as_dict, steps) if fields.get("success") is False]
    stated = _EXIT_CODE.search(text_of([fields.get("error") for fields in failures]))
    return text_of(texts), int(stated[1]) if stated else None, bool(failures)


def _usage(record: Message, message: Json) -> Iterator[TokenUsage]:
    metrics = as_dict(message.get("metrics"))
    sent, output, read, written = (
        count(metrics.get(f"{name}Tokens"))
        for name in ("input", "output", "cacheRead", "cacheWrite")
    )
    if sent or output:
        model = as_text(as_dict(message.get("modelInfo")).get("id"))
        fresh = max(sent - read - written, 0)
        yield TokenUsage(record.key, model, fresh, output, read, written, record.at)
