"""Which transcripts a file holds, and what the tool calls in them did."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from recalld.agents import actions
from recalld.agents.actions import Action, Edit, Plan, arguments
from recalld.agents.base import Agent, Json, Parser, Place, Row, Slot, Source
from recalld.agents.cursor import CursorFacts, blobs, bubbles, folders, plain
from recalld.agents.cursor.editor import Editor
from recalld.agents.cursor.lines import blocks, mark_of
from recalld.agents.cursor.parser import CursorParser
from recalld.agents.rows import file_stamp
from recalld.agents.values import as_dict, as_text, names, string_slots, stub_media
from recalld.core.events import Origin

_SHELL_OPTIONS = names(
    "cwd working_directory description explanation options parsingResult is_background "
    "isBackground requireUserApproval required_permissions requestedSandboxPolicy timeout "
    "block_until_ms commandDescription"
)
_OLD, _NEW = ("old_string", "oldString"), ("new_string", "newString", "code_edit")
_WHOLE = ("contents", "content")
_EDIT_OPTIONS = names(
    "replace_all replaceAll instructions target_file relativeWorkspacePath noCodeblock "
    "cloudAgentEdit"
)


class Cursor(CursorFacts, Agent):
    def __init__(self) -> None:
        self._editor = Editor()

    def sources(self, root: Path, path: Path) -> list[Source] | None:
        if path.name == "state.vscdb":
            return self._editor.sources(self.name, root, path)
        if path.name == "store.db":
            return blobs.sources(self.name, root, path)
        if path.name.startswith("."):
            return []
        if path.suffix not in (".jsonl", ".txt") or folders.project_of(path) is None:
            return None
        parent = path.parent.parent.name if path.parent.name == "subagents" else None
        name = f"transcript/{parent}/{path.name}" if parent else f"transcript/{path.name}"
        origin = Origin(self.name, name, parent or path.stem, path.stem if parent else None)
        return [Source(origin, root, path, file_stamp(path) if path.suffix == ".txt" else None)]

    def rows(self, source: Source) -> Iterator[Row]:
        if source.path.name == "state.vscdb":
            return iter(self._editor.rows(source))
        return blobs.rows(source) if source.path.name == "store.db" else plain.rows(source.path)

    def place(self, source: Source, value: Json) -> Place | None:
        folder = as_text(value.get("cwd")) or folders.of_transcript(source)
        return Place(folder) if folder else None

    def slim(self, value: Json) -> Json:
        if "spot" not in value and "turn" not in value and (mark := mark_of(value)):
            value["turn"] = mark
        bubbles.slim(as_dict(value.get("bubble")))
        stub_media(value)
        return value

    def bulky(self, value: Json) -> Iterator[Slot]:
        yield from string_slots(as_dict(value.get("bubble")).get("toolFormerData"))
        for block in blocks(value):
            if str(block.get("type")).startswith("tool"):
                yield from string_slots(block)

    def actions(self, tool: str, text: str, files: Sequence[str]) -> list[Action]:
        match tool:
            case "Shell" | "run_terminal_cmd" | "run_terminal_command_v2":
                given = arguments(text, *_SHELL_OPTIONS)
                return actions.shell(
                    given[""], given.get("cwd") or given.get("working_directory", "")
                )
            case "StrReplace" | "search_replace" | "edit_file" | "edit_file_v2" if files:
                # `edit_file_v2` names the file, and keeps its text outside the conversation.
                given = arguments(text, *_OLD, *_NEW, *_EDIT_OPTIONS)
                return [Edit(files[0], _either(given, _OLD), _either(given, _NEW))]
            case "Write" | "write" | "Delete" | "delete_file" if files:
                given = arguments(text, *_WHOLE, *_EDIT_OPTIONS)
                return [Edit(files[0], new=_either(given, _WHOLE), whole=True)]
            case "MultiEdit" | "MultiStrReplace":
                return actions.replacements(text, "old_string", "new_string")
            case "ApplyPatch" | "apply_patch":
                return actions.patch(text)
            case "CreatePlan" | "create_plan":
                return [Plan(arguments(text, "plan", "name", "overview", "todos").get("plan", ""))]
        return []

    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        return CursorParser(origin, state)


def _either(given: dict[str, str], keys: Sequence[str]) -> str:
    return next((given[key] for key in keys if key in given), "")


AGENT = Cursor()
