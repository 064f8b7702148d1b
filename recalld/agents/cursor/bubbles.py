"""The editor's bubbles: each is a prompt, or some of the model's thinking, text and tool use."""

from msgspec.structs import replace

from recalld.agents.base import Json, Kind, Message, TokenUsage
from recalld.agents.values import (
    as_dict,
    as_int,
    as_list,
    as_text,
    call_text,
    compact,
    decoded,
    files_touched,
    text_of,
)

USER, ASSISTANT = 1, 2

_FIELDS = ("type", "text", "isSimulatedMsg", "errorDetails")
_TOOL_FIELDS = ("name", "status", "params", "rawArgs", "result", "error", "additionalData")
_NESTED_JSON = ("params", "rawArgs", "result", "error")


def essence(bubble: Json) -> Json:
    """What was said and done. The rest is editor state, which changes all the time."""
    if bubble.get("type") not in (USER, ASSISTANT):
        return _filled(bubble)
    tool = as_dict(bubble.get("toolFormerData"))
    thinking = bubble.get("thinking") or [
        as_dict(block).get("text") for block in as_list(bubble.get("allThinkingBlocks"))
    ]
    kept = {name: bubble.get(name) for name in _FIELDS}
    kept["text"] = kept["text"] or _typed(bubble)
    kept["thinking"] = text_of(as_dict(thinking).get("text") if as_dict(thinking) else thinking)
    if tool.keys() & {"name", "params", "rawArgs", "result"}:
        kept["toolFormerData"] = _filled({name: tool.get(name) for name in _TOOL_FIELDS})
    if tokens := _filled(as_dict(bubble.get("tokenCount"))):
        model = as_dict(bubble.get("modelInfo")).get("modelName")
        kept["usage"] = tokens | {"id": bubble.get("bubbleId"), "model": model}
    return _filled(kept)


def slim(bubble: Json) -> None:
    """Open the JSON that is held in strings, so that it is redacted and cut field by field."""
    tool = as_dict(bubble.get("toolFormerData"))
    for name in tool.keys() & _NESTED_JSON:
        tool[name] = decoded(tool[name])
    as_dict(tool.get("params")).pop("parsingResult", None)
    if tool.get("params"):
        tool.pop("rawArgs", None)
    extra = as_dict(tool.get("additionalData"))
    if lines := as_list(as_dict(extra.get("precomputedDiff")).get("lines")):
        signs = {"added": "+", "removed": "-"}
        extra["precomputedDiff"] = "\n".join(
            signs.get(compact(line.get("type")), " ") + text_of(line.get("content"))
            for line in map(as_dict, lines)
        )


def messages(bubble: Json) -> list[Message]:
    """What a bubble holds, not yet named. A tool's result has its place before it is there."""
    said = Kind.PROMPT if bubble.get("type") == USER else Kind.REPLY
    texts = [
        (Kind.THINKING, bubble.get("thinking")),
        (Kind.SYSTEM if bubble.get("isSimulatedMsg") else said, bubble.get("text")),
    ]
    found = [Message("", kind, text) for kind, item in texts if (text := text_of(item).strip())]
    if tool := as_dict(bubble.get("toolFormerData")):
        name = as_text(tool.get("name")) or "tool"
        arguments = arguments_of(bubble)
        text, files = call_text(name, arguments), files_touched(arguments)
        outcome = as_dict(tool.get("result"))
        code = as_int(outcome.get("exitCode"))
        failed = tool.get("status") == "error" and not outcome.get("rejected")
        result = Message("", Kind.TOOL_RESULT, _output(tool), tool_name=name, exit_code=code)
        found.append(Message("", Kind.TOOL_CALL, text, tool_name=name, files=files))
        found.append(replace(result, failed=failed))
    if error := bubble.get("errorDetails"):
        found.append(Message("", Kind.SYSTEM, text_of(as_dict(error).get("message") or error)))
    return found


def arguments_of(bubble: Json) -> object:
    tool = as_dict(bubble.get("toolFormerData"))
    return tool.get("params") or tool.get("rawArgs")


def usage_of(bubble: Json, chat: str) -> TokenUsage | None:
    if not (usage := as_dict(bubble.get("usage"))):
        return None
    read, written = (max(as_int(usage.get(n)) or 0, 0) for n in ("inputTokens", "outputTokens"))
    return TokenUsage(
        f"{chat}:{compact(usage.get('id'))}", as_text(usage.get("model")), read, written
    )


def _output(tool: Json) -> str:
    result, extra = tool.get("result"), as_dict(tool.get("additionalData"))
    fields = as_dict(result)
    pruned = extra if extra.get("isPruned") else None
    choices = fields.get("output"), fields.get("contents"), as_text(extra.get("precomputedDiff"))
    return text_of(next(filter(None, (*choices, result, tool.get("error"), pruned)), None))


def _filled(value: Json) -> Json:
    return {name: item for name, item in value.items() if item}


def _typed(bubble: Json) -> str:
    """The text of the input box's own document, for a prompt that has no other."""
    texts, pending = [], [as_dict(decoded(bubble.get("richText"))).get("root")]
    while pending:
        node = as_dict(pending.pop())
        breaks = node.get("type") in ("paragraph", "linebreak")
        texts.append("\n" if breaks else text_of(node.get("text")))
        pending += as_list(node.get("children"))[::-1]
    return "".join(texts).strip()
