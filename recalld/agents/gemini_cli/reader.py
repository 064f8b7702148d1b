"""Which transcripts a file holds, and what the tool calls in them did."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from recalld.agents import actions
from recalld.agents.actions import Action, arguments
from recalld.agents.base import Agent, Json, Parser, Place, Row, Slot, Source
from recalld.agents.gemini_cli import GeminiCliFacts, files, records
from recalld.agents.gemini_cli.parser import GeminiParser
from recalld.agents.hooks.json_text import read_settings
from recalld.agents.rows import file_stamp
from recalld.agents.values import as_dict
from recalld.core.events import Origin

_REPLACE_OPTIONS = ("instruction", "expected_replacements", "allow_multiple")


class GeminiCli(GeminiCliFacts, Agent):
    def sources(self, root: Path, path: Path) -> list[Source] | None:
        if path.name.startswith(".") or ".tmp" in path.name:
            return []
        if path.suffix not in (".jsonl", ".json"):
            return None
        stamp = file_stamp(path) if path.suffix == ".json" else None
        chat = files.chat_id(path)
        if chat is None:
            return []
        name = f"{chat}/{path.name}"
        if path.parent.name == "chats":
            return [Source(Origin(self.name, name, chat), root, path, stamp)]
        return [Source(Origin(self.name, name, path.parent.name, chat), root, path, stamp)]

    def rows(self, source: Source) -> Iterator[Row]:
        return files.old_rows(source)

    def place(self, source: Source, value: Json) -> Place | None:
        folder = files.folder(source, value)
        return Place(folder) if folder else None

    def cleanup(self, root: Path) -> str | None:
        usual = root.parent.parent / root.name if root.parent.name == ".cache" else root
        path = usual / "settings.json"
        retention = as_dict(as_dict(read_settings(path).get("general")).get("sessionRetention"))
        if retention.get("enabled") is False:
            return None
        limit = f" or past the latest {count}" if (count := retention.get("maxCount")) else ""
        return (
            f"Gemini CLI deletes sessions after {retention.get('maxAge') or '30d'}{limit}."
            f' To keep them, set "general.sessionRetention.enabled" to false in {path}'
        )

    def slim(self, value: Json) -> Json:
        return records.slim(value)

    def bulky(self, value: Json) -> Iterator[Slot]:
        return records.bulky(value)

    def actions(self, tool: str, text: str, files: Sequence[str]) -> list[Action]:
        match tool:
            case "run_shell_command":
                given = arguments(text, "description", "dir_path", "directory", "is_background")
                return actions.shell(given[""], given.get("dir_path") or given.get("directory", ""))
            case "replace":
                return actions.replacement(text, "old_string", "new_string", *_REPLACE_OPTIONS)
            case "write_file":
                return actions.whole_file(text, "content")
            case "write_todos":
                return actions.checklist(arguments(text, "todos").get("todos"), "description")
        return []

    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        return GeminiParser(origin, state)

    def resume_command(self, session: str) -> list[str]:
        return ["gemini", "--resume", session]

    def start_command(self, prompt: str) -> list[str]:
        return ["gemini", "--prompt-interactive", prompt]


AGENT = GeminiCli()
