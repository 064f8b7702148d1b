"""VS Code: a file of hooks in Copilot's folder, and `mcp.json`. From its source, never run."""

import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from recalld.agents.base import Json
from recalld.agents.copilot_cli.wiring import CopilotWiring, is_from_editor
from recalld.agents.copilot_vscode import FACTS
from recalld.agents.hooks.common import server, set_server
from recalld.agents.hooks.contract import FileEdit, HookEvent, Hookup, Moment
from recalld.agents.hooks.json_text import json_edit
from recalld.core.git.checkout import is_folder


class CopilotVscodeWiring(CopilotWiring):
    program = "code"
    why_silent = "VS Code runs none if `chat.useHooks` or a policy is off"
    stores_injections = False
    after_command = "PostToolUse"
    shells = ("run_in_terminal",)
    editors = ("create_file", "replace_string_in_file", "insert_edit_into_file", "apply_patch")

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        return self._installed(home, environ)[0]

    def edits(
        self, home: Path, environ: Mapping[str, str], hookup: Hookup | None
    ) -> list[FileEdit]:
        change = partial(set_server, key="servers", entry=server(hookup, type="stdio"))
        paths = (folder / "mcp.json" for folder in self._installed(home, environ))
        return [
            self.hooks_edit(home / ".copilot/hooks/recalld-vscode.json", hookup),
            *(json_edit(path, change, comments=True) for path in paths),
        ]

    def read(self, payload: Json) -> HookEvent | None:
        event = super().read(payload) if is_from_editor(payload) else None
        # It ignores matchers, and so reports every tool.
        idle = event and event.moment is Moment.TOOL and not (event.command or event.files)
        return None if idle else event

    def _installed(self, home: Path, environ: Mapping[str, str]) -> list[Path]:
        """The settings of each edition that has been started, or else where the first will look."""
        folders = [root / "User" for root in FACTS.roots(home, environ)]
        usual = home / "Library/Application Support/Code/User"
        return list(filter(is_folder, folders)) or [
            usual if sys.platform == "darwin" else folders[0]
        ]


WIRING = CopilotVscodeWiring()
