"""Which session a file of pi's holds, what is kept of its entries, and what its tools did."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from recalld.agents import actions
from recalld.agents.actions import Action, arguments
from recalld.agents.base import Agent, Json, Parser, Place, Slot, Source
from recalld.agents.pi import PiFacts
from recalld.agents.pi.parser import PiParser
from recalld.agents.pi.writer import PiWriter
from recalld.agents.rows import load
from recalld.agents.values import as_dict, as_list, as_text, slots_at, stub_media
from recalld.core.events import Origin

_NAMED = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z_(.+)")
_HEADER_BYTES = 16 << 10
_SIGNATURES = ("thinkingSignature", "textSignature", "thoughtSignature")


class Pi(PiFacts, Agent):
    account_variable = "PI_CODING_AGENT_DIR"
    writer = PiWriter()

    def sources(self, root: Path, path: Path) -> list[Source] | None:
        if path.name.startswith(".") or "subagent-artifacts" in path.parts:
            return []
        if path.suffix != ".jsonl":
            return None
        if (session := _session(path)) is None:
            return []
        # Extensions keep a subagent's session in a folder that is named like its parent's file.
        folders = map(_NAMED.fullmatch, path.relative_to(root).parts[:-1])
        if parent := next(filter(None, folders), None):
            return [Source(Origin(self.name, session, parent[1], session), root, path)]
        return [Source(Origin(self.name, f"{session}/{path.name}", session), root, path)]

    def place(self, source: Source, value: Json) -> Place | None:
        folder = as_text(value.get("cwd")) if value.get("type") == "session" else None
        return Place(folder) if folder else None

    def slim(self, value: Json) -> Json:
        if list(value)[-2:] == ["id", "parentId"]:
            # pi adds these, at random, when it opens a file from before entries had ids.
            del value["id"], value["parentId"]
        value.pop("systemMessage", None)
        message = as_dict(value.get("message"))
        if message.get("role") == "system":
            message.pop("sections", None)
            message.pop("toolsAdded", None)
        if message.get("toolName") in ("read", "bash", "edit", "codemode"):
            message.pop("details", None)
        if message.get("excludeFromContext"):
            message["output"] = "[left out, as it was kept from the model]"
        for block in map(as_dict, as_list(message.get("content"))):
            for signature in _SIGNATURES:
                block.pop(signature, None)
        stub_media(value)
        return value

    def bulky(self, value: Json) -> Iterator[Slot]:
        message = as_dict(value.get("message"))
        yield from slots_at(message, "output", "details", "nestedCalls")
        if message.get("role") == "toolResult":
            yield from slots_at(message, "content")
        for block in map(as_dict, as_list(message.get("content"))):
            yield from slots_at(block, "arguments")

    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        return PiParser(origin, state)

    def actions(self, tool: str, text: str, files: Sequence[str]) -> list[Action]:
        match tool:
            case "bash":
                return actions.shell(arguments(text, "timeout")[""])
            case "edit" if "\nedits: [" in text:
                return actions.replacements(text, "oldText", "newText")
            case "edit":
                return actions.replacement(text, "oldText", "newText")
            case "write":
                return actions.whole_file(text, "content")
        return []

    def resume_command(self, session: str) -> list[str]:
        return ["pi", "--session", session]

    def start_command(self, prompt: str) -> list[str]:
        return ["pi", prompt]


def _session(path: Path) -> str | None:
    """The id in the header, or else in the file's name. None for an empty file."""
    with path.open("rb") as file:
        line = file.readline(_HEADER_BYTES)
    header = load(line) or {}
    if header.get("type") == "session" and (session := as_text(header.get("id"))):
        return session
    named = _NAMED.fullmatch(path.stem)
    return named[1] if named else path.stem if line else None


AGENT = Pi()
