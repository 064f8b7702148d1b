"""The entries of version 3 to messages."""

from collections.abc import Iterator

from msgspec.structs import replace

from recalld.agents.base import Json, Kind, Message, Parsed, TokenUsage
from recalld.agents.parts import NO_OUTPUT, Part, blocks_of, call_part, messages_of, unknown
from recalld.agents.rows import count
from recalld.agents.values import as_dict, as_int, as_list, as_text, moment, text_of
from recalld.core.events import Origin

_ENDED = ("completed", "failed", "cancelled", "skipped")
_PARTS_IN_AN_ENTRY = 16


class EntryParser:
    def __init__(self, origin: Origin) -> None:
        self._owner = origin.subagent or origin.session

    def feed(self, value: Json) -> Parsed:
        kind, at = as_text(value.get("type")), moment(value.get("createdAt"))
        if kind == "tokens":
            return Parsed(usage=tuple(self._usage(value)))
        if (parts := _parts(kind, value)) is None:
            return unknown("entry", kind, value)
        key, revision = f"{self._owner}:{text_of(value.get('id'))}", count(value.get("updatedAt"))
        messages = messages_of(Message(key, Kind.SYSTEM, "", at, revision=revision), parts)
        # The journal and a generation hold the same entries at other places, so time orders them.
        first = count(value.get("createdAt")) * _PARTS_IN_AN_ENTRY
        first += _PARTS_IN_AN_ENTRY // 2 * (kind != "reasoning")
        return Parsed(tuple(replace(m, position=n) for n, m in enumerate(messages, first)))

    def save(self) -> bytes:
        return b""

    def _usage(self, value: Json) -> Iterator[TokenUsage]:
        """Only the session's total is kept."""
        tokens = as_dict(value.get("tokens"))
        sent, output, cached = (
            count(tokens.get(f"{name}Tokens")) for name in ("input", "output", "cachedInput")
        )
        if sent or output:
            model, at = as_text(value.get("model")), moment(value.get("createdAt"))
            yield TokenUsage(self._owner, model, max(sent - cached, 0), output, cached, at=at)


def _parts(kind: str | None, entry: Json) -> list[Part] | None:
    """None for an unknown type."""
    match kind:
        case "message":
            return _said(entry)
        case "reasoning":
            return [Part(Kind.THINKING, text_of(entry.get("text") or entry.get("summary")))]
        case "effect":
            return list(_used(entry))
        case "summary":
            return [Part(Kind.SUMMARY, text_of(entry.get("text")))]
        case "notice" if entry.get("level") == "error":
            return [Part(Kind.SYSTEM, text_of(entry.get("message")))]
        case "notice" | "checkpoint" | "callback":
            return []
    return None


def _said(entry: Json) -> list[Part]:
    blocks = list(blocks_of(entry.get("content")))
    text = text_of([block for kind, block in blocks if kind != "resource"])
    files = (as_dict(block.get("resource")) for kind, block in blocks if kind == "resource")
    attached = "\n".join(f"Attached {text_of(file.get('uri'))}" for file in files)
    typed = entry.get("role") == "user" and not entry.get("scheduled")
    kind = Kind.REPLY if entry.get("role") == "assistant" else Kind.PROMPT if typed else Kind.SYSTEM
    return [Part(kind, text), Part(Kind.SYSTEM, attached)]


def _used(entry: Json) -> Iterator[Part]:
    detail, state = as_dict(entry.get("detail")), as_dict(entry.get("state"))
    tool, call = as_text(detail.get("toolName")) or "tool", as_text(entry.get("id"))
    yield call_part(tool, detail.get("input"), call)
    if state.get("status") not in _ENDED:
        return
    output = as_dict(state.get("output"))
    data = as_dict(output.get("structured_content", output))
    problem = text_of(as_dict(state.get("error")).get("message") or state.get("reason"))
    text = text_of(state.get("outputText") or output.get("content") or data)
    text = text_of(["" if problem in text else problem, text])
    answers = map(as_dict, as_list(data.get("answers")))
    typed = [text_of(a.get("answer")) for a in answers if a.get("is_other") or a.get("isOther")]
    for answer in filter(None, typed):  # They are stored once, so that they can be forgotten.
        text = text.replace(answer, "(in their own words)")
    code, failed = as_int(data.get("returncode")), state.get("status") == "failed"
    text = text if text.strip() else NO_OUTPUT
    yield Part(Kind.TOOL_RESULT, text, tool, (), code, call=call, failed=failed)
    yield Part(Kind.PROMPT, "\n".join(typed))
