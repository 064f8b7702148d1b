"""opencode: a plugin that speaks the common dialect, and an MCP entry. Both versions read both."""

from collections.abc import Mapping
from functools import partial
from importlib.resources import files
from pathlib import Path

from recalld.agents.hooks.common import CommonWiring, set_server
from recalld.agents.hooks.contract import FileEdit, Hookup
from recalld.agents.hooks.json_text import json_edit
from recalld.agents.hooks.plugin import plugin_edit

_PLUGIN = files(__package__) / "plugin.js"


class OpencodeWiring(CommonWiring):
    program = "opencode"
    stores_injections = False
    after_command = "PostToolUse"
    shells = ("bash", "shell")
    editors = ("edit", "multiedit", "write", "patch", "apply_patch")

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        """Version 2 reads `OPENCODE_CONFIG_DIR` in place of the usual one, version 1 as well."""
        usual = home / (environ.get("XDG_CONFIG_HOME") or ".config") / self.program
        return home / (environ.get(f"{self.program.upper()}_CONFIG_DIR") or usual)

    def edits(
        self, home: Path, environ: Mapping[str, str], hookup: Hookup | None
    ) -> list[FileEdit]:
        folders = [self.folder(home, environ)]
        if hookup is None:
            folders.append(self.folder(home, {**environ, f"{self.program.upper()}_CONFIG_DIR": ""}))
        return [edit for folder in dict.fromkeys(folders) for edit in self._edits(folder, hookup)]

    def _edits(self, folder: Path, hookup: Hookup | None) -> list[FileEdit]:
        entry = None
        if hookup:
            entry = {"type": "local", "command": hookup.mcp, "environment": hookup.environment}
        paths = [folder / f"{self.program}.{suffix}" for suffix in ("json", "jsonc")]
        paths = [path for path in paths if path.exists()] or paths[:1]
        change = partial(set_server, key="mcp", entry=entry)
        return [
            plugin_edit(folder / "plugins/recalld.js", _PLUGIN, hookup, self.shells + self.editors),
            *(json_edit(path, change, comments=True) for path in (paths[:1] if hookup else paths)),
        ]


WIRING = OpencodeWiring()
