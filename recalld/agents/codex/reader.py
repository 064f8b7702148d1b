"""Which transcripts a file holds, and what the tool calls in them did."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from recalld.agents import actions
from recalld.agents.actions import Action, Edit, arguments
from recalld.agents.base import Agent, Json, Mention, Parser, Place, Slot, Source, UnreadableError
from recalld.agents.codex import CodexFacts, imports, records
from recalld.agents.codex.parser import RolloutParser
from recalld.agents.codex.writer import RolloutWriter
from recalld.agents.history import first_line, indexed, json_object, log, prompt_history
from recalld.agents.values import as_dict, as_text, names
from recalld.core.events import Origin

_SIDE_SUFFIXES = (".tmp", ".lock", ".bak", ".pending")
_FILE_NAME = re.compile(r"(?:rollout-(?:\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d-)?)?(.+)\.jsonl(?:\.zst)?")
_ROLLOUT_ID = re.compile(r"_[0-9a-f-]{36}\Z")
_history = prompt_history(session="session_id", text="text", at="ts", folder="cwd")


@indexed
def _titles(entries: Iterator[Json]) -> dict[str, str]:
    named = ((as_text(entry.get("id")), as_text(entry.get("thread_name"))) for entry in entries)
    return {thread: title for thread, title in named if thread and title}


_SHELL_OPTIONS = names(
    "workdir working_directory timeout timeout_ms yield_time_ms max_output_tokens shell login tty "
    "justification sandbox_permissions with_escalated_permissions prefix_rule type env user"
)


class Codex(CodexFacts, Agent):
    account_variable = "CODEX_HOME"
    writer = RolloutWriter()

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
        match tool:
            case "exec_command" | "shell_command" | "shell" | "local_shell" | "container.exec":
                given = arguments(text, *_SHELL_OPTIONS)
                return actions.shell(given[""], given.get("workdir", ""))
            case "apply_patch":
                return actions.patch(text) if "*** Begin Patch" in text else _changes(text, files)
            case "update_plan":
                return actions.checklist(arguments(text, "plan", "explanation").get("plan"), "step")
        return []

    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        return RolloutParser(origin, state)

    def resume_command(self, session: str) -> list[str]:
        return ["codex", "resume", session]

    def start_command(self, prompt: str) -> list[str]:
        return ["codex", prompt]


def _header(path: Path) -> Json | None:
    """Empty if the file has no header, and None if its first line is not yet written."""
    if (line := first_line(path)) is None:
        return None
    kind, payload = records.opened(json_object(line) or {})
    return payload if kind == "session_meta" else {}


def _changes(text: str, files: Sequence[str]) -> list[Action]:
    """A `FileChange` item: each path on a line, then its diff or all of a new file."""
    if not files:
        return []
    paths = re.compile(f"^({'|'.join(map(re.escape, files))})$\n?", re.M)
    pieces = paths.split(text.partition(": ")[2])
    return [
        Edit(path, *actions.sides(body)) if body.startswith("@@") else Edit(path, "", body, True)
        for path, body in zip(pieces[1::2], pieces[2::2], strict=True)
    ]


AGENT = Codex()
