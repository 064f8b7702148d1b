"""Gemini CLI: JSON lines with control records, and the older file that is rewritten whole."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from recalld.agents.actions import Action
from recalld.agents.base import Agent, Json, Parser, Place, Row, Slot, Source
from recalld.agents.gemini_cli import files, records
from recalld.agents.gemini_cli.actions import of_call
from recalld.agents.gemini_cli.parser import GeminiParser
from recalld.agents.hooks.json_text import read_settings
from recalld.agents.rows import file_stamp
from recalld.agents.values import account_roots, as_dict
from recalld.core.events import Origin
from recalld.core.git.checkout import is_folder


class GeminiCli(Agent):
    name = "gemini-cli"
    parser_version = 2
    variables = ("GEMINI_CLI_HOME",)

    def roots(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        other_home = environ.get("GEMINI_CLI_HOME")
        roots = account_roots(home, ".gemini", other_home and f"{other_home}/.gemini")
        # Under the macOS sandbox it may not write to its usual folder.
        sandboxed = [root.parent / ".cache/.gemini" for root in roots if root.name == ".gemini"]
        # The variable names a home, so an account made with it is one level further down.
        nested = [root / ".gemini" for root in roots if is_folder(root / ".gemini")]
        return roots + nested + sandboxed

    def patterns(self) -> tuple[str, ...]:
        return ("tmp/*/chats/**",)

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
        return of_call(tool, text)

    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        return GeminiParser(origin, state)

    def resume_command(self, session: str) -> list[str]:
        return ["gemini", "--resume", session]


AGENT = GeminiCli()
