"""A request of Copilot Chat's, with its response, to messages.

A response is there twice: as the parts that VS Code shows, and, once it has ended, as the rounds
that the model made. Only the rounds have each call's arguments and result, so they are preferred.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from msgspec.structs import replace

from recalld.agents.base import Json, Kind, Message, Parsed, TokenUsage
from recalld.agents.parts import NO_OUTPUT, Part, call_part, messages_of, unknown
from recalld.agents.rows import count
from recalld.agents.values import (
    as_dict,
    as_int,
    as_list,
    as_text,
    holds_conversation,
    moment,
    names,
    text_of,
)
from recalld.agents.workspaces import uri_path
from recalld.core.events import Origin

_PROSE = (None, "markdownContent", "markdownVuln", "inlineReference")
_DISPLAY_ONLY = names(
    "undoStop codeblockUri prepareToolInvocation mcpServersStarting progressMessage progressTask"
    " progressTaskSerialized command treeData extensions clearToPreviousToolInvocation"
    " multiDiffData notebookEditGroup workspaceEdit disabledClaudeHooks"
)
_NOTICES = names(
    "warning info confirmation elicitation elicitationSerialized hook pullRequest"
    " questionCarousel planReview"
)
_EMPTY_FENCE = re.compile(r"\s*(```+\s*)*")
"""What is left of the code block around an edit."""
_FAILURES = ("ERROR while calling tool", "String replacement failed", "Applying patch failed")
_UUID_LENGTH = 36
_MESSAGES_IN_A_REQUEST = 100_000


def metadata(request: Json) -> Json:
    return as_dict(as_dict(request.get("result")).get("metadata"))


def rounds(request: Json) -> list[Json]:
    return [as_dict(each) for each in as_list(metadata(request).get("toolCallRounds"))]


class CopilotVscodeParser:
    def __init__(self, origin: Origin) -> None:
        self._session = origin.session

    def feed(self, value: Json) -> Parsed:
        if value.get("type") == "title":
            return Parsed(title=as_text(value.get("title")))
        if value.get("type") == "patch":
            patch = as_dict(value.get("patch"))
            return unknown("patch", f"kind {patch.get('kind')}", _what_it_says(patch))
        if not value.keys() & {"message", "response", "result"}:
            return unknown("request", None, value)
        return self._request(value)

    def save(self) -> bytes:
        return b""

    def _request(self, request: Json) -> Parsed:
        index, own = count(request.get("index")), as_text(request.get("requestId")) or ""
        # A fork gives each request a new id and time, and leaves the model's own id as it is.
        lasting = as_text(metadata(request).get("responseId"))
        made_in = as_text(metadata(request).get("sessionId")) or self._session
        copied = made_in != self._session and not own.startswith("request_")
        own = own if len(own) >= _UUID_LENGTH else f"{self._session}:{own or index}"
        at = moment(request.get("timestamp"))
        record = Message(lasting or own, Kind.SYSTEM, "", at, copied=copied, revision=0)

        listed = as_list(request.get("response"))
        shown = [part if isinstance(part, dict) else {"value": part} for part in listed]
        said, answered = _said(request), list(_shown([p for p in shown if not _subagent(p)]))
        early = [said, *answered]
        parts = [said, *_made(request, shown, answered)] if rounds(request) else early
        problem = as_dict(as_dict(request.get("result")).get("errorDetails")).get("message")
        parts = [*parts, Part(Kind.SYSTEM, text_of(problem)), *_summaries(request)]
        messages = [*messages_of(record, parts), *_delegated(record, shown)]
        # Until a response ends, it is kept under the request's id.
        before = replace(record, key=own)
        earlier = [*messages_of(before, early), *_delegated(before, shown)]
        stale = {f"{own}:{n}" for n in range(len(early))} | {m.key for m in earlier}
        if lasting:
            messages = list(_with_former_keys(messages, earlier))
        first = index * _MESSAGES_IN_A_REQUEST
        return Parsed(
            tuple(replace(m, position=n) for n, m in enumerate(messages, first)),
            retracts=tuple(sorted(stale - {message.key for message in messages})),
            unrecognised=any(part.unknown for part in answered),
            usage=tuple(_usage(record, request)),
        )


def _with_former_keys(messages: list[Message], earlier: list[Message]) -> Iterator[Message]:
    """Each with the key of the one that said the same while the response ran."""
    keys: dict[tuple[Kind, str], list[str]] = {}
    for message in earlier:
        keys.setdefault((message.kind, message.text.strip()), []).append(message.key)
    for message in messages:
        same = keys.get((message.kind, message.text.strip()))
        yield replace(message, former_key=same.pop(0)) if same else message


def _what_it_says(patch: Json) -> object:
    """A response's text is under `value`, and a bare text under no name at all."""
    added = patch.get("v")
    values = [as_dict(part).get("value") for part in as_list(added)]
    return [patch, {"text": added}, {"text": values}]


def _said(request: Json) -> Part:
    """A pressed button and a terminal's notice are requests too."""
    by_client = request.get("confirmation") or request.get("isSystemInitiated")
    message = request.get("message")
    text = text_of(message.get("text") if isinstance(message, dict) else message)
    return Part(Kind.SYSTEM if by_client else Kind.PROMPT, text)


def _made(request: Json, shown: list[Json], answered: list[Part]) -> Iterator[Part]:
    results = as_dict(metadata(request).get("toolCallResults"))
    terminals = [part for part in shown if _command(part) and not _subagent(part)]
    thought = any(each.get("thinking") for each in rounds(request))
    yield from (part for part in answered if part.kind is Kind.THINKING and not thought)
    for each in rounds(request):
        yield Part(Kind.THINKING, text_of(as_dict(each.get("thinking")).get("text")))
        yield Part(Kind.REPLY, text_of(each.get("response")))
        for call in map(as_dict, as_list(each.get("toolCalls"))):
            name, given = as_text(call.get("id")), call.get("arguments")
            asked = call_part(as_text(call.get("name")) or "tool", given, name)
            # A call that is shown may have another id, so a command is matched by its text.
            line = as_dict(given).get("command")
            terminal = next((part for part in terminals if _command(part) == line), {})
            terminals = [part for part in terminals if part is not terminal]
            yield from (asked, _result(asked, terminal, text_of(results.get(name or ""))))
    # A round that was broken off is only among the parts.
    last = next((part for part in reversed(answered) if part.text.strip()), None)
    if last and last.kind is Kind.REPLY and rounds(request)[-1].get("toolCalls"):
        yield last
    yield from (part for part in answered if part.kind is Kind.SYSTEM)


def _shown(parts: list[Json]) -> Iterator[Part]:
    for is_prose, group in groupby(parts, lambda part: part.get("kind") in _PROSE):
        if not is_prose:
            yield from (found for part in group for found in _shown_part(part))
        elif not _EMPTY_FENCE.fullmatch(text := "".join(map(_markdown, group))):
            yield Part(Kind.REPLY, text.strip())


def _shown_part(part: Json) -> Iterator[Part]:
    kind = as_text(part.get("kind"))
    if kind == "thinking":
        yield Part(Kind.THINKING, text_of(part.get("value")))
    elif kind == "textEditGroup":
        edit = {"filePath": uri_path(part.get("uri")), "code": part.get("edits")}
        yield call_part("insert_edit_into_file", edit, None)
    elif kind == "toolInvocationSerialized":
        given: object = {"command": line} if (line := _command(part)) else None
        given = given or as_dict(part.get("resultDetails")).get("input")
        tool, call = as_text(part.get("toolId")) or "tool", as_text(part.get("toolCallId"))
        asked = call_part(tool, given or _markdown(part.get("invocationMessage")), call)
        yield from (asked, _result(asked, part, ""))
    elif kind in _NOTICES:
        fields = ("title", "content", "message", "stopReason", "questions", "data")
        yield Part(Kind.SYSTEM, text_of([_markdown(part.get(field)) for field in fields]))
    elif kind not in _DISPLAY_ONLY:
        said = holds_conversation([part, {"text": part.get("value")}])
        yield Part(Kind.SYSTEM, text_of(part) if said else "", unknown=True)


def _result(asked: Part, shown: Json, text: str) -> Part:
    data, details = as_dict(shown.get("toolSpecificData")), as_dict(shown.get("resultDetails"))
    printed = as_dict(data.get("terminalCommandOutput")).get("text")
    text = text or text_of(printed or [_markdown(item) for item in as_list(details.get("output"))])
    code = as_int(as_dict(data.get("terminalCommandState")).get("exitCode"))
    failed = details.get("isError") is True or text.lstrip().startswith(_FAILURES)
    text = text if text.strip() else NO_OUTPUT
    return Part(Kind.TOOL_RESULT, text, asked.tool_name, (), code, call=asked.call, failed=failed)


def _delegated(record: Message, shown: list[Json]) -> Iterator[Message]:
    """A subagent's task, calls and answer are only among the parts."""
    for number, part in enumerate(shown):
        data = as_dict(part.get("toolSpecificData"))
        if data.get("kind") == "subagent":
            subagent = as_text(part.get("toolCallId")) or "subagent"
            parts = [
                Part(Kind.PROMPT, text_of(data.get("prompt"))),
                Part(Kind.REPLY, text_of(data.get("result"))),
            ]
        elif subagent := _subagent(part):
            parts = list(_shown([part]))
        else:
            continue
        yield from messages_of(
            replace(record, key=f"{record.key}:{number}", subagent=subagent), parts
        )


def _summaries(request: Json) -> Iterator[Part]:
    listed = [*as_list(metadata(request).get("summaries")), metadata(request).get("summary")]
    texts = [text_of(as_dict(summary).get("text")) for summary in listed]
    texts += (text_of(each.get("summary")) for each in rounds(request))
    return (Part(Kind.SUMMARY, text) for text in dict.fromkeys(texts))


def _usage(record: Message, request: Json) -> Iterator[TokenUsage]:
    """Without totals, the input is that of the last round alone. Only an ended request counts."""
    known = metadata(request)
    last = {
        "model": known.get("resolvedModel") or request.get("modelId"),
        "inputTokens": request.get("promptTokens") or known.get("promptTokens"),
        "outputTokens": request.get("completionTokens") or known.get("outputTokens"),
    }
    for number, total in enumerate(map(as_dict, as_list(request.get("modelTotals")) or [last])):
        sent, output, cached = (
            max(as_int(total.get(name)) or 0, 0)
            for name in ("inputTokens", "outputTokens", "cachedTokens")
        )
        if (sent or output) and "result" in request:
            key, model = f"{record.key}:{number}", as_text(total.get("model"))
            sent = max(sent - cached, 0)
            yield TokenUsage(key, model, sent, output, cached, at=record.at, copied=record.copied)


def _subagent(part: Json) -> str:
    return as_text(part.get("subAgentInvocationId")) or ""


def _command(part: Json) -> str | None:
    data = as_dict(part.get("toolSpecificData"))
    line = as_dict(data.get("commandLine")).get("original") or data.get("command")
    return as_text(line) if data.get("kind") == "terminal" else None


def _markdown(item: object) -> str:
    """The text of a string, of a Markdown string, or of a reference to a file or symbol."""
    fields = as_dict(item)
    if (reference := as_dict(fields.get("inlineReference"))) or fields.get(
        "kind"
    ) == "inlineReference":
        name = as_text(fields.get("name")) or as_text(reference.get("name"))
        return f"`{name or uri_path(reference.get('uri', reference)) or ''}`"
    return text_of(as_dict(fields.get("content", fields)).get("value", item))
