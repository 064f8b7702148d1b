"""Cursor: the editor's store, the CLI's store, and the transcripts that both write."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from recalld.agents.actions import Action
from recalld.agents.base import Agent, Json, Parser, Place, Row, Slot, Source
from recalld.agents.cursor import blobs, bubbles, folders, plain
from recalld.agents.cursor.actions import of_call
from recalld.agents.cursor.editor import Editor
from recalld.agents.cursor.lines import blocks, mark_of
from recalld.agents.cursor.parser import CursorParser
from recalld.agents.rows import file_stamp
from recalld.agents.values import account_roots, as_dict, as_text, string_slots, stub_media
from recalld.core.events import Origin

_TRANSCRIPTS = "projects/*/agent-transcripts/**"


class Cursor(Agent):
    name = "cursor"
    variables = ("CURSOR_DATA_DIR", "CURSOR_CONFIG_DIR", "XDG_CONFIG_HOME")
    version = 2
    parser_version = 2
    append_only = False
    tables = frozenset({"ItemTable", "cursorDiskKV", "composerHeaders", "blobs", "meta"})
    side_stores = ("conversation-search.db",)

    def __init__(self) -> None:
        self._editor = Editor()

    def roots(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        config = home / (environ.get("XDG_CONFIG_HOME") or ".config")
        roots = [
            *account_roots(home, ".cursor", environ.get("CURSOR_DATA_DIR")),
            *account_roots(home, ".cursor", environ.get("CURSOR_CONFIG_DIR")),
            config / "cursor",
        ]
        for folder in (config, *(home / name for name in folders.EDITOR_PARENTS)):
            roots += account_roots(folder, "Cursor")
        return list(dict.fromkeys(roots))

    def patterns(self) -> tuple[str, ...]:
        return ("User/globalStorage/state.vscdb", "chats/*/*/store.db", _TRANSCRIPTS)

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
        return of_call(tool, text, files)

    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        return CursorParser(origin, state)


AGENT = Cursor()
