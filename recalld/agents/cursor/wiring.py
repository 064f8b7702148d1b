"""Cursor: `hooks.json` and `mcp.json`. Written from its documentation and SDK, never run."""

import shlex
from collections.abc import Mapping
from pathlib import Path

from recalld.agents.base import Json
from recalld.agents.hooks.common import event_name, server, set_hooks, set_server
from recalld.agents.hooks.contract import FileEdit, HookEvent, Hookup, Moment, Wiring, above
from recalld.agents.hooks.json_text import json_edit
from recalld.agents.hooks.results import CommandResult, result_of
from recalld.agents.values import as_dict, as_list, as_text, call_text, decoded, files_touched

_EVENTS = {
    "sessionStart": Moment.START,
    "beforeSubmitPrompt": Moment.PROMPT,
    "beforeShellExecution": Moment.TOOL,
    "postToolUse": Moment.TOOL,
}
_EDITORS = ("Write", "StrReplace", "Edit", "ApplyPatch", "Delete")


class CursorWiring(Wiring):
    program = "cursor"
    advice = "Some versions of Cursor ignore what a hook adds to a prompt, and none confirms it."
    stores_injections = False
    announces_compaction = False

    def folder(self, home: Path, environ: Mapping[str, str]) -> Path:
        return home / ".cursor"

    def edits(
        self, home: Path, environ: Mapping[str, str], hookup: Hookup | None
    ) -> list[FileEdit]:
        def change(settings: Json) -> None:
            if hookup:
                settings.setdefault("version", 1)
            wanted = {event: {"command": _line(hookup)} for event in _EVENTS} if hookup else {}
            set_hooks(settings, wanted)

        folder, entry = self.folder(home, environ), server(hookup)
        return [
            json_edit(folder / "hooks.json", change),
            json_edit(folder / "mcp.json", lambda found: set_server(found, "mcpServers", entry)),
        ]

    def read(self, payload: Json) -> HookEvent | None:
        if (moment := _EVENTS.get(name := event_name(payload))) is None:
            return None
        before, arguments = name == "beforeShellExecution", decoded(payload.get("tool_input"))
        folders = [payload.get("cwd"), *as_list(payload.get("workspace_roots"))]
        command = as_text((payload if before else as_dict(arguments)).get("command")) or ""
        result = result_of(payload) if command else CommandResult()
        editor = as_text(payload.get("tool_name")) if payload.get("tool_name") in _EDITORS else None
        return HookEvent(
            moment=moment,
            session=as_text(payload.get("conversation_id")) or as_text(payload.get("session_id")),
            folder=next(filter(None, map(as_text, folders)), None),
            transcript=as_text(payload.get("transcript_path")),
            fresh=moment is Moment.START,
            prompt=as_text(payload.get("prompt")) or "",
            command=command,
            files=files_touched(arguments) if editor else (),
            tool_name=editor or "",
            tool_text=call_text(editor, arguments) if editor else "",
            output=result.output,
            failed=result.failed,
            may_inject=not before,
            may_refuse=before,
        )

    def inject(self, payload: Json, text: str) -> Json:
        output: Json = {"continue": True} if event_name(payload) == "beforeSubmitPrompt" else {}
        return output | ({"additional_context": text} if text else {})

    def refuse(self, payload: Json, reason: str) -> Json:
        told = "recalld refused this command because of a confirmed critical correction."
        return {"permission": "deny", "agent_message": reason, "user_message": told}

    def root_of(self, transcript: Path) -> Path | None:
        return above(transcript, "projects")


def _line(hookup: Hookup) -> str:
    """One simple command, as Cursor may hand over the input by appending a here-document.

    It prints `{}` if the hook prints nothing, which Cursor counts as a failure. That holds no
    `permission`, since whether to allow a command is not for recalld to say.
    """
    script = 'answer=$("$@"); [ -n "$answer" ] || answer={}; printf %s "$answer"'
    return shlex.join(["/bin/sh", "-c", script, "recalld", *hookup.hook])


WIRING = CursorWiring()
