"""Which session a log of Copilot CLI's holds, what is kept of it, and what its tools did."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml

from recalld.agents import actions
from recalld.agents.actions import Action, Plan, arguments
from recalld.agents.base import Agent, Json, Parser, Place, Slot, Source
from recalld.agents.copilot_cli import CopilotCliFacts
from recalld.agents.copilot_cli.parser import CopilotCliParser
from recalld.agents.rows import side_file
from recalld.agents.values import as_dict, as_list, as_text, slots_at, stub_media, text_of
from recalld.core.events import Origin

_LOG = "events.jsonl"
_COPIES = {
    "system.message": ("content", "contentBlocks"),
    "hook.start": ("input",),
    "assistant.message": ("reasoningOpaque", "encryptedContent", "reasoningBlocks"),
    "tool.execution_complete": ("toolTelemetry", "toolDescription"),
    "session.shutdown": ("accountingSnapshot", "providerModelMetrics", "agentMetrics"),
    "session.usage_checkpoint": ("accountingSnapshot", "promptCacheBreakState"),
    "permission.requested": ("permissionRequest", "promptRequest"),
}
_GUIDANCE = re.compile(
    r'\n\nTool "[^"\n]+" succeeded\. Additional guidance from postToolUse hooks:'
)
"""What follows it in a result is also in the hook's own event."""
_SHELL_OPTIONS = (
    "description",
    "shellId",
    "sessionId",
    "mode",
    "detach",
    "initial_wait",
    "timeout",
)


class CopilotCli(CopilotCliFacts, Agent):
    def sources(self, root: Path, path: Path) -> list[Source] | None:
        if path.suffix != ".jsonl":
            return None
        session = path.parent.name if path.name == _LOG else path.stem
        return [Source(Origin(self.name, f"{session}/{path.name}", session), root, path)]

    def place(self, source: Source, value: Json) -> Place | None:
        kind, data = value.get("type"), as_dict(value.get("data"))
        if kind not in ("session.start", "session.resume", "session.context_changed"):
            return None
        context = as_dict(data.get("context", data))
        if value.get("agentId") or not (
            folder := as_text(context.get("cwd")) or _field(source, "cwd")
        ):
            return None
        host, name = as_text(context.get("repositoryHost")), as_text(context.get("repository"))
        remote = f"https://{host}/{name}" if host and name else None
        return Place(folder, remote, as_text(context.get("branch")))

    def title(self, source: Source) -> str | None:
        return _field(source, "name") or _field(source, "summary")

    def slim(self, value: Json) -> Json:
        kind, data = text_of(value.get("type")), as_dict(value.get("data"))
        if kind.startswith("model."):  # A trace of a request, with the whole conversation.
            data.clear()
        for field in _COPIES.get(kind, ()):
            data.pop(field, None)
        if kind == "user.message" and as_text(data.get("content")):
            data.pop("transformedContent", None)
        result = as_dict(data.get("result"))
        if kind == "tool.execution_complete" and (text := as_text(result.get("content"))):
            data["result"] = {"content": _GUIDANCE.split(text, maxsplit=1)[0]}
        stub_media(value)
        return value

    def bulky(self, value: Json) -> Iterator[Slot]:
        data = as_dict(value.get("data"))
        yield from slots_at(data, "arguments", "result", "error", "attachments", "output")
        for request in map(as_dict, as_list(data.get("toolRequests"))):
            yield from slots_at(request, "arguments")

    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        return CopilotCliParser(origin, state)

    def actions(self, tool: str, text: str, files: Sequence[str]) -> list[Action]:
        if tool == "str_replace_editor":  # Older versions: `TOOL: VERB`, then the path.
            verb, _, rest = text.partition(": ")[2].partition("\n")
            tool, text = verb.replace("str_replace", "edit"), rest
        match tool:
            case "bash":
                return actions.shell(arguments(text, *_SHELL_OPTIONS)[""])
            case "edit" | "str_replace":
                return actions.replacement(text, "old_str", "new_str")
            case "create":
                return actions.whole_file(text, "file_text")
            case "apply_patch":
                return actions.patch(text)
            case "exit_plan_mode":
                plan = arguments(text, "summary", "actions", "recommendedAction").get("summary")
                return [Plan(plan)] if plan else []
        return []

    def resume_command(self, session: str) -> list[str]:
        return ["copilot", f"--resume={session}"]

    def start_command(self, prompt: str) -> list[str]:
        return ["copilot", "--interactive", prompt]


def _field(source: Source, name: str) -> str | None:
    """The first line of a text in the session's `workspace.yaml`, if that can be read."""
    try:
        table = yaml.safe_load(side_file(source.path.with_name("workspace.yaml")))
    except (yaml.YAMLError, ValueError, RecursionError):
        return None
    return text_of(as_dict(table).get(name)).partition("\n")[0] or None


AGENT = CopilotCli()
