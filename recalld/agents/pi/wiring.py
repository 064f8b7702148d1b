"""pi: an extension that speaks the common dialect, and an entry in `mcp.json`."""

from collections.abc import Mapping
from functools import partial
from importlib.resources import files
from pathlib import Path

from recalld.agents.hooks.common import CommonWiring, server, set_server
from recalld.agents.hooks.contract import FileEdit, Hookup, above
from recalld.agents.hooks.json_text import json_edit
from recalld.agents.hooks.plugin import plugin_edit

_EXTENSION = files(__package__) / "extension.js"


class PiWiring(CommonWiring):
    program = "pi"
    after_command = "PostToolUseFailure"
    shells = ("bash",)
    editors = ("edit", "write")

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        return home / (environ.get("PI_CODING_AGENT_DIR") or ".pi/agent").removeprefix("~/")

    def edits(
        self, home: Path, environ: Mapping[str, str], hookup: Hookup | None
    ) -> list[FileEdit]:
        folder, tools = self.folder(home, environ), self.shells + self.editors
        # Otherwise the model reaches a server's tools only from scripts.
        entry = server(hookup, exposure="direct")
        return [
            plugin_edit(folder / "extensions/recalld.js", _EXTENSION, hookup, tools),
            json_edit(folder / "mcp.json", partial(set_server, key="mcpServers", entry=entry)),
        ]

    def root_of(self, transcript: Path) -> Path | None:
        return above(transcript, "sessions")


WIRING = PiWiring()
