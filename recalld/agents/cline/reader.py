"""Which session a file of Cline's holds, what is kept of it, and what its tools did."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from recalld.agents import actions
from recalld.agents.actions import Action, Checklist, Discard, Edit, arguments
from recalld.agents.base import Agent, Json, Parsed, Parser, Place, Row, Slot, Source
from recalld.agents.cline import ClineFacts, sessions, tasks
from recalld.agents.parts import blocks_of
from recalld.agents.rows import file_stamp, load_side_file
from recalld.agents.values import as_dict, as_text, slots_at, stub_media
from recalld.core.events import Origin

_TASK = "ui_messages.json"


class Cline(ClineFacts, Agent):
    def sources(self, root: Path, path: Path) -> list[Source] | None:
        session = path.parent.name
        if path.name == "api_conversation_history.json":
            return [] if path.with_name(_TASK).exists() else None
        if path.name == f"{session}.json":
            return []
        if path.name != _TASK and not path.name.endswith((".messages.json", ".compaction.json")):
            return None
        agent = path.name.rsplit(".", 2)[0]
        subagent = None if path.name == _TASK or agent == session else agent
        origin = Origin(self.name, f"{session}/{path.name}", session, subagent)
        return [Source(origin, root, path, file_stamp(path))]

    def rows(self, source: Source) -> Iterator[Row]:
        read = tasks.rows if source.path.name == _TASK else sessions.rows
        return read(source.origin, source.path)

    def place(self, source: Source, value: Json) -> Place | None:
        manifest = value if source.path.name == _TASK else _manifest(source)
        git = as_dict(as_dict(manifest.get("metadata")).get("git"))
        if not (folder := as_text(manifest.get("cwd"))):
            return None
        return Place(folder, as_text(git.get("url")), as_text(git.get("branch")))

    def title(self, source: Source) -> str | None:
        """Until it is renamed, its title is the start of its first prompt."""
        manifest = _manifest(source)
        title = as_text(as_dict(manifest.get("metadata")).get("title"))
        prompt = as_text(manifest.get("prompt")) or ""
        return None if not title or title.removesuffix(" (fork)") in prompt else title

    def slim(self, value: Json) -> Json:
        for _, block in blocks_of(value.get("content")):
            for opaque in ("signature", "details"):
                block.pop(opaque, None)
        if "role" in value:
            as_dict(value.get("metadata")).pop("summary", None)
        stub_media(value)
        return value

    def bulky(self, value: Json) -> Iterator[Slot]:
        yield from slots_at(value, *(("text", "result") if tasks.is_call(value) else ()))
        for _, block in blocks_of(value.get("content")):
            if block.get("name") not in ("submit_and_exit", sessions.QUESTION):
                yield from slots_at(block, "input", "content")

    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        return _ClineParser(origin)

    def actions(self, tool: str, text: str, files: Sequence[str]) -> list[Action]:
        match tool:
            case "run_commands" | "execute_command":
                return actions.shell(arguments(text)[""])
            case "editor":
                given = arguments(text, "old_text", "new_text", "insert_line")
                old, line = (given.get(key, "null") for key in ("old_text", "insert_line"))
                new, whole = given.get("new_text", ""), old == line == "null"
                return [Edit(given[""], "" if old == "null" else old, new, whole)]
            case "apply_patch":
                return actions.patch(text)
            case "editedExistingFile" | "newFileCreated":
                return _shown_edits(text)
            case "task_progress":
                lines = text.partition(": ")[2].splitlines()
                return [Checklist(tuple(line[6:] for line in lines if line.startswith("- [ ] ")))]
            case "fileDeleted":
                return [Discard(path) for path in files]
        return []

    def resume_command(self, session: str) -> list[str]:
        return ["cline", "--id", session]

    def start_command(self, prompt: str) -> list[str]:
        return ["cline", "--tui", prompt]


class _ClineParser:
    def __init__(self, origin: Origin) -> None:
        self._parse = tasks.parse if origin.name.endswith(_TASK) else sessions.parse

    def feed(self, value: Json) -> Parsed:
        return self._parse(value)

    def save(self) -> bytes:
        return b""


def _manifest(source: Source) -> Json:
    return load_side_file(source.path.with_name(f"{source.origin.session}.json"))


def _shown_edits(text: str) -> list[Action]:
    """A task shows an edit as the model wrote it: a patch, blocks to replace, or the whole file."""
    given = arguments(text, "content", "diff", "startLineNumbers")
    path, content = given[""], given.get("diff") or given.get("content", "")
    edits = actions.blocks(path, content) or actions.patch(content)
    return edits or [Edit(path, new=content, whole=True)]


AGENT = Cline()
