"""Mistral Vibe: entries in `hooks.toml` and `config.toml`. It has hooks only around tools."""

import tomllib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from recalld.agents.base import Json
from recalld.agents.hooks.common import CommonWiring, event_name, server, shell_line
from recalld.agents.hooks.contract import SERVER, FileEdit, HookEvent, Hookup, Moment, above
from recalld.agents.values import as_dict, as_text


class VibeWiring(CommonWiring):
    """Before a tool a hook can only refuse, and after it only inject."""

    program = "vibe"
    advice = "Vibe has no hook at a start or a prompt, so it is briefed only about its tool calls."
    why_silent = "Vibe runs them only for commands and edits"
    events: ClassVar[dict[str, Moment]] = {"pre_tool": Moment.TOOL, "post_tool": Moment.TOOL}
    shells = ("file_system.bash", "process.start")
    editors = ("file_system.edit", "file_system.write_file")

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        return home / (environ.get("VIBE_HOME") or ".vibe").removeprefix("~/")

    def edits(
        self, home: Path, environ: Mapping[str, str], hookup: Hookup | None
    ) -> list[FileEdit]:
        hooks = [self._hook(event, hookup) for event in self.events] if hookup else []
        entry = server(hookup, transport="stdio")
        servers = [{"name": SERVER} | entry] if entry else []
        folder = self.folder(home, environ)
        return [
            FileEdit(folder / "hooks.toml", partial(_with_entries, "hooks", hooks)),
            FileEdit(folder / "config.toml", partial(_with_entries, "mcp_servers", servers)),
        ]

    def read(self, payload: Json) -> HookEvent | None:
        own: Json = {}
        # A fork has a parent too.
        if (session := as_text(payload.get("session_id"))) and session.startswith("child-"):
            own = {"session_id": payload.get("parent_session_id"), "agent_id": session}
        result = as_dict(payload.get("tool_output"))
        own["tool_output"] = result | {"exit_code": result.get("returncode")}
        if (event := super().read(payload | own)) is None:
            return None
        before = event_name(payload) == "pre_tool"
        output = event.output if event.failed else ""
        return replace(event, output=output, may_inject=not before, may_refuse=before)

    def inject(self, payload: Json, text: str) -> Json:
        return {"hook_specific_output": {"additional_context": text}} if text else {}

    def refuse(self, payload: Json, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}

    def root_of(self, transcript: Path) -> Path | None:
        return above(transcript, "unified")

    def _hook(self, event: str, hookup: Hookup) -> Json:
        tools = self.shells + self.editors * (event == "post_tool")
        return {
            "name": f"{SERVER}-{event}",
            "type": event,
            "match": f"re:{'|'.join(tools)}",
            "command": shell_line(hookup),
            "timeout": self.timeout,
        }


_OURS = (SERVER, *(f"{SERVER}-{event}" for event in VibeWiring.events))


def _with_entries(key: str, entries: list[Json], text: str) -> str:
    """Make these recalld's only entries in a list of tables. What the user added to one stays."""
    import tomlkit

    if not isinstance(listed := tomllib.loads(text).get(key, []), list):
        raise ValueError(f"`{key}` is not a list")
    ours = {n: e for n, e in enumerate(listed) if as_dict(e).get("name") in _OURS}
    old = {entry["name"]: entry for entry in ours.values()}
    entries = [old.get(entry["name"], {}) | entry for entry in entries]
    if entries == list(ours.values()):
        return text
    document = tomlkit.parse(text)
    tables = document.get(key, [])
    for index in reversed(ours):
        del tables[index]
    if isinstance(tables, tomlkit.items.Array):  # No table can follow a list that is inline.
        tables.extend(entries)
        return tomlkit.dumps(document)
    if not tables:
        document.pop(key, None)
    rest = tomlkit.dumps(document).rstrip("\r\n")
    rest += "\n" if rest else ""
    added = tomlkit.dumps({key: entries}) if entries else ""
    return "\n".join(filter(None, (rest, added)))


WIRING = VibeWiring()
