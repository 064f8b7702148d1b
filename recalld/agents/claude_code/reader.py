"""Which transcripts a file holds, and what the tool calls in them did."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from recalld.agents import actions
from recalld.agents.actions import Action, Edit, Plan, arguments
from recalld.agents.base import Agent, Json, Mention, Parser, Place, Slot, Source
from recalld.agents.claude_code import DESKTOP, ClaudeCodeFacts, records
from recalld.agents.claude_code.parser import TranscriptParser
from recalld.agents.claude_code.writer import TranscriptWriter
from recalld.agents.history import first_line, prompt_history
from recalld.agents.hooks.json_text import read_settings
from recalld.agents.values import as_int, as_text
from recalld.core.events import Origin
from recalld.core.text import counted

_SIDE_FOLDERS = frozenset({"tool-results", "memory", "session-memory", "model-calls"})
_SIDE_SUFFIXES = (".json", ".md", ".js", ".lock", ".tmp")
_DEFAULT_DAYS, _DAYS_AS_GOOD_AS_NEVER = 30, 3650
_SESSION_ID = re.compile(rb'"sessionId"\s*:\s*"([\w.-]+)"')
_history = prompt_history(session="sessionId", text="display", at="timestamp", folder="project")
_SHELL_OPTIONS = ("description", "timeout", "run_in_background", "dangerouslyDisableSandbox")


class ClaudeCode(ClaudeCodeFacts, Agent):
    account_variable = "CLAUDE_CONFIG_DIR"
    writer = TranscriptWriter()

    def sources(self, root: Path, path: Path) -> list[Source] | None:
        below = path.relative_to(root).parts
        folders = below[below.index("projects") + 2 : -1] if "projects" in below else ()
        name = path.name.removesuffix(".zst")
        if (
            name.startswith(".")
            or name.endswith(_SIDE_SUFFIXES)
            or not _SIDE_FOLDERS.isdisjoint(folders)
            or (folders and name == "journal.jsonl")
        ):
            return []
        if not name.endswith(".jsonl"):
            return None
        stem = name.removesuffix(".jsonl")
        if "subagents" in folders[1:]:
            parent = folders[folders.index("subagents", 1) - 1]
        elif stem.startswith("agent-"):
            if (line := first_line(path)) is None:
                return []
            named = _SESSION_ID.search(line)
            parent = named[1].decode() if named else stem
        elif folders:
            return None
        else:
            return [Source(Origin(self.name, stem, stem), root, path)]
        origin = Origin(self.name, f"{parent}/{stem}", parent, stem.removeprefix("agent-"))
        return [Source(origin, root, path)]

    def place(self, source: Source, value: Json) -> Place | None:
        folder = as_text(value.get("cwd"))
        return Place(folder, branch=as_text(value.get("gitBranch"))) if folder else None

    def mentions(self, root: Path) -> Iterable[Mention]:
        return _history(root / "history.jsonl").values()

    def cleanup(self, root: Path) -> str | None:
        path = root / "settings.json"
        days = as_int(read_settings(path).get("cleanupPeriodDays"))
        days = _DEFAULT_DAYS if days is None else days
        if days >= _DAYS_AS_GOOD_AS_NEVER or root.name == DESKTOP:
            return None
        return (
            f"Claude Code deletes transcripts after {counted(days, 'day')}."
            f' To keep them, set "cleanupPeriodDays": 36500 in {path}'
        )

    def slim(self, value: Json) -> Json:
        return records.slim(value)

    def bulky(self, value: Json) -> Iterable[Slot]:
        return records.bulky(value)

    def actions(self, tool: str, text: str, files: Sequence[str]) -> list[Action]:
        match tool:
            case "Bash" | "PowerShell":
                return actions.shell(arguments(text, *_SHELL_OPTIONS)[""])
            case "Edit":
                return actions.replacement(text, "old_string", "new_string", "replace_all")
            case "MultiEdit":
                return actions.replacements(text, "old_string", "new_string")
            case "Write":
                return actions.whole_file(text, "content")
            case "NotebookEdit":
                # A cell's source is stored as JSON, so its lines are not the file's lines.
                given = arguments(text, "notebook_path")
                return [Edit(given.get("notebook_path", "").partition("\n")[0])]
            case "ExitPlanMode":
                return [
                    Plan(arguments(text, "plan", "allowedPrompts", "planFilePath").get("plan", ""))
                ]
            case "TodoWrite":
                return actions.checklist(arguments(text, "todos").get("todos"), "content")
        return []

    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        return TranscriptParser(origin, state)

    def resume_command(self, session: str) -> list[str]:
        return ["claude", "--resume", session]

    def start_command(self, prompt: str) -> list[str]:
        return ["claude", prompt]


AGENT = ClaudeCode()
