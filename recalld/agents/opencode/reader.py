"""Which transcripts a file holds, and what the tool calls in them did."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from recalld.agents import actions
from recalld.agents.actions import Action, arguments
from recalld.agents.base import Agent, Json, Parser, Place, Row, Slot, Source
from recalld.agents.opencode import OpencodeFacts, store
from recalld.agents.opencode.parser import OpencodeParser
from recalld.agents.values import as_dict, as_text, slots_at, stub_media
from recalld.core.events import Origin


class Opencode(OpencodeFacts, Agent):
    def sources(self, root: Path, path: Path) -> list[Source] | None:
        return store.sources(self.name, root, path)

    def rows(self, source: Source) -> Iterator[Row]:
        return iter(store.rows(source, source.origin.subagent))

    def place(self, source: Source, value: Json) -> Place | None:
        folder = as_text(value.get("cwd"))
        return Place(folder) if folder else None

    def slim(self, value: Json) -> Json:
        part = as_dict(value.get("part"))
        if part.get("type") in ("text", "reasoning", "tool"):
            part.pop("metadata", None)  # the provider's signatures
        part.pop("native", None)  # the same in version 2
        state = as_dict(part.get("state"))
        if state.get("output") or state.get("content"):
            for copy in ("output", "preview", "display", "diff", "filediff", "files"):
                as_dict(state.get("metadata")).pop(copy, None)
        stub_media(value)
        return value

    def bulky(self, value: Json) -> Iterator[Slot]:
        return slots_at(as_dict(value.get("part")), "state", "output")

    def actions(self, tool: str, text: str, files: Sequence[str]) -> list[Action]:
        match tool:
            case "bash" | "shell":
                given = arguments(text, "description", "timeout", "workdir")
                return actions.shell(given[""], given.get("workdir", ""))
            case "edit":
                return actions.replacement(text, "oldString", "newString", "replaceAll")
            case "multiedit":
                return actions.replacements(text, "oldString", "newString")
            case "write":
                return actions.whole_file(text, "content")
            case "apply_patch" | "patch":
                return actions.patch(text)
            case "todowrite":
                return actions.checklist(arguments(text, "todos").get("todos"), "content")
        return []

    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        return OpencodeParser(origin)

    def resume_command(self, session: str) -> list[str]:
        return [self.name, "--session", session]

    def start_command(self, prompt: str) -> list[str]:
        return [self.name, "--prompt", prompt]


AGENT = Opencode()
