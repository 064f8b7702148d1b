"""Gemini CLI: hooks and the MCP entry in `settings.json`."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from recalld.agents.base import Json
from recalld.agents.gemini_cli.records import split_injections
from recalld.agents.hooks.common import (
    TIMEOUT_SECONDS,
    CommonWiring,
    event_name,
    server,
    set_server,
)
from recalld.agents.hooks.contract import FileEdit, HookEvent, Hookup, Moment, above
from recalld.agents.hooks.json_text import json_edit


class GeminiWiring(CommonWiring):
    """Before a tool a hook can only refuse, and after it only inject."""

    program = "gemini"
    announces_compaction = False
    events: ClassVar[dict[str, Moment]] = {
        "SessionStart": Moment.START,
        "BeforeAgent": Moment.PROMPT,
        "BeforeTool": Moment.TOOL,
        "AfterTool": Moment.TOOL,
    }
    shells = ("run_shell_command",)
    editors = ("replace", "write_file")
    timeout = TIMEOUT_SECONDS * 1000

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        return home / environ.get("GEMINI_CLI_HOME", "").removeprefix("~/") / ".gemini"

    def edits(
        self, home: Path, environ: Mapping[str, str], hookup: Hookup | None
    ) -> list[FileEdit]:
        def change(settings: Json) -> None:
            self.set_hooks(settings, hookup)
            set_server(settings, "mcpServers", server(hookup))

        return [json_edit(self.folder(home, environ) / "settings.json", change, comments=True)]

    def matcher(self, event: str) -> str | None:
        return self.shells[0] if event == "BeforeTool" else super().matcher(event)

    def read(self, payload: Json) -> HookEvent | None:
        if (event := super().read(payload)) is None:
            return None
        before = event_name(payload) == "BeforeTool"
        prompt, _ = split_injections(event.prompt)
        output = event.output if event.failed else ""  # It states every exit code but 0.
        return replace(
            event, prompt=prompt, output=output, may_inject=not before, may_refuse=before
        )

    def refuse(self, payload: Json, reason: str) -> Json:
        return {"decision": "deny", "reason": reason}

    def root_of(self, transcript: Path) -> Path | None:
        project = above(transcript, "chats")
        return project.parent.parent if project and project.parent.name == "tmp" else None


WIRING = GeminiWiring()
