"""Which session a file of Vibe's holds, what is kept of it, and what its tools did."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from recalld.agents import actions
from recalld.agents.actions import Action, arguments
from recalld.agents.base import Agent, BusyError, Json, Parser, Place, Row, Slot, Source
from recalld.agents.mistral_vibe import MistralVibeFacts, store
from recalld.agents.mistral_vibe.entries import EntryParser
from recalld.agents.mistral_vibe.lines import LinesParser
from recalld.agents.parts import blocks_of
from recalld.agents.rows import file_stamp, is_fresh, load_side_file, row
from recalld.agents.values import as_dict, as_list, as_text, decoded, slots_at, stub_media
from recalld.core.events import Origin

_LINES, _META = "messages.jsonl", "meta.json"
_SHELL_OPTIONS = ("timeout", "timeout_seconds", "cwd", "env", "background")


class MistralVibe(MistralVibeFacts, Agent):
    def sources(self, root: Path, path: Path) -> list[Source] | None:
        if path.parent == root:
            return None
        folder = _folder(path)
        if path.name in (_LINES, _META):
            own = _session(folder, path)
            is_child = folder.parent.name == "agents" and folder.parent != root
            top, name = _session(folder.parents[1], path) if is_child else own, path.name
        elif path.name == store.CURRENT or _is_latest(path):
            identity = as_dict(store.Generation(folder).document("runtime_state").get("identity"))
            parent = identity.get("kind") == "subagent" and as_text(identity.get("root_session_id"))
            own, name = folder.name, path.relative_to(folder).parts[0]
            top = parent or own
        else:
            return []
        origin = Origin(self.name, f"{own}/{name}", top, None if own == top else own)
        return [Source(origin, root, path, None if name == _LINES else file_stamp(path))]

    def rows(self, source: Source) -> Iterator[Row]:
        if source.path.name == store.CURRENT:
            return store.Generation(source.path.parent).rows()
        if source.path.name != _META:
            return store.journal_rows(source.path)
        meta = _meta(source.path.parent)
        stats, model = as_dict(meta.get("stats")), as_dict(meta.get("config")).get("active_model")
        tokens = {
            "inputTokens": stats.get("session_prompt_tokens"),
            "outputTokens": stats.get("session_completion_tokens"),
            "cachedInputTokens": stats.get("session_cached_tokens"),
        }
        fields = {"tokens": tokens, "model": model, "createdAt": meta.get("start_time")}
        return iter([row("tokens", fields | {"type": "tokens"})])

    def place(self, source: Source, value: Json) -> Place | None:
        own = _folder(source.path)
        meta = _meta(own) or _meta(own.with_name(source.origin.session))
        folder = as_text(as_dict(meta.get("environment")).get("working_directory"))
        return Place(folder, branch=as_text(meta.get("git_branch"))) if folder else None

    def title(self, source: Source) -> str | None:
        return None if source.origin.subagent else as_text(_meta(_folder(source.path)).get("title"))

    def annotate(self, source: Source, value: Json) -> None:
        if source.path.name == _LINES:
            value["started"] = _meta(source.path.parent).get("start_time")

    def slim(self, value: Json) -> Json:
        for copy in ("tool_result", "reasoning_payloads", "reasoning_signature", "reasoning_state"):
            value.pop(copy, None)
        for call in map(as_dict, as_list(value.get("tool_calls"))):
            function = as_dict(call.get("function"))
            function["arguments"] = decoded(function.get("arguments"))
        state = as_dict(value.get("state"))
        for shown in (state, as_dict(value.get("detail"))):
            shown.pop("display", None)
        if as_text(state.get("outputText")) and (output := as_dict(state.get("output"))):
            data = as_dict(output.get("structured_content", output))
            state["output"] = {key: data[key] for key in ("returncode", "answers") if key in data}
        stub_media(value)
        return value

    def bulky(self, value: Json) -> Iterator[Slot]:
        yield from slots_at(value, "resources", *(["content"] * (value.get("role") == "tool")))
        yield from slots_at(as_dict(value.get("detail")), "input")
        yield from slots_at(as_dict(value.get("state")), "outputText", "output")
        for call in map(as_dict, as_list(value.get("tool_calls"))):
            yield from slots_at(as_dict(call.get("function")), "arguments")
        for _, block in blocks_of(value.get("content")):
            yield from slots_at(block, "resource")

    def parser(self, origin: Origin, state: bytes | None) -> Parser:
        return LinesParser(origin, state) if origin.name.endswith(_LINES) else EntryParser(origin)

    def actions(self, tool: str, text: str, files: Sequence[str]) -> list[Action]:
        match tool.removeprefix("file_system.").removeprefix("vibe."):
            case "bash" | "process.start":
                given = arguments(text, *_SHELL_OPTIONS)
                return actions.shell(given[""], given.get("cwd", "").removeprefix("null"))
            case "edit":
                return actions.replacement(text, "old_string", "new_string", "replace_all")
            case "search_replace":
                given = arguments(text, "content")
                return actions.blocks(given[""], given.get("content", ""))
            case "write_file":
                return actions.whole_file(text, "content", "overwrite")
            case "todo" if listed := arguments(text, "action", "todos").get("todos"):
                return actions.checklist(listed, "content")
        return []

    def resume_command(self, session: str) -> list[str]:
        return ["vibe", "--resume", session]

    def start_command(self, prompt: str) -> list[str]:
        return ["vibe", prompt]


def _folder(path: Path) -> Path:
    return path.parents[1] if path.parent.name == "journal" else path.parent


def _is_latest(segment: Path) -> bool:
    """The earlier segments of a journal are in a generation already."""
    published = segment.parents[1].joinpath(store.CURRENT).exists()
    return published and segment == max(segment.parent.glob("*.jsonl"), default=None)


def _session(folder: Path, asked_for: Path) -> str:
    """The id is written after the first messages."""
    if not (session := as_text(_meta(folder).get("session_id"))) and is_fresh(asked_for):
        raise BusyError(f"{folder / _META} is still being written")
    return session or folder.name


def _meta(folder: Path) -> Json:
    try:
        return _read_meta(folder / _META, file_stamp(folder / _META))
    except OSError:
        return {}


@lru_cache(maxsize=4)
def _read_meta(path: Path, stamp: str) -> Json:
    """It is asked for at each record, and holds the whole system prompt."""
    return load_side_file(path)


AGENT = MistralVibe()
