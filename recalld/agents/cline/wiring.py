"""Cline: a plugin that speaks the common dialect, and an entry in `cline_mcp_settings.json`.

Its hook files would not do: the CLI does not wait for those that are run at a prompt.
"""

import os
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from recalld.agents.base import Json
from recalld.agents.cline import FACTS
from recalld.agents.hooks.common import CommonWiring, server, set_server
from recalld.agents.hooks.contract import FileEdit, Hookup
from recalld.agents.hooks.json_text import json_edit
from recalld.agents.hooks.plugin import plugin_edit

_PLUGIN = files(__package__) / "plugin.js"
_SERVERS = "settings/cline_mcp_settings.json"
_START_SECONDS = 60
"""Cline goes on without a server that takes over three seconds to start, unless it has a limit."""


class ClineWiring(CommonWiring):
    program = "cline"
    why_silent = "Cline's older versions have no plugins"
    announces_compaction = False
    after_command = "PostToolUseFailure"
    shells = ("run_commands",)
    editors = ("editor", "apply_patch")

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        return home / (environ.get("CLINE_DIR") or ".cline").removeprefix("~/")

    def edits(
        self, home: Path, environ: Mapping[str, str], hookup: Hookup | None
    ) -> list[FileEdit]:
        def change(settings: Json) -> None:
            listed = "mcpServers" in settings
            set_server(settings, "mcpServers", server(hookup, timeout=_START_SECONDS))
            if listed:  # The extension rejects a file without the list.
                settings.setdefault("mcpServers", {})

        folder, tools = self.folder(home, environ), self.shells + self.editors
        shared = home / (environ.get("CLINE_DATA_DIR") or folder / "data") / _SERVERS
        # An older extension has a file of its own.
        older = (root / _SERVERS for root in FACTS.roots(home, environ) if "User" in root.parts)
        paths = [shared, *filter(os.path.isfile, older)]
        return [
            plugin_edit(folder / "plugins/recalld.js", _PLUGIN, hookup, tools),
            *(json_edit(path, change) for path in paths),
        ]


WIRING = ClineWiring()
