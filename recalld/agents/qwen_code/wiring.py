"""Qwen Code: hooks and the MCP entry in `settings.json`."""

from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from recalld.agents.base import Json
from recalld.agents.hooks.common import (
    TIMEOUT_SECONDS,
    CommonWiring,
    event_name,
    server,
    set_server,
)
from recalld.agents.hooks.contract import FileEdit, HookEvent, Hookup, Moment, above
from recalld.agents.hooks.json_text import json_edit


class QwenWiring(CommonWiring):
    """What a hook adds before a tool, or at a subagent's start, does not reach the model."""

    program = "qwen"
    unstored = (Moment.START, Moment.COMPACT)
    events: ClassVar[dict[str, Moment]] = {
        "SessionStart": Moment.START,
        "UserPromptSubmit": Moment.PROMPT,
        "PreToolUse": Moment.TOOL,
        "PostToolUse": Moment.TOOL,
        "PostToolUseFailure": Moment.TOOL,
    }
    shells = ("run_shell_command",)
    editors = ("edit", "write_file", "notebook_edit")
    timeout = TIMEOUT_SECONDS * 1000
    """Older versions count milliseconds, and newer ones still do from 1000 up."""

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        return home / (environ.get("QWEN_HOME") or ".qwen").removeprefix("~/")

    def edits(
        self, home: Path, environ: Mapping[str, str], hookup: Hookup | None
    ) -> list[FileEdit]:
        def change(settings: Json) -> None:
            self.set_hooks(settings, hookup)
            # Otherwise the model has to search for the tools first.
            set_server(settings, "mcpServers", server(hookup, alwaysLoadTools=True))

        return [json_edit(self.folder(home, environ) / "settings.json", change, comments=True)]

    def matcher(self, event: str) -> str | None:
        only_commands = event in ("PreToolUse", "PostToolUseFailure")
        return self.shells[0] if only_commands else super().matcher(event)

    def read(self, payload: Json) -> HookEvent | None:
        if (event := super().read(payload)) is None:
            return None
        # The prompt hook also runs after each tool, with no prompt.
        if event.moment is Moment.PROMPT and not event.prompt.strip():
            return None
        before = event_name(payload) == "PreToolUse"
        return replace(
            event,
            prompt=event.prompt.partition("\n--- Content from referenced files ---")[0],
            output=event.output if event.failed else "",
            # The brief is part of the system prompt, which a resumed session makes anew.
            fresh=event.moment in self.unstored,
            may_inject=not before,
            may_refuse=before,
        )

    def root_of(self, transcript: Path) -> Path | None:
        return above(transcript, "projects")


WIRING = QwenWiring()
