"""Claude Code: hooks in `settings.json`, and the MCP entry in `.claude.json`."""

from collections.abc import Mapping
from pathlib import Path

from recalld.agents.base import Json
from recalld.agents.hooks.common import CommonWiring, server, set_server
from recalld.agents.hooks.contract import FileEdit, HookEvent, Hookup, above
from recalld.agents.hooks.json_text import json_edit


class ClaudeCodeWiring(CommonWiring):
    program = "claude"
    after_command = "PostToolUseFailure"
    shells = ("Bash", "PowerShell")
    editors = ("Edit", "MultiEdit", "Write", "NotebookEdit")

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        return home / (environ.get("CLAUDE_CONFIG_DIR") or ".claude").removeprefix("~/")

    def edits(
        self, home: Path, environ: Mapping[str, str], hookup: Hookup | None
    ) -> list[FileEdit]:
        folder = self.folder(home, environ)
        state = (folder if environ.get("CLAUDE_CONFIG_DIR") else home) / ".claude.json"
        # Without `alwaysLoad` the model sees only the names of the tools.
        entry = server(hookup, type="stdio", alwaysLoad=True)
        return [
            json_edit(folder / "settings.json", lambda found: self.set_hooks(found, hookup)),
            json_edit(state, lambda found: set_server(found, "mcpServers", entry)),
        ]

    def read(self, payload: Json) -> HookEvent | None:
        """Cursor runs these hooks as well as its own."""
        return None if "cursor_version" in payload else super().read(payload)

    def root_of(self, transcript: Path) -> Path | None:
        return above(transcript, "projects")


WIRING = ClaudeCodeWiring()
