"""Which session a file of Qwen Code's holds, what is kept of it, and what its tools did."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from recalld.agents import actions
from recalld.agents.actions import Action, Plan, arguments
from recalld.agents.base import Agent, Json, Parser, Place, Row, Slot, Source
from recalld.agents.gemini_cli.reader import AGENT as GEMINI
from recalld.agents.qwen_code import QwenCodeFacts
from recalld.agents.qwen_code.parser import COPIES, QwenParser, parts_of, summary
from recalld.agents.values import as_dict, as_text, slots_at, stub_media
from recalld.core.events import Origin

_SHELL_OPTIONS = ("description", "directory", "is_background", "timeout")


class QwenCode(QwenCodeFacts, Agent):
    def sources(self, root: Path, path: Path) -> list[Source] | None:
        top, _, folder, *_ = path.relative_to(root).parts
        if top == "tmp":
            found = GEMINI.sources(root, path) or []
            return [replace(old, origin=replace(old.origin, tool=self.name)) for old in found]
        if path.suffix != ".jsonl" or "." in path.stem:  # Each session has side files.
            return []
        if folder == "chats":
            return [Source(Origin(self.name, path.stem, path.stem), root, path)]
        session, subagent = path.parent.name, path.stem.removeprefix("agent-")
        return [Source(Origin(self.name, f"{session}/{subagent}", session, subagent), root, path)]

    def rows(self, source: Source) -> Iterator[Row]:
        return GEMINI.rows(source)

    def place(self, source: Source, value: Json) -> Place | None:
        if source.stamp:
            return GEMINI.place(source, value)
        folder = as_text(value.get("cwd"))
        return Place(folder, branch=as_text(value.get("gitBranch"))) if folder else None

    def slim(self, value: Json) -> Json:
        if "uuid" not in value:
            return GEMINI.slim(value)
        subtype, payload = as_text(value.get("subtype")), as_dict(value.get("systemPayload"))
        if subtype in COPIES or (value.get("type") == "user" and parts_of(value)):
            value.pop("systemPayload", None)
        elif subtype == "chat_compression":
            payload["compressedHistory"] = [{"parts": [{"text": summary(payload)}]}]
        for copy in ("resultDisplay", "responseParts", "error"):
            as_dict(value.get("toolCallResult")).pop(copy, None)
        for part in parts_of(value):
            part.pop("thoughtSignature", None)
        stub_media(value)
        return value

    def bulky(self, value: Json) -> Iterator[Slot]:
        yield from GEMINI.bulky(value)
        for part in parts_of(value):
            yield from slots_at(as_dict(part.get("functionCall")), "args")
            yield from slots_at(as_dict(part.get("functionResponse")), "response")

    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        is_old = origin.name.endswith(".json")
        return GEMINI.parser(origin, state) if is_old else QwenParser(origin, state)

    def actions(self, tool: str, text: str, files: Sequence[str]) -> list[Action]:
        match tool:
            case "run_shell_command":
                given = arguments(text, *_SHELL_OPTIONS)
                return actions.shell(given[""], given.get("directory", ""))
            case "edit" | "replace":
                options = ("replace_all", "expected_replacements")
                return actions.replacement(text, "old_string", "new_string", *options)
            case "write_file":
                return actions.whole_file(text, "content", "record_as_artifact")
            case "todo_write":
                return actions.checklist(arguments(text, "todos").get("todos"), "content")
            case "exit_plan_mode":
                plan = arguments(text, "plan", "originalRequest", "researchSummary").get("plan")
                return [Plan(plan)] if plan else []
        return []

    def resume_command(self, session: str) -> list[str]:
        return ["qwen", "--resume", session]

    def start_command(self, prompt: str) -> list[str]:
        return ["qwen", f"--prompt-interactive={prompt}"]


AGENT = QwenCode()
