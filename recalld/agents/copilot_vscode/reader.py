"""Which chat a file of VS Code's holds, what is kept of a request, and what its tools did."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from recalld.agents import actions
from recalld.agents.actions import Action, Edit, arguments
from recalld.agents.base import Agent, Json, Parser, Place, Row, Slot, Source
from recalld.agents.copilot_vscode import CopilotVscodeFacts, files
from recalld.agents.copilot_vscode.parser import CopilotVscodeParser, metadata, rounds
from recalld.agents.rows import file_stamp
from recalld.agents.values import as_dict, as_list, decoded, slots_at, stub_media, text_of
from recalld.agents.workspaces import workspace_folder
from recalld.core.events import Origin

_COPIES = ("renderedUserMessage", "renderedGlobalContext", "codeBlocks", "cacheKey")
_SHELL_OPTIONS = ("explanation", "goal", "isBackground", "mode", "timeout")


class CopilotVscode(CopilotVscodeFacts, Agent):
    def sources(self, root: Path, path: Path) -> list[Source] | None:
        if path.name.startswith(".") or path.suffix in (".vsctmp", ".tmp"):
            return []
        if path.suffix not in (".json", ".jsonl"):
            return None
        if not path.stat().st_size:
            return []
        # A chat is copied when its workspace is saved under another name.
        name = f"{path.stem}/{path.parents[1].name}{path.suffix}"
        return [Source(Origin(self.name, name, path.stem), root, path, file_stamp(path))]

    def rows(self, source: Source) -> Iterator[Row]:
        return files.rows(source.path)

    def place(self, source: Source, value: Json) -> Place | None:
        folder = workspace_folder(source.path.parents[1])
        return Place(folder) if folder else None

    def slim(self, value: Json) -> Json:
        stub_media(value)
        as_dict(value.get("message")).pop("parts", None)
        for name in _COPIES:
            metadata(value).pop(name, None)
        results = as_dict(metadata(value).get("toolCallResults"))
        results.update({name: _flattened(result) for name, result in results.items()})
        for each in rounds(value):
            each.pop("statefulMarker", None)
            for name in ("id", "encrypted", "metadata"):
                as_dict(each.get("thinking")).pop(name, None)
            for call in map(as_dict, as_list(each.get("toolCalls"))):
                call["arguments"] = decoded(call.get("arguments"))
        for part in map(as_dict, as_list(value.get("response"))):
            if part.get("kind") == "thinking":
                part.pop("id", None)
                part.pop("metadata", None)
            elif part.get("kind") == "textEditGroup" and isinstance(part.get("edits"), list):
                # An edit is streamed a line at a time.
                edits = (as_dict(edit) for batch in part["edits"] for edit in as_list(batch))
                part["edits"] = "".join(text_of(edit.get("text")) for edit in edits)
        return value

    def bulky(self, value: Json) -> Iterator[Slot]:
        yield from slots_at(value, "variableData", "contentReferences")
        yield from slots_at(metadata(value), "toolCallResults")
        for each in rounds(value):
            for call in map(as_dict, as_list(each.get("toolCalls"))):
                yield from slots_at(call, "arguments")
        for part in map(as_dict, as_list(value.get("response"))):
            yield from slots_at(part, "edits", "resultDetails")
            if (data := as_dict(part.get("toolSpecificData"))).get("kind") != "subagent":
                yield from slots_at(data, *data)

    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        return CopilotVscodeParser(origin)

    def actions(self, tool: str, text: str, files: Sequence[str]) -> list[Action]:
        match tool:
            case "run_in_terminal":
                return actions.shell(arguments(text, *_SHELL_OPTIONS)[""])
            case "replace_string_in_file":
                return actions.replacement(text, "oldString", "newString", "explanation")
            case "multi_replace_string_in_file":
                listed = arguments(text, "replacements", "explanation").get("replacements")
                return [_replacement(as_dict(edit)) for edit in as_list(decoded(listed))]
            case "create_file":
                return actions.whole_file(text, "content")
            case "insert_edit_into_file":
                given = arguments(text, "code", "explanation")
                return [Edit(given[""], new=given.get("code", ""))]
            case "apply_patch":
                return actions.patch(text)
            case "manage_todo_list":
                listed = arguments(text, "todoList", "operation").get("todoList")
                steps = map(as_dict, as_list(decoded(listed)))
                left = (text_of(s.get("title")) for s in steps if s.get("status") != "completed")
                return [actions.Checklist(tuple(left))] if listed else []
        return []


def _replacement(edit: Json) -> Edit:
    path, old, new = (text_of(edit.get(key)) for key in ("filePath", "oldString", "newString"))
    return Edit(path, old, new)


def _flattened(result: object) -> str:
    """A tool's result is a list of texts, or a tree of the elements that rendered it."""
    pieces: list[str] = []
    pending = [result]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            pieces.append(item)
        elif isinstance(item, list):
            pending += reversed(item)
        elif isinstance(item, dict):
            if item.get("lineBreakBefore") and pieces and not pieces[-1].endswith("\n"):
                pieces.append("\n")
            pending += (item.get(name) for name in ("text", "children", "node", "value", "content"))
    return "".join(pieces)


AGENT = CopilotVscode()
