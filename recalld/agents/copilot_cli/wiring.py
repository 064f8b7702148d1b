"""Copilot CLI: a file of its own in `hooks/`, and an entry in `mcp-config.json`."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from recalld.agents.base import Json
from recalld.agents.hooks.common import CommonWiring, server, set_hooks, set_server, shell_line
from recalld.agents.hooks.contract import FileEdit, HookEvent, Hookup, Moment, above
from recalld.agents.hooks.json_text import json_edit
from recalld.agents.values import text_of


class CopilotWiring(CommonWiring):
    """The CLI and VS Code both run every file in `~/.copilot/hooks`. Each answers only its own."""

    announces_compaction = False

    def hooks_edit(self, path: Path, hookup: Hookup | None) -> FileEdit:
        def change(settings: Json) -> None:
            wanted: dict[str, Json] = {}
            if hookup:
                settings.setdefault("version", 1)
                handler = {
                    "type": "command",
                    "command": shell_line(hookup),
                    "timeout": self.timeout,
                }
                for event in self.hooked_events():
                    matcher = self.matcher(event)
                    wanted[event] = handler | ({"matcher": matcher} if matcher else {})
            set_hooks(settings, wanted)

        return json_edit(path, change)


def is_from_editor(payload: Json) -> bool:
    return "github.copilot-chat" in text_of(payload.get("transcript_path")).lower()


class CopilotCliWiring(CopilotWiring):
    """What a hook adds before a tool is not stored, so there it only refuses."""

    program = "copilot"
    events: ClassVar[dict[str, Moment]] = CommonWiring.events | {"PostToolUse": Moment.TOOL}
    shells = ("Bash",)
    editors = ("Edit", "Write")

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        return home / (environ.get("COPILOT_HOME") or ".copilot").removeprefix("~/")

    def edits(
        self, home: Path, environ: Mapping[str, str], hookup: Hookup | None
    ) -> list[FileEdit]:
        folder, entry = self.folder(home, environ), server(hookup, type="local", tools=["*"])
        change = partial(set_server, key="mcpServers", entry=entry)
        return [
            self.hooks_edit(folder / "hooks/recalld.json", hookup),
            json_edit(folder / "mcp-config.json", change),
        ]

    def read(self, payload: Json) -> HookEvent | None:
        if "agentName" in payload:  # This one event is not named in its input.
            own = {
                "session_id": payload.get("sessionId"),
                "transcript_path": payload.get("transcriptPath"),
            }
            payload = {"hook_event_name": "SubagentStart"} | own | payload
        elif parent := payload.get("parent_agent_id"):
            payload = payload | {"session_id": parent}
        event = super().read(payload)
        if not event or is_from_editor(payload) or (event.subagent and event.prompt):
            return None
        before = payload["hook_event_name"] == "PreToolUse"
        # A resumed session does not have what was added at its last start.
        fresh = event.moment is Moment.START
        return replace(event, fresh=fresh, may_inject=not before, may_refuse=before)

    def inject(self, payload: Json, text: str) -> Json:
        return {"additionalContext": text} if text else {}

    def root_of(self, transcript: Path) -> Path | None:
        return above(transcript, "session-state")


WIRING = CopilotCliWiring()
