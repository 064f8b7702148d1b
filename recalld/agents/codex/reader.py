"""Codex: `sessions/YYYY/MM/DD/rollout-TIME-THREAD.jsonl`, perhaps archived or compressed."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from recalld.agents.actions import Action
from recalld.agents.base import Agent, Json, Mention, Parser, Place, Slot, Source, UnreadableError
from recalld.agents.codex import imports, records
from recalld.agents.codex.actions import of_call
from recalld.agents.codex.parser import RolloutParser
from recalld.agents.history import first_line, indexed, json_object, log, prompt_history
from recalld.agents.values import account_roots, as_dict, as_text, names
from recalld.core.events import Origin

_SIDE_SUFFIXES = (".tmp", ".lock", ".bak", ".pending")
_FILE_NAME = re.compile(r"(?:rollout-(?:\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-)?)?(.+)\.jsonl(?:\.zst)?")
_ROLLOUT_ID = re.compile(r"_[0-9a-f-]{36}\Z")
_history = prompt_history(session="session_id", text="text", at="ts", folder="cwd")


@indexed
def _titles(entries: Iterator[Json]) -> dict[str, str]:
    named = ((as_text(entry.get("id")), as_text(entry.get("thread_name"))) for entry in entries)
    return {thread: title for thread, title in named if thread and title}


class Codex(Agent):
    name = "codex"
    version = 2
    parser_version = 2
    variables = ("CODEX_HOME",)
    side_stores = tuple(
        f"{name}_*.sqlite"
        for name in names(
            "state logs goals memories queue thread_history turn_metadata agent_message_board"
        )
    )

    def roots(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        return account_roots(home, ".codex", environ.get("CODEX_HOME"))

    def patterns(self) -> tuple[str, ...]:
        return ("sessions/**", "archived_sessions/**")

    def sources(self, root: Path, path: Path) -> list[Source] | None:
        if path.name.startswith(".") or path.name.endswith(_SIDE_SUFFIXES):
            return []
        if not (named := _FILE_NAME.fullmatch(path.name)):
            return None
        # Only the header tells a subagent from a session.
        if (header := _header(path)) is None:
            return []
        imports.await_ledger(root, path, header)
        thread = as_text(header.get("id")) or _ROLLOUT_ID.sub("", named[1])
        name = named[1] if thread in named[1] else f"{thread}/{named[1]}"
        parent = records.parent_session(header)
        origin = Origin(self.name, name, parent or thread, thread if parent else None)
        return [Source(origin, root, path)]

    def place(self, source: Source, value: Json) -> Place | None:
        kind, payload = records.opened(value)
        if (folder := records.folder_of(kind, payload)) is None:
            return None
        if payload is value and kind == "response_item":
            # The oldest files have the repository in the header, and the folder only here.
            try:
                payload = _header(source.path) or {}
            except (OSError, UnreadableError) as error:
                log.warning("header_unreadable", path=str(source.path), error=str(error))
        git = as_dict(payload.get("git"))
        return Place(folder, as_text(git.get("repository_url")), as_text(git.get("branch")))

    def title(self, source: Source) -> str | None:
        return _titles(source.root / "session_index.jsonl").get(source.origin.session)

    def mentions(self, root: Path) -> Iterable[Mention]:
        return _history(root / "history.jsonl").values()

    def annotate(self, source: Source, value: Json) -> None:
        kind, header = records.opened(value)
        if kind == "session_meta" and imports.has_original(source.root, as_text(header.get("id"))):
            header[imports.HAS_ORIGINAL] = True

    def slim(self, value: Json) -> Json:
        return records.slim(value)

    def bulky(self, value: Json) -> Iterable[Slot]:
        return records.bulky(value)

    def actions(self, tool: str, text: str, files: Sequence[str]) -> list[Action]:
        return of_call(tool, text, files)

    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        return RolloutParser(origin, state)

    def resume_command(self, session: str) -> list[str]:
        return ["codex", "resume", session]


def _header(path: Path) -> Json | None:
    """Empty if the file has no header, and None if its first line is not yet written."""
    if (line := first_line(path)) is None:
        return None
    kind, payload = records.opened(json_object(line) or {})
    return payload if kind == "session_meta" else {}


AGENT = Codex()
